/* Picks the wrappers that fit the MPI library behind a function. */
#pragma once

#include "mpi/wrap.h"

/* Where calls of `name` should go, given that they would go to `target` without takt. That is
 * `target` itself for a stub, for an MPI with no wrappers, and for a Fortran name. */
void *choose_route(const char *name, void *target);

/* `tool` is another's function of this name, which takt cannot stand before. Records what it passes
 * on to MPI. */
void choose_behind(const struct mpi_wrappers *wrappers, const void *start, const void *tool,
                   const char *name);
