/* Plugins that are opened with RTLD_DEEPBIND. Their calls go to their own libraries first, and so
 * pass by everything that is preloaded. The adapters define these functions, and libtakt looks for
 * them only when the program opens such a plugin. */
#pragma once

#include "base/compiler.h"

/* A call in the plugin, or in a library that came with it, of a name that the adapter has. */
struct deep_call {
    const char *name;
    void *target;       /* Where it goes without takt. */
    void *wrapper;      /* The adapter's function of that name. */
    const void *caller; /* The word in the calling object that holds the address. */
    const char *path;   /* Of that object. */
    const void *opener; /* The code that called dlopen. */
};

/* Returns where the call is to go, or NULL to leave it. It must still end at its target. */
typedef void *deep_router(const struct deep_call *call);

EXPORT deep_router takt_adapter_deep_heap, takt_adapter_deep_mpi, takt_adapter_deep_openmp,
    takt_adapter_deep_starpu;

/* Runs before the plugin is loaded. */
EXPORT void takt_adapter_deep_heap_prepare(void);
