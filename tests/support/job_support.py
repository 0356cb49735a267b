"""What the tests of jobs share, and ranks that have only the variables that Slurm gives a task."""
import os

import pytest

from conftest import SANITIZER, TAKT

PACK = f"{os.uname().nodename}.proc.tar"

each_order = pytest.mark.parametrize("order", ["outside", "inside"])

# What a launcher forwards while it ends a job is not certain, so takt's messages go to a file.
LOGGED = ["sh", "-c", 'exec "$@" 2>>log', "sh"]


def take_log(takt):
    text = (takt.folder / "log").read_text()
    (takt.folder / "log").unlink()
    return text


def under_takt(order, launch, *flags, prefix=()):
    """The words before a program, with takt outside the launcher or inside it."""
    run = [*prefix, TAKT, "run", *flags, "--"]
    return [*run, *launch] if order == "outside" else [*launch, *run]


def the_profile(takt):
    (takt.profile,) = takt.folder.glob("*.takt")
    return takt.report()


def assert_whole(report, ranks):
    report.assert_clean()
    assert (report["ranks"], report["processes"]) == (ranks, ranks)
    assert report.calls["work"] == ranks * (ranks + 1) // 2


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
    """The variables that load job_meddler.c."""
    if SANITIZER:
        pytest.skip("a sanitizer must come before any library that stands in for libc's calls")
    return {"LD_PRELOAD": build("job_meddler.c", "-shared", "-fPIC", link=False), **variables}
