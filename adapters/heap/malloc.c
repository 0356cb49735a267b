/* The malloc family. libc's other calls, reallocarray among them, come through these. */
#include "heap/allocator.h"

#define COUNTED(call)                                                                              \
    __extension__({                                                                                \
        unsigned before = blocks_counted;                                                          \
        IS_SANITIZED ? (call) : count_allocated(call, before);                                     \
    })

static NOINLINE void *any_malloc(size_t size) {
    return COUNTED(allocator.malloc(size));
}

EXPORT void *malloc(size_t size) {
    if (!LOAD(allocator.is_glibc))
        return any_malloc(size);
    void *block = allocator.malloc(size);
    if (LIKELY(block))
        takt_adapter_allocated(glibc_size_of(block), block);
    return block;
}

static NOINLINE void any_free(void *block) {
    if (IS_SANITIZED) {
        allocator.free(block);
        return;
    }
    size_t size = allocator.size_of(block);
    unsigned before = blocks_counted;
    allocator.free(block);
    count_freed(block, size, before);
}

EXPORT void free(void *block) {
    if (!block)
        return;
    if (!LOAD(allocator.is_glibc)) {
        any_free(block);
        return;
    }
    takt_adapter_freed(glibc_size_of(block), block);
    allocator.free(block);
}

EXPORT void *calloc(size_t count, size_t size) {
    return COUNTED(allocator.calloc(count, size));
}

/* A free and an allocation, whether or not the block moves. */
EXPORT void *realloc(void *block, size_t size) {
    if (IS_SANITIZED)
        return allocator.realloc(block, size);
    size_t old_size = block ? allocator.size_of(block) : 0;
    unsigned before = blocks_counted;
    void *moved = allocator.realloc(block, size);
    if (blocks_counted != before)
        return moved;
    if (block && (moved || !size))
        count_freed(block, old_size, before);
    return count_allocated(moved, blocks_counted);
}

#define NEXT(name) (allocator_find(), allocator.name)

EXPORT int posix_memalign(void **block, size_t alignment, size_t size) {
    if (IS_SANITIZED)
        return NEXT(posix_memalign)(block, alignment, size);
    unsigned before = blocks_counted;
    int error = NEXT(posix_memalign)(block, alignment, size);
    count_allocated(error ? NULL : *block, before);
    return error;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size) {
    return COUNTED(NEXT(aligned_alloc)(alignment, size));
}

EXPORT void *memalign(size_t alignment, size_t size) {
    return COUNTED(NEXT(memalign)(alignment, size));
}

EXPORT void *valloc(size_t size) {
    return COUNTED(NEXT(valloc)(size));
}

/* jemalloc leaves this one to libc, whose blocks it cannot measure. */
EXPORT void *pvalloc(size_t size) {
    if (IS_SANITIZED || !allocator_has((void *)NEXT(pvalloc)))
        return NEXT(pvalloc)(size);
    return COUNTED(allocator.pvalloc(size));
}
