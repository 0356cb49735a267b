"""Blocked time goes to the stack that blocked, by state. The program's own clocks are the truth."""
import os
import platform
import signal
import time

import pytest

from account_support import (assert_adds_up, findings_of, in_the_program, ordinary_user, parts_of,
                             plain_reads, time_in, tree_of)
from conftest import TAKT, TIMEOUT, unsanitized
from hosts_support import Hosts
from mpi_support import each_mpi

pytestmark = in_the_program

BUILDS = {"-O2": ["-O2"], "-O0": ["-O0"],
          "frame pointers": ["-O2", "-fno-omit-frame-pointer", "-fstack-clash-protection"]}


@pytest.fixture(scope="module")
def program(build):
    return build("account_states.c", "-O2", "-g", link=False)


def within_a_tenth(truth):
    return pytest.approx(truth, rel=0.1)


def check_each_state(report, output):
    parts = parts_of(output)
    assert_adds_up(report)
    for part, state in {"read_input": "io", "take_lock": "lock", "rest": "sleep",
                        "await_child": "other"}.items():
        assert time_in(report, part, state) == within_a_tenth(parts[part].blocked), part
    assert time_in(report, "compute", "user") == within_a_tenth(parts["compute"].cpu)
    assert time_in(report, "read_zeros", "kernel") == within_a_tenth(parts["read_zeros"].cpu)
    assert time_in(report, "share_cpu", "ready") == within_a_tenth(parts["share_cpu"].ready)
    # A preemption that the sampler overlooks would be spread over the other parts.
    assert time_in(report, "share_cpu", "ready") > 0.96 * parts["share_cpu"].ready
    [reading] = [row for row in report["tree"] if row["path"][-2:] == ["read_input", "read"]]
    assert reading["io_file"].endswith("/input.fifo")
    [main] = [row for row in report["by_thread"] if row["tid"] == row["pid"] and row["pid"]]
    assert main["total_ns"] == pytest.approx(parts["life"].cpu, rel=0.01)
    states, (user, system, _) = report["account"]["states"], parts["usage"]
    assert states["user"] + states["kernel"] == pytest.approx(user + system, rel=0.02)
    assert states["kernel"] == pytest.approx(system, abs=0.03 * (user + system))


@plain_reads
@pytest.mark.parametrize("flags, user", [
    ("-O2", "an ordinary user"), ("-O0", "this user"),
    pytest.param("-O2", "this user", marks=pytest.mark.slow),
    pytest.param("-O0", "an ordinary user", marks=pytest.mark.slow)])
def test_each_state_is_under_its_function(takt, build, flags, user):
    program = build("account_states.c", flags, "-g", link=False)
    if user == "this user":
        check_each_state(takt.run(program, "each_state", 0.7), takt.process.stdout)
        return
    with ordinary_user(program) as (other, options, command, copy):
        result = other.execute(command, "run", "-q", "-o", other.new_profile(), "--", copy,
                               "each_state", 0.7, **options)
        check_each_state(other.report(), result.stdout)


def test_short_waits_that_take_turns_keep_their_shares(takt, program):
    report = takt.run(program, "by_turns", 250)
    parts = parts_of(takt.process.stdout)
    blocked = parts["brief_poll"].blocked + parts["brief_rest"].blocked
    assert_adds_up(report)
    assert time_in(report, "by_turns", "io", "sleep") == within_a_tenth(blocked)
    assert time_in(report, "brief_poll", "io") == pytest.approx(parts["brief_poll"].blocked,
                                                                abs=0.12 * blocked)
    assert time_in(report, "brief_poll", "sleep") == time_in(report, "brief_rest", "io") == 0


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the search is for x86-64")
@unsanitized("a sanitizer changes the frames")
@pytest.mark.parametrize("flags", BUILDS)
def test_the_callers_are_found_whatever_the_frames_look_like(takt, build, flags):
    program = build("account_states.c", *BUILDS[flags], "-g", link=False)
    report = takt.run(program, "odd_frames", 0.1)
    sleeps = {path.replace("jumps/", "") for path, row in tree_of(report).items()
              if row["states"]["sleep"] and row["self_ns"] > 20e6}
    assert sleeps == {f"main/odd_frames/outer/{name}/usleep" for name in (
        "with_large_frame", "with_alloca", "with_aligned_frame", "through_pointer",
        "after_tail_call")}


def test_idle_helpers_are_counted_and_left_out(takt, program):
    report = takt.run(program, "has_helpers", 0.4, 200)
    assert_adds_up(report)
    account = report["account"]
    assert (account["working_threads"], account["idle_threads"]) == (1, 200)
    assert account["thread_time_ns"] <= report["wall_ns"]
    assert "1 working thread and 200 idle" in takt("report", takt.profile).stdout


def test_a_shell_that_only_waits_for_its_children_is_idle(takt, program):
    report = takt.run("sh", "-c", '"$0" only_compute 0.4; "$0" only_rest 0.4; true', program)
    assert_adds_up(report)
    assert [(row["name"], row["working_threads"]) for row in report["by_process"]] == [
        ("account_states", 1), ("account_states", 1), ("sh", 0)]
    parts = parts_of(takt.process.stdout)
    assert time_in(report, "rest", "sleep") == within_a_tenth(parts["rest"].blocked)
    # The sleeper has no file of its own, and the kernel gives its start in hundredths of a second.
    assert report["account"]["thread_time_ns"] == within_a_tenth(
        sum(parts["compute"]) + sum(parts["rest"]))


def wait_for_lock_time(takt, least_ns):
    for _ in range(TIMEOUT * 10):
        time.sleep(0.1)
        report = takt.report()
        if "tree" in report and time_in(report, "cross", "lock") > least_ns:
            return report
    raise AssertionError("the deadlock never showed")


def wait_until_ended(takt):
    """A program can outlive a `takt run` that the same signal has killed."""
    for _ in range(TIMEOUT * 10):
        if not any("still running" in text for text in takt.report()["warnings"]):
            return
        time.sleep(0.1)
    raise AssertionError("the program never ended")


@pytest.mark.parametrize("flags", [[], ["--stage", "always"]], ids=["mapped", "staged"])
@pytest.mark.parametrize("victim", ["the program", "everything"])
def test_a_deadlock_shows_live_and_after_sigkill(takt, program, victim, flags):
    with takt.start(TAKT, "run", "-q", "-o", takt.new_profile(), *flags, "--", program,
                    "deadlocks") as run:
        pid = int(run.stdout.readline())
        live = wait_for_lock_time(takt, 1e9)
        assert "cross" in takt("top", takt.profile, "--interval", "300ms").stdout
        os.kill(pid if victim == "the program" else -run.pid, signal.SIGKILL)
        run.wait(TIMEOUT)
        wait_until_ended(takt)
    report = takt.report()
    for each in live, report:
        assert_adds_up(each)
        assert each["account"]["working_threads"] == 3
    assert time_in(report, "cross", "lock") >= 1e9
    assert findings_of(report)["lock"]["path"][-2:] == ["cross", "pthread_mutex_lock"]
    assert report["account"]["states"]["lock"] == within_a_tenth(3 * report["wall_ns"])


def test_the_program_goes_on_if_the_watcher_dies(takt, program):
    script = 'kill -KILL $PPID; exec "$0" only_rest 0.3'
    with takt.start(TAKT, "run", "-q", "-o", takt.new_profile(), "--", "sh", "-c",
                    f"sleep 0.1; {script}", program) as run:
        assert "rest" in parts_of(run.stdout.read())
    assert "was killed" in takt("report", takt.profile).stdout
    assert_adds_up(takt.report())


def test_a_refusal_is_explained_and_the_totals_still_add_up(program):
    with ordinary_user(program) as (takt, options, command, copy):
        result = takt.execute(command, "run", "-q", "-o", takt.new_profile(), "--", copy, "hides",
                              0.4, **options)
        report = takt.report()
    parts = parts_of(result.stdout)
    assert_adds_up(report)
    assert time_in(report, "compute", "user") == within_a_tenth(parts["compute"].cpu)
    assert time_in(report, "(not seen)", "other") >= 0.9 * parts["rest"].blocked
    assert [text for text in report["warnings"] if "did not let takt read them" in text]


def test_a_long_run_of_threads_and_files_takes_bounded_room(takt, program):
    sizes = []
    for rounds in 700, 2100:
        report = takt.run(program, "churns", rounds)
        assert_adds_up(report)
        assert len(report["by_thread"]) < 50
        sizes.append(sum(file.stat().st_size for file in takt.profile.iterdir()))
    assert sizes[1] <= sizes[0] + (128 << 10)


@unsanitized("a sanitizer has not started when the program's first function runs")
@pytest.mark.parametrize("script", [None, '"$0"; true', 'sleep 0.1; exec "$0"'])
def test_the_loaders_time_is_not_taken_off_the_first_wait(takt, build, script):
    report = takt.run(*(["sh", "-c", script] if script else []), build("slow_loader.c", link=False))
    assert time_in(report, "main", "sleep") == within_a_tenth(int(takt.process.stdout))
    assert script or "in which the program was loaded" in takt("report", takt.profile).stdout


@each_mpi
def test_every_node_has_a_watcher(takt, program, mpi):
    hosts = Hosts(takt.folder, mpi)
    result = takt.execute(*hosts.enter(), TAKT, "run", "-q", "-o", takt.new_profile(), "--",
                          *hosts.launch(2), program, "only_rest", 0.6)
    assert_adds_up(takt.report())
    truth = parts_of(result.stdout)["rest"].blocked / 2
    for rank in 0, 1:
        assert time_in(takt.report("--rank", rank), "rest", "sleep") == within_a_tenth(truth)
