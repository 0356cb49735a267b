/* The five usual steps. Whatever is unusual about a task costs them one test each. */
#include "task/life.h"

#include "record/warn.h"
#include "task/extra.h"
#include "task/kind.h"
#include "task/path.h"
#include "task/stay.h"
#include "task/values.h"

enum {
    KNOWN_FLAGS = 2 * TAKT_TASK_EMPTY - 1,
    UNTIMED = TAKT_TASK_CREATE_UNKNOWN | TAKT_TASK_READY_UNKNOWN
};

ALWAYS_INLINE void enter_level(struct worker *worker, struct ledger *ledger, struct task *task,
                               enum task_phase phase) {
    level_enter(&tasks->all, phase, &worker->credits[phase]);
    level_enter(ledger->group, phase, &ledger->credits[phase]);
    task->counted = true;
}

ALWAYS_INLINE void leave_level(struct worker *worker, struct ledger *ledger, struct task *task,
                               enum task_phase phase) {
    if (UNLIKELY(!task->counted))
        return;
    level_leave(&worker->credits[phase]);
    level_leave(&ledger->credits[phase]);
    task->counted = false;
}

ALWAYS_INLINE void submit(struct worker *worker, struct ledger *ledger, const struct task *task) {
    RAISE(ledger->record->counts.submitted, 1);
    RAISE(worker->submitted, 1);
    if (UNLIKELY(LOAD(tasks->attentive)))
        values_changed(worker, TAKT_PER_PROCESS, kinds[task->kind]);
}

static NOINLINE void begin_flagged(struct worker *worker, struct ledger *ledger,
                                   struct task *task) {
    unsigned flags = task->flags;
    if (flags & TAKT_TASK_CHILD)
        path_adopt(worker, task);
    if (flags & TAKT_TASK_DEPENDENCIES_UNKNOWN)
        ledger_blind(ledger, BLIND_TO_DEPENDENCIES);
    if (flags & TAKT_TASK_EMPTY)
        return;
    RAISE(ledger->record->passed[PHASE_WAITING], 1);
    if (flags & TAKT_TASK_CREATE_UNKNOWN)
        task->created = 0;
    if (flags & TAKT_TASK_INTERNAL) {
        RAISE(ledger->record->counts.internal, 1);
        return;
    }
    if (flags & UNTIMED)
        ledger_blind(ledger, BLIND_TO_WAITING);
    else
        enter_level(worker, ledger, task, PHASE_WAITING);
    submit(worker, ledger, task);
}

ALWAYS_INLINE struct task *create(struct worker *worker, const takt_kind *kind, unsigned flags) {
    struct ledger *ledger = LIKELY(kind) ? ledger_of(worker, kind->index) : NULL;
    if (UNLIKELY(!ledger))
        task_no_memory();
    struct task *task = LIKELY(ledger) ? slot_take(worker) : NULL;
    if (UNLIKELY(!task))
        return NULL;
    __builtin_prefetch(outcome_of(task->id + (4 << SLOT_BITS)), 1);
    task->created = recorder_ticks();
    PUBLISH(task->step, STEP_WAITING);
    task->flags = (uint8_t)flags;
    task->kind = kind->index;
    if (UNLIKELY(flags)) {
        begin_flagged(worker, ledger, task);
        return task;
    }
    RAISE(ledger->record->passed[PHASE_WAITING], 1);
    enter_level(worker, ledger, task, PHASE_WAITING);
    submit(worker, ledger, task);
    return task;
}

struct task *task_create(struct worker *worker, const takt_kind *kind, unsigned flags) {
    return create(worker, kind, flags);
}

struct worker *worker_enter_to_create(void) {
    return LOAD(takt_bound_) && recorder_start() && LOAD(recorder.enabled) ? worker_enter() : NULL;
}

ALWAYS_INLINE struct worker *enter_to_create(void) {
    return LIKELY(LOAD(recorder.enabled)) ? worker_enter() : worker_enter_to_create();
}

ALWAYS_INLINE takt_task *hand_over(struct worker *worker, const struct task *task) {
    uint64_t id = LIKELY(task) ? task->id : 0;
    worker_finish(worker, 0);
    return (takt_task *)id;
}

static NOINLINE const takt_kind *unnamed(void) {
    if (incident(INCIDENT_BAD_ARGUMENT))
        warn(INCIDENT_BAD_ARGUMENT, "a task was given NULL as its kind, and was named (null)");
    return kind_get("(null)");
}

takt_task *takt_task_create(const char *kind) {
    struct worker *worker = enter_to_create();
    if (!worker)
        return NULL;
    if (UNLIKELY(!kind) && ledgers_open(worker))
        return hand_over(worker, task_create(worker, unnamed(), 0));
    return hand_over(worker, create(worker, kind ? kind_cached(worker, kind) : NULL, 0));
}

takt_task *takt_task_create_of(takt_kind *kind, unsigned flags) {
    if (UNLIKELY(flags & ~(unsigned)KNOWN_FLAGS)) {
        task_fail(EINVAL, "a task was given a flag that this version does not know");
        return NULL;
    }
    struct worker *worker = enter_to_create();
    if (!worker)
        return NULL;
    return hand_over(worker,
                     task_create(worker, kind || !ledgers_open(worker) ? kind : unnamed(), flags));
}

static NOINLINE int refuse(const struct task *task, const char *call) {
    if (task->step == STEP_ENDED && task->result == TAKT_STATUS_CANCELLED)
        return task_fail(ECANCELED, "the task has been cancelled");
    return task_out_of_order(task, call);
}

ALWAYS_INLINE int ready(struct worker *worker, struct task *task) {
    if (UNLIKELY(task->step != STEP_WAITING))
        return refuse(task, "takt_task_ready");
    if (UNLIKELY(task->flags & TAKT_TASK_EMPTY))
        return 0;
    struct ledger *ledger = ledger_of(worker, task->kind);
    if (UNLIKELY(!ledger))
        return task_no_memory();
    task->readied = recorder_ticks();
    PUBLISH(task->step, STEP_READY);
    RAISE(ledger->record->passed[PHASE_QUEUED], 1);
    leave_level(worker, ledger, task, PHASE_WAITING);
    if (LIKELY(!(task->flags & TAKT_TASK_INTERNAL)))
        enter_level(worker, ledger, task, PHASE_QUEUED);
    return 0;
}

int takt_task_ready(takt_task *task) {
    TASK_CALL(task, ready);
}

void task_skip(struct worker *worker, struct task *task) {
    struct ledger *ledger = task->flags & TAKT_TASK_EMPTY ? NULL : ledger_of(worker, task->kind);
    if (!ledger)
        return;
    leave_level(worker, ledger, task, (enum task_phase)task->step);
    for (unsigned phase = task->step + 1U; phase <= PHASE_RUNNING; phase++)
        RAISE(ledger->record->passed[phase], 1);
}

ALWAYS_INLINE void begin_body(struct worker *worker, struct ledger *ledger, struct task *task) {
    PUBLISH(task->step, STEP_RUNNING);
    task->started = stay_begin(worker, task, ledger);
}

static NOINLINE int start_unusual(struct worker *worker, struct task *task) {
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
        if (worker_enter() != worker)
            return 0;
        return task_find(id) ? start_unusual(worker, task) : task_stale(id, "takt_task_start");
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
    begin_body(worker, ledger, task);
    if (task->extra)
        extra_resume(task);
    return result;
}

ALWAYS_INLINE int start(struct worker *worker, struct task *task) {
    struct ledger *ledger = worker->ledgers[task->kind];
    if (UNLIKELY(task->step != STEP_READY || !ledger || LOAD(worker->id) < 0 || task->extra ||
                 task->links || LOAD(tasks->attentive)))
        return start_unusual(worker, task);
    RAISE(ledger->record->passed[PHASE_RUNNING], 1);
    leave_level(worker, ledger, task, PHASE_QUEUED);
    begin_body(worker, ledger, task);
    return 0;
}

int takt_task_start(takt_task *task) {
    TASK_CALL(task, start);
}

ALWAYS_INLINE int stop(struct worker *worker, struct task *task) {
    struct ledger *ledger = ledger_of(worker, task->kind);
    if (UNLIKELY(!ledger))
        return task_no_memory();
    if (UNLIKELY(task->extra))
        extra_suspend(task);
    if (UNLIKELY(LOAD(tasks->attentive) || LOAD(worker->id) < 0)) {
        if (LOAD(worker->id) < 0)
            worker_number(worker);
        values_changed(worker, TAKT_PER_WORKER, kinds[task->kind]);
    }
    task->ended = stay_end(worker, task, true);
    STORE(worker->record->last, task->ended);
    RAISE(ledger->record->counts.executed, 1);
    if (LIKELY(task->readied)) {
        if (LIKELY(task->created))
            ledger_time(ledger, PHASE_WAITING, ticks_between(task->created, task->readied));
        ledger_time(ledger, PHASE_QUEUED, ticks_between(task->readied, task->started));
    }
    ledger_time(ledger, PHASE_RUNNING, task->ran);
    path_end(worker, task, ledger);
    if (UNLIKELY(task->extra))
        extra_ended(worker, task);
    return 0;
}

NOINLINE int task_stop(struct worker *worker, struct task *task) {
    return stop(worker, task);
}

ALWAYS_INLINE int end(struct worker *worker, struct task *task) {
    if (LIKELY(task->step == STEP_RUNNING))
        return stop(worker, task);
    /* A body that waits can be given up, but only by cancelling it. */
    if ((task->step == STEP_BLOCKED || task->step == STEP_SUSPENDED) &&
        LOAD(task->result) == TAKT_STATUS_INTERRUPT_REQUESTED)
        return task_stop(worker, task);
    return refuse(task, "takt_task_end");
}

int takt_task_end(takt_task *task) {
    TASK_CALL(task, end);
}

ALWAYS_INLINE int complete(struct worker *worker, struct task *task) {
    struct ledger *ledger = worker->ledgers[task->kind];
    if (UNLIKELY(task->step != STEP_ENDED || task->had_work || task->result || task->extra ||
                 task->links || !task->started || !ledger))
        return task_release(worker, task);
    RAISE(ledger->record->passed[TASK_PHASES], 1);
    slot_give(worker, task);
    return 0;
}

int takt_task_complete(takt_task *task) {
    TASK_CALL(task, complete);
}
