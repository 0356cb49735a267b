"""Whatever gdb can name or walk past, takt can too, and it never gives another function's name."""
import itertools
import re
import shutil
from pathlib import Path

import pytest

from account_support import tree_of
from conftest import find_source, require, unsanitized
from sample_checks import about, optimised, own, own_ms, sample, share_under, stacks

pytestmark = unsanitized("these builds are of several compilers, and not linked to takt")
SOURCES = [find_source("names.c"), find_source("names_other.c")]
LINKERS = ["bfd", "gold", "lld"]


def compiled(takt, compiler, *flags, linker="bfd"):
    """In the test's folder, where the compiler leaves its .dwo files."""
    require(compiler)
    require(f"ld.{linker}")
    takt.execute(compiler, "-D_GNU_SOURCE", f"-I{find_source('scenario.h').parent}",
                 "-fno-builtin-labs", "-c", *flags, *SOURCES)
    takt.execute(compiler, *flags, f"-fuse-ld={linker}", "-Wl,--gc-sections", "-o", "names",
                 "names.o", "names_other.o", "-ldl")
    return takt.folder / "names"


def line_of(text):
    return 1 + [text in line for line in SOURCES[0].read_text().splitlines()].index(True)


def few_by_default(cases, quick):
    return [pytest.param(*case, marks=[pytest.mark.slow] * (case not in quick)) for case in cases]


BUILDS = ["-O0 -g", "-O2 -g", "-O2", "-Os -gdwarf-4 -no-pie", "-O3 -g -gsplit-dwarf",
          "-O2 -g -fno-asynchronous-unwind-tables", "-O2 -g -gz -ffunction-sections"]


@pytest.mark.parametrize("compiler, flags, linker", few_by_default(
    itertools.product(["gcc", "clang"], BUILDS, LINKERS),
    [("gcc", BUILDS[4], "gold"), ("clang", BUILDS[5], "lld"), ("gcc", BUILDS[6], "bfd")]))
def test_stacks_are_those_of_gdb(takt, compiler, flags, linker):
    """libc's frames are compared by number, as it has several names for one function."""
    require("gdb")
    program = compiled(takt, compiler, *flags.split(), "-w", linker=linker)
    place = f"names.c:{line_of('The debugger stops here')}" if "-g" in flags else "compare"
    text = takt.execute("gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex",
                        f"break {place}", "-ex", "run", "-ex", "backtrace", "--args", program,
                        "deep").stdout
    if "#0" not in text:
        pytest.skip("gdb cannot run a program here")
    ours = {"main", "deep", "descend", "sort_two", "compare", "innermost"}
    theirs = [name for name in re.findall(r"(?m)^#\d+ +(?:0x\w+ in )?([\w?]+)", text)[::-1]
              if name in ours]
    report = sample(takt, program, "deep")
    stack = max(stacks(takt), key=stacks(takt).get)
    assert [name for name in stack if name in ours] == theirs and len(theirs) >= 6
    assert stack[0] == "_start" and any("qsort" in name for name in stack)
    assert report["sampling"]["partial_stacks"] <= 0.02 * report["sampling"]["samples"]
    if "-g" in flags:
        assert report["lines"][0]["line"] == line_of("The debugger stops here")


@pytest.mark.parametrize("compiler, flags, linker", few_by_default(
    itertools.product(["gcc", "clang"], ["-g", "-g0"], LINKERS),
    [("gcc", "-g", "bfd"), ("clang", "-g0", "lld")]))
def test_namesakes_beside_discarded_code(takt, compiler, flags, linker):
    program = compiled(takt, compiler, "-O2", flags, "-ffunction-sections", linker=linker)
    assert "discarded" not in takt.execute("nm", program).stdout
    report = sample(takt, program, "namesakes")
    assert own_ms(report, "step (names.c)") == about(150)
    assert own_ms(report, "step (names_other.c)") == about(50)
    other = SOURCES[1].read_text().splitlines()
    for line in report["lines"]:
        assert line["file"] != str(SOURCES[1]) or "iscarded" not in other[line["line"] - 1]
    assert flags == "-g0" or report["lines"][0]["line"] == line_of("The line of this step")


def test_instrumented_namesakes_in_a_separate_debug_file(takt):
    program = compiled(takt, "gcc", "-O1", "-g", "-finstrument-functions", "-Wl,--build-id=none",
                       "-finstrument-functions-exclude-function-list=clock_us")
    takt.execute("objcopy", "--only-keep-debug", program, "names.debug")
    takt.execute("objcopy", "--strip-all", "--add-gnu-debuglink=names.debug", program)
    report = takt.run(program, "namesakes")
    assert set(report.calls) == {"namesakes", "namesakes/step (names.c)", "namesakes/other_step",
                                 "namesakes/other_step/step (names_other.c)"}
    assert tree_of(report)["main/namesakes/step (names.c)"]["self_ns"] > 100e6
    assert "deep/descend" in takt.run(program, "deep").calls


def test_a_librarys_constructor_has_a_whole_stack(takt, build):
    """Libraries start in the reverse of their order, so takt's is ready before this one."""
    library = optimised(build, "names_constructor.c", "-shared", "-fPIC")
    report = takt.run("true", env={"LD_PRELOAD": library})
    assert tree_of(report)["prepare"]["total_ns"] > 40e6
    assert report["sampling"]["partial_stacks"] == 0


def test_assembly_with_no_size_and_no_unwind_table(takt):
    sample(takt, compiled(takt, "gcc", "-O2"), "assembly")
    assert share_under(takt, "main", "assembly", "by_hand") > 0.9


@pytest.mark.parametrize("flags, linker", few_by_default(
    itertools.product(["-Wl,-z,lazy", "-Wl,-z,now -fcf-protection"], LINKERS),
    [("-Wl,-z,lazy", "bfd")]))
def test_plt_stubs(takt, flags, linker):
    names = own(sample(takt, compiled(takt, "gcc", "-O2", *flags.split(), linker=linker), "stubs",
                       rate=10000))
    assert names["labs@plt"] and not [name for name in names if name.startswith("names+0x")]


@pytest.mark.parametrize("scenario", ["deleted", "remapped"])
def test_code_that_has_left_its_file(takt, build, scenario):
    plugin = shutil.copy(optimised(build, "sample_plugin.c", "-shared", "-fPIC"), takt.folder)
    report = sample(takt, compiled(takt, "gcc", "-O2"), scenario, plugin)
    report.assert_clean()
    assert share_under(takt, "main", scenario, "plugin_run") > 0.9


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_lambdas_and_long_names(takt, build, compiler):
    report = sample(takt, optimised(build, "names_hard.cpp", compiler=compiler))
    first, long, second = (row["name"] for row in report["functions"][:3])
    assert re.match(r"assemble.*operator\(\)", first) and re.match(r"factor.*operator\(\)", second)
    assert re.fullmatch(r"void unrolled<0, 1, .*, 398, 399>\)", long)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_constructs_that_are_tail_calls(takt, build, compiler):
    report = takt.run(optimised(build, "names_openmp.c", "-fopenmp", compiler=compiler),
                      env={"OMP_MAX_ACTIVE_LEVELS": 2, "OMP_WAIT_POLICY": "passive"})
    places = [row["path"][-1].removeprefix("omp parallel ") for row in report["regions"]
              if row["path"][-1].startswith("omp parallel")]
    assert sorted(re.sub(r"[.+].*", "", place) for place in places) == (
        ["main", "rows"] if compiler == "gcc" else ["inside main", "main", "rows"])
    assert re.fullmatch(r"(rows )?\(OpenMP body( \d)?\).*", report["functions"][0]["name"])


RUST = """
mod grid {
    #[inline(never)]
    pub fn relax(turns: u64) -> u64 {
        (0..turns).fold(1, |mix, turn| mix.wrapping_mul(mix) ^ turn)
    }
}
fn main() { println!("{}", grid::relax(100_000_000 * std::env::args().count() as u64)); }
"""


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust(takt, flags):
    require("rustc")
    Path(takt.folder, "app.rs").write_text(RUST)
    takt.execute("rustc", "-O", *flags, "app.rs")
    assert sample(takt, "./app")["functions"][0]["name"] == "app::grid::relax"


def test_the_module_procedures_of_other_fortran_compilers(takt, build):
    for symbol in "_QMgridPrelax", "grid_mp_relax_":
        sample(takt, optimised(build, "sample_plain.c", f"-DWORK={symbol}"))
        assert share_under(takt, "main", "grid::relax") > 0.8
