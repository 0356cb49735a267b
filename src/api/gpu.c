/* Loads the CUDA adapter into a program that runs by itself. */
#include "recorder/adapter_api/gpu.h"
#include "api/call.h"

#include <dlfcn.h>
#include <errno.h>

static void attach(struct arena *arena, void *unused) {
    (void)unused;
    /* The loader keeps the folder's full path, which holds even after a change of folder. */
    Dl_info self;
    char folder[PATH_MAX];
    void *library =
        dladdr(gpu_catch_up, &self) ? dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : 0;
    if (!library || dlinfo(library, RTLD_DI_ORIGIN, folder) != 0)
        arena_fail(arena, ENOENT, "cannot find the folder of libtakt");
    void *adapter = dlopen(arena_format(arena, "%s/takt/libtakt-cuda.so", folder), RTLD_NOW);
    gpu_attach_call *call = adapter ? (gpu_attach_call *)dlsym(adapter, GPU_ATTACH) : NULL;
    if (!call)
        arena_fail(arena, ENOENT, "this takt has no CUDA adapter: %s", dlerror());
    const char *problem = call();
    if (problem)
        arena_fail(arena, ENODEV, "%s", problem);
}

int takt_gpu_attach(void) {
    return api_call(attach, NULL);
}
