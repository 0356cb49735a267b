/* Scenarios for sampling phases and their triggers. */
#include "sample_burn.h"
#include "scenario.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <takt/takt.h>
#include <time.h>
#include <unistd.h>

#define MS INT64_C(1000000)

/* Each function has its own factor, or a compiler could merge them. */
#define BURNER(name, factor)                                                                       \
    static __attribute__((noinline)) void name(int64_t ms) {                                       \
        uint64_t value = 1;                                                                        \
        FOR_CPU_MS(ms)                                                                             \
        for (int i = 0; i < 200000; i++) {                                                         \
            value *= (factor);                                                                     \
            __asm__ volatile("" : "+r"(value));                                                    \
        }                                                                                          \
    }
BURNER(first_major, 1001)
BURNER(first_minor, 1003)
BURNER(second_major, 1005)
BURNER(second_minor, 1007)
BURNER(outside, 1009)
BURNER(inside, 1011)

#define AWAIT(condition)                                                                           \
    for (int waited = 0; !(condition); waited++)                                                   \
    CHECK(waited < 60000), usleep(1000)

static bool yes(void *data) {
    (void)data;
    return true;
}

static bool no(void *data) {
    (void)data;
    return false;
}

static pthread_barrier_t barrier;

/* One thread changes the phase, while the others stand still. */
static void all_enter(const char *phase) {
    int role = pthread_barrier_wait(&barrier);
    if (role != 0 && phase)
        takt_sample_start(phase);
    else if (role != 0)
        takt_sample_stop();
    pthread_barrier_wait(&barrier);
}

static void *spend_shares(void *unused) {
    for (int round = 0; round < 3; round++) {
        outside(10);
        all_enter("first");
        first_major(36);
        first_minor(12);
        all_enter(NULL);
        all_enter("second");
        second_minor(16);
        second_major(24);
        all_enter(NULL);
    }
    return unused;
}

static void shares(void) {
    pthread_barrier_init(&barrier, NULL, 3);
    pthread_t threads[] = {start_thread(spend_shares, NULL), start_thread(spend_shares, NULL)};
    spend_shares(NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

static void *burn_outside(void *unused) {
    outside(40);
    return unused;
}

/* The calls of getppid mark the edges for strace. */
static void one_phase(void) {
    outside(40);
    getppid();
    takt_sample_start("only");
    inside(60);
    takt_sample_stop();
    getppid();
    outside(40);
    run_thread(burn_outside, NULL);
}

static void in_memory(void) {
    takt_sample_start("while off");
    CHECK(!takt_sample_is_active());
    takt_enable(true);
    one_phase();
    CHECK(takt_report_print(stdout, NULL) == 0);
}

static bool counted(void *calls) {
    return ++*(int *)calls % 2 == 0;
}

static void conditions(void) {
    int calls = 0;
    CHECK(!takt_sample_start_if("refused", counted, &calls) && !takt_sample_is_active());
    CHECK(takt_sample_start_if("granted", counted, &calls) && takt_sample_is_active());
    CHECK(!takt_sample_stop_if(counted, &calls) && takt_sample_is_active());
    CHECK(takt_sample_stop_if(counted, &calls) && !takt_sample_is_active());
    CHECK(calls == 4 && !takt_sample_start_if("refused", NULL, NULL));
}

static void bad_arguments(void) {
    CHECK(takt_sample_add_window(2, 1) == -EINVAL && takt_sample_add_window(0, 1) == -EINVAL);
    CHECK(takt_sample_add_window(-2, -1) == -EINVAL && takt_sample_region(NULL) == -EINVAL);
    CHECK(takt_sample_metric_trigger(true, 1.1, 0.5) == -EINVAL);
    CHECK(takt_sample_metric_trigger(true, 0.5, NAN) == -EINVAL);
    CHECK(takt_sample_add_rule("rule", yes, NULL, NULL) == -EINVAL);
    CHECK(takt_sample_history(NULL, 5) == 0);
    TAKT_SCOPE("survived");
}

static void killed(void) {
    takt_sample_start("last");
    inside(60);
    raise(SIGKILL);
}

static void replaced(void) {
    takt_sample_start("before exec");
    execl("./missing", "missing", NULL);
    CHECK(takt_sample_is_active());
    inside(20);
    execlp("true", "true", NULL);
}

static void *toggle(void *unused) {
    for (int i = 0; i < 300; i++) {
        takt_sample_start("manual");
        takt_sample_stop();
        TAKT_SCOPE("watched");
        takt_sample_reading(i % 2, 1, 1);
    }
    return unused;
}

static void contended(void) {
    CHECK(takt_sample_region("watched") == 0 && takt_sample_metric_trigger(true, 0.5, 0.5) == 0);
    CHECK(takt_sample_add_window(MS / 10, MS / 5) == 0 && takt_sample_windows(true) == 0);
    CHECK(takt_sample_add_rule("rule", yes, no, NULL) == 0 && takt_sample_monitor(true) == 0);
    pthread_t threads[] = {start_thread(toggle, NULL), start_thread(toggle, NULL)};
    toggle(NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

/* For the triggers of the command line. */
static void steps(void) {
    for (int step = 0; step < 3; step++) {
        takt_sample_reading(0.75, 0.55, 1);
        TAKT_BEGIN("step");
        inside(20);
        TAKT_END("step");
        takt_sample_reading(0, 0, 1);
        outside(20);
    }
}

static void until_open(void) {
    AWAIT(takt_sample_is_active());
    inside(40);
}

static void until_closed(void) {
    AWAIT(!takt_sample_is_active());
    outside(20);
}

static void sleeps(void) {
    usleep((useconds_t)number_argument(0) * 1000);
}

static void windows_off(void) {
    CHECK(takt_sample_add_window(INT64_MAX, INT64_MAX) == 0 && !takt_sample_is_active());
    for (int i = 0; i < 2; i++) {
        CHECK(takt_sample_windows(true) == 0 && takt_sample_windows(true) == 0);
        CHECK(takt_sample_is_active());
        CHECK(takt_sample_windows(false) == 0 && !takt_sample_is_active());
    }
}

static atomic_int polls;

static bool on_one_thread(void *data) {
    static atomic_int first;
    int seen = 0;
    CHECK(atomic_compare_exchange_strong(&first, &seen, gettid()) || seen == gettid());
    polls++;
    return no(data);
}

static void monitor_twice(void) {
    CHECK(takt_sample_add_rule("rule", yes, on_one_thread, NULL) == 0);
    CHECK(takt_sample_monitor(true) == 0 && takt_sample_monitor(true) == 0);
    AWAIT(polls >= 5);
    CHECK(takt_sample_is_active() && takt_sample_monitor(false) == 0 && !takt_sample_is_active());
    int before = polls;
    usleep(40000);
    CHECK(polls == before && takt_sample_monitor(false) == 0);
}

static bool slowly(void *data) {
    polls = 1;
    usleep(50000);
    polls = 2;
    return yes(data);
}

static void monitor_waits(void) {
    CHECK(takt_sample_add_rule("rule", slowly, no, NULL) == 0 && takt_sample_monitor(true) == 0);
    AWAIT(polls);
    CHECK(takt_sample_monitor(false) == 0 && polls == 2 && !takt_sample_is_active());
    TAKT_SCOPE("survived");
}

static bool switches_off(void *data) {
    CHECK(takt_sample_monitor(false) == 0);
    polls++;
    return no(data);
}

static void off_from_predicate(void) {
    CHECK(takt_sample_add_rule("rule", yes, switches_off, NULL) == 0);
    for (int round = 1; round <= 2; round++) {
        CHECK(takt_sample_monitor(true) == 0);
        AWAIT(polls == round && !takt_sample_is_active());
    }
}

static void main_leaves(void) {
    CHECK(takt_sample_add_rule("rule", yes, no, NULL) == 0 && takt_sample_monitor(true) == 0);
    AWAIT(takt_sample_is_active());
    pthread_detach(start_thread(burn_outside, NULL));
    pthread_exit(NULL);
}

static ssize_t write_slowly(void *cookie, const char *bytes, size_t size) {
    (void)cookie;
    (void)bytes;
    usleep(30000);
    return (ssize_t)size;
}

/* Streams are flushed after every destructor, takt's too. */
static void slow_exit(void) {
    fputc('x', fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_slowly}));
}

static void join(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void forks(void) {
    CHECK(takt_sample_region("around") == 0);
    TAKT_BEGIN("around");
    CHECK(takt_sample_add_rule("rule", yes, no, NULL) == 0 && takt_sample_monitor(true) == 0);
    pid_t child = fork();
    if (child == 0) {
        usleep(30000);
        CHECK(!takt_sample_is_active());
        takt_sample_start("child");
        TAKT_END("around");
        CHECK(takt_sample_is_active());
        inside(40);
        takt_sample_stop();
        CHECK(takt_sample_monitor(true) == 0);
        AWAIT(takt_sample_is_active());
        exit(0);
    }
    join(child);
    CHECK(takt_sample_is_active() && takt_sample_monitor(false) == 0);
    TAKT_END("around");
}

static void *keep_reading(void *unused) {
    takt_reading history[100];
    while (!polls) {
        takt_sample_reading(0, 0, 1);
        takt_sample_history(history, 100);
    }
    return unused;
}

static void forks_while_reading(void) {
    pthread_t thread = start_thread(keep_reading, NULL);
    for (int i = 0; i < 100; i++) {
        pid_t child = fork();
        if (child == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            takt_sample_reading(0, 0, 1);
            _exit(0);
        }
        int status;
        AWAIT(waitpid(child, &status, WNOHANG) == child);
    }
    polls = 1;
    pthread_join(thread, NULL);
}

/* Works until its input ends, and prints each change of state. */
static void controlled(void) {
    TAKT_SCOPE("controlled");
    outside(40);
    puts("ready");
    fflush(stdout);
    for (bool was = false; poll(&(struct pollfd){0, POLLIN, 0}, 1, 0) <= 0;) {
        bool active = takt_sample_is_active();
        inside(active == was ? 5 : 40);
        if (active != was)
            puts(active ? "open" : "closed");
        fflush(stdout);
        was = active;
    }
}

SCENARIOS(SCENARIO(shares), SCENARIO(one_phase), SCENARIO(in_memory), SCENARIO(conditions),
          SCENARIO(bad_arguments), SCENARIO(killed), SCENARIO(replaced), SCENARIO(contended),
          SCENARIO(steps), SCENARIO(until_open), SCENARIO(until_closed), SCENARIO(sleeps),
          SCENARIO(windows_off), SCENARIO(monitor_twice), SCENARIO(monitor_waits),
          SCENARIO(off_from_predicate), SCENARIO(main_leaves), SCENARIO(slow_exit), SCENARIO(forks),
          SCENARIO(forks_while_reading), SCENARIO(controlled))
