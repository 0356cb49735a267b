/* A trail is a path of tasks: its length, and each kind's share of it. One on the heap has room
 * for just its `count` parts. */
#pragma once

#include "adapter/task.h"
#include "task/path.h"

/* False if it ended before the latest reset. */
bool trail_counts(const struct adapter_trail *trail);

/* Gives an empty one if `from` is NULL or does not count. */
void trail_copy(struct adapter_trail *to, const struct adapter_trail *from);

/* When the parts run out, the shortest kinds go into one that has no name. */
void trail_add(struct adapter_trail *trail, struct path_part part);

/* Replaces `*kept` with a copy of `trail`. */
void trail_keep(struct worker *worker, struct adapter_trail **kept,
                const struct adapter_trail *trail);

/* To and from the ring. The outcome is locked. */
void trail_store(struct outcome *outcome, const struct adapter_trail *trail, uint64_t id);
void trail_load(const struct outcome *outcome, struct adapter_trail *trail);

/* Puts a trail in the worker's record, if it is the longest so far. */
void trail_record(struct worker *worker, const struct adapter_trail *trail);
