/* Repeats its steps for three seconds, and may change on the way.
 *
 * Each part ends at a planned moment, and no step is a multiple of the kernel's tick. Otherwise a
 * busy machine would stretch the short parts, and so really change their shares. */
#include "sample_burn.h"
#include "scenario.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    LENGTH_US = 3000000
};

static long planned_us;

INLINED void spin(long us) {
    for (planned_us += us; clock_us(CLOCK_MONOTONIC) < planned_us;)
        for (volatile int turn = 0; turn < 2000; turn++)
            continue;
}

APART static void relax(long us) {
    spin(us);
}

APART static void remesh(long us) {
    spin(us);
}

APART static void checkpoint(long us) {
    static char block[100000];
    int fd = open("/dev/null", O_WRONLY);
    CHECK(write(fd, block, sizeof block) > 0 && close(fd) == 0);
    usleep((useconds_t)us);
    planned_us = clock_us(CLOCK_MONOTONIC);
    STAY();
}

static void run(void (*step)(long age_us)) {
    long began = planned_us = clock_us(CLOCK_MONOTONIC);
    for (long age; (age = clock_us(CLOCK_MONOTONIC) - began) < LENGTH_US;)
        step(age);
}

#define IS_LATE(age) ((age) > 2 * LENGTH_US / 3)
#define COURSE(name, work)                                                                         \
    static void step_##name(long age) {                                                            \
        (void)age;                                                                                 \
        work;                                                                                      \
        STAY();                                                                                    \
    }                                                                                              \
    static void name(void) {                                                                       \
        run(step_##name);                                                                          \
    }

COURSE(steady, (relax(5300), remesh(2070)))
COURSE(slower, (relax(5300), remesh(IS_LATE(age) ? 9630 : 1070)))
COURSE(blocks, (relax(5000), IS_LATE(age) ? checkpoint(8000) : remesh(0)))
COURSE(drifts, (relax(4000), remesh(500 + age / 300)))
COURSE(phases, IS_LATE(age) ? remesh(5000) : relax(5000))

SCENARIOS(SCENARIO(steady), SCENARIO(slower), SCENARIO(blocks), SCENARIO(drifts), SCENARIO(phases))
