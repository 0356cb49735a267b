"""Jobs whose ranks have only the variables that Slurm gives a task."""
import os

import pytest

from conftest import SANITIZER

PACK = f"{os.uname().nodename}.proc.tar"


def task(rank, ranks, step=0):
    """The variables of one task of `srun`."""
    return {"SLURM_JOB_ID": 4711, "SLURM_STEP_ID": step, "SLURM_PROCID": rank,
            "SLURM_STEP_NUM_TASKS": ranks, "SLURM_NTASKS": ranks}


def record_ranks(takt, program, ranks, *scenario, only=None, **env):
    """Runs the ranks one after another with TAKT_OUTPUT. By default rank N makes N + 1 calls."""
    takt.new_profile()
    for rank in range(ranks) if only is None else only:
        takt.execute(program, *(scenario or ["calls", rank + 1]),
                     env={"TAKT_OUTPUT": takt.profile, **task(rank, ranks), **env})
    return takt.report()


def files(profile):
    """A profile's files, except those that only sampling makes."""
    return sorted(set(os.listdir(profile)) - {"takt.symbols", "takt.control"})


def meddler(build, **variables):
    """The variables that load programs/job_meddler.c."""
    if SANITIZER:
        pytest.skip("a sanitizer must come before any library that stands in for libc's calls")
    return {"LD_PRELOAD": build("job_meddler.c", "-shared", "-fPIC", link=False), **variables}
