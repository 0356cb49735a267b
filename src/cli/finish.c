#include "cli/finish.h"

#include "base/system.h"
#include "reader/profile/locate.h"
#include "reader/symbols/namesakes.h"
#include "reader/timeline/stream.h"
#include "store/files/pack.h"
#include "store/files/stage.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    SPAWNED_US = 60000000
};

void finish_recover(struct arena *arena, void *folder) {
    struct utsname system = {0};
    uname(&system);
    struct texts names = {0};
    locate_list(arena, folder, PROCESS_SUFFIX, &names);
    locate_list(arena, folder, WATCH_SUFFIX, &names);
    FOR_EACH (name, names) {
        int length = pack_host_length(*name);
        if (length < 0 || strncmp(*name, system.nodename, (size_t)length) != 0)
            continue;
        int error = stage_recover(arena_format(arena, "%s/%s", (char *)folder, *name));
        if (error)
            arena_fail(arena, -error, "cannot replace '%s': %s", arena_quote(arena, *name),
                       error_text(-error));
    }
}

void finish_symbols(struct arena *arena, void *folder) {
    unlink(arena_format(arena, "%s/" SYMBOLS_FILE, (char *)folder));
    symbols_save(symbols_find_all(symbols_read(profile_open(arena, folder, -1, NULL))));
}

/* A process may write for as long as it lives, and one on another machine cannot be seen. */
static bool has_ended(const struct source *source) {
    bool elsewhere = source->identity.boot != identity_boot();
    return elsewhere ? source->state != PROCESS_RUNNING : !identity_alive(&source->identity);
}

struct search {
    const char *folder;
    bool found;
};

static void find_running_spawned(struct arena *arena, void *data) {
    struct search *search = data;
    const struct profile *profile = profile_list(arena, search->folder);
    FOR_EACH (source, profile->sources)
        search->found |= source->world && !has_ended(source);
}

void finish_await_spawned(struct arena *arena, void *folder) {
    (void)arena;
    char message[ARENA_MESSAGE_SIZE];
    for (useconds_t pause = 4000, waited = 0; waited < SPAWNED_US; waited += pause) {
        struct search search = {.folder = folder};
        if (arena_run(find_running_spawned, &search, message) != 0 || !search.found)
            return;
        usleep(pause = MIN(2 * pause, 1000000));
    }
}

void finish_compress(struct arena *arena, void *folder) {
    const struct profile *profile = profile_list(arena, folder);
    FOR_EACH (source, profile->sources)
        if (!source->packed.file && has_ended(source))
            stream_compress(arena, locate_trace_path(arena, source->file));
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
static int pack_host(struct arena *arena, const char *folder, struct source *from,
                     struct source *to) {
    struct packer *packer = arena_alloc(arena, 1, sizeof *packer);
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
    arena_free(packer);
    return first ? first : error;
}

void finish_pack(struct arena *arena, void *folder) {
    const struct profile *profile = profile_list(arena, folder);
    ARRAY(struct source) ended = {0};
    FOR_EACH (source, profile->sources)
        if (profile->job_ranks > 1 && can_pack(source))
            *ARRAY_PUSH(arena, ended) = *source;
    if (!ended.count)
        return;
    qsort(ended.items, ended.count, sizeof *ended.items, by_host);
    struct source *from = ended.items;
    for (struct source *to = from; from < ended.items + ended.count; from = to) {
        while (to < ended.items + ended.count && by_host(from, to) == 0)
            to++;
        int error = pack_host(arena, folder, from, to);
        const char *name = basename(from->file);
        if (error)
            arena_fail(arena, -error, "cannot add to '%s" PACK_SUFFIX "': %s",
                       arena_quote(arena, arena_copy(arena, name, (size_t)pack_host_length(name))),
                       error == -EILSEQ ? "it is damaged" : error_text(-error));
    }
    if (ended.count == profile->sources.count)
        unlink(arena_format(arena, "%s/" CONTROL_FILE, (char *)folder));
}
