/* Which call stacks hold the heap. Small blocks are sampled by their bytes, and large ones and
 * anonymous mappings are all followed. */
#pragma once

#include "base/hash.h"

enum {
    BUCKET_BITS = 13
};

/* A thread's next allocation is looked at once this falls below 0. */
extern THREAD_LOCAL int64_t bytes_until_sample;

/* How many of the followed blocks have each hash. */
extern uint8_t followed_blocks[1 << BUCKET_BITS] __attribute__((visibility("hidden")));

ALWAYS_INLINE size_t bucket_of_block(const void *block) {
    return (uintptr_t)block * GOLDEN_RATIO >> (64 - BUCKET_BITS);
}

void holders_sample(const void *block, size_t size);
void holders_forget(const void *block);

/* Each returns by how much the mappings that are followed have grown. */
int64_t holders_map(uintptr_t start, size_t size);
int64_t holders_unmap(uintptr_t start, size_t size);
