"""Reports on several ranks, from a profile and from inside a group, on a made-up clock."""
import errno
import json
import random
import re
import shlex
import statistics

import pytest

from conftest import SANITIZER, Report, unsanitized
from html_support import Page
from report_play import (KILL, MS, S, begin, command, count, end, play, region, table, text, thread,
                         tick)

GIB = 2**30
TEXT, CSV, JSON, HTML = range(4)


def solver(sweep_ms, *more):
    return region("solve", 10 * MS, region("sweep", sweep_ms * MS), *more)


UNEVEN = [solver(100), solver(100, region("io", 40 * MS)), solver(700), solver(100)]


def test_text(takt, build):
    play(takt, build, *UNEVEN)
    lines = text(takt).splitlines()
    assert lines[1].endswith(", 4 ranks; 270 ms in regions on the average rank")
    assert lines[3:10] == [
        "* Rank 2 is the slowest in solve > sweep, with 700 ms against an average of 250 ms "
        "(450 ms at",
        "  stake).",
        "",
        "region   calls   share              t_min    t_avg    t_max  slowest  imbalance  ranks",
        "solve        4  100.0% ##########  110 ms   270 ms   710 ms        2     163.0%      4",
        "|-sweep      4   92.6% #########   100 ms   250 ms   700 ms        2     180.0%      4",
        "`-io         1    3.7%               0 ns  10.0 ms  40.0 ms        1     300.0%      1"]
    assert [line.split()[:3] for line in lines[12:16]] == [
        ["0", "110", "ms"], ["1", "150", "ms"], ["2", "710", "ms"], ["3", "110", "ms"]]


def test_even_ranks_are_not_blamed(takt, build):
    report = play(takt, build, *[solver(100)] * 3)
    assert report["findings"] == [] and "largest_excess" not in report
    assert {(row["across_ranks"]["imbalance"], row["across_ranks"]["slowest"])
            for row in report["regions"]} == {(0, 0)}


def test_s4_16_default_columns(takt, build):
    play(takt, build, *(region("work", S, count("flop", n * 10**9), count("alloc_bytes", n * GIB))
                        for n in (1, 3)))
    titles, values = (re.split("  +", line) for line in text(takt).splitlines()[3:5])
    assert {"t_avg", "t_max"} < set(titles)
    shown = dict(zip(reversed(titles), reversed(values)))
    assert [shown[title] for title in "f_avg f_max f/s_min f/s_avg f/s_total m_max".split()] == [
        "2.00 GFLOP", "3.00 GFLOP", "1.00 GFLOP/s", "2.00 GFLOP/s", "4.00 GFLOP/s", "3.00 GiB"]


def test_definitions_do_not_change_the_standard_figures(takt, build):
    plain = play(takt, build, *UNEVEN).rows["solve"]["across_ranks"]
    row = takt.report("--define", "t_max = 7", "--define", "total = 8").rows["solve"]
    assert (row["across_ranks"], row["metrics"]) == (plain, {"t_max": 7, "total": 8})


def test_rows_are_folded_by_their_maximum(takt, build):
    small = "".join(region(name, MS) for name in "ab")
    play(takt, build, *(region("work", 100 * MS) + small + region("hot", 20 * MS) * (rank == 7)
                        for rank in range(12)))
    lines = text(takt, "--fold", "10%").split("\nregion ")[1].splitlines()
    assert [line.split()[0] for line in lines[1:4]] == ["work", "hot", "(2"]
    assert lines[3].split()[-2:] == ["2.00", "ms"]
    assert len(lines) < 19 and lines[6].split()[0] == "7"


def test_the_default_fold_keeps_the_ten_largest_outliers(takt, build):
    outliers = "".join(region(f"r{i}", 6 * MS + i * MS // 100) for i in range(60))
    play(takt, build, *(region("work", S) + outliers * (rank == 1) for rank in range(4)))
    for flags, kept in ([], 10), (["--fold", "0.5%"], 60):
        assert [line.split()[0] for line in text(takt, *flags).splitlines()
                if re.match(r"r\d", line)] == [f"r{59 - i}" for i in range(kept)]


def test_killed_and_missing_ranks(takt, build):
    words = [shlex.join(command(takt, build, script, f"script{i}")) for i, script in enumerate(
        [solver(10), begin("solve") + tick(MS) + KILL])]
    report = takt.record("sh", "-c", f"PMI_RANK=0 {words[0]}; PMI_RANK=3 {words[1]}; true",
                         env={"TAKT_CLOCK": "monotonic", "PMI_SIZE": 4})
    assert (report["job_ranks"], report["missing_ranks"], report["killed_ranks"]) == (
        4, [{"first": 1, "last": 2}], [{"first": 3, "last": 3}])
    assert text(takt).splitlines()[3].startswith("some ranks did not finish")
    assert report["open_at"][0]["rank"] == 3 and "\nrank 3, thread " in text(takt)


def test_one_rank_has_the_serial_layout(takt, build):
    play(takt, build, *UNEVEN)
    assert "slowest" not in text(takt, "--rank", "2")
    assert "across_ranks" not in takt.report("--rank", "2").rows["solve"]
    assert takt.report("--rank", "2", "--columns", "slowest").rows["solve"]["metrics"] == {
        "slowest": 2}


def test_threads_of_several_ranks(takt, build):
    play(takt, build, thread("a", solver(10)) + solver(30), solver(20))
    report = takt.report("--threads")
    assert report.rows["solve/sweep"]["across_ranks"]["t_max"] == 0.04
    assert sorted((row["rank"], int(row["total_ns"])) for row in table(takt, "--threads")
                  if row["name"] == "sweep") == [("0", 10 * MS), ("0", 30 * MS), ("1", 20 * MS)]
    assert [own["rank"] for own in report["threads"]] == [0, 0, 1]
    assert text(takt, "--threads").count("rank 0, thread") == 2
    assert text(takt, "--threads").count("p99") == 3


@unsanitized("programs built with ThreadSanitizer are not sampled", only="thread")
@pytest.mark.parametrize("view", [[], ["--flat"]], ids=["tree", "flat"])
def test_sampled_functions_across_ranks(takt, build, view):
    programs = [build("sample_plain.c", *flags, link=False) for flags in ([], ["-DWORK=other"])]
    takt.run("sh", "-c", 'PMI_RANK=0 "$0"; PMI_RANK=1 "$1"; PMI_RANK=2 "$0"', *programs)
    own = [{"/".join(row["path"]): row["total_ns"] for row in
            takt.report("--samples", "--rank", rank, *view)["regions"]} for rank in range(3)]
    rows = takt.report("--samples", *view).rows
    assert set(rows) == set().union(*own) and any(path.endswith("work") for path in rows)
    for path, row in rows.items():
        ns = [times.get(path, 0) for times in own]
        assert [row["across_ranks"][key] for key in ("t_min", "t_max", "slowest", "ranks")] == (
            pytest.approx([min(ns) / S, max(ns) / S, ns.index(max(ns)), sum(map(bool, ns))]))
    excess = takt.report().get("largest_sampled_excess", {"self_ns": 0, "self_avg_ns": 0})
    assert excess["self_ns"] - excess["self_avg_ns"] == pytest.approx(max(
        row["across_ranks"]["self_max_ns"] - row["across_ranks"]["self_avg_ns"]
        for row in takt.report("--samples", "--flat")["regions"]), abs=2)


def random_rank(rng):
    """A script, and each path's time, self time, flop and bytes."""
    rows = {}

    def calls(path):
        script, totals = "", [0, 0, 0]
        for _ in range(rng.randrange(4) if len(path) < 3 else 0):
            own = path + (rng.choice("abcd"),)
            self_ns, flop, size = rng.randrange(1, S), rng.randrange(S), rng.randrange(-GIB, GIB)
            inside, (ns, flops, sizes) = calls(own)
            script += region(own[-1], self_ns, count(rng.choice("xyz"), 1), count("flop", flop),
                             count("alloc_bytes", size), inside)
            figures = [ns + self_ns, flops + flop, sizes + size]
            totals = [a + b for a, b in zip(totals, figures)]
            rows[own] = [a + b for a, b in zip(rows.get(own, [0] * 4), figures + [self_ns])]
        return script, totals

    return calls(())[0], rows


def expected_across(ranks, path):
    ns, flop, size, self_ns = zip(*(rows.get(path, [0] * 4) for rows in ranks))
    series = {"t_%s": [x / S for x in ns], "f_%s": [x / S for x in flop], "self_%s_ns": self_ns,
              "m_%s": [x / GIB for x in size], "f/s_%s": [f / t for f, t in zip(flop, ns) if t]}
    reducers = {"min": min, "avg": statistics.fmean, "max": max}
    average = statistics.fmean(ns)
    expected = {title % name: reducer(values) for title, values in series.items()
                for name, reducer in reducers.items()}
    return {**expected, "ranks": sum(path in rows for rows in ranks), "slowest": ns.index(max(ns)),
            "imbalance": 100 * (max(ns) / average - 1), "f_total": sum(flop) / S,
            "f/s_total": sum(flop) / max(ns), "mpi_time_ns": 0,
            "load_balance": 100 * average / max(ns), "comm_efficiency": 100}


def close(expected):
    return {key: pytest.approx(value, rel=1e-11, abs=1 if key.endswith("_ns") else 1e-11)
            for key, value in expected.items()}


@pytest.fixture
def group(takt, build):
    """Runs a scenario of ranks_group.c with a rank for each script. None records nothing."""
    def run(scenario, scripts, *arguments):
        for rank, script in enumerate(scripts):
            if script is not None:
                (takt.folder / f"script{rank}").write_text(script)
        program = build("ranks_group.c", *["-DSANITIZED"] * bool(SANITIZER))
        return takt.execute(program, scenario, len(scripts), *arguments,
                            env={"TAKT_CLOCK": "monotonic", "LC_ALL": "C"})

    return run


def group_report(group, scripts, *options):
    return Report(json.loads(group("print", scripts, JSON, *options).stdout))


def test_a_group_writes_a_page(takt, group):
    (takt.folder / "page").write_text(group("print", UNEVEN, HTML).stdout)
    assert Page(takt.folder / "page").report.rows == group_report(group, UNEVEN).rows != {}


@pytest.mark.parametrize("size", [2, 3, 4, 5, 7, 8, 13])
def test_random_trees_from_a_profile_and_from_a_group(takt, build, group, size):
    rng = random.Random(100 + size)
    scripts, ranks = zip(*(random_rank(rng) for _ in range(size)))
    paths = set().union(*ranks)
    on_disk = play(takt, build, *(script + count("x", 1) for script in scripts))
    in_csv = {row["path"]: row for row in table(takt)}
    inside = group_report(group, scripts)
    assert paths and on_disk["ranks"] == inside["ranks"] == size
    assert list(inside.rows) == list(on_disk.rows) and len(inside.rows) == len(paths)
    for path in paths:
        name = "/".join(path)
        expected = expected_across(ranks, path)
        assert on_disk.rows[name].pop("across_ranks") == close(expected)
        assert inside.rows[name].pop("across_ranks") == close(expected)
        assert {key: float(in_csv[name][key]) for key in expected} == close(expected)
        by_chance = {"samples": None, "self_samples": None}  # These are two runs.
        assert inside.rows[name] | by_chance == on_disk.rows[name] | by_chance
    in_regions = [sum(row[3] for row in rows.values()) for rows in ranks]
    for report in on_disk, inside:
        assert [rank["time_in_regions_ns"] for rank in report["by_rank"]] == in_regions
        assert report["time_in_regions_ns"] == sum(in_regions)


def test_a_group_prints_what_the_command_does(takt, build, group):
    play(takt, build, *UNEVEN)
    assert group("print", UNEVEN, TEXT).stdout.splitlines()[3:10] == text(takt).splitlines()[3:10]
    assert group("print", UNEVEN, CSV, "flat").stdout == text(takt, "--format", "csv", "--flat")


def test_a_group_of_one_is_a_serial_report(takt, build, group):
    assert group_report(group, UNEVEN[:1])["regions"] == play(takt, build, UNEVEN[0])["regions"]


def test_ranks_that_never_recorded(group):
    report = group_report(group, [None, region("a", MS, count("cells", 6)), None],
                          "columns=cells_avg,max_rank(cells),comm_size")
    assert report.rows["a"]["metrics"] == {"cells_avg": 2, "max_rank(cells)": 1, "comm_size": 3}
    assert [rank["rank"] for rank in report["by_rank"]] == [0, 1, 2]


def test_s4_18_here(group):
    report = group_report(group, [region("before", MS) + begin(name) + solver(ms) + tick(MS)
                                  for name, ms in [("x", 1), ("y", 3)]], "here")
    assert report.calls == {"solve": 2, "solve/sweep": 2}


def test_warnings_name_their_ranks(group):
    unended = begin("a") + begin("b") + end("a")
    report = group_report(group, [solver(1), solver(1) + unended, solver(1), solver(1) + unended])
    assert report.errors == {"missing_ends": 2}
    assert [warning.split(":")[0] for warning in report["warnings"]] == ["rank 1 and 1 more"]


def test_what_rank_0_receives_follows_the_depth_of_the_tree(group):
    script = "".join(region(f"region {i}", MS) for i in range(300))
    two, sixteen = (int(group("print", [script] * n, CSV).stderr) for n in (2, 16))
    assert two > 4 * 16384 and sixteen < 4.1 * two


def test_every_rank_gets_a_value(group):
    assert group("value", UNEVEN, "sweep", "1000 * max(twice(t)) + slowest").stdout == "1402\n" * 4
    assert group("value", UNEVEN, "io", "1000 * t_avg").stdout == "10\n" * 4
    assert group("value", UNEVEN, "nowhere", "t").stdout == (
        f"{errno.ENOENT} rank 0: no region named 'nowhere' was recorded\n" * 4)


@pytest.mark.parametrize("culprit, kind, code, reason", [
    (3, "name", errno.EINVAL, "rank 3: unknown field 'calsl'"),
    (0, "size", errno.EINVAL, "rank 0: set the options' size"),
    (2, "threads", errno.EINVAL, "rank 2: a report over a group cannot be per_thread"),
    (4, "string", errno.EINVAL, "rank 4: the argument 'string' is NULL"),
    (3, "view", errno.EINVAL, "rank 3 has other options"),
    (4, "metric", errno.EINVAL, "rank 4 has other options"),
    (1, "call", errno.EINVAL, "rank 1 has other options"),
    (0, "path", errno.ENOENT, "rank 0: cannot write to 'no/such'")])
def test_a_mistake_on_one_rank_fails_all_alike(takt, group, culprit, kind, code, reason):
    lines = group("mistake", [region("work", MS)] * 5, culprit, kind).stdout.splitlines()
    assert lines == lines[:1] * 5 and lines[0].startswith(f"{code} ") and reason in lines[0]
    assert not (takt.folder / "failed").exists()


@unsanitized("the program replaces malloc")
@pytest.mark.parametrize("victim", [0, 2, 3])
def test_lack_of_memory_on_one_rank(takt, group, victim):
    script = "".join(region(f"r{i}", MS, count(f"a counter with a long name, number {i}", 1))
                     for i in range(30))
    failures = group("starve", [script] * 4, victim).stdout.split()
    assert failures == failures[:1] * 4 and int(failures[0]) > 50
    assert "r29" in (takt.folder / "report").read_text()


def test_bad_groups(group):
    assert group("bad_groups", []).stdout == ""
    assert group("broken_link", [None]).stdout == (
        f"{errno.EIO} rank 0: a message could not be received\n")
