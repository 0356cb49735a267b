/* A task in flight. Its handle is its id, so a stale or made-up handle is caught, not followed. */
#pragma once

#include "recorder/task/state/kind_stats.h"
#include "recorder/task/state/pool.h"

#include <takt/memory.h>

enum step {
    STEP_WAITING = STATE_WAITING,
    STEP_READY = STATE_QUEUED,
    STEP_RUNNING = STATE_RUNNING,
    STEP_BLOCKED,
    STEP_SUSPENDED,
    STEP_AWAITING, /* These two, and the last, are an allocation's. */
    STEP_DEFERRED,
    STEP_ENDED, /* From here on its outcome is known to others. Cancelled tasks come here too. */
    STEP_RELEASED,
    STEP_ALLOCATED,
    STEP_SLOW, /* Only in `fast_step`. */
};

/* Why an operation did not succeed, laid out as a status measurement. */
struct task_error {
    size_t size; /* Of the rest. */
    takt_status_value value;
    char details[];
};

/* Slots are never unmapped. Times are in ticks, and 0 is unset. The fields marked "guarded" may be
 * changed by other threads than the one that takes the steps, under outcome_lock. */
struct task {
    uint64_t id; /* The complement of its index, while the slot is free. */
    uint64_t created;
    uint64_t readied;
    uint8_t step;
    uint8_t fast_step; /* The same while the short path may take its next step. */
    uint8_t flags;
    uint8_t result; /* Guarded. A takt_task_status, which is 0 while all is well. */
    bool counted;   /* It is in the gauge of its step. */
    bool had_work;
    uint16_t kind;
    uint64_t started;
    uint64_t since; /* When the body last went on, or 0 while its time stands still. */
    uint64_t ran;
    struct worker *host;      /* The one that it has an activation on, or NULL. */
    struct edge *successors;  /* Guarded. */
    struct links *links;      /* Guarded. NULL if it depends on nothing. */
    struct task_error *error; /* Guarded. */
    struct extra *extra;      /* NULL unless it has requests. */
    uint64_t ended;
    uint64_t work; /* Guarded. Pieces of asynchronous work that have not ended. */
} __attribute__((aligned(128)));

ALWAYS_INLINE uint64_t ticks_between(uint64_t from, uint64_t to) {
    return LIKELY((int64_t)(to - from) >= 0) ? to - from : 0;
}

/* The slot that an id points to, whoever is in it, or NULL. */
ALWAYS_INLINE struct task *slot_of(uint64_t id) {
    struct task *chunk = ACQUIRE(tasks->chunks[id >> CHUNK_BITS & (COUNT_OF(tasks->chunks) - 1)]);
    return LIKELY(chunk) ? &chunk[id & ((1 << CHUNK_BITS) - 1)] : NULL;
}

ALWAYS_INLINE struct task *task_find(uint64_t id) {
    struct task *task = slot_of(id);
    return LIKELY(task && ACQUIRE(task->id) == id) ? task : NULL;
}

/* The same, with the step, for a task that another thread may be releasing. */
ALWAYS_INLINE struct task *task_peek(uint64_t id, enum step *step) {
    struct task *task = slot_of(id);
    *step = task ? ACQUIRE(task->step) : STEP_RELEASED;
    return task && ACQUIRE(task->id) == id ? task : NULL;
}

ALWAYS_INLINE void task_step_fast(struct task *task, enum step step) {
    task->fast_step = (uint8_t)step;
    PUBLISH(task->step, (uint8_t)step);
}

ALWAYS_INLINE void task_step(struct task *task, enum step step) {
    task->fast_step =
        task->fast_step == task->step && step == task->step + 1U ? (uint8_t)step : STEP_SLOW;
    PUBLISH(task->step, (uint8_t)step);
}

/* Whether an id was given out before the fork that made this process. */
bool task_inherited(uint64_t id);

/* Count a mistake, and return its error. `call` is the name of the public function. */
int task_stale(uint64_t id, const char *call);
int task_out_of_order(const struct task *task, const char *call);

/* The body of a public call: `step` gets the worker, the task, and any further arguments. */
#define TASK_CALL(...) TASK_CALL_AS(__func__, __VA_ARGS__)
#define TASK_CALL_AS(call, handle, step, ...)                                                      \
    do {                                                                                           \
        uint64_t id_ = (uintptr_t)(handle);                                                        \
        if (!id_)                                                                                  \
            return 0;                                                                              \
        struct worker *worker_ = worker_enter();                                                   \
        if (UNLIKELY(!worker_))                                                                    \
            return task_refused();                                                                 \
        struct task *task_ = task_find(id_);                                                       \
        return worker_finish(worker_, LIKELY(task_) ? step(worker_, task_, ##__VA_ARGS__)          \
                                                    : task_stale(id_, call));                      \
    } while (0)

void slots_set_up(void);
bool slots_refill(struct worker *worker);

ALWAYS_INLINE bool slot_is_at_hand(const struct worker *worker) {
    return worker->slots.head && worker->serial != worker->serial_limit &&
           (int64_t)(worker->serial - LOAD(tasks->oldest_serial)) >= 0;
}

ALWAYS_INLINE struct task *slot_take_at_hand(struct worker *worker) {
    struct task *task = free_list_take(&worker->slots);
    task->readied = task->started = task->ended = 0;
    STORE(task->ran, 0);
    STORE(task->result, 0);
    task->flags = 0;
    task->counted = task->had_work = false;
    PUBLISH(task->id, worker->serial | ~task->id);
    task_step_fast(task, STEP_WAITING);
    worker->serial += 1 << SLOT_BITS;
    return task;
}

/* A slot that is waiting, with a new id and no times, or NULL. */
ALWAYS_INLINE struct task *slot_take(struct worker *worker) {
    return slot_is_at_hand(worker) || slots_refill(worker) ? slot_take_at_hand(worker) : NULL;
}

/* Frees a slot whose pointers are all NULL, into a free list that is not full. */
ALWAYS_INLINE void slot_give(struct worker *worker, struct task *task) {
    task->fast_step = STEP_SLOW;
    PUBLISH(task->id, ~(task->id & ((1 << SLOT_BITS) - 1)));
    free_list_give(&worker->slots, task);
}
