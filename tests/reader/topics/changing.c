/* Repeats its steps for three seconds, and may change on the way. */
#include "sample_burn.h"
#include "scenario.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    LENGTH_US = 3000000
};

INLINED void spin(long us) {
    for (long end = clock_us(CLOCK_MONOTONIC) + us; clock_us(CLOCK_MONOTONIC) < end;)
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
    STAY();
}

static void run(void (*step)(long age_us)) {
    long began = clock_us(CLOCK_MONOTONIC);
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

COURSE(steady, (relax(5000), remesh(2000)))
COURSE(slower, (relax(5000), remesh(IS_LATE(age) ? 9000 : 1000)))
COURSE(blocks, (relax(5000), IS_LATE(age) ? checkpoint(8000) : remesh(0)))
COURSE(drifts, (relax(4000), remesh(500 + age / 300)))
COURSE(phases, IS_LATE(age) ? remesh(5000) : relax(5000))

SCENARIOS(SCENARIO(steady), SCENARIO(slower), SCENARIO(blocks), SCENARIO(drifts), SCENARIO(phases))
