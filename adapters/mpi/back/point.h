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

void trace_message(bool sends, struct route route, int tag, int64_t bytes);
void trace_send(MPI_Comm comm, int peer, int tag, MPI_Count count, MPI_Datatype type);
void trace_collective(const struct call *call, MPI_Comm comm, int root, int64_t bytes);

/* Both sides number their messages. So a send that has failed gives its number back, and a receive
 * that was too short for its message still takes one. */
void untrace_send(struct route route, int tag);
void retract(MPI_Comm comm, int peer, int tag, int result);
void cut_short(struct communicator *known, const MPI_Status *status, int result);

ALWAYS_INLINE bool is_traced_truncation(int failure) {
    return world.tracing && is_of_class(failure, MPI_ERR_TRUNCATE);
}

/* Comes before the send, so that no message can arrive before it has left. */
ALWAYS_INLINE void announce(MPI_Comm comm, int peer, int tag, MPI_Count count, MPI_Datatype type) {
    if (UNLIKELY(world.tracing))
        trace_send(comm, peer, tag, count, type);
}

ALWAYS_INLINE void count_message(bool sends, int32_t peer, int tag, int64_t bytes) {
    world_count(sends, peer, tag, bytes);
    tally_add(sends ? TALLY_SEND : TALLY_RECEIVE, bytes);
}

struct outgoing {
    int32_t peer;
    int64_t bytes; /* Or UNCOUNTED. */
};

ALWAYS_INLINE struct outgoing outgoing(const struct call *call, MPI_Comm comm, int peer,
                                       MPI_Count count, MPI_Datatype type) {
    if (!call->counts || peer == MPI_PROC_NULL || (comm != mpi.world && !is_comm(comm)))
        return (struct outgoing){NO_PEER, UNCOUNTED};
    return (struct outgoing){route_to(comm, peer).peer, bytes_of(count, type)};
}

void sent(struct outgoing out, int tag);

ALWAYS_INLINE void arrived(const struct call *call, struct route route, int tag, int64_t bytes) {
    if (UNLIKELY(world.tracing))
        trace_message(false, route, tag, bytes);
    if (call->counts)
        count_message(false, route.peer, tag, bytes);
}

void received(const struct call *call, struct communicator *known, const MPI_Status *status);
