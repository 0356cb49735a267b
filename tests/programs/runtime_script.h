/* What the programs for task runtimes share: a made-up clock, and a graph that is read from stdin.
 *
 * Each thread has a clock of its own, which only spend() moves. With TAKT_CLOCK=monotonic a task's
 * time is then exact, and so is the length of a path, whatever the schedule. */
#pragma once

#include "scenario.h"

#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static _Thread_local int64_t spent_ns;

__attribute__((no_sanitize("address", "thread", "undefined"))) int
clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock != CLOCK_MONOTONIC || !getenv("TAKT_CLOCK"))
        return (int)syscall(SYS_clock_gettime, clock, time);
    *time = (struct timespec){1000 + spent_ns / 1000000000, spent_ns % 1000000000};
    return 0;
}

static void spend(int64_t ns) {
    spent_ns += ns;
}

enum {
    DATA = 8,
    MOST_STEPS = 1000
};

/* A task, or a wait for all tasks if it takes no time. A datum of -1 is none. */
struct step {
    int ns;
    int reads[2];
    int writes;
    int commutes;
};

static struct step steps[MOST_STEPS];

static int read_steps(void) {
    int count = 0;
    for (struct step *step = steps; count < MOST_STEPS; step++, count++)
        if (scanf("%d %d %d %d %d", &step->ns, &step->reads[0], &step->reads[1], &step->writes,
                  &step->commutes) != 5)
            break;
    return count;
}
