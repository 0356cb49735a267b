/* Exact peaks of the tasks in a state, with no counter that threads share.
 *
 * A level has issued as many credits as its peak. A worker earns one when it takes a task out of
 * the state, and spends one to put a task in. With none left it takes the others' under the lock,
 * and only if nobody has any has the peak risen. */
#pragma once

#include "task/ledger.h"

/* Calls in every credit, and returns the number of tasks in the state. Needs the lock. */
uint64_t level_recall(struct level *level);

ALWAYS_INLINE int64_t credit_spend(struct credit *own) {
    return (int64_t)(FETCH_ADD(own->taken, 1) - own->earned);
}

/* Puts a task in the process's level and its kind's. If this gives false, levels_settle is due. */
ALWAYS_INLINE bool levels_spend(struct worker *worker, struct ledger *ledger,
                                enum task_phase phase) {
    return (credit_spend(&worker->credits[phase]) & credit_spend(&ledger->credits[phase])) < 0;
}

void levels_settle(struct worker *worker, struct ledger *ledger, enum task_phase phase);

ALWAYS_INLINE void levels_earn(struct worker *worker, struct ledger *ledger,
                               enum task_phase phase) {
    BUMP(worker->credits[phase].earned, 1);
    BUMP(ledger->credits[phase].earned, 1);
}
