"""The overhead budget's estimates, against totals that are known exactly."""
import collections
import json
import platform
import statistics

import pytest

from conftest import SANITIZER, unsanitized

READING_NS = 10

pytestmark = unsanitized("two threads share the made-up clock", "thread")


@pytest.fixture(params=["monotonic", "counter"])
def clock(request):
    if request.param == "counter" and platform.machine() != "x86_64":
        pytest.skip("only x86-64 lets a program trap the cycle counter")
    return request.param


@pytest.fixture
def play(takt, build):
    """Returns the report, and each region's true calls and total."""

    def run(scenario, seed=1, clock="monotonic", **settings):
        settings = {"budget": "1%", "clock": clock, **settings}
        env = {f"TAKT_{name.upper()}": value for name, value in settings.items() if value}
        report = takt.record(build("budgeted.c"), int(clock == "counter"), scenario, seed, env=env)
        lines = [line.split() for line in takt.process.stdout.splitlines()]
        return report, {name: (int(calls), int(total)) for name, calls, total in lines}

    return run


def random_error(row):
    """The error bar without its allowance for where a call begins, which this clock knows."""
    return row["total_error_ns"] - (row["calls"] - row["timed_calls"]) * READING_NS


def test_without_a_budget_every_call_is_timed(play):
    report, truth = play("mixed", budget=None)
    assert report["budget"] is None
    for name, (calls, total) in truth.items():
        row = report.rows[name]
        assert (row["calls"], row["timed_calls"], row["total_estimated"]) == (calls, calls, False)
        assert row["total_ns"] == total + calls * READING_NS


def test_a_steady_region_is_exact_once_the_clocks_cost_is_off(play, clock):
    report, truth = play("steady", clock=clock)
    row = report.rows["steady"]
    report.assert_clean()
    assert row["total_estimated"] and row["calls"] == truth["steady"][0]
    assert row["total_ns"] == pytest.approx(truth["steady"][1], rel=2e-3)
    assert row["min_ns"] == 300 + READING_NS
    assert row["p99_ns"] == pytest.approx(300 + READING_NS, rel=0.04)


def test_what_is_taken_off_follows_a_clock_that_gets_dearer(play, clock):
    """Its cost at start-up would leave the total a fifth too high."""
    report, truth = play("crowded", clock=clock)
    assert report.rows["crowded"]["total_ns"] == pytest.approx(truth["crowded"][1], rel=0.02)


@pytest.mark.parametrize("percent", [0.5, 2, 5])
def test_timing_keeps_to_the_budget(play, percent):
    report, _ = play("steady", budget=f"{percent}%")
    drawn_ns = 4 * 2 * READING_NS
    spent = 100 * report.rows["steady"]["timed_calls"] * drawn_ns / report["wall_ns"]
    assert 0.7 * percent < spent < 1.25 * percent


def test_a_run_within_its_budget_stays_exact(play, clock):
    report, truth = play("leisurely", clock=clock)
    for name, (calls, total) in truth.items():
        row = report.rows[name]
        assert (row["timed_calls"], row["total_estimated"]) == (calls, False)
        assert row["total_ns"] == total + calls * READING_NS


def check_honest(rows, least_covered):
    """`rows` has an estimate and its truth for each seed."""
    errors = [row["total_ns"] - total for row, total in rows]
    bars = [random_error(row) for row, _ in rows]
    spread = statistics.stdev(errors)
    assert abs(statistics.mean(errors)) < 3.5 * spread / len(rows) ** 0.5
    assert statistics.mean(abs(error) <= bar for error, bar in zip(errors, bars)) >= least_covered
    claimed = statistics.mean(bar ** 2 for bar in bars) ** 0.5 / 1.96
    assert 0.7 < spread / claimed < 1.4


@pytest.mark.parametrize("seeds, least_covered", [
    (30, 0.83), pytest.param(100 if SANITIZER else 400, 0.91, marks=pytest.mark.slow)])
def test_estimates_are_unbiased_and_their_bars_are_as_wide_as_they_claim(play, seeds,
                                                                         least_covered):
    runs = [play("mixed", seed) for seed in range(seeds)]
    for name in ("uniform", "periodic", "alternate"):
        assert all(report.calls[name] == truth[name][0] for report, truth in runs)
        check_honest([(report.rows[name], truth[name][1]) for report, truth in runs],
                     least_covered)


@pytest.mark.parametrize("seeds, least_covered", [
    (100, 0.85), pytest.param(1000, 0.925, marks=pytest.mark.slow)])
def test_rare_long_calls_are_estimated_from_beats(play, seeds, least_covered):
    runs = [play("stalling", seed) for seed in range(seeds)]
    check_honest([(report.rows["stalling"], truth["stalling"][1]) for report, truth in runs],
                 least_covered)
    # One in 256 of those calls, drawn and scaled up, would give a second.
    assert all(report.rows["stalling"]["total_ns"] < 2.5 * truth["stalling"][1]
               for report, truth in runs)


@pytest.mark.parametrize("seed", range(4))
def test_a_region_that_turns_slow_is_timed_again_at_once(play, clock, seed):
    report, truth = play("turning", seed, clock)
    row = report.rows["turning"]
    assert row["total_ns"] == pytest.approx(truth["turning"][1], rel=0.02)
    assert row["max_ns"] == pytest.approx(20e6, rel=1e-3)


def test_counters_and_parents_of_untimed_calls(play, clock):
    report, truth = play("nested", clock=clock)
    report.assert_clean()
    assert report.calls == {"all": 1, "all/outer": 20000, "all/outer/inner": 60000,
                            "all/outer/rare": 10}
    whole, outer, inner, rare = (report.rows[path] for path in sorted(report.rows))
    assert (outer["counters"]["items"], inner["counters"]["items"]) == (620000, 600000)
    assert abs(inner["total_ns"] - truth["inner"][1]) <= inner["total_error_ns"]
    assert (rare["total_estimated"], rare["total_ns"]) == (False, 10 * (3000 + READING_NS))
    assert (whole["total_estimated"], whole["self_estimated"]) == (False, True)
    assert whole["self_ns"] >= 0 and whole["self_error_ns"] == outer["total_error_ns"]
    assert abs(outer["self_ns"] - 20000 * 100) <= outer["self_error_ns"]


def test_an_untimed_call_that_never_ends_is_open_with_its_time(play, clock):
    report, truth = play("hanging", clock=clock)
    assert report.open == {"hot"} and report.calls["hot"] == 100000
    assert report.rows["hot"]["total_ns"] == pytest.approx(2e9 + truth["hot"][1], rel=0.02)


def test_a_reset_forgets_the_estimate(play, clock):
    report, _ = play("resetting", clock=clock)
    row = report.rows["hot"]
    assert (row["calls"], row["total_estimated"]) == (100, False)
    assert row["total_ns"] == 100 * (1000 + READING_NS)


def test_missing_ends_and_pauses_in_untimed_calls(play, clock):
    report, truth = play("mistaken", clock=clock)
    assert report.calls == {"outer": 100000, "outer/inner": 100000}
    assert report.errors == {"missing_ends": 100}
    assert report.rows["outer/inner"]["total_ns"] == pytest.approx(truth["inner"][1], rel=0.01)


def test_tasks_are_always_timed(play, clock):
    report, _ = play("tasks", clock=clock)
    assert report.rows["job"]["timed_calls"] == report.calls["job"] == 5000
    assert report.rows["job/step"]["timed_calls"] < report.calls["job/step"] == 5000


def test_a_region_that_the_flight_recorder_watches_is_always_timed(play):
    report, _ = play("mixed", save_slow="uniform > 1s")
    assert [row["total_estimated"] for _, row in sorted(report.rows.items())] == [True, True, False]


@pytest.mark.parametrize("settings", [{"trace": 1, "trace_buffer": "4KiB"},
                                      {"flight_recorder": 1, "trace_buffer": "4KiB"}])
def test_a_trace_has_the_timed_calls(takt, play, clock, settings):
    report, _ = play("nested", clock=clock, **settings)
    events = json.loads(takt("export", takt.profile, "--format", "chrome", "-o", "-").stdout)
    stack, lengths = [], collections.defaultdict(list)
    for event in events["traceEvents"]:
        if event["ph"] == "B":
            stack.append(event)
        elif event["ph"] == "E":
            begin = stack.pop()
            lengths[begin["name"]].append(event["ts"] - begin["ts"])
    assert not stack and len(lengths.pop("all")) == 1
    # A call that was wrongly taken to be open at the start of a page would last far longer.
    assert max(max(each) for each in lengths.values()) < 4
    if "trace" in settings:
        assert {name: len(each) for name, each in lengths.items()} == {
            row["path"][-1]: row["timed_calls"] for row in report["regions"] if row["path"][1:]}
