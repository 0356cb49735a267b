"""How estimates are read, added up and marked, on made-up profiles whose every figure is known."""
import json
import random
import re

import pytest

from budget_support import BEGAN, FINE, PAIR, UNTIMED, Node, doubt, estimate, exact, forge, link
from conftest import SANITIZER, Report
from export_support import export
from html_support import browser_fixture, page_of  # noqa: F401
from reader.export.test_export import pprof
from report_play import MS, US, region, table, text

BAR = round(1.96 * MS + doubt())


def usual():
    """`tiny` takes 30 ms, give or take 1 ms, of the 100 ms in `run`."""
    return [exact("run", 100 * MS, estimate("tiny", 30 * MS, deviation=MS), exact("io", 20 * MS))]


def times(row):
    """The total and the self time, each with its error bar, or with None if it is exact."""
    assert all(row[f"{key}_estimated"] == (row[f"{key}_error_ns"] > 0) for key in ("total", "self"))
    return tuple((row[f"{key}_ns"], row[f"{key}_error_ns"] or None) for key in ("total", "self"))


def cells(report, name):
    """The figures in a text table's row."""
    line = next(line for line in report.splitlines() if re.match(rf"\W*{re.escape(name)}  ", line))
    return re.findall(r"(?<= )~?[\d.,]+(?: [num]?s\b|%| M)?", line.split(name, 1)[1])


def test_an_estimate_and_its_parent(takt):
    report = forge(takt, [usual()])
    report.assert_clean()
    assert {path: times(row) for path, row in report.rows.items()} == {
        "run": ((100 * MS, None), (50 * MS, BAR)),
        "run/tiny": ((30 * MS, BAR), (30 * MS, BAR)),
        "run/io": ((20 * MS, None), (20 * MS, None))}
    assert [row["timed_calls"] for row in report["regions"]] == [1, 10, 1]
    assert report.calls["run/tiny"] == 1000
    assert (report["time_in_regions_ns"], report["time_in_regions_estimated"]) == (100 * MS, False)
    assert report["overhead_ns"] == round(PAIR * (2 * 1.2 + 990 * 0.3 + 10 * 3))
    assert report["budget"] == {
        "share": 1, "calls": 1002, "timed_calls": 12, "counting_ns": round(1002 * 0.3 * PAIR),
        "counting_share": pytest.approx(100 * 1002 * 0.3 * PAIR / 1e9), "exceeded": False}


@pytest.mark.parametrize("fields, total, estimated", [
    (dict(settled=60, extra=5000 * FINE, guess=FINE * 21 // 2), 1000 + 5000 + 40 * 10.5, True),
    (dict(settled=100, extra=-400 * FINE, guess=FINE), 600, True),
    (dict(settled=100, extra=-4000 * FINE), 0, True),
    (dict(settled=101, extra=200 * FINE, guess=50 * FINE), 1200, True),
    (dict(weight=0, timed=0, extra=5000 * FINE), 1000, False),
    (dict(timed=100, extra=5000 * FINE), 1000, False),
    (dict(timed=101, extra=5000 * FINE), 1000, False)])
def test_the_total_follows_from_the_record(takt, fields, total, estimated):
    node = Node("a", 100, 1000, **{"weight": 10, "timed": 10, **fields})
    row = forge(takt, [[node]], ticks_per_ns=2).rows["a"]
    assert (row["total_ns"], row["total_estimated"]) == (total / 2, estimated)
    assert (row["calls"], row["timed_calls"]) == (100, 10 if estimated else 100)


def test_a_large_variance_on_a_fast_clock(takt):
    node = estimate("a", 4 * 10**11, deviation=4 * 10**9)
    assert node.variance > 2**64
    row = forge(takt, [[node]], elapsed=10**12, ticks_per_ns=4).rows["a"]
    assert times(row)[0] == (10**11, round(1.96e9 + doubt() / 4))


def test_variances_add_up_and_so_do_doubts(takt):
    report = forge(takt, [usual(), usual(), usual()], [usual()])
    assert times(report.rows["run/tiny"])[0] == (120 * MS, round(1.96 * 2 * MS + 4 * doubt()))
    assert times(report.rows["run"])[1] == (200 * MS, round(1.96 * 2 * MS + 4 * doubt()))
    assert times(takt.report("--rank", 1).rows["run/tiny"])[0] == (30 * MS, BAR)
    threads = takt.report("--threads")["threads"]
    assert [times(thread["regions"][1])[0] for thread in threads] == [(30 * MS, BAR)] * 4


def test_only_the_thread_with_an_estimate_is_marked(takt):
    report = forge(takt, [[exact("a", MS)], [estimate("a", 2 * MS)]])
    assert report["time_in_regions_estimated"] and report.rows["a"]["timed_calls"] == 11
    assert [(thread["time_in_regions_ns"], thread["time_in_regions_estimated"],
             thread["regions"][0]["total_estimated"])
            for thread in takt.report("--threads")["threads"]] == [
                (MS, False, False), (2 * MS, True, True)]


def test_a_self_time_takes_the_errors_of_direct_children_alone(takt):
    leaf = estimate("leaf", 10 * MS, deviation=4 * MS)
    rows = forge(takt, [[exact("top", 90 * MS, exact("run", 80 * MS, estimate(
        "mid", 50 * MS, leaf, deviation=3 * MS)))]]).rows
    assert times(rows["top"])[1] == (10 * MS, None)
    assert times(rows["top/run"])[1] == (30 * MS, round(1.96 * 3 * MS + doubt()))
    assert times(rows["top/run/mid"])[1] == (40 * MS, round(1.96 * 5 * MS + 2 * doubt()))


def test_a_context_passes_errors_to_the_region_on_its_own_thread(takt):
    sender = exact("submit", 5 * MS)
    worker = exact("work", 100 * MS, link(sender, estimate("task", 30 * MS, deviation=MS)))
    rows = forge(takt, [[sender], [worker]]).rows
    assert times(rows["submit"]) == ((5 * MS, None), (5 * MS, None))
    assert times(rows["submit/task"])[0] == (30 * MS, BAR)
    assert times(rows["work"])[1] == (70 * MS, BAR)


def overshoot():
    return [exact("run", 100 * MS, estimate("a", 70 * MS, deviation=9 * MS),
                  estimate("b", 50 * MS, estimate("c", 130 * MS), deviation=9 * MS))]


def test_estimates_that_outgrow_their_parent(takt):
    report = forge(takt, [overshoot()])
    assert {path: (row["total_ns"] / MS, row["self_ns"] / MS) for path, row in report.rows.items()
            } == {"run": (100, 0), "run/a": (70, 70), "run/b": (50, 0), "run/b/c": (100, 100)}
    assert report["time_in_regions_ns"] == 100 * MS
    assert not report.rows["run"]["total_estimated"] and report.rows["run"]["self_estimated"]
    assert [row["share"] for row in table(takt, "--depth", 2)] == ["100.0000", "70.0000", "50.0000"]


def test_an_estimate_is_not_below_what_was_timed_inside_it(takt):
    rows = forge(takt, [[estimate("a", MS, estimate("b", MS, exact("flush", 9 * MS)))]]).rows
    assert [row["total_ns"] for row in rows.values()] == [9 * MS] * 3


def test_recursion_in_the_flat_view(takt):
    inner = estimate("f", 60 * MS, estimate("f", 65 * MS, estimate("g", 10 * MS, deviation=MS),
                                            deviation=7 * MS), deviation=7 * MS)
    forge(takt, [[exact("f", 100 * MS, inner)]])
    rows = takt.report("--flat").rows
    assert times(rows["f"]) == ((100 * MS, None), (90 * MS, BAR))
    assert (rows["f"]["calls"], rows["f"]["timed_calls"]) == (2001, 21)


def test_percentiles_rank_among_the_timed_calls(takt):
    node = estimate("a", 10 * MS, calls=10**6, timed=100, durations={5: 50, 9: 45, 14: 5})
    none = Node("b", 50, weight=100, guess=7 * FINE)
    rows = forge(takt, [[node, none], [Node("a", 3, weight=9), exact("b", 12)], [
        Node("c", 50, weight=100, guess=7 * FINE)]]).rows
    keys = "min_ns", "p50_ns", "p90_ns", "p99_ns", "max_ns"
    assert [[rows[name][key] for key in keys] for name in "abc"] == [
        [5, 5, 9, 14, 14], [12] * 5, [None] * 5]
    assert [(row["min_ns"], row["mean_ns"]) for row in table(takt, "--filter", "c")] == [("", "7")]
    assert takt.report("--columns", "min,p50").rows["c"]["metrics"] == {"min": None, "p50": None}


@pytest.mark.parametrize("before_end, error", [(3 * MS, 3 * MS), (500 * MS, 10 * MS)])
def test_an_open_call_that_is_not_timed(takt, before_end, error):
    latest = BEGAN + 10**9 - before_end
    run = exact("run", 0, exact("done", MS, stamp=latest),
                estimate("hang", 2 * MS, stamp=UNTIMED), calls=0, stamp=~BEGAN)
    report = forge(takt, [[run], [exact("other", 5, stamp=BEGAN + 10**9)]], ended=False)
    assert report.open == {"run", "run/hang"}
    assert [place["path"] for place in report["open_at"]] == [["run", "hang"]]
    assert times(report.rows["run/hang"])[0] == (2 * MS + before_end, error + doubt())
    assert times(report.rows["run"])[0] == (10**9, None)
    shown = takt("top", takt.profile, "--interval", "100ms").stdout
    assert re.search(rf"run > hang +~{before_end // MS}[.0]* ms", shown)


def test_an_untimed_call_began_before_those_that_are_open_in_it(takt):
    inner = exact("inner", 0, exact("done", 1, stamp=BEGAN + 900 * MS), calls=0,
                  stamp=~(BEGAN + 600 * MS))
    rows = forge(takt, [[estimate("outer", 2 * MS, inner, stamp=UNTIMED)]], ended=False).rows
    assert (rows["outer"]["total_ns"], rows["outer/inner"]["total_ns"]) == (402 * MS, 400 * MS)


def test_text(takt):
    forge(takt, [usual()])
    report = text(takt)
    assert re.search(r"^region +calls +total +\+/- +share +self +\+/- +mean +p99$", report, re.M)
    assert cells(report, "run") == ["1", "100 ms", "100.0%", "~50.0 ms", "1.98 ms", "100 ms",
                                    "100 ms"]
    assert cells(report, "tiny") == ["1,000", "~30.0 ms", "1.98 ms", "~30.0%", "~30.0 ms",
                                     "1.98 ms", "~30.0 us", "30.0 us"]
    assert "~" not in "".join(cells(report, "io"))
    assert "~ marks an estimate and +/- its 95% error bar" in report
    assert "budget of 1%: all calls were counted, and 12 of them timed" in report
    assert "over budget" not in report
    assert re.search(r"total +± +share", text(takt, locale="C.UTF-8"))


def test_text_has_no_marks_without_an_estimate(takt):
    assert forge(takt, [[exact("run", MS)]], budget=0)["budget"] is None
    plain = text(takt)
    assert not re.search(r"~|\+/-|budget", plain)
    forge(takt, [[exact("run", MS)]], budget=0.5)
    assert text(takt) == plain + "overhead budget of 0.5%: every call was timed\n"


def test_shares_of_an_estimate_and_folded_rows_are_marked(takt):
    forge(takt, [[exact("big", 90 * MS), estimate("a", 5 * MS), exact("b", 5 * MS)]])
    report = text(takt, "--fold", "10%")
    assert "; ~100 ms in regions (~10.0% of wall time)" in report
    assert cells(report, "big")[:3] == ["1", "90.0 ms", "~90.0%"]
    assert cells(report, "(2 small rows)") == ["1,001", "~10.0 ms", "~10.0%"]


def test_metrics(takt):
    forge(takt, [usual()])
    flags = "--columns", "timed_calls,total_error,self_error,2*t:%.3f,thread_max(self),p50"
    assert cells(text(takt, *flags), "tiny") == [
        "10", "1.98 ms", "1.98 ms", "~0.060", "~30.0 ms", "30.0 us"]
    assert [row.get("estimated_metrics") for row in takt.report(*flags)["regions"]] == [
        ["thread_max(self)"], ["2*t", "thread_max(self)"], None]
    assert [(row["total_error_ns"], row["estimated_metrics"]) for row in table(takt, *flags)] == [
        ("0", "thread_max(self)_ns"), (str(BAR), "2*t;thread_max(self)_ns"), ("0", "")]


def test_csv(takt):
    report = forge(takt, [usual()])
    keys = "timed_calls total_estimated total_error_ns self_estimated self_error_ns".split()
    assert [[int(row[key]) for key in keys] for row in table(takt)] == [
        [row[key] for key in keys] for row in report["regions"]]


def hot_loop(calls):
    return [exact("run", 10**9, estimate("tiny", 5 * calls, calls=calls, timed=1000))]


@pytest.mark.parametrize("budget, exceeded", [(1, True), (11.9, True), (12.1, False)])
def test_counting_alone_can_break_the_budget(takt, budget, exceeded):
    report = forge(takt, [hot_loop(10**7), [exact("idle", 10**9)]], budget=budget)
    assert report["budget"]["exceeded"] == exceeded
    assert report["budget"]["counting_share"] == pytest.approx(12)
    assert bool(re.search(r"over budget: counting alone cost about 120 ms, 12% .*\n.*--exclude",
                          text(takt))) == exceeded


def test_the_finding_on_short_regions(takt):
    [finding] = forge(takt, [hot_loop(10**7)])["findings"]
    assert (finding["kind"], finding["estimated"]) == ("too_short", True)
    assert finding["at_stake_ns"] == round(PAIR * (0.3 * (10**7 - 1000) + 3 * 1000))
    assert "take ~5 ns each, and counting one costs about 12 ns" in finding["text"]
    assert "--budget" not in finding["text"]
    assert forge(takt, [hot_loop(10**6)])["findings"] == []
    [finding] = forge(takt, [[Node("tiny", 10**7, 5 * 10**7)]], budget=0)["findings"]
    assert "--budget 1%" in finding["text"] and "~" not in finding["text"]


def test_a_tail_is_found_among_the_timed_calls(takt):
    node = estimate("a", 200 * (990 + 10 * 300) * US, calls=200000, timed=1000,
                    durations={US: 990, 300 * US: 10})
    [finding] = forge(takt, [[node]])["findings"]
    assert (finding["kind"], finding["estimated"]) == ("long_tail", True)
    assert "10 of 1,000 timed ones" in finding["text"]
    assert finding["at_stake_ns"] == pytest.approx(9 * 200 * 299 * US, rel=0.04)


def waiting_ranks():
    return ([[exact("run", 10**9, exact("work", 900 * MS), exact("MPI_Test", 100 * MS))]],
            [[exact("run", 10**9, exact("work", 300 * MS),
                    estimate("MPI_Test", 700 * MS, deviation=MS))]])


def test_ranks(takt):
    report = forge(takt, *waiting_ranks())
    assert [(rank["mpi_ns"], rank["mpi_estimated"], rank["time_in_regions_estimated"])
            for rank in report["by_rank"]] == [(100 * MS, False, False), (700 * MS, True, False)]
    assert report["balance"]["estimated"] and not report["largest_excess"]["estimated"]
    assert "against an average of ~600 ms" in report["findings"][0]["text"]
    marked = {path: set(row.get("estimated_metrics", ())) for path, row in report.rows.items()}
    assert {"t_max", "imbalance"} <= marked["run/MPI_Test"] and not marked["run/work"]
    assert "mpi_time_ns" in marked["run"] and "t_max" not in marked["run"]
    assert [set(row["estimated_metrics"].split(";")) - {""} for row in table(takt)] == list(
        marked.values())
    shown = text(takt)
    assert cells(shown, "MPI_Test")[1:6] == ["~40.0%", "~100 ms", "~400 ms", "990 us", "~700 ms"]
    assert re.search(r"^0 +900 ms .* 100 ms +10.0%", shown, re.M)
    assert re.search(r"^1 +~300 ms .* ~700 ms +~70.0%", shown, re.M)
    assert "load balance ~66.7%" in shown


def test_top(takt):
    forge(takt, [overshoot()])
    shown = takt("top", takt.profile).stdout
    assert "~ marks an estimate" in shown
    assert cells(shown, "run")[1:] == ["~0.0%", "100.0%", "100 ms"]
    assert cells(shown, "run > a")[1:] == ["~70.0%", "~70.0%", "~70.0 ms"]


def test_folded(takt):
    forge(takt, [usual()])
    assert sorted(export(takt, "folded").read_text().splitlines()) == [
        f"run {50 * MS}", f"run;io {20 * MS}", f"run;tiny (estimated) {30 * MS}"]


def test_pprof(takt):
    forge(takt, [usual()])
    path = export(takt, "pprof")
    assert "time=estimated" in pprof(takt, path, "-comments")
    assert "for 80ms, 80.00% of 100ms" in pprof(takt, path, "-top", "-tagfocus=time=estimated")


BUDGETED = {"TAKT_BUDGET": "1%", "TAKT_CLOCK": "monotonic"}


def test_a_lookup_agrees_with_the_report(takt, build):
    report = takt.record(build("budget_lookup.c"), env=BUDGETED)
    keys = "calls timed_calls total_ns total_error_ns self_ns self_error_ns".split()
    assert [[*map(int, line.split())] for line in takt.process.stdout.splitlines()] == [
        [row[key] for key in keys] for row in report["regions"]]
    assert [row["total_estimated"] for row in report["regions"]] == [False, True]
    takt("pack", takt.profile, "-o", "packed")
    assert takt.report(profile="packed")["regions"] == report["regions"]


def test_a_trace_says_that_calls_are_missing(takt, build):
    report = takt.record(build("budget_lookup.c"), env={**BUDGETED, "TAKT_TRACE": 1})
    report.assert_clean()
    timed = report["budget"]["timed_calls"]
    warning = f"{50001 - timed} of 50001 calls are missing from the trace"
    instances = takt.report("--instances")
    assert len(instances["regions"]) == timed < 50001
    assert warning in instances["warnings"][0]
    assert not any(row["self_estimated"] for row in instances["regions"])
    export(takt, "chrome")
    assert warning in takt.warnings


def test_a_collective_report_has_the_marks_of_every_rank(takt, build):
    (takt.folder / "script0").write_text(region("tiny", 50))
    (takt.folder / "script1").write_text(region("tiny", 50) * 20000)
    program = build("ranks_group.c", "-DREADING_NS=10", *["-DSANITIZED"] * bool(SANITIZER))
    report = Report(json.loads(takt.execute(program, "print", 2, 2, env=BUDGETED).stdout))
    row = report.rows["tiny"]
    assert row["total_estimated"] and row["timed_calls"] < row["calls"] == 20001
    assert row["total_error_ns"] >= (row["calls"] - row["timed_calls"]) * 10 / 2
    assert report["budget"]["timed_calls"] == row["timed_calls"] and report["budget"]["exceeded"]
    assert report["time_in_regions_estimated"]
    assert [rank["time_in_regions_estimated"] for rank in report["by_rank"]] == [False, True]


def random_node(rng, depth, number):
    inside = [random_node(rng, depth + 1, number) for _ in range(rng.randrange(4 - depth))]
    return Node(rng.choice(["a", "b", "MPI_Wait"]), number(), number(), inside,
                rng.choice([0, 0, UNTIMED, number(), ~number()]), {number() % 999: 3}, number(),
                number(), number(), number() - number(), number() - number(), number() * number())


@pytest.mark.parametrize("seed", range(12))
def test_any_estimates_give_a_sound_report(takt, seed):
    rng = random.Random(seed)
    huge = [2**63 - 1] * (seed % 2)

    def number():
        return rng.choice([0, 1, rng.randrange(1000), rng.randrange(10**9), *huge])

    forge(takt, *[[[random_node(rng, 0, number) for _ in range(3)] for _ in range(2)]
                  for _ in range(1 + seed % 3)])
    for view in [], ["--flat"]:
        for row in takt.report(*view)["regions"]:
            (total, _), (own, _) = times(row)
            assert 0 <= own <= total
            assert huge or row["timed_calls"] <= row["calls"]
        assert not re.search(r"\b(nan|inf)\b", text(takt, *view))
    takt("top", takt.profile)


@pytest.mark.slow
def test_the_page(takt, browser):
    forge(takt, [usual()], budget=0.001)
    browser.show(page_of(takt, "--define", "twice = 2 * t"))
    assert "counting alone cost about 12.0 µs" in browser.texts(".warnings li")[0]
    browser.push("Regions", ".tabs")
    titles = "Total", "Total ±", "Share", "Self", "Self ±", "twice"
    assert [[row[title] for title in titles] for row in browser.rows("Regions")] == [
        ["100 ms", "–", "100.0%", "~50.0 ms", "1.98 ms", "0.2"],
        ["~30.0 ms", "1.98 ms", "~30.0%", "~30.0 ms", "1.98 ms", "~0.06"],
        ["20.0 ms", "–", "20.0%", "20.0 ms", "–", "0.04"]]
    forge(takt, *waiting_ranks())
    browser.show(page_of(takt, "--threads"))
    assert "Ranks" in browser.click_through()
    assert sorted((row["in MPI"], row["outside MPI"][0] == "~")
                  for row in browser.rows("ranks")) == [("100 ms", False), ("~700 ms", True)]


@pytest.mark.slow
def test_the_flame_graph_fits_estimates_into_their_parent(takt, browser):
    forge(takt, [[exact("io", 100 * MS), exact("run", 100 * MS, *(
        estimate(name, ns * MS, deviation=10 * MS) for name, ns in [("a", 75), ("b", 50)]))]])
    browser.show(page_of(takt))
    widths = browser.evaluate("""Object.fromEntries([...document.querySelectorAll(".frame")].map(
        (frame) => [frame.innerText.replace(/\\s/g, ""), parseFloat(frame.style.width)]))""")
    # A frame's width is the figure on it, so both shrink.
    assert widths == pytest.approx({"all200ms": 100, "io100ms": 50, "run100ms": 50,
                                    "a~60.0ms": 30, "b~40.0ms": 20})
