/* Gets takt's variables to the ranks that a launcher starts, on whichever node, and keeps what the
 * user has told the launcher about the environment. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

/* `takt run` with this first is how Open MPI starts each rank. */
#define AGENT_FLAG "--start-rank"

/* The values of the adapters' variables, to be taken before takt changes them. */
const char **forward_remember(struct arena *arena);

/* After all of takt's variables are set. Returns the command, with words added if it needs them. */
char **forward_arrange(struct arena *arena, const char *const *before, char **command);

/* Sets takt's variables and executes the command. Returns errno if it cannot. */
int forward_start_rank(struct arena *arena, char **command);

/* If a launcher started this command, it would not put takt before the ranks of MPI_Comm_spawn.
 * This tells the MPI adapter to do so, and returns whether it did. */
bool forward_offer_to_spawned(struct arena *arena);

/* Takes takt's variables from the front of the words, and executes the rest. Returns errno if it
 * cannot, with `*words` at the command. */
int forward_start_spawned(struct arena *arena, char ***words);
