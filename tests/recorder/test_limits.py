"""Each default limit, at it and well past it, with every feature on; and how work grows with size.

The limits on metric expressions are in reader/table/test_metrics.py, and three million paths are in
recorder/regions/test_resources.py.
"""
import re
import subprocess

import pytest

from conftest import TAKT, Takt, require, unsanitized
from everything_support import Everything
from report_play import table, text

pytestmark = unsanitized("a sanitizer's allocator stands in the way of --heap, and of valgrind")

OUTPUTS = ["report", "report --flat", "report --threads", "report --format csv",
           "report --format html", "export --format chrome", "export --format folded"]


@pytest.fixture
def takt(tmp_path):
    return Everything(tmp_path)


@pytest.fixture
def plain(tmp_path):
    return Takt(tmp_path)


@pytest.fixture
def program(build):
    return build("sizes.c")


def assert_every_output_is_written(takt):
    for words in OUTPUTS:
        takt(*words.split(), takt.profile, "-o", "output")
        assert (takt.folder / "output").stat().st_size, words


def assert_passed(takt, report, errors, variable):
    """Passing a limit is told in the text too, with the way to raise it."""
    assert report.errors == errors
    assert (variable in text(takt)) == bool(errors)


@pytest.mark.parametrize("length", [4096, 4097, 10_000_000])
def test_name_length(takt, program, length):
    report = takt.run(program, "name_length", length)
    assert list(report.calls.values()) == [1, 1, 1]
    assert all(4000 < len(name) <= 4096 for name in report.calls)
    assert_passed(takt, report, {"long_names": 3} if length > 4096 else {}, "TAKT_MAX_NAME")
    assert_every_output_is_written(takt)


@pytest.mark.parametrize("depth", [1024, 1025, pytest.param(100_000, marks=pytest.mark.slow)])
def test_nesting_depth(takt, program, depth):
    takt("run", "-q", "-o", takt.new_profile(), "--", program, "depth", depth - 1)
    flat = takt.report("--flat")
    assert flat.calls == {"work": 1, **{f"d{i}": 1 for i in range(depth - 1)}}
    assert sum(row["self_ns"] for row in flat["regions"]) == flat.rows["d0"]["total_ns"]
    assert_passed(takt, flat, {"too_deep": depth - 1024} if depth > 1024 else {}, "TAKT_MAX_DEPTH")
    if depth < 2000:
        assert_every_output_is_written(takt)
    else:
        assert f"not listed ({depth - 16384} of them)" in text(takt, "--instances")


@pytest.mark.slow
def test_the_millionth_path_is_the_last(plain, build):
    """With the one path that holds the others, and the one that is called before them."""
    plain.execute(build("volume.c"), "names", 999_999, 1, env={"TAKT_OUTPUT": plain.new_profile()})
    report = plain.report("--filter", "name 999997,name 999998,(other)")
    assert report.calls == {"all": 1, "all/name 999997": 1, "all/(other)": 1}
    assert report.errors == {"too_many_paths": 1}


@pytest.mark.parametrize("calls", [85_000, 1_000_000])
def test_trace_size(takt, program, calls):
    """A mebibyte stands for the default of 4 GiB. A call takes 12 bytes."""
    takt.settings.update(TAKT_BUDGET="", TAKT_MAX_TRACE="1MiB", TAKT_TRACE_BUFFER="16k")
    report = takt.run(program, "calls", calls)
    kept = sum(1 + int(row["calls"]) for row in table(takt, "--instances", "--columns", "calls"))
    assert report.calls == {"work": calls}
    assert_passed(takt, report, {"trace_dropped": 2 * calls - kept} if calls > 10 ** 5 else {},
                  "TAKT_MAX_TRACE")


@pytest.mark.slow
@pytest.mark.parametrize("what, count", [("live_threads", 2000), ("counters", 50_000),
                                         ("ranks", 500)])
def test_what_has_no_limit(takt, program, what, count):
    takt.settings["TAKT_TRACE_BUFFER"] = "4k"
    report = takt.run(program, what, count)
    report.assert_clean()
    assert report.calls["work"] == count
    assert count == {"live_threads": report.rows["work"]["threads"], "ranks": report["ranks"],
                     "counters": len(report["counters"])}[what]
    assert_every_output_is_written(takt)


# Growth. Instructions are counted, so that the machine's speed plays no part.


def instructions(takt, *command, **options):
    require("valgrind")
    result = takt.execute("valgrind", "--tool=cachegrind", "--cache-sim=no",
                          "--cachegrind-out-file=/dev/null", *command, stdout=subprocess.DEVNULL,
                          **options)
    return int(re.search(r"I +refs: +([\d,]+)", result.stderr)[1].replace(",", ""))


def assert_linear(usual, tenfold):
    """Sorting adds a little."""
    assert usual < tenfold < 13 * usual


@pytest.mark.slow
@pytest.mark.parametrize("what, size", [("counted_paths", 3000), ("mismatches", 3000)])
def test_recording_grows_linearly(plain, program, what, size):
    env = {"TAKT_TRACE": 1, "TAKT_MAX_DEPTH": 16}
    assert_linear(*(instructions(plain, program, what, count,
                                 env={**env, "TAKT_OUTPUT": plain.new_profile()})
                    for count in (size, 10 * size)))


@pytest.mark.slow
@pytest.mark.parametrize("what, size, words", [
    ("counted_paths", 1000, "report --format html"), ("crossed_counters", 2000, "report"),
    ("counters", 5000, "report --instances"), ("ranks", 30, "report --format json"),
    ("phases", 1000, "export --format chrome")])
def test_reading_grows_linearly(plain, program, what, size, words):
    counts = []
    for count in size, 10 * size:
        plain("run", "-q", "--trace", "--sample=off", "-o", plain.new_profile(), "--", program,
              what, count)
        counts.append(instructions(plain, TAKT, *words.split(), plain.profile))
    assert_linear(*counts)
