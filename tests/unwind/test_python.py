"""Python's frames, among the native ones. The script's own clocks and py-spy are the truth."""
import collections
import os
import re
import sys
from pathlib import Path

import pytest

from account_support import assert_adds_up, findings_of
from conftest import BUILD, CHECKOUT, TAKT, find_source, unsanitized
from mpi_support import OPENMPI
from python_support import bare, fetched, ms_under, python, rows_of  # noqa: F401
from sample_checks import about

pytestmark = unsanitized("the interpreter is not built with the sanitizer")
SCRIPT = find_source("python_parts.py")
PART_MS = about(120)


def line_of(text):
    [number] = [number for number, line in enumerate(SCRIPT.read_text().splitlines(), 1)
                if text in line]
    return number


def setting_of(takt, interpreter, expression):
    code = f"from sysconfig import *; print({expression})"
    return takt.execute(interpreter, "-c", code).stdout.strip()


def require_module(takt, name):
    if takt.execute(sys.executable, "-c", f"import {name}", status=None).returncode:
        pytest.skip(f"{name} is not installed")


def test_the_layout_is_that_of_the_headers(takt, build, python):  # noqa: F811
    headers = Path(setting_of(takt, python, "get_path('include')"))
    if not (headers / "Python.h").exists():
        pytest.skip("the interpreter's headers are not installed")
    layers = [BUILD / "src" / f"libtakt_{name}.a" for name in ("unwind", "base")]
    program = build("python_offsets.c", "-w", f"-I{headers}", f"-I{headers}/internal",
                    f"-I{headers}/internal/mimalloc", f"-I{CHECKOUT}/src", *layers, link=False)
    rows = [line.split() for line in takt.execute(program).stdout.splitlines()]
    assert len(rows) >= 19 and [row for row in rows if row[1] != row[2]] == []


def test_each_way_of_calling(takt, python):  # noqa: F811
    report = takt.run(python, "-B", SCRIPT, "parts", flags=["--sample-rate=2000"])
    report.assert_clean()
    assert_adds_up(report)
    for chain in [("recurse", "spin"), ("consume", "produce", "spin"), ("serve", "spin"),
                  ("größe", "spin"),
                  ("call_back", f"python_parts.py:{line_of('# sorts')}", "compare", "spin"),
                  ("squeeze", f"python_parts.py:{line_of('# compresses')}")]:
        assert ms_under(report, "<module>", "parts", *chain) == PART_MS, chain
    assert ms_under(report, "in_child", "spin") / 2 == PART_MS
    assert ms_under(report, "rest", f"python_parts.py:{line_of('# sleeps')}",
                    states=["sleep"]) == pytest.approx(300, rel=0.15)
    assert all(any("qsort" in name for name in row["path"]) for row in rows_of(report, "compare"))
    [row] = rows_of(report, "squeeze")
    assert (row["kind"], row["file"], row["line"]) == ("python", str(SCRIPT),
                                                       line_of("def squeeze"))
    names = {row["path"][-1] for row in report["tree"]}
    names |= {row["name"] for row in report["functions"]}
    assert not [name for name in names if re.match(r"_?Py(Eval|Run|_BytesMain)|\(?python3", name)]
    hottest = report["lines"][0]
    assert hottest["file"] == str(SCRIPT) and 0 <= hottest["line"] - line_of("def spin") <= 4
    assert "_PyEval_EvalFrameDefault" in takt("report", takt.profile, "--internals", "--format",
                                              "csv", "--table", "tree").stdout


def test_waiting_for_the_gil(takt, python):  # noqa: F811
    """While both threads live, one waits for as long as the other runs or waits for a CPU."""
    report = takt.run(python, "-B", SCRIPT, "rivals")
    assert ms_under(report, "rival") == pytest.approx(720, rel=0.15)
    assert ms_under(report, "rival", states=["lock"]) > 250
    assert "Waiting for the GIL" in findings_of(report)["lock"]["text"]
    assert "serial" not in findings_of(report)


def test_an_embedded_interpreter(takt, build, python):  # noqa: F811
    folder, name = (setting_of(takt, python, f"get_config_var('{name}')")
                    for name in ("LIBDIR", "VERSION"))
    library = Path(folder, f"libpython{name}.so.1.0")
    if not library.exists():
        pytest.skip("the interpreter has no shared library")
    env = {"PYTHONPATH": SCRIPT.parent, "PYTHONDONTWRITEBYTECODE": 1,
           "PYTHONHOME": setting_of(takt, python, "get_config_var('prefix')")}
    report = takt.run(build("python_host.c", link=False), library,
                      "import python_parts; python_parts.recurse(2)", env=env,
                      flags=["--sample-rate=2000"])
    assert ms_under(report, "main", "run_script", "<module>", "recurse", "spin") == PART_MS


@pytest.mark.parametrize("version", ["3.99", pytest.param("3.8", marks=pytest.mark.slow)])
def test_an_unknown_version_has_native_frames_and_one_sentence(takt, build, version):
    command = ([build("python_future.c", "-rdynamic", link=False)] if version == "3.99" else
               [fetched("python3.8"), "-B", SCRIPT, "größe"])
    report = takt.run(*command)
    [warning] = report["warnings"]
    assert "native frames and no Python functions" in warning
    assert {row["kind"] for row in report["tree"]} == {"function"}
    assert ms_under(report, "_PyEval_EvalFrameDefault") > 50


def test_code_that_is_freed_keeps_its_own_name(takt):
    """Each function is compiled, run and freed, so the next one takes its address."""
    code = ("import time\n"
            "for turn in range(160):\n"
            "    name, length = ('brief', .002) if turn % 2 else ('lengthy', .008)\n"
            "    exec(f'def {name}(end):\\n while time.thread_time() < end: sum(range(999))\\n'\n"
            "         f'{name}(time.thread_time() + {length})', {'time': time})\n")
    report = takt.run(sys.executable, "-c", code, flags=["--sample-rate=5000"])
    assert (ms_under(report, "lengthy"), ms_under(report, "brief")) == (about(640), about(160))


NUMERICS = """
import sys, numpy, scipy.fft, scipy.integrate, scipy.linalg
def multiply(a):
    return a @ a
def factor(a):
    return scipy.linalg.lu_factor(a)
def transform(a):
    return [scipy.fft.fft2(a) for _ in range(5)]
def integrate(a):
    return [scipy.integrate.quad(lambda x: sum(x * i for i in range(200)), 0, 1) for _ in range(50)]
def main():
    a = numpy.random.default_rng(1).random((400, 400))
    for _ in range(300):
        for step in multiply, factor, transform, integrate:
            step(a)
main()
"""


@pytest.mark.slow
def test_numpy_and_scipy_agree_with_py_spy(takt):
    """Both see the very same run."""
    require_module(takt, "scipy")
    spy = fetched("py-spy", "py-spy")
    (takt.folder / "numerics.py").write_text(NUMERICS)
    command = "sh", "-c", 'echo $$; exec "$0" numerics.py', sys.executable
    with takt.start(TAKT, "run", "-q", "-o", takt.new_profile(), "--sample-rate=499", "--",
                    *command, env={"OPENBLAS_NUM_THREADS": 1}) as run:
        pid = int(run.stdout.readline())
        while "numpy" not in Path(f"/proc/{pid}/maps").read_text():
            pass
        result = takt.execute(spy, "record", "--nonblocking", "--rate=400", "--format=raw", "-o",
                              "spy.txt", "--pid", pid, status=None)
        assert run.wait() == 0
    if "ermission" in result.stderr:
        pytest.skip("py-spy may not read another process here")
    steps, theirs = ("multiply", "factor", "transform", "integrate"), collections.Counter()
    for stack, _, count in (line.rpartition(" ") for line in (takt.folder / "spy.txt").open()):
        theirs.update({step: int(count) for step in steps if f";{step} (numerics.py" in stack})
    report = takt.report()
    ours = {step: sum(row["total_ns"] for row in rows_of(report, "main", step)) for step in steps}
    for step in steps:
        shares = [100 * side[step] / sum(side.values()) for side in (ours, theirs)]
        print(f"{step}: takt {shares[0]:.1f}%, py-spy {shares[1]:.1f}%")
        assert shares[0] == pytest.approx(shares[1], abs=3)
    assert sum(row["self_ns"] for row in report["tree"] if "numerics.py:4" in row["path"] and any(
        "gemm" in name for name in row["path"])) > 0.8 * ours["multiply"]


RANKS = """
import time
from mpi4py import MPI
def work(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        sum(range(999))
def refine_mesh():
    work(0.1)
for _ in range(10):
    work(0.02)
    if MPI.COMM_WORLD.rank == 1:
        refine_mesh()
    MPI.COMM_WORLD.Barrier()
"""


@pytest.mark.slow
def test_mpi4py_names_the_slow_ranks_function(takt):
    require_module(takt, "mpi4py")
    (takt.folder / "ranks.py").write_text(RANKS)
    report = takt.run(*OPENMPI.launch(2), sys.executable, "ranks.py", env=OPENMPI.env)
    cause = report["wait_causes"][0]
    assert cause["ranks"] == [1] and "refine_mesh" in map(bare, cause["path"])
    assert rows_of(report, "ranks.py:14", "MPI_Barrier")


@pytest.mark.slow
@pytest.mark.parametrize("interpreter", [
    sys.executable, *filter(None, os.environ.get("TEST_PYTHONS", "").split(":"))])
def test_part_of_cpythons_own_suite_passes(takt, interpreter):
    """conda-forge leaves that suite out, so TEST_PYTHONS names other interpreters that have it."""
    if takt.execute(interpreter, "-c", "import test.test_frame", status=None).returncode:
        pytest.skip("this interpreter's tests are not installed")
    suites = ["frame", "generators", "coroutines", "code", "gc", "weakref", "exceptions", "scope",
              "sys_settrace", "thread", "threading_local", "contextlib_async", "dis", "sort"]
    takt("run", "-q", "-o", takt.new_profile(), "--sample-rate=5000", "--", interpreter, "-B", "-m",
         "test", *(f"test_{name}" for name in suites))
    functions = takt.report()["functions"]
    assert len([row for row in functions if bare(row["name"]).startswith("test_")]) > 50
