/* The program's own allocator, which every call is passed on to. */
#pragma once

#include "adapter/heap.h"

#include <stdbool.h>

struct allocator {
    void *(*malloc)(size_t size);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *block, size_t size);
    void (*free)(void *block);
    size_t (*size_of)(void *block);
};

/* Until the real calls have been found, these find them first. */
extern struct allocator allocator;

/* How many blocks this thread has counted. One of the allocator's calls may make another through
 * our wrapper, and is then not counted again. */
extern THREAD_LOCAL unsigned blocks_counted;

/* The next definition of a name after ours, or NULL. */
void *allocator_next(const char *name);

/* Whether a function belongs to the allocator, so that size_of knows its blocks. */
bool allocator_has(const void *function);

/* Counts a block, unless it is NULL or something has been counted since `before`. */
ALWAYS_INLINE void *count_allocated(void *block, unsigned before) {
    if (LIKELY(block && blocks_counted == before)) {
        blocks_counted = before + 1;
        takt_adapter_allocated(allocator.size_of(block));
    }
    return block;
}

ALWAYS_INLINE void count_freed(size_t size, unsigned before) {
    if (LIKELY(blocks_counted == before)) {
        blocks_counted = before + 1;
        takt_adapter_freed(size);
    }
}
