#pragma once

#include <mpi.h>

void work(int milliseconds);

/* A barrier whose time passes inside the MPI_Wait for it, and so inside the adapter's region. */
MPI_Fint start_barrier(void);
void delay_barrier(int milliseconds);
