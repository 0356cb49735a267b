#include "recorder/background/poller.h"

#include "base/os/clock.h"
#include "recorder/libc/real.h"
#include "recorder/process/process.h"
#include "recorder/sample/control.h"
#include "recorder/sample/phase.h"
#include "recorder/sample/state.h"

#include <dlfcn.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    POLL_NS = 10000000,
    ALONE_CHECK_NS = 200000000,
    START_WAIT_S = 2,
    STOP_WAIT_S = 30
};

struct periodic {
    void (*run)(void);
    int64_t (*run_paced)(void); /* Instead, and it returns the interval. */
    int64_t interval_ns;
    int64_t due_ns;
};

static struct {
    uint32_t lock;       /* Guards all but the rules' own state. No predicate runs under it. */
    uint32_t rules_lock; /* Held while the rules are polled. */
    uint32_t changes;    /* The thread sleeps on this. */
    uint32_t starts;     /* How many times it has reached our code. */
    uint32_t pauses;     /* The thread must not run while there are any. */
    bool alive;
    bool monitoring;
    bool windowing;
    bool listening;
    struct rule *rules;
    struct window *windows;
    struct window *timed;
    struct periodic periodics[8];
    size_t periodic_count;
} poller;

static THREAD_LOCAL bool in_predicate;

static __typeof__(real_pthread_create) *create_thread = real_pthread_create;

/* A library that stands before ours, such as a sanitizer, must see the thread being made. */
void poller_set_up(void) {
    void *first = wrappers_in_place() ? NULL : dlsym(RTLD_DEFAULT, "pthread_create");
    if (first)
        create_thread = (__typeof__(create_thread))first;
}

static void release_rules(void) {
    for (struct rule *rule = ACQUIRE(poller.rules); rule; rule = ACQUIRE(rule->next))
        rule_release(rule);
}

static void poll_rules(void) {
    lock_take(&poller.rules_lock);
    in_predicate = true;
    for (struct rule *rule = ACQUIRE(poller.rules); rule && LOAD(poller.monitoring);
         rule = ACQUIRE(rule->next))
        rule_poll(rule);
    in_predicate = false;
    if (!LOAD(poller.monitoring))
        release_rules();
    lock_release(&poller.rules_lock);
}

/* Returns when the next is due. */
static int64_t run_periodics(int64_t now_ns) {
    int64_t due_ns = INT64_MAX;
    for (size_t i = 0; i < ACQUIRE(poller.periodic_count); i++) {
        struct periodic *callback = &poller.periodics[i];
        if (now_ns >= callback->due_ns) {
            own_work_depth++;
            if (callback->run)
                callback->run();
            else
                callback->interval_ns = callback->run_paced();
            own_work_depth--;
            callback->due_ns = clock_ns(CLOCK_MONOTONIC) + callback->interval_ns;
        }
        due_ns = MIN(due_ns, callback->due_ns);
    }
    return due_ns;
}

/* Returns when the windows need attention next. The thread is to end if `*needed` is false. */
static int64_t step_windows(int64_t now_ns, bool alone, bool *needed) {
    lock_take(&poller.lock);
    int64_t due_ns = windows_step(poller.timed, now_ns);
    int64_t periodic_ns = poller.windowing ? windows_step(poller.windows, now_ns) : INT64_MAX;
    due_ns = MIN(due_ns, periodic_ns);
    poller.alive = *needed = !alone && !poller.pauses &&
                             (due_ns < INT64_MAX || LOAD(poller.monitoring) ||
                              LOAD(poller.listening) || poller.periodic_count);
    lock_release(&poller.lock);
    return due_ns;
}

/* The link goes when the first thread leaves, but that thread is still counted. */
static bool is_alone(void) {
    char first;
    return readlink("/proc/self/exe", &first, 1) < 0 && thread_count() == 2;
}

static void *serve(void *unused) {
    (void)unused;
    __atomic_fetch_add(&poller.starts, 1, __ATOMIC_RELEASE);
    syscall(SYS_futex, &poller.starts, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
    prctl(PR_SET_NAME, OWN_THREAD_NAME);
    STORE(sampling->own_tid, (int32_t)syscall(SYS_gettid));
    int64_t poll_ns = 0;
    int64_t check_ns = 0;
    for (bool needed = true; needed;) {
        uint32_t changes = ACQUIRE(poller.changes);
        int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (now_ns >= poll_ns) {
            poll_rules();
            if (LOAD(poller.listening))
                control_poll();
            poll_ns = now_ns + POLL_NS;
        }
        /* A process whose own threads have all left with pthread_exit must not be kept alive. */
        bool alone = now_ns >= check_ns && is_alone();
        check_ns = now_ns >= check_ns ? now_ns + ALONE_CHECK_NS : check_ns;
        int64_t callbacks_ns = run_periodics(now_ns);
        int64_t due_ns = step_windows(clock_ns(CLOCK_MONOTONIC), alone, &needed);
        due_ns = MIN(due_ns, callbacks_ns);
        due_ns =
            MIN(due_ns, LOAD(poller.monitoring) || LOAD(poller.listening) ? poll_ns : check_ns);
        int64_t wait_ns = due_ns - clock_ns(CLOCK_MONOTONIC);
        if (needed && wait_ns > 0)
            syscall(SYS_futex, &poller.changes, FUTEX_WAIT_PRIVATE, changes,
                    &(struct timespec){0, MIN(wait_ns, ALONE_CHECK_NS)}, NULL, 0);
    }
    return NULL;
}

/* A sanitizer allocates as a thread starts, and a fork at that moment would leave its locks held in
 * the child. The wait is bounded, since such work may need a lock that our caller holds. */
static void await_start(uint32_t starts) {
    syscall(SYS_futex, &poller.starts, FUTEX_WAIT_PRIVATE, starts,
            &(struct timespec){START_WAIT_S, 0}, NULL, 0);
}

/* Tells the thread of a change, starting it if it is `needed`. It inherits our blocked signals. */
static int release(const struct signal_guard *guard, bool needed) {
    pthread_t thread;
    int error = 0;
    uint32_t starts = ACQUIRE(poller.starts);
    bool made = needed && !poller.alive && !poller.pauses &&
                !(error = create_thread(&thread, NULL, serve, NULL));
    if (made) {
        poller.alive = true;
        pthread_detach(thread);
    }
    __atomic_fetch_add(&poller.changes, 1, __ATOMIC_RELEASE);
    lock_release(&poller.lock);
    syscall(SYS_futex, &poller.changes, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    if (made)
        await_start(starts);
    signal_guard_end(guard);
    return -error;
}

static void *allocate(size_t size) {
    own_work_depth++;
    void *memory = malloc(size);
    own_work_depth--;
    return memory;
}

int poller_add_rule(const char *name, takt_predicate start, takt_predicate stop, void *data) {
    size_t size = strlen(name) + 1;
    struct rule *rule = allocate(sizeof *rule + size);
    if (!rule)
        return -ENOMEM;
    *rule = (struct rule){NULL, memcpy(rule + 1, name, size), start, stop, .data = data};
    struct signal_guard guard;
    signal_guard_lock(&guard, &poller.lock);
    struct rule **last = &poller.rules;
    while (*last)
        last = &(*last)->next;
    PUBLISH(*last, rule);
    return release(&guard, false);
}

/* What the predicates look at is about to be destroyed. */
static void stop_at_exit(void) {
    STORE(poller.monitoring, false);
}

int poller_monitor(bool on) {
    static bool registered;
    if (on && !__atomic_exchange_n(&registered, true, __ATOMIC_RELAXED))
        atexit(stop_at_exit);
    struct signal_guard guard;
    signal_guard_lock(&guard, &poller.lock);
    STORE(poller.monitoring, on);
    int error = release(&guard, on);
    if (!on && !in_predicate) {
        lock_take(&poller.rules_lock);
        release_rules();
        lock_release(&poller.rules_lock);
    }
    return error;
}

static int add_window(struct window **list, struct window made) {
    struct window *window = allocate(sizeof *window);
    if (!window)
        return -ENOMEM;
    *window = made;
    struct signal_guard guard;
    signal_guard_lock(&guard, &poller.lock);
    bool running = list == &poller.timed || poller.windowing;
    struct window **last = list;
    while (*last)
        last = &(*last)->next;
    *last = window;
    if (running)
        windows_step(*list, clock_ns(CLOCK_MONOTONIC));
    return release(&guard, running);
}

int poller_add_window(int64_t duration_ns, int64_t interval_ns) {
    return add_window(&poller.windows,
                      (struct window){NULL, "Time Window", duration_ns, interval_ns,
                                      .next_ns = clock_ns(CLOCK_MONOTONIC)});
}

int poller_add_timed(int64_t delay_ns, int64_t duration_ns) {
    return add_window(&poller.timed, (struct window){NULL, "Timed", duration_ns,
                                                     .next_ns = clock_ns(CLOCK_MONOTONIC) +
                                                                MIN(delay_ns, INT64_MAX / 2)});
}

int poller_windows(bool on) {
    struct signal_guard guard;
    signal_guard_lock(&guard, &poller.lock);
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    for (struct window *window = poller.windows; window && on != poller.windowing;
         window = window->next) {
        phase_close(window->ticket);
        window->next_ns = now_ns;
    }
    poller.windowing = on;
    if (on)
        windows_step(poller.windows, now_ns);
    return release(&guard, on);
}

static int add_periodic(struct periodic callback) {
    struct signal_guard guard;
    signal_guard_lock(&guard, &poller.lock);
    size_t count = poller.periodic_count;
    if (count == COUNT_OF(poller.periodics)) {
        release(&guard, false);
        return -ENOSPC;
    }
    callback.due_ns = clock_ns(CLOCK_MONOTONIC) + callback.interval_ns;
    poller.periodics[count] = callback;
    PUBLISH(poller.periodic_count, count + 1);
    return release(&guard, true);
}

int poller_add_periodic(int64_t interval_ns, void (*callback)(void)) {
    return add_periodic(
        (struct periodic){callback, .interval_ns = MIN(interval_ns, INT64_MAX / 2)});
}

int poller_add_adaptive(int64_t (*callback)(void)) {
    return add_periodic((struct periodic){.run_paced = callback});
}

int poller_listen(void) {
    control_poll(); /* A request may come as soon as this has returned. */
    struct signal_guard guard;
    signal_guard_lock(&guard, &poller.lock);
    STORE(poller.listening, true);
    return release(&guard, true);
}

bool poller_pause(void) {
    if (!LOAD(poller.alive) || process_is_borrowed() || in_predicate)
        return false;
    struct signal_guard guard;
    signal_guard_lock(&guard, &poller.lock);
    poller.pauses++;
    release(&guard, false);
    /* The kernel counts a thread until it has quite gone. A predicate may wait for our caller. */
    int64_t limit_ns = clock_ns(CLOCK_MONOTONIC) + STOP_WAIT_S * INT64_C(1000000000);
    signal_guard_begin(&guard);
    while ((LOAD(poller.alive) || syscall(SYS_tgkill, getpid(), LOAD(sampling->own_tid), 0) == 0) &&
           clock_ns(CLOCK_MONOTONIC) < limit_ns)
        usleep(100);
    signal_guard_end(&guard);
    return true;
}

void poller_resume(void) {
    struct signal_guard guard;
    signal_guard_lock(&guard, &poller.lock);
    poller.pauses--;
    release(&guard, true);
}

void poller_forget(void) {
    if (!poller.changes && !poller.lock) /* It was never used. */
        return;
    poller.lock = poller.rules_lock = poller.pauses = 0;
    poller.periodic_count = 0;
    poller.alive = poller.monitoring = poller.windowing = poller.listening = false;
    for (struct rule *rule = poller.rules; rule; rule = rule->next)
        rule->ticket = 0;
    for (struct window *window = poller.windows; window; window = window->next)
        window->ticket = 0;
    for (struct window *window = poller.timed; window; window = window->next)
        *window = (struct window){window->next, .next_ns = INT64_MAX};
}
