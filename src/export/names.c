#include "export/names.h"

#include "base/text.h"
#include "render/output.h"

#include <errno.h>
#include <string.h>

static char *shrink(struct job *job, char *roomy) {
    char *fitted = job_copy(job, roomy, strlen(roomy));
    job_free(roomy);
    return fitted;
}

char *name_safe(struct job *job, const char *name) {
    size_t size = strlen(name) * strlen("\\xNN") + sizeof "...";
    return shrink(job, text_escape(name, job_alloc(job, size, 1), size));
}

char *name_json(struct job *job, const char *name) {
    size_t size = strlen(name) * strlen("\\u00NN") + sizeof "\"\"";
    char *text = job_alloc(job, size, 1);
    FILE *stream = fmemopen(text, size, "w");
    if (!stream)
        job_fail(job, ENOMEM, "out of memory");
    put_json(stream, name);
    fclose(stream);
    return shrink(job, text);
}

bool name_counts_bytes(const char *counter) {
    return patterns_match("bytes,*_bytes", counter);
}

struct spelling speller_learn(struct speller *speller, uint32_t name) {
    speller->spellings.count = speller->names->count;
    ARRAY_RESERVE(speller->job, speller->spellings, speller->spellings.count);
    const char *text = speller->spell(speller->job, speller->names->items[name]);
    return speller->spellings.items[name] = (struct spelling){text, strlen(text)};
}
