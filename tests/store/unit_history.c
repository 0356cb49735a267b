/* A history stays bounded, keeps all its time, and gives each stack its true share. */
#include "base/random.h"
#include "store/write/history.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define SECOND INT64_C(1000000000)
#define HOUR (3600 * SECOND)

enum {
    STACKS = 300,
    STEPS = 100000,
};

struct played {
    uint64_t size;
    size_t bins;
    int64_t bin_ns;
    uint64_t us;
    uint64_t read;
    uint64_t hot_us[3]; /* Of the first stack, in each third. */
    uint64_t third_us[3];
};

/* Stack 1 has a tenth of the time, and half of it in the last third. */
static struct played play(int64_t length_ns, uint64_t seed) {
    struct store *store = calloc(1, sizeof *store);
    struct chunk_list chunks = {0};
    assert_int_equal(store_open(store, NULL, &(struct process_header){0}), 0);
    struct history history = {store, &chunks, .origin_ns = 5 * SECOND};
    int64_t step_ns = length_ns / STEPS;
    for (int64_t step = 0; step < STEPS; step++) {
        int64_t from_ns = history.origin_ns + step * step_ns;
        bool is_hot = random_next(&seed) % 10 < (step < 2 * STEPS / 3 ? 1U : 5U);
        uint32_t entry = is_hot ? 1 : 2 + (uint32_t)(random_next(&seed) % STACKS);
        history_add_stack(&history, from_ns, from_ns + step_ns, entry, (uint16_t)entry,
                          (uint64_t)step_ns / 1000);
        history_add_gauges(&history, from_ns, from_ns + step_ns,
                           (uint64_t[GAUGES]){[GAUGE_READ] = 1001});
    }
    struct played played = {store->header->size, .bin_ns = history_bin_ns(&history)};
    for (size_t i = 0; i < HISTORY_BINS; i++) {
        const struct history_record *record = history.records[i / BINS_PER_RECORD];
        const struct history_bin *bin = record ? &record->bins[i % BINS_PER_RECORD] : NULL;
        if (!bin || !bin->shift)
            continue;
        size_t third = (size_t)((bin->start_ns - history.origin_ns) * 3 / length_ns);
        played.bins++;
        played.read += bin->gauges[GAUGE_READ];
        for (size_t slot = 0; slot < HISTORY_SLOTS; slot++) {
            played.us += slot_us(bin->weights[slot]);
            played.third_us[third] += slot_us(bin->weights[slot]);
            played.hot_us[third] += bin->entries[slot] == 1 ? slot_us(bin->weights[slot]) : 0;
        }
    }
    free(store);
    return played;
}

static void a_week_is_no_larger_than_an_hour(void **state) {
    (void)state;
    struct played hour = play(HOUR, 1);
    struct played week = play(168 * HOUR, 1);
    assert_true(week.size <= hour.size && hour.size < 200000);
    assert_in_range(week.bins, HISTORY_BINS / 2, HISTORY_BINS);
    assert_true(week.bin_ns < 2 * HOUR);
}

static void nothing_is_lost_and_shares_are_true(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        int64_t length_ns = SECOND * (int64_t)(seed * seed * seed * seed * seed);
        struct played played = play(length_ns, seed);
        assert_int_equal(played.us, length_ns / 1000);
        assert_int_equal(played.read, 1001 * STEPS);
        assert_in_range(100 * played.hot_us[0] / played.third_us[0], 8, 11);
        assert_in_range(100 * played.hot_us[2] / played.third_us[2], 47, 52);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_week_is_no_larger_than_an_hour),
                                       cmocka_unit_test(nothing_is_lost_and_shares_are_true)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
