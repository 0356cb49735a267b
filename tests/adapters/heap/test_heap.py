"""--heap: every allocation is counted once, in its region, whichever allocator serves it."""
import ctypes.util
import re
import sys

import pytest

from conftest import require, unsanitized

pytestmark = unsanitized("the sanitizer's allocator has to come first")

FLAGS = ["--heap", "--sample", "off"]
CXX_FLAGS = ["-std=c++17", "-fno-builtin", "-fsized-deallocation"]


@pytest.fixture
def program(build):
    return build("heap.cpp", *CXX_FLAGS)


@pytest.fixture(params=["libc", "jemalloc", "tcmalloc_minimal"])
def allocator(request):
    """The variables that preload it."""
    if request.param == "libc":
        return {}
    library = ctypes.util.find_library(request.param)
    if not library:
        pytest.skip(f"{request.param} is not installed")
    return {"LD_PRELOAD": library}


def counts(row):
    return row["counters"].get("alloc_count", 0), row["counters"].get("free_count", 0)


def test_every_form_is_counted_once(takt, program, allocator):
    report = takt.run(program, "forms", flags=FLAGS, env=allocator)
    report.assert_clean()
    usable = dict(line.split() for line in takt.process.stdout.splitlines()
                  if not line.startswith("tcmalloc"))
    assert len(usable) == 19
    for name, size in usable.items():
        row, calls = report.rows[name], {"twice": 10, "none": 0}.get(name.split(":")[0], 5)
        assert counts(row) == (calls, calls), name
        assert (row["counters"].get("alloc_bytes", 0), row["counters"].get("free_bytes", 0)) == (
            int(size), int(size)), name


@pytest.mark.parametrize("scenario", ["throws", "dlerror"])
def test_the_program_sees_no_change(takt, program, allocator, scenario):
    takt.run(program, scenario, flags=FLAGS, env=allocator).assert_clean()


def test_new_works_in_cxx_code_that_a_c_program_loads(takt, build):
    library = build("heap.cpp", *CXX_FLAGS, "-shared", "-fPIC")
    script = f"import ctypes; print(ctypes.CDLL({str(library)!r}).throws_bad_alloc())"
    takt.run(sys.executable, "-c", script, flags=FLAGS)
    assert takt.process.stdout == "1\n"


def test_the_peak_and_where_it_was(takt, program):
    report = takt.run(program, "peak", flags=FLAGS)
    before = report["counters"]["alloc_bytes"] - report.rows["run"]["counters"]["alloc_bytes"]
    exact = before + report.rows["run/large"]["counters"]["alloc_bytes"]
    assert exact - 65536 <= report["heap"]["peak_bytes"] <= exact
    assert report["heap"]["path"] == ["run", "large"]
    assert re.search(r"heap: at most 19\.\d MiB, reached in run > large",
                     takt("report", takt.profile).stdout)


def test_threads_lose_nothing_and_their_trees_are_reused(takt, program):
    report = takt.run(program, "threads", flags=FLAGS)
    report.assert_clean()
    assert counts(report.rows["worker"]) == (80000, 80000)
    assert len(takt.report("--threads")["threads"]) <= 5


def test_a_forked_child_counts_for_itself(takt, program):
    report = takt.run(program, "forks", flags=FLAGS)
    assert (counts(report.rows["parent"]), counts(report.rows["child"])) == ((5, 5), (7, 7))


def test_takts_own_allocations_are_left_out(takt, program):
    assert counts(takt.run(program, "reports", flags=FLAGS).rows["quiet"]) == (0, 0)


def test_the_counts_are_the_same_in_a_traced_and_sampled_run(takt, program):
    plain = takt.run(program, "forms", flags=FLAGS)["counters"]
    busy = takt.run(program, "forms", flags=["--heap", "--trace", "--sample-rate", "10000"])
    assert busy["counters"] == plain


def test_nothing_is_counted_without_the_flag(takt, program):
    report = takt.run(program, "peak")
    assert (report["counters"], "heap" in report) == ({}, False)


def test_an_allocator_that_cannot_measure_its_blocks(takt, build, program):
    library = build("heap_own.c", "-fno-builtin", "-shared", "-fPIC", link=False)
    report = takt.run(program, "forks", flags=FLAGS, env={"LD_PRELOAD": library})
    assert report.rows["child"]["counters"] == {"alloc_count": 7, "free_count": 7}
    assert "has no malloc_usable_size" in report["warnings"][0]


def test_a_preload_that_only_passes_calls_on_keeps_the_bytes(takt, build, program):
    library = build("heap_passer.c", "-shared", "-fPIC", link=False)
    passed = takt.run(program, "forks", flags=FLAGS, env={"LD_PRELOAD": library})
    passed.assert_clean()
    assert counts(passed.rows["child"]) == (7, 7)
    counters = passed.rows["child"]["counters"]
    assert 7 * 24 <= counters["alloc_bytes"] == counters["free_bytes"] <= 7 * 40


@pytest.mark.parametrize("sanitizer", ["address", "thread", "leak"])
def test_a_sanitized_program_runs_as_it_does_alone(takt, build, sanitizer):
    program = build("heap_sanitized.c", f"-fsanitize={sanitizer}", "-g", "-fno-omit-frame-pointer",
                    "-fno-builtin", compiler="gcc")
    if takt.execute(program, "sound", status=None).returncode:
        pytest.skip(f"-fsanitize={sanitizer} does not work on this machine")
    report = takt.run(program, "sound", flags=FLAGS)
    assert (report.calls, report["counters"], takt.process.stderr) == ({"work": 2}, {}, "")
    assert ["has a sanitizer" in warning for warning in report["warnings"]] == [True]
    if sanitizer == "address":
        takt.run(program, "frees_twice", flags=FLAGS, status=1)
        assert "double-free" in takt.process.stderr and "libtakt" not in takt.process.stderr


def test_a_program_with_its_own_malloc_is_told_so(takt, build):
    report = takt.run(build("heap_own.c", "-fno-builtin", link=False), flags=FLAGS)
    assert "has a malloc of its own" in report["warnings"][0]


@pytest.mark.parametrize("command", [["sort", "-k2", __file__], ["cmake", "-E", "cat", __file__]],
                         ids=["C", "C++"])
def test_a_real_programs_counts_equal_valgrinds(takt, command):
    require("valgrind")
    require(command[0])
    log = takt.execute("valgrind", "--run-libc-freeres=no", "--run-cxx-freeres=no",
                       "--undef-value-errors=no", *command).stderr.replace(",", "")
    allocs, frees, size = map(int, re.search(r"(\d+) allocs (\d+) frees (\d+) bytes", log).groups())
    # CMake copies PWD, and valgrind starts as a shell script, which sets it.
    report = takt.run(*command, flags=FLAGS, env={"PWD": takt.folder})
    assert counts(report) == (allocs, frees)
    assert size <= report["counters"]["alloc_bytes"]
