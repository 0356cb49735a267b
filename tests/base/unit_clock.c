#include "base/os/clock.h"
#include "unit.h"

TEST(trusts_the_kernels_choice) {
    assert_true(clock_counter_trusted("tsc\n", "", false));
    assert_true(clock_counter_trusted("arch_sys_counter\n", "", false));
    assert_false(clock_counter_trusted("", "", true));
    assert_false(clock_counter_trusted("tsc-early\n", "tsc-early hpet \n", true));
}

TEST(trusts_a_guests_counter_only_if_invariant_and_available) {
    assert_true(clock_counter_trusted("kvm-clock\n", "kvm-clock tsc acpi_pm \n", true));
    assert_false(clock_counter_trusted("kvm-clock\n", "kvm-clock tsc acpi_pm \n", false));
    assert_false(clock_counter_trusted("hpet\n", "hpet acpi_pm \n", true));
    assert_false(clock_counter_trusted("hyperv_clocksource_tsc_page\n",
                                       "hyperv_clocksource_tsc_page\n", true));
}

TEST(a_wish_is_kept) {
    assert_int_equal(clock_choose(CLOCK_KIND_MONOTONIC), CLOCK_KIND_MONOTONIC);
    assert_int_equal(clock_choose(CLOCK_KIND_COUNTER), CLOCK_KIND_COUNTER);
    assert_int_not_equal(clock_choose(CLOCK_KIND_AUTO), CLOCK_KIND_AUTO);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trusts_the_kernels_choice),
        cmocka_unit_test(trusts_a_guests_counter_only_if_invariant_and_available),
        cmocka_unit_test(a_wish_is_kept)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
