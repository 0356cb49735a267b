/* Times 8-byte messages through MPI_ and through PMPI_ names, in turns, and the floor between them.
 * Two ranks play ping-pong, and one alone sends to itself. Arguments: batches, and rounds in each.
 */
#include "floor.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

struct calls {
    __typeof__(MPI_Send) *send;
    __typeof__(MPI_Recv) *receive;
    __typeof__(MPI_Irecv) *post;
    __typeof__(MPI_Wait) *wait;
};

static int rank;
static int size;

static double play(const struct calls *calls, long rounds) {
    double out = 0;
    double in;
    MPI_Request request;
    double began = MPI_Wtime();
    for (long i = 0; size == 1 && i < rounds; i++) {
        calls->post(&in, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request);
        calls->send(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        calls->wait(&request, MPI_STATUS_IGNORE);
    }
    for (long i = 0; size == 2 && i < 2 * rounds; i++) {
        if (i % 2 == rank)
            calls->send(&out, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
        else
            calls->receive(&in, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return MPI_Wtime() - began;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_ns(double *seconds, long count, long rounds) {
    qsort(seconds, (size_t)count, sizeof *seconds, compare);
    return seconds[count / 2] * 1e9 / (double)rounds;
}

int main(int argc, char **argv) {
    static double bare[1000];
    static double added[1000];
    static double floors[1000];
    long batches = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    long rounds = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (batches < 1 || batches > 1000 || rounds < 1)
        return 2;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (long i = 0; i < batches; i++) {
        double began = MPI_Wtime();
        floor_loop(rounds);
        floors[i] = MPI_Wtime() - began;
        PMPI_Barrier(MPI_COMM_WORLD);
        bare[i] = play(&(struct calls){PMPI_Send, PMPI_Recv, PMPI_Irecv, PMPI_Wait}, rounds);
        added[i] = play(&(struct calls){MPI_Send, MPI_Recv, MPI_Irecv, MPI_Wait}, rounds) - bare[i];
    }
    if (rank == 0)
        printf("{\"floor_ns\": %f, \"bare_ns\": %f, \"added_ns\": %f}\n",
               median_ns(floors, batches, rounds), median_ns(bare, batches, rounds),
               median_ns(added, batches, rounds));
    return MPI_Finalize();
}
