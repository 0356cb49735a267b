#include "mpi/front/choose.h"

#include "base/elf/imports.h"
#include "mpi/front/family.h"
#include "mpi/front/redirect.h"
#include "recorder/adapter_api/adapter.h"

#include <ctype.h>
#include <dlfcn.h>
#include <string.h>

static bool redirect(const struct mpi_wrappers *wrappers, const void *object) {
    bool whole = true;
    struct import *imports =
        imports_find(&(struct import_query){.prefix = "PMPI_", .object = object});
    for (const struct import *import = imports; import; import = import->next) {
        void *wrapper = wrappers->wrap(import->name + 1, NULL);
        whole &= !wrapper || import_set(import, wrapper);
    }
    imports_free(imports);
    return whole;
}

/* Fortran's bindings convert their arguments, and then call C's PMPI functions. Sending those calls
 * to the wrappers covers all three bindings, and cannot count a call twice. */
static void redirect_fortran(const struct mpi_wrappers *wrappers, void *scope, const void *start) {
    static const char *const marks[] = {"pmpi_init_", "pmpi_init_f08_"};
    static const void *done[COUNT_OF(marks)];
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        const void *bindings = dlsym(scope, marks[i]);
        if (bindings && bindings == ACQUIRE(done[i]))
            continue;
        /* Only the first must be there. Inside MPI itself, PMPI calls are not the program's. */
        if (bindings
                ? object_order(bindings) == object_order(start) || !redirect(wrappers, bindings)
                : i == 0)
            COMPLAIN("MPI calls from Fortran may be missing: those of '%s' cannot be redirected",
                     path_of(bindings ? bindings : start));
        PUBLISH(done[i], bindings);
    }
}

static bool is_c(const char *name) {
    return name[0] == 'M' && islower((unsigned char)name[strlen("MPI_X")]);
}

void choose_behind(const struct mpi_wrappers *wrappers, const void *start, const void *tool,
                   const char *name) {
    if (is_c(name)) {
        redirect_tool(wrappers, start, tool, name);
        return;
    }
    /* A tool's mpi_send_ may go on to pmpi_send_, or to C. */
    char in_c[64] = "MPI_";
    for (size_t i = strlen(in_c); name[i] && strcmp(name + i, "_f08_") != 0; i++)
        in_c[i] = (char)(i == strlen("MPI_") ? toupper(name[i]) : tolower(name[i]));
    for (size_t length = strlen(in_c); in_c[length - 1] == '_';)
        in_c[--length] = 0;
    if (tool_imports_pmpi(tool, in_c))
        redirect_tool(wrappers, start, tool, in_c);
    if (dlsym(RTLD_DEFAULT, "pmpi_init_") && start == mpi_start_in(RTLD_DEFAULT))
        redirect_fortran(wrappers, RTLD_DEFAULT, start);
}

static bool has_pmpi_imports(const void *object) {
    struct import *imports =
        imports_find(&(struct import_query){.prefix = "PMPI_", .object = object});
    bool found = imports;
    imports_free(imports);
    return found;
}

/* Stubs have no profiling interface. Nor has a tool that was linked without its MPI, but it calls
 * one. */
void *choose_route(const char *name, void *target) {
    void *scope = object_handle(target);
    const void *start = scope ? mpi_start_in(scope) : NULL;
    bool is_apart = !start;
    if (scope && is_apart)
        dlclose(scope);
    if (is_apart && scope)
        start = mpi_start_in(scope = RTLD_DEFAULT);
    const struct mpi_wrappers *wrappers = start ? family_wrappers(start) : NULL;
    if (!wrappers || object_order(target) == object_order(wrappers))
        return target;
    void *wrapper = NULL;
    bool is_tool = object_order(target) != object_order(start); /* Or Fortran's bindings. */
    if (is_c(name) && (!is_apart || has_pmpi_imports(target)))
        wrapper = wrappers->wrap(name, target);
    else if (!is_apart && (!is_tool || dlsym(scope, "pmpi_init_")))
        redirect_fortran(wrappers, scope, start);
    if (!wrapper && is_tool)
        choose_behind(wrappers, start, target, name);
    else if (!wrapper && is_c(name))
        wrapper = wrappers->wrap(name, NULL);
    return wrapper ? wrapper : target;
}
