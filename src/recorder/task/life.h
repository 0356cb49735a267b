/* The steps of a task's life. */
#pragma once

#include "recorder/task/state/slot.h"

/* Counts a body that has ended. `timed` says that the task has all its times. */
ALWAYS_INLINE void task_count_body(struct worker *worker, struct kind_stats *stats,
                                   const struct task *task, bool timed) {
    STORE(worker->record->last, task->ended);
    BUMP(stats->record->counts.executed, 1);
    if (timed || (task->created && task->readied))
        kind_stats_add_time(stats, STATE_WAITING, task->readied - task->created);
    if (timed || task->readied)
        kind_stats_add_time(stats, STATE_QUEUED, task->started - task->readied);
    kind_stats_add_time(stats, STATE_RUNNING, task->ran);
}

/* The public calls in every case. */
takt_task *task_create_by_name(const char *name);
takt_task *task_create_in_general(const takt_kind *kind, unsigned flags);
int task_ready_in_general(takt_task *task);
int task_start_in_general(takt_task *task);
int task_end_in_general(takt_task *task);
int task_complete_in_general(takt_task *task);

/* The rest of the short path's completion, for a task that has been counted. */
int task_complete_and_leave(struct worker *worker, struct task *task);

/* worker_enter, except that it also gives NULL while recording is off. */
struct worker *worker_enter_to_create(void);

/* Makes a task, or returns NULL, as it does for a kind of NULL. */
struct task *task_create(struct worker *worker, const takt_kind *kind, unsigned flags);

/* Takes a task that has not started out of its gauge, and counts it as past every state. */
void task_skip(struct worker *worker, struct task *task);

/* Ends the body of a task that has started. */
int task_stop(struct worker *worker, struct task *task);

/* Sets a task's result, unless it has one. Needs outcome_lock, or a task that has not started. */
void task_set_error(struct worker *worker, struct task *task, int result, int64_t code,
                    const void *details, size_t size);

/* takt_task_complete in every case. */
int task_release(struct worker *worker, struct task *task);

/* Frees all that a task or an allocation has, and its slot. */
void task_discard(struct worker *worker, struct task *task);
