/* An MPI program with no marks, for the reference profiles. */
#include <mpi.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    double values[4] = {1, 2, 3, 4};
    double sums[4];
    MPI_Bcast(values, 4, MPI_DOUBLE, 1, MPI_COMM_WORLD);
    MPI_Allreduce(values, sums, 4, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return MPI_Finalize();
}
