"""MPIs with launchers of their own, set up so that they can spawn. Run them behind `offline()`."""
import os
import subprocess
from dataclasses import dataclass, replace

import pytest
from conftest import require
from mpi_support import MPICH, OPENMPI, Mpi
from adapters.mpi.test_others import fetched


def offline():
    """The words that go before a command to give it only a loopback device."""
    require("unshare")
    script = 'hostname localhost; ip link set lo up; exec "$@"'
    words = ["unshare", "-run", "sh", "-ec", script, "sh"]
    if subprocess.run([*words, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no user namespace with a network of its own")
    return words


@dataclass(frozen=True)
class Launched(Mpi):
    """One from conda-forge."""

    @property
    def root(self):
        return fetched(self.name)

    def tool(self, name):
        return self.root / "bin" / name

    def build(self, build, source, *flags, **options):
        """Each has the binary interface of Debian's MPICH."""
        folder = self.root / "lib"
        return MPICH.build(build, source, *flags, f"-L{folder}",
                           f"-Wl,--disable-new-dtags,-rpath,{folder}", "-lmpi", **options)

    @property
    def env(self):
        intel = {"I_MPI_ROOT": self.root, "FI_PROVIDER_PATH": self.root / "lib"}
        return {**super().env, **(intel if self.name == "impi" else {}),
                "PATH": f"{self.root}/bin:{os.environ['PATH']}"}


SPAWNING_OPENMPI = replace(OPENMPI, settings=(
    *OPENMPI.settings, ("OMPI_MCA_btl", "self,tcp"), ("OMPI_MCA_btl_tcp_if_include", "lo")))
MPICH5 = Launched("mpich5", (("MPIR_CVAR_CH4_NETMOD", "ofi"), ("FI_PROVIDER", "tcp")))
INTEL = Launched("impi", (("FI_PROVIDER", "tcp"), ("I_MPI_WAIT_MODE", "1")))
