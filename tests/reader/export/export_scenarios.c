/* Runs for the exports' tests. */
#include "scenario.h"

#include <signal.h>
#include <stdint.h>
#include <sys/wait.h>
#include <takt/takt.h>
#include <time.h>
#include <unistd.h>

static void pause_for(long microseconds) {
    struct timespec left = {.tv_nsec = 1000 * microseconds};
    while (nanosleep(&left, &left) != 0) {
    }
}

/* The pauses keep events from having the same time, at which speedscope guesses their order. */
static void call(const char *name, void (*inside)(void)) {
    takt_begin(name);
    pause_for(10);
    if (inside)
        inside();
    takt_end(name);
    pause_for(10);
}

static void count_flop(void) {
    takt_counter_add(takt_counter_get("flop"), 10);
}

static void solve(void) {
    takt_counter_add(takt_counter_get("flop"), 1);
    for (int i = 0; i < 3; i++)
        call("sweep", count_flop);
    takt_mark("converged");
}

static void *worker(void *name) {
    pthread_setname_np(pthread_self(), name);
    call("solve", solve);
    return NULL;
}

static void solver(void) {
    takt_counter_add(takt_counter_get("read_bytes"), INT64_C(1) << 40);
    takt_counter_add(takt_counter_get("balance"), -7);
    call("solve", solve);
    pthread_t first = start_thread(worker, "left");
    run_thread(worker, "right");
    CHECK(pthread_join(first, NULL) == 0);
    call("sweep", NULL);
}

static void *renamer(void *unused) {
    call("before", NULL);
    pthread_setname_np(pthread_self(), "\"a\"\n\xff");
    call("after", NULL);
    return unused;
}

static void renamed(void) {
    run_thread(renamer, NULL);
}

/* Each argument names an outer region, an inner one, a mark and a counter. */
static void names(void) {
    for (char **name = arguments; *name; name++) {
        takt_begin(*name);
        pause_for(10);
        takt_mark(*name);
        takt_counter_add(takt_counter_get(*name), 1 + (name - arguments));
        call(*name, NULL);
        takt_end(*name);
        pause_for(10);
    }
}

static void sleep_long(void) {
    pause_for(20000);
}

static void stages(void) {
    call("first", NULL);
    takt_mark("early");
    call("long", sleep_long);
    takt_mark("late");
    call("last", NULL);
}

static void family(void) {
    call("parent", count_flop);
    pid_t child = fork();
    if (child == 0) {
        call("child", count_flop);
        exit(0);
    }
    CHECK(waitpid(child, NULL, 0) == child);
    execl("/proc/self/exe", "export_scenarios", "names", "replaced", NULL);
    CHECK(!"exec");
}

static void killed(void) {
    takt_begin("outer");
    call("inner", NULL);
    raise(SIGKILL);
}

static void many(void) {
    for (long left = number_argument(0); left > 0; left--) {
        TAKT_SCOPE("step");
    }
}

/* Names that do not repeat, so that no format can make them small. */
static void wide(void) {
    for (uint64_t i = 0, count = (uint64_t)number_argument(0); i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "%llx", (unsigned long long)i * 0x9e3779b97f4a7c15ULL);
        takt_begin(name);
        takt_end(name);
    }
}

SCENARIOS(SCENARIO(solver), SCENARIO(renamed), SCENARIO(names), SCENARIO(stages), SCENARIO(family),
          SCENARIO(killed), SCENARIO(many), SCENARIO(wide))
