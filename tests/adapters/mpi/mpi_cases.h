/* A case is a region in which the program states, as counters of its own, what takt should count.
 */
#pragma once

#include "scenario.h"

#include <mpi.h>
#include <takt/takt.h>

#define WORLD MPI_COMM_WORLD
#define CASE(name) for (int once_ = (takt_begin(name), 1); once_; once_ = 0, takt_end(name))

static int rank;
static int size;

/* `kind` is send, recv, coll, rma or io. */
UNSEEN static void expect(const char *kind, int64_t count, int64_t bytes) {
    char name[32];
    snprintf(name, sizeof name, "expected %s_count", kind);
    takt_counter_add(takt_counter_get(name), count);
    snprintf(name, sizeof name, "expected %s_bytes", kind);
    takt_counter_add(takt_counter_get(name), bytes);
}

UNSEEN static void start_mpi(int threads) {
    int provided;
    MPI_Init_thread(NULL, NULL, threads, &provided);
    CHECK(provided >= threads);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
}

/* Rank 0 on one side, and the rest on the other. */
UNSEEN static MPI_Comm one_against_the_rest(void) {
    MPI_Comm side;
    MPI_Comm both;
    MPI_Comm_split(WORLD, rank > 0, 0, &side);
    MPI_Intercomm_create(side, 0, WORLD, rank == 0, 99, &both);
    MPI_Comm_free(&side);
    return both;
}
