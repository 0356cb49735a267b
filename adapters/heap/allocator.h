/* The program's own allocator, which every call is passed on to. */
#pragma once

#include "recorder/adapter_api/heap.h"

#include <malloc.h>
#include <stdbool.h>
#include <stdlib.h>

#define ALLOCATOR_CALLS(X)                                                                         \
    X(malloc)                                                                                      \
    X(calloc) X(realloc) X(free) X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc) X(pvalloc)

#define ALLOCATOR_MEMBER(name) __typeof__(name) *(name);

/* Until allocator_find has run, the first four call it, and the rest are NULL. */
extern struct allocator {
    ALLOCATOR_CALLS(ALLOCATOR_MEMBER)
    size_t (*size_of)(void *block);
    bool is_glibc; /* Then glibc_size_of holds, and none of its calls comes back through ours. */
} allocator;

/* Every sanitizer that has an allocator defines this. */
extern size_t __sanitizer_get_allocated_size(const volatile void *block)
    __attribute__((weak, visibility("default")));

/* A sanitizer allocates before it is ready to run takt's code, and judges a block by who asked for
 * it. So each call goes straight on to it, as a jump that leaves no frame, and is not counted. */
#define IS_SANITIZED UNLIKELY(__sanitizer_get_allocated_size != NULL)

/* The word before a block has its chunk's size, and a bit that says it is mapped by itself. */
ALWAYS_INLINE size_t glibc_size_of(const void *block) {
    __asm__("" : "+r"(block)); /* The compiler knows where a block begins. */
    size_t word = ((const size_t *)block)[-1];
    return (word & ~(size_t)7) - (word & 2 ? 2 : 1) * sizeof word;
}

/* How many blocks this thread has counted. One of the allocator's calls may make another through
 * our wrapper, and is then not counted again. */
extern THREAD_LOCAL unsigned blocks_counted;

/* The first call comes before there is a second thread, since making one allocates. Returns false
 * to an older dlsym, which asks for memory itself and can do without. */
bool allocator_find(void);

/* Whether a function belongs to the allocator, so that size_of knows its blocks. */
bool allocator_has(const void *function);

/* Whether an address lies in the allocator's object. It takes no lock. */
bool allocator_holds(const void *address);

/* Counts a block, unless it is NULL or something has been counted since `before`. */
ALWAYS_INLINE void *count_allocated(void *block, unsigned before) {
    if (LIKELY(block && blocks_counted == before)) {
        blocks_counted = before + 1;
        takt_adapter_allocated(allocator.size_of(block), block);
    }
    return block;
}

ALWAYS_INLINE void count_freed(const void *block, size_t size, unsigned before) {
    if (LIKELY(blocks_counted == before)) {
        blocks_counted = before + 1;
        takt_adapter_freed(size, block);
    }
}
