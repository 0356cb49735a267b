/* The values of live statistics. They are worked out from the workers' kind_stats when somebody
 * asks. */
#pragma once

#include "recorder/task/live_stats/stats.h"

/* Takes in what this thread has added to watched counters, for its current task. */
void values_read_counters(struct worker *worker);

/* The same, and then the listeners of a scope are due, followed by those of `kind` if not NULL. */
void values_changed(struct worker *worker, takt_scope scope, takt_kind *kind);

/* Starts a kind's values from zero. Needs the lock. */
void values_restart(struct aggregate *aggregate);

/* Fills in every value of the set's scope. Needs the lock. Returns 0 or -errno. */
int values_read(struct worker *worker, const takt_target *target, takt_snapshot *stats);

/* 0 if the target is one of that scope, and otherwise -EINVAL. */
int target_check(takt_scope scope, const takt_target *target);
