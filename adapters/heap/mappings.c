/* Anonymous mappings. Those of the allocator itself are counted as the blocks that it makes of
 * them, and libc's own calls do not come this way. */
#include "heap/allocator.h"

#include "recorder/adapter_api/adapter.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* An allocator may map memory while dlsym is asking it for some. Until then, these are NULL. */
static struct {
    __typeof__(mmap) *mmap;
    __typeof__(munmap) *munmap;
    __typeof__(mremap) *mremap;
} next;

__attribute__((constructor)) static void find_next(void) {
    takt_adapter_own_begin(); /* dlsym frees the message of an earlier failure. */
    STORE(next.munmap, (__typeof__(munmap) *)dlsym(RTLD_NEXT, "munmap"));
    STORE(next.mremap, (__typeof__(mremap) *)dlsym(RTLD_NEXT, "mremap"));
    PUBLISH(next.mmap, (__typeof__(mmap) *)dlsym(RTLD_NEXT, "mmap"));
    takt_adapter_own_end();
}

static bool is_counted(const void *caller) {
    return !IS_SANITIZED && !allocator_holds(caller);
}

static size_t in_pages(size_t size) {
    return ROUND_UP(size, (size_t)getpagesize());
}

/* What cannot be written, or reserves no memory, only holds addresses. */
EXPORT void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset) {
    if (!ACQUIRE(next.mmap))
        return (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
    void *start = next.mmap(address, size, protection, flags, fd, offset);
    if (start == MAP_FAILED || !is_counted(__builtin_return_address(0)))
        return start;
    if (flags & MAP_ANONYMOUS && protection & PROT_WRITE && !(flags & MAP_NORESERVE))
        takt_adapter_mapped(start, in_pages(size));
    else if (flags & MAP_FIXED)
        takt_adapter_unmapped(start, in_pages(size));
    return start;
}

EXPORT __typeof__(mmap64) mmap64 __attribute__((alias("mmap")));

/* It is counted first, since another thread may get the addresses at once. */
EXPORT int munmap(void *start, size_t size) {
    if (!ACQUIRE(next.mmap))
        return (int)syscall(SYS_munmap, start, size);
    if (is_counted(__builtin_return_address(0)) && (uintptr_t)start % (size_t)getpagesize() == 0)
        takt_adapter_unmapped(start, in_pages(size));
    return next.munmap(start, size);
}

EXPORT void *mremap(void *start, size_t size, size_t new_size, int flags, ...) {
    va_list more;
    va_start(more, flags);
    void *wanted = flags & MREMAP_FIXED ? va_arg(more, void *) : NULL;
    va_end(more);
    if (!ACQUIRE(next.mmap))
        return (void *)syscall(SYS_mremap, start, size, new_size, flags, wanted);
    bool was_counted =
        is_counted(__builtin_return_address(0)) && takt_adapter_unmapped(start, in_pages(size));
    void *moved = next.mremap(start, size, new_size, flags, wanted);
    if (was_counted)
        takt_adapter_mapped(moved == MAP_FAILED ? start : moved,
                            in_pages(moved == MAP_FAILED ? size : new_size));
    return moved;
}
