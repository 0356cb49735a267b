/* Knows nothing of takt. It has threads and a child, and runs until its input ends. Then it says
 * whether anything has disturbed it. */
#include "sample_burn.h"
#include "scenario.h"

#include <poll.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool has_ended;

APART static void larger(void) {
    BURN(3);
}

APART static void smaller(void) {
    BURN(1);
}

APART static void *work(void *unused) {
    while (!__atomic_load_n(&has_ended, __ATOMIC_RELAXED)) {
        larger();
        smaller();
    }
    return unused;
}

APART static void await_input(void) {
    CHECK(poll(&(struct pollfd){0, POLLIN, 0}, 1, -1) == 1); /* A signal or a stop would end it. */
}

APART static void in_child(void) {
    await_input();
    _exit(0);
}

static void busy(void) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    BURN(100); /* No profile may have this. */
    pid_t child = fork();
    if (!child) {
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        in_child();
    }
    pthread_t worker = start_thread(work, NULL);
    puts("ready");
    fflush(stdout);
    await_input();
    __atomic_store_n(&has_ended, true, __ATOMIC_RELAXED);
    int status;
    CHECK(pthread_join(worker, NULL) == 0 && wait(&status) == child && !status);
    puts("undisturbed");
}

static void undumpable(void) {
    prctl(PR_SET_DUMPABLE, 0);
    puts("ready");
    fflush(stdout);
    await_input();
}

SCENARIOS(SCENARIO(busy), SCENARIO(undumpable))
