"""Verdicts on planted hangs, while they last and after SIGKILL, and every thread's stack."""
import contextlib
import os
import re
import signal
import time
from pathlib import Path

import pytest

from account_support import findings_of, in_the_program
from conftest import TAKT, TIMEOUT, Takt, unsanitized
from hosts_support import Hosts
from mpi_support import MPICH, OPENMPI

pytestmark = in_the_program
FULL = os.environ.get("TEST_FULL") == "1"
WORLD = "on MPI_COMM_WORLD"

# The ranks, those that are the cause, and what the verdict says.
JOBS = {
    "missing": (4, [1], f"ranks 0 and 2-3 have been in MPI_Allreduce number 6 {WORLD} for .*; rank "
                        "1 never entered it, and is blocked .* in .*solve > read_mesh"),
    "computing": (2, [1], "rank 1 never entered it, and is computing in .*solve > refine"),
    "facing": (3, [0, 1], f"cycle .* rank 0 has been in MPI_Recv from rank 1 with tag 7 {WORLD}"),
    "wrong_tag": (2, [0], "rank 1 has been in MPI_Recv from rank 0 with tag 42 .* MPI_Finalize; "
                          "rank 1 has not received 1 message .* with tag 41"),
    "unlike": (3, [2], "do not match: ranks 0-1 have been in MPI_Bcast number 6 .* rank 2 called "
                       "MPI_Barrier"),
    "in_half": (4, [3], "rank 3 never entered it, and is blocked"),
    "polling": (3, [0], "a loop of MPI_Test for a message from rank 0 with tag 9 .* read_mesh"),
}
THREADS = {
    "mutexes": "deadlocked .* in (deposit|withdraw) .* mutex held by .* in (deposit|withdraw) ",
    "held": "stuck .* in deposit .* which is blocked.* in hoard",
}
# Each is a launcher, a job, and where it runs. The quick ones leave the CPUs to other tests.
CASES = [(OPENMPI, name, "here") for name in JOBS if FULL or name != "computing"]
CASES += [(MPICH, name, "here") for name in (JOBS if FULL else ["missing", "unlike"])]
CASES += [(mpi, name, "two hosts") for mpi in [OPENMPI, MPICH][:1 + FULL]
          for name in ["missing", "facing", "wrong_tag", "unlike"][:1 + 3 * FULL]]
CASES += [(None, name, "here") for name in THREADS]
HEALTHY = [(OPENMPI, "patient", "here"), (OPENMPI, "ends_late", "here"), (None, "joins", "here")]


def case_name(case):
    mpi, name, where = case
    return "-".join([name, *([mpi.name] if mpi else []), *["two-hosts"] * (where != "here")])


def family_of(pid):
    found = [pid]
    for parent in found:
        for file in Path(f"/proc/{parent}/task").glob("*/children"):
            with contextlib.suppress(OSError):
                found += map(int, file.read_text().split())
    return found


def kill_family(pid):
    for member in family_of(pid):
        with contextlib.suppress(ProcessLookupError):
            os.kill(member, signal.SIGKILL)


def start(stack, takt, build, case):
    mpi, name, where = case
    before, env = [], {}
    if not mpi:
        command = [build("thread_hangs.c", "-g", link=False), name]
    else:
        ranks = JOBS[name][0] if name in JOBS else 2
        launch, env = mpi.launch(ranks), {**mpi.env, "OMPI_MCA_orte_tmpdir_base": takt.folder}
        if where != "here":
            hosts = Hosts(takt.folder, mpi, env=dict.fromkeys(["alpha", "beta"], {"NAP": 1}))
            before, launch = hosts.enter(), hosts.launch(ranks)
        command = [*launch, mpi.build(build, "mpi_hangs.c", "-g", link=False), name]
    takt.job = stack.enter_context(takt.start(*before, TAKT, "run", "-q", "-o", takt.new_profile(),
                                              "--", *command, env={**env, "NAP": 1}))
    stack.callback(lambda: takt.job.poll() is None and kill_family(takt.job.pid))


def report_once(takt, condition):
    deadline = time.monotonic() + TIMEOUT
    while not ((takt.profile / "takt.run").exists() and condition(report := takt.report())):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return report


def has_waited(report):
    return any((row["for_ns"] or 0) > 11e9 for row in report.get("thread_stacks", [])
               if row["state"] in ("in MPI", "blocked on a join"))


@pytest.fixture(scope="module")
def hangs(tmp_path_factory, build):
    """All at once, since each takes ten seconds. A case that cannot run has its reason."""
    runs = {}
    with contextlib.ExitStack() as stack:
        for case in CASES + HEALTHY:
            runs[case] = Takt(tmp_path_factory.mktemp("hang"))
            try:
                start(stack, runs[case], build, case)
            except pytest.skip.Exception as reason:
                runs[case] = reason
        time.sleep(10)
        for (_, name, _), takt in runs.items():
            if name == "ends_late" and isinstance(takt, Takt):
                assert takt.job.wait(TIMEOUT) == 0
                takt.live = takt.report()
            elif isinstance(takt, Takt):
                takt.live = report_once(takt, has_waited)
                takt.top = takt("top", takt.profile, "--interval", "10ms").stdout
                takt.stacks = takt("stacks", takt.profile).stdout
                kill_family(takt.job.pid)
                takt.job.wait(TIMEOUT)
    return runs


def run_of(hangs, case):
    if not isinstance(hangs[case], Takt):
        raise hangs[case]
    return hangs[case]


@pytest.mark.parametrize("case", CASES, ids=case_name)
def test_a_planted_hang_gets_its_verdict(hangs, case):
    takt = run_of(hangs, case)
    ranks, words = JOBS[case[1]][1:] if case[0] else ([0], THREADS[case[1]])
    for report in takt.live, takt.report():
        finding = report["findings"][0]
        assert (finding["kind"], finding["ranks"]) == ("hang", ranks)
        assert re.search(words, finding["text"])
        assert 10e9 <= finding["at_stake_ns"] <= report["wall_ns"] * 1.01
    for text in takt.top, takt.stacks:
        assert re.search(words, " ".join(text.split()))


@pytest.mark.parametrize("case", HEALTHY, ids=case_name)
def test_a_long_wait_alone_is_no_hang(hangs, case):
    takt = run_of(hangs, case)
    for report in takt.live, takt.report():
        longest_ns = max([row["for_ns"] or 0 for row in report.get("thread_stacks", [])
                          if row["state"] == "in MPI"], default=0)
        assert "hang" not in findings_of(report) or longest_ns > 10 * 2.5e9


@unsanitized("a sanitizer adds frames of its own")
def test_equal_stacks_are_merged_with_their_ranks(hangs):
    takt = run_of(hangs, (OPENMPI, "missing", "here"))
    for text in takt.stacks, takt("stacks", takt.profile).stdout:
        assert re.search(r"\n3 threads of ranks 0 and 2-3: in MPI for .*number 6.*\n"
                         r"    MPI_Allreduce\n    sum  mpi_hangs.c:\d+\n    solve  mpi_hangs", text)
        assert re.search(r"\n1 thread of rank 1: blocked on a pipe.*\n    read\n    read_me", text)
    assert "MPI_Allreduce" not in takt("stacks", takt.profile, "--rank", 1).stdout
    assert re.search(r"read_mesh > read +blocked on a pipe", takt.top)
    rows = takt.report()["thread_stacks"]
    assert [(row["ranks"], row["path"][-1]) for row in rows if row["working_threads"]] == [
        ([0, 2, 3], "MPI_Allreduce"), ([1], "read")]


def test_the_threads_of_one_process_are_merged_too(hangs):
    takt = run_of(hangs, (None, "joins", "here"))
    assert re.search(r"(?m)^5 idle threads: blocked, waiting for a signal .*\n    pause\n    rest ",
                     takt.stacks)


def test_a_run_that_has_ended_has_no_stacks(hangs):
    takt = run_of(hangs, (OPENMPI, "ends_late", "here"))
    assert takt("stacks", takt.profile).stdout.startswith("Every thread has ended")
