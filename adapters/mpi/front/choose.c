#include "mpi/front/choose.h"

#include "adapter/adapter.h"
#include "mpi/front/imports.h"
#include "mpi/wrap.h"

#include <ctype.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define UNRECORDED "MPI calls are not recorded: "

struct family {
    const char *option;
    const char *title;
    const char *mark; /* A symbol that its binary interface requires, and no other has. */
};

static const struct family families[] = {
    [MPI_CHOICE_OPEN_MPI] = {"openmpi", "Open MPI", "ompi_mpi_comm_world"},
    [MPI_CHOICE_MPICH] = {"mpich", "MPICH", "MPIR_Dup_fn"},
};

static bool is_first_complaint(void) {
    static bool complained;
    return !__atomic_exchange_n(&complained, true, __ATOMIC_RELAXED);
}

#define COMPLAIN(...) (is_first_complaint() ? takt_adapter_warn(__VA_ARGS__) : (void)0)

static const char *path_of(const void *address) {
    Dl_info info;
    return dladdr(address, &info) ? info.dli_fname : "?";
}

static const struct family *family_of(void *library, const char *path, int64_t choice) {
    const struct family *chosen = choice == MPI_CHOICE_AUTO ? NULL : &families[choice];
    for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
        if (!family->mark || !dlsym(library, family->mark))
            continue;
        if (!chosen || chosen == family)
            return family;
        COMPLAIN(UNRECORDED "--mpi asks for %s, but '%s' is %s", chosen->title, path,
                 family->title);
        return NULL;
    }
    if (!chosen)
        COMPLAIN(UNRECORDED "'%s' is neither Open MPI nor MPICH. If it has the binary interface "
                            "of one, say which with --mpi",
                 path);
    return chosen;
}

static const struct mpi_wrappers *load(const struct family *family) {
    Dl_info info;
    void *self;
    char path[PATH_MAX + 32];
    if (!dladdr1(families, &info, &self, RTLD_DL_LINKMAP) || dlinfo(self, RTLD_DI_ORIGIN, path))
        return NULL;
    size_t length = strlen(path);
    snprintf(path + length, sizeof path - length, "/libtakt-mpi-%s.so", family->option);
    void *handle = dlopen(path, RTLD_NOW);
    if (!handle)
        COMPLAIN(UNRECORDED "this takt has no adapter for %s (%s)", family->title, dlerror());
    return handle ? dlsym(handle, "takt_mpi_wrappers") : NULL;
}

/* `start` is the library's PMPI_Init. The library stays loaded from here on. */
static const struct mpi_wrappers *wrappers_for(const void *start) {
    const struct settings *settings = takt_adapter_settings();
    void *library = settings && settings->mpi != MPI_CHOICE_OFF ? object_open(start) : NULL;
    const struct family *family =
        library ? family_of(library, path_of(start), settings->mpi) : NULL;
    const struct mpi_wrappers *wrappers = family ? load(family) : NULL;
    if (!wrappers || wrappers->attach(library))
        return wrappers;
    COMPLAIN(UNRECORDED "'%s' lacks a part of %s, or is the process's second copy of it",
             path_of(start), family->title);
    return NULL;
}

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

void *choose_route(const char *name, void *target) {
    void *scope = object_open(target);
    /* Stubs have no profiling interface. */
    const void *start = scope ? dlsym(scope, "PMPI_Init") : NULL;
    if (scope && !start)
        dlclose(scope);
    const struct mpi_wrappers *wrappers = start ? wrappers_for(start) : NULL;
    if (!wrappers)
        return target;
    bool is_c = name[0] == 'M' && islower((unsigned char)name[strlen("MPI_X")]);
    if (!is_c)
        redirect_fortran(wrappers, scope, start);
    void *wrapper = is_c ? wrappers->wrap(name, target) : NULL;
    return wrapper ? wrapper : target;
}
