"""The Fortran module, and the calls with a length that it rests on."""
import collections
import csv
import errno
import json
import random
import re
import string

import pytest

from conftest import CC, LIBRARY, PREFIX, SANITIZER, Report, find_source, require, unsanitized
from fortran_support import FC, fortran_flags
from mpi_support import each_mpi

REGIONS = {"solve": 1, "solve/sweep": 3, "solve/kept": 1}

pytestmark = pytest.mark.skipif(bool(SANITIZER) and "clang" in CC,
                                reason="gfortran cannot link clang's sanitizer runtimes")
opens_units = unsanitized("libgfortran's open and close take locks in two orders", only="thread")


@pytest.fixture
def program(build):
    return build("fortran_calls.f90", "-fopenmp", *fortran_flags(), compiler=FC, link=False)


def test_regions_counters_and_levels(takt, program):
    report = takt.record(program, "regions", env={"TAKT_LEVEL": 1})
    report.assert_clean()
    assert report.calls == REGIONS
    assert report.rows["solve/sweep"]["counters"] == {"cells": 30}
    assert report["counters"] == {"cells": 30 + 2**40}


def test_nothing_is_recorded_unasked(takt, program):
    result = takt.execute(program, "pairs", 10)
    assert (result.stdout, result.stderr, list(takt.folder.iterdir())) == ("", "", [])


@pytest.mark.parametrize("variables", [{}, {"TAKT_TRACE": 1}, {"TAKT_CLOCK": "monotonic"}],
                         ids=["plain", "traced", "monotonic"])
def test_a_name_is_its_text_without_trailing_blanks(takt, program, variables):
    chance = random.Random(8)
    names = ["", " leading", "in side", "größe"]
    for length in [*range(1, 40), 254, 255, 256, 257, 4096]:
        name = "".join(chance.choices(string.ascii_letters, k=length))
        middle = chance.randrange(length)
        names += [name, name[:middle] + "_" + name[middle + 1:]]
    lines = names + chance.choices(names, k=300)
    report = takt.record(program, "names", input="\n".join(lines) + "\n", env=variables)
    report.assert_clean()
    assert report.calls == {name: 2 * n for name, n in collections.Counter(lines).items()}


def test_names_past_the_limit_stay_distinct(takt, program):
    report = takt.record(program, "names", input="".join("x" * 5000 + f"{c}\n" for c in "aab"))
    assert sorted(report.calls.values()) == [2, 4]


@unsanitized("libgomp is not built for ThreadSanitizer", only="thread")
def test_openmp_threads(takt, program):
    report = takt.record(program, "threads")
    report.assert_clean()
    assert report.calls == {"team": 1, "team/work": 3000}
    assert report.rows["team"]["counters"] == {"items": 3000}


def test_phases(takt, program):
    assert [(phase["name"], phase["count"]) for phase in
            takt.record(program, "phases")["phases"]] == [("warm", 1)]


@opens_units
def test_reports_keep_their_place_in_the_programs_output(takt, program):
    first, *table, last = takt.execute(program, "reports").stdout.splitlines()
    assert (first, last) == ("before 36", "after")
    rows = [(row[0], *map(float, row[-2:])) for row in list(csv.reader(table))[1:]]
    assert rows == [("sweep", 3, 6), ("solve", 1, 2)]
    assert Report(json.loads((takt.folder / "depth.json").read_text())).calls == {"solve": 1}
    assert re.search(r"sweep +3 ", (takt.folder / "unit.txt").read_text())


@opens_units
def test_a_failure_gives_its_reason_and_never_stops_the_program(takt, program):
    result = takt.execute(program, "failures")
    absent, column, unit = result.stdout.splitlines()
    assert absent == f"{-errno.ENOENT} no region named 'absent' was recorded"
    assert column.startswith("T ") and "'calls'" in column and unit == "T"
    assert result.stderr.startswith("takt: ") and "no/such/folder" in result.stderr


def test_the_constants_are_those_of_c():
    header = (PREFIX / "include" / "takt" / "report.h").read_text()
    module = (PREFIX / "share" / "takt" / "takt.f90").read_text()
    for prefix in "TAKT_FORMAT_", "TAKT_VIEW_":
        constant = f"{prefix}\\w+ = \\d+"
        assert re.findall(constant, module) == re.findall(constant, header) != []


def test_the_installed_source_is_enough(takt):
    require(FC)
    sanitizer = [f"-fsanitize={SANITIZER}"] if SANITIZER else []
    takt.execute(FC, "-std=f2008", "-fcheck=bounds", *sanitizer,
                 PREFIX / "share" / "takt" / "takt.f90", find_source("fortran_calls.f90"), LIBRARY,
                 f"-Wl,-rpath,{LIBRARY.parent}")
    assert takt.record("./a.out", "regions", env={"TAKT_LEVEL": 1}).calls == REGIONS
    assert takt.record("./a.out", "names", input="\na\n").calls == {"": 2, "a": 2}


@unsanitized("valgrind cannot run a sanitized program")
def test_a_pair_neither_allocates_nor_copies(takt, program):
    require("valgrind")
    takt.record("valgrind", "--tool=callgrind", "--vgdb=no", "--compress-strings=no",
                "--callgrind-out-file=counts", program, "pairs", 10000,
                env={"TAKT_CLOCK": "counter"})
    calls = collections.Counter()
    for name, count in re.findall(r"^cfn=(.*)\ncalls=(\d+)", (takt.folder / "counts").read_text(),
                                  re.MULTILINE):
        calls[name] += int(count)
    assert calls["takt_begin_n"] == calls["takt_end_n"] == 10000
    assert not [name for name, count in calls.items()
                if count >= 10000 and re.search("alloc|memcpy|memmove|trim|sized_edge", name)]


@each_mpi
def test_collective_reports(takt, build, mpi):
    program = mpi.build(build, "fortran_ranks.f90", *fortran_flags(), link=False)
    world = Report(json.loads(takt.execute(*mpi.launch(3), program, env=mpi.env).stdout))
    assert world["ranks"] == 3
    assert world.calls == {"(sync)": 3, "step": 3, "step/work": 6, "last": 1, "(report)": 3}
    rest = Report(json.loads((takt.folder / "rest.json").read_text()))
    assert (rest["ranks"], rest.calls["step/work"]) == (2, 5)
