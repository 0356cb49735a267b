#include "base/format.h"
#include "unit.h"

#include <inttypes.h>
#include <stdio.h>

#define EVERYTHING "%s: %d%% %u %03" PRId64 " %zu %016" PRIx64 " %x %ld."

static uint64_t any_number(void) {
    uint64_t word = random_word();
    uint64_t edges[] = {0, word, word >> random_below(64), -(word >> random_below(64)), 1ULL << 63};
    return edges[random_below(COUNT_OF(edges))];
}

TEST(agrees_with_snprintf_at_every_size) {
    for (int i = 0; i < 50000; i++) {
        char ours[160];
        char libcs[160];
        uint64_t a = any_number();
        uint64_t b = any_number();
        size_t size = 1 + random_below(sizeof ours);
        const char *text = i % 2 ? "100%s" : "";
        format_text(ours, size, EVERYTHING, text, (int)a, (unsigned)b, (int64_t)b, (size_t)a, b,
                    (unsigned)a, (long)a);
        assert_true(snprintf(libcs, size, EVERYTHING, text, (int)a, (unsigned)b, (int64_t)b,
                             (size_t)a, b, (unsigned)a, (long)a) > 0);
        assert_string_equal(ours, libcs);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_snprintf_at_every_size)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
