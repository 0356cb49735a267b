/* Busy regions under a budget, on the real clock, with real beats and samples. */
#include "scenario.h"

#include <errno.h>
#include <fenv.h>
#include <sys/wait.h>
#include <takt/takt.h>
#include <unistd.h>

__attribute__((noinline)) void inside_only(void) {
    for (volatile int i = 0; i < 50; i++)
        continue;
}

__attribute__((noinline)) void outside_only(void) {
    for (volatile int i = 0; i < 51; i++)
        continue;
}

static void *busy(void *unused) {
    takt_counter *items = takt_counter_get("items");
    long calls = number_argument(0);
    feclearexcept(FE_ALL_EXCEPT);
    errno = EDOM;
    TAKT_BEGIN("loop");
    for (long i = 0; i < calls; i++) {
        TAKT_BEGIN("tiny");
        inside_only();
        takt_counter_add(items, 1);
        TAKT_END("tiny");
        outside_only();
    }
    TAKT_END("loop");
    CHECK(errno == EDOM && !fetestexcept(FE_ALL_EXCEPT));
    return unused;
}

/* The second round of threads takes over trees that are thinned already. */
static void threads(void) {
    for (int round = 0; round < 2; round++) {
        pthread_t other = start_thread(busy, NULL);
        run_thread(busy, NULL);
        CHECK(pthread_join(other, NULL) == 0);
    }
}

static void forking(void) {
    busy(NULL);
    pid_t child = fork();
    busy(NULL);
    int status = 0;
    CHECK(!child || (waitpid(child, &status, 0) == child && status == 0));
}

SCENARIOS(SCENARIO(threads), SCENARIO(forking))
