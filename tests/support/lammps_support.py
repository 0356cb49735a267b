"""LAMMPS, as a real program that nobody has marked."""
import re
from pathlib import Path

import pytest

from conftest import require

# One process, with no daemon and no network.
ALONE = {"OMPI_MCA_ess_singleton_isolated": 1, "OMPI_MCA_btl": "self", "OMPI_MCA_pml": "ob1",
         "OMP_NUM_THREADS": 1}


def melt(takt, steps=250, change=str):
    """The command that runs its melt example, after `change` has edited the input."""
    require("lmp")
    example = Path("/usr/share/lammps/examples/melt/in.melt")
    if not example.is_file():
        pytest.skip("the examples of LAMMPS are not installed")
    script = re.sub(r"(?m)^run\s+\d+", f"run {steps}", example.read_text())
    (takt.folder / "in.melt").write_text(change(script))
    return "lmp", "-in", "in.melt", "-log", "none"
