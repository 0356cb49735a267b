/* The allocations of a plugin that is opened with RTLD_DEEPBIND. It finds libc's malloc before
 * ours, and even before the program's own allocator. So libc's symbols are pointed at wrappers that
 * go on to libc, which serves the plugin's constructors too. */
#include "recorder/adapter_api/deep.h"

#include "base/elf/imports.h"
#include "heap/allocator.h"
#include "recorder/adapter_api/adapter.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <string.h>

static struct allocator libc;

static void *counted(void *block) {
    if (block) {
        blocks_counted++;
        takt_adapter_allocated(libc.size_of(block), block);
    }
    return block;
}

static void *deep_malloc(size_t size) {
    return counted(libc.malloc(size));
}

static void *deep_calloc(size_t count, size_t size) {
    return counted(libc.calloc(count, size));
}

static void *deep_realloc(void *block, size_t size) {
    size_t old_size = libc.size_of(block);
    void *moved = libc.realloc(block, size);
    if (block && (moved || !size))
        count_freed(block, old_size, blocks_counted);
    return counted(moved);
}

static void deep_free(void *block) {
    if (block)
        count_freed(block, libc.size_of(block), blocks_counted);
    libc.free(block);
}

static int deep_posix_memalign(void **block, size_t alignment, size_t size) {
    int error = libc.posix_memalign(block, alignment, size);
    counted(error ? NULL : *block);
    return error;
}

static void *deep_aligned_alloc(size_t alignment, size_t size) {
    return counted(libc.aligned_alloc(alignment, size));
}

static void *deep_memalign(size_t alignment, size_t size) {
    return counted(libc.memalign(alignment, size));
}

static void *deep_valloc(size_t size) {
    return counted(libc.valloc(size));
}

static void *deep_pvalloc(size_t size) {
    return counted(libc.pvalloc(size));
}

#define FIND(name) .name = (__typeof__(name) *)dlsym(handle, #name),
#define REDEFINE(name) whole &= symbol_set((void *)libc.name, #name, (void *)deep_##name);

/* Needs no lock: a thread that loses the race has its plugin's calls rebound after the loading. */
void takt_adapter_deep_heap_prepare(void) {
    static bool begun;
    if (IS_SANITIZED || __atomic_exchange_n(&begun, true, __ATOMIC_RELAXED))
        return;
    void *handle = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    bool whole = handle;
    if (handle) {
        libc = (struct allocator){ALLOCATOR_CALLS(FIND).size_of =
                                      (size_t(*)(void *))dlsym(handle, "malloc_usable_size")};
        ALLOCATOR_CALLS(REDEFINE)
    }
    if (!whole)
        takt_adapter_warn("--heap may miss the allocations of plugins opened with RTLD_DEEPBIND");
}

void *takt_adapter_deep_heap(const struct deep_call *call) {
    if (IS_SANITIZED || object_order(call->target) == object_order(&libc))
        return NULL;
    if (allocator_has(call->target))
        return call->wrapper;
    static bool warned;
    if (strcmp(call->name, "malloc") == 0 && !__atomic_exchange_n(&warned, true, __ATOMIC_RELAXED))
        takt_adapter_warn("--heap does not see the allocations of '%s', which is opened with "
                          "RTLD_DEEPBIND and has a malloc of its own",
                          call->path);
    return NULL;
}
