#include "heap/allocator.h"

#include "recorder/adapter_api/adapter.h"

#include <dlfcn.h>
#include <elf.h>
#include <gnu/libc-version.h>

THREAD_LOCAL unsigned blocks_counted;

static void *home; /* Where the allocator's object is loaded. */
static size_t (*usable_size)(void *block);

static void *home_of(const void *function) {
    Dl_info info;
    return function && dladdr(function, &info) ? info.dli_fbase : NULL;
}

bool allocator_has(const void *function) {
    return home_of(function) == home;
}

bool allocator_holds(const void *address) {
    const Elf64_Ehdr *header = home;
    const Elf64_Phdr *segments =
        header ? (const void *)((const char *)home + header->e_phoff) : NULL;
    for (size_t i = 0; header && i < header->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD &&
            (uintptr_t)address - (uintptr_t)home - segments[i].p_vaddr < segments[i].p_memsz)
            return true;
    return false;
}

static size_t no_size(void *block) {
    (void)block;
    return 0;
}

/* tcmalloc's function allocates, the first time. */
static size_t first_size_of(void *block) {
    if (!allocator_find())
        return 0;
    allocator.size_of = no_size;
    takt_adapter_own_begin();
    size_t size = usable_size(block);
    takt_adapter_own_end();
    allocator.size_of = usable_size;
    return size;
}

#define FIND(name) .name = (__typeof__(name) *)dlsym(RTLD_NEXT, #name),

bool allocator_find(void) {
    static bool begun;
    if (begun)
        return usable_size;
    begun = true;
    allocator = (struct allocator){ALLOCATOR_CALLS(FIND).size_of = first_size_of};
    home = home_of((void *)allocator.malloc);
    /* Another allocator's function would read what is no header of its own. */
    void *measure = dlsym(RTLD_NEXT, "malloc_usable_size");
    usable_size = allocator_has(measure) ? (size_t(*)(void *))measure : no_size;
    return true;
}

static void *first_malloc(size_t size) {
    return allocator_find() ? allocator.malloc(size) : NULL;
}

static void *first_calloc(size_t count, size_t size) {
    return allocator_find() ? allocator.calloc(count, size) : NULL;
}

static void *first_realloc(void *block, size_t size) {
    return allocator_find() ? allocator.realloc(block, size) : NULL;
}

static void first_free(void *block) {
    if (allocator_find())
        allocator.free(block);
}

struct allocator allocator = {first_malloc, first_calloc, first_realloc, first_free,
                              .size_of = first_size_of};

/* The linker sends this call to the first malloc in the process, as it does the program's. */
static bool sees_malloc(void) {
    unsigned before = blocks_counted;
    takt_adapter_own_begin();
    free(malloc(1));
    takt_adapter_own_end();
    return blocks_counted != before;
}

static bool is_glibc(void) {
    if (!allocator_has((void *)gnu_get_libc_version))
        return false;
    void *block = allocator.malloc(1);
    bool agrees = block && glibc_size_of(block) == usable_size(block);
    allocator.free(block);
    return agrees;
}

/* Whether a malloc that cannot measure its blocks only passes calls on to glibc's, as tools do. */
static bool passes_on_to_glibc(void) {
#if __GLIBC_PREREQ(2, 33)
    static const size_t sizes[] = {24, 200, 1000, 40008};
    struct mallinfo2 before = mallinfo2();
    void *large = allocator.malloc(40008);
    bool agrees = mallinfo2().uordblks >= before.uordblks + 40008;
    allocator.free(large);
    for (size_t i = 0; agrees && i < COUNT_OF(sizes); i++) {
        void *block = allocator.malloc(sizes[i]);
        if ((uintptr_t)block % 4096) /* What lies before a page may be unmapped. */
            agrees = glibc_size_of(block) - sizes[i] <= 16;
        allocator.free(block);
    }
    return agrees;
#else
    return false;
#endif
}

static size_t size_in_glibc(void *block) {
    return glibc_size_of(block);
}

static void examine(void) {
    takt_adapter_own_begin();
    if (usable_size == no_size && passes_on_to_glibc())
        allocator.size_of = usable_size = size_in_glibc;
    takt_adapter_own_end();
    if (!sees_malloc())
        takt_adapter_warn(
            "--heap does not see the allocations of %s, which has a malloc of its own",
            program_invocation_short_name);
    else if (usable_size == no_size)
        takt_adapter_warn("--heap counts no bytes, as the allocator has no malloc_usable_size");
    STORE(allocator.is_glibc, is_glibc());
}

__attribute__((constructor)) static void at_load(void) {
    int saved_errno = errno;
    allocator_find();
    if (IS_SANITIZED)
        takt_adapter_warn("--heap does not see the allocations of %s, which has a sanitizer; "
                          "profile a build without one",
                          program_invocation_short_name);
    else
        examine();
    errno = saved_errno;
}

__attribute__((destructor)) static void at_exit(void) {
    takt_adapter_heap_settle();
}
