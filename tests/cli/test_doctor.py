"""takt doctor tries things for real: it tells what works from what has been broken."""
import shutil

import pytest

from conftest import ADAPTERS, PREFIX, unsanitized
from report_play import refusal

pytestmark = unsanitized("the runtimes that it loads are not built for a sanitizer")

ADAPTER_OF = {"nvtx": "nvtx", "openmpi": "mpi-openmpi", "mpich": "mpi-mpich", "libgomp": "openmp",
              "libomp": "openmp", "starpu": "starpu", "kokkos": "kokkos", "heap": "heap"}


def findings(result):
    rows = (line.split(maxsplit=2) for line in result.stdout.splitlines())
    return {name: (health, text) for name, health, text in rows}


def test_all_that_was_built_works_and_nothing_is_left_behind(takt):
    result = takt("doctor", env={"TMPDIR": takt.folder, "SLURM_PROCID": 3, "PMI_RANK": 3})
    found = findings(result)
    assert list(found) == ["clock", "sampling", "counters", "gpu", *ADAPTER_OF]
    assert {found["clock"][0], found["sampling"][0]} <= {"works", "limited"}
    for check, adapter in ADAPTER_OF.items():
        health, text = found[check]
        if "not tried" not in text:
            built = (ADAPTERS / f"libtakt-{adapter}.so").exists()
            assert health == ("works" if built else "absent"), (check, text)
    assert (result.stderr, list(takt.folder.iterdir())) == ("", [])


def test_timers_are_told_from_perf_event(takt):
    health, text = findings(takt("doctor", "Sampling", env={"TAKT_SAMPLER": "timer"}))["sampling"]
    assert health == "limited" and "perf_event_paranoid" in text


def test_a_damaged_installation_is_found_out(takt):
    if not (ADAPTERS / "libtakt-heap.so").exists():
        pytest.skip("the adapters were not built")
    prefix = shutil.copytree(PREFIX, takt.folder / "prefix", symlinks=True)
    (prefix / "lib/takt/libtakt-heap.so").write_bytes(b"")
    (prefix / "lib/takt/libtakt-kokkos.so").unlink()
    found = findings(takt.execute(prefix / "bin/takt", "doctor", "heap", "kokkos"))
    assert (found["heap"][0], found["kokkos"][0]) == ("fails", "absent")


def test_an_unknown_check(takt):
    assert "there are clock, sampling" in refusal(takt, "doctor", "cpu")
