#include "task/state.h"

#include "record/warn.h"
#include "task/ledger.h"
#include "task/path.h"
#include "task/stay.h"
#include "task/values.h"

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

struct tasks *tasks;
static struct task no_task = {.usual = STEP_UNUSUAL};
static struct worker nobody;
THREAD_LOCAL struct worker *this_worker = &nobody;
THREAD_LOCAL const char *task_failure;

static pthread_key_t exit_key;
static bool has_exit_key;

int task_refused(void) {
    return task_fail(EAGAIN, "the call came inside another of takt's, or memory has run out");
}

int task_no_memory(void) {
    incident(INCIDENT_NO_SPACE);
    return task_fail(ENOMEM, "out of memory");
}

void tasks_lock(void) {
    int saved_errno = errno;
    lock_take(&tasks->lock);
    tasks->saved_errno = saved_errno;
}

void tasks_unlock(void) {
    int saved_errno = tasks->saved_errno;
    lock_release(&tasks->lock);
    errno = saved_errno;
}

void tasks_pause(unsigned tries) {
    int saved_errno = errno;
    /* Yielding alone would never let a thread of lower priority run. */
    if (tries > 200)
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 100000}, NULL);
    else if (tries > 100)
        sched_yield();
    errno = saved_errno;
}

void workers_interrupt(void) {
    struct shield shield;
    process_lock(&shield);
    threads_interrupt();
    process_unlock(&shield);
}

/* For kernels and emulators without MADV_WIPEONFORK. */
static void wipe_in_child(void) {
    if (tasks->ready || tasks->lock)
        memset(tasks, 0, sizeof *tasks);
    this_worker = &nobody;
}

static void retire(void *unused) {
    (void)unused;
    struct worker *worker = this_worker;
    if (!worker->made)
        return;
    worker->free = false;
    SIGNAL_FENCE();
    worker->stay_count = 0;
    worker->harvest.thread = NULL;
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
    this_worker = &nobody;
}

static bool make_state(void) {
    if (ACQUIRE(tasks))
        return true;
    struct shield shield;
    process_lock(&shield);
    struct tasks *made = tasks ? NULL : pages_get_unforked(sizeof *made);
    if (made) {
        has_exit_key = pthread_key_create(&exit_key, retire) == 0;
        PUBLISH(tasks, made);
    }
    process_unlock(&shield);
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
    for (size_t i = 0; i < TASK_LEVELS; i++) {
        worker->credits[i].next = tasks->all.levels[i].credits;
        tasks->all.levels[i].credits = &worker->credits[i];
    }
    worker->next = tasks->workers;
    PUBLISH(tasks->workers, worker);
    return worker;
}

/* Gives the calling thread the worker of one that has ended, or a new one. */
static struct worker *attach(void) {
    struct shield shield;
    shield_raise(&shield);
    struct worker *worker = NULL;
    if (recorder_start() && make_state()) {
        tasks_lock();
        if (!tasks->ready && path_set_up()) {
            values_set_up();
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
    shield_lower(&shield);
    return worker;
}

static void catch_up(struct worker *worker) {
    worker->epoch = ACQUIRE(process->epoch);
    bool usual = LOAD(recorder.enabled) && LOAD(recorder.clock) == CLOCK_KIND_COUNTER &&
                 !LOAD(tasks->attentive);
    worker->usual_epoch = worker->epoch - !usual;
    ledgers_catch_up(worker);
    stays_catch_up(worker);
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
    ledgers_name_worker(worker);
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
    if (LOAD(own->id) != id && (own->stay_count || own->in_callback))
        return worker_finish(own, task_fail(EBUSY, "a worker's id cannot change inside a task"));
    tasks_lock();
    struct worker *worker = claim(own, id);
    if (worker) {
        own->in_use = false;
        worker->in_use = worker->named = true;
        worker->free = false;
        worker->harvest = own->harvest;
        this_worker = worker;
    }
    tasks_unlock();
    if (!worker)
        return worker_finish(own, task_fail(EBUSY, "another thread has that worker id"));
    catch_up(worker);
    if (name)
        set_name(worker, name);
    if (LOAD(recorder.enabled))
        ledgers_open(worker);
    return worker_finish(worker, 0);
}

int takt_worker_id(void) {
    return this_worker->made ? LOAD(this_worker->id) : -1;
}
