/* A solver that two rules watch, and that also samples every 100th iteration itself.
 *
 *     cc -O2 monitored.c -o monitored $(pkg-config --cflags --libs takt)
 *     takt run --sample phases --sample-log -- ./monitored
 */
#include <takt/takt.h>

#include <stdatomic.h>
#include <stdio.h>

enum {
    ITERATIONS = 2000,
    SIZE = 200000
};

/* The rules run on takt's thread, so what they read is atomic. */
static atomic_int iteration;
static _Atomic double error = 1;

static bool error_is_high(void *data) {
    (void)data;
    return error > 0.1;
}

static bool error_is_low(void *data) {
    (void)data;
    return error < 0.01;
}

static bool has_reached_1000(void *data) {
    (void)data;
    return iteration >= 1000;
}

static bool has_passed_1500(void *data) {
    (void)data;
    return iteration > 1500;
}

/* Moves every value towards 1, and returns the mean distance that is left. */
static __attribute__((noinline)) double relax(void) {
    static double values[SIZE];
    double left = 0;
    for (int i = 0; i < SIZE; i++) {
        values[i] += (1 - values[i]) / 200;
        left += (1 - values[i]) / SIZE;
    }
    return left;
}

int main(void) {
    takt_sample_add_rule("High error", error_is_high, error_is_low, NULL);
    takt_sample_add_rule("Iterations 1000 to 1500", has_reached_1000, has_passed_1500, NULL);
    takt_sample_monitor(true);
    for (; iteration < ITERATIONS; iteration++) {
        /* This takes over from a rule, which opens its phase again afterwards. */
        bool checkpoint = iteration % 100 == 0;
        if (checkpoint)
            takt_sample_start("Checkpoint");
        error = relax();
        if (checkpoint)
            takt_sample_stop();
    }
    takt_sample_monitor(false);
    printf("error %.2g after %d iterations\n", error, iteration);
    return 0;
}
