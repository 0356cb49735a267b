/* Picks the wrappers that fit the MPI library behind a function. */
#pragma once

/* Where calls of `name` should go, given that they would go to `target` without takt. That is
 * `target` itself for a stub, for an MPI with no wrappers, and for a Fortran name. */
void *choose_route(const char *name, void *target);
