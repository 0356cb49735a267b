/* Many calls and many names. Each scenario prints how much its memory grew, in bytes. */
#include "scenario.h"

#include <takt/takt.h>

static long in_use(void) {
    return memory_figure("VmRSS:");
}

static void call(long times) {
    takt_counter *counter = takt_counter_get("n");
    while (times--) {
        TAKT_SCOPE("call");
        takt_counter_add(counter, 1);
    }
}

static void calls(void) {
    call(1000);
    long before = in_use();
    call(number_argument(0) - 1000);
    printf("%ld\n", in_use() - before);
}

/* Takes the number of names, and how often to call each. */
static void names(void) {
    TAKT_SCOPE("all");
    call(1000);
    long before = in_use();
    for (long i = 0, count = number_argument(0), times = number_argument(1); i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "name %ld", i);
        for (long j = 0; j < times; j++) {
            takt_begin(name);
            takt_end(name);
        }
    }
    call(1000);
    printf("%ld\n", in_use() - before);
}

SCENARIOS(SCENARIO(calls), SCENARIO(names))
