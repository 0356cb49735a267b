"""Which CUPTI is taken, and that a program's own profiler keeps it."""
import os
from pathlib import Path

import pytest

from conftest import CHECKOUT, unsanitized
from gpu_support import (FAKE, REAL_CUPTI, cuda_fixture, needs_fake, no_driver,  # noqa: F401
                         only_warning, work)

pytestmark = needs_fake

SCRIPT = "launch spin 10; sync"


def copy_of_fake(takt, major):
    """The fake, as the CUPTI of another CUDA, in a folder of its own."""
    name = f"libcupti.so.{major}"
    path = takt.folder / str(major) / name
    path.parent.mkdir()
    fake = (FAKE / "lib" / "libcupti.so.13").read_bytes()
    path.write_bytes(fake.replace(b"\0libcupti.so.13\0", f"\0{name}\0".encode()))
    return path


def test_cuda_12_1_is_told_from_11_8_by_its_soname(cuda, takt):
    report = cuda(SCRIPT, "version=18", [f"--cupti={copy_of_fake(takt, 12)}"])
    assert (work(report), report["warnings"]) == ({"spin": (1, 10000)}, [])
    only_warning(cuda(SCRIPT, "version=18", [f"--cupti={copy_of_fake(takt, 11)}"]), "too old")


@pytest.mark.parametrize("is_first, tried", [(True, 1), (False, 2)])
def test_a_cupti_that_is_newer_than_the_driver_is_passed_over(cuda, takt, is_first, tried):
    folders = [str(FAKE / "lib")]
    folders.insert(0 if is_first else 1, str(copy_of_fake(takt, 12).parent))
    env = cuda.environment("driver_of_cuda_12", LD_LIBRARY_PATH=os.pathsep.join(folders))
    report = takt.run(*cuda.command(SCRIPT), env=env)
    assert (work(report), report["warnings"]) == ({"spin": (1, 10000)}, [])
    assert cuda.counts["cupti_loaded"] == tried


def real_library(version):
    if version == "installed":
        return REAL_CUPTI
    found = sorted((CHECKOUT / "build" / f"cupti-{version}" / "lib").glob("libcupti.so.1?"))
    if not found:
        pytest.skip(f"the CUPTI of CUDA {version} is not here: scripts/test --full fetches it")
    return found[0]


REAL = ["installed", *(pytest.param(version, marks=pytest.mark.slow)
                       for version in ("12.1", "12.8", "13.2"))]


@no_driver
@pytest.mark.parametrize("has_stub", [False, True])
@pytest.mark.parametrize("version", REAL)
def test_a_real_library_with_no_driver_gives_one_message(takt, build, version, has_stub):
    stub = Path(REAL_CUPTI).parent / "stubs" / "libcuda.so"
    if has_stub and not stub.exists():
        pytest.skip("the toolkit has no stub of the driver")
    if has_stub:
        (takt.folder / "libcuda.so.1").symlink_to(stub)
    report = takt.run(build("gpu_attach.c"), flags=[f"--cupti={real_library(version)}"],
                      env={"LD_LIBRARY_PATH": takt.folder})
    only_warning(report, "GPU work is not recorded", "no working NVIDIA driver")
    assert (report.calls, takt.process.stdout) == ({"after": 1}, "No such device\n")


@unsanitized("the real library keeps what it allocates")
@pytest.mark.parametrize("version", REAL[:3])
def test_a_real_library_is_accepted_and_then_finds_the_fake_driver_wanting(cuda, version):
    report = cuda(SCRIPT, flags=[f"--cupti={real_library(version)}"])
    only_warning(report, "GPU work is not recorded", "driver", "CUPTI error")


@pytest.mark.parametrize("scenario", ["profiles_later", "looks_up_later", "traces_later"])
def test_takt_steps_aside_for_a_profiler_that_starts_later(cuda, takt, scenario):
    report = cuda.unmarked(scenario)
    only_warning(report, "the program's own profiler", "later work")
    assert (takt.process.stdout, work(report, "calls")) == ("3\n", {"spin": (2,)})


@pytest.mark.parametrize("scenario, words", [("profiles_first", "another tool"),
                                             ("traces_first", "own profiler")])
def test_takt_leaves_a_profiler_that_was_there_first(cuda, takt, scenario, words):
    report = cuda.unmarked(scenario)
    only_warning(report, "GPU work is not recorded", words)
    assert (takt.process.stdout, work(report)) == ("3\n", {})
