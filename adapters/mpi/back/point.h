/* Counting messages between two ranks, and putting them on the timeline. */
#pragma once

#include "mpi/back/call.h"
#include "mpi/back/status.h"

/* A received message's source and size are known only from its status. */
#define NEED_STATUS(status)                                                                        \
    MPI_Status own_status;                                                                         \
    if ((status) == MPI_STATUS_IGNORE)                                                             \
    (status) = &own_status

/* Partitioned messages match only each other, whatever their tag. */
#define PARTITIONED(tag) (~(tag))

void trace_message(bool sends, struct route route, int tag);
void trace_send(MPI_Comm comm, int peer, int tag);

/* Comes before the send, so that no message can arrive before it has left. */
ALWAYS_INLINE void announce(MPI_Comm comm, int peer, int tag) {
    if (UNLIKELY(world.tracing))
        trace_send(comm, peer, tag);
}

ALWAYS_INLINE void count_message(bool sends, int32_t peer, int64_t bytes) {
    world_count(sends, peer, bytes);
    tally_add(sends ? TALLY_SEND : TALLY_RECEIVE, bytes);
}

void sent(const struct call *call, MPI_Comm comm, int peer, MPI_Count count, MPI_Datatype type);

ALWAYS_INLINE void arrived(const struct call *call, struct route route, int tag, int64_t bytes) {
    if (UNLIKELY(world.tracing))
        trace_message(false, route, tag);
    if (call->counts)
        count_message(false, route.peer, bytes);
}

void received(const struct call *call, MPI_Comm comm, const MPI_Status *status);
