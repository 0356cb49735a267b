#include "cli/run/adapters.h"

#include "base/system.h"

#include <dlfcn.h>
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

const char *adapters_library_folder(struct arena *arena) {
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) <= 0)
        arena_fail(arena, errno, "cannot find takt's own file: %s", error_text(errno));
    const char *wanted =
        arena_format(arena, "%.*s/" BIN_TO_LIB, (int)(strrchr(self, '/') - self), self);
    char folder[PATH_MAX];
    if (!realpath(wanted, folder) ||
        access(arena_format(arena, "%s/" LIBRARY_SONAME, folder), R_OK))
        arena_fail(arena, ENOENT,
                   "cannot find " LIBRARY_SONAME
                   " in '%s'; was takt's bin folder moved without its lib?",
                   arena_quote(arena, wanted));
    return arena_format(arena, "%s", folder);
}

const char *adapters_path(struct arena *arena, const char *name) {
    const char *path =
        arena_format(arena, "%s/takt/libtakt-%s.so", adapters_library_folder(arena), name);
    return access(path, R_OK) == 0 ? path : NULL;
}

static void set(struct arena *arena, const char *variable, const char *value) {
    if (setenv(variable, value, 1) != 0)
        arena_fail(arena, ENOMEM, "out of memory");
}

static void extend(struct arena *arena, const char *variable, const char *item, bool in_front) {
    const char *old = getenv(variable);
    if (old && *old)
        item = arena_format(arena, "%s:%s", in_front ? item : old, in_front ? old : item);
    set(arena, variable, item);
}

/* LD_PRELOAD splits at spaces, and the search path does not. */
static void preload(struct arena *arena, const char *path, bool in_front) {
    const char *file = strrchr(path, '/') + 1;
    if (strchr(path, ' '))
        extend(arena, "LD_LIBRARY_PATH", arena_copy(arena, path, (size_t)(file - 1 - path)), true);
    extend(arena, "LD_PRELOAD", strchr(path, ' ') ? file : path, in_front);
}

static void preload_adapter(struct arena *arena, const char *name, bool in_front) {
    const char *path = adapters_path(arena, name);
    if (path)
        preload(arena, path, in_front);
}

/* An adapter must stand before a runtime or a tool that the user preloads, which this process has
 * loaded too. */
static bool is_preloaded(const char *function) {
    return dlsym(RTLD_DEFAULT, function);
}

/* For runtimes that take one tool, which may be named in either of two variables. */
static void offer(struct arena *arena, const char *name, const char *variable, const char *other) {
    const char *path = adapters_path(arena, name);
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
        set(arena, names[i], path);
}

static void preload_each_runtime(struct arena *arena, const struct settings *settings) {
    if (settings->mpi != MPI_CHOICE_OFF)
        preload_adapter(arena, "mpi", false);
    if (settings->starpu)
        preload_adapter(arena, "starpu", is_preloaded("starpu_init"));
    const char *openmp = settings->openmp ? adapters_path(arena, "openmp") : NULL;
    if (openmp) {
        preload(arena, openmp, is_preloaded("GOMP_parallel") || is_preloaded("ompt_start_tool"));
        extend(arena, "OMP_TOOL_LIBRARIES", openmp, false);
    }
}

/* The one object with the adapters for MPI, OpenMP and StarPU, or NULL if they must stand apart:
 * to be left out, or to be placed around the user's own preloads. Under another takt run it is
 * there already. */
static const char *joint_adapter(struct arena *arena, const struct settings *settings) {
    const char *path = adapters_path(arena, "openmp-mpi");
    const char *others = getenv("LD_PRELOAD");
    bool all = settings->mpi != MPI_CHOICE_OFF && settings->openmp && settings->starpu;
    return path && (others && *others ? strstr(others, basename(path)) != NULL : all) ? path : NULL;
}

void adapters_switch_on(struct arena *arena, const struct settings *settings) {
    const char *folder = adapters_library_folder(arena);
    if (strchr(folder, ':'))
        arena_fail(arena, EINVAL, "the loader cannot preload from '%s', which has a colon in it",
                   arena_quote(arena, folder));
    const char *joint = joint_adapter(arena, settings);
    preload(arena, arena_format(arena, "%s/" LIBRARY_SONAME, folder), false);
    /* AddressSanitizer refuses to run unless it comes first, for fear of a rival malloc. libtakt
     * has none, and this works through wrapper scripts, which preloading the runtime would not. */
    extend(arena, "ASAN_OPTIONS", "verify_asan_link_order=0", true);

    const char *python = arena_format(arena, "%s/python3/dist-packages", folder);
    if (access(python, R_OK) == 0)
        extend(arena, "PYTHONPATH", python, false);

    if (settings->heap && !adapters_path(arena, "heap"))
        arena_fail(arena, ENOTSUP, "--heap needs an adapter that this takt was built without");
    if (settings->heap) /* It must stand before an allocator that the user preloads. */
        preload_adapter(arena, "heap", true);
    if (settings->io && !adapters_path(arena, "io"))
        arena_fail(arena, ENOTSUP, "--io needs an adapter that this takt was built without");
    if (settings->io)
        preload_adapter(arena, "io", false);
    if (joint) {
        preload(arena, joint, false);
        extend(arena, "OMP_TOOL_LIBRARIES", joint, false);
    } else {
        preload_each_runtime(arena, settings);
    }
    if (settings->gpu)
        offer(arena, "cuda", "CUDA_INJECTION64_PATH", NULL);
    if (settings->nvtx)
        offer(arena, "nvtx", "NVTX_INJECTION64_PATH", NULL);
    if (settings->kokkos)
        offer(arena, "kokkos", "KOKKOS_PROFILE_LIBRARY", "KOKKOS_TOOLS_LIBS");
}
