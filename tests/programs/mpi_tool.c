/* Another tool on the profiling interface. */
#include <mpi.h>
#include <stdio.h>

int MPI_Barrier(MPI_Comm comm) {
    puts("seen");
    return PMPI_Barrier(comm);
}
