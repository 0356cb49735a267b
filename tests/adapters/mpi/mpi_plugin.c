/* Built against an MPI or against mpi_stubs.c, as a library or with -DPROGRAM. */
#include <stdio.h>

#ifdef STUBS
int MPI_Init(int *argc, char ***argv);
int MPI_Barrier(int comm);
int MPI_Finalize(void);
double MPI_Wait(long a, long b, long c, long d, long e, long f, long g, long h, long i, double j);
void mpi_barrier_(const int *comm, int *error);
#define MPI_COMM_WORLD 7
#else
#include <mpi.h>
#endif

int begin(void) {
    return MPI_Init(NULL, NULL);
}

int meet(void) {
    return MPI_Barrier(MPI_COMM_WORLD);
}

int end(void) {
#ifdef STUBS
    int error = 0;
    mpi_barrier_(&(int){3}, &error);
    printf("%d %.1f\n", error, MPI_Wait(1, 2, 3, 4, 5, 6, 7, 8, 9, 0.5));
#endif
    return MPI_Finalize();
}

#ifdef NEWER
/* No MPI 3 has this call. */
__attribute__((weak)) int MPI_Barrier_init(void);

int has_newer(void) {
    return MPI_Barrier_init != NULL;
}
#endif

#ifdef PROGRAM
int main(void) {
    int began = begin();
    int met = meet() + meet();
    printf("%d %d %d\n", began, met, end());
    return 0;
}
#endif
