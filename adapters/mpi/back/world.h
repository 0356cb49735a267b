/* This process's place in MPI_COMM_WORLD, and its traffic with each other rank. */
#pragma once

#include "mpi/back/library.h"
#include "store/sites.h"

enum {
    NO_PEER = -1 /* A process outside this world, such as a spawned one. */
};

struct world {
    bool started;
    bool one_thread; /* At most one is in MPI at a time. */
    bool tracing;
    /* Handles are read before a call, since another thread may free them during it, or a trace
     * needs them if it fails. Otherwise they are read once MPI has found them valid. */
    bool reads_early;
    int32_t size; /* 0 unless the world is there. */
    MPI_Group group;
    const struct process_header *header;
    struct mpi_rank_record *record;
    struct mpi_comm_record *comm_record;
    struct mpi_peer_record **peers; /* By rank. Only the pages that are used take memory. */
};

extern struct world world;

/* Does nothing unless MPI is initialised, so any call may try it. */
void world_start(void);
void world_stop(void);

/* The record of a rank, for the current generation, or NULL. */
struct mpi_peer_record *world_renew_peer(int32_t peer);

ALWAYS_INLINE void world_count(bool sends, int32_t peer, int tag, int64_t bytes) {
    if (UNLIKELY((uint32_t)peer >= (uint32_t)LOAD(world.size) || LOAD(world.header->stopped_ticks)))
        return;
    struct mpi_peer_record *record = ACQUIRE(world.peers[peer]);
    if (UNLIKELY(!record || ACQUIRE(record->generation) != LOAD(world.header->generation)) &&
        !(record = world_renew_peer(peer)))
        return;
    struct mpi_traffic *traffic = sends ? &record->sent : &record->received;
    if (sends)
        STORE(record->sent_tag, tag);
    if (LIKELY(world.one_thread)) {
        traffic->count++;
        traffic->bytes += (uint64_t)bytes;
    } else {
        FETCH_ADD(traffic->count, 1);
        FETCH_ADD(traffic->bytes, (uint64_t)bytes);
    }
}
