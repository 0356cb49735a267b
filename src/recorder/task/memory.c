/* Copies, which are tasks, and allocations, which borrow a task's slot and id. */
#include "recorder/task/dependencies/path.h"
#include "recorder/task/life.h"
#include "recorder/task/requests/extra.h"
#include "recorder/task/requests/measurement.h"
#include "recorder/task/state/kind.h"
#include "recorder/task/state/ticks.h"

static uint64_t hand_over(struct worker *worker, struct task *task, takt_copy_memory_value memory,
                          const takt_requests *requests) {
    uint64_t id = task ? task->id : 0;
    if (task)
        extra_request(worker, task, requests);
    if (task && task->extra) {
        task->extra->memory = memory;
        task->extra->is_copy = task->step == STEP_WAITING;
    }
    worker_finish(worker, 0);
    return id;
}

takt_task *takt_copy_create(uint64_t source, uint64_t target, uint64_t bytes,
                            const takt_requests *requests) {
    struct worker *worker = worker_enter_to_create();
    if (!worker)
        return NULL;
    struct task *task = task_create(worker, kind_cached(worker, "(copy)"), TAKT_TASK_INTERNAL);
    if (task) {
        BUMP(worker->record->memory.copies, 1);
        BUMP(worker->record->memory.copied_bytes, bytes);
        /* Requests may follow, and must find what the copy is. */
        extra_of(worker, task);
    }
    return (takt_task *)hand_over(worker, task, (takt_copy_memory_value){source, target, bytes},
                                  requests);
}

int takt_copy_describe(takt_task *copy, const takt_copy_value *entry) {
    TASK_CALL(copy, extra_list, TAKT_MEASURE_COPY_INFO, LIST_COPIES, entry, sizeof *entry);
}

takt_allocation *takt_allocation_create(uint64_t memory, uint64_t bytes,
                                        const takt_requests *requests) {
    struct worker *worker = worker_enter_to_create();
    if (!worker)
        return NULL;
    const takt_kind *kind = kind_cached(worker, "(allocation)");
    struct task *task = kind && worker_stats_open(worker) ? slot_take(worker) : NULL;
    if (task) {
        task->created = recorder_ticks();
        task->kind = kind->index;
        task->flags = TAKT_TASK_EMPTY;
        task->fast_step = STEP_SLOW;
        PUBLISH(task->step, STEP_AWAITING);
        BUMP(worker->record->memory.allocations, 1);
        BUMP(worker->record->memory.allocated_bytes, bytes);
    }
    return (takt_allocation *)hand_over(worker, task, (takt_copy_memory_value){0, memory, bytes},
                                        requests);
}

uint64_t takt_allocation_id(const takt_allocation *allocation) {
    return (uintptr_t)allocation;
}

static bool is_undecided(const struct task *task) {
    return task->step == STEP_AWAITING || task->step == STEP_DEFERRED;
}

static int defer(struct worker *worker, struct task *task) {
    if (task->step != STEP_AWAITING)
        return task_out_of_order(task, "takt_allocation_defer");
    PUBLISH(task->step, STEP_DEFERRED);
    if (task->extra)
        measure(worker, task, AT_DECISION);
    return 0;
}

int takt_allocation_defer(takt_allocation *allocation) {
    TASK_CALL(allocation, defer);
}

static int ready(struct worker *worker, struct task *task) {
    if (!is_undecided(task))
        return task_out_of_order(task, "takt_allocation_ready");
    task->ended = task->readied = recorder_ticks();
    path_conclude(worker, task, outcome_lock(task->id), STEP_ALLOCATED);
    if (task->extra) {
        measure(worker, task, AT_DECISION);
        measure(worker, task, AT_ALLOCATION);
    }
    return 0;
}

int takt_allocation_ready(takt_allocation *allocation) {
    TASK_CALL(allocation, ready);
}

static int end(struct worker *worker, struct task *task, int status, int64_t code,
               const void *details, size_t size) {
    const char *call =
        status == TAKT_ALLOCATION_DESTROYED ? "takt_allocation_destroy" : "takt_allocation_fail";
    if (!is_undecided(task) && task->step != STEP_ALLOCATED)
        return task_out_of_order(task, call);
    if (!worker_stats_open(worker))
        return task_no_memory();
    int result = 0;
    if (status == TAKT_ALLOCATION_DESTROYED && is_undecided(task)) {
        result = task_out_of_order(task, call);
        status = TAKT_ALLOCATION_CANCELLED;
        code = EPROTO;
    }
    bool failed = status != TAKT_ALLOCATION_DESTROYED;
    if (failed) {
        task_set_error(worker, task, status, code, details, size);
        BUMP(worker->record->memory.failed_allocations, 1);
    } else {
        BUMP(worker->record->memory.freed_allocations, 1);
    }
    if (is_undecided(task))
        path_conclude(worker, task, outcome_lock(task->id), STEP_ALLOCATED);
    if (task->extra) {
        task->extra->completed = recorder_ticks();
        ticks_renew(worker, task->extra->completed);
        measure(worker, task, failed ? AT_FAILURE : AT_DEALLOCATION);
    }
    task_discard(worker, task);
    return result;
}

int takt_allocation_destroy(takt_allocation *allocation) {
    TASK_CALL(allocation, end, TAKT_ALLOCATION_DESTROYED, 0, NULL, 0);
}

int takt_allocation_fail(takt_allocation *allocation, int status, int64_t code, const void *details,
                         size_t size) {
    if (status <= TAKT_ALLOCATION_AWAITING || status > TAKT_ALLOCATION_COUNT_EXCEEDED ||
        status == TAKT_ALLOCATION_ALLOCATED || status == TAKT_ALLOCATION_DESTROYED)
        return task_fail(EINVAL, "the status is not that of a failure");
    TASK_CALL(allocation, end, status, code, details, size);
}
