"""MPICH 5 and Intel MPI, each with MPICH's interface and with the standard ABI."""
import re
from dataclasses import dataclass

import pytest

from adapters.mpi import test_counts as counts
from adapters.mpi import test_errors as errors
from adapters.mpi.test_choice import ONCE, UNSAMPLED, program
from conftest import CC, CHECKOUT, SANITIZER, find_source
from mpi_support import MPICH, Mpi

pytestmark = pytest.mark.slow


def fetched(name):
    folder = CHECKOUT / "build" / name
    if not (folder / "lib" / "libmpi.so.12").exists():
        pytest.skip(f"build/{name} is missing: scripts/test --full fetches it, with micromamba")
    if SANITIZER == "thread":
        pytest.skip("MPI libraries are not built for ThreadSanitizer")
    return folder


@dataclass(frozen=True)
class Fetched(Mpi):
    library: str = "mpi"

    def tool(self, name):
        """MPICH's launcher serves both, and keeps to the loopback address."""
        return fetched("mpich5") / "bin" / name

    def build(self, build, source, *flags, **options):
        """Intel's package has no headers, and needs none of its own."""
        if self.library == "mpi_abi":
            headers = ["-DMPI_ABI", f"-isystem{fetched('mpich5') / 'include'}"]
        elif self.name == "mpich5":
            headers = [f"-isystem{fetched('mpich5') / 'include'}"]
        else:
            return MPICH.build(build, source, *flags, *self.link_flags(), **options)
        return build(source, *flags, *headers, "-Wno-stringop-overflow", *self.link_flags(),
                     **options)

    def link_flags(self):
        folder = fetched(self.name) / "lib"
        return [f"-L{folder}", f"-Wl,--disable-new-dtags,-rpath,{folder}", f"-l{self.library}"]

    @property
    def env(self):
        env = {**super().env, "I_MPI_ROOT": fetched(self.name), "I_MPI_FABRICS": "shm",
               "I_MPI_WAIT_MODE": 1, "FI_PROVIDER": "shm", "MPIR_CVAR_CH4_NETMOD": "ucx"}
        if "ASAN_OPTIONS" in env:
            env["ASAN_OPTIONS"] += f":suppressions='{find_source('mpich5.supp')}'"
        return env


each_other = pytest.mark.parametrize(
    "mpi", [Fetched(name, MPICH.settings, MPICH.launch_flags, library)
            for name in ("mpich5", "impi") for library in ("mpi", "mpi_abi")],
    ids=lambda mpi: f"{mpi.name}-{mpi.library}")


@each_other
@pytest.mark.parametrize("choice", ["auto", "mpich", "openmpi"])
def test_no_choice_harms_the_program(takt, build, mpi, choice):
    report = takt.run(program(build, mpi), flags=[*UNSAMPLED, "--mpi", choice], env=mpi.env)
    assert takt.process.stdout == "0 0 0\n"
    if (choice, mpi.library) == ("openmpi", "mpi"):
        assert report.calls == {} and "--mpi asks for Open MPI" in report["warnings"][0]
    else:
        assert (report.calls, report["warnings"]) == (ONCE, [])


@each_other
def test_bytes(takt, build, mpi):
    if (mpi.name, mpi.library) == ("impi", "mpi_abi"):
        pytest.skip("Intel's libmpi_abi aborts this program without takt too")
    counts.test_s4_6_bytes_follow_the_rule(takt, build, mpi, [])


@each_other
def test_random_messages(takt, build, mpi):
    counts.test_random_messages_reach_the_right_world_ranks(takt, build, mpi, 1)


def test_arrows(takt, build):
    mpi = Fetched("mpich5", MPICH.settings, MPICH.launch_flags, "mpi_abi")
    counts.test_every_message_is_an_arrow_between_its_two_calls(takt, build, mpi)


@each_other
def test_errors(takt, build, mpi):
    errors.test_a_message_that_is_too_long(takt, build, mpi)


def test_takts_own_header_agrees_with_mpichs(takt):
    """Compiles each of its prototypes and constants against the real one."""
    own = (CHECKOUT / "adapters" / "mpi" / "abi" / "mpi.h").read_text()
    constants = re.findall(r"(?m)^#define (\w+) (.*)", own)
    assert len(constants) > 20
    lines = ["#include <mpi_abi.h>", *re.findall(r"(?m)^(?:int |typedef \w+ \w)[^;]*;", own),
             "int main(void) { return sizeof(MPI_Status) != 32",
             *[f"|| {name} != {value}" for name, value in constants], "; }"]
    (takt.folder / "agrees.c").write_text("\n".join(lines))
    takt.execute(CC, f"-I{fetched('mpich5') / 'include'}", "agrees.c", "-o", "agrees")
    takt.execute("./agrees")
