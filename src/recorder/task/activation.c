#include "recorder/task/activation.h"

#include "recorder/adapter_api/adapter.h"
#include "recorder/regions/enter.h"
#include "recorder/regions/nest.h"
#include "recorder/task/dependencies/links.h"
#include "recorder/task/state/kind.h"

/* Tells a worker that another thread has taken a task off it. */
struct orphan {
    uint64_t id;
    uint64_t left;
    struct orphan *next;
};

static struct activation *activation_of(const struct worker *worker, uint64_t id) {
    for (uint32_t i = worker->activation_count; i-- > 0;)
        if (worker->activations[i].id == id && !worker->activations[i].left)
            return &worker->activations[i];
    return NULL;
}

bool activations_hold(const struct worker *worker, const struct task *task) {
    return task->host == worker && activation_of(worker, task->id);
}

static uint64_t current_id(const struct worker *worker) {
    for (uint32_t i = worker->activation_count; i-- > 0;)
        if (!worker->activations[i].left)
            return worker->activations[i].id;
    return 0;
}

struct task *activations_current(const struct worker *worker) {
    uint64_t id = current_id(worker);
    return id ? task_find(id) : NULL;
}

/* Stops or restarts the clock of the innermost task, which another thread may be ending. */
static void switch_current(const struct worker *worker, uint64_t now, bool runs) {
    uint64_t id = current_id(worker);
    if (!id)
        return;
    struct outcome *outcome = outcome_lock(id);
    enum step step;
    struct task *task = task_peek(id, &step);
    if (task && step == STEP_RUNNING && LOAD(task->host) == worker) {
        if (!runs)
            task_clock_stop(task, now);
        else if (!LOAD(task->since))
            STORE(task->since, now);
    }
    outcome_unlock(outcome);
}

/* Closes the regions of the innermost activations that have been left. `thread` is held, or is
 * NULL. */
static void close_left(struct worker *worker, struct thread *thread, bool backdate) {
    for (; worker->activation_count; worker->activation_count--) {
        const struct activation *activation = &worker->activations[worker->activation_count - 1];
        bool open = thread && activation->node && activation->node->stamp < 0;
        if (!activation->left || (open && thread_node(thread) != activation->node))
            return;
        if (open && backdate)
            activation->node->stamp -= (int64_t)ticks_between(activation->left, recorder_ticks());
        if (thread && activation->key)
            nest_end(thread, &(struct label){.key = activation->key});
    }
}

static void adopt_orphans(struct worker *worker, struct thread *thread) {
    struct orphan *orphan = __atomic_exchange_n(&worker->orphans, NULL, __ATOMIC_ACQUIRE);
    while (orphan) {
        struct orphan *next = orphan->next;
        struct activation *activation = activation_of(worker, orphan->id);
        if (activation) {
            activation->left = orphan->left;
            switch_current(worker, orphan->left, true);
        }
        block_put(worker, orphan);
        orphan = next;
    }
    close_left(worker, thread, true);
}

/* So that what the thread records next does not land in a task that has gone. */
static void thread_catches_up(struct thread *thread) {
    struct worker *worker = this_worker;
    if (!worker->free || !LOAD(worker->orphans))
        return;
    STORE(worker->free, false);
    SIGNAL_FENCE();
    adopt_orphans(worker, thread);
    worker_leave(worker);
}

void activations_catch_up(struct worker *worker) {
    if (!LOAD(worker->orphans))
        return;
    struct thread *thread = thread_enter(false);
    adopt_orphans(worker, thread);
    if (thread)
        thread_leave(thread);
}

static bool make_room(struct worker *worker) {
    int saved_errno = errno;
    bool done = pages_grow((void **)&worker->activations, &worker->activations_size,
                           (worker->activation_count + 1) * sizeof *worker->activations);
    errno = saved_errno;
    return done;
}

uint64_t activation_begin_slowly(struct worker *worker, struct task *task,
                                 const struct kind_stats *stats) {
    uint64_t now;
    if (!recorder.settings.trace && activation_begin_fast(worker, task, stats, &now, WAY_BUDGETED))
        return now;
    bool has_room = make_room(worker);
    struct activation activation = {.id = task->id};
    struct thread *thread = has_room ? thread_enter(true) : NULL;
    if (thread) {
        thread->catches_up = thread_catches_up;
        close_left(worker, thread, false);
        const struct node *before = thread_node(thread);
        activation.key = stats->key;
        nest_begin(thread, &(struct label){activation.key, kinds[task->kind]->name,
                                           .name = stats->aggregate->name, .needs_time = true});
        activation.node = thread_node(thread) == before ? NULL : thread_node(thread);
        thread_leave(thread);
    }
    now = activation.node ? (uint64_t)~activation.node->stamp : recorder_ticks();
    switch_current(worker, now, false);
    if (has_room) {
        worker->activations[worker->activation_count++] = activation;
        STORE(task->host, worker);
    }
    STORE(task->since, now);
    if (recorder.settings.trace)
        links_draw_arrows(worker, task);
    return now;
}

static void tell_host(struct worker *worker, struct worker *host, uint64_t id, uint64_t now) {
    struct orphan *orphan = block_get(worker, sizeof *orphan);
    if (!orphan)
        return;
    *orphan = (struct orphan){id, now, LOAD(host->orphans)};
    while (!__atomic_compare_exchange_n(&host->orphans, &orphan->next, orphan, false,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    workers_interrupt();
}

/* Returns the time, which is the region's own if that can be closed. */
static uint64_t leave_own(struct worker *worker, struct activation *activation) {
    struct thread *thread = thread_enter(false);
    uint64_t now = 0;
    if (activation == &worker->activations[worker->activation_count - 1]) {
        bool open = thread && activation->node && activation->node->stamp < 0;
        if (thread && activation->key)
            nest_end(thread, &(struct label){.key = activation->key});
        now = open && activation->node->stamp > 0 ? (uint64_t)activation->node->stamp : 0;
        worker->activation_count--;
    }
    activation->left = now ? now : recorder_ticks();
    close_left(worker, thread, false);
    if (thread)
        thread_leave(thread);
    switch_current(worker, activation->left, true);
    return activation->left;
}

uint64_t activation_end_slowly(struct worker *worker, struct task *task, bool for_good) {
    uint64_t now;
    if (!recorder.settings.trace && activation_end_fast(worker, task, &now, WAY_BUDGETED))
        return now;
    struct activation *activation = task->host == worker ? activation_of(worker, task->id) : NULL;
    if (recorder.settings.trace && activation && for_good) {
        links_draw_arrows(worker, task);
        takt_adapter_arrow(ARROW_ID(ARROW_DEPENDENCY, task->id), true);
    }
    now = activation ? leave_own(worker, activation) : recorder_ticks();
    struct worker *host = task->host;
    struct outcome *outcome = outcome_lock(task->id);
    STORE(task->host, NULL);
    task_clock_stop(task, now);
    outcome_unlock(outcome);
    if (host && host != worker)
        tell_host(worker, host, task->id, now);
    return now;
}

takt_task *takt_task_current(void) {
    struct worker *worker = this_worker->activation_count ? worker_enter() : NULL;
    if (!worker)
        return NULL;
    uint64_t id = current_id(worker);
    worker_leave(worker);
    return (takt_task *)id;
}
