"""Jobs under a real Slurm, with two nodes."""
import json

import pytest

from cli.job.slurm_support import slurm_cluster
from conftest import TAKT, Report, unsanitized
from job_support import LOGGED, assert_whole, each_order, files, take_log, the_profile, under_takt
from mpi_support import MPICH, OPENMPI

pytestmark = [pytest.mark.slow, unsanitized("preloads takt into srun and shells")]

SRUN = ["srun", "-N", "2", "--ntasks-per-node", "2"]
PACKS = ["alpha.proc.tar", "beta.proc.tar", "takt.run"]
# Rank N makes N + 1 calls.
RANKED = ["sh", "-c", 'exec "$0" calls $((SLURM_PROCID + 1))']


@pytest.fixture(scope="module")
def login(tmp_path_factory):
    with slurm_cluster(tmp_path_factory.mktemp("slurm")) as words:
        yield words


@pytest.fixture
def program(build):
    return build("job_cases.c")


def batch(takt, login, script, *flags):
    (takt.folder / "script").write_text(f"#!/bin/sh -e\n{script}\n")
    result = takt.execute(*login, "sbatch", "--wait", "-N", 2, "-n", 4, "-o", "out", *flags,
                          "script", status=None)
    assert result.returncode == 0, result.stderr + (takt.folder / "out").read_text()


@each_order
def test_a_step_has_one_profile_and_one_report(takt, login, program, order):
    result = takt.execute(*login, *under_takt(order, SRUN, "--format", "json"), *RANKED, program)
    for report in Report(json.loads(result.stderr)), the_profile(takt):
        report.assert_clean()
        assert (report["ranks"], report["job_ranks"], report.calls) == (4, 4, {"work": 10})
        assert [rank["host"] for rank in report["by_rank"]] == ["alpha", "alpha", "beta", "beta"]
    assert files(takt.profile) == PACKS


@each_order
@pytest.mark.parametrize("mpi, plugin", [(OPENMPI, "pmix"), (MPICH, "pmi2")],
                         ids=["openmpi", "mpich"])
def test_srun_starts_mpi_ranks(takt, login, build, mpi, plugin, order):
    env = {**mpi.env, "OMPI_MCA_btl": "self,vader", "UCX_TLS": "self,sysv"}
    launch = ["srun", "-N", 1, "-n", 3, f"--mpi={plugin}"]
    takt.execute(*login, *under_takt(order, launch, "-q"), mpi.build(build, "mpi_job.c"), "ends",
                 env=env)
    report = the_profile(takt)
    assert_whole(report, 3)
    assert report.calls["MPI_Barrier"] == 3


@each_order
def test_mpichs_launcher_starts_its_proxies_through_srun(takt, login, build, order):
    launch = ["salloc", "-Q", "-N", 2, "-n", 4]
    words = under_takt(order, [MPICH.tool("mpirun"), "-n", 4], "-q", "-o", "p.takt")
    takt.execute(*login, *launch, *words, MPICH.build(build, "mpi_job.c"), "ends",
                 env={**MPICH.env, "UCX_TLS": "self,sysv"})
    assert_whole(the_profile(takt), 4)
    assert files(takt.profile) == PACKS


def test_each_step_of_a_batch_script_is_a_run_of_its_own(takt, login, program):
    batch(takt, login, f"""
        {TAKT} run -q -o alone.takt -- {program} calls 1
        srun {TAKT} run -q -- {program} calls 2
        srun {TAKT} run -q -- {program} calls 3
        TAKT_OUTPUT=linked.takt srun {program} calls 4
        TAKT_OUTPUT=linked.takt srun {program} calls 5
        {TAKT} run -q -o outside.takt -- srun {program} calls 6""")
    found = []
    for profile in sorted(takt.folder.glob("*.takt")):
        report = takt.report(profile=profile)
        report.assert_clean()
        found.append((report["ranks"], report.calls["work"]))
    assert found == [(1, 1), (4, 20), (4, 16), (4, 24), (4, 8), (4, 12)]


@pytest.mark.parametrize("flag", ["--export=NONE", "--export=PATH,MINE=1"])
def test_a_narrow_export_still_reaches_the_tasks(takt, login, program, flag):
    takt.execute(*login, TAKT, "run", "-q", "-o", "p.takt", "--", *SRUN, flag, program, "calls", 1)
    batch(takt, login, f"{TAKT} run -q -o batch.takt -- srun {program} calls 1", flag)
    for profile in "p.takt", "batch.takt":
        report = takt.report(profile=profile)
        report.assert_clean()
        assert (report["ranks"], report.calls) == (4, {"work": 4})


def test_tasks_that_takt_did_not_reach_are_missed(takt, login, program):
    takt.execute(*login, TAKT, "run", "-q", "--", "env", *SRUN, "--export=NONE", program,
                 "calls", 1)
    report = the_profile(takt)
    assert not report["complete"] and "no rank was recorded" in report["warnings"][0]


@each_order
def test_a_killed_task_is_named(takt, login, program, order):
    script = 'if [ $SLURM_PROCID = 3 ]; then exec "$0" is_killed; fi; exec "$0" calls 1'
    result = takt.execute(*login, *under_takt(order, SRUN, prefix=LOGGED), "sh", "-c", script,
                          program, status=None)
    assert result.returncode and take_log(takt).count("wall time,") == 1
    report = the_profile(takt)
    assert (report["killed_ranks"], report.calls["work"]) == ([{"first": 3, "last": 3}], 3)


@each_order
def test_the_parts_of_a_heterogeneous_step_share_a_profile(takt, login, program, order):
    run = [TAKT, "run", "-q", "-o", "p.takt", "--"]
    inside, outside = (run, []) if order == "inside" else ([], run)
    takt.execute(*login, *outside, "srun", "-N", 1, "-n", 1, *inside, program, "calls", 1, ":",
                 "-N", 1, "-n", 2, *inside, program, "calls", 10)
    report = the_profile(takt)
    report.assert_clean()
    assert (report["ranks"], report.calls) == (3, {"work": 21})
