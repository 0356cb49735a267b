/* Exact peaks of the tasks in a state, with no counter that threads share.
 *
 * A gauge has issued as many credits as its peak. A worker earns one when it takes a task out of
 * the state, and spends one to put a task in. With none left it takes the others' under the lock,
 * and only if nobody has any has the peak risen. */
#pragma once

#include "recorder/task/state/state.h"

/* Calls in every credit, and returns the number of tasks in the state. Needs the lock. */
uint64_t gauge_recall(struct gauge *gauge);

ALWAYS_INLINE int64_t credit_spend(struct credit *own) {
    return (int64_t)(FETCH_ADD(own->taken, 1) - own->earned);
}

/* Finds a credit for `own` if it has spent one that it did not have. Needs the lock. */
void gauge_settle(struct aggregate *aggregate, enum task_state state, struct credit *own);
