/* Gets takt's variables to the ranks that a launcher starts, on whichever node, and keeps what the
 * user has told the launcher about the environment. */
#pragma once

#include "base/job.h"

/* `takt run` with this first is how Open MPI starts each rank. */
#define AGENT_FLAG "--start-rank"

/* The values of the adapters' variables, to be taken before takt changes them. */
const char **forward_remember(struct job *job);

/* After all of takt's variables are set. Returns the command, with words added if it needs them. */
char **forward_arrange(struct job *job, const char *const *before, char **command);

/* Sets takt's variables and executes the command. Returns errno if it cannot. */
int forward_start_rank(struct job *job, char **command);
