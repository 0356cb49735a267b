#include "base/random.h"
#include "unit.h"

#include <math.h>

enum {
    DRAWS = 400000
};

/* Five standard deviations of a count, and the error of the logarithm. */
static void check_count(double seen, double chance) {
    double expected = DRAWS * chance;
    if (fabs(seen - expected) > 5 * sqrt(expected * (1 - chance)) + 0.001 * expected)
        fail_msg("%g draws where %g were expected", seen, expected);
}

TEST(exponentials_have_their_tail) {
    for (int tenths = 1; tenths < 90; tenths += 7) {
        uint64_t random = random_word();
        int above = 0;
        for (int i = 0; i < DRAWS; i++)
            above += random_exponential(&random) * 10 > (uint64_t)tenths * RANDOM_ONE;
        check_count(above, exp(-tenths / 10.0));
    }
}

TEST(failures_are_geometric) {
    for (uint32_t odds = 2; odds <= 256; odds += (odds + 1) / 2) {
        uint64_t random = odds;
        int none = 0;
        int many = 0;
        double sum = 0;
        for (int i = 0; i < DRAWS; i++) {
            uint64_t failures = random_failures(&random, odds);
            none += !failures;
            many += failures >= odds;
            sum += (double)failures + 1;
        }
        check_count(none, 1.0 / odds);
        check_count(many, pow(1 - 1.0 / odds, odds));
        assert_true(fabs(sum / DRAWS / odds - 1) < 5 / sqrt(DRAWS));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(exponentials_have_their_tail),
                                       cmocka_unit_test(failures_are_geometric)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
