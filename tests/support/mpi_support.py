"""Compiling and launching programs under each MPI, on this machine alone.

    from mpi_support import each_mpi

    @each_mpi
    def test_it(takt, build, mpi):
        program = mpi.build(build, "ring.c")
        report = takt.run(*mpi.launch(4), program, env=mpi.env)
"""
import functools
import os
import shutil
import tempfile
from dataclasses import dataclass

import pytest
from conftest import CC, SANITIZER


@functools.cache
def session_folder():
    """Open MPI's launchers make and remove one shared folder, and fail when two do so at once."""
    return tempfile.TemporaryDirectory(prefix="takt-mpi-", ignore_cleanup_errors=True)


@dataclass(frozen=True)
class Mpi:
    name: str
    settings: tuple
    launch_flags: tuple = ()

    def tool(self, name):
        """The path of mpicc, mpicxx, mpifort or mpirun. Skips the running test if there is none."""
        path = shutil.which(f"{name}.{self.name}")
        if not path:
            pytest.skip(f"{name}.{self.name} is not installed")
        if SANITIZER == "thread":
            pytest.skip("MPI libraries are not built for ThreadSanitizer")
        return path

    @property
    def env(self):
        """Variables for the launcher, or for a program that runs as one rank without it."""
        env = dict(self.settings, HWLOC_COMPONENTS="-gl,-opencl,-pci,-linuxio")
        env["OMPI_MCA_orte_tmpdir_base"] = session_folder().name
        if SANITIZER:
            # Both libraries leave memory behind, and so do their launchers.
            env["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"
        return env

    def launch(self, ranks):
        """The words that go before a program to start that many ranks of it."""
        return [self.tool("mpirun"), *self.launch_flags, "-n", str(ranks)]

    def build(self, build, source, *flags, **options):
        """The `build` fixture with this MPI's compiler, for a .c, .cpp, .f90 or .F90 file."""
        wrapper = {"c": "mpicc", "cpp": "mpicxx"}.get(str(source).rpartition(".")[2], "mpifort")
        compiler = self.tool(wrapper)
        if wrapper == "mpicxx":
            flags += ("-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX")
        if self.name == "mpich":
            # GCC takes MPI_STATUSES_IGNORE for an array of no elements.
            flags += ("-Wno-stringop-overflow",) * (wrapper != "mpifort")
            flags += (build("mpi_yield.c", "-c", "-fPIC", link=False, compiler=CC, sanitize=False),)
        return build(source, *flags, compiler=compiler, **options)


OPENMPI = Mpi("openmpi", (
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "self,vader"),
    ("OMPI_MCA_btl_vader_single_copy_mechanism", "none"),
    ("OMPI_MCA_osc", "sm,pt2pt"),
    ("OMPI_MCA_plm", "isolated"),
    ("OMPI_MCA_oob_tcp_if_include", "lo"),
    ("OMPI_MCA_ess_singleton_isolated", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("OMPI_MCA_hwloc_base_binding_policy", "none"),
    ("OMPI_MCA_mpi_yield_when_idle", "1"),
))
MPICH = Mpi("mpich", (("UCX_TLS", "self,sm"), ("UCX_LOG_LEVEL", "error")),
            ("-launcher", "fork", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1"))

each_mpi = pytest.mark.parametrize("mpi", [OPENMPI, MPICH], ids=lambda mpi: mpi.name)
