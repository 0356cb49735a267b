"""The text, CSV and JSON reports, and the options that choose their rows and columns."""
import contextlib
import fcntl
import json
import os
import pty
import re
import signal
import struct
import termios
import unicodedata

import pytest

from conftest import TAKT
from report_play import (KILL, MS, S, SIMULATION, US, begin, comma_locale, count, end, play,
                         refusal, region, table, text, thread, tick)

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
WORKERS = (region("main", 10 * MS) + thread("left", region("work", 20 * MS, count("cells", 2)))
           + thread("right", region("work", 30 * MS, count("cells", 5)) * 2))
AWKWARD = ["a,b", 'say "hi"', "two\nlines", "cr\rlf", "tab\there", "%s%n", "\x1b[31mred", "\x07",
           "\x1b]0;title\x07", "\x7f", "\u009b2J", "\u202eevil", "\u2028", "🙂", "日本語", "e\u0301",
           "</script>", "=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", "\n=1", "'=1+1",
           "'", "a;=1", "", "a/b", "a\\x2fb", "\\", "\\x1b[31mred", "\\xff", b"\xff", b"\xfe",
           b"\x9b", b"\xc0\xaf", b"\xed\xa0\x80", b"\xe6\x97"]


@pytest.fixture
def simulation(takt, build):
    return play(takt, build, SIMULATION)


def width(line):
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
               for c in line)


def grid(report):
    """The lines of a text report's first table, titles included."""
    blocks = report.split("\n\n")
    return blocks[2 if blocks[1].endswith("stake).") else 1].split("\n")


def paths(takt, *flags):
    """The rows that these flags choose, in order. CSV and JSON must agree."""
    chosen = list(takt.report(*flags).rows)
    assert [row["path"] for row in table(takt, *flags)] == chosen
    return chosen


def on_terminal(takt, *flags, columns=120, **env):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    env = {"TERM": "xterm", "NO_COLOR": "", "LC_ALL": "C.UTF-8", **env}
    shown = b""
    with takt.start(TAKT, "report", takt.profile, *flags, stdout=theirs, env=env) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):  # The end of a terminal's output is EIO.
            while part := os.read(ours, 65536):
                shown += part
        os.close(ours)
        assert process.wait() == 0
    return shown.decode().replace("\r\n", "\n")


def unescape(name):
    """The bytes of a name that a report shows."""
    return re.sub(rb"\\x([0-9a-f]{2})", lambda match: bytes([int(match[1], 16)]), name.encode())


def assert_harmless(output, allowed="\n"):
    output.encode("utf-8")  # Fails on a byte that was not UTF-8.
    assert not {c for c in output if unicodedata.category(c) in ("Cc", "Zl", "Zp")
                or c == "\u202e"} - set(allowed)


def test_text_tree(takt, simulation):
    assert text(takt) == """\
takt: report_play
125 ms wall time, 1 thread; 100 ms in regions (80.0% of wall time)

region   calls    total  share                self     mean      p99  cells
solve        1  95.0 ms  95.0% ##########  10.0 ms  95.0 ms  95.0 ms  4,000
|-sweep      2  80.0 ms  80.0% ########    80.0 ms  40.0 ms  60.0 ms  4,000
`-io         1  5.00 ms   5.0% #           5.00 ms  5.00 ms  5.00 ms
setup        1  5.00 ms   5.0% #           4.00 ms  5.00 ms  5.00 ms
`-io         1  1.00 ms   1.0%             1.00 ms  1.00 ms  1.00 ms

counters: cells 4,000
takt's own cost: about 0 ns for 6 calls (0.00% of the time in regions); 0 timing errors
"""


def test_text_flat_in_unicode(takt, simulation):
    assert grid(text(takt, "--flat", locale="C.UTF-8")) == [
        "region  calls     self  self_share               total  share     mean      p99  cells",
        "sweep       2  80.0 ms       80.0% ████████    80.0 ms  80.0%  40.0 ms  60.0 ms  4,000",
        "solve       1  10.0 ms       10.0% █           95.0 ms  95.0%  95.0 ms  95.0 ms  4,000",
        "io          2  6.00 ms        6.0% ▋           6.00 ms   6.0%  3.00 ms  5.00 ms",
        "setup       1  4.00 ms        4.0% ▍           5.00 ms   5.0%  5.00 ms  5.00 ms"]


def test_branches_join_siblings(takt, build):
    play(takt, build, region("a", 1, region("b", 9, region("c", 2), region("d", 1)),
                             region("e", 1, region("f", 1))))
    lines = grid(text(takt, "--columns", "calls", locale="C.UTF-8"))[1:]
    assert [line[:-1].rstrip() for line in lines] == ["a", "├ b", "│ ├ c", "│ └ d", "└ e", "  └ f"]


def test_units(takt, build):
    times = {0: "0 ns", 999: "999 ns", 1000: "1.00 us", 9996: "10.0 us", 999_499: "999 us",
             999_600: "1.00 ms", 12_340 * US: "12.3 ms", 2 * S: "2.00 s", 5000 * S: "5000 s",
             72_000 * S: "20.0 h"}
    counts = {1: "1", -1234: "-1,234", 9_999_999: "9,999,999", 10**7: "10.0 M",
              999_600_000: "1.00 G", -25 * 10**11: "-2.50 T", 2**63 - 1: "9.22 E"}
    play(takt, build, "".join(region(str(ns), ns) for ns in times)
         + "".join(region(f"n{n}", 0, count("n", n)) for n in counts))
    for column, prefix, expected in ("total", "", times), ("n", "n", counts):
        shown = dict(line.split(None, 1) for line in grid(text(takt, "--columns", column)))
        assert {key: shown[f"{prefix}{key}"] for key in expected} == expected


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_columns_line_up_whatever_the_names(takt, build, locale):
    names = AWKWARD + ["語" * 90, "x" + "語" * 90, "y" * 3000]
    deep = "".join(begin(f"level{i}") for i in range(40))
    title = "x" + "数" * 30
    play(takt, build, "".join(region(name, MS, count(title, 1)) for name in names) + deep)
    lines = grid(text(takt, "--fold", "0", "--columns", f"share,{title},calls", locale=locale))
    assert len(lines) == 1 + len(names) + 40
    assert len({width(line) for line in lines}) == 1


def test_small_rows_fold_in_a_long_report(takt, build):
    small = "".join(region(f"small{i}", 10 * US) for i in range(50))
    play(takt, build, region("main", 99_500 * US, small) + begin("unfinished"))
    report = text(takt)
    assert [line.split() for line in grid(report)[2:3]] == [
        ["`-(50", "small", "rows)", "50", "500", "us", "0.5%"]]
    assert grid(report)[3].startswith("unfinished (open)")
    assert "50 small rows are folded; --fold 0 shows them" in report
    assert not re.search(r" $", report + text(takt, "--flat", "--columns", "share"), re.M)
    assert len(grid(text(takt, "--fold", "0"))) == 1 + 52
    assert len(paths(takt)) == len(paths(takt, "--fold", "50%")) == 52


def test_fold_threshold(takt, simulation):
    assert "small rows" not in text(takt, "--fold", "5%")
    assert grid(text(takt, "--fold", "5.1%"))[-1].split()[:6] == [
        "(2", "small", "rows)", "1", "5.00", "ms"]


def test_footer_tells_what_went_wrong(takt, build):
    play(takt, build, end("stray") + region("back", -5) + begin("outer") + begin("inner") + KILL,
         status=-signal.SIGKILL)
    report = text(takt)
    assert "; 1 timing error\n" in report
    assert re.search(r"^warning: 1 end was unmatched and ignored: .*stray", report, re.M)
    assert re.search(r"^warning: partial profile", report, re.M)
    assert re.search(r"^thread .* was in outer > inner$", report, re.M)
    assert "partial profile" in takt("report", takt.profile, "--format", "csv").stderr


def test_colour_is_for_terminals(takt, simulation):
    plain = text(takt, locale="C.UTF-8")
    coloured = on_terminal(takt)
    assert "\x1b" not in plain and "\x1b" in coloured
    assert COLOUR.sub("", coloured) == plain
    assert COLOUR.findall(coloured)[-1] == "\x1b[0m"
    assert on_terminal(takt, NO_COLOR="1") == on_terminal(takt, TERM="dumb") == plain
    assert on_terminal(takt, "--color", "never") == plain
    assert text(takt, "--color", "always", locale="C.UTF-8", NO_COLOR="1") == coloured
    assert "\x1b" not in on_terminal(takt, "--format", "csv") + on_terminal(takt, "--format=json")


@pytest.mark.parametrize("view", [[], ["--flat"]])
def test_narrow_terminals(takt, build, view):
    play(takt, build, SIMULATION + region("a_rather_long_name_" * 3, MS))
    for columns in 64, 72, 80, 100:
        lines = grid(on_terminal(takt, *view, columns=columns, NO_COLOR="1"))
        assert max(map(width, lines)) <= columns
        assert {"calls", "total", "self"} <= set(lines[0].split())
    assert "sweep" in on_terminal(takt, *view, columns=1)


def test_json_tree(simulation):
    simulation.assert_clean()
    assert (simulation["wall_ns"], simulation["time_in_regions_ns"]) == (125 * MS, 100 * MS)
    assert (simulation["ranks"], simulation["counters"]) == (1, {"cells": 4000})
    assert simulation.rows["solve/sweep"] == {
        "path": ["solve", "sweep"], "calls": 2, "open": False, "total_ns": 80 * MS,
        "self_ns": 80 * MS, "min_ns": 20 * MS, "max_ns": 60 * MS, "p50_ns": 20 * MS,
        "p90_ns": 60 * MS, "p99_ns": 60 * MS, "threads": 1, "samples": 0, "self_samples": 0,
        "counters": {"cells": 4000}, "timed_calls": 2, "total_estimated": False,
        "total_error_ns": 0, "self_estimated": False, "self_error_ns": 0}
    assert sum(row["self_ns"] for row in simulation["regions"]) == 100 * MS
    assert {"functions", "phases", "tasks"} <= set(simulation)


def test_csv_flat(takt, simulation):
    keys = "name calls self_share share total_ns mean_ns self_ns self_mean_ns cells".split()
    assert [",".join(row[key] for key in keys) for row in table(takt, "--flat", "--sort=name")] == [
        "io,2,6.0000,6.0000,6000000,3000000,6000000,3000000,0",
        "setup,1,4.0000,5.0000,5000000,5000000,4000000,4000000,0",
        "solve,1,10.0000,95.0000,95000000,95000000,10000000,10000000,4000",
        "sweep,2,80.0000,80.0000,80000000,40000000,80000000,40000000,4000"]


@pytest.mark.parametrize("view", [[], ["--flat"]])
def test_csv_agrees_with_json(takt, build, view):
    play(takt, build, SIMULATION + WORKERS + begin("open") + tick(7))
    for cells, row in zip(table(takt, *view), takt.report(*view)["regions"], strict=True):
        assert (cells["name"], int(cells["depth"])) == (row["path"][-1], len(row["path"]))
        assert int(cells["cells"]) == row["counters"].get("cells", 0)
        for key in set(cells) & set(row) - {"path"}:
            assert (int(cells[key]) if cells[key] else None) == row[key]


def test_flat_view_counts_recursion_once(takt, build):
    play(takt, build, region("a", 1, region("b", 2, region("a", 4, count("n", 1)))))
    row = takt.report("--flat").rows["a"]
    assert (row["calls"], row["total_ns"], row["self_ns"], row["counters"]) == (2, 7, 5, {"n": 1})


def test_each_thread(takt, build):
    merged = play(takt, build, WORKERS).rows["work"]
    assert (merged["calls"], merged["total_ns"], merged["threads"]) == (3, 80 * MS, 2)
    expected = [("report_play", "main", 10 * MS), ("left", "work", 20 * MS),
                ("right", "work", 60 * MS)]
    for view in [], ["--flat"]:
        assert [(each["name"], *row["path"], row["total_ns"])
                for each in takt.report("--threads", *view)["threads"]
                for row in each["regions"]] == expected
        assert [(row["thread"], row["path"], int(row["total_ns"]))
                for row in table(takt, "--threads", *view)] == expected
    assert re.findall(r"^thread '(.*)' \(pid \d+, tid \d+\): (.*) in regions$",
                      text(takt, "--threads"), re.M) == [
        ("report_play", "10.0 ms"), ("left", "20.0 ms"), ("right", "60.0 ms")]
    assert "3 threads; 90.0 ms in regions, summed over threads" in text(takt)


def test_choosing_and_ordering_rows(takt, simulation):
    for flags, expected in {
        "": "solve solve/sweep solve/io setup setup/io",
        "--reverse": "setup setup/io solve solve/io solve/sweep",
        "--sort start": "setup setup/io solve solve/io solve/sweep",
        "--flat": "sweep solve io setup",
        "--flat --sort name --reverse": "sweep solve setup io",
        "--flat --sort calls": "io sweep setup solve",
        "--flat --sort t/cells": "solve sweep setup io",
        "--flat --sort t/cells --reverse": "sweep solve io setup",
        "--depth 1": "solve setup",
        "--filter sweep": "solve solve/sweep",
        "--filter set*": "setup setup/io",
        "--filter ?o": "solve solve/io setup setup/io",
        "--flat --filter io,sweep": "sweep io",
        "--flat --filter io --filter sweep": "sweep io",
        "--filter sweep --depth 1": "solve",
        "--filter wee": "",
    }.items():
        assert paths(takt, *flags.split()) == expected.split(), flags
    assert "No region matches the filter." in text(takt, "--filter", "wee")


def test_choosing_columns(takt, simulation):
    flags = "--filter", "sweep", "--columns", "calls, mean,t:%.2f s", "--columns", "max(t, 1)"
    assert table(takt, *flags)[1] == {
        "path": "solve/sweep", "name": "sweep", "depth": "2", "calls": "2", "mean_ns": "40000000",
        "t": "0.08 s", "max(t, 1)": "1"}
    assert takt.report(*flags).rows["solve/sweep"]["metrics"] == {
        "calls": 2, "mean": 0.04, "t": 0.08, "max(t, 1)": 1}
    assert grid(text(takt, *flags))[::2] == ["region   calls     mean       t  max(t, 1)",
                                             "`-sweep      2  40.0 ms  0.08 s     1.0000"]


def test_large_whole_numbers_keep_their_digits(takt, build):
    play(takt, build, region("a", 0, count("flop", 2**53 - 1)))
    assert table(takt, "--columns", "flop")[0]["flop"] == str(2**53 - 1)


def test_choosing_a_rank(takt, build):
    both = play(takt, build, region("a", 5), region("b", 1) + region("a", 7))
    assert (both["ranks"], both.calls, both.rows["a"]["total_ns"]) == (2, {"a": 2, "b": 1}, 12)
    assert takt.report("--rank", "0").calls == {"a": 1}
    assert takt.report("--rank", "1").rows["a"]["total_ns"] == 7
    assert "has no rank 2" in refusal(takt, "report", takt.profile, "--rank", "2")


@pytest.mark.parametrize("script", ["", region("instant", 0), begin("open"), count("n", 1)])
def test_no_time_gives_no_nan(takt, build, script):
    play(takt, build, script)
    for view in [], ["--flat", "--threads"], ["--columns", "share,mean,f/s,p50,t_avg"]:
        takt.report(*view)
        output = text(takt, *view) + str(table(takt, *view))
        assert not re.search(r"\b(nan|inf)\b", output, re.I)


@pytest.fixture
def awkward(takt, build):
    return play(takt, build, "".join(region(name, MS, count(name, 1)) for name in AWKWARD)
                + thread("=\x1b[1m,\"", region("a", 1, region("b", 1)), end("\x1b[2J\n"),
                         begin("\x1b[5m")))


def test_awkward_names_in_json(takt, awkward):
    given = [os.fsencode(name) for name in AWKWARD]
    rows = takt.report("--sort", "start")["regions"][:len(given)]
    assert [unescape(row["path"][0]) for row in rows] == given
    assert {row["path"][0] for row in rows} == set(awkward["counters"])
    assert sorted(map(unescape, awkward["counters"])) == sorted(given)
    assert {"a,b", "two\nlines", "\x1b[31mred", "🙂", "=1+1", "\\", ""} <= set(awkward["counters"])
    assert_harmless(text(takt, "--format", "json", "--threads"))


def test_awkward_names_in_csv(takt, awkward):
    rows = table(takt, "--threads", "--sort", "start")
    names = [unescape(row["name"].removeprefix("'")) for row in rows]
    assert names[:len(AWKWARD)] == [os.fsencode(name) for name in AWKWARD]
    assert len({row["path"] for row in rows}) == len(rows)
    for cell in [*rows[0], *(cell for row in rows for cell in row.values())]:
        assert not cell.lstrip().startswith(tuple("=+-@")) and not cell.startswith(("\t", "\r"))
    result = takt("report", takt.profile, "--format", "csv", "--threads")
    assert_harmless(result.stdout + result.stderr, allowed="\n\t")


def test_formatted_cells_are_numbers_or_guarded(takt, simulation):
    for form, cell in {"%+.0f": "+1", "%.1e": "1.0e+00", "=%.0f": "'=1", "+%.0f+1": "'+1+1",
                       "-%.0f-e1": "'-1-e1"}.items():
        assert table(takt, "--columns", f"calls:{form}")[0]["calls"] == cell


def test_csv_titles_stay_distinct(takt, build):
    names = ["calls", "calls_counter", "path", "cells", "total_ns"]
    play(takt, build, region("a", 9, *(count(name, 10 + i) for i, name in enumerate(names))))
    row = table(takt, "--define", "cells = 2 * cells", "--define", "share = 7")[0]
    assert (row["path"], row["calls"], row["total_ns"], row["share"]) == ("a", "1", "9", "100.0000")
    assert {"10", "11", "12", "13", "14", "26", "7"} <= set(row.values())
    assert table(takt, "--columns", "path,calls,calls:%.1f")[0]["path"] == "a"


def test_awkward_names_in_text(takt, awkward):
    for view in [], ["--flat"], ["--threads"]:
        assert_harmless(on_terminal(takt, *view, NO_COLOR="1"))
    lines = grid(text(takt, "--fold", "0", "--columns", "calls", "--sort", "start"))
    assert [unescape(line[:-1].rstrip()) for line in lines[1:1 + len(AWKWARD)]] == [
        os.fsencode(name) or b"(empty name)" for name in AWKWARD]


def test_long_names_stay_distinct(takt, build):
    report = play(takt, build, "".join(region("n" * 65535 + last, 1) for last in "ab"))
    assert len(report.rows) == len({row["name"] for row in table(takt)}) == 2
    assert max(map(len, grid(text(takt)))) < 200


def test_decimal_comma_changes_nothing(takt, simulation):
    env = comma_locale(takt.folder)
    for form in "text", "csv", "json":
        flags = "--format", form, "--define", "x = 1.5 * t : %.3f", "--fold", "0.5%"
        assert takt("report", takt.profile, *flags, env=env).stdout == text(takt, *flags)


def test_output_file(takt, simulation):
    target = takt.folder / "my report.json"
    target.write_text("x" * 100_000)
    refusal(takt, "report", "-o", target, "--columns", "nonsense")
    assert target.stat().st_size == 100_000
    assert takt("report", "--format", "json", "-o", target).stdout == ""
    assert json.loads(target.read_text()) == simulation
    assert json.loads(takt("report", "--format", "json", "-o", "-").stdout) == simulation
    assert "'/dev/full': No space left" in refusal(takt, "report", "-o", "/dev/full")
    assert "'no/folder': No such file" in refusal(takt, "report", "-o", "no/folder")
    with open("/dev/full", "w") as full:
        assert "No space left" in takt("report", stdout=full, status=2).stderr


def test_newest_profile_is_the_default(takt, build):
    assert "no profile in this folder" in refusal(takt, "report")
    for name, age in ("middle", 20), ("newest", 10), ("oldest", 30):
        play(takt, build, region(name, 1))
        os.utime(takt.profile / "takt.run", (10**9 - age, 10**9 - age))
    assert "newest" in takt("report").stdout
