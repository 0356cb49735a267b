"""Ranks that join by Slurm's variables. These tests set them, and test_srun.py runs Slurm."""
import contextlib
import os
import random
import re
import shutil

import pytest

from conftest import TAKT, TIMEOUT, unsanitized
from job_support import PACK, files, record_ranks, task

RUN = [TAKT, "run", "--sample", "off"]


@pytest.fixture
def program(build):
    return build("job_cases.c")


def srun(takt, ranks, *command, step=0):
    """Starts the tasks, lets them end once all have begun, and returns what each did."""
    with contextlib.ExitStack() as stack:
        tasks = [stack.enter_context(takt.start(*command, env=task(rank, ranks, step)))
                 for rank in range(ranks)]
        for process in tasks:
            process.stdout.readline()
        for process in tasks:
            process.stdin.close()
        return [(process.stderr.read(), process.wait(TIMEOUT)) for process in tasks]


def test_each_step_has_one_profile_and_one_report(takt, program):
    for step in 0, 1:
        results = srun(takt, 5, *RUN, "--", program, "waits", step=step)
        (text,) = [text for text, _ in results if text]
        assert text.endswith(f"profile: slurm-4711.{step}.takt\n")
        assert [status for _, status in results] == [0] * 5
        report = takt.report(profile=f"slurm-4711.{step}.takt")
        report.assert_clean()
        assert (report["ranks"], report.calls["waiting"]) == (5, 5)
        assert files(takt.folder / f"slurm-4711.{step}.takt") == sorted([PACK, "takt.run"])


def test_a_step_that_runs_takt_twice_gets_two_profiles(takt, program):
    for _ in range(2):
        srun(takt, 3, *RUN, "--", program, "waits")
    assert sorted(os.listdir(takt.folder)) == ["slurm-4711.0.takt", "slurm-4711.0_2.takt"]
    assert takt.report(profile="slurm-4711.0_2.takt").calls["waiting"] == 3


@unsanitized("preloads takt into a shell")
def test_ranks_that_all_fail_keep_their_status_and_report_once(takt):
    results = srun(takt, 4, *RUN, "-o", "p.takt", "--", "sh", "-c", "echo; read line; exit 7")
    assert [status for _, status in results] == [7] * 4
    assert sum("wall time" in text for text, _ in results) == 1


@pytest.mark.slow
def test_a_rank_that_starts_after_the_report_still_joins(takt, program):
    texts = [takt.execute(*RUN, "-o", "p.takt", "--", program, "calls", 1, env=task(rank, 2)).stderr
             for rank in (1, 0)]
    assert "rank 0 of 2 is missing" in texts[0] and texts[1] == ""
    takt.report(profile="p.takt").assert_clean()
    assert files(takt.folder / "p.takt") == sorted([PACK, "takt.run"])


@pytest.mark.parametrize("step", [None, 4294967290], ids=["batch script", "salloc's shell"])
def test_what_is_no_task_of_a_step_runs_alone(takt, program, step):
    env = {**task(0, 8), "SLURM_STEP_ID": step or ""}
    takt.run(program, "calls", 1, env=env).assert_clean()


@unsanitized("preloads takt into a shell")
def test_srun_and_its_helpers_are_left_out(takt, program):
    launcher = shutil.copy(shutil.which("sh"), takt.folder / "srun")
    tasks = [" ".join(f"{name}={value}" for name, value in task(rank, 2).items()) + ' "$0" calls 1'
             for rank in range(2)]
    report = takt.run(launcher, "-c", "; ".join(['"$0" calls 100', *tasks]), program,
                      env={"SLURM_JOB_ID": 4711, "SLURM_PROCID": 0, "SLURM_NTASKS": 2})
    report.assert_clean()
    assert (report["processes"], report.calls) == (2, {"work": 2})


@unsanitized("preloads takt into echo")
def test_a_narrow_export_is_widened(takt):
    launcher = shutil.copy(shutil.which("echo"), takt.folder / "srun")

    def exported(*words):
        return takt("run", "-q", "--", launcher, *words).stdout.split("=", 1)[1].strip().split(",")

    assert exported("--export=ALL,A=1") == ["ALL", "A=1"]
    assert {"LD_PRELOAD", "TAKT_OUTPUT"} < set(exported("--export=NONE")) - {"NONE"}
    first, second, *others = exported("--export=A,LD_PRELOAD=own.so")
    assert first == "A" and re.match(r"LD_PRELOAD=own.so:.*libtakt\.so", second)
    assert "TAKT_OUTPUT" in others and "LD_PRELOAD" not in others
    inherited = takt("run", "-q", "printenv", "SLURM_EXPORT_ENV", env={"SLURM_EXPORT_ENV": "A"})
    assert {"A", "LD_PRELOAD", "TAKT_OUTPUT"} < set(inherited.stdout.strip().split(","))


@pytest.mark.parametrize("variable", ["PMIX_RANK", "PMI_RANK"])
def test_tasks_join_under_slurms_mpi_plugins(takt, program, variable):
    for rank in range(2):
        takt.execute(program, "calls", 1, env={"TAKT_OUTPUT": "p", variable: rank, **task(rank, 3)})
    (warning,) = takt.report(profile="p")["warnings"]
    assert "rank 2 of 3 is missing" in warning


def test_a_rank_that_records_nothing_is_not_missing(takt, program):
    report = record_ranks(takt, program, 3, "calls", 0)
    report.assert_clean()
    assert report["ranks"] == 3


@pytest.mark.parametrize("seed", range(4))
def test_exactly_the_missing_ranks_are_named(takt, program, seed):
    chance = random.Random(seed)
    ranks = chance.randrange(2, 16)
    present = chance.sample(range(ranks), chance.randrange(1, ranks))
    report = record_ranks(takt, program, ranks, only=present)
    (warning,) = report["warnings"]
    listed = re.search(rf"ranks? (.*) of {ranks} (is|are) missing", warning)[1]
    named = [rank for first, last in re.findall(r"(\d+)-?(\d*)", listed)
             for rank in range(int(first), int(last or first) + 1)]
    assert named == sorted(set(range(ranks)) - set(present)) and not report["complete"]
    takt.report("--rank", present[0]).assert_clean()
