#include "cli/finish.h"

#include "base/system.h"
#include "profile/locate.h"
#include "profile/samples.h"
#include "store/pack.h"
#include "store/stage.h"
#include "timeline/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

void finish_recover(struct job *job, void *folder) {
    struct utsname system = {0};
    uname(&system);
    struct texts names = {0};
    locate_list(job, folder, PROCESS_SUFFIX, &names);
    FOR_EACH (name, names) {
        int length = pack_host_length(*name);
        if (length < 0 || strncmp(*name, system.nodename, (size_t)length) != 0)
            continue;
        int error = stage_recover(job_format(job, "%s/%s", (char *)folder, *name));
        if (error)
            job_fail(job, -error, "cannot replace '%s': %s", job_quote(job, *name),
                     error_text(-error));
    }
}

void finish_symbols(struct job *job, void *folder) {
    unlink(job_format(job, "%s/" SYMBOLS_FILE, (char *)folder));
    const struct samples *samples = samples_gather(profile_open(job, folder, -1));
    if (samples->symbols)
        symbols_save(samples->symbols);
}

/* A process may write for as long as it lives, and one on another machine cannot be seen. */
static bool has_ended(const struct source *source) {
    bool elsewhere = source->identity.boot != identity_boot();
    return elsewhere ? source->state != PROCESS_RUNNING : !identity_alive(&source->identity);
}

void finish_compress(struct job *job, void *folder) {
    const struct profile *profile = profile_list(job, folder, -1);
    FOR_EACH (source, profile->sources)
        if (!source->packed.file && has_ended(source))
            stream_compress(job, locate_trace_path(job, source->file));
}

static bool can_pack(const struct source *source) {
    return source->loose && has_ended(source) && pack_host_length(basename(source->file)) > 0;
}

static int by_host(const void *left, const void *right) {
    const char *a = basename(((const struct source *)left)->file);
    const char *b = basename(((const struct source *)right)->file);
    int length = pack_host_length(a);
    return length != pack_host_length(b) ? COMPARE(length, pack_host_length(b))
                                         : strncmp(a, b, (size_t)length);
}

/* Returns 0, or the first error. */
static int pack_host(struct job *job, const char *folder, struct source *from, struct source *to) {
    struct packer *packer = job_alloc(job, 1, sizeof *packer);
    int first = pack_begin(packer, folder, basename(from->file), true);
    if (first)
        return first;
    for (struct source *source = from; source < to; source++) {
        int error = source->packed.file ? 0 : pack_add(packer, basename(source->file), false);
        /* Another packer may have been first. */
        source->loose = !error;
        first = first || error == -ENOENT ? first : error;
    }
    int error = pack_commit(packer);
    for (const struct source *source = from; source < to && !error; source++)
        if (source->loose)
            pack_remove_loose(packer, basename(source->file));
    job_free(packer);
    return first ? first : error;
}

void finish_pack(struct job *job, void *folder) {
    const struct profile *profile = profile_list(job, folder, -1);
    ARRAY(struct source) ended = {0};
    FOR_EACH (source, profile->sources)
        if (profile->job_ranks > 1 && can_pack(source))
            *ARRAY_PUSH(job, ended) = *source;
    if (!ended.count)
        return;
    qsort(ended.items, ended.count, sizeof *ended.items, by_host);
    struct source *from = ended.items;
    for (struct source *to = from; from < ended.items + ended.count; from = to) {
        while (to < ended.items + ended.count && by_host(from, to) == 0)
            to++;
        int error = pack_host(job, folder, from, to);
        const char *name = basename(from->file);
        if (error)
            job_fail(job, -error, "cannot add to '%s" PACK_SUFFIX "': %s",
                     job_quote(job, job_copy(job, name, (size_t)pack_host_length(name))),
                     error == -EILSEQ ? "it is damaged" : error_text(-error));
    }
    if (ended.count == profile->sources.count)
        unlink(job_format(job, "%s/" CONTROL_FILE, (char *)folder));
}
