"""Every process is counted with its CPU time, and the report says which were lost or killed."""
import os
import random
import re
import shutil
import signal
import sys

import pytest

from conftest import TAKT, TIMEOUT, unsanitized

pytestmark = unsanitized("ThreadSanitizer's programs are not sampled", only="thread")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user or root")
STAGED = pytest.mark.parametrize("stage", ["never", "always"], ids=["in place", "staged"])
LONG = 150_000  # Microseconds of work, after which a process is sure to have a file.


@pytest.fixture
def program(build):
    return build("children.c", link=False)


def cpu_ns(report):
    return report["sampling"]["user_ns"] + report["sampling"]["system_ns"]


@STAGED
@pytest.mark.parametrize("seed", [1, 2])
def test_the_processes_and_their_time_are_the_kernels(takt, program, stage, seed):
    """The time lies between what each process saw last, and what its parent was told."""
    chance = random.Random(seed)
    children = [f"{chance.choice('fevs')}{chance.choice([0, 0, 300, 1000, 12000])}"
                for _ in range(60)]
    report = takt.run(program, "starts", *children, flags=["--stage", stage],
                      env={"TMPDIR": takt.folder})
    report.assert_clean()
    *own, awaited = map(int, takt.process.stdout.split())
    assert report["processes"] == len(own) == 61
    slack = own[-1] // 2 + 20_000_000  # The parent has still to exit.
    assert sum(own) <= cpu_ns(report) <= awaited + slack
    assert list(takt.folder.iterdir()) == [takt.profile]
    takt("pack", takt.profile, "-o", "packed")
    packed = takt.report(profile="packed")
    assert (packed["processes"], packed["sampling"]) == (61, report["sampling"])


def test_short_processes_need_no_file(takt, program):
    report = takt.run(program, "starts", *["f0", "s0"] * 20, flags=["--sample-rate", 1])
    assert report["processes"] == 41
    assert len(list(takt.profile.glob("*.proc"))) <= 1 + report["sampling"]["samples"]


@STAGED
def test_orphans_are_counted(takt, program, stage):
    assert takt.run(program, "leaves_orphans", flags=["--stage", stage])["processes"] == 6


def test_a_process_counts_once_whatever_it_becomes(takt, program):
    report = takt.run("env", "env", program, "starts", f"e{LONG}")
    report.assert_clean()
    assert report["processes"] == 2


@unsanitized("a sanitized libtakt cannot be preloaded into `true`")
def test_a_first_sample_on_the_way_into_exec_is_no_second_process(takt, program):
    report = takt.run(program, "searches_long")
    report.assert_clean()
    assert report["processes"] == 11


def test_each_rank_has_its_own_children(takt, program):
    takt.run("sh", "-c", 'PMI_RANK=0 PMI_SIZE=2 "$0" starts f0; '
             'PMI_RANK=1 PMI_SIZE=2 "$0" starts f0 s0 v0', program).assert_clean()
    assert takt.report("--rank", 1)["processes"] == 4


@pytest.mark.parametrize("way, reason", [
    pytest.param("setuid", "Permission denied", marks=as_root),
    pytest.param("setuid, exec", "Permission denied", marks=as_root),
    pytest.param("chroot", "No such file", marks=as_root),
    ("file size", "File too large"), ("moved folder", "No such file")])
def test_a_process_that_cannot_write_makes_the_profile_incomplete(takt, program, way, reason):
    report = takt.run(program, "cannot_write", way, umask=0o022)
    assert not report["complete"]
    assert [text for text in report["warnings"]
            if re.search(rf"process \d+ could not write to the profile: {reason}", text)]


@pytest.mark.parametrize("way", ["cleared", "cleared by the command"])
def test_time_that_no_process_recorded_is_reported(takt, program, way):
    shell = [] if way.endswith("command") else ["sh", "-c", '"$@"; :', "sh"]
    report = takt.run(*shell, "env", "-i", program, "tells", 400_000)
    [warning] = report["warnings"]
    unseen = re.search(r"([\d.]+) s of CPU time, \d+% of the run's, was not seen", warning)[1]
    assert not report["complete"]
    assert float(unseen) == pytest.approx(int(takt.process.stdout) / 1e9, rel=0.25)


@pytest.mark.parametrize("script, expected", [
    ('env -i "$0" work 400000; :', "was not seen"),
    ('exec env -i "$0" work 0', "ranks 0-1 went on in a program that was not recorded")])
def test_what_a_rank_hides_is_reported(takt, program, script, expected):
    report = takt.run("sh", "-c", 'for r in 0 1; do PMI_RANK=$r PMI_SIZE=2 sh -c "$1" "$0"; done',
                      program, script)
    [warning] = report["warnings"]
    assert not report["complete"] and expected in warning


def test_a_launchers_own_time_is_not_missed(takt, program):
    launcher = takt.folder / "mpiexec.hydra"
    shutil.copy("/bin/sh", launcher)
    takt.run(launcher, "-c", '"$0" work 400000; '
             'for r in 0 1; do PMI_RANK=$r PMI_SIZE=2 "$0" work 0; done', program).assert_clean()


def test_the_time_of_earlier_commands_is_not_missed(takt, program):
    takt.execute("sh", "-c", '"$0" work 400000; exec "$1" run -q -o "$2" -- "$0" work 0', program,
                 TAKT, takt.new_profile())
    takt.report().assert_clean()


@STAGED
@pytest.mark.parametrize("work", [0, LONG], ids=["short", "long"])
@pytest.mark.parametrize("end", ["terminated", "killed", "group", "broken pipe"])
def test_a_worker_that_the_program_ends_is_no_fault(takt, program, end, work, stage):
    report = takt.run(program, "has_worker", end, work, "waitpid", flags=["--stage", stage],
                      env={"TMPDIR": takt.folder})
    report.assert_clean()
    assert report["processes"] == 2 and list(takt.folder.iterdir()) == [takt.profile]
    if end in ("terminated", "killed"):
        assert cpu_ns(report) >= int(takt.process.stdout.split()[1])


def test_a_terminated_worker_need_not_be_waited_for(takt, program):
    takt.run(program, "has_worker", "terminated", LONG, "never").assert_clean()


def assert_killed(report, pid):
    assert (report["complete"], report["processes"]) == (False, 2)
    assert f"process {pid} did not end normally" in report["warnings"][0]


@pytest.mark.parametrize("end, work, call", [
    ("crashes", LONG, "never"), ("crashes when told", LONG, "waitpid"),
    *(("crashes", 0, call) for call in ("wait", "wait3", "wait4", "waitpid", "waitid"))])
def test_a_worker_that_crashes_is_reported(takt, program, end, work, call):
    report = takt.run(program, "has_worker", end, work, call)
    assert_killed(report, takt.process.stdout.split()[0])


@pytest.mark.parametrize("work", [0, LONG], ids=["short", "long"])
@pytest.mark.parametrize("end", ["outside", "outside, then killed", "survives, then outside"])
def test_a_worker_that_is_killed_from_outside_is_reported(takt, program, end, work):
    with takt.start(TAKT, "run", "-q", "-o", takt.new_profile(), "--", program, "has_worker", end,
                    work, "waitpid") as run:
        pid = int(run.stdout.readline().split()[0])
        os.kill(pid, signal.SIGKILL)
        run.communicate(timeout=TIMEOUT)
    assert run.returncode == 0
    assert_killed(takt.report(), pid)


@unsanitized("a sanitizer's own frames would not fit")
def test_kill_and_wait_take_little_of_a_signal_stack(takt, build):
    program = build("children.c", "-Wl,-z,now", link=False)
    takt.execute(program, "has_tight_handler")
    takt.run(program, "has_tight_handler", flags=["--sample", "phases"])


POOL = """
import multiprocessing, sys
if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(3) as pool:
        pool.map(sum, [range(3_000_000)] * 6, 1)
        pool.map_async(sum, [range(10**12)] * 3, 1).wait(0.1)
"""


@unsanitized("Python is not built with the sanitizer")
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_multiprocessing_pool_is_healthy(takt, method):
    (takt.folder / "pool.py").write_text(POOL)
    report = takt.run(sys.executable, "pool.py", method)
    report.assert_clean()
    assert report["processes"] == {"fork": 4, "spawn": 5, "forkserver": 6}[method]
