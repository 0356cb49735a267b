"""Who holds the memory. The programs' own sizes and heaptrack are the truth."""
import collections
import re
import signal
import sys

import pytest

from account_support import findings_of
from adapters.heap.test_heap import allocator  # noqa: F401
from conftest import require, unsanitized
from lammps_support import ALONE, melt
from python_support import rows_of

pytestmark = unsanitized("the sanitizer's allocator has to come first")
MIB = 1 << 20


@pytest.fixture
def program(build):
    return build("holding.c", "-O2", "-g", link=False)


def held(report, function):
    """At the peak, at the end and in all, in MiB."""
    rows = rows_of(report, function)
    return [sum(row["heap"][key] for row in rows) / MIB
            for key in ("peak_bytes", "live_bytes", "allocated_bytes")]


def test_each_function_has_its_bytes(takt, program, allocator):  # noqa: F811
    report = takt.run(program, "planted", flags=["--heap"], env=allocator)
    report.assert_clean()
    for function, expected in {"scratch": [0, 0, 120], "make_grid": [40, 0, 40],
                               "make_list": [20, 0, 20], "map_pool": [16, 10, 24]}.items():
        assert held(report, function) == pytest.approx(expected, rel=0.1), function
    if not allocator:  # The others round those blocks up by a fifth.
        assert held(report, "make_rows") == pytest.approx([10] * 3, rel=0.2)
    assert report["heap"]["peak_bytes"] / MIB == pytest.approx(87, abs=2)
    assert report["heap"]["peak_resident_bytes"] > 86 * MIB
    assert [row["path"][2] for row in report["holders"][:3]] == [
        "make_grid", "make_list", "map_pool"]
    text = takt("report", takt.profile).stdout
    assert re.search(r"make_grid > filled +40.0 MiB", text) and "is not heap" in text


def test_a_tree_has_no_heap_without_the_option(takt, program):
    assert {row["heap"] for row in takt.run(program, "planted")["tree"]} == {None}


def test_a_process_that_is_killed_names_what_grew(takt, program):
    report = takt.run(program, "grows", flags=["--heap"], status=-signal.SIGKILL)
    finding = findings_of(report)["memory_growth"]
    assert finding["path"][-2:] == ["remember", "filled"]
    assert held(report, "remember")[:2] == pytest.approx([150e6 / MIB] * 2, rel=0.1)


def test_growth_suggests_the_option_and_a_steady_heap_does_not(takt, program):
    report = takt.run(program, "grows", status=-signal.SIGKILL)
    assert "--heap" in findings_of(report)["memory_growth"]["text"]
    assert "memory_growth" not in findings_of(takt.run(program, "grows", "and shrinks"))


def test_churn(takt, program):
    report = takt.run(program, "churns", flags=["--heap"])
    assert findings_of(report)["churn"]["path"][-1] == "make_temporaries"
    assert held(report, "make_temporaries")[2] * MIB == pytest.approx(
        report["counters"]["alloc_bytes"], rel=0.1)


SCRIPT = """
import sys
def make_floats():
    return list(map(float, range(3_000_000)))
def make_buffer():
    return bytearray(30 << 20)
floats, buffer = make_floats(), make_buffer()
print(sys.getsizeof(floats) + 32 * len(floats))
"""


def test_pythons_own_allocator(takt):
    report = takt.run(sys.executable, "-c", SCRIPT, flags=["--heap"])
    floats = int(takt.process.stdout)
    assert held(report, "make_floats")[0] == pytest.approx(floats / MIB, rel=0.1)
    assert held(report, "make_buffer")[0] == pytest.approx(30, rel=0.01)
    assert report["heap"]["peak_bytes"] == pytest.approx(floats + 30 * MIB, rel=0.1)


def heaptracks_peaks(takt, *command, **options):
    """The bytes at the peak, under each function."""
    require("heaptrack")
    takt.execute("heaptrack", "-o", "theirs", *command, **options)
    [data] = takt.folder.glob("theirs.*")
    takt.execute("heaptrack_print", data, "-F", "folded", "--flamegraph-cost-type=peak",
                 "--shorten-templates=0")
    peaks = collections.Counter()
    for stack, _, size in (line.rpartition(" ") for line in (takt.folder / "folded").open()):
        peaks.update({name.partition(" (")[0]: int(size) for name in stack.split(";")})
    return peaks


@pytest.mark.slow
@pytest.mark.parametrize("name", ["planted", "LAMMPS"])
def test_the_largest_holders_are_heaptracks(takt, program, name):
    command, functions = [program, "planted"], ["make_grid", "make_list"]
    if name == "LAMMPS":
        command = melt(takt, 25, lambda script: script.replace("0 10 0 10 0 10", "0 25 " * 3))
        functions = None
    theirs = heaptracks_peaks(takt, *command, env=ALONE)
    report = takt.run(*command, flags=["--heap"], env=ALONE)
    ours = collections.Counter()
    for row in report["holders"]:
        ours.update({name: row["peak_bytes"] for name in row["path"]})
    functions = functions or {name for row in report["holders"][:5] for name in row["path"][-2:]
                              if name.startswith("LAMMPS_NS")}
    assert len(functions) >= 2
    for function in functions:
        print(f"{ours[function] / MIB:7.2f} {theirs[function] / MIB:7.2f} MiB  {function}")
        assert ours[function] == pytest.approx(theirs[function], rel=0.1), function
