/* The parts of the CUDA adapter that need no CUDA. */
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "../../../adapters/gpu/busy.c"
#include "../../../adapters/gpu/origins.c"
/* NOLINTEND(bugprone-suspicious-include) */
#include "unit.h"

#include <stdbool.h>

static struct busy measured;

static void add(int64_t start, int64_t end) {
    assert_true(busy_add(&measured, start, end, INT64_MIN));
}

TEST(busy_time_agrees_with_painting_each_nanosecond) {
    for (int round = 0; round < 40; round++) {
        bool painted[24000] = {0};
        int64_t total = 0;
        int64_t first = INT64_MAX;
        int64_t last = 0;
        busy_clear(&measured);
        for (size_t longest = 1 + random_below(20), left = 3000; left--;) {
            int64_t start = (int64_t)random_below(20000);
            int64_t end = start + (int64_t)random_below(random_below(300) ? longest : 4000);
            for (int64_t at = start; at < end; painted[at++] = true)
                total += !painted[at];
            first = MIN(first, start);
            last = MAX(last, end);
            add(start, end);
            assert_int_equal(measured.total, total);
            assert_int_equal(measured.first, first);
            assert_int_equal(measured.last, last);
        }
    }
}

TEST(busy_time_is_exact_when_one_stream_lags_by_half_a_million) {
    const int64_t many = 500000;
    busy_clear(&measured);
    for (int64_t i = 0; i < many; i++)
        add(20 * i + 1, 20 * i + 4);
    for (int64_t i = 0; i < many; i++)
        add(20 * i + (i % 2 ? 2 : 11), 20 * i + (i % 2 ? 6 : 15));
    assert_int_equal(measured.total, 6 * many);
}

TEST(settled_time_is_forgotten_and_a_kernel_that_outlasts_it_still_fills_it) {
    const int64_t many = 500000;
    busy_clear(&measured);
    for (int64_t i = 0; i < many; i++)
        assert_true(busy_add(&measured, 20 * i + 1, 20 * i + 4, 20 * i));
    assert_int_equal(measured.total, 3 * many);
    assert_in_range(measured.count, 1, BUSY_LEAST_BLOCKS + 1);
    add(0, 20 * many);
    assert_int_equal(measured.total, 20 * many);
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
        cmocka_unit_test(busy_time_is_exact_when_one_stream_lags_by_half_a_million),
        cmocka_unit_test(settled_time_is_forgotten_and_a_kernel_that_outlasts_it_still_fills_it),
        cmocka_unit_test(the_latest_origins_are_kept_however_the_ids_are_spaced)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
