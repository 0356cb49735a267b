/* At start-up: which run this process belongs to, and what part it has in a parallel job. */
#pragma once

#include "base/os/identity.h"

/* Finds the run's folder, or starts a run. A launcher and its helpers are left with none, and with
 * every option off. `self` is filled in if it had to be read. */
void join_run(struct identity *self);

/* Whether this is the process that a launcher started. It gets a file even if it records nothing,
 * so that its rank is not taken for missing. */
bool join_is_rank(void);

/* Whether it began the run, with no `takt run` to note how it ends. */
bool join_is_first(void);

/* Sets a variable without malloc, and without freeing what another thread may be reading. */
void join_announce(const char *variable, const char *value);
