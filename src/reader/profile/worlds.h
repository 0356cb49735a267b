/* Numbers for the ranks of MPI_Comm_spawn, which count from 0 again in each world. */
#pragma once

#include "reader/profile/profile.h"

/* Puts the spawned worlds after the first, in the order in which they began, and adds them to
 * `job_ranks`. The sources are left in any order. */
void worlds_number(struct profile *profile);
