/* The bytes of what the MPI adapter records besides regions and counters. */
#pragma once

#include "store/format.h"

/* The files of MPI's own code, and of its bindings. */
#define MPI_LIBRARIES "libmpi.so*,libmpi_*,libmpich*,libmpifort*"

enum {
    RECORD_MPI_RANK = 0x120,
    RECORD_MPI_CALL,
    RECORD_MPI_PEER,
};

/* One for a process, made when MPI_Init returns. A reset leaves it alone. */
struct mpi_rank_record {
    struct record record;
    int32_t rank; /* In MPI_COMM_WORLD. */
    uint32_t ranks;
    uint64_t began; /* When MPI_Init returned, in ticks. */
    uint64_t ended; /* When MPI_Finalize was called, or 0. */
    int32_t tid;    /* The thread that called MPI_Init. */
    uint32_t spare;
    char library[24]; /* Such as "Open MPI 4.1.4". */
};

enum mpi_call_kind {
    MPI_CALL_LIFE, /* MPI_Init, MPI_Finalize and MPI_Abort, which lie outside `began` to `ended`. */
    MPI_CALL_POINT,
    MPI_CALL_COMPLETION, /* Waits, tests and probes. */
    MPI_CALL_COLLECTIVE,
    MPI_CALL_ONE_SIDED,
    MPI_CALL_IO,
    MPI_CALL_COMMUNICATOR,
    MPI_CALL_KINDS,
};

/* Says that regions with this name are MPI calls. It is made before the first of them begins, and
 * may repeat. Such a region never lies inside another, so their totals add up to a thread's time
 * in MPI. */
struct mpi_call_record {
    struct record record;
    uint32_t name;
    uint32_t kind;
    char spare[48];
};

struct mpi_traffic {
    uint64_t count;
    uint64_t bytes;
};

/* The point-to-point traffic with one rank, made at its first message. If several have the same
 * peer, they add up. */
struct mpi_peer_record {
    struct record record;
    int32_t peer;        /* In MPI_COMM_WORLD. */
    uint32_t generation; /* The figures count only if this equals the header's. */
    struct mpi_traffic sent;
    struct mpi_traffic received;
    int32_t sent_tag; /* Of the latest message to it. */
    char spare[12];
};

static_assert(sizeof(struct mpi_rank_record) == RECORD_UNIT, "format");
static_assert(sizeof(struct mpi_call_record) == RECORD_UNIT, "format");
static_assert(sizeof(struct mpi_peer_record) == RECORD_UNIT, "format");
