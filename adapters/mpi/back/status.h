/* Reading a status. Asking MPI would cost as much as all the rest of counting a receive, so its
 * private fields are read directly, once a trial has shown that they are where they should be. */
#pragma once

#include "mpi/back/library.h"

extern bool status_is_plain;

/* Makes that trial. MPI must be initialised. */
void status_try(void);

ALWAYS_INLINE int64_t plain_bytes(const MPI_Status *status) {
#ifdef OPEN_MPI
    return (int64_t)status->_ucount;
#elif defined(MPI_ABI_VERSION) /* As MPICH uses the words. */
    return (int64_t)((uint32_t)status->MPI_internal[1] >> 1) << 32 |
           (uint32_t)status->MPI_internal[0];
#else
    return (int64_t)((uint32_t)status->count_hi_and_cancelled >> 1) << 32 |
           (uint32_t)status->count_lo;
#endif
}

ALWAYS_INLINE bool plain_cancelled(const MPI_Status *status) {
#ifdef OPEN_MPI
    return status->_cancelled;
#elif defined(MPI_ABI_VERSION)
    return status->MPI_internal[1] & 1;
#else
    return status->count_hi_and_cancelled & 1;
#endif
}

ALWAYS_INLINE int64_t bytes_received(const MPI_Status *status) {
    if (LIKELY(status_is_plain))
        return plain_bytes(status);
    MPI_Count bytes = 0;
    mpi.Get_elements_x(status, mpi.byte, &bytes);
    return MAX(bytes, 0);
}

ALWAYS_INLINE bool was_cancelled(const MPI_Status *status) {
    if (LIKELY(status_is_plain))
        return plain_cancelled(status);
    int cancelled = 0;
    mpi.Test_cancelled(status, &cancelled);
    return cancelled;
}
