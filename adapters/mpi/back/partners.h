/* Says whom each call waits for, before it can block. A wait or a test learns that from the calls
 * that made its requests. Nothing here asks MPI about a handle. */
#pragma once

#include "base/hash.h"
#include "mpi/back/call.h"

struct mpi_partner partner_elsewhere(enum mpi_awaits awaits, MPI_Comm comm, int peer, int tag);

ALWAYS_INLINE struct mpi_partner partner_of(enum mpi_awaits awaits, MPI_Comm comm, int peer,
                                            int tag) {
    return LIKELY(comm == mpi.world && (peer | tag) >= 0)
               ? (struct mpi_partner){awaits, COMM_WORLD, peer, (uint32_t)tag}
               : partner_elsewhere(awaits, comm, peer, tag);
}

#define RECEIVER(peer, tag) partner_of(AWAITS_RECEIVER, comm, peer, tag)
#define SENDER(source, tag) partner_of(AWAITS_SENDER, comm, source, tag)

/* Of an exchange. It is taken to wait for the message that it receives. */
#define EITHER(peer, tag, source, source_tag)                                                      \
    ((source) == MPI_PROC_NULL ? RECEIVER(peer, tag) : SENDER(source, source_tag))

/* The members of a communicator. The first counts the collective, even while recording is off. */
struct mpi_partner members_entering(const struct call *call, MPI_Comm comm);
struct mpi_partner members_of(MPI_Comm comm);

#define UNKNOWN_MEMBERS                                                                            \
    ((struct mpi_partner){AWAITS_COLLECTIVE, COMM_UNKNOWN, .peer = PEER_UNKNOWN})

ALWAYS_INLINE void awaits(const struct call *call, struct mpi_partner partner) {
    if (LIKELY(call->caller))
        caller_awaits(call->caller, partner);
}

ALWAYS_INLINE void polled(const struct call *call, bool has_found) {
    if (call->caller && !has_found)
        call->caller->key |= (uint64_t)SIZE_POLL << KEY_SIZE;
}

enum {
    NOTED_REQUESTS = 4096
};

/* The latest request whose handle hashes to each slot. One that has lost its slot is taken for a
 * receive from an unknown rank. */
extern struct noted_request {
    uint64_t key;
    uint64_t bytes;
    struct mpi_partner partner;
} noted_requests[NOTED_REQUESTS];

ALWAYS_INLINE struct noted_request *slot_of(MPI_Request request) {
    return &noted_requests[KEY_OF(request) * GOLDEN_RATIO / (UINT64_MAX / NOTED_REQUESTS + 1)];
}

/* `bytes` are those that the call which completes the request will not count. */
ALWAYS_INLINE void request_awaits(MPI_Request request, struct mpi_partner partner, int64_t bytes) {
    *slot_of(request) = (struct noted_request){KEY_OF(request), (uint64_t)MAX(bytes, 0), partner};
}

ALWAYS_INLINE struct mpi_partner partner_in(MPI_Request request, uint64_t *bytes) {
    const struct noted_request *slot = slot_of(request);
    if (UNLIKELY(slot->key != KEY_OF(request)))
        return (struct mpi_partner){request == mpi.no_request ? AWAITS_NOBODY : AWAITS_SENDER,
                                    COMM_UNKNOWN, PEER_UNKNOWN, (uint32_t)ANY_TAG};
    *bytes += slot->bytes;
    return slot->partner;
}

void awaits_several(struct caller *caller, int count, const MPI_Request *requests, bool all);

/* For a wait or a test, which completes `all` of the requests or only some. */
ALWAYS_INLINE void awaits_requests(const struct call *call, int count, const MPI_Request *requests,
                                   bool all) {
    struct caller *caller = call->caller;
    if (UNLIKELY(!caller || !requests))
        return;
    if (count == 1)
        caller_awaits(caller, partner_in(*requests, &caller->awaited_bytes));
    else
        awaits_several(caller, count, requests, all);
}
