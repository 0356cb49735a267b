"""The C++ header."""
import errno

import pytest

from conftest import CC, LIBRARY, PREFIX, PROGRAMS, SANITIZER, find_source, require, unsanitized

STRICT = ("-std=c++17", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wundef")
COMPILER = "clang++" if SANITIZER and "clang" in CC else None
SCOPES = {"": 1, "/literal": 3, "/literal/left": 3, "/right": 3, "/": 1}
OUTER = "a name that is freed before the end"


@pytest.fixture
def program(build):
    return build("cpp_header.cpp", "-O0", *STRICT, compiler=COMPILER)


def assert_scopes(takt, program, **variables):
    report = takt.record(program, "scopes", env={"TAKT_LEVEL": 1, **variables})
    report.assert_clean()
    assert report.calls == {OUTER + path: calls for path, calls in SCOPES.items()}
    assert report.rows[OUTER + "/literal/left"]["counters"]["rig"] == 21
    assert report["counters"] == {"rig": 21, "c" * 300: 1}


@pytest.mark.parametrize("variables", [{}, {"TAKT_TRACE": 1}, {"TAKT_CLOCK": "monotonic"}],
                         ids=["plain", "traced", "monotonic"])
def test_scopes_end_under_exceptions(takt, program, variables):
    assert_scopes(takt, program, **variables)


def test_a_scope_ends_itself_and_not_whatever_is_innermost(takt, program):
    report = takt.record(program, "unended")
    assert report.calls == {"outer": 1, "outer/skipped end": 1, "later": 1}
    assert report["warnings"] and "'outer' ended while 'skipped end'" in report["warnings"][0]


def test_switching_inside_scopes_is_no_error(takt, program):
    report = takt.record(program, "switching")
    report.assert_clean()
    assert report.calls == {"begun on": 2}


def test_phases_and_predicates(takt, program):
    phases = takt.record(program, "phases")["phases"]
    assert {phase["name"]: phase["count"] for phase in phases} == {
        "thrown": 1, "asked": 1, "rule": 1}


def test_metric_functions(takt, program):
    takt.record(program, "metrics").assert_clean()


def test_tasks_fail_or_are_cancelled_under_exceptions(takt, program):
    report = takt.record(program, "tasks")
    report.assert_clean()
    assert takt.process.stdout.splitlines() == [
        "good 0 0 ", "bad 4 -1 diverged", "block 4 -1 ", f"dropped 7 {errno.ECANCELED} "]
    assert report.calls == {"good": 1, "bad": 1, "block": 1, "block/inside": 1}


def test_listeners_hear_until_they_are_destroyed(takt, program):
    takt.record(program, "listeners").assert_clean()


def test_takt_disable_needs_no_library(takt, build):
    program = build("cpp_header.cpp", "-O0", "-DTAKT_DISABLE", *STRICT, link=False, sanitize=False)
    takt.execute(program, "scopes", env={"TAKT_OUTPUT": "unused.takt"})
    assert list(takt.folder.iterdir()) == []


@pytest.mark.slow
@unsanitized("the two compilers' sanitizers do not mix")
@pytest.mark.parametrize("compiler, flag", [("g++", "-finstrument-functions"), ("clang++", "-g")])
def test_other_builds(takt, build, compiler, flag):
    program = build("cpp_header.cpp", "-O0", *STRICT, flag, compiler=compiler)
    for scenario in "scopes", "tasks":
        report = takt.record(program, scenario)
        report.assert_clean()
        assert any(path.endswith(("literal/left", "block/inside")) for path in report.calls)


@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_without_exceptions(takt, compiler):
    require(compiler)
    takt.execute(compiler, "-fsyntax-only", "-fno-exceptions", "-fno-rtti", "-Wall", "-Wextra",
                 "-Werror", *STRICT, f"-I{PREFIX / 'include'}", "-x", "c++", "-", input="""
        #include <takt/takt.hpp>
        int main() {
            takt::task("t").run([] {});
            return takt::metric_function("f", [](double x) { return x; });
        }""")


@pytest.mark.slow
@unsanitized("nvcc's link knows no sanitizer")
def test_with_nvcc(takt):
    require("nvcc")
    takt.execute("nvcc", "-std=c++17", "-Werror", "all-warnings", "-x", "cu", f"-I{PROGRAMS}",
                 find_source("cpp_header.cpp"), f"-I{PREFIX / 'include'}", f"-L{LIBRARY.parent}",
                 "-ltakt", "-Xlinker", f"-rpath={LIBRARY.parent}")
    assert_scopes(takt, "./a.out")
    for scenario in "phases", "metrics", "tasks", "listeners":
        takt.record("./a.out", scenario).assert_clean()
