/* Beginning and ending in every case: mismatches, limits, pauses and contexts.
 *
 * A thread's open calls are the path down to its cursor. When one is not on that path, because it
 * is skipped or too deep, it and all the calls inside it also get frames on a private stack. */
#pragma once

#include "record/tree.h"

void nest_begin(struct thread *thread, const struct label *label);

/* A key of 0 ends the innermost region, and KEY_LINK the innermost context. */
void nest_end(struct thread *thread, const struct label *label);

/* Forgets every open call. Their ends will be ignored. */
void nest_discard(struct thread *thread);

/* Keeps the open calls of a thread that is ending, flagged as unfinished. */
void nest_abandon(struct thread *thread);
