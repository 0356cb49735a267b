/* The parts of the CUDA adapter that need no CUDA. */
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "../../../adapters/gpu/busy.c"
#include "../../../adapters/gpu/origins.c"
/* NOLINTEND(bugprone-suspicious-include) */
#include "unit.h"

#include <stdbool.h>

static struct busy measured;

static void start_afresh(void) {
    memset(&measured, 0, offsetof(struct busy, apart));
}

TEST(busy_time_agrees_with_painting_each_nanosecond) {
    for (int round = 0; round < 200; round++) {
        bool painted[1100] = {0};
        int64_t total = 0;
        int64_t first = INT64_MAX;
        int64_t last = 0;
        start_afresh();
        for (size_t longest = 1 + random_below(100), left = 60; left--;) {
            int64_t start = (int64_t)random_below(1000);
            int64_t end = start + (int64_t)random_below(longest);
            for (int64_t at = start; at < end; painted[at++] = true)
                total += !painted[at];
            first = MIN(first, start);
            last = MAX(last, end);
            busy_add(&measured, start, end);
            assert_int_equal(measured.total, total);
            assert_int_equal(measured.first, first);
            assert_int_equal(measured.last, last);
        }
    }
}

TEST(busy_time_stays_exact_when_old_intervals_are_forgotten) {
    const int64_t pairs = 3 * (int64_t)BUSY_ROOM;
    start_afresh();
    for (int64_t i = 0; i < pairs; i++) {
        busy_add(&measured, 20 * i + 11, 20 * i + 15);
        busy_add(&measured, 20 * i + 1, 20 * i + 4);
    }
    busy_add(&measured, 1, 4);
    assert_int_equal(measured.total, 7 * pairs);
    assert_int_equal(measured.last - measured.first, 20 * pairs - 6);
}

TEST(busy_time_stays_exact_when_runs_come_newest_first) {
    const int64_t run = BUSY_ROOM / 8;
    start_afresh();
    for (int64_t from = 7 * run; from >= 0; from -= run)
        for (int64_t i = from; i < from + run; i++)
            busy_add(&measured, 10 * i + 1, 10 * i + 4);
    busy_add(&measured, 80 * run - 8, 80 * run);
    assert_int_equal(measured.total, 3 * 8 * run + 6);
    assert_int_equal(measured.last - measured.first, 80 * run - 1);
}

TEST(the_latest_origins_are_kept_however_the_ids_are_spaced) {
    static const uint32_t strides[] = {1, 3, 1024};
    struct origin origin;
    uint32_t id = UINT32_MAX - 1000;
    for (size_t i = 0; i < COUNT_OF(strides); i++) {
        for (uint32_t n = 0; n < 2 * KEPT + 17; n++, id += strides[i])
            origins_put(id, &(struct origin){.node = ~id});
        for (uint32_t age = 1; age <= KEPT; age++) {
            assert_true(origins_get(id - age * strides[i], &origin));
            assert_int_equal(origin.node, ~(id - age * strides[i]));
        }
        assert_false(origins_get(id, &origin));
        assert_false(origins_get(id - (2 * KEPT + 17) * strides[i], &origin));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(busy_time_agrees_with_painting_each_nanosecond),
        cmocka_unit_test(busy_time_stays_exact_when_old_intervals_are_forgotten),
        cmocka_unit_test(busy_time_stays_exact_when_runs_come_newest_first),
        cmocka_unit_test(the_latest_origins_are_kept_however_the_ids_are_spaced)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
