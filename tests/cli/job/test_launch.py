"""One profile and one report for a whole job, however it is launched and however it ends."""
import json
import os
import re
import socket
import tarfile

import pytest

from conftest import LIBRARY, TAKT, Report, unsanitized
from hosts_support import Hosts, messages
from job_support import (LOGGED, PACK, assert_whole, each_order, files, take_log, the_profile,
                         under_takt)
from mpi_support import MPICH, OPENMPI, each_mpi

UNSAMPLED = ["--sample", "off"]


def printed(result):
    """What the "shows" scenario printed, for each rank in turn."""
    return [line.split("\t")[1:] for line in sorted(result.stdout.splitlines())]


def program_of(file):
    """The field `program` of struct process_header."""
    return file.read_bytes()[232:296].partition(b"\0")[0]


@pytest.fixture
def program(build, mpi):
    return mpi.build(build, "mpi_job.c")


@pytest.fixture
def one_port():
    """Variables with which MPICH's launcher takes the same port each time, as behind a firewall."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        free = server.getsockname()[1]
    return {"MPIEXEC_PORT_RANGE": f"{free}:{free + 20}"}


@each_mpi
@each_order
@pytest.mark.parametrize("ranks", [3, pytest.param(64, marks=pytest.mark.slow)])
def test_one_profile_and_one_report(takt, mpi, program, order, ranks):
    result = takt.execute(*under_takt(order, mpi.launch(ranks), "--format", "json"), program,
                          "ends", env=mpi.env)
    assert_whole(Report(json.loads(result.stderr)), ranks)
    assert_whole(the_profile(takt), ranks)
    assert files(takt.profile) == sorted([PACK, "takt.run"])


@each_mpi
def test_ranks_refuse_an_earlier_profile_unless_forced(takt, mpi, program, one_port):
    def launch(ranks, *flags, **options):
        words = under_takt("inside", mpi.launch(ranks), "-q", "-o", "p.takt", *flags, prefix=LOGGED)
        return takt.execute(*words, program, "ends", env={**mpi.env, **one_port}, **options)

    launch(3)
    changed = (takt.folder / "p.takt").stat().st_mtime_ns
    refused = launch(2, status=None)
    assert (takt.folder / "p.takt").stat().st_mtime_ns == changed
    assert refused.returncode and "add --force" in take_log(takt)
    assert_whole(the_profile(takt), 3)
    launch(2, "--force")
    assert take_log(takt) == ""
    assert_whole(the_profile(takt), 2)


@pytest.mark.parametrize("mpi", [OPENMPI], ids=["openmpi"])
def test_the_daemon_of_a_lone_rank_is_left_out(takt, mpi, program):
    # A process has a file from its first sample on, which at this rate the daemon cannot escape.
    report = takt.run(program, "ends", flags=["--sample-rate", 20000],
                      env={**mpi.env, "OMPI_MCA_ess_singleton_isolated": 0})
    report.assert_clean()
    assert report["ranks"] == 1
    # The rank's fork may have a file too, from before it became the daemon.
    assert {program_of(file) for file in takt.profile.glob("*.proc")} == {b"mpi_job"}


@each_mpi
@each_order
def test_two_hosts_leave_a_file_each_with_the_traces(takt, mpi, program, order):
    hosts = Hosts(takt.folder, mpi)
    flags = ["--format", "json", "--trace", "--trace-buffer", "4k"]
    result = takt.execute(*hosts.enter(), *under_takt(order, hosts.launch(4), *flags), program,
                          "ends", 2000)
    assert_whole(Report(json.loads(result.stderr)), 4)
    assert_whole(the_profile(takt), 4)
    assert files(takt.profile) == ["alpha.proc.tar", "beta.proc.tar", "takt.run"]
    with tarfile.open(takt.profile / "beta.proc.tar") as pack:
        kinds = [name.split(".")[1] for name in pack.getnames()]
        assert [kind for kind in kinds if kind != "watch"] == ["trace", "proc"] * 2
    instances = json.loads(takt("report", "--instances", "--format", "json").stdout)
    assert sum(row["path"] == ["step"] for row in instances["regions"]) == 4 * 2000
    assert instances["warnings"] == []


@each_mpi
def test_each_launch_of_linked_ranks_is_a_run_of_its_own(takt, mpi, program, one_port):
    env = {**mpi.env, **one_port, "TAKT_OUTPUT": "p.takt"}
    takt.execute(*mpi.launch(3), program, "ends", env=env)
    assert "p.2.takt" in takt.execute(*mpi.launch(2), program, "ends", env=env).stderr
    assert_whole(takt.report(profile="p.takt"), 3)
    assert_whole(takt.report(profile="p.2.takt"), 2)


@each_mpi
def test_linked_ranks_join_across_hosts_and_pack_themselves(takt, mpi, program):
    hosts = Hosts(takt.folder, mpi)
    launch = [*hosts.enter(), "env", "TAKT_OUTPUT=p.takt", *hosts.launch(4),
              *["-x", "TAKT_OUTPUT"] * (mpi is OPENMPI), program, "ends"]
    assert messages(takt.execute(*launch)) == []
    assert_whole(the_profile(takt), 4)
    assert files(takt.profile) == ["alpha.proc.tar", "beta.proc.tar", "takt.run"]
    (message,) = messages(takt.execute(*launch))
    assert "p.2.takt" in message
    assert_whole(takt.report(profile="p.2.takt"), 4)


@unsanitized("the ranks start through takt, and a sanitized one refuses a preload")
@pytest.mark.parametrize("mpi, words", [
    (OPENMPI, "-x MINE=given -x LD_PRELOAD=libm.so.6"),
    (OPENMPI, "--mca mca_base_env_list MINE=given;LD_PRELOAD=libm.so.6"),
    (MPICH, "-genv MINE given -genv LD_PRELOAD libm.so.6"),
    (MPICH, "-genvlist UCX_TLS -env MINE given -env LD_PRELOAD=libm.so.6"),
], ids=["-x", "env_list", "-genv", "-genvlist"])
def test_the_users_variables_reach_the_ranks_beside_takts(takt, mpi, program, words):
    hosts = Hosts(takt.folder, mpi)
    result = takt.execute(*hosts.enter(), TAKT, "run", "-q", "--max-depth", 77, "--",
                          *hosts.launch(2), *words.split(), program, "shows", "MINE",
                          "TAKT_MAX_DEPTH", "LD_PRELOAD")
    assert_whole(the_profile(takt), 2)
    alpha, beta = printed(result)
    assert alpha == beta and beta[:2] == ["given", "77"]
    first, second, *others = beta[2].split(":")
    assert first == "libm.so.6" and os.path.samefile(LIBRARY.parent / second, LIBRARY)
    assert second not in others


@unsanitized("a sanitized takt refuses a preload")
@pytest.mark.parametrize("mpi", [MPICH], ids=["mpich"])
def test_a_listed_variable_keeps_the_users_part(takt, mpi, program):
    hosts = Hosts(takt.folder, mpi)
    result = takt.execute(*hosts.enter(), "env", "LD_PRELOAD=libm.so.6", TAKT, "run", "-q", "--",
                          *hosts.launch(2), "-genvlist", "UCX_TLS,LD_PRELOAD", program, "shows",
                          "LD_PRELOAD")
    assert [value.split(":")[0] for value, in printed(result)] == ["libm.so.6"] * 2
    assert_whole(the_profile(takt), 2)


@pytest.mark.parametrize("mpi", [OPENMPI], ids=["openmpi"])
def test_a_script_may_start_the_launcher_with_an_agent_of_its_own(takt, mpi, program):
    (takt.folder / "here").symlink_to(program)
    hosts = Hosts(takt.folder, mpi)
    result = takt.execute(*hosts.enter(), "env", "OMPI_MCA_orte_fork_agent=env MINE=agent", TAKT,
                          "run", "-q", *UNSAMPLED, "--", "sh", "-c", '"$@"; true', "sh",
                          *hosts.launch(2), "./here", "shows", "MINE")
    assert printed(result) == [["agent"]] * 2
    assert the_profile(takt).calls["work"] == 3


@pytest.mark.parametrize("mpi", [OPENMPI], ids=["openmpi"])
def test_open_mpi_still_finds_a_program_in_the_working_folder(takt, mpi, program):
    (takt.folder / "here").symlink_to(program)
    assert_whole(takt.run(*mpi.launch(2), "here", "ends", env=mpi.env), 2)


@each_mpi
@each_order
def test_a_job_with_one_rank_killed_reports_all_that_was_recorded(takt, mpi, program, order):
    result = takt.execute(*under_takt(order, mpi.launch(3), prefix=LOGGED), program,
                          "one_is_killed", env=mpi.env, status=None)
    log = take_log(takt)
    assert result.returncode and log.count("wall time,") == 1
    assert re.search(r"ranks? [-0-9 and]*2 did not end normally", log)
    report = the_profile(takt)
    assert (report["complete"], report["ranks"], report.calls["work"]) == (False, 3, 6)
    assert [place["path"][0] for place in report["open_at"]] == ["waiting"] * 3


@each_mpi
def test_an_aborted_job_on_two_hosts_leaves_each_ranks_data(takt, mpi, program):
    hosts = Hosts(takt.folder, mpi)
    assert takt.execute(*hosts.enter(), TAKT, "run", "-q", "--", *hosts.launch(4), program,
                        "one_aborts", status=None).returncode
    report = the_profile(takt)
    assert (report["complete"], report["ranks"], report.calls["work"]) == (False, 4, 10)


@each_mpi
def test_different_programs_of_which_only_some_are_under_takt(takt, mpi, build, program):
    other = mpi.build(build, "mpi_job.c", "-DOTHER")
    run = [TAKT, "run", "--"]
    result = takt.execute(*mpi.launch(1), *run, program, "ends", ":", "-n", 2, program, "ends", ":",
                          "-n", 1, *run, other, "ends", 5, env=mpi.env)
    assert result.stderr.count("wall time,") == 1
    report = the_profile(takt)
    assert (report["complete"], report.calls["work"], report.calls["step"]) == (False, 1 + 4, 5)
    (warning,) = report["warnings"]
    assert "ranks 1-2 of 4 are missing" in warning


@each_mpi
def test_one_rank_that_cannot_start_leaves_no_other_waiting(takt, mpi, program):
    result = takt.execute(*mpi.launch(1), program, "ends", ":", "-n", 1, *LOGGED, TAKT, "run", "-o",
                          "no/folder", "--", program, "ends", env=mpi.env, status=None)
    assert result.returncode and "cannot write a profile to 'no/folder'" in take_log(takt)


@pytest.mark.slow
@each_mpi
@each_order
def test_a_staged_job_on_two_hosts_leaves_nothing_on_them(takt, mpi, program, order):
    hosts = Hosts(takt.folder, mpi)
    takt.execute(*hosts.enter(), *under_takt(order, hosts.launch(4), "-q", "--stage", "always"),
                 program, "ends")
    assert_whole(the_profile(takt), 4)
    assert files(takt.profile) == ["alpha.proc.tar", "beta.proc.tar", "takt.run"]
    assert not [*hosts.temporary("alpha").glob("takt-*"), *hosts.temporary("beta").glob("takt-*")]
