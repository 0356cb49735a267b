/* Calls of one MPI function from several lines. It is C, and C++ as well. */
#include "sample_burn.h"

#include <mpi.h>

static int data[64];

APART void exchange(int rank) {
    for (int i = 0; i < 3; i++)
        MPI_Allreduce(MPI_IN_PLACE, data, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* first */
    for (int i = 0; i < 5; i++)
        MPI_Allreduce(MPI_IN_PLACE, data, 4, MPI_INT, MPI_MAX, MPI_COMM_WORLD); /* second */
    if (rank == 0)
        MPI_Send(data, 10, MPI_INT, 1, 0, MPI_COMM_WORLD); /* send */
    else
        MPI_Recv(data, 64, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* receive */
    STAY();
}

int main(void) {
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    exchange(rank);
    exchange(rank);
    MPI_Finalize();
    return 0;
}
