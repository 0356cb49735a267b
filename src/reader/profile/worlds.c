#include "reader/profile/worlds.h"

#include "base/hash.h"

#include <stdlib.h>

static int by_start(const void *left, const void *right) {
    const struct source *a = left;
    const struct source *b = right;
    return a->real_began_ns != b->real_began_ns ? COMPARE(a->real_began_ns, b->real_began_ns)
                                                : strcmp(a->file, b->file);
}

static uint64_t key_of(uint64_t a, uint64_t b) {
    return hash_word(hash_word(a) ^ b);
}

struct numbering {
    struct arena *arena;
    uint32_t next;
    struct map starts; /* How often each rank of a world has been started. */
    struct map worlds; /* The first rank of each. */
    struct map spawns; /* The same, by the spawned rank. */
};

/* MPICH does not name its worlds. So a rank that starts again does so in the next world. */
static uint32_t first_rank_of(struct numbering *numbering, const struct source *source) {
    uint64_t rank = key_of(source->world, source->rank);
    uint64_t spawn = key_of(rank, source->spawn);
    uint32_t first = map_get(&numbering->spawns, spawn);
    if (first != NONE)
        return first;
    uint32_t starts = map_get(&numbering->starts, rank);
    starts = starts == NONE ? 1 : starts + 1;
    map_put(numbering->arena, &numbering->starts, rank, starts);
    uint64_t world = key_of(source->world, starts);
    first = map_get(&numbering->worlds, world);
    if (first == NONE) {
        map_put(numbering->arena, &numbering->worlds, world, first = numbering->next);
        numbering->next = (uint32_t)MIN((uint64_t)first + MAX(source->ranks, 1), INT32_MAX);
    }
    map_put(numbering->arena, &numbering->spawns, spawn, first);
    return first;
}

void worlds_number(struct profile *profile) {
    struct numbering numbering = {profile->arena, .next = profile->job_ranks};
    bool any = false;
    FOR_EACH (source, profile->sources) {
        any |= source->world != 0;
        if (!source->world)
            numbering.next = MAX(numbering.next, source->rank + 1);
    }
    if (!any)
        return;
    qsort(profile->sources.items, profile->sources.count, sizeof(struct source), by_start);
    FOR_EACH (source, profile->sources)
        if (source->world) {
            source->first_rank = first_rank_of(&numbering, source);
            source->rank = (uint32_t)MIN((uint64_t)source->first_rank + source->rank, INT32_MAX);
        }
    profile->job_ranks = MIN(numbering.next, INT32_MAX);
    map_free(&numbering.starts);
    map_free(&numbering.worlds);
    map_free(&numbering.spawns);
}
