/* The five main steps, in every case. */
#include "recorder/task/life.h"

#include "recorder/process/warn.h"
#include "recorder/task/activation.h"
#include "recorder/task/dependencies/path.h"
#include "recorder/task/family.h"
#include "recorder/task/live_stats/values.h"
#include "recorder/task/requests/callbacks.h"
#include "recorder/task/requests/extra.h"
#include "recorder/task/state/kind.h"
#include "recorder/task/worker.h"

enum {
    KNOWN_FLAGS = 2 * TAKT_TASK_EMPTY - 1,
    UNTIMED = TAKT_TASK_CREATE_UNKNOWN | TAKT_TASK_READY_UNKNOWN
};

static void enter_gauge(struct worker *worker, struct kind_stats *stats, struct task *task,
                        enum task_state state) {
    if (!gauges_spend(worker, stats, state))
        gauges_settle(worker, stats, state);
    task->counted = true;
}

static void leave_gauge(struct worker *worker, struct kind_stats *stats, struct task *task) {
    if (task->counted)
        gauges_earn(worker, stats, (enum task_state)task->step);
    task->counted = false;
}

static void submit(struct worker *worker, struct kind_stats *stats, struct task *task) {
    if (task->flags & UNTIMED)
        kind_stats_note_unknown(stats, UNKNOWN_WAITING);
    else
        enter_gauge(worker, stats, task, STATE_WAITING);
    BUMP(stats->record->counts.submitted, 1);
    BUMP(worker->submitted, 1);
    if (LOAD(tasks->observed))
        values_changed(worker, TAKT_PER_PROCESS, kinds[task->kind]);
}

struct task *task_create(struct worker *worker, const takt_kind *kind, unsigned flags) {
    struct kind_stats *stats = kind ? kind_stats_of(worker, kind->index) : NULL;
    if (!stats)
        task_no_memory();
    struct task *task = stats ? slot_take(worker) : NULL;
    if (!task)
        return NULL;
    task->created = flags & TAKT_TASK_CREATE_UNKNOWN ? 0 : recorder_ticks();
    task->flags = (uint8_t)flags;
    task->fast_step = flags ? STEP_SLOW : STEP_WAITING;
    task->kind = kind->index;
    if (flags & TAKT_TASK_CHILD)
        family_adopt(worker, task);
    if (flags & TAKT_TASK_DEPENDENCIES_UNKNOWN)
        kind_stats_note_unknown(stats, UNKNOWN_DEPENDENCIES);
    if (flags & TAKT_TASK_EMPTY)
        return task;
    BUMP(stats->record->passed[STATE_WAITING], 1);
    if (flags & TAKT_TASK_INTERNAL)
        BUMP(stats->record->counts.internal, 1);
    else
        submit(worker, stats, task);
    return task;
}

struct worker *worker_enter_to_create(void) {
    if (!LOAD(recorder.enabled) &&
        !(LOAD(takt_bound_) && recorder_start() && LOAD(recorder.enabled)))
        return NULL;
    return worker_enter();
}

static takt_task *create(struct worker *worker, const takt_kind *kind, unsigned flags) {
    const struct task *task = task_create(worker, kind, flags);
    uint64_t id = task ? task->id : 0;
    worker_finish(worker, 0);
    return (takt_task *)id;
}

static const takt_kind *unnamed(struct worker *worker) {
    if (worker_stats_open(worker) && incident(INCIDENT_BAD_ARGUMENT))
        warn(INCIDENT_BAD_ARGUMENT, "a task was given NULL as its kind, and was named (null)");
    return kind_get("(null)");
}

takt_task *task_create_by_name(const char *name) {
    struct worker *worker = worker_enter_to_create();
    return worker ? create(worker, name ? kind_cached(worker, name) : unnamed(worker), 0) : NULL;
}

takt_task *task_create_in_general(const takt_kind *kind, unsigned flags) {
    if (flags & ~(unsigned)KNOWN_FLAGS) {
        task_fail(EINVAL, "a task was given a flag that this version does not know");
        return NULL;
    }
    struct worker *worker = worker_enter_to_create();
    return worker ? create(worker, kind ? kind : unnamed(worker), flags) : NULL;
}

static int refuse(const struct task *task, const char *call) {
    if (LOAD(task->result) == TAKT_STATUS_CANCELLED)
        return task_fail(ECANCELED, "the task has been cancelled");
    return task_out_of_order(task, call);
}

static int ready(struct worker *worker, struct task *task) {
    if (task->step != STEP_WAITING)
        return refuse(task, "takt_task_ready");
    if (task->flags & TAKT_TASK_EMPTY)
        return 0;
    struct kind_stats *stats = kind_stats_of(worker, task->kind);
    if (!stats)
        return task_no_memory();
    task->readied = recorder_ticks();
    leave_gauge(worker, stats, task);
    task_step(task, STEP_READY);
    BUMP(stats->record->passed[STATE_QUEUED], 1);
    if (!(task->flags & TAKT_TASK_INTERNAL))
        enter_gauge(worker, stats, task, STATE_QUEUED);
    return 0;
}

int task_ready_in_general(takt_task *task) {
    TASK_CALL_AS("takt_task_ready", task, ready);
}

void task_skip(struct worker *worker, struct task *task) {
    struct kind_stats *stats =
        task->flags & TAKT_TASK_EMPTY ? NULL : kind_stats_of(worker, task->kind);
    if (!stats)
        return;
    leave_gauge(worker, stats, task);
    for (unsigned state = task->step + 1U; state <= STATE_RUNNING; state++)
        BUMP(stats->record->passed[state], 1);
}

static int start(struct worker *worker, struct task *task) {
    if (task->step > STEP_READY || task->flags & TAKT_TASK_EMPTY)
        return refuse(task, "takt_task_start");
    struct kind_stats *stats = kind_stats_of(worker, task->kind);
    if (!stats)
        return task_no_memory();
    if (LOAD(worker->id) < 0)
        worker_number(worker);
    /* A response that is due now is no part of the body. Its callback may do anything. */
    uint64_t id = task->id;
    if (task->extra && extra_will_start(worker, task) && worker->calls) {
        worker_call_back(worker);
        if (!calls_return(worker))
            return 0;
        return task_find(id) ? start(worker, task) : task_stale(id, "takt_task_start");
    }
    int result = 0;
    if (task->step == STEP_WAITING && !(task->flags & TAKT_TASK_READY_UNKNOWN))
        result = task_out_of_order(task, "takt_task_start");
    else if (task->step == STEP_WAITING && !(task->flags & TAKT_TASK_INTERNAL))
        kind_stats_note_unknown(stats, UNKNOWN_QUEUED);
    if (task->links)
        path_check_start(task);
    if (LOAD(tasks->observed))
        values_read_counters(worker);
    task_skip(worker, task);
    task_step(task, STEP_RUNNING);
    task->started = activation_begin(worker, task, stats);
    if (task->extra)
        extra_resume(task);
    return result;
}

int task_start_in_general(takt_task *task) {
    TASK_CALL_AS("takt_task_start", task, start);
}

int task_stop(struct worker *worker, struct task *task) {
    struct kind_stats *stats = kind_stats_of(worker, task->kind);
    if (!stats)
        return task_no_memory();
    if (task->extra)
        extra_suspend(task);
    if (LOAD(worker->id) < 0)
        worker_number(worker);
    if (LOAD(tasks->observed))
        values_changed(worker, TAKT_PER_WORKER, kinds[task->kind]);
    task->ended = activation_end(worker, task, true);
    task_count_body(worker, stats, task, false);
    task->fast_step = STEP_SLOW;
    path_end_fast(worker, task, stats);
    if (task->extra)
        extra_ended(worker, task);
    return 0;
}

static int end(struct worker *worker, struct task *task) {
    /* A body that waits can be given up, but only by cancelling it. */
    bool given_up = (task->step == STEP_BLOCKED || task->step == STEP_SUSPENDED) &&
                    LOAD(task->result) == TAKT_STATUS_INTERRUPT_REQUESTED;
    return task->step == STEP_RUNNING || given_up ? task_stop(worker, task)
                                                  : refuse(task, "takt_task_end");
}

int task_end_in_general(takt_task *task) {
    TASK_CALL_AS("takt_task_end", task, end);
}

int task_complete_in_general(takt_task *task) {
    TASK_CALL_AS("takt_task_complete", task, task_release);
}
