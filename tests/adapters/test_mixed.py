"""examples/mixed: C++, Fortran, MPI and OpenMP, with every adapter at work in one run."""
import mmap

import pytest

from conftest import ADAPTERS, CHECKOUT, PREFIX, Takt, require, unsanitized
from fortran_support import FC, fortran_flags
from mpi_support import OPENMPI

EXAMPLE = CHECKOUT / "examples" / "mixed"
RANKS, THREADS, STEPS, CELLS, HALO = 2, 2, 10, 100000, 64
SWEEPS = "solve/step/relax/sweeps"

pytestmark = [pytest.mark.slow,
              unsanitized("a sanitizer's allocator stands in the way of --heap"),
              pytest.mark.skipif(not (ADAPTERS / "libtakt-mpi-openmpi.so").exists(),
                                 reason="takt was built without the adapter for Open MPI")]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    require("cmake")
    fortran_flags()
    maker = Takt(tmp_path_factory.mktemp("mixed"))
    maker.execute("cmake", f"-S{EXAMPLE}", "-B.", f"-DCMAKE_PREFIX_PATH={PREFIX}",
                  f"-DMPI_CXX_COMPILER={OPENMPI.tool('mpicxx')}",
                  f"-DMPI_Fortran_COMPILER={OPENMPI.tool('mpifort')}", env={"FC": FC})
    maker.execute("cmake", "--build", ".")
    return maker.folder / "mixed"


def run(takt, program, **variables):
    env = {**OPENMPI.env, "OMP_NUM_THREADS": THREADS, "OMP_WAIT_POLICY": "passive", **variables}
    report = takt.run(*OPENMPI.launch(RANKS), program, env=env,
                      flags=["--heap", "--trace", "--sample-rate", 2000])
    assert takt.process.stdout == "total heat 3.000000\n"
    assert (report["complete"], report["ranks"], report.errors) == (True, RANKS, {})
    return report


def assert_all_in_place(report):
    steps = RANKS * STEPS
    assert {path: calls for path, calls in report.calls.items() if "/omp " not in path} == {
        "MPI_Init_thread": RANKS, "solve": RANKS, "solve/set_up": RANKS, "solve/step": steps,
        "solve/step/exchange": steps, "solve/step/exchange/MPI_Sendrecv": 2 * steps,
        "solve/step/relax": steps, SWEEPS: THREADS * steps, "solve/total_heat": RANKS,
        "solve/total_heat/MPI_Allreduce": RANKS, "MPI_Finalize": RANKS}
    assert report.calls["solve/step/relax/omp parallel relax._omp_fn.0"] == THREADS * steps

    def counters(path, *names):
        return [report.rows[path]["counters"].get(name, 0) for name in names]

    messages = "send_count", "send_bytes", "recv_count", "recv_bytes"
    assert counters("solve/step/exchange", *messages) == [2 * steps, 2 * steps * HALO * 8] * 2
    assert counters("solve/step/exchange", *messages) == counters("solve", *messages)
    assert counters("solve/total_heat", "coll_count") == [RANKS]
    assert counters(SWEEPS, "flop") == [steps * 4 * HALO * CELLS]
    for path, blocks, doubles in [("solve/set_up", RANKS, CELLS + 2 * HALO),
                                  (SWEEPS, THREADS * steps, 2 * (CELLS // THREADS + 2 * HALO))]:
        count, size = counters(path, "alloc_count", "alloc_bytes")
        assert count == blocks
        assert 0 <= size / count - 8 * doubles < mmap.PAGESIZE, "malloc rounds a block up"

    regions = {region["name"]: {function["name"] for function in region["functions"]}
               for region in report["sampled_regions"]}
    assert {name for name, functions in regions.items() if "sweep_" in functions} == {"sweeps"}


def test_one_tree_holds_regions_samples_messages_and_allocations(takt, program):
    assert_all_in_place(run(takt, program))


def test_the_users_own_preload_still_sees_every_call(takt, build, program):
    own = build("mixed_preload.c", "-shared", "-fPIC", link=False)
    assert_all_in_place(run(takt, program, LD_PRELOAD=own))
    seen = [line for line in takt.process.stderr.splitlines() if line.startswith("preload:")]
    assert seen == [f"preload: {THREADS * STEPS + 1} large blocks, {STEPS} teams"] * RANKS
