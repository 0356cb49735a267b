/* Calls a region of known, varying length, and prints its true total: known PATTERN SEED MS.
 *
 * Each call spins until its length has passed, and notes how long that really took, so the truth
 * includes whatever interrupted it. */
#include "floor.h"
#include "gauge.h"

#include <math.h>
#include <takt/takt.h>

static unsigned short seed[3];

static double uniform(long call, bool is_late) {
    (void)call, (void)is_late;
    return 100 + 800 * erand48(seed);
}

static double periodic(long call, bool is_late) {
    (void)is_late;
    return call % 64 ? 200 : 5000;
}

static double skewed(long call, bool is_late) {
    (void)call, (void)is_late;
    return fmin(200 / sqrt(erand48(seed)), 1e6);
}

static double turning(long call, bool is_late) {
    (void)call;
    return is_late ? 1e6 : 200;
}

static const struct {
    const char *name;
    double (*length_ns)(long call, bool is_late);
} patterns[] = {
    {"uniform", uniform}, {"periodic", periodic}, {"skewed", skewed}, {"turning", turning}};

static double ticks_to_a_ns(void) {
    long began = now_ns();
    uint64_t first = counter_value();
    while (now_ns() - began < 20000000)
        continue;
    return (double)(counter_value() - first) / (double)(now_ns() - began);
}

int main(int argc, char **argv) {
    size_t which = 0;
    size_t count = sizeof patterns / sizeof *patterns;
    while (argc == 4 && which < count && strcmp(argv[1], patterns[which].name) != 0)
        which++;
    if (argc != 4 || which == count)
        fail("usage", "known uniform|periodic|skewed|turning SEED MS");
    seed[2] = (unsigned short)positive(argv[2]);
    double run_ns = 1e6 * (double)positive(argv[3]);
    double rate = ticks_to_a_ns();
    double planned_ns = 0;
    uint64_t spent = 0;
    long calls = 0;
    for (; planned_ns < run_ns; calls++) {
        double length_ns = patterns[which].length_ns(calls, 2 * planned_ns > run_ns);
        uint64_t length = (uint64_t)(length_ns * rate);
        planned_ns += length_ns;
        TAKT_SCOPE("known");
        uint64_t began = counter_value();
        while (counter_value() - began < length)
            continue;
        /* Read anew: leaving a loop of random length is a mispredicted jump, inside the region. */
        uint64_t left = counter_value();
        uint64_t last = counter_value();
        /* One reading's worth of the first and the last lies outside the span between them. */
        spent += (last - began) + (last - left);
    }
    printf("{\"calls\": %ld, \"total_ns\": %.0f}\n", calls, (double)spent / rate);
    return 0;
}
