/* Dependencies, and the critical path as it grows.
 *
 * A task that ends hands its trail, the longest path that ends in it, to the tasks that wait for
 * it. It also leaves it in a ring of outcomes, for those that name it later. So memory follows the
 * tasks in flight. */
#pragma once

#include "task/life.h"

/* Its lock also guards every task in flight whose id leads here. */
struct outcome {
    bool locked;
    bool poisons;
    bool relayed;       /* The task had no body, and the last plane has the id of one that had. */
    uint8_t part_count; /* In the planes of tasks->parts, or 0 if `name` is all of it. */
    uint32_t name;
    uint64_t id;
    uint64_t ticks;
    uint64_t ended;
};

bool path_set_up(void);

ALWAYS_INLINE struct outcome *outcome_of(uint64_t id) {
    return &tasks->outcomes[id >> SLOT_BITS & tasks->outcome_mask];
}

ALWAYS_INLINE struct outcome *outcome_lock(uint64_t id) {
    struct outcome *outcome = outcome_of(id);
    spin_take(&outcome->locked);
    return outcome;
}

ALWAYS_INLINE void outcome_unlock(struct outcome *outcome) {
    spin_release(&outcome->locked);
}

/* Of two tasks with the same place in the ring, the one that was made later keeps it. */
ALWAYS_INLINE bool outcome_yields(const struct outcome *outcome, uint64_t id) {
    return (int64_t)(id - outcome->id) >= 0 || !outcome->id;
}

/* Moves a task to `step`, at which its outcome is known, and tells those that wait for it. The
 * outcome is locked, and is unlocked here. The worker has its record. */
void path_conclude(struct worker *worker, struct task *task, struct outcome *outcome,
                   enum step step);

/* The same for a body that has ended. Returns true if it has succeeded, with nothing to tell. */
ALWAYS_INLINE bool path_end_usually(struct worker *worker, struct task *task,
                                    const struct ledger *ledger) {
    struct outcome *outcome = outcome_lock(task->id);
    if (UNLIKELY(task->links || task->successors || task->result ||
                 task->ran > worker->record->path_ticks || !outcome_yields(outcome, task->id))) {
        path_conclude(worker, task, outcome, STEP_ENDED);
        return false;
    }
    outcome->poisons = outcome->relayed = false;
    outcome->part_count = 0;
    outcome->name = ledger->record->name;
    outcome->id = task->id;
    outcome->ticks = task->ran;
    outcome->ended = task->ended;
    PUBLISH(task->step, STEP_ENDED);
    outcome_unlock(outcome);
    return true;
}

/* Tells those that wait for a task how its asynchronous work went. Unlocks the outcome too. */
void path_conclude_work(struct worker *worker, struct task *task, struct outcome *outcome);

/* Starts a task's path from where the worker's current task is. */
void path_adopt(struct worker *worker, struct task *child);

/* Warns of a task that is starting although a dependency has not ended. */
void path_check_start(struct task *task);

/* The id of a dependency that has failed, or 0. */
uint64_t path_poison(const struct task *task);

/* Ends the arrows that have come to a task, in the calling thread's region. */
void path_draw_arrows(struct worker *worker, struct task *task);

void path_free(struct worker *worker, struct task *task);
