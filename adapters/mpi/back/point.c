#include "mpi/back/point.h"

#include "base/hash.h"

void trace_message(bool sends, struct route route, int tag) {
    if (route.peer >= 0 && route.peer < LOAD(world.size))
        takt_adapter_message(sends, route.peer, route.id + hash_word((uint32_t)tag));
}

void trace_send(MPI_Comm comm, int peer, int tag) {
    if (peer != MPI_PROC_NULL && comm && comm != mpi.no_comm)
        trace_message(true, route_to(comm, peer), tag);
}

void sent(const struct call *call, MPI_Comm comm, int peer, MPI_Count count, MPI_Datatype type) {
    if (call->counts && peer != MPI_PROC_NULL)
        count_message(true, route_to(comm, peer).peer, bytes_of(count, type));
}

void received(const struct call *call, MPI_Comm comm, const MPI_Status *status) {
    if ((call->counts || world.tracing) && status->MPI_SOURCE != MPI_PROC_NULL)
        arrived(call, route_to(comm, status->MPI_SOURCE), status->MPI_TAG, bytes_received(status));
}
