/* All that the entry points ask of the wrappers for one MPI. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

struct mpi_wrappers {
    /* Takes up the MPI library with this handle. False if it lacks something, or if another has
     * been taken up. */
    bool (*attach)(void *library);

    /* The wrapper of a call such as "MPI_Send", or NULL if there is none. It goes on to `next`,
     * which may be another tool's wrapper, or to the call's PMPI form if `next` is NULL. */
    void *(*wrap)(const char *name, void *next);
};

EXPORT extern const struct mpi_wrappers takt_mpi_wrappers;
