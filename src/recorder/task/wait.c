/* Bodies that wait and go on, and times that are told late. */
#include "recorder/task/activation.h"
#include "recorder/task/live_stats/values.h"
#include "recorder/task/requests/extra.h"
#include "recorder/task/state/ticks.h"
#include "recorder/task/worker.h"

static bool is_waiting(const struct task *task) {
    return task->step == STEP_BLOCKED || task->step == STEP_SUSPENDED;
}

static int hold_up(struct worker *worker, struct task *task, enum step step, uint64_t event) {
    if (task->step != STEP_RUNNING)
        return task_out_of_order(task,
                                 step == STEP_BLOCKED ? "takt_task_wait" : "takt_task_suspend");
    if (task->extra)
        extra_suspend(task);
    if (LOAD(tasks->observed))
        values_read_counters(worker);
    uint64_t now = step == STEP_BLOCKED ? recorder_ticks() : activation_end(worker, task, false);
    task_clock_stop(task, now);
    task->fast_step = STEP_SLOW;
    PUBLISH(task->step, (uint8_t)step);
    if (task->extra)
        extra_wait(worker, task, now, event);
    return 0;
}

int takt_task_wait(takt_task *task, uint64_t event) {
    TASK_CALL(task, hold_up, STEP_BLOCKED, event);
}

int takt_task_suspend(takt_task *task, uint64_t event) {
    TASK_CALL(task, hold_up, STEP_SUSPENDED, event);
}

static int wake(struct worker *worker, struct task *task) {
    if (!is_waiting(task))
        return task_out_of_order(task, "takt_task_wake");
    if (task->extra)
        extra_waited(worker, task, recorder_ticks(), false);
    return 0;
}

int takt_task_wake(takt_task *task) {
    TASK_CALL(task, wake);
}

static int resume(struct worker *worker, struct task *task) {
    if (!is_waiting(task))
        return task_out_of_order(task, "takt_task_resume");
    const struct kind_stats *stats = kind_stats_of(worker, task->kind);
    if (!stats)
        return task_no_memory();
    if (LOAD(worker->id) < 0)
        worker_number(worker);
    if (LOAD(tasks->observed))
        values_read_counters(worker);
    if (task->host && !activations_hold(worker, task))
        activation_end_slowly(worker, task, false);
    PUBLISH(task->step, STEP_RUNNING);
    uint64_t now = task->host ? recorder_ticks() : activation_begin(worker, task, stats);
    /* Under another task, its clock starts when that one leaves. */
    if (activations_current(worker) == task)
        STORE(task->since, now);
    if (task->extra) {
        extra_waited(worker, task, now, true);
        extra_resume(task);
    }
    return 0;
}

int takt_task_resume(takt_task *task) {
    TASK_CALL(task, resume);
}

static int backdate(struct worker *worker, struct task *task, int64_t create_ns, int64_t ready_ns) {
    if (task->step > STEP_SUSPENDED)
        return task_out_of_order(task, "takt_task_backdate");
    ticks_renew(worker, recorder_ticks());
    task->fast_step = STEP_SLOW;
    if (create_ns != TAKT_TIME_UNSET)
        task->created = ticks_at(worker, create_ns);
    if (ready_ns != TAKT_TIME_UNSET)
        task->readied = ticks_at(worker, ready_ns);
    return 0;
}

int takt_task_backdate(takt_task *task, int64_t create_ns, int64_t ready_ns) {
    TASK_CALL(task, backdate, create_ns, ready_ns);
}
