/* Every trigger on a fake clock, against a fake of the one open phase. */
#include "unit.h"

#include "recorder/sample/triggers.c" /* NOLINT(bugprone-suspicious-include) */

#include <math.h>
#include <string.h>

#define HIGH "High Performance Period"
#define LOW "Low Efficiency Investigation"

static struct fake {
    uint64_t ticket;
    const char *name;
    uint64_t opened;
    const void *actor; /* The trigger that is being run. */
    const void *owner;
} fake;

uint64_t phase_open(const char *name, enum opener opener) {
    if (fake.ticket && opener == OPENER_TRIGGER)
        return 0;
    fake.name = name;
    fake.owner = fake.actor;
    return fake.ticket = ++fake.opened;
}

void phase_close(uint64_t ticket) {
    if (!ticket || ticket != fake.ticket)
        return;
    assert_ptr_equal(fake.owner, fake.actor);
    fake.ticket = 0;
}

uint64_t phase_ticket(void) {
    return fake.ticket;
}

#define assert_phase(expected) assert_string_equal(fake.ticket ? fake.name : "", expected)

static int start_idle(void **state) {
    (void)state;
    fake = (struct fake){0};
    return 0;
}

struct answers {
    bool start;
    bool stop;
    int starts_asked;
    int stops_asked;
};

static bool ask_start(void *data) {
    struct answers *answers = data;
    answers->starts_asked++;
    return answers->start;
}

static bool ask_stop(void *data) {
    struct answers *answers = data;
    answers->stops_asked++;
    return answers->stop;
}

static struct rule rule_of(struct answers *answers) {
    return (struct rule){.name = "rule", .start = ask_start, .stop = ask_stop, .data = answers};
}

static void poll_with(struct rule *rule, bool start, bool stop) {
    struct answers *answers = rule->data;
    answers->start = start;
    answers->stop = stop;
    rule_poll(rule);
}

TEST(s1_7_a_rule_asks_only_the_predicate_that_matters_and_rearms) {
    struct answers answers = {0};
    struct rule rule = rule_of(&answers);
    for (int round = 1; round <= 3; round++) {
        poll_with(&rule, false, true);
        assert_phase("");
        poll_with(&rule, true, false);
        assert_phase("rule");
        assert_int_equal(answers.stops_asked, 2 * round - 2);
        poll_with(&rule, false, false);
        assert_phase("rule");
        poll_with(&rule, false, true);
        assert_phase("");
        assert_int_equal(answers.starts_asked, 2 * round);
    }
    assert_int_equal(fake.opened, 3);
}

TEST(s1_7_a_poll_makes_one_transition) {
    struct rule rule = rule_of(&(struct answers){0});
    poll_with(&rule, true, true);
    assert_phase("rule");
    poll_with(&rule, true, true);
    assert_phase("");
    assert_int_equal(fake.opened, 1);
}

TEST(s1_21_a_preempted_rule_knows_it_and_waits_until_idle) {
    struct answers answers = {0};
    struct rule rule = rule_of(&answers);
    poll_with(&rule, true, false);
    uint64_t manual = phase_open("manual", OPENER_MANUAL);
    poll_with(&rule, true, true);
    rule_release(&rule);
    assert_phase("manual");
    assert_int_equal(answers.stops_asked, 0);
    phase_close(manual);
    poll_with(&rule, true, false);
    assert_phase("rule");
}

TEST(s1_22_a_rule_does_not_flap_past_its_range) {
    struct rule rule = rule_of(&(struct answers){0});
    for (int step = 0; step < 3000; step++) {
        poll_with(&rule, step >= 1000, step > 1500);
        assert_phase(step >= 1000 && step <= 1500 ? "rule" : "");
    }
    assert_int_equal(fake.opened, 1);
}

TEST(s1_23_releasing_a_rule_closes_its_phase_and_arms_it) {
    struct rule rule = rule_of(&(struct answers){0});
    poll_with(&rule, true, false);
    rule_release(&rule);
    assert_phase("");
    poll_with(&rule, true, true);
    poll_with(&rule, true, true);
    rule_release(&rule);
    poll_with(&rule, true, true);
    assert_int_equal(fake.opened, 3);
}

static struct window window_of(int64_t first_ns, int64_t duration_ns, int64_t interval_ns) {
    return (struct window){NULL, "window", duration_ns, interval_ns, .next_ns = first_ns};
}

TEST(s1_13_a_window_opens_at_once_and_its_interval_runs_start_to_start) {
    struct window window = window_of(1000, 30, 100);
    for (int64_t now = 1000; now < 2000; now++) {
        bool inside = now % 100 < 30;
        assert_int_equal(windows_step(&window, now), now - now % 100 + (inside ? 30 : 100));
        assert_phase(inside ? "window" : "");
    }
    assert_int_equal(fake.opened, 10);
}

TEST(s1_23_windows_do_not_drift_when_every_poll_is_late) {
    struct window window = window_of(0, 30, 100);
    for (int64_t start = 0; start < 1000000; start += 100) {
        assert_int_equal(windows_step(&window, start + (int64_t)random_below(30)), start + 30);
        assert_int_equal(windows_step(&window, start + 30 + (int64_t)random_below(70)),
                         start + 100);
    }
    assert_int_equal(fake.opened, 10000);
}

TEST(s1_23_missed_windows_are_not_made_up_for) {
    struct window window = window_of(0, 30, 100);
    windows_step(&window, 0);
    assert_int_equal(windows_step(&window, 750), 800);
    assert_phase("");
    assert_int_equal(windows_step(&window, 1210), 1230);
    assert_int_equal(fake.opened, 2);
}

TEST(s1_13_a_window_as_long_as_its_interval_leaves_no_gap) {
    struct window window = window_of(0, 100, 100);
    for (int64_t now = 0; now < 1000; now += 100) {
        assert_int_equal(windows_step(&window, now), now + 100);
        assert_phase("window");
    }
    assert_int_equal(fake.opened, 10);
}

TEST(s1_13_a_window_follows_straight_on_from_one_later_in_the_list) {
    struct window early = window_of(0, 30, 100);
    struct window late = window_of(30, 20, 100);
    late.next = &early;
    late.name = "late";
    assert_int_equal(windows_step(&late, 0), 30);
    assert_int_equal(windows_step(&late, 30), 50);
    assert_phase("late");
    assert_int_equal(windows_step(&late, 50), 100);
}

TEST(s1_21_a_window_neither_takes_nor_ends_anothers_phase) {
    struct window window = window_of(0, 30, 100);
    windows_step(&window, 0);
    uint64_t manual = phase_open("manual", OPENER_MANUAL);
    assert_int_equal(windows_step(&window, 30), 100);
    assert_int_equal(windows_step(&window, 100), 200);
    assert_phase("manual");
    phase_close(manual);
    windows_step(&window, 200);
    assert_phase("window");
}

TEST(s1_13_a_delay_and_a_duration_give_one_phase) {
    struct window window = window_of(500, 30, 0);
    assert_int_equal(windows_step(&window, 499), 500);
    assert_phase("");
    assert_int_equal(windows_step(&window, 505), 530);
    assert_phase("window");
    assert_int_equal(windows_step(&window, 530), INT64_MAX);
    assert_int_equal(windows_step(&window, 100000), INT64_MAX);
    assert_phase("");
    assert_int_equal(fake.opened, 1);
}

TEST(s1_23_huge_times_do_not_wrap_round) {
    const int64_t intervals[] = {0, INT64_MAX};
    for (size_t i = 0; i < COUNT_OF(intervals); i++) {
        struct window window = window_of(1000, INT64_MAX, intervals[i]);
        assert_int_equal(windows_step(&window, 1000), INT64_MAX);
        assert_int_equal(windows_step(&window, INT64_MAX - 1), INT64_MAX);
        assert_phase("window");
        phase_close(window.ticket);
    }
    assert_int_equal(fake.opened, 2);
    assert_int_equal(windows_step(NULL, 0), INT64_MAX);
}

static struct metric_trigger usual_trigger(void) {
    return (struct metric_trigger){
        .on = true, .utilisation = TAKT_DEFAULT_UTILISATION, .bandwidth = TAKT_DEFAULT_BANDWIDTH};
}

static void give(struct metric_trigger *trigger, double used, double bandwidth, double efficiency) {
    metric_update(trigger, (takt_reading){0, used, bandwidth, efficiency});
}

TEST(s1_8_the_latest_100_readings_are_kept_while_the_trigger_is_off) {
    struct metric_trigger trigger = {0};
    takt_reading readings[200];
    for (int64_t given = 0; given < 250; given++) {
        int64_t count = (int64_t)metric_history(&trigger, readings, 200);
        assert_int_equal(count, MIN(given, 100));
        for (int64_t i = 0; i < count; i++)
            assert_int_equal(readings[i].time_ns, given - count + i);
        metric_update(&trigger, (takt_reading){given, 1, 1, 0});
    }
    assert_int_equal(metric_history(&trigger, readings, 3), 3);
    assert_int_equal(readings[0].time_ns, 247);
    assert_int_equal(metric_history(&trigger, readings, 0), 0);
    assert_int_equal(fake.opened, 0);
}

TEST(s1_9_both_readings_must_be_strictly_above_their_thresholds) {
    struct metric_trigger trigger = usual_trigger();
    give(&trigger, 0.7, 1, 1);
    give(&trigger, 1, 0.5, 1);
    give(&trigger, NAN, NAN, NAN);
    assert_phase("");
    give(&trigger, 0.7001, 0.5001, 0);
    assert_phase(HIGH);
    give(&trigger, 1, 1, 1);
    assert_int_equal(fake.opened, 1);
}

TEST(s1_10_the_phase_lasts_until_utilisation_is_strictly_below_the_band) {
    struct metric_trigger trigger = usual_trigger();
    give(&trigger, 1, 1, 1);
    give(&trigger, 1, 0, 0);
    give(&trigger, RELEASE_RATIO * TAKT_DEFAULT_UTILISATION, 0, 1);
    give(&trigger, NAN, 0, 1);
    assert_phase(HIGH);
    give(&trigger, 0.4899, 1, 1);
    assert_phase("");
}

TEST(s1_10_low_efficiency_is_investigated_in_the_same_update) {
    struct metric_trigger trigger = usual_trigger();
    give(&trigger, 0.6, 0, 0.6);
    assert_phase("");
    give(&trigger, 1, 1, 1);
    give(&trigger, 0.1, 0, 0.5999);
    assert_phase(LOW);
}

TEST(s1_22_low_utilisation_with_low_efficiency_does_not_flap) {
    struct metric_trigger trigger = usual_trigger();
    for (int i = 0; i < 100; i++) {
        give(&trigger, 0.1, 0.1, 0.1);
        assert_phase(LOW);
    }
    give(&trigger, 0.1, 0.1, 0.9);
    assert_phase("");
    assert_int_equal(fake.opened, 1);
}

static double random_fraction(void) {
    return (double)random_below(101) / 100;
}

/* The fake phase_close checks who closes. A take-over would change the ticket. */
TEST(s1_21_no_trigger_ever_closes_anothers_phase) {
    struct rule rules[] = {rule_of(&(struct answers){0}), rule_of(&(struct answers){0})};
    struct window windows[] = {window_of(0, 30, 100), window_of(7, 45, 45)};
    struct metric_trigger metric = usual_trigger();
    const void *actors[] = {&rules[0], &rules[1], &windows[0], &windows[1], &metric, &fake};
    uint64_t opened_by[COUNT_OF(actors)] = {0};
    for (int64_t now = 0; now < 1000000; now += (int64_t)random_below(10)) {
        size_t turn = random_below(COUNT_OF(actors));
        fake.actor = actors[turn];
        struct fake before = fake;
        if (turn < 2 && random_below(20) == 0)
            rule_release(&rules[turn]);
        else if (turn < 2)
            poll_with(&rules[turn], random_below(2), random_below(2));
        else if (turn < 4)
            windows_step(&windows[turn - 2], now);
        else if (turn == 4)
            give(&metric, random_fraction(), random_fraction(), random_fraction());
        else if (random_below(4) == 0)
            phase_open("manual", OPENER_MANUAL);
        else
            fake.ticket = 0;
        opened_by[turn] += fake.opened - before.opened;
        if (fake.actor != &fake && before.ticket && before.owner != fake.actor)
            assert_int_equal(fake.ticket, before.ticket);
    }
    for (size_t i = 0; i < COUNT_OF(actors); i++)
        assert_true(opened_by[i] > 100);
}

#define IDLE(test) cmocka_unit_test_setup(test, start_idle)

int main(void) {
    const struct CMUnitTest tests[] = {
        IDLE(s1_7_a_rule_asks_only_the_predicate_that_matters_and_rearms),
        IDLE(s1_7_a_poll_makes_one_transition),
        IDLE(s1_21_a_preempted_rule_knows_it_and_waits_until_idle),
        IDLE(s1_22_a_rule_does_not_flap_past_its_range),
        IDLE(s1_23_releasing_a_rule_closes_its_phase_and_arms_it),
        IDLE(s1_13_a_window_opens_at_once_and_its_interval_runs_start_to_start),
        IDLE(s1_23_windows_do_not_drift_when_every_poll_is_late),
        IDLE(s1_23_missed_windows_are_not_made_up_for),
        IDLE(s1_13_a_window_as_long_as_its_interval_leaves_no_gap),
        IDLE(s1_13_a_window_follows_straight_on_from_one_later_in_the_list),
        IDLE(s1_21_a_window_neither_takes_nor_ends_anothers_phase),
        IDLE(s1_13_a_delay_and_a_duration_give_one_phase),
        IDLE(s1_23_huge_times_do_not_wrap_round),
        IDLE(s1_8_the_latest_100_readings_are_kept_while_the_trigger_is_off),
        IDLE(s1_9_both_readings_must_be_strictly_above_their_thresholds),
        IDLE(s1_10_the_phase_lasts_until_utilisation_is_strictly_below_the_band),
        IDLE(s1_10_low_efficiency_is_investigated_in_the_same_update),
        IDLE(s1_22_low_utilisation_with_low_efficiency_does_not_flap),
        IDLE(s1_21_no_trigger_ever_closes_anothers_phase),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
