"""Each function gets its true share: on any thread, in the kernel, and at any rhythm."""
import math
import re
import time

import pytest

from conftest import TAKT, require, unsanitized
from sample_checks import (about, as_nobody, optimised, own_ms, require_events, sample, share_under,
                           total)

pytestmark = unsanitized("a sanitized libtakt cannot be preloaded, and so has no watcher")
UNSEEN = ["thread_of_libc", "thread_past_wrappers", "thread_of_child", "blocks_past_libc",
          "replaces_signal_stack"]
COARSE_CLOCK = 6
TICK_US = round(time.clock_getres(COARSE_CLOCK) * 1e6)


@pytest.fixture
def program(takt, build):
    require_events(takt)
    return optimised(build, "sample_shares.c")


@pytest.mark.parametrize("scenario", [*UNSEEN, "starts_blocked"])
def test_every_thread_is_sampled_and_none_twice(takt, program, scenario):
    report = takt.run(program, scenario)
    assert (own_ms(report, "in_main"), own_ms(report, "in_other")) == (about(400), about(400))
    assert report["sampling"]["sampled_ns"] < 1.1 * (report["sampling"]["user_ns"] +
                                                     report["sampling"]["system_ns"])
    assert report["processes"] == 1 + (scenario == "thread_of_child")


def test_the_time_before_the_watcher_steps_in_is_made_up_for(takt, program):
    report = takt.run(program, "replaces_signal_stack")
    assert own_ms(report, "in_other") == pytest.approx(400, rel=0.15)


def test_stacks_from_outside_are_whole(takt, program):
    takt.run(program, "thread_past_wrappers")
    assert share_under(takt, "start_thread", "other_thread", "in_other") > 0.3


@pytest.mark.parametrize("scenario", UNSEEN)
def test_with_no_watcher_the_report_says_how_much_is_missing(takt, program, scenario):
    report = sample(takt, program, scenario, sampler="timer")
    assert (own_ms(report, "in_main"), report["complete"]) == (about(400), False)
    assert own_ms(report, "in_other") < 100
    assert report["sampling"]["unsampled_ns"] / 1e6 == about(400)
    [warning] = report["warnings"]
    seconds = re.search(r"([\d.]+) s of CPU time, .* has no samples", warning)[1]
    assert 1000 * float(seconds) == about(400)


def check_share(report, output, names, most_points):
    """The share of the first function, against the program's own clock."""
    first, second = map(int, output.split())
    counts = total(report)
    seen = sum(counts.get(name, 0) for name in names)
    assert seen / (seen + counts["minor"]) == pytest.approx(first / (first + second),
                                                            abs=most_points / 100)
    assert (seen + counts["minor"]) * report["sampling"]["period_ns"] / 1e3 == about(first + second)


def allowed_points(cpu_ms, ms_per_sample=2):
    """Five standard errors of a share of three quarters."""
    return 500 * math.sqrt(0.75 * 0.25 * ms_per_sample / cpu_ms)


@pytest.mark.parametrize("work, function", [("read", "read_until"), ("fault", "fault_until")])
def test_kernel_time_goes_to_the_stack_that_caused_it(takt, program, work, function):
    with as_nobody(takt, program) as (nobody, command):
        output = nobody.execute(*command, "paced", work, 37_300, 100, 1000).stdout
        check_share(nobody.report(), output, [function], allowed_points(1000, 4))


@pytest.mark.parametrize("period_us, busy", [(2004, 100), (TICK_US, 100), (3 * TICK_US, 100),
                                             (TICK_US, 50)])
def test_a_program_in_step_with_the_period_or_the_tick(takt, program, period_us, busy):
    """It runs for twice as long as the limit assumes. On a busy machine the true share is nearer to
    a half, and the kernel's own work at each tick falls into `minor`."""
    report = takt.run(program, "paced", "compute", period_us, busy, 2000)
    check_share(report, takt.process.stdout, ["major"], allowed_points(1000))


def test_kernel_time_that_no_tick_finds_is_still_counted(takt, program):
    report = takt.run(program, "paced", "read", TICK_US, 50, 1000)
    check_share(report, takt.process.stdout, ["read_until", "(kernel)"], allowed_points(1000) + 3)


def test_the_one_place_that_ticks_find_does_not_get_all_kernel_time(takt, program):
    """It has one tick for each seven of CPU time, and a tick stands for three at most."""
    report = takt.run(program, "seldom_at_tick", TICK_US)
    assert total(report).get("at_tick", 0) < report["sampling"]["samples"] / 2


def test_threads_that_switch_very_often_are_spared_the_event(takt, program):
    report = takt.run(program, "switches_often")
    assert takt.process.stdout.split() == ["1", "0"]
    assert report["sampling"]["sampled_ns"] / 1e6 == about(
        (report["sampling"]["user_ns"] + report["sampling"]["system_ns"]) / 1e6)


@pytest.mark.slow
@pytest.mark.parametrize("period_ms", range(1, 21))
def test_any_period_of_the_wall_clock(takt, program, period_ms):
    report = takt.run(program, "paced", "compute", 1000 * period_ms, 100, 6000)
    check_share(report, takt.process.stdout, ["major"], 5)


@pytest.mark.slow
@pytest.mark.parametrize("flags, least, most", [([], 30, 300), (["--sample-rate=499"], 350, 900)])
def test_the_rate_falls_unless_it_is_given(takt, program, flags, least, most):
    require("strace")
    takt.execute("strace", "-f", "-o", "calls", "-e", "trace=getpriority", TAKT, "run", "-o",
                 takt.new_profile(), *flags, "--", program, "long_run")
    signals = (takt.folder / "calls").read_text().split("getpriority(")[1].count("--- SIG")
    assert least < signals < most
    assert own_ms(takt.report(), "in_main") == about(1000)
