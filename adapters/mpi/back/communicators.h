/* Which rank of the world a communicator's rank is, and an id for the communicator on which its
 * members agree without a word. */
#pragma once

#include "mpi/back/world.h"

struct communicator;

/* The other end of a message. */
struct route {
    int32_t peer; /* In the world, or NO_PEER. */
    uint64_t id;  /* Of the communicator. */
};

/* What is known of a communicator, for as long as its handle lasts. NULL stands for the world. */
struct communicator *communicator_find(MPI_Comm comm);
struct route route_elsewhere(struct communicator *known, int rank);

ALWAYS_INLINE struct communicator *communicator_of(MPI_Comm comm) {
    return comm == mpi.world ? NULL : communicator_find(comm);
}

ALWAYS_INLINE struct route route_in(struct communicator *known, int rank) {
    return known ? route_elsewhere(known, rank) : (struct route){rank, 0};
}

ALWAYS_INLINE struct route route_to(MPI_Comm comm, int rank) {
    return route_in(communicator_of(comm), rank);
}

/* These three make no call of MPI, so the handle may be invalid. The first returns NULL, and the
 * second COMM_UNKNOWN, unless the communicator has been found. The third may return NULL too. */
struct communicator *communicator_if_open(MPI_Comm comm);
uint32_t communicator_number(const struct communicator *known);
struct mpi_comm_record *communicator_record(MPI_Comm comm);

/* Makes it outlive the handle. Returns its argument. */
struct communicator *communicator_hold(struct communicator *known);
void communicator_release(struct communicator *held);

ALWAYS_INLINE void communicator_unpin(struct communicator *const *pinned) {
    if (UNLIKELY(*pinned))
        communicator_release(*pinned);
}

/* In a wrapper, PIN goes before the call, and PINNED is then safe after it has succeeded. */
#define PIN(comm)                                                                                  \
    __attribute__((cleanup(communicator_unpin))) struct communicator *pinned =                     \
        UNLIKELY(early) && (comm) != mpi.world && is_comm(comm)                                    \
            ? communicator_hold(communicator_find(comm))                                           \
            : NULL
#define PINNED(comm) (UNLIKELY(early) ? pinned : communicator_of(comm))

/* `made` is new, and may be MPI_COMM_NULL. Either every member of `parent` made the call, or else
 * the new members alone did. One that a nonblocking call has made is not ready for questions. */
void communicator_derived(struct communicator *parent, MPI_Comm made, bool is_ready);
void communicator_founded(MPI_Comm made, int tag);

/* Brackets a call that frees a handle, which another thread may be given again at once. */
struct communicator *communicator_withdraw(MPI_Comm comm);
void communicator_settle(struct communicator *withdrawn, int result);

/* Gives back the groups, while MPI is still there to take them. */
void communicators_drop(void);
