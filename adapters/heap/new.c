/* C++'s new and delete. The standard libraries' call malloc and free, and are counted there. Those
 * of jemalloc and tcmalloc do not. All forms take at most three integer arguments. */
#include "heap/allocator.h"

#include "recorder/adapter_api/adapter.h"

#include <dlfcn.h>
#include <stdint.h>

typedef void *(*new_call)(size_t size, uintptr_t second, uintptr_t third);
typedef void (*delete_call)(void *block, uintptr_t second, uintptr_t third);

struct form {
    const char *name;
    bool aligned;
    enum {
        UNKNOWN,
        ABSENT, /* A C program has loaded its C++ code privately. */
        FOREIGN,
        ALLOCATORS
    } state;
    void *next;
};

static NOINLINE void find(struct form *form) {
    int saved_errno = errno;
    takt_adapter_own_begin();
    allocator_find();
    void *next = dlsym(RTLD_NEXT, form->name);
    if (!next)
        dlerror();
    takt_adapter_own_end();
    errno = saved_errno;
    STORE(form->next, next);
    PUBLISH(form->state, !next                                  ? ABSENT
                         : allocator_has(next) && !IS_SANITIZED ? ALLOCATORS
                                                                : FOREIGN);
}

/* Only the caller's own C++ library can run the new handler, or throw. */
static NOINLINE void *new_in_private(const struct form *form, const void *caller, size_t size,
                                     uintptr_t second, uintptr_t third) {
    void *block = form->aligned ? memalign(second, MAX(size, 1)) : malloc(MAX(size, 1));
    Dl_info info;
    if (block || !dladdr(caller, &info))
        return block;
    const char *homes[] = {info.dli_fname, "libstdc++.so.6", "libc++.so.1"};
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        void *object = dlopen(homes[i], RTLD_LAZY | RTLD_NOLOAD);
        new_call next = object ? (new_call)dlsym(object, form->name) : NULL;
        if (object)
            dlclose(object);
        if (next)
            return next(size, second, third);
    }
    return NULL;
}

ALWAYS_INLINE void *do_new(struct form *form, const void *caller, size_t size, uintptr_t second,
                           uintptr_t third) {
    if (UNLIKELY(ACQUIRE(form->state) == UNKNOWN))
        find(form);
    new_call next = (new_call)LOAD(form->next);
    if (!next)
        return new_in_private(form, caller, size, second, third);
    if (LOAD(form->state) == FOREIGN)
        return next(size, second, third);
    unsigned before = blocks_counted;
    return count_allocated(next(size, second, third), before);
}

ALWAYS_INLINE void do_delete(struct form *form, void *block, uintptr_t second, uintptr_t third) {
    if (UNLIKELY(ACQUIRE(form->state) == UNKNOWN))
        find(form);
    delete_call next = (delete_call)LOAD(form->next);
    if (!next) {
        free(block);
    } else if (LOAD(form->state) == FOREIGN || !block) {
        next(block, second, third);
    } else {
        size_t size = allocator.size_of(block);
        unsigned before = blocks_counted;
        next(block, second, third);
        count_freed(block, size, before);
    }
}

/* Later, the search could wipe out a dlerror that the program has yet to read. */
#define FORM(name, symbol, is_aligned)                                                             \
    static struct form name##_form = {symbol, .aligned = (is_aligned)};                            \
    __attribute__((constructor)) static void find_##name(void) {                                   \
        find(&name##_form);                                                                        \
    }

#define NEW(name, symbol, is_aligned)                                                              \
    FORM(name, symbol, is_aligned)                                                                 \
    EXPORT void *name(size_t size, uintptr_t second, uintptr_t third) __asm__(symbol);             \
    void *name(size_t size, uintptr_t second, uintptr_t third) {                                   \
        return do_new(&name##_form, __builtin_return_address(0), size, second, third);             \
    }

#define DELETE(name, symbol)                                                                       \
    FORM(name, symbol, false)                                                                      \
    EXPORT void name(void *block, uintptr_t second, uintptr_t third) __asm__(symbol);              \
    void name(void *block, uintptr_t second, uintptr_t third) {                                    \
        do_delete(&name##_form, block, second, third);                                             \
    }

#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

/* Every form, for single objects or for arrays. */
#define FORMS(kind, new_stem, delete_stem)                                                         \
    NEW(kind##_new, new_stem, false)                                                               \
    NEW(kind##_new_nothrow, new_stem NOTHROW, false)                                               \
    NEW(kind##_new_aligned, new_stem ALIGNED, true)                                                \
    NEW(kind##_new_aligned_nothrow, new_stem ALIGNED NOTHROW, true)                                \
    DELETE(kind##_delete, delete_stem)                                                             \
    DELETE(kind##_delete_sized, delete_stem "m")                                                   \
    DELETE(kind##_delete_nothrow, delete_stem NOTHROW)                                             \
    DELETE(kind##_delete_aligned, delete_stem ALIGNED)                                             \
    DELETE(kind##_delete_sized_aligned, delete_stem "m" ALIGNED)                                   \
    DELETE(kind##_delete_aligned_nothrow, delete_stem ALIGNED NOTHROW)

FORMS(object, "_Znwm", "_ZdlPv")
FORMS(array, "_Znam", "_ZdaPv")
