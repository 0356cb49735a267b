/* Tells which binary interface an MPI library has, and loads the wrappers for it. */
#pragma once

#include "mpi/wrap.h"

/* A function of the MPI that dlsym finds through this handle, or NULL. */
const void *mpi_start_in(void *scope);

/* `start` is such a function. The library stays loaded from here on. Returns NULL if its
 * calls are not to be recorded, or cannot be, which is then a warning. */
const struct mpi_wrappers *family_wrappers(const void *start);

/* Only a process's first warning about MPI is kept. */
bool is_first_complaint(void);
#define COMPLAIN(...) (is_first_complaint() ? takt_adapter_warn(__VA_ARGS__) : (void)0)

#define UNRECORDED "MPI calls are not recorded: "

const char *path_of(const void *address);
