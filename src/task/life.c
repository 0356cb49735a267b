/* The five usual steps, in every case. */
#include "task/life.h"

#include "record/warn.h"
#include "task/calls.h"
#include "task/extra.h"
#include "task/kind.h"
#include "task/path.h"
#include "task/stay.h"
#include "task/values.h"

enum {
    KNOWN_FLAGS = 2 * TAKT_TASK_EMPTY - 1,
    UNTIMED = TAKT_TASK_CREATE_UNKNOWN | TAKT_TASK_READY_UNKNOWN
};

static void enter_level(struct worker *worker, struct ledger *ledger, struct task *task,
                        enum task_phase phase) {
    if (!levels_spend(worker, ledger, phase))
        levels_settle(worker, ledger, phase);
    task->counted = true;
}

static void leave_level(struct worker *worker, struct ledger *ledger, struct task *task) {
    if (task->counted)
        levels_earn(worker, ledger, (enum task_phase)task->step);
    task->counted = false;
}

static void submit(struct worker *worker, struct ledger *ledger, struct task *task) {
    if (task->flags & UNTIMED)
        ledger_blind(ledger, BLIND_TO_WAITING);
    else
        enter_level(worker, ledger, task, PHASE_WAITING);
    BUMP(ledger->record->counts.submitted, 1);
    BUMP(worker->submitted, 1);
    if (LOAD(tasks->attentive))
        values_changed(worker, TAKT_PER_PROCESS, kinds[task->kind]);
}

struct task *task_create(struct worker *worker, const takt_kind *kind, unsigned flags) {
    struct ledger *ledger = kind ? ledger_of(worker, kind->index) : NULL;
    if (!ledger)
        task_no_memory();
    struct task *task = ledger ? slot_take(worker) : NULL;
    if (!task)
        return NULL;
    task->created = flags & TAKT_TASK_CREATE_UNKNOWN ? 0 : recorder_ticks();
    task->flags = (uint8_t)flags;
    task->usual = flags ? STEP_UNUSUAL : STEP_WAITING;
    task->kind = kind->index;
    if (flags & TAKT_TASK_CHILD)
        path_adopt(worker, task);
    if (flags & TAKT_TASK_DEPENDENCIES_UNKNOWN)
        ledger_blind(ledger, BLIND_TO_DEPENDENCIES);
    if (flags & TAKT_TASK_EMPTY)
        return task;
    BUMP(ledger->record->passed[PHASE_WAITING], 1);
    if (flags & TAKT_TASK_INTERNAL)
        BUMP(ledger->record->counts.internal, 1);
    else
        submit(worker, ledger, task);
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
    if (ledgers_open(worker) && incident(INCIDENT_BAD_ARGUMENT))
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
    struct ledger *ledger = ledger_of(worker, task->kind);
    if (!ledger)
        return task_no_memory();
    task->readied = recorder_ticks();
    leave_level(worker, ledger, task);
    task_step(task, STEP_READY);
    BUMP(ledger->record->passed[PHASE_QUEUED], 1);
    if (!(task->flags & TAKT_TASK_INTERNAL))
        enter_level(worker, ledger, task, PHASE_QUEUED);
    return 0;
}

int task_ready_in_general(takt_task *task) {
    TASK_CALL_AS("takt_task_ready", task, ready);
}

void task_skip(struct worker *worker, struct task *task) {
    struct ledger *ledger = task->flags & TAKT_TASK_EMPTY ? NULL : ledger_of(worker, task->kind);
    if (!ledger)
        return;
    leave_level(worker, ledger, task);
    for (unsigned phase = task->step + 1U; phase <= PHASE_RUNNING; phase++)
        BUMP(ledger->record->passed[phase], 1);
}

static int start(struct worker *worker, struct task *task) {
    if (task->step > STEP_READY || task->flags & TAKT_TASK_EMPTY)
        return refuse(task, "takt_task_start");
    struct ledger *ledger = ledger_of(worker, task->kind);
    if (!ledger)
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
        ledger_blind(ledger, BLIND_TO_QUEUED);
    if (task->links)
        path_check_start(task);
    if (LOAD(tasks->attentive))
        values_harvest(worker);
    task_skip(worker, task);
    task_step(task, STEP_RUNNING);
    task->started = stay_begin(worker, task, ledger);
    if (task->extra)
        extra_resume(task);
    return result;
}

int task_start_in_general(takt_task *task) {
    TASK_CALL_AS("takt_task_start", task, start);
}

int task_stop(struct worker *worker, struct task *task) {
    struct ledger *ledger = ledger_of(worker, task->kind);
    if (!ledger)
        return task_no_memory();
    if (task->extra)
        extra_suspend(task);
    if (LOAD(worker->id) < 0)
        worker_number(worker);
    if (LOAD(tasks->attentive))
        values_changed(worker, TAKT_PER_WORKER, kinds[task->kind]);
    task->ended = stay_end(worker, task, true);
    task_count_body(worker, ledger, task, false);
    task->usual = STEP_UNUSUAL;
    path_end_usually(worker, task, ledger);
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
