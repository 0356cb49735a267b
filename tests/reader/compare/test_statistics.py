"""How takt diff tells a change from noise, on made-up runs."""
import collections
import csv
import io
import math
import random

import pytest

import budget_support as made
from reader.compare.diff_support import diff, verdicts
from report_play import MS


def made_runs(takt, runs):
    """Each run is a dictionary of regions, with the microseconds of each of their calls."""
    paths = []
    for run in runs:
        nodes = [made.Node(name, len(calls), sum(calls), durations=collections.Counter(calls))
                 for name, lengths in run.items() for calls in [[int(us * 1000) for us in lengths]]]
        made.forge(takt, [nodes], budget=0, elapsed=sum(node.total for node in nodes))
        paths.append(takt.profile)
    return paths


def compare(takt, before, after, *flags):
    return diff(takt, *made_runs(takt, before), "--vs", *made_runs(takt, after), *flags)


def needs_scipy():
    return [pytest.importorskip(name, reason="SciPy is not installed")
            for name in ("numpy", "scipy.stats")]


@pytest.mark.parametrize("seed, before, after", [(1, 5, 5), (2, 3, 4), (3, 11, 3), (4, 4, 4)])
def test_the_direct_test_agrees_with_scipy(takt, seed, before, after):
    numpy, stats = needs_scipy()
    chance = random.Random(seed)
    sides = [[round(usual * chance.uniform(1, 1.5)) for _ in range(runs)]
             for usual, runs in ((10000, before), (20000, after))]
    logs = [numpy.log(side) for side in sides]
    kept = [stats.trim1(side, 0.2) for side in logs]
    winsorised = [stats.mstats.winsorize(side, (0, 0.2)) for side in logs]
    figures = [(own.mean(), (len(side) * side.var() / (len(own) - 1)) ** 0.5, len(own))
               for own, side in zip(kept, winsorised)]
    expected = stats.ttest_ind_from_stats(*figures[1], *figures[0], alternative="greater")
    row = compare(takt, *([{"all": [us]} for us in side] for side in sides))["rows"]["all"]
    assert row["net_ratio"] == pytest.approx(math.exp(kept[1].mean() - kept[0].mean()))
    # The wall time is a second test. The least noise that takt assumes is small beside this.
    assert row["p_value"] == pytest.approx(2 * expected.pvalue, rel=0.03)


@pytest.mark.parametrize("seed, before, after", [(1, 5, 5), (2, 4, 7)])
def test_the_adjusted_test_agrees_with_least_squares(takt, seed, before, after):
    numpy, stats = needs_scipy()
    chance = random.Random(seed)
    points = numpy.array([(1, run >= before, 3 * (run % 4) / 4 + chance.uniform(0, 0.5))
                          for run in range(before + after)])
    logs = points @ [0, 1.5, 0.3] + [chance.gauss(0, 0.25) for _ in points]
    runs = [{"touchy": [1e5 * math.exp(log + slow)], **dict.fromkeys("abc", [1e5 * math.exp(slow)])}
            for log, (_, _, slow) in zip(logs, points)]
    row = compare(takt, runs[:before], runs[before:])["rows"]["touchy"]
    fit, (scatter,), *_ = numpy.linalg.lstsq(points, logs, rcond=None)
    freedom = len(runs) - 3
    error = (scatter / freedom * numpy.linalg.inv(points.T @ points)[1, 1]) ** 0.5
    assert row["net_ratio"] == pytest.approx(math.exp(fit[1]), rel=1e-3)
    # Four regions and the wall time have two tests each.
    assert row["p_value"] == pytest.approx(10 * stats.t.sf(fit[1] / error, freedom), rel=0.1)


def test_the_runs_that_an_unclear_row_needs_agree_with_scipys_power(takt):
    numpy, stats = needs_scipy()
    scales = [0.8, 0.9, 1.1, 1.25]
    sides = [made_runs(takt, [{"all": [us * scale]} for scale in scales]) for us in (1000, 1200)]
    row = diff(takt, *sides[0], "--vs", *sides[1])["rows"]["all"]

    def power(runs):
        kept = runs - runs // 5
        shift = math.log(1.2) / numpy.log(scales).std(ddof=1) * (kept / 2) ** 0.5
        return stats.nct.sf(stats.t.isf(0.05 / 2, 2 * kept - 2), 2 * kept - 2, shift)

    assert row["verdict"] == "noise"
    assert power(row["runs_needed"]) == pytest.approx(0.8, abs=0.04)
    assert f"about {row['runs_needed']} runs a side would tell" in takt(
        "diff", *sides[0], "--vs", *sides[1]).stdout


def test_one_bad_run_on_each_side_hides_nothing_and_fakes_nothing(takt):
    def runs(us):
        return [{"all": [us * scale]} for scale in (1, 1.01, 1.02, 1.03, 1.9)]

    assert verdicts(compare(takt, runs(1000), runs(1005))) == {}
    assert verdicts(compare(takt, runs(1000), runs(1200))) == {"all": "slower"}
    assert verdicts(compare(takt, runs(1200), runs(1000))) == {"all": "faster"}
    assert verdicts(compare(takt, runs(1000), [{"all": [1000]}] * 4 + [{"all": [9000]}])) == {}


def test_capped_calls_show_what_interruptions_hide(takt):
    def runs(call_ms, *interruptions_ms):
        return [{"step": [call_ms * 1000] * 99 + [ms * 1000], **STEADY} for ms in interruptions_ms]

    before = runs(5, 200, 350, 500, 650, 800)
    for call_ms, verdict in (5, "noise"), (6, "slower"):
        after = runs(call_ms, 10, 150, 300, 450, 600)
        row = compare(takt, before, after)["rows"]["step"]
        assert (row["verdict"], row["change"] < 0) == (verdict, True)
    assert row["net_ratio"] == pytest.approx(1.2, abs=0.04)
    text = takt("diff", *made_runs(takt, before), "--vs", *made_runs(takt, after)).stdout
    assert f"slower (+{100 * row['net_ratio'] - 100:.1f}% net)\n" in text


STEADY = dict.fromkeys("abc", [1000] * 100)


@pytest.mark.parametrize("flag", ["--relative=0", "--relative=1"])
@pytest.mark.parametrize("calls, found", [
    ([100] * 98 + [4000, 16000], {"step": "slower"}),
    ([125] * 99 + [7625], {}),
    ([125] * 99 + [200], {"step": "faster"}),
], ids=["a longer tail", "the tail spread out", "no tail"])
def test_clear_totals_outrank_the_usual_call(takt, calls, found, flag):
    before = [{"step": [100] * 99 + [10100], **STEADY}] * 5
    assert verdicts(compare(takt, before, [{"step": calls, **STEADY}] * 5, flag)) == found


def test_a_region_is_not_slower_because_the_others_are_faster(takt):
    def runs(us):
        return [{"step": [1000 * scale], **dict.fromkeys("abc", [us * scale])}
                for scale in (1, 1.1, 1.2, 1.4, 1.7)]

    assert compare(takt, runs(1000), runs(700))["rows"]["step"]["verdict"] == "same"


def test_relative_is_not_fooled_when_one_side_alone_was_interrupted(takt):
    """Half the time is lost. That is in every long call, but in only one of the short ones."""
    def runs(lost):
        short = [100] * 199 + [100 + 20000 * lost]
        return [{"long": [us * (1 + lost) for us in [10000] * 10 + [longest]],
                 **dict.fromkeys("abc", short)} for longest in range(20000, 120000, 20000)]

    assert verdicts(compare(takt, runs(0), runs(1), "--relative")) == {}


def test_a_slow_machine_after_a_busy_one_is_no_regression(takt):
    def runs(shortest, usual):
        return [{name: [us] + [us * 1.1 * usual[(run + at) % 5]] * 99
                 for at, (name, us) in enumerate(zip("abcde", shortest))} for run in range(5)]

    usual = 1, 1.9, 1.2, 1.6, 1.4
    busy, slow = runs([1800, 1200, 1500, 1100, 1700], usual), runs([1500] * 5, usual)
    assert compare(takt, busy, slow, "--relative")["regressions"] == 0


def test_faster_neighbours_on_a_busy_machine_are_no_regression(takt):
    def runs(us):
        return [{"step": [1000 * scale] * 100, **dict.fromkeys("abc", [us * scale] * 100)}
                for scale in (1, 1.01, 1.4, 1.41, 1.9)]

    assert compare(takt, runs(1000), runs(1000 / 1.4))["rows"]["step"]["verdict"] == "same"


def busy_run(chance, planted=None, scale=1):
    """A neighbour slows some or all of the rounds, and each region by its own factor. Some calls
    lose the CPU as well."""
    shared, lost = min(chance.uniform(0, 1.6), 1), chance.uniform(0, 0.1)
    rounds = [chance.random() < shared for _ in range(100)]
    usual = {"a": (600, 1.9), "b": (250, 1.4), "c": (650, 1.5), "d": (350, 1.55), "e": (400, 2)}
    return {name: [us * scale * (1.2 if name == planted else 1) * (factor if slow else 1)
                   * chance.uniform(1, 1.06) + 4000 * (chance.random() < lost * us / 600)
                   for slow in rounds] for name, (us, factor) in usual.items()}


@pytest.mark.slow
def test_a_busy_machine_seldom_hides_or_fakes_a_change(takt):
    chance = random.Random(1)
    wrong = collections.Counter()
    for planted in "abcde" * 4:
        base, *others = (made_runs(takt, [busy_run(chance, **how) for _ in range(5)])
                         for how in ({}, {}, {"scale": 1.4}, {"planted": planted}))
        same, slow, more = (diff(takt, *base, "--vs", *runs, "--relative") for runs in others)
        wrong["same"] += same["regressions"] > 0
        wrong["slow"] += slow["regressions"] > 0
        wrong["planted"] += more["rows"][planted]["verdict"] != "slower"
    assert max(wrong.values()) <= 1, wrong


@pytest.mark.parametrize("runs", [1, 5])
@pytest.mark.parametrize("deviation, verdict", [(1 * MS, "slower"), (8 * MS, "noise")])
def test_estimates_are_marked_and_their_error_counts(takt, runs, deviation, verdict):
    paths = []
    for ms in 100, 125:
        child = made.estimate("tiny", ms * MS, deviation=deviation)
        made.forge(takt, [[made.exact("main", 900 * MS, child), made.exact("other", MS)]])
        paths.append([takt.profile] * runs)
    words = *paths[0], "--vs", *paths[1]
    rows = diff(takt, *words)["rows"]
    assert {path: row["estimated"] for path, row in rows.items()} == {
        "main": True, "main/tiny": True, "other": False}
    assert rows["main/tiny"]["verdict"] == verdict
    bar = pytest.approx(1.96 * deviation + made.doubt(), abs=1)
    assert (rows["main/tiny"]["error_before"], rows["main"]["self_error_after"]) == (bar, bar)
    assert rows["main"]["error_after"] == 0
    text = " ".join(takt("diff", *words).stdout.split())
    assert "main > tiny ~100 ms ~125 ms ~+25.0 ms ~+25.0% ~+25.0 ms" in text
    assert "main 900 ms 900 ms ~-25.0 ms" in text and "~ marks an estimate" in text
    table = csv.DictReader(io.StringIO(takt("diff", *words, "--format", "csv").stdout))
    assert [row["estimated"] for row in table] == ["0", "1", "1", "0"]


def test_a_budget_on_one_side_is_warned_of(takt):
    exact, = made_runs(takt, [{"main": [1000]}])
    made.forge(takt, [[made.exact("main", MS)]])
    warning, = diff(takt, exact, takt.profile)["warnings"]
    assert "differ in --budget" in warning
