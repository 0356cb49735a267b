/* The bytes of the collectives that deal in blocks: what this rank sends plus what it receives.
 * An argument that MPI ignores on this rank may hold anything, and is never looked at. */
#pragma once

#include "mpi/back/library.h"

/* One side of a collective: a block for each rank or neighbour. */
struct blocks {
    const void *buffer;
    MPI_Count count;
    const void *counts;
    size_t count_size; /* Of an element of `counts`, or 0 if all blocks have `count`. */
    MPI_Datatype type;
    const MPI_Datatype *types;
};

#define SAME(at, each, of) (&(struct blocks){.buffer = (at), .count = (each), .type = (of)})
#define EACH(at, list, of)                                                                         \
    (&(struct blocks){.buffer = (at), .counts = (list), .count_size = sizeof *(list), .type = (of)})
#define MIXED(at, list, of)                                                                        \
    (&(struct blocks){                                                                             \
        .buffer = (at), .counts = (list), .count_size = sizeof *(list), .types = (of)})

/* A gather or a scatter. `own` is each rank's one block, and `all` are the root's. */
int64_t bytes_rooted(MPI_Comm comm, int root, const struct blocks *own, const struct blocks *all);

int64_t bytes_allgathered(MPI_Comm comm, const struct blocks *own, const struct blocks *all);
int64_t bytes_exchanged(MPI_Comm comm, const struct blocks *out, const struct blocks *in);
int64_t bytes_reduced_and_scattered(MPI_Comm comm, const struct blocks *all);
int64_t bytes_nearby(MPI_Comm comm, const struct blocks *out, const struct blocks *in);
