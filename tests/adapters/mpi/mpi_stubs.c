/* What a serial build puts in MPI's place. With -DUNKNOWN it passes for some other MPI. */

int MPI_Init(int *argc, char ***argv) {
    return argc || argv ? 1 : 11;
}

int MPI_Barrier(int comm) {
    return comm;
}

int MPI_Finalize(void) {
    return 13;
}

/* Nothing says that a stub has the standard's arguments. */
double MPI_Wait(long a, long b, long c, long d, long e, long f, long g, long h, long i, double j) {
    long digits[] = {a, b, c, d, e, f, g, h, i};
    long number = 0;
    for (int k = 0; k < 9; k++)
        number = 10 * number + digits[k];
    return (double)number + j;
}

void mpi_barrier_(const int *comm, int *error) {
    *error = MPI_Barrier(*comm);
}

#ifdef UNKNOWN
int PMPI_Init(int *argc, char ***argv) __attribute__((alias("MPI_Init")));
int PMPI_Initialized(void) __attribute__((alias("MPI_Finalize")));
#endif
