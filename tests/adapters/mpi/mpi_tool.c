/* Another tool on the profiling interface. With -DBY_NAME=... it finds the next function with
 * dlsym, under that prefix. With -DFORTRAN it has a Fortran wrapper too, which goes on to C. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#ifdef BY_NAME
#define NEXT(name) ((__typeof__(MPI_##name) *)dlsym(RTLD_NEXT, BY_NAME #name))
#else
#define NEXT(name) PMPI_##name
#endif

int MPI_Init(int *argc, char ***argv) {
    return NEXT(Init)(argc, argv);
}

int MPI_Barrier(MPI_Comm comm) {
    puts("seen");
    return NEXT(Barrier)(comm);
}

/* The tool's own calls are none of the program's. */
int MPI_Finalize(void) {
#ifndef BY_NAME
    PMPI_Allreduce(&(int){1}, &(int){0}, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
#endif
#ifdef MEETS
    NEXT(Barrier)(MPI_COMM_WORLD);
#endif
    return NEXT(Finalize)();
}

#ifdef FORTRAN
void pmpi_init_(MPI_Fint *error);

void mpi_init_(MPI_Fint *error) {
    pmpi_init_(error);
}

int MPI_Send(const void *from, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
    return PMPI_Send(from, count, type, peer, tag, comm);
}

void mpi_send_(void *from, const MPI_Fint *count, const MPI_Fint *type, const MPI_Fint *peer,
               const MPI_Fint *tag, const MPI_Fint *comm, MPI_Fint *error) {
    puts("seen");
    *error = PMPI_Send(from, *count, MPI_Type_f2c(*type), *peer, *tag, MPI_Comm_f2c(*comm));
}
#endif
