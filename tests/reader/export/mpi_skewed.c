/* Passes messages both ways round a ring, on a clock that SKEW_NS and SKEW_DRIFT put out. */
#include <mpi.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    ROUNDS = 20
};

int clock_gettime(clockid_t clock, struct timespec *now) {
    const char *offset = getenv("SKEW_NS");
    const char *drift = getenv("SKEW_DRIFT");
    if (syscall(SYS_clock_gettime, clock, now) != 0)
        return -1;
    if (!offset || !drift || (clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME))
        return 0;
    struct timespec up;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &up);
    up = clock == CLOCK_MONOTONIC ? *now : up;
    long ns = now->tv_sec * 1000000000 + now->tv_nsec + atol(offset) +
              (long)(atof(drift) * ((double)up.tv_sec * 1e9 + (double)up.tv_nsec));
    *now = (struct timespec){ns / 1000000000, ns % 1000000000};
    return 0;
}

static void pass(int rank, int from, int to) {
    int token = 0;
    if (rank == 0)
        MPI_Send(&token, 1, MPI_INT, to, 0, MPI_COMM_WORLD);
    MPI_Recv(&token, 1, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank != 0)
        MPI_Send(&token, 1, MPI_INT, to, 0, MPI_COMM_WORLD);
}

int main(void) {
    int rank;
    int ranks;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int round = 0; round < ROUNDS; round++) {
        pass(rank, (rank + ranks - 1) % ranks, (rank + 1) % ranks);
        pass(rank, (rank + 1) % ranks, (rank + ranks - 1) % ranks);
        usleep(10000);
    }
    return MPI_Finalize();
}
