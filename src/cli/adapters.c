#include "cli/adapters.h"

#include "base/system.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *const adapters_variables[] = {"LD_PRELOAD",
                                          "LD_LIBRARY_PATH",
                                          "ASAN_OPTIONS",
                                          "CUDA_INJECTION64_PATH",
                                          "NVTX_INJECTION64_PATH",
                                          "OMP_TOOL_LIBRARIES",
                                          "KOKKOS_PROFILE_LIBRARY",
                                          "KOKKOS_TOOLS_LIBS",
                                          "PYTHONPATH",
                                          NULL};

const char *adapters_library_folder(struct job *job) {
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) <= 0)
        job_fail(job, errno, "cannot find takt's own file: %s", error_text(errno));
    const char *wanted =
        job_format(job, "%.*s/" BIN_TO_LIB, (int)(strrchr(self, '/') - self), self);
    char folder[PATH_MAX];
    if (!realpath(wanted, folder) || access(job_format(job, "%s/" LIBRARY_SONAME, folder), R_OK))
        job_fail(job, ENOENT,
                 "cannot find " LIBRARY_SONAME
                 " in '%s'; was takt's bin folder moved without its lib?",
                 job_quote(job, wanted));
    return job_format(job, "%s", folder);
}

const char *adapters_path(struct job *job, const char *name) {
    const char *path = job_format(job, "%s/takt/libtakt-%s.so", adapters_library_folder(job), name);
    return access(path, R_OK) == 0 ? path : NULL;
}

static void set(struct job *job, const char *variable, const char *value) {
    if (setenv(variable, value, 1) != 0)
        job_fail(job, ENOMEM, "out of memory");
}

static void extend(struct job *job, const char *variable, const char *item, bool in_front) {
    const char *old = getenv(variable);
    if (old && *old)
        item = job_format(job, "%s:%s", in_front ? item : old, in_front ? old : item);
    set(job, variable, item);
}

/* LD_PRELOAD splits at spaces, and the search path does not. */
static void preload(struct job *job, const char *path, bool in_front) {
    const char *file = strrchr(path, '/') + 1;
    if (strchr(path, ' '))
        extend(job, "LD_LIBRARY_PATH", job_copy(job, path, (size_t)(file - 1 - path)), true);
    extend(job, "LD_PRELOAD", strchr(path, ' ') ? file : path, in_front);
}

static void preload_adapter(struct job *job, const char *name, bool in_front) {
    const char *path = adapters_path(job, name);
    if (path)
        preload(job, path, in_front);
}

/* For runtimes that take one tool, which may be named in either of two variables. */
static void offer(struct job *job, const char *name, const char *variable, const char *other) {
    const char *path = adapters_path(job, name);
    const char *names[] = {variable, other ? other : variable};
    for (size_t i = 0; path && i < COUNT_OF(names); i++) {
        const char *tool = getenv(names[i]);
        if (tool && *tool && !strstr(tool, strrchr(path, '/'))) {
            fprintf(stderr, "takt: %s names another tool, so takt's %s adapter is left out\n",
                    names[i], name);
            return;
        }
    }
    for (size_t i = 0; path && i < COUNT_OF(names); i++)
        set(job, names[i], path);
}

void adapters_switch_on(struct job *job, const struct settings *settings) {
    const char *folder = adapters_library_folder(job);
    if (strchr(folder, ':'))
        job_fail(job, EINVAL, "the loader cannot preload from '%s', which has a colon in it",
                 job_quote(job, folder));
    preload(job, job_format(job, "%s/" LIBRARY_SONAME, folder), false);
    /* AddressSanitizer refuses to run unless it comes first, for fear of a rival malloc. libtakt
     * has none, and this works through wrapper scripts, which preloading the runtime would not. */
    extend(job, "ASAN_OPTIONS", "verify_asan_link_order=0", true);

    const char *python = job_format(job, "%s/python3/dist-packages", folder);
    if (access(python, R_OK) == 0)
        extend(job, "PYTHONPATH", python, false);

    if (settings->heap && !adapters_path(job, "heap"))
        job_fail(job, ENOTSUP, "--heap needs an adapter that this takt was built without");
    if (settings->heap) /* It must stand before an allocator that the user preloads. */
        preload_adapter(job, "heap", true);
    if (settings->mpi != MPI_CHOICE_OFF)
        preload_adapter(job, "mpi", false);
    if (settings->starpu)
        preload_adapter(job, "starpu", false);
    const char *openmp = settings->openmp ? adapters_path(job, "openmp") : NULL;
    if (openmp) {
        preload(job, openmp, false);
        extend(job, "OMP_TOOL_LIBRARIES", openmp, false);
    }
    if (settings->gpu)
        offer(job, "cuda", "CUDA_INJECTION64_PATH", NULL);
    if (settings->nvtx)
        offer(job, "nvtx", "NVTX_INJECTION64_PATH", NULL);
    if (settings->kokkos)
        offer(job, "kokkos", "KOKKOS_PROFILE_LIBRARY", "KOKKOS_TOOLS_LIBS");
}
