#include "mpi/back/point.h"

static bool is_in_world(struct route route) {
    return route.peer >= 0 && route.peer < LOAD(world.size);
}

void trace_message(bool sends, struct route route, int tag, int64_t bytes) {
    if (is_in_world(route))
        takt_adapter_message(sends ? EXTENSION_SEND : EXTENSION_RECEIVE,
                             (struct message_event){0, bytes, route.peer, tag, route.id});
}

void untrace_send(struct route route, int tag) {
    if (is_in_world(route))
        takt_adapter_unsend((struct message_event){.peer = route.peer, tag, route.id});
}

void trace_send(MPI_Comm comm, int peer, int tag, MPI_Count count, MPI_Datatype type) {
    if (peer != MPI_PROC_NULL && is_comm(comm))
        trace_message(true, route_to(comm, peer), tag, bytes_of(count, type));
}

void trace_collective(const struct call *call, MPI_Comm comm, int root, int64_t bytes) {
    struct communicator *known = communicator_if_open(comm);
    if (call->counts && (known || comm == mpi.world))
        takt_adapter_message(EXTENSION_COLLECTIVE,
                             (struct message_event){.bytes = bytes,
                                                    MAX(route_in(known, root).peer, NO_PEER),
                                                    .comm = communicator_number(known)});
}

/* If the receiving half of an exchange was too short, the other half has still been sent. */
void retract(MPI_Comm comm, int peer, int tag, int result) {
    if (world.tracing && peer != MPI_PROC_NULL && is_comm(comm) && !is_traced_truncation(result))
        untrace_send(route_to(comm, peer), tag);
}

void cut_short(struct communicator *known, const MPI_Status *status, int result) {
    if (is_traced_truncation(result))
        trace_message(false, route_in(known, status->MPI_SOURCE), status->MPI_TAG, 0);
}

void sent(struct outgoing out, int tag) {
    if (out.bytes != UNCOUNTED)
        count_message(true, out.peer, tag, out.bytes);
}

void received(const struct call *call, struct communicator *known, const MPI_Status *status) {
    if ((!call->counts && !world.tracing) || status->MPI_SOURCE == MPI_PROC_NULL)
        return;
    struct route route = route_in(known, status->MPI_SOURCE);
    if (LIKELY(call->caller)) /* It may have been a wildcard. */
        caller_set_peer(call->caller, route.peer);
    arrived(call, route, status->MPI_TAG, bytes_received(status));
}
