/* The malloc family. libc's other calls, reallocarray among them, come through these. */
#include "heap/allocator.h"

static NOINLINE void *any_malloc(size_t size) {
    unsigned before = blocks_counted;
    return count_allocated(allocator.malloc(size), before);
}

EXPORT void *malloc(size_t size) {
    if (!LOAD(allocator.is_glibc))
        return any_malloc(size);
    void *block = allocator.malloc(size);
    if (LIKELY(block))
        takt_adapter_allocated(glibc_size_of(block));
    return block;
}

static NOINLINE void any_free(void *block) {
    size_t size = allocator.size_of(block);
    unsigned before = blocks_counted;
    allocator.free(block);
    count_freed(size, before);
}

EXPORT void free(void *block) {
    if (!block)
        return;
    if (!LOAD(allocator.is_glibc)) {
        any_free(block);
        return;
    }
    takt_adapter_freed(glibc_size_of(block));
    allocator.free(block);
}

EXPORT void *calloc(size_t count, size_t size) {
    unsigned before = blocks_counted;
    return count_allocated(allocator.calloc(count, size), before);
}

/* A free and an allocation, whether or not the block moves. */
EXPORT void *realloc(void *block, size_t size) {
    size_t old_size = block ? allocator.size_of(block) : 0;
    unsigned before = blocks_counted;
    void *moved = allocator.realloc(block, size);
    if (blocks_counted != before)
        return moved;
    if (block && (moved || !size))
        count_freed(old_size, before);
    return count_allocated(moved, blocks_counted);
}

#define NEXT(name) (allocator_find(), allocator.name)

EXPORT int posix_memalign(void **block, size_t alignment, size_t size) {
    unsigned before = blocks_counted;
    int error = NEXT(posix_memalign)(block, alignment, size);
    count_allocated(error ? NULL : *block, before);
    return error;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size) {
    unsigned before = blocks_counted;
    return count_allocated(NEXT(aligned_alloc)(alignment, size), before);
}

EXPORT void *memalign(size_t alignment, size_t size) {
    unsigned before = blocks_counted;
    return count_allocated(NEXT(memalign)(alignment, size), before);
}

EXPORT void *valloc(size_t size) {
    unsigned before = blocks_counted;
    return count_allocated(NEXT(valloc)(size), before);
}

/* jemalloc leaves this one to libc, whose blocks it cannot measure. */
EXPORT void *pvalloc(size_t size) {
    unsigned before = blocks_counted;
    void *block = NEXT(pvalloc)(size);
    return allocator_has((void *)allocator.pvalloc) ? count_allocated(block, before) : block;
}
