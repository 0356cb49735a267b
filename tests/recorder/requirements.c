/* Scenarios for test_requirements.py. The clock is made up, but CPU time is real. */
#include "report_clock.h"
#include "scenario.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <takt/takt.h>
#include <unistd.h>

enum {
    MS = 1000000,
    RULES = 40
};

static atomic_int polls[RULES];
static atomic_bool wanted;

static bool count_poll(void *count) {
    return ++*(atomic_int *)count && count == &polls[0] && wanted;
}

static void await_polls(int count) {
    for (int waited = 0; polls[RULES - 1] < count; waited++)
        CHECK(waited < 200000), usleep(1000);
    for (int i = 0; i < RULES; i++)
        CHECK(polls[i] == count);
}

static void rules(void) {
    for (int i = 0; i < RULES; i++)
        CHECK(takt_sample_add_rule("rule", count_poll, count_poll, &polls[i]) == 0);
    CHECK(takt_sample_monitor(true) == 0);
    for (int round = 1; round <= 3; round++) {
        await_polls(round);
        pass(10 * MS - 1);
        usleep(15000);
        await_polls(round);
        wanted = true;
        pass(1);
    }
    await_polls(4);
    CHECK(takt_sample_monitor(false) == 0);
}

static void readings(void) {
    takt_sample_reading(0.25, 0.5, 0.75);
    pass(7);
    takt_sample_reading(1, 1, 0);
    takt_reading kept[3];
    CHECK(takt_sample_history(kept, 3) == 2 && !takt_sample_is_active());
    CHECK(kept[1].time_ns - kept[0].time_ns == 7);
    CHECK(kept->utilisation == 0.25 && kept->bandwidth == 0.5 && kept->efficiency == 0.75);
}

static long cpu_ms(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000;
}

#define BURN(n)                                                                                    \
    static __attribute__((noinline)) void burn_##n(void) {                                         \
        uint64_t value = 1;                                                                        \
        for (long end = cpu_ms() + 20 + 4L * (n); cpu_ms() < end;)                                 \
            for (int i = 0; i < 500000; i++) {                                                     \
                value *= 1001 + 2 * (n);                                                           \
                __asm__ volatile("" : "+r"(value));                                                \
            }                                                                                      \
    }
BURN(1)
BURN(2)
BURN(3)
BURN(4)
BURN(5)
BURN(6)
BURN(7)

static void seven_functions(void) {
    takt_sample_start("other");
    burn_1();
    takt_sample_stop();
    takt_sample_start("wide");
    burn_2(), burn_7(), burn_1(), burn_4(), burn_6(), burn_3(), burn_5();
    pass(40 * MS);
    takt_sample_stop();
}

static void timing_errors(void) {
    cpu_set_t before;
    cpu_set_t after;
    CHECK(sched_getaffinity(0, sizeof before, &before) == 0);
    pass(100 * MS);
    for (int i = 0; i < 3; i++) {
        TAKT_SCOPE("backwards");
        pass(-5);
    }
    CHECK(sched_getaffinity(0, sizeof after, &after) == 0 && CPU_EQUAL(&before, &after));
    printf("%d\n", CPU_COUNT(&after));
}

static void restart(void) {
    takt_begin("earlier");
    pass(50 * MS);
    takt_end("stray");
    takt_enable(false);
    takt_reset();
    takt_enable(true);
    takt_begin("later");
    pass(3 * MS);
    takt_end("later");
    pass(MS);
    takt_enable(false);
    pass(20 * MS);
    const takt_report_options json = {.size = sizeof json, .format = TAKT_FORMAT_JSON};
    CHECK(takt_report_print(stdout, &json) == 0);
}

SCENARIOS(SCENARIO(rules), SCENARIO(readings), SCENARIO(seven_functions), SCENARIO(timing_errors),
          SCENARIO(restart))
