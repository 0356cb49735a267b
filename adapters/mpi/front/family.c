#include "mpi/front/family.h"

#include "base/elf/imports.h"
#include "recorder/adapter_api/adapter.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

struct family {
    const char *option;
    const char *title;
    const char *mark; /* A symbol that its binary interface requires, and no other has. */
};

static const struct family families[] = {
    [MPI_CHOICE_OPEN_MPI] = {"openmpi", "Open MPI", "ompi_mpi_comm_world"},
    [MPI_CHOICE_MPICH] = {"mpich", "MPICH", "MPIR_Dup_fn"},
};

static const struct family standard = {"abi", .title = "the standard ABI"};

bool is_first_complaint(void) {
    static bool complained;
    return !__atomic_exchange_n(&complained, true, __ATOMIC_RELAXED);
}

const char *path_of(const void *address) {
    Dl_info info;
    return dladdr(address, &info) ? info.dli_fname : "?";
}

/* The first name has no wrapper, so it always leads to the library. */
const void *mpi_start_in(void *scope) {
    const void *start = dlsym(scope, "PMPI_Initialized");
    return start ? start : dlsym(scope, "PMPI_Init");
}

static bool is_named(const char *path, const char *stem) {
    const char *slash = strrchr(path, '/');
    return strncmp(slash ? slash + 1 : path, stem, strlen(stem)) == 0;
}

/* A library that translates another interface may depend on one that has a mark. */
static const struct family *family_of(void *library, const void *start) {
    const char *path = path_of(start);
    for (size_t i = 0; !is_named(path, "libmpi_abi") && i < COUNT_OF(families); i++) {
        const void *mark = families[i].mark ? dlsym(library, families[i].mark) : NULL;
        if (mark && (object_order(mark) == object_order(start) || is_named(path, "libmpi.so.") ||
                     is_named(path, "libpmpich")))
            return &families[i];
    }
    int (*ask)(int *, int *) = (int (*)(int *, int *))dlsym(library, "PMPI_Abi_get_version");
    int major = 0;
    int minor = 0;
    if (object_order((void *)ask) == object_order(start) && ask(&major, &minor) == 0 && major == 1)
        return &standard;
    /* The MPIs that share MPICH's interface have agreed on this name. */
    return is_named(path, "libmpi.so.12") ? &families[MPI_CHOICE_MPICH] : NULL;
}

/* Wrappers for another interface would crash the program, so --mpi can only narrow the choice. Any
 * MPI may have the standard ABI. */
static const struct family *choose(void *library, const void *start, int64_t choice) {
    const struct family *family = family_of(library, start);
    if (!family)
        COMPLAIN(UNRECORDED "'%s' is neither Open MPI nor MPICH, and lacks the standard ABI",
                 path_of(start));
    if (!family || family == &standard || choice == MPI_CHOICE_AUTO || family == &families[choice])
        return family;
    COMPLAIN(UNRECORDED "--mpi asks for %s, but '%s' is %s", families[choice].title, path_of(start),
             family->title);
    return NULL;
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

const struct mpi_wrappers *family_wrappers(const void *start) {
    const struct settings *settings = takt_adapter_settings();
    void *library = settings && settings->mpi != MPI_CHOICE_OFF ? object_handle(start) : NULL;
    const struct family *family = library ? choose(library, start, settings->mpi) : NULL;
    const struct mpi_wrappers *wrappers = family ? load(family) : NULL;
    if (!wrappers || wrappers->attach(library))
        return wrappers;
    COMPLAIN(UNRECORDED "'%s' lacks a part of %s, or is the process's second copy of it",
             path_of(start), family->title);
    return NULL;
}
