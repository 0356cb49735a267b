"""Forks, execs, exits, crashes and kills: every process of a run lands in one profile."""
import os
import signal

import pytest

from conftest import TAKT, TIMEOUT, unsanitized

FORKS = ["fork", "_Fork", "system call"]
# A shell in between would be one more process whenever a sample happened to fall in it.
UNSAMPLED = {"TAKT_SAMPLE": "off"}
GROWN = {f"path {i}": 1 for i in range(2000)}


@pytest.fixture
def program(build):
    return build("processes.c")


@pytest.fixture(params=["run", "record"], ids=["takt run", "TAKT_OUTPUT"])
def profile(request, takt):
    """Both ways of getting a profile on disk."""
    return getattr(takt, request.param)


@pytest.mark.parametrize("way", FORKS)
def test_a_forked_child_has_its_own_data_from_the_top(profile, program, way):
    report = profile(program, "forks", way)
    report.assert_clean()
    assert report.calls == {"parent": 1, "parent/shared": 7, "shared": 5, "child": 2}
    assert (report["processes"], report["counters"]["n"], report.open) == (2, 14, set())


@pytest.mark.parametrize("way, mebibytes", [
    ("fork", 1),
    pytest.param("system call", 1, marks=unsanitized("the child would inherit its held locks")),
    pytest.param("fork", 1024, marks=pytest.mark.slow),
])
def test_a_child_inherits_no_lock_from_busy_threads(takt, program, way, mebibytes):
    report = takt.run(program, "forks_while_busy", way, mebibytes)
    report.assert_clean()
    assert (report.calls["child"], report["processes"]) == (80, 41)


@pytest.mark.parametrize("way", ["vfork", "posix_spawn", "system", "popen"])
def test_a_started_program_joins_the_profile(profile, program, way):
    report = profile(program, "spawns", way, env=UNSAMPLED)
    report.assert_clean()
    assert report.calls == {"parent": 1, "parent/after": 1, "child": 2}
    assert report["processes"] == 2


def test_an_exec_after_vfork_does_not_mark_the_parent_as_ended(takt, program):
    report = takt.record(program, "spawns", "vfork", "then die", status=-signal.SIGKILL)
    assert (report["complete"], report.open) == (False, {"parent"})


@pytest.mark.parametrize("way", ["execl", "execlp", "execle", "execv", "execvp", "execve",
                                 "execvpe", "fexecve", "execveat"])
def test_exec_is_a_normal_end(profile, takt, program, way):
    path = f"{program.parent}:{os.environ['PATH']}"
    report = profile(program, "execs", way, env={"PATH": path}, status=None)
    if takt.process.returncode == 77 and way == "execveat":
        pytest.skip("this C library has no execveat")
    report.assert_clean()
    assert report.calls == {"old": 3, "new": 2}
    takes_environment = way.endswith(("e", "at"))
    assert takt.process.stdout == ("given\n" if takes_environment else "inherited\n")


def test_a_failed_exec_is_no_end(takt, program):
    report = takt.record(program, "exec_fails", status=-signal.SIGKILL)
    assert (report["complete"], report.calls) == (False, {"before": 1, "after": 1})


@pytest.mark.parametrize("way", ["exit", "_exit", "_Exit", "quick_exit"])
def test_exit_inside_regions_is_a_normal_end_that_leaves_them_open(profile, program, way):
    report = profile(program, "ends", way, status=7)
    assert report.calls == {"done": 2, "outer": 0, "outer/inner": 0}
    assert (report["complete"], report.open) == (True, {"outer", "outer/inner"})


def test_a_daemon_goes_on_recording(takt, program):
    report = takt.record(program, "becomes_daemon")
    assert (report.calls, report.errors) == ({"parent": 1, "child": 2}, {})
    assert report["complete"]


def assert_caught_in_the_act(report, pid):
    assert not report["complete"]
    assert report.calls == {"outer": 0, "outer/done": 1000, "outer/inner": 0, "waiting": 0}
    assert report.open == {"outer", "outer/inner", "waiting"}
    assert report["counters"]["n"] == 1000
    places = {(place["pid"], place["tid"] == pid, place["thread"], *place["path"])
              for place in report["open_at"]}
    assert places == {(pid, True, "processes", "outer", "inner"), (pid, False, "waiter", "waiting")}


@pytest.mark.parametrize("way, number", [("fault", signal.SIGSEGV), ("abort", signal.SIGABRT)])
def test_a_crash_keeps_every_call_and_shows_where_threads_were(profile, takt, program, way, number):
    report = profile(program, "dies", way, status=-number)
    assert_caught_in_the_act(report, int(takt.process.stdout))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_profile_can_be_read_live_and_after_a_kill(takt, program, number):
    with takt.start(program, "dies", "wait", env={"TAKT_OUTPUT": takt.new_profile()}) as process:
        assert int(process.stdout.readline()) == process.pid
        assert_caught_in_the_act(takt.report(), process.pid)
        process.send_signal(number)
        assert process.wait(TIMEOUT) == -number
    assert_caught_in_the_act(takt.report(), process.pid)


def test_a_profile_survives_takt_run_being_killed_too(takt, program):
    with takt.start(TAKT, "run", "-o", takt.new_profile(), "--", program, "dies", "wait") as run:
        pid = int(run.stdout.readline())
        os.killpg(run.pid, signal.SIGKILL)
        run.communicate(timeout=TIMEOUT)
    assert_caught_in_the_act(takt.report(), pid)


def test_one_killed_child_makes_the_run_incomplete(profile, program):
    report = profile(program, "child_is_killed")
    assert (report["complete"], report.calls) == (False, {"parent": 1, "doomed": 0})
    assert [place["path"] for place in report["open_at"]] == [["doomed"]]


@pytest.mark.parametrize("earlier", [[], ["before"]], ids=["first", "after a call"])
def test_a_relative_output_survives_a_change_of_folder(takt, program, earlier):
    takt.execute(program, "changes_folder", *earlier, env={"TAKT_OUTPUT": "here.takt"})
    report = takt.report(profile="here.takt")
    report.assert_clean()
    assert report.calls == {**dict.fromkeys(earlier, 1), **GROWN, "child": 2}


def test_closing_every_descriptor_harms_neither_side(profile, takt, program):
    report = profile(program, "closes_descriptors")
    assert (report.calls, report.errors) == ({"before": 1, **GROWN}, {"stray_ends": 1})
    assert (takt.folder / "own.txt").read_bytes() == b""


def test_a_profile_that_is_moved_away_counts_what_it_drops(takt, program):
    takt.execute(program, "loses_profile", env={"TAKT_OUTPUT": "first.takt"})
    report = takt.report(profile="moved.takt")
    assert report.calls["before"] == 1 and report["warnings"]
    assert report.errors["no_space"] >= len(GROWN.keys() - report.calls.keys()) > 0


def test_an_earlier_profile_is_never_overwritten(takt, program):
    env = {"TAKT_OUTPUT": "same.takt"}
    assert takt.execute(program, "child", env=env).stderr == ""
    for number in (2, 3):
        [message] = takt.execute(program, "spawns", "system", env=env).stderr.splitlines()
        assert f"same.{number}.takt" in message
        assert takt.report(profile=f"same.{number}.takt")["processes"] == 2
    assert takt.report(profile="same.takt").calls == {"child": 2}


def test_programs_under_one_ancestor_with_the_variable_share_a_profile(takt, program):
    report = takt.record("sh", "-c", 'for i in 1 2 3 4 5 6 7 8; do "$0" child & done; wait; '
                         '"$0" child', program)
    report.assert_clean()
    assert (report.calls, report["processes"], takt.process.stderr) == ({"child": 18}, 9, "")
    assert list(takt.folder.iterdir()) == [takt.profile]


def test_a_descendant_given_another_output_starts_its_own_profile(takt, program):
    report = takt.run("sh", "-c", '"$0" child; TAKT_OUTPUT=own.takt "$0" forks fork', program)
    assert report.calls == {"child": 2}
    assert takt.report(profile="own.takt").calls["parent"] == 1
