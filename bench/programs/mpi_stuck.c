/* Each rank computes between sums. With an argument, the second never comes to the last sum, and
 * all are killed after that many seconds. */
#include <mpi.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void step(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 100; clock() < end;)
        for (volatile int turn = 0; turn < 100000; turn++) {
        }
}

int main(int argc, char **argv) {
    int rank;
    int sum;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc > 1)
        alarm((unsigned)strtoul(argv[1], NULL, 10));
    for (int i = 0; i < 100; i++) {
        step();
        if (argc > 1 && rank == 1 && i == 99)
            pause();
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
