/* The short path of the five main steps. Each tests that nothing is unusual before it changes
 * anything, and otherwise leaves the step to life.c in a tail call. */
#include "recorder/task/activation.h"
#include "recorder/task/dependencies/path.h"
#include "recorder/task/life.h"
#include "recorder/task/state/kind.h"

/* One test says that the worker is up to date, that recording is on with the counter as its clock,
 * and that nobody listens. */
ALWAYS_INLINE bool enter(struct worker *worker) {
    if (UNLIKELY(!worker->free) || UNLIKELY(worker->fast_epoch != LOAD(process->epoch)))
        return false;
    STORE(worker->free, false);
    SIGNAL_FENCE();
    return true;
}

/* Enters the worker and makes the task its latest, if the task is at `step`. Returns its
 * kind_stats, or NULL with the worker left. */
ALWAYS_INLINE struct kind_stats *enter_at(struct worker *worker, const takt_task *handle,
                                          enum step step) {
    if (!enter(worker))
        return NULL;
    struct task *task = worker->latest;
    if (UNLIKELY(ACQUIRE(task->id) != (uintptr_t)handle) &&
        (task = handle ? task_find((uintptr_t)handle) : NULL))
        worker->latest = task;
    struct kind_stats *stats =
        LIKELY(task && task->fast_step == step) ? worker->kind_stats[task->kind] : NULL;
    if (UNLIKELY(!stats))
        worker_leave(worker);
    return stats;
}

static NOINLINE uint64_t borrow_and_leave(struct worker *worker, struct kind_stats *stats,
                                          enum task_state state, uint64_t result) {
    gauges_settle(worker, stats, state);
    worker_leave(worker);
    return result;
}

ALWAYS_INLINE uint64_t spend_and_leave(struct worker *worker, struct kind_stats *stats,
                                       enum task_state state, uint64_t result) {
    if (UNLIKELY(!gauges_spend(worker, stats, state)))
        return borrow_and_leave(worker, stats, state, result);
    worker_leave(worker);
    return result;
}

ALWAYS_INLINE takt_task *create(struct worker *worker, const takt_kind *kind) {
    if (!enter(worker))
        return task_create_in_general(kind, 0);
    struct kind_stats *stats = worker->kind_stats[kind->index];
    if (UNLIKELY(!stats || !slot_is_at_hand(worker))) {
        worker_leave(worker);
        return task_create_in_general(kind, 0);
    }
    struct task *task = slot_take_at_hand(worker);
    worker->latest = task;
    task->created = counter_ticks();
    task->kind = kind->index;
    task->counted = true;
    BUMP(stats->record->passed[STATE_WAITING], 1);
    BUMP(stats->record->counts.submitted, 1);
    BUMP(worker->submitted, 1);
    return (takt_task *)spend_and_leave(worker, stats, STATE_WAITING, task->id);
}

takt_task *takt_task_create(const char *kind) {
    struct worker *worker = this_worker;
    const takt_kind *cached = *kind_cache_of(worker, kind);
    if (UNLIKELY(!cached || !kind) || UNLIKELY(strcmp(cached->name, kind) != 0))
        return task_create_by_name(kind);
    return create(worker, cached);
}

takt_task *takt_task_create_of(takt_kind *kind, unsigned flags) {
    return LIKELY(kind && !flags) ? create(this_worker, kind) : task_create_in_general(kind, flags);
}

int takt_task_ready(takt_task *handle) {
    struct worker *worker = this_worker;
    struct kind_stats *stats = enter_at(worker, handle, STEP_WAITING);
    if (UNLIKELY(!stats))
        return task_ready_in_general(handle);
    struct task *task = worker->latest;
    task->readied = counter_ticks();
    task_step_fast(task, STEP_READY);
    BUMP(stats->record->passed[STATE_QUEUED], 1);
    gauges_earn(worker, stats, STATE_WAITING);
    return (int)spend_and_leave(worker, stats, STATE_QUEUED, 0);
}

int takt_task_start(takt_task *handle) {
    struct worker *worker = this_worker;
    struct kind_stats *stats = enter_at(worker, handle, STEP_READY);
    if (UNLIKELY(!stats))
        return task_start_in_general(handle);
    struct task *task = worker->latest;
    if (UNLIKELY(LOAD(worker->id) < 0) ||
        !activation_begin_fast(worker, task, stats, &task->started, WAY_PLAIN)) {
        worker_leave(worker);
        return task_start_in_general(handle);
    }
    task_step_fast(task, STEP_RUNNING);
    task->counted = false;
    BUMP(stats->record->passed[STATE_RUNNING], 1);
    gauges_earn(worker, stats, STATE_QUEUED);
    worker_leave(worker);
    return 0;
}

int takt_task_end(takt_task *handle) {
    struct worker *worker = this_worker;
    struct kind_stats *stats = enter_at(worker, handle, STEP_RUNNING);
    if (UNLIKELY(!stats))
        return task_end_in_general(handle);
    if (UNLIKELY(!activation_end_fast(worker, worker->latest, &worker->latest->ended, WAY_PLAIN))) {
        worker_leave(worker);
        return task_end_in_general(handle);
    }
    struct task *task = worker->latest;
    task_count_body(worker, stats, task, true);
    if (LIKELY(path_end_fast(worker, task, stats)))
        task->fast_step = STEP_ENDED;
    else
        task->fast_step = STEP_SLOW;
    worker_leave(worker);
    return 0;
}

int takt_task_complete(takt_task *handle) {
    struct worker *worker = this_worker;
    struct kind_stats *stats = enter_at(worker, handle, STEP_ENDED);
    if (UNLIKELY(!stats))
        return task_complete_in_general(handle);
    struct task *task = worker->latest;
    BUMP(stats->record->passed[TASK_STATES], 1);
    if (UNLIKELY(task->extra || free_list_is_full(&worker->slots)))
        return task_complete_and_leave(worker, task);
    slot_give(worker, task);
    worker_leave(worker);
    return 0;
}
