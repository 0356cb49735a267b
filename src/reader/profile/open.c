/* Finds the processes of a profile. */
#include "reader/profile/profile.h"

#include "base/hash.h"
#include "base/system.h"
#include "reader/profile/absent.h"
#include "reader/profile/bundle.h"
#include "reader/profile/locate.h"
#include "reader/profile/summary.h"
#include "reader/profile/worlds.h"
#include "store/files/folder.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

/* In the run file's list. Zeros take no room on a disk, and so could go on for terabytes. */
enum {
    LONGEST_HOLE = 16 << 20
};

static struct profile *profile_new(struct arena *arena) {
    static const char *const built_in[] = {"flop",       "alloc_count", "alloc_bytes", "free_count",
                                           "free_bytes", "send_count",  "send_bytes",  "recv_count",
                                           "recv_bytes", "coll_count",  "coll_bytes",  "custom1",
                                           "custom2",    "custom3",     "custom4",     "custom5"};
    struct profile *profile = arena_alloc(arena, 1, sizeof *profile);
    profile->arena = arena;
    profile->complete = true;
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        texts_add(arena, &profile->counters, built_in[i]);
    return profile;
}

void profile_add_losses(struct profile *profile, uint32_t count, int32_t pid, int32_t error) {
    if (count && !profile->losses.count)
        profile->losses = (struct losses){0, pid, error};
    profile->losses.count += count;
}

/* Returns false for a hole. */
static bool read_note(struct profile *profile, const char *bytes) {
    struct run_note note;
    reader_copy(&note, bytes, sizeof note);
    if (note.kind == NOTE_LOST)
        profile_add_losses(profile, 1, note.pid, note.error);
    else if (note.kind == NOTE_AWAITED)
        profile->awaited = note;
    else if (note.kind == NOTE_WATCHER)
        profile->watchers_ns =
            capped_sum(profile->watchers_ns, capped_sum(note.used.user_ns, note.used.system_ns));
    profile->watchers += note.kind == NOTE_WATCHER;
    profile->launched |= note.kind == NOTE_LAUNCHER;
    return note.kind;
}

/* Reads the run file, and adds the processes that it lists. Returns false if it is not whole. */
static bool read_run(struct profile *profile, struct texts *files) {
    struct arena *arena = profile->arena;
    const char *path = arena_format(arena, "%s/" RUN_FILE, profile->folder);
    struct span *file = bundle_map(profile, RUN_FILE);
    if (!file ||
        !reader_check_start(arena, path, file->bytes, file->size, RUN_MAGIC, sizeof profile->run))
        return false;
    reader_copy(&profile->run, file->bytes, sizeof profile->run);
    profile->run.command[sizeof profile->run.command - 1] = 0;
    uint64_t at = sizeof profile->run;
    for (size_t hole = 0; at + MEMBER_SIZE <= file->size; at += MEMBER_SIZE) {
        const char *name = file->bytes + at;
        hole = *name || read_note(profile, name) ? 0 : hole + MEMBER_SIZE;
        if (!memchr(name, 0, MEMBER_SIZE) || strchr(name, '/') || hole > LONGEST_HOLE)
            arena_fail(arena, EILSEQ,
                       "'%s' is damaged at byte %" PRIu64 ": no file name stands here",
                       arena_quote(arena, path), at);
        if (*name) /* Appends from several machines can leave a hole. */
            texts_add(arena, files, name);
    }
    bool whole = at == file->size;
    arena_free(file);
    return whole;
}

/* As a run leaves it that is killed between making the file and writing it. */
static bool has_empty_run(struct profile *profile) {
    struct span *file = bundle_map(profile, RUN_FILE);
    bool empty = file && !file->size;
    arena_free(file);
    return empty;
}

struct census {
    struct profile *profile;
    struct texts files;
    ARRAY(int) states;  /* An enum file_state for each of the files. */
    struct map sources; /* By key. */
    size_t found;
};

enum file_state {
    FILE_MISSING,
    FILE_CUT,
    FILE_FOUND
};

/* A process that is met twice is taken from its first place in a pack, which has its trace. */
static void add_source(void *data, const char *name, const struct packed *place,
                       const struct span *start) {
    struct census *census = data;
    struct profile *profile = census->profile;
    struct arena *arena = profile->arena;
    char *path = arena_format(arena, "%s/%s", profile->folder, name);
    const struct process_header *header = (const struct process_header *)start->bytes;
    bool whole =
        reader_check_start(arena, path, header, start->size, PROCESS_MAGIC, sizeof *header);
    uint32_t file = texts_add(arena, &census->files, name);
    ARRAY_RESERVE(arena, census->states, census->files.count);
    census->states.items[file] = MAX(census->states.items[file], whole ? FILE_FOUND : FILE_CUT);
    census->found += whole;
    if (whole && header->ranks <= INT32_MAX && !header->world)
        profile->job_ranks = MAX(profile->job_ranks, header->ranks);
    if (!whole) {
        arena_free(path);
        return;
    }
    uint64_t key = folder_image_key(header, name);
    uint32_t index = map_get(&census->sources, key);
    if (index == NONE) {
        map_put(arena, &census->sources, key, index = (uint32_t)profile->sources.count);
        *ARRAY_PUSH(arena, profile->sources) =
            (struct source){path, .identity = header->identity,
                            .rank = (uint32_t)MAX(header->rank, 0), .loose = !place, .key = key};
    }
    struct source *source = &profile->sources.items[index];
    if (source->packed.file)
        return;
    source->real_began_ns = header->first.real_ns;
    source->state = header->state;
    source->has_rank = header->rank >= 0;
    source->ranks = header->ranks;
    source->world = header->world;
    source->spawn = header->spawn;
    source->staged = *header->staged;
    source->is_watchers = header->coverage.kind == COVERAGE_OUTSIDE;
    source->seen_ns = header->recent[header->latest & 1].monotonic_ns;
    source->image_ns = source->is_watchers ? header->watch.image_ns : header->first.monotonic_ns;
    if (place)
        source->packed = *place;
}

static void add_loose(struct census *census) {
    struct arena *arena = census->profile->arena;
    struct texts names = {0};
    locate_list(arena, census->profile->folder, PROCESS_SUFFIX, &names);
    locate_list(arena, census->profile->folder, WATCH_SUFFIX, &names);
    FOR_EACH (name, names) {
        char *path = arena_format(arena, "%s/%s", census->profile->folder, *name);
        struct opened *file = mapped_file(arena, path);
        struct process_header header;
        size_t got = file ? mapped_read(arena, file, 0, &header, sizeof header) : 0;
        if (file)
            add_source(census, *name, NULL, &(struct span){(char *)&header, .size = got});
        arena_free(file);
        arena_free(path);
    }
}

/* Returns false if any process is lost. */
static bool name_the_lost(struct census *census, const char *damaged_pack) {
    struct profile *profile = census->profile;
    struct arena *arena = profile->arena;
    bool whole = true;
    ARRAY_RESERVE(arena, census->states, census->files.count);
    for (size_t i = 0; i < census->files.count; i++) {
        if (census->states.items[i] == FILE_FOUND)
            continue;
        if (damaged_pack)
            PROFILE_WARN(profile, "the pack '%s' is cut short or damaged",
                         arena_quote(arena, damaged_pack));
        PROFILE_WARN(profile, "the data of one process is lost: '%s' %s",
                     arena_quote(arena, census->files.items[i]),
                     census->states.items[i] == FILE_CUT ? "ends before its header does"
                                                         : "is missing, or could not be written");
        whole = false;
    }
    return whole;
}

static int by_rank(const void *left, const void *right) {
    const struct source *a = left;
    const struct source *b = right;
    int order = a->rank != b->rank ? COMPARE(a->rank, b->rank)
                                   : COMPARE(a->real_began_ns, b->real_began_ns);
    return order ? order : strcmp(a->file, b->file);
}

static uint64_t image_key(const struct source *source) {
    const struct identity *identity = &source->identity;
    return hash_word(hash_word(identity->boot ^ (uint32_t)identity->pid) ^
                     (uint64_t)source->image_ns);
}

static void pair_with_watchers(struct profile *profile) {
    struct source *sources = profile->sources.items;
    struct map watchers = {0};
    FOR_EACH (source, profile->sources)
        if (source->is_watchers && source->image_ns)
            map_put(profile->arena, &watchers, image_key(source), (uint32_t)(source - sources));
    FOR_EACH (source, profile->sources) {
        uint32_t index = source->is_watchers ? NONE : map_get(&watchers, image_key(source));
        if (index != NONE) {
            source->partner = &sources[index];
            sources[index].partner = source;
        }
    }
    map_free(&watchers);
}

static void keep_only(struct profile *profile, int64_t rank) {
    size_t kept = 0;
    FOR_EACH (source, profile->sources)
        if (source->rank == rank)
            profile->sources.items[kept++] = *source;
    profile->sources.count = kept;
}

/* A process's file is made, listed in the run file, packed and then deleted. Looking in the same
 * order, from the list on, misses none. */
static struct profile *list(struct arena *arena, const char *folder, int64_t rank,
                            bundle_decoder *decode) {
    struct profile *profile = profile_new(arena);
    profile->folder = folder;
    bundle_open(profile, decode);
    struct census census = {.profile = profile};
    bool run_is_whole = read_run(profile, &census.files);
    if (!profile->bundle)
        add_loose(&census);
    const char *damaged_pack = locate_packed(profile, add_source, &census);
    map_free(&census.sources);
    if (!profile->run.start.version && !census.files.count && !has_empty_run(profile))
        arena_fail(arena, EINVAL,
                   "'%s' is not a takt profile: it has no whole " RUN_FILE " and no process file",
                   arena_quote(arena, folder));
    if (!run_is_whole)
        PROFILE_WARN(profile, "the file " RUN_FILE
                              " is missing or cut short, so a lost process would go unnoticed");
    profile->complete = name_the_lost(&census, damaged_pack) && run_is_whole;
    worlds_number(profile);
    if (rank >= 0)
        keep_only(profile, rank);
    if (rank >= 0 && !profile->sources.count && (rank || census.found))
        arena_fail(arena, ENOENT, "'%s' has no rank %" PRId64, arena_quote(arena, folder), rank);
    if (profile->sources.count)
        qsort(profile->sources.items, profile->sources.count, sizeof(struct source), by_rank);
    pair_with_watchers(profile);
    return profile;
}

struct profile *profile_list(struct arena *arena, const char *folder) {
    return list(arena, folder, -1, NULL);
}

struct profile *profile_open(struct arena *arena, const char *folder, int64_t rank,
                             bundle_decoder *decode) {
    struct profile *profile = list(arena, folder, rank, decode);
    FOR_EACH (source, profile->sources)
        source->is_gone = !identity_alive(&source->identity);
    if (rank < 0)
        absent_find(profile);
    else
        profile->awaited = (struct run_note){0};
    if (rank >= 0 && profile->job_ranks > 1)
        profile->watchers_ns /= profile->job_ranks;
    profile_summarise(profile);
    return profile;
}

struct profile *profile_of_self(struct arena *arena, const struct store *store) {
    struct profile *profile = profile_new(arena);
    if (store)
        *ARRAY_PUSH(arena, profile->sources) =
            (struct source){"this process's data", store, .identity = store->header->identity};
    profile_summarise(profile);
    return profile;
}
