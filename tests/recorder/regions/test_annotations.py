"""The headers and their macros: scopes, levels, the switch, and compiling it all away."""
import shlex

import pytest

from conftest import CXX, PREFIX, require

C_COMPILERS = ["gcc -std=c99", "gcc -std=c11", "clang -std=c11"]
CXX_COMPILERS = ["g++ -x c++ -std=c++11", "clang++ -x c++ -std=c++17"]
STRICT = ("-Wpedantic", "-Wshadow", "-Wconversion", "-Wundef")

LEVELS = {
    0: {"zero": 1, "zero/plain": 1},
    1: {"zero": 1, "zero/one": 1, "zero/one/plain": 1},
    2: {"zero": 1, "zero/one": 1, "zero/one/two": 1, "zero/one/two/plain": 1, "zero/named": 1},
}


@pytest.mark.parametrize("compiler", [None, f"{CXX} -x c++"], ids=["C", "C++"])
def test_a_scope_ends_however_its_block_is_left(takt, build, compiler):
    report = takt.run(build("annotations.c", compiler=compiler), "scopes")
    report.assert_clean()
    assert report.calls == {"leave_early": 4, "leave_early/loop": 6, "first": 1, "first/second": 1}


def test_an_exception_ends_the_scopes_that_it_leaves(takt, build):
    report = takt.run(build("annotations.c", compiler=f"{CXX} -x c++"), "exception")
    report.assert_clean()
    assert report.calls == {"level": 1, "level/level": 1, "level/level/level": 1, "caught": 1}


def test_longjmp_over_three_levels_is_one_warning_in_the_report(takt, build):
    report = takt.run(build("annotations.c"), "jump")
    assert report.calls == {"outer": 1, "outer/one": 1, "outer/one/two": 1,
                            "outer/one/two/three": 1, "later": 1}
    assert report.errors == {"missing_ends": 3}
    [warning] = report["warnings"]
    assert "'outer'" in warning and "'three'" in warning
    assert takt.process.stderr == ""


@pytest.mark.parametrize("level", LEVELS)
def test_the_run_time_level_filters_regions(takt, build, level):
    report = takt.run(build("annotations.c"), "levels", flags=["--level", level])
    report.assert_clean()
    assert report.calls == LEVELS[level]


def test_the_compile_time_level_removes_the_macros_above_it(takt, build):
    program = build("annotations.c", "-DTAKT_MAX_LEVEL=1")
    report = takt.run(program, "levels")
    report.assert_clean()
    assert report.calls == {**LEVELS[1], "zero/named": 1}


def test_the_program_may_change_the_level_even_inside_a_scope(takt, build):
    report = takt.run(build("annotations.c"), "set_level")
    report.assert_clean()
    assert report.calls == {**LEVELS[0], **LEVELS[1], "zero": 2, "before": 1, "before/set_level": 1}


def test_a_linked_program_starts_off_and_records_in_memory_alone(takt, build):
    result = takt.execute(build("annotations.c"), "in_memory")
    assert (result.stdout, result.stderr, list(takt.folder.iterdir())) == ("", "", [])


def test_switching_inside_scopes_is_no_error(takt, build):
    report = takt.run(build("annotations.c"), "switch_inside_scopes")
    report.assert_clean()
    assert report.calls == {"begun on": 1, "later": 1}


@pytest.mark.parametrize("compiler", C_COMPILERS + CXX_COMPILERS)
def test_takt_disable_needs_no_library(takt, build, compiler):
    program = build("every_call.c", "-O0", "-DTAKT_DISABLE", *STRICT, compiler=compiler,
                    link=False, sanitize=False)
    result = takt.execute(program, env={"TAKT_OUTPUT": "unused.takt"})
    assert (result.stdout, result.stderr, list(takt.folder.iterdir())) == ("0\n", "", [])
    assert b"detail" not in program.read_bytes(), "the name of a scope is still there"


@pytest.mark.parametrize("compiler", C_COMPILERS + CXX_COMPILERS)
def test_the_headers_give_no_warning_and_each_stands_alone(takt, build, compiler):
    build("every_call.c", "-fsyntax-only", "-Wno-unused-command-line-argument", *STRICT,
          compiler=compiler, link=False, sanitize=False)
    command = shlex.split(compiler)
    require(command[0])
    language = [] if "-x" in command else ["-x", "c"]
    for header in (PREFIX / "include" / "takt").glob("*.h"):
        if header.name == "mpi.h":  # It needs an MPI's own header, and has its own tests.
            continue
        takt.execute(*command, *language, "-fsyntax-only", "-Wall", "-Wextra", "-Werror", *STRICT,
                     f"-I{PREFIX / 'include'}", "-", input=f"#include <takt/{header.name}>\n")


@pytest.mark.parametrize("compiler", [None, f"{CXX} -x c++"], ids=["C", "C++"])
def test_every_call_links_and_records(takt, build, compiler):
    report = takt.record(build("every_call.c", compiler=compiler))
    report.assert_clean()
    assert takt.process.stdout == "1\n"
    innermost = report.rows["annotate/annotate/scope/detail/edge/named/named"]
    assert len(report.rows) == 7, list(report.rows)
    assert (innermost["calls"], innermost["counters"]["flop"]) == (1, 42)
