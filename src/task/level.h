/* Exact peaks of the tasks in a state, with no counter that threads share.
 *
 * A level has issued as many credits as its peak. A worker earns one when it takes a task out of
 * the state, and spends one to put a task in. With none left it takes the others' under the lock,
 * and only if nobody has any has the peak risen. */
#pragma once

#include "task/state.h"

void level_borrow(struct group *group, enum task_phase phase, struct credit *own);

/* Calls in every credit, and returns the number of tasks in the state. Needs the lock. */
uint64_t level_recall(struct level *level);

ALWAYS_INLINE void level_enter(struct group *group, enum task_phase phase, struct credit *own) {
    if (UNLIKELY((int64_t)(own->earned - FETCH_ADD(own->taken, 1)) <= 0))
        level_borrow(group, phase, own);
}

ALWAYS_INLINE void level_leave(struct credit *own) {
    PUBLISH(own->earned, own->earned + 1);
}
