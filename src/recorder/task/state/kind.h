/* Kinds of task. Handles live in memory that a forked child inherits. */
#pragma once

#include "recorder/task/state/state.h"

struct takt_kind {
    uint16_t index;
    char name[];
};

/* The last kind stands for all that are past the limit. */
extern takt_kind *kinds[MOST_KINDS];

/* The kind with this name, or NULL if memory has run out. */
takt_kind *kind_get(const char *name);

ALWAYS_INLINE const takt_kind **kind_cache_of(struct worker *worker, const char *name) {
    return &worker->kind_cache[(uintptr_t)name * 0x61c88647 >> 24 & (KIND_CACHE - 1)];
}

/* The same, quicker for a string at an address that the worker has seen. */
ALWAYS_INLINE const takt_kind *kind_cached(struct worker *worker, const char *name) {
    const takt_kind **cached = kind_cache_of(worker, name);
    if (!*cached || strcmp((*cached)->name, name) != 0)
        *cached = kind_get(name);
    return *cached;
}
