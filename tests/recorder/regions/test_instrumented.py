"""Code built with -finstrument-functions, and not linked with takt, under `takt run`."""
import collections
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from conftest import LIBRARY, SANITIZER, TAKT, TIMEOUT, require, unsanitized

HOOKS = "-finstrument-functions"
TREE = {"tree": 1, "tree/branch": 3, "tree/branch/leaf": 6, "tree/leaf": 1}

OTHER_COMPILER = unsanitized("clang's sanitizer runtime cannot share a process with gcc's")
COMPILERS = ["gcc", pytest.param("clang", marks=OTHER_COMPILER)]
CXX_COMPILERS = ["g++", pytest.param("clang++", marks=OTHER_COMPILER)]


@pytest.fixture
def instrument(build):
    return lambda source, *flags, **options: build(source, HOOKS, *flags, link=False, **options)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("flags", [("-O0",), ("-O2",), ("-fno-pie", "-no-pie")], ids=" ".join)
def test_static_and_exported_functions_are_named(takt, instrument, compiler, flags):
    report = takt.run(instrument("instrumented.c", *flags, compiler=compiler), "tree")
    report.assert_clean()
    assert report.calls == TREE


@pytest.mark.parametrize("compiler", CXX_COMPILERS)
def test_cpp_names_are_demangled(takt, instrument, compiler):
    report = takt.run(instrument("instrumented_names.cpp", compiler=compiler))
    report.assert_clean()
    calls = {path: count for path, count in report.calls.items() if "Grid::Grid" not in path}
    assert calls == {"main": 1, "main/geometry::Grid::grow(int)": 2,
                     "main/geometry::Grid::grow(double)": 1,
                     "main/int geometry::twice<int>(int)": 1}


@pytest.mark.parametrize("compiler", CXX_COMPILERS)
def test_calls_after_an_exception_are_in_the_right_place(takt, instrument, compiler):
    """gcc calls the exit hook while it unwinds, and clang does not."""
    report = takt.run(instrument("instrumented_names.cpp", compiler=compiler), "throw")
    assert report.calls["main/catcher()" + "/(anonymous namespace)::thrower(int)" * 3] == 1
    assert report.calls["main/geometry::Grid::grow(int)"] == 2
    assert report.errors in ({}, {"missing_ends": 3})
    assert not report.open


def test_calls_after_a_longjmp_are_in_the_right_place(takt, instrument):
    report = takt.run(instrument("instrumented.c"), "jump")
    assert report.calls["jump/land/fall/fall/fall"] == report.calls["jump/leaf"] == 1
    assert (report.errors, report.open) == ({"missing_ends": 3}, set())


def test_a_new_thread_starts_at_the_top(takt, instrument):
    report = takt.run(instrument("instrumented.c"), "threaded")
    assert report.calls == {"threaded": 1, "worker": 1, "worker/branch": 1, "worker/branch/leaf": 2}


@pytest.mark.parametrize("depth", [
    10, pytest.param(100000, marks=unsanitized("ThreadSanitizer's own stack is smaller", "thread"))
])
def test_mutual_recursion_counts_the_outermost_call_alone(takt, instrument, depth):
    tree = takt.run(instrument("instrumented.c"), "mutual", depth)
    assert tree.errors == ({"too_deep": depth + 1 - 1024} if depth > 1024 else {})
    assert tree.calls["mutual/leaf"] == 1
    flat = takt.report("--flat")
    assert flat.calls == {"mutual": 1, "even": depth // 2, "odd": depth // 2, "leaf": 1}
    assert flat.rows["even"]["total_ns"] == tree.rows["mutual/even"]["total_ns"]
    assert flat.rows["odd"]["total_ns"] == tree.rows["mutual/even/odd"]["total_ns"]


def test_a_stripped_program_has_offsets_that_its_symbols_explain(takt, instrument):
    require("strip")
    program = instrument("instrumented.c")
    takt.execute("strip", "-o", "bare", program)
    symbols = (line.split() for line in takt.execute("nm", program).stdout.splitlines())
    offsets = {words[2]: f"bare+{int(words[0], 16):#x}" for words in symbols if len(words) == 3}
    assert takt.run("./bare", "tree").calls == {
        "/".join(offsets[name] for name in path.split("/")): calls for path, calls in TREE.items()}


def test_names_outlive_a_program_that_is_deleted_as_it_runs(takt, instrument):
    shutil.copy(instrument("instrumented.c"), takt.folder / "a copy")
    assert takt.run("./a copy", "deleted", "a copy").calls == {"branch": 1, "branch/leaf": 2}


@pytest.mark.parametrize("flags, calls", [
    (["--exclude", "branch"], {"tree": 1, "tree/leaf": 7}),
    (["--exclude", "l??f,tr*"], {"branch": 3}),
    (["--exclude", "leaf", "--exclude", "tree"], {"branch": 3}),
    (["--include", "leaf"], {"leaf": 7}),
    (["--include", "*e*", "--exclude", "leaf"], {"tree": 1}),
    (["--include", "lea"], {}),
], ids=lambda value: " ".join(value) if isinstance(value, list) else "")
def test_patterns_choose_functions(takt, instrument, flags, calls):
    report = takt.run(instrument("instrumented.c"), "tree", flags=flags)
    assert (report.calls, report.errors) == (calls, {})


def test_patterns_match_cpp_names_without_their_parameters(takt, instrument):
    report = takt.run(instrument("instrumented_names.cpp"),
                      flags=["--include", "geometry::Grid::grow"])
    assert report.calls == {"geometry::Grid::grow(int)": 2, "geometry::Grid::grow(double)": 1}


def test_annotations_nest_with_functions_and_escape_the_patterns(takt, build):
    report = takt.run(build("annotations.c", HOOKS), "scopes", flags=["--exclude", "l*"])
    report.assert_clean()
    assert report.calls == {"scopes": 1, "scopes/leave_early": 4, "scopes/leave_early/loop": 6,
                            "scopes/first": 1, "scopes/first/second": 1}


@unsanitized("the test brings its own sanitizer")
@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_sanitized_program_runs_under_takt(takt, instrument, sanitizer):
    program = instrument("instrumented.c", f"-fsanitize={sanitizer}", compiler="gcc")
    if takt.execute(program, "tree", status=None).returncode:
        pytest.skip(f"-fsanitize={sanitizer} does not work on this machine")
    # Under ThreadSanitizer, the default of sampling draws a warning.
    report = takt.run(program, "tree",
                      flags=["--sample", "off"] if sanitizer == "thread" else [])
    report.assert_clean()
    assert (report.calls, takt.process.stderr) == (TREE, "")


# Libraries

PLUGIN = ("plugin.c", "-shared", "-fPIC")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_linked_library_is_named(takt, instrument, compiler):
    library = instrument(*PLUGIN, "-DNAME=alpha", compiler=compiler)
    host = instrument("plugin_host.c", "-Wl,--no-as-needed", library, compiler=compiler)
    assert takt.run(host, "in_turn", library).calls == {"plugin_work": 1, "plugin_work/alpha": 1}


@pytest.mark.parametrize("annotated", [True, False], ids=["annotated", "instrumented"])
def test_a_plugin_at_the_address_of_an_unloaded_one_has_its_own_names(takt, build, annotated):
    plugins = [build(*PLUGIN, f"-DNAME={name}", "-DANNOTATED" if annotated else HOOKS,
                     link=annotated) for name in ("alpha", "omega")]
    report = takt.run(build("plugin_host.c", link=False), "in_turn", *plugins, *plugins)
    report.assert_clean()
    assert report.calls == ({"alpha": 4, "omega": 6} if annotated else
                            {"plugin_work": 10, "plugin_work/alpha": 4, "plugin_work/omega": 6})
    addresses = takt.process.stdout.split()
    if all(one != other for one, other in zip(addresses, addresses[1:])):
        pytest.skip("the loader did not reuse an address")


def test_libtakt_itself_may_be_loaded_and_unloaded(takt, build):
    report = takt.record(build("plugin_host.c", link=False), "takt_itself", LIBRARY)
    report.assert_clean()
    assert (report.calls, report["processes"]) == ({"loaded": 6}, 1)


# Code that was written with no thought of takt


@pytest.fixture
def round_trip(instrument):
    if not Path("/usr/include/stb/stb_image.h").exists():
        pytest.skip("libstb-dev is not installed")
    # Without optimisation no function is inlined, so that callgrind sees the same calls. stb shifts
    # into the sign bit, which the undefined-behaviour sanitizer would stop at.
    lenient = ["-fno-sanitize=shift"] if SANITIZER else []
    return lambda compiler: instrument("stb_round_trip.c", "-O0", *lenient, compiler=compiler)


def callgrind_calls(takt, program):
    """How often each function was called, by callgrind's count."""
    takt.execute("valgrind", "--tool=callgrind", "--separate-recs=1", "--compress-strings=no",
                 "--callgrind-out-file=counts", program)
    calls = collections.Counter()
    text = (takt.folder / "counts").read_text()
    for name, count in re.findall(r"^cfn=(.*)\ncalls=(\d+)", text, re.MULTILINE):
        calls[name] += int(count)
    return calls


@unsanitized("valgrind cannot run a sanitized program")
@pytest.mark.parametrize("compiler", COMPILERS)
def test_every_call_count_of_a_real_program_equals_callgrinds(takt, round_trip, compiler):
    require("valgrind")
    program = round_trip(compiler)
    takt.run(program).assert_clean()
    # The start-up code comes with the compiler, and has no hooks.
    symbols = takt.execute("nm", "--defined-only", "--print-size", program).stdout
    own = set(re.findall(r"^\w+ \w+ [tT] (\w+)$", symbols, re.MULTILINE)) - {"_start"}
    expected = {name: n for name, n in callgrind_calls(takt, program).items() if name in own}
    assert len(expected) > 80
    assert takt.report("--flat").calls == expected
    budget = takt.run(program, flags=["--budget", "0.1%"])["budget"]
    assert budget["timed_calls"] < budget["calls"] == sum(expected.values())
    assert takt.report("--flat").calls == expected


def test_a_real_program_killed_half_way_still_gives_a_report(takt, round_trip):
    program = round_trip("gcc")
    each_round = takt.run(program).calls
    with takt.start(TAKT, "run", "-o", takt.new_profile(), "--", "sh", "-c",
                    'echo $$; exec "$0" 1000000', program) as process:
        pid = int(process.stdout.readline())
        for _ in range(2):
            assert process.stdout.readline().startswith("round")
        os.kill(pid, signal.SIGKILL)
        printed = 2 + len(process.stdout.readlines())
        assert "round_trip" in process.stderr.read()
        assert process.wait(TIMEOUT) == -signal.SIGKILL
    report = takt.report()
    rounds = report.calls["main/round_trip"]
    assert not report["complete"] and rounds in (printed - 1, printed)
    assert report.calls.keys() == each_round.keys()
    for path, calls in each_round.items():
        if path.startswith("main/round_trip/"):
            assert rounds * calls <= report.calls[path] <= (rounds + 1) * calls, path
    [place] = report["open_at"]
    assert (place["pid"], place["path"][0]) == (pid, "main")
    assert "/".join(place["path"]) in report.open
