/* Finds the function that a call would have reached without takt.
 *
 * A function that was loaded with the program serves every caller, so the entry point can keep it.
 * One that came with a dlopen may serve one plugin alone, while the next plugin has stubs or
 * another MPI. Each plugin's own import is then changed, and the entry point stays undecided. */
#include "base/elf/imports.h"
#include "mpi/front/bypass.h"
#include "mpi/front/choose.h"
#include "mpi/front/entry.h"
#include "recorder/adapter_api/adapter.h"

#include <dlfcn.h>
#include <string.h>

enum {
    ERROR_OTHER = 16 /* Any code but 0 is a failure. This one is Open MPI's MPI_ERR_OTHER. */
};

static size_t first_objects = SIZE_MAX;

/* The libraries that one object depends on. Closing is slow, so it is kept from import to import.
 */
struct scope {
    size_t order;
    void *handle;
};

static void scope_close(struct scope *scope) {
    if (scope->handle)
        dlclose(scope->handle);
    scope->handle = NULL;
}

static void *scope_find(struct scope *scope, size_t order, const char *name) {
    if (!scope->handle || scope->order != order) {
        scope_close(scope);
        *scope = (struct scope){order, object_handle_nth(order)};
    }
    return scope->handle ? dlsym(scope->handle, name) : NULL;
}

static void *find_anywhere(const char *name) {
    struct scope scope = {0};
    void *found = NULL;
    for (size_t order = object_order(NULL); order-- > 0 && (!found || is_entry(found));)
        found = scope_find(&scope, order, name);
    scope_close(&scope);
    return is_entry(found) ? NULL : found;
}

static void *find_for(const struct import *import, struct scope *scope) {
    void *global = dlsym(RTLD_NEXT, import->name);
    if (global && object_order(global) < MAX(import->order, LOAD(first_objects)))
        return global;
    void *local = scope_find(scope, import->order, import->name);
    if (local && !is_entry(local))
        return local;
    return global || (import->weak && !local) ? global : find_anywhere(import->name);
}

/* Code that tests a weak name to learn whether there is an MPI, or one with a newer call, must not
 * take the entry point for it. */
static void hide_from_weak_imports(void) {
    struct scope scope = {0};
    struct import *imports = imports_find(&(struct import_query){.prefix = "mpi_", .weak = true});
    for (const struct import *import = imports; import; import = import->next)
        if (is_entry(import->value) && !find_for(import, &scope))
            import_set(import, NULL);
    scope_close(&scope);
    imports_free(imports);
    if (imports)
        dlerror();
}

/* Returns the route of the caller's own import, or else of any. A tail call hides the caller. */
static void *reroute_imports(void *entry, const void *caller) {
    struct scope scope = {0};
    void *route = NULL;
    size_t calling = object_order(caller);
    struct import *imports = imports_find(&(struct import_query){.prefix = "mpi_", .value = entry});
    for (const struct import *import = imports; import; import = import->next) {
        void *target = find_for(import, &scope);
        if (!target)
            continue;
        target = choose_route(import->name, target);
        import_set(import, target);
        if (!route || import->order == calling)
            route = target;
    }
    scope_close(&scope);
    imports_free(imports);
    return route;
}

static int fail(void) {
    return ERROR_OTHER;
}

static void *resolve(void *entry, void **pointer, const void *caller) {
    Dl_info self;
    if (!dladdr(entry, &self) || !self.dli_sname)
        return (void *)fail;
    hide_from_weak_imports();
    void *target = dlsym(RTLD_NEXT, self.dli_sname);
    if (!target || object_order(target) >= LOAD(first_objects)) {
        void *route = reroute_imports(entry, caller);
        if (route)
            return route;
        /* The call came through a pointer that the program keeps, so it must last. */
        target = target ? target : find_anywhere(self.dli_sname);
        if (target)
            object_handle(target);
    }
    static bool warned;
    if (!target && !__atomic_exchange_n(&warned, true, __ATOMIC_RELAXED))
        takt_adapter_warn("%s was called, but no library has it; link an MPI library",
                          self.dli_sname);
    if (!target)
        return (void *)fail;
    void *route = choose_route(self.dli_sname, target);
    PUBLISH(*pointer, route);
    return route;
}

__attribute__((used)) void *entry_resolve(void *entry, void **pointer, const void *caller) {
    int saved_errno = errno;
    takt_adapter_own_begin();
    void *route = resolve(entry, pointer, caller);
    dlerror();
    takt_adapter_own_end();
    errno = saved_errno;
    return route;
}

__attribute__((constructor)) static void start(void) {
    int saved_errno = errno;
    STORE(first_objects, object_order(NULL));
    takt_adapter_own_begin();
    hide_from_weak_imports();
    bypass_look();
    takt_adapter_own_end();
    errno = saved_errno;
}
