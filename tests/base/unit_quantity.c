#include "base/compiler.h"
#include "base/quantity.h"
#include "unit.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    REFUSED = -1
};

static void check(const char *text, enum quantity kind, int64_t expected) {
    int64_t value;
    if (!quantity_parse(text, kind, &value))
        value = REFUSED;
    if (value != expected)
        fail_msg("'%s' gives %" PRId64 ", not %" PRId64, text, value, expected);
}

TEST(spellings) {
    check(" 1.5M ", QUANTITY_COUNT, 1500000);
    check("9223372036854775807", QUANTITY_COUNT, INT64_MAX);
    check("4 KiB", QUANTITY_BYTES, 4096);
    check(".5gb", QUANTITY_BYTES, 1 << 29);
    check("0.01 s", QUANTITY_DURATION, 10000000);
    check("3\xc2\xb5s", QUANTITY_DURATION, 3000);
    check("0", QUANTITY_DURATION, 0);
    check("5", QUANTITY_PERCENT, 50000);
    check("0.5 %", QUANTITY_PERCENT, 5000);
    check("+5\xc2\xa0%\r", QUANTITY_PERCENT, 50000);
    check("5\xe2\x80\xaf%", QUANTITY_PERCENT, 50000);
    check("1e6", QUANTITY_COUNT, 1000000);
    check("2.5E+03", QUANTITY_COUNT, 2500);
    check("1000.0", QUANTITY_COUNT, 1000);
    check("1e-2s", QUANTITY_DURATION, 10000000);
    check("2 Seconds", QUANTITY_DURATION, 2000000000);
    check("1.5 kHz", QUANTITY_RATE, 1500);
}

TEST(mistakes) {
    const char *const never[] = {"",
                                 ".",
                                 "k",
                                 "-1",
                                 "1,5",
                                 "1.2.3",
                                 "1e",
                                 "1e-",
                                 "1e99",
                                 "1e-99",
                                 "1e100",
                                 "0x10",
                                 "1 2",
                                 "1kk",
                                 "9223372036854775808",
                                 "999999999999999999999999h",
                                 "1000000000000000000000000000000000000000000"};
    for (size_t i = 0; i < COUNT_OF(never); i++)
        for (enum quantity kind = QUANTITY_COUNT; kind <= QUANTITY_RATE; kind++)
            check(never[i], kind, REFUSED);
    check("1.5", QUANTITY_COUNT, REFUSED);
    check("10", QUANTITY_DURATION, REFUSED);
    check("10ms", QUANTITY_BYTES, REFUSED);
    check("1m", QUANTITY_DURATION, REFUSED);
    check("1.000", QUANTITY_COUNT, REFUSED);
    check("4.096", QUANTITY_BYTES, REFUSED);
    check("0.5ns", QUANTITY_DURATION, REFUSED);
    check("0.00001%", QUANTITY_PERCENT, REFUSED);
}

TEST(what_is_written_reads_back) {
    char text[QUANTITY_SIZE];
    assert_string_equal(quantity_format(64 << 20, QUANTITY_BYTES, text), "64MiB");
    assert_string_equal(quantity_format(10000000, QUANTITY_DURATION, text), "10ms");
    assert_string_equal(quantity_format(500, QUANTITY_PERCENT, text), "0.05%");
    for (int i = 0; i < 20000; i++) {
        enum quantity kind = (enum quantity)random_below(QUANTITY_RATE + 1);
        int64_t value = (int64_t)(random_word() >> (1 + random_below(63)));
        value -= value % (random_below(2) ? 1000 : 1024) * (int64_t)random_below(2);
        check(quantity_format(value, kind, text), kind, value);
    }
}

TEST(random_amounts) {
    static const struct {
        enum quantity kind;
        const char *unit;
        int64_t scale;
    } units[] = {{QUANTITY_COUNT, "k", 1000},
                 {QUANTITY_BYTES, "MB", 1 << 20},
                 {QUANTITY_BYTES, " TiB", INT64_C(1) << 40},
                 {QUANTITY_DURATION, "us", 1000},
                 {QUANTITY_DURATION, " min", 60000000000},
                 {QUANTITY_PERCENT, "%", 10000}};
    for (int i = 0; i < 50000; i++) {
        uint64_t thousandths = random_word() >> random_below(64);
        size_t pick = random_below(COUNT_OF(units));
        char text[64];
        snprintf(text, sizeof text, "%" PRIu64 ".%03" PRIu64 "%s", thousandths / 1000,
                 thousandths % 1000, units[pick].unit);
        __int128 exact = (__int128)thousandths * units[pick].scale / 1000;
        check(text, units[pick].kind, exact > INT64_MAX ? REFUSED : (int64_t)exact);
    }
}

TEST(words) {
    assert_int_equal(choice_parse(" JSON\n", "text|csv|json"), 2);
    assert_int_equal(choice_parse("cs", "text|csv|json"), -1);
    assert_int_equal(choice_parse("text|csv", "text|csv|json"), -1);
    int64_t value;
    assert_true(switch_parse("Yes", &value) && value == 1);
    assert_true(switch_parse("off", &value) && value == 0);
    assert_false(switch_parse("2", &value));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(spellings), cmocka_unit_test(mistakes),
                                       cmocka_unit_test(random_amounts), cmocka_unit_test(words),
                                       cmocka_unit_test(what_is_written_reads_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
