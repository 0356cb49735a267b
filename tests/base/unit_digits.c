/* The start-up's own conversions, against the C library's. */
#include "base/digits.h"
#include "unit.h"

#include <inttypes.h>
#include <stdio.h>

TEST(agrees_with_printf) {
    for (int i = 0; i < 100000; i++) {
        uint64_t value = i < 1002 ? (uint64_t)i : random_word() >> random_below(64);
        char own[64];
        char wanted[64];
        char *end = digits_put(digits_put_hex(own, value), (uint32_t)value);
        int length =
            snprintf(wanted, sizeof wanted, "%016" PRIx64 "%" PRIu32, value, (uint32_t)value);
        assert_string_equal(own, wanted);
        assert_ptr_equal(end, own + length);
        snprintf(wanted, sizeof wanted, "%" PRIu64 " 7", value);
        assert_int_equal(digits_read(wanted), value);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_printf)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
