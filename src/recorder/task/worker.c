#include "recorder/task/worker.h"

#include "recorder/process/warn.h"
#include "recorder/task/activation.h"
#include "recorder/task/dependencies/chain.h"
#include "recorder/task/live_stats/stats.h"
#include "recorder/task/state/kind_stats.h"

#include <pthread.h>
#include <sys/prctl.h>

static struct task no_task = {.fast_step = STEP_SLOW};
static pthread_key_t exit_key;
static bool has_exit_key;

/* For kernels and emulators without MADV_WIPEONFORK. */
static void wipe_in_child(void) {
    if (tasks->ready || tasks->lock)
        memset(tasks, 0, sizeof *tasks);
    this_worker = &no_worker;
}

static void retire(void *unused) {
    (void)unused;
    struct worker *worker = this_worker;
    if (!worker->made)
        return;
    worker->free = false;
    SIGNAL_FENCE();
    worker->activation_count = 0;
    worker->counters_read.thread = NULL;
    worker->in_callback = false;
    PUBLISH(worker->calling, NULL);
    PUBLISH(worker->listener, NULL);
    /* The thread may have been cancelled in a callback. */
    if (worker->turn)
        lock_release(worker->turn);
    worker->turn = NULL;
    tasks_lock();
    worker->in_use = false;
    tasks_unlock();
    this_worker = &no_worker;
}

static bool make_state(void) {
    if (ACQUIRE(tasks))
        return true;
    struct signal_guard guard;
    process_lock(&guard);
    struct tasks *made = tasks ? NULL : pages_get_unforked(sizeof *made);
    if (made) {
        has_exit_key = pthread_key_create(&exit_key, retire) == 0;
        PUBLISH(tasks, made);
    }
    process_unlock(&guard);
    if (made)
        pthread_atfork(NULL, NULL, wipe_in_child);
    return ACQUIRE(tasks);
}

static struct worker *with_id(int id) {
    struct worker *worker = tasks->workers;
    while (worker && worker->id != id)
        worker = worker->next;
    return worker;
}

static struct worker *make_worker(void) {
    struct worker *worker = pages_get_unforked(sizeof *worker);
    if (!worker)
        return NULL;
    worker->made = true;
    worker->id = -1;
    worker->latest = &no_task;
    for (size_t i = 0; i < TASK_GAUGES; i++) {
        worker->credits[i].next = tasks->all.gauges[i].credits;
        tasks->all.gauges[i].credits = &worker->credits[i];
    }
    worker->next = tasks->workers;
    PUBLISH(tasks->workers, worker);
    return worker;
}

/* Gives the calling thread the worker of one that has ended, or a new one. */
static struct worker *attach(void) {
    struct signal_guard guard;
    signal_guard_begin(&guard);
    struct worker *worker = NULL;
    if (recorder_start() && make_state()) {
        tasks_lock();
        if (!tasks->ready && outcomes_set_up()) {
            stats_refresh();
            tasks->ready = true;
        }
        worker = tasks->workers;
        while (worker && (worker->in_use || worker->named))
            worker = worker->next;
        if (!worker && tasks->ready)
            worker = make_worker();
        if (worker) {
            worker->in_use = true;
            worker->free = false;
            this_worker = worker;
        }
        tasks_unlock();
    }
    if (worker && has_exit_key)
        pthread_setspecific(exit_key, worker);
    signal_guard_end(&guard);
    return worker;
}

static void catch_up(struct worker *worker) {
    worker->epoch = ACQUIRE(process->epoch);
    bool fast_step = LOAD(recorder.enabled) && LOAD(recorder.clock) == CLOCK_KIND_COUNTER &&
                     !LOAD(tasks->observed);
    worker->fast_epoch = worker->epoch - !fast_step;
    worker_stats_catch_up(worker);
    activations_catch_up(worker);
}

struct worker *worker_enter_slowly(void) {
    struct worker *worker = this_worker;
    if (worker->made && !worker->free) {
        incident(INCIDENT_REENTRY);
        return NULL;
    }
    if (!worker->made && !(worker = attach()))
        return NULL;
    STORE(worker->free, false);
    SIGNAL_FENCE();
    catch_up(worker);
    return worker;
}

static void set_id(struct worker *worker, int id) {
    STORE(worker->id, id);
    if (worker->record)
        STORE(worker->record->id, id);
}

static int free_id(void) {
    int id = 0;
    while (with_id(id))
        id++;
    return id;
}

/* The name is kept here because the profile may not exist yet. */
static void set_name(struct worker *worker, const char *name) {
    size_t size = strlen(name) + 1;
    char *copy = worker->name && !strcmp(worker->name, name) ? NULL : block_get(worker, size);
    if (!copy)
        return;
    block_put(worker, (void *)worker->name);
    worker->name = memcpy(copy, name, size);
    worker_stats_name(worker);
}

void worker_number(struct worker *worker) {
    char name[17] = "";
    tasks_lock();
    set_id(worker, free_id());
    prctl(PR_GET_NAME, name);
    tasks_unlock();
    set_name(worker, name);
}

/* The worker that is to have `id` for the thread of `own`, or NULL. Needs the lock. */
static struct worker *claim(struct worker *own, int id) {
    struct worker *holder = with_id(id);
    if (holder == own || (holder && holder->named && !holder->in_use))
        return holder;
    if (holder && holder->named)
        return NULL;
    struct worker *worker = own->id < 0 ? own : make_worker();
    if (worker && holder)
        set_id(holder, free_id());
    if (worker)
        set_id(worker, id);
    return worker;
}

int takt_worker_set(int id, const char *name) {
    if (id < 0)
        return task_fail(EINVAL, "a worker's id must not be negative");
    struct worker *own = worker_enter();
    if (!own)
        return task_refused();
    if (LOAD(own->id) != id && (own->activation_count || own->in_callback))
        return worker_finish(own, task_fail(EBUSY, "a worker's id cannot change inside a task"));
    tasks_lock();
    struct worker *worker = claim(own, id);
    if (worker) {
        own->in_use = false;
        worker->in_use = worker->named = true;
        worker->free = false;
        worker->counters_read = own->counters_read;
        this_worker = worker;
    }
    tasks_unlock();
    if (!worker)
        return worker_finish(own, task_fail(EBUSY, "another thread has that worker id"));
    catch_up(worker);
    if (name)
        set_name(worker, name);
    if (LOAD(recorder.enabled))
        worker_stats_open(worker);
    return worker_finish(worker, 0);
}

int takt_worker_id(void) {
    return this_worker->made ? LOAD(this_worker->id) : -1;
}
