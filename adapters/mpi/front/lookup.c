/* dlsym, for MPI's names. A program that asks whether there is an MPI must not be given an entry
 * point with nothing behind it, and one that asks the library itself must be given a wrapper.
 *
 * dlsym goes by its return address, so every other call is passed on with a jump. */
#if defined(__x86_64__)

#include "base/elf/imports.h"
#include "base/elf/jump.h"
#include "mpi/front/bypass.h"
#include "mpi/front/choose.h"
#include "mpi/front/entry.h"
#include "recorder/adapter_api/adapter.h"

#include <dlfcn.h>

typedef void *lookup_function(void *handle, const char *name);

lookup_function *dlsym_route(void *handle, const char *name, const void *caller);

__asm__(JUMP_BY_ROUTE(dlsym));

static lookup_function *real;

static void *find_nothing(void *handle, const char *name) {
    (void)handle;
    (void)name;
    return dlsym(RTLD_NEXT, "any MPI function"); /* For dlerror. */
}

static void *find_in_library(void *handle, const char *name) {
    int saved_errno = errno;
    takt_adapter_own_begin();
    void *route = choose_route(name, dlsym(handle, name));
    dlerror();
    takt_adapter_own_end();
    errno = saved_errno;
    return route;
}

static void *find_beside(const void *address, const char *name) {
    void *scope = object_handle(address);
    void *found = scope ? dlsym(scope, name) : NULL;
    if (scope)
        dlclose(scope);
    return found;
}

static lookup_function *route_for_mpi(void *handle, const char *name, const void *caller) {
    size_t own = object_order(&real);
    size_t calling = object_order(caller);
    if (calling == own || !is_entry(find_beside(&real, name)) ||
        (handle == RTLD_NEXT && calling > own))
        return LOAD(real);
    void *found = dlsym(handle == RTLD_NEXT ? RTLD_DEFAULT : handle, name);
    if (handle == RTLD_NEXT || is_entry(found)) {
        void *local = handle == RTLD_DEFAULT ? find_beside(caller, name) : NULL;
        bool exists = (local && !is_entry(local)) || dlsym(RTLD_NEXT, name);
        return exists || !is_entry(found) ? LOAD(real) : find_nothing;
    }
    return found && handle != RTLD_DEFAULT && !bypass_is_in_mpi(caller) ? find_in_library
                                                                        : LOAD(real);
}

/* A sanitizer calls dlsym before it is ready to run checked code. */
__attribute__((used, no_sanitize("address", "thread", "undefined"))) lookup_function *
dlsym_route(void *handle, const char *name, const void *caller) {
    if (!LOAD(real))
        STORE(real, (lookup_function *)dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"));
    if ((name[0] | 0x20) != 'm' || (name[1] | 0x20) != 'p' || (name[2] | 0x20) != 'i' ||
        name[3] != '_')
        return LOAD(real);
    int saved_errno = errno;
    takt_adapter_own_begin();
    lookup_function *route = route_for_mpi(handle, name, caller);
    takt_adapter_own_end();
    errno = saved_errno;
    return route;
}

#endif
