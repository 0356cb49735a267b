"""Real StarPU under `takt run`, against its own statistics and against known answers."""
import glob
import re
import subprocess

import pytest

from conftest import ADAPTERS, unsanitized
from runtime_support import (EXACT, QUIET, WAIT, critical_path, kinds_of, random_steps, script_of,
                             total)

pytestmark = [
    pytest.mark.skipif(not (ADAPTERS / "libtakt-starpu.so").exists(),
                       reason="takt was built without StarPU"),
    unsanitized("ThreadSanitizer does not see all of StarPU's own locks", only="thread")]


def pkg_config(*flags):
    return subprocess.check_output(["pkg-config", *flags, "starpu-1.3"], text=True).split()


def variables(home):
    """CPU workers alone, which sleep when idle. hwloc and StarPU leak at exit."""
    return {"STARPU_HOME": home, "STARPU_NCPU": 2,
            "STARPU_NOPENCL": 0, "STARPU_NCUDA": 0, "STARPU_WORKERS_NOBIND": 1, "STARPU_SILENT": 1,
            "HWLOC_COMPONENTS": "-gl,-opencl", "ASAN_OPTIONS": "detect_leaks=0"}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    return variables(tmp_path_factory.mktemp("starpu"))


@pytest.fixture
def run(takt, build, environment):
    program = build("starpu.c", *[flag.replace("-I", "-isystem")
                                  for flag in pkg_config("--cflags", "--libs")])

    def run_scenario(*arguments, flags=QUIET, **options):
        return takt.run(program, *arguments, flags=flags, env=environment, **options)

    return run_scenario


def test_S2_17_a_thousand_tasks_on_five_vectors(takt, run):
    report = run("reference")
    report.assert_clean()
    *counts, peak_ready = map(int, takt.process.stdout.split())
    # Calls of the global, worker and kind listeners; then submitted, and executed in two ways.
    assert counts == [1001, 1000, 2000, 1000, 1000, 1000]
    assert 1 <= peak_ready <= 5
    [kind] = report["tasks"]["kinds"]
    assert (kind["submitted"], kind["executed"], kind["peak_ready"]) == (1000, 1000, peak_ready)
    assert "0x" in kind["name"]
    assert sum(worker["executed"] for worker in report["tasks"]["workers"]) == 1000


@pytest.mark.parametrize("example, arguments, tasks", [
    ("cholesky_implicit", ["-size", 960, "-nblocks", 8], 120),
    ("cholesky_tag", ["-size", 960, "-nblocks", 8], 120),
    ("mult", [], 16),
    pytest.param("dot_product", [], None, marks=pytest.mark.slow),
    pytest.param("vector_scal_spmd", [], None, marks=pytest.mark.slow),
])
@unsanitized("the packaged examples have no sanitizer runtime")
def test_each_workers_count_is_starpus_own(takt, environment, example, arguments, tasks):
    programs = glob.glob(f"/usr/lib/*/starpu/examples/{example}")
    if not programs:
        pytest.skip("starpu-examples is not installed")
    report = takt.run(programs[0], *arguments, flags=QUIET,
                      env={**environment, "STARPU_PROFILING": 1, "STARPU_WORKER_STATS": 1,
                           "OPENBLAS_NUM_THREADS": 1, "OMP_NUM_THREADS": 1})
    report.assert_clean()
    theirs = {name: int(count) for name, count in
              re.findall(r"^(CPU \d+)\s+(\d+) task\(s\)", takt.process.stderr, re.MULTILINE)}
    assert {worker["name"]: worker["executed"] for worker in report["tasks"]["workers"]} == theirs
    assert total(report, "executed") == sum(theirs.values()) == (tasks or sum(theirs.values())) > 0
    if example.startswith("cholesky"):
        assert sorted(kind["executed"] for kind in kinds_of(report).values()) == [8, 28, 84]


@pytest.mark.parametrize("seed", range(4))
def test_random_graphs_have_the_critical_path_of_a_plain_calculation(run, seed):
    """Every other graph is submitted so slowly that StarPU itself never sees an edge."""
    steps = random_steps(seed)
    tasks = sum(step != WAIT for step in steps)
    report = run("graph", *["slowly"] * (seed % 2), flags=EXACT, input=script_of(steps))
    assert report["tasks"]["critical_path_ns"] == critical_path(steps)
    assert total(report, "submitted") == tasks
    assert report.calls == {"graph": 1, "graph/work": tasks, "graph/work/item": tasks}


def test_declared_edges_tags_waits_and_regeneration_order_tasks(run):
    report = run("orders", flags=EXACT)
    assert total(report, "executed") == 4 + 3 + 5
    assert report["tasks"]["critical_path_ns"] == 100000 + 20000 + 3000 + 3 * 100 + 7


def test_it_can_be_switched_off(run):
    report = run("orders", flags=[*QUIET, "--starpu=0"])
    assert report.calls == {"item": 12} and report["tasks"]["kinds"] == []


@pytest.mark.parametrize("same_version", [False, True])
def test_another_starpu_is_left_alone_even_when_it_comes_by_dlopen(takt, build, same_version):
    _, minor, release = pkg_config("--modversion")[0].split(".") if same_version else (1, 4, 2)
    other = build("starpu_other.c", "-shared", "-fPIC", f"-DMINOR={minor}", f"-DRELEASE={release}",
                  link=False)
    report = takt.run(build("openmp_host.c", link=False), "loads", other, flags=QUIET)
    [warning] = report["warnings"]
    assert f"StarPU 1.{minor}.{release}, and takt was built for 1.3." in warning
    assert ("another configuration" in warning) == same_version
