#include "reader/export/names.h"

#include "base/text.h"
#include "reader/output/json.h"

#include <errno.h>
#include <string.h>

static char *shrink(struct arena *arena, char *roomy) {
    char *fitted = arena_copy(arena, roomy, strlen(roomy));
    arena_free(roomy);
    return fitted;
}

char *name_json(struct arena *arena, const char *name) {
    size_t size = strlen(name) * strlen("\\u00NN") + sizeof "\"\"";
    char *text = arena_alloc(arena, size, 1);
    FILE *stream = fmemopen(text, size, "w");
    if (!stream)
        arena_fail(arena, ENOMEM, "out of memory");
    json_text(&(struct json){.stream = stream}, NULL, name, false);
    fclose(stream);
    return shrink(arena, text);
}

bool name_counts_bytes(const char *counter) {
    return patterns_match("bytes,*_bytes", counter);
}

struct spelling speller_learn(struct speller *speller, uint32_t name) {
    speller->spellings.count = speller->names->count;
    ARRAY_RESERVE(speller->arena, speller->spellings, speller->spellings.count);
    const char *text = speller->spell(speller->arena, speller->names->items[name]);
    return speller->spellings.items[name] = (struct spelling){text, strlen(text)};
}
