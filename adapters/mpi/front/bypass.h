/* Catches the calls that never come to the entry points: those of another tool that stands before
 * takt, and those of a deep-bound plugin. */
#pragma once

#include "mpi/wrap.h"

/* At start-up. */
void bypass_look(void);

/* An MPI that loads another translates for it, and its calls have been counted already. */
bool bypass_is_in_mpi(const void *code);
