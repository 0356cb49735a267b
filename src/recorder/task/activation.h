/* A task's activation on a thread: the region that it has there, whose clock readings it shares.
 *
 * A task may be ended while others are on top of it, or by another thread. Its activation is then
 * marked as left, and its own thread closes the region once that is the innermost. */
#pragma once

#include "recorder/regions/hot.h"
#include "recorder/task/state/slot.h"

struct activation {
    uint64_t id;
    uint64_t key;      /* 0 if no region was begun. */
    struct node *node; /* NULL if the region is not recorded. */
    uint64_t left;     /* When the task left, if the activation has outlived that. */
};

/* Each returns the time. */
uint64_t activation_begin_slowly(struct worker *worker, struct task *task,
                                 const struct kind_stats *stats);
uint64_t activation_end_slowly(struct worker *worker, struct task *task, bool for_good);

/* Deals with the tasks that other threads have ended. */
void activations_catch_up(struct worker *worker);

/* Whether a task is on the worker's thread. Its host may be another, or one that has ended. */
bool activations_hold(const struct worker *worker, const struct task *task);

/* The innermost task on the worker's thread, or NULL. */
struct task *activations_current(const struct worker *worker);

ALWAYS_INLINE void task_clock_stop(struct task *task, uint64_t now) {
    uint64_t since = LOAD(task->since);
    if (LIKELY(since))
        STORE(task->ran, LOAD(task->ran) + ticks_between(since, now));
    STORE(task->since, 0);
}

/* These two return false, having changed nothing, if the step must go the other way. A task's
 * region is timed whatever the budget, since the task needs the readings anyway. */
ALWAYS_INLINE bool activation_begin_fast(struct worker *worker, struct task *task,
                                         const struct kind_stats *stats, uint64_t *now,
                                         enum way gate) {
    struct thread *thread = this_thread;
    uintptr_t cursor = thread->cursor;
    struct activation *activation = worker->activations;
    if (UNLIKELY(worker->activation_count || !activation || !hot_gate(thread, cursor, gate)))
        return false;
    thread_hold(thread, cursor);
    uintptr_t child = table_find(thread, cursor, stats->key);
    if (UNLIKELY(!child)) {
        thread_release(thread, cursor);
        return false;
    }
    *activation = (struct activation){task->id, stats->key, node_at(child), 0};
    worker->activation_count = 1;
    STORE(task->host, worker);
    if (gate == WAY_BUDGETED)
        budget_force(node_at(child));
    hot_start(thread, child, WAY_PLAIN);
    *now = (uint64_t)~node_at(child)->stamp;
    STORE(task->since, *now);
    return true;
}

ALWAYS_INLINE bool activation_end_fast(struct worker *worker, struct task *task, uint64_t *now,
                                       enum way gate) {
    struct thread *thread = this_thread;
    uintptr_t cursor = thread->cursor;
    if (UNLIKELY(worker->activation_count != 1 || worker->activations->id != task->id ||
                 worker->activations->node != node_at(cursor) || task->host != worker ||
                 !hot_gate(thread, cursor, gate)))
        return false;
    thread_hold(thread, cursor);
    hot_stop(thread, cursor, WAY_PLAIN);
    *now = (uint64_t)node_at(cursor)->stamp;
    worker->activation_count = 0;
    STORE(task->host, NULL);
    task_clock_stop(task, *now);
    return true;
}

/* Puts a task on the calling thread, and starts its clock. Returns the time. */
ALWAYS_INLINE uint64_t activation_begin(struct worker *worker, struct task *task,
                                        const struct kind_stats *stats) {
    uint64_t now;
    return activation_begin_fast(worker, task, stats, &now, WAY_PLAIN)
               ? now
               : activation_begin_slowly(worker, task, stats);
}

/* Takes a task off its thread, and stops its clock. Returns the time. */
ALWAYS_INLINE uint64_t activation_end(struct worker *worker, struct task *task, bool for_good) {
    uint64_t now;
    return activation_end_fast(worker, task, &now, WAY_PLAIN)
               ? now
               : activation_end_slowly(worker, task, for_good);
}
