/* A made-up clock for takt in each rank of an MPI job, so that every time is known exactly.
 *
 * Only work() and barriers move it. A barrier ends a millisecond after its last rank arrives. The
 * MPI library keeps the real clock, which its timeouts need. */
#include "mpi_clock.h"

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int64_t elapsed_ns;

__attribute__((no_sanitize("address", "undefined"))) int clock_gettime(clockid_t clock,
                                                                       struct timespec *time) {
    static struct timespec first[2];
    Dl_info caller;
    if ((clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC) ||
        !dladdr(__builtin_return_address(0), &caller) || !strstr(caller.dli_fname, "libtakt"))
        return (int)syscall(SYS_clock_gettime, clock, time);
    struct timespec *origin = &first[clock == CLOCK_REALTIME];
    if (!origin->tv_sec)
        syscall(SYS_clock_gettime, clock, origin);
    int64_t ns = origin->tv_nsec + __atomic_load_n(&elapsed_ns, __ATOMIC_RELAXED);
    *time = (struct timespec){origin->tv_sec + ns / 1000000000, ns % 1000000000};
    return 0;
}

void work(int milliseconds) {
    __atomic_fetch_add(&elapsed_ns, milliseconds * INT64_C(1000000), __ATOMIC_RELAXED);
}

static int64_t release_ns;

static void agree(MPI_Comm comm) {
    PMPI_Allreduce(&elapsed_ns, &release_ns, 1, MPI_INT64_T, MPI_MAX, comm);
    release_ns += 1000000;
}

static int release(void *unused, MPI_Status *status) {
    (void)unused, (void)status;
    __atomic_store_n(&elapsed_ns, release_ns, __ATOMIC_RELAXED);
    return MPI_SUCCESS;
}

static int forget(void *unused) {
    (void)unused;
    return MPI_SUCCESS;
}

static int cancel(void *unused, int complete) {
    (void)complete;
    return forget(unused);
}

MPI_Fint start_barrier(void) {
    agree(MPI_COMM_WORLD);
    MPI_Request request;
    PMPI_Grequest_start(release, forget, cancel, NULL, &request);
    PMPI_Grequest_complete(request);
    return MPI_Request_c2f(request);
}

void delay_barrier(int milliseconds) {
    release_ns += milliseconds * INT64_C(1000000);
}

/* For the calls in <takt/mpi.h>. */
int PMPI_Barrier(MPI_Comm comm) {
    agree(comm);
    return release(NULL, NULL);
}
