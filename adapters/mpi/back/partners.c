#include "mpi/back/partners.h"

struct noted_request noted_requests[NOTED_REQUESTS];

struct mpi_partner partner_elsewhere(enum mpi_awaits awaits, MPI_Comm comm, int peer, int tag) {
    struct mpi_partner partner = {peer == MPI_PROC_NULL ? AWAITS_NOBODY : awaits, COMM_WORLD,
                                  MAX(peer, PEER_UNKNOWN), (uint32_t)MAX(tag, ANY_TAG)};
    if (comm != mpi.world) {
        struct communicator *known = communicator_if_open(comm);
        partner.comm = communicator_number(known);
        partner.peer = known ? route_elsewhere(known, peer).peer : PEER_UNKNOWN;
    }
    return partner;
}

struct mpi_partner members_of(MPI_Comm comm) {
    return (struct mpi_partner){AWAITS_COLLECTIVE,
                                comm == mpi.world ? COMM_WORLD
                                                  : communicator_number(communicator_if_open(comm)),
                                .peer = PEER_UNKNOWN};
}

struct mpi_partner members_entering(const struct call *call, MPI_Comm comm) {
    struct mpi_partner partner = UNKNOWN_MEMBERS;
    struct mpi_comm_record *record = call->outermost ? communicator_record(comm) : NULL;
    if (record) {
        partner.comm = record->comm;
        partner.tag = record->entered + 1;
        record->names[partner.tag % RECENT_COLLECTIVES] = LOAD(call->function->name);
        PUBLISH(record->entered, partner.tag);
    }
    return partner;
}

void awaits_several(struct caller *caller, int count, const MPI_Request *requests, bool all) {
    struct mpi_thread_record *record = caller->record;
    uint64_t bytes = 0;
    for (int i = 0; i < count; i++) {
        struct mpi_partner partner = partner_in(requests[i], &bytes);
        if (!record->partner_count || partner.awaits > record->partners->awaits) {
            caller_awaits(caller, partner);
        } else if (partner.awaits == record->partners->awaits) {
            if (partner.peer != record->partners->peer)
                caller_set_peer(caller, PEER_UNKNOWN);
            if (record->partner_count < MOST_PARTNERS)
                record->partners[record->partner_count] = partner;
            record->partner_count++;
        }
    }
    caller->awaited_bytes = all ? bytes : 0;
}
