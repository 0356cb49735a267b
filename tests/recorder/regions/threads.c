/* Threads that really run at once, and the ways in which they end. */
#include "scenario.h"

#include <sched.h>
#include <stdatomic.h>
#include <takt/takt.h>
#include <unistd.h>

enum {
    TEAM = 8
};

static pthread_barrier_t together;

static void run_team(void *(*work)(void *), void *data) {
    pthread_t team[TEAM];
    pthread_barrier_init(&together, NULL, TEAM);
    for (int i = 0; i < TEAM; i++)
        team[i] = start_thread(work, data);
    for (int i = 0; i < TEAM; i++)
        pthread_join(team[i], NULL);
}

static void *one_call(void *unused) {
    TAKT_SCOPE("work");
    takt_counter_add(takt_counter_get("n"), 1);
    return unused;
}

static void *race(void *unused) {
    pthread_barrier_wait(&together);
    for (int i = 0; i < 5000; i++) {
        char name[16];
        snprintf(name, sizeof name, "name %d", i % 500);
        TAKT_SCOPE("work");
        takt_begin(name);
        CHECK(takt_counter_add(takt_counter_get(name), 1) == i / 500);
        takt_end(name);
    }
    return unused;
}

static void first_call_together(void) {
    run_team(race, NULL);
}

/* Prints how much the address space grew after the first threads. */
static void short_lives(void) {
    long before = 0;
    for (int i = 0; i < 10000; i++) {
        run_thread(one_call, NULL);
        if (i == 100)
            before = memory_figure("VmSize:");
    }
    printf("%ld\n", memory_figure("VmSize:") - before);
}

static void *work_in_context(void *context) {
    pthread_barrier_wait(&together);
    takt_context_enter(*(takt_context *)context);
    for (int i = 0; i < 100; i++)
        one_call(NULL);
    takt_context_leave();
    return NULL;
}

static void handed_over(void) {
    TAKT_SCOPE("solve");
    takt_context context = takt_context_get();
    run_team(work_in_context, &context);
}

static void *exit_inside(void *unused) {
    TAKT_BEGIN("left");
    one_call(NULL);
    pthread_exit(unused);
}

static void *block_inside(void *unused) {
    TAKT_BEGIN("left");
    one_call(NULL);
    pthread_barrier_wait(&together);
    for (;;)
        pause();
    return unused;
}

static void exits(void) {
    run_thread(exit_inside, NULL);
    run_thread(one_call, NULL);
}

static void cancelled(void) {
    pthread_barrier_init(&together, NULL, 2);
    pthread_t thread = start_thread(block_inside, NULL);
    pthread_barrier_wait(&together);
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0);
    run_thread(one_call, NULL);
}

/* takt opens files and writes a warning here, and must not act on the request while it does. */
static void *cancel_self(void *unused) {
    pthread_cancel(pthread_self());
    takt_end("stray");
    one_call(NULL);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    return unused;
}

static void cancel_pending(void) {
    void *result;
    CHECK(pthread_join(start_thread(cancel_self, NULL), &result) == 0 && !result);
    run_thread(one_call, NULL);
}

static void *outlive_main(void *main_thread) {
    pthread_join(*(pthread_t *)main_thread, NULL);
    return one_call(NULL);
}

static void main_leaves_first(void) {
    static pthread_t self;
    self = pthread_self();
    one_call(NULL);
    start_thread(outlive_main, &self);
    pthread_exit(NULL);
}

static atomic_long finished;
static atomic_bool stopping;

static void *keep_calling(void *unused) {
    while (!stopping) {
        TAKT_SCOPE("outer");
        one_call(NULL);
        finished++;
    }
    return unused;
}

static void detached_at_exit(void) {
    pthread_detach(start_thread(keep_calling, NULL));
    while (finished < 1000)
        sched_yield();
    exit(7);
}

static void *call_then_settle(void *unused) {
    keep_calling(NULL);
    pthread_barrier_wait(&together);
    pthread_barrier_wait(&together);
    for (int i = 0; i < 100; i++)
        one_call(NULL);
    return unused;
}

/* Only what follows the last reset is certain. */
static void switched_while_busy(void) {
    pthread_barrier_init(&together, NULL, 3);
    pthread_t pair[] = {start_thread(call_then_settle, NULL), start_thread(call_then_settle, NULL)};
    for (int i = 0; i < 3000 || finished < 100000; i++) {
        takt_enable(i % 2);
        if (i % 7 == 0)
            takt_reset();
    }
    stopping = true;
    pthread_barrier_wait(&together);
    takt_enable(true);
    takt_reset();
    pthread_barrier_wait(&together);
    pthread_join(pair[0], NULL);
    pthread_join(pair[1], NULL);
}

static void changes_cpu(void) {
    cpu_set_t allowed, seen;
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    one_call(NULL);
    CHECK(sched_getaffinity(0, sizeof seen, &seen) == 0 && CPU_EQUAL(&seen, &allowed));
    for (int moves = 0, cpu = 0; moves < 20; cpu = (cpu + 1) % CPU_SETSIZE) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        TAKT_SCOPE("move");
        CPU_ZERO(&seen);
        CPU_SET(cpu, &seen);
        CHECK(sched_setaffinity(0, sizeof seen, &seen) == 0);
        moves++;
    }
}

SCENARIOS(SCENARIO(first_call_together), SCENARIO(short_lives), SCENARIO(handed_over),
          SCENARIO(exits), SCENARIO(cancelled), SCENARIO(cancel_pending),
          SCENARIO(main_leaves_first), SCENARIO(detached_at_exit), SCENARIO(switched_while_busy),
          SCENARIO(changes_cpu))
