/* Every other way to the end: cancelling, failing, and asynchronous work. */
#include "recorder/task/activation.h"
#include "recorder/task/dependencies/links.h"
#include "recorder/task/dependencies/path.h"
#include "recorder/task/life.h"
#include "recorder/task/requests/extra.h"

void task_set_error(struct worker *worker, struct task *task, int result, int64_t code,
                    const void *details, size_t size) {
    if (task->result && task->result != TAKT_STATUS_COMPLETED_WITH_ERRORS)
        return;
    STORE(task->result, (uint8_t)result);
    size = details && size <= LONGEST_VALUE ? size : 0;
    block_put(worker, task->error);
    task->error = block_get(worker, sizeof *task->error + size);
    if (!task->error)
        return;
    *task->error = (struct task_error){sizeof(takt_status_value) + size, {result, code}};
    if (size)
        memcpy(task->error->details, details, size);
}

void task_discard(struct worker *worker, struct task *task) {
    if (task->extra)
        extra_free(worker, task);
    if (task->links)
        links_free(worker, task);
    block_put(worker, task->error);
    task->error = NULL;
    if (free_list_is_full(&worker->slots))
        free_list_spill(&worker->slots, &tasks->spare_slots, sizeof *task);
    slot_give(worker, task);
}

static void finish(struct worker *worker, struct task *task) {
    struct kind_stats *stats =
        task->flags & TAKT_TASK_EMPTY ? NULL : kind_stats_of(worker, task->kind);
    if (stats) {
        struct task_counts *counts = &stats->record->counts;
        BUMP(stats->record->passed[TASK_STATES], 1);
        if (task->result == TAKT_STATUS_CANCELLED)
            BUMP(counts->cancelled, 1);
        else if (task->result)
            BUMP(counts->failed, 1);
    }
    if (task->extra)
        extra_completed(worker, task);
    task_discard(worker, task);
}

int task_complete_and_leave(struct worker *worker, struct task *task) {
    if (task->extra)
        extra_completed(worker, task);
    task_discard(worker, task);
    return worker_finish(worker, 0);
}

/* Ends a task that has not started. */
static void drop(struct worker *worker, struct task *task) {
    task_skip(worker, task);
    task->fast_step = STEP_SLOW;
    path_conclude(worker, task, outcome_lock(task->id), STEP_ENDED);
}

int task_release(struct worker *worker, struct task *task) {
    int result = 0;
    if (task->step <= STEP_READY) {
        uint64_t poison = path_poison(task);
        if (poison) {
            task_set_error(worker, task, TAKT_STATUS_CANCELLED, ECANCELED, &poison, sizeof poison);
        } else if (!(task->flags & TAKT_TASK_EMPTY)) {
            result = task_out_of_order(task, "takt_task_complete");
            task_set_error(worker, task, TAKT_STATUS_CANCELLED, EPROTO, NULL, 0);
        }
        drop(worker, task);
    } else if (task->step != STEP_ENDED) {
        result = task_out_of_order(task, "takt_task_complete");
        if (task->step > STEP_SUSPENDED || task_stop(worker, task) != 0)
            return result;
    }
    if (task->had_work) {
        struct outcome *outcome = outcome_lock(task->id);
        bool works = task->work;
        if (works)
            PUBLISH(task->step, STEP_RELEASED);
        outcome_unlock(outcome);
        if (works)
            return result;
    }
    finish(worker, task);
    return result;
}

static int cancel(struct worker *worker, uint64_t id, int64_t code, const void *details,
                  size_t size) {
    struct outcome *outcome = outcome_lock(id);
    enum step step;
    struct task *task = task_peek(id, &step);
    if (task && step <= STEP_SUSPENDED)
        task_set_error(worker, task,
                       step <= STEP_READY ? TAKT_STATUS_CANCELLED : TAKT_STATUS_INTERRUPT_REQUESTED,
                       code, details, size);
    outcome_unlock(outcome);
    if (task && step <= STEP_READY)
        drop(worker, task);
    if (task && step <= STEP_SUSPENDED)
        return 0;
    return task_fail(EALREADY, "the task has ended already");
}

int takt_task_cancel(takt_task *task, int64_t code, const void *details, size_t size) {
    if (!task)
        return 0;
    WORKER_CALL(task, cancel(worker, (uintptr_t)task, code, details, size));
}

static int fail(struct worker *worker, struct task *task, int64_t code, const void *details,
                size_t size, const void *caller) {
    if (task->step < STEP_RUNNING || task->step > STEP_SUSPENDED)
        return task_out_of_order(task, "takt_task_fail");
    struct outcome *outcome = outcome_lock(task->id);
    task_set_error(worker, task, TAKT_STATUS_TERMINATED_EARLY, code, details, size);
    outcome_unlock(outcome);
    int result = task_stop(worker, task);
    if (task->extra)
        extra_backtrace(worker, task, caller);
    return result;
}

int takt_task_fail(takt_task *task, int64_t code, const void *details, size_t size) {
    TASK_CALL(task, fail, code, details, size, __builtin_return_address(0));
}

int takt_task_get_status(const takt_task *handle) {
    struct worker *worker = worker_enter();
    if (!worker)
        return task_refused();
    uint64_t id = (uintptr_t)handle;
    enum step step;
    const struct task *task = task_peek(id, &step);
    int result = task ? ACQUIRE(task->result) : 0;
    if (!task || !task_find(id))
        result = task_fail(ESTALE, "the task has completed");
    else if (step == STEP_READY)
        result = TAKT_STATUS_READY;
    else if (step == STEP_WAITING)
        result = TAKT_STATUS_WAITING;
    else if (result <= TAKT_STATUS_COMPLETED_WITH_ERRORS)
        result = TAKT_STATUS_RUNNING;
    return worker_finish(worker, result);
}

static int begin_work(struct worker *worker, struct task *task) {
    (void)worker;
    if (task->step < STEP_RUNNING || task->step > STEP_SUSPENDED)
        return task_out_of_order(task, "takt_task_work_begin");
    task->had_work = true;
    task->fast_step = STEP_SLOW;
    struct outcome *outcome = outcome_lock(task->id);
    STORE(task->work, task->work + 1);
    outcome_unlock(outcome);
    return 0;
}

int takt_task_work_begin(takt_task *task) {
    TASK_CALL(task, begin_work);
}

takt_task *takt_task_gpu_begin(void) {
    struct worker *worker = this_worker->activation_count ? worker_enter() : NULL;
    if (!worker)
        return NULL;
    struct task *task = activations_current(worker);
    uint64_t id = task && task->extra && begin_work(worker, task) == 0 ? task->id : 0;
    worker_leave(worker);
    return (takt_task *)id;
}

static int end_work(struct worker *worker, struct task *task, int64_t start_ns, int64_t end_ns,
                    int64_t code) {
    struct outcome *outcome = outcome_lock(task->id);
    if (!task->work) {
        outcome_unlock(outcome);
        return task_out_of_order(task, "takt_task_work_end, with no work begun,");
    }
    STORE(task->work, task->work - 1);
    if (code && !task->result)
        task_set_error(worker, task, TAKT_STATUS_COMPLETED_WITH_ERRORS, code, NULL, 0);
    if (task->extra)
        extra_gpu_work(task, start_ns, end_ns);
    bool last = !task->work && LOAD(task->step) == STEP_RELEASED;
    path_conclude_work(worker, task, outcome);
    if (last)
        finish(worker, task);
    return 0;
}

int takt_task_work_end(takt_task *task, int64_t code) {
    TASK_CALL(task, end_work, TAKT_TIME_UNSET, TAKT_TIME_UNSET, code);
}

int takt_task_gpu_end(takt_task *task, int64_t start_ns, int64_t end_ns, int64_t code) {
    TASK_CALL(task, end_work, start_ns, end_ns, code);
}
