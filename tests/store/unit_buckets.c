#include "store/buckets.h"
#include "unit.h"

#include <math.h>

static void check(uint64_t ticks) {
    unsigned bucket = bucket_of(ticks);
    assert_in_range(bucket, 0, ALL_BUCKETS - 1);
    assert_in_range(bucket_of(ticks + 1) - bucket, 0, 1);
    assert_int_equal(bucket < DENSE_BUCKETS, ticks <= LONGEST_DENSE);
    if (ticks <= LONGEST_DENSE)
        assert_int_equal(biased_bucket_of((uint32_t)ticks + BUCKET_BIAS), bucket + BUCKET_OFFSET);
    double error = fabs(bucket_middle(bucket) - (double)ticks);
    if (error > 0.5 && error > 0.032 * (double)ticks)
        fail_msg("%g ticks are taken for %g", (double)ticks, bucket_middle(bucket));
}

TEST(short_durations) {
    for (uint64_t ticks = 0; ticks < 100000; ticks++)
        check(ticks);
}

TEST(edges_of_every_bucket) {
    for (unsigned shift = 1; shift < 59; shift++)
        for (uint64_t top = 16; top < 32; top++) {
            uint64_t first = (top << shift) - BUCKET_BIAS;
            check(first - 1);
            check(first);
            assert_int_equal(bucket_of(first), bucket_of(first - 1) + 1);
        }
    check(INT64_MAX);
}

TEST(random_durations) {
    for (int i = 0; i < 200000; i++)
        check(random_word() >> (1 + random_below(63)));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(short_durations),
                                       cmocka_unit_test(edges_of_every_bucket),
                                       cmocka_unit_test(random_durations)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
