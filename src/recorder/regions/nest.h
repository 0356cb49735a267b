/* Beginning and ending in every case: mismatches, limits, pauses and contexts.
 *
 * A thread's open calls are the path down to its cursor. When one is not on that path, because it
 * is skipped or too deep, it and all the calls inside it also get frames on a private stack. */
#pragma once

#include "recorder/regions/tree.h"

void nest_begin(struct thread *thread, const struct label *label);

/* A key of 0 ends the innermost region, and KEY_LINK the innermost context. */
void nest_end(struct thread *thread, const struct label *label);

/* Ends the open call of the node under the cursor, and leaves the cursor to the caller. */
void nest_finish(struct thread *thread, struct node *node, uint64_t now);

/* Records a call that is over. The thread must have recorded nothing else since it began. */
void nest_past(struct thread *thread, const struct label *label, uint64_t began, uint64_t ended);

/* While recording is off inside a recorded call, calls only have to be paired up. Does that, or
 * returns false if there is more to do. The thread is not held. */
bool nest_skip(uint64_t key, bool begins);

/* Forgets every open call. Their ends will be ignored. */
void nest_discard(struct thread *thread);

/* Keeps the open calls of a thread that is ending, flagged as unfinished. */
void nest_abandon(struct thread *thread);
