/* Known messages and collectives on four ranks, some of them on other communicators. */
#include <mpi.h>

int main(int count, char **words) {
    static char out[4096];
    static char in[4096];
    int rank;
    MPI_Comm half;
    MPI_Request requests[2];
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    for (int i = 0; i < 3; i++) {
        MPI_Irecv(in, 4096, MPI_BYTE, MPI_ANY_SOURCE, i, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, 10 * rank + i, MPI_BYTE, (rank + 1) % 4, i, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    /* In each half, the higher rank of the world comes first. */
    if (rank >= 2)
        MPI_Send(out, 25, MPI_INT, 1, 7, half);
    else
        MPI_Recv(in, 1024, MPI_INT, 0, MPI_ANY_TAG, half, MPI_STATUS_IGNORE);
    MPI_Bcast(in, 64, MPI_BYTE, 0, half);
    MPI_Allreduce(out, in, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm_free(&half);
    return MPI_Finalize();
}
