#include "heap/allocator.h"

#include "adapter/adapter.h"

#include <dlfcn.h>
#include <stdlib.h>

THREAD_LOCAL unsigned blocks_counted;

static void *home; /* Where the allocator's object is loaded. */
static bool finding;

static void *home_of(const void *function) {
    Dl_info info;
    return function && dladdr(function, &info) ? info.dli_fbase : NULL;
}

bool allocator_has(const void *function) {
    return home_of(function) == home;
}

void *allocator_next(const char *name) {
    int saved_errno = errno;
    takt_adapter_own_begin();
    void *function = dlsym(RTLD_NEXT, name);
    if (!function)
        dlerror();
    takt_adapter_own_end();
    errno = saved_errno;
    return function;
}

static size_t no_size(void *block) {
    (void)block;
    return 0;
}

/* The first call comes before there is a second thread, since making one allocates. An older dlsym
 * asks for memory itself, and does without. */
static bool find(void) {
    if (finding)
        return false;
    finding = true;
    struct allocator found = {
        (void *(*)(size_t))dlsym(RTLD_NEXT, "malloc"),
        (void *(*)(size_t, size_t))dlsym(RTLD_NEXT, "calloc"),
        (void *(*)(void *, size_t))dlsym(RTLD_NEXT, "realloc"),
        (void (*)(void *))dlsym(RTLD_NEXT, "free"),
        (size_t(*)(void *))dlsym(RTLD_NEXT, "malloc_usable_size"),
    };
    home = home_of((void *)found.malloc);
    /* Another allocator's function would read what is no header of its own. */
    if (!allocator_has((void *)found.size_of))
        found.size_of = no_size;
    allocator = found;
    return true;
}

static void *first_malloc(size_t size) {
    return find() ? allocator.malloc(size) : NULL;
}

static void *first_calloc(size_t count, size_t size) {
    return find() ? allocator.calloc(count, size) : NULL;
}

static void *first_realloc(void *block, size_t size) {
    return find() ? allocator.realloc(block, size) : NULL;
}

static void first_free(void *block) {
    if (find())
        allocator.free(block);
}

static size_t first_size_of(void *block) {
    return find() ? allocator.size_of(block) : 0;
}

struct allocator allocator = {first_malloc, first_calloc, first_realloc, first_free, first_size_of};

/* The linker sends this call to the first malloc in the process, as it does the program's. */
static bool sees_malloc(void) {
    unsigned before = blocks_counted;
    takt_adapter_own_begin();
    free(malloc(1));
    takt_adapter_own_end();
    return blocks_counted != before;
}

__attribute__((constructor)) static void at_load(void) {
    int saved_errno = errno;
    find();
    if (!sees_malloc())
        takt_adapter_warn(
            "--heap does not see the allocations of %s, which has a malloc of its own",
            program_invocation_short_name);
    else if (allocator.size_of == no_size)
        takt_adapter_warn("--heap counts no bytes, as the allocator has no malloc_usable_size");
    errno = saved_errno;
}

__attribute__((destructor)) static void at_exit(void) {
    takt_adapter_heap_settle();
}
