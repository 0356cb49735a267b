"""takt attach, takt stacks --pid, and programs that nothing can be preloaded into."""
import contextlib
import os
import re
import signal
import time
from pathlib import Path

import pytest

from account_support import assert_adds_up, ordinary_user, parts_of, time_in
from conftest import TAKT, TIMEOUT, find_source, require
from lammps_support import ALONE, melt
from python_support import ms_under, python  # noqa: F401
from sample_checks import own, require_events

SCOPE = Path("/proc/sys/kernel/yama/ptrace_scope")
may_read_others = pytest.mark.skipif(os.geteuid() and SCOPE.exists() and int(SCOPE.read_text()),
                                     reason="Yama lets only root read a process that is no child")


@pytest.fixture
def program(takt, build):
    require_events(takt)
    return build("attached.c", "-O2", "-g", link=False, sanitize=False)


@contextlib.contextmanager
def running(takt, *command, **options):
    with takt.start(*command, **options) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def state_of(pid):
    """All that attaching could leave behind."""
    status = Path(f"/proc/{pid}/status").read_text()
    return (re.findall(r"(?m)^(?:TracerPid|Threads|Sig[BIC]\w+):.*", status),
            sorted(os.listdir(f"/proc/{pid}/fd")), "takt" in re.sub(
                r"/tmp/takt-user\S*", "", Path(f"/proc/{pid}/maps").read_text()))


def check_profile(report, seconds):
    report.assert_clean()
    assert_adds_up(report)
    assert report["processes"] == 2 and report["wall_ns"] >= seconds * 1e9
    assert time_in(report, "larger") / time_in(report, "work") == pytest.approx(0.75, abs=0.15)
    for function in "work", "in_child":
        assert time_in(report, function) == pytest.approx(report["wall_ns"], rel=0.15)
    assert "busy" not in {name for name, count in own(report).items() if count}


@pytest.mark.parametrize("user", ["this user", "an ordinary user"])
def test_threads_and_children_for_a_duration(takt, program, user):
    with contextlib.ExitStack() as stack:
        options, command = {}, TAKT
        if user != "this user":
            takt, options, command, program = stack.enter_context(ordinary_user(program))
        process = stack.enter_context(running(takt, program, "busy", **options))
        before = state_of(process.pid)
        result = takt.execute(command, "attach", process.pid, "--duration", "2s", "-o",
                              takt.new_profile(), **options)
        assert "larger" in result.stderr and state_of(process.pid) == before
        assert process.communicate(timeout=TIMEOUT) == ("undisturbed\n", "")
        check_profile(takt.report(), 2)


@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL", "the process's own"])
def test_each_ending_leaves_a_profile_and_the_process_unharmed(takt, program, ending):
    with running(takt, program, "busy") as process:
        with takt.start(TAKT, "attach", process.pid, "-o", takt.new_profile()) as attach:
            assert "Ctrl-C" in attach.stderr.readline()
            while not time_in({"tree": [], **takt.report()}, "smaller"):
                time.sleep(0.05)
            if ending.startswith("SIG"):
                attach.send_signal(getattr(signal, ending))
                attach.wait(TIMEOUT)
            assert process.communicate(timeout=TIMEOUT) == ("undisturbed\n", "")
            assert attach.wait(TIMEOUT) == (-signal.SIGKILL if ending == "SIGKILL" else 0)
    report = takt.report()
    assert time_in(report, "smaller") and report["complete"] == (ending != "SIGKILL")


def test_stacks_of_a_process(takt, program):
    (takt.folder / "scratch").mkdir()
    with running(takt, program, "busy") as process:
        text = takt("stacks", "--pid", process.pid, env={"TMPDIR": takt.folder / "scratch"}).stdout
    assert re.search(r"1 thread: computing\n(.*\n)*?    work  attached.c:\d+\n", text)
    assert re.search(r"on I/O\n    poll\n    await_input  attached.c:\d+\n    in_child", text)
    assert text.count("await_input") == 2 and not os.listdir(takt.folder / "scratch")


@may_read_others
@pytest.mark.parametrize("sampler", ["auto", "timer"])
def test_python_from_outside(takt, python, sampler):  # noqa: F811
    """With no perf_event, Python's own frames are still there."""
    require_events(takt)
    env = {"TAKT_SAMPLER": sampler}
    with running(takt, python, "-B", find_source("python_parts.py"), "forever") as process:
        text = takt("stacks", "--pid", process.pid, env=env).stdout
        takt("attach", process.pid, "-d", "1.1s", "-o", takt.new_profile(), env=env)
    assert re.search(r"computing\n(.*\n)*?    spin.*\n(.*\n)+    forever  python_parts.py:", text)
    assert re.search(r"blocked on a pipe.*\n    read\n    listen  python_parts.py:\d+", text)
    report = takt.report()
    share = ms_under(report, "forever", "größe", "spin") / ms_under(report, "forever")
    assert share == pytest.approx(2 / 3, abs=0.17)


@pytest.mark.parametrize("words, message", [
    (["python"], "'python' is not one process id"), (["12 13"], "not one process id"),
    (["4999999"], "no process 4999999"), (["0"], "no process 0"), ([], "name one process"),
    (["1", "2"], "name one process"), (["1", "--duration", "soon"], "bad value 'soon'")])
def test_what_is_no_process_is_refused(takt, words, message):
    assert message in takt("attach", *words, status=2).stderr
    assert not os.listdir(takt.folder)


def test_a_refusal_names_its_cause_and_the_cure(takt, program):
    with ordinary_user(program) as (other, options, command, copy):
        with running(other, copy, "undumpable", **options) as process:
            for words in ["attach"], ["stacks", "--pid"]:
                text = other.execute(command, *words, process.pid, status=2, **options).stderr
                assert "PR_SET_DUMPABLE" in text and "as root" in text
        if options:
            text = other.execute(command, "attach", os.getpid(), status=2, **options).stderr
            assert "belongs to user 0: run takt as that user" in text
    with running(takt, program, "busy") as process:
        thread = max(map(int, os.listdir(f"/proc/{process.pid}/task")),
                     key=lambda tid: tid != process.pid)
        assert f"name its process, {process.pid}" in takt("attach", thread, status=2).stderr


@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
def test_a_static_program_has_its_account(takt, build, flag):
    require_events(takt)
    program = build("account_states.c", "-O2", "-g", "-fPIE", flag, link=False, sanitize=False)
    report = takt.run("sh", "-c", '"$0" only_compute 0.5; "$0" only_rest 0.5', program)
    report.assert_clean()
    assert_adds_up(report)
    parts = parts_of(takt.process.stdout)
    assert report["processes"] == 3
    assert time_in(report, "compute", "user") == pytest.approx(parts["compute"].cpu, rel=0.15)
    assert time_in(report, "rest", "sleep") == pytest.approx(parts["rest"].blocked, rel=0.15)


def test_static_ranks_have_their_numbers(takt, build):
    require_events(takt)
    program = build("sample_plain.c", "-DSTATIC", "-static", link=False, sanitize=False)
    report = takt.run("sh", "-c", 'for r in 0 1; do PMI_RANK=$r PMI_SIZE=2 "$0"; done', program)
    assert report["ranks"] == 2 and time_in(takt.report("--rank", 1), "work")


GO = """package main
import "time"
%s
var sink float64
//go:noinline
func relax() { for i := 0; i < 1000000; i++ { sink += float64(i) } }
//go:noinline
func solve(done chan bool) {
    for end := time.Now().Add(2 * time.Second); time.Now().Before(end); { relax() }
    done <- true
}
func main() { done := make(chan bool); go solve(done); <-done }
"""


@pytest.mark.slow
@pytest.mark.parametrize("more", ["", 'import "C"'], ids=["static", "dynamic"])
def test_go(takt, more):
    require("go")
    require_events(takt)
    (takt.folder / "app.go").write_text(GO % more)
    takt.execute("go", "build", "app.go", env={"GOCACHE": takt.folder / "cache"})
    report = takt.run("./app")
    [row] = [row for row in report["tree"] if row["path"][-2:] == ["main.solve", "main.relax"]]
    assert row["total_ns"] == pytest.approx(2e9, rel=0.2) and "(partial stack)" not in row["path"]


@pytest.mark.slow
@may_read_others
def test_lammps_is_the_same_after_a_hundred_attaches(takt):
    require_events(takt)
    command = *melt(takt, 15000), "-screen", "none", "-log"
    with takt.start(*command, "attached.log", env=ALONE) as process:
        with takt.start(TAKT, "run", "--sample-rate=499", "-qo", "run.takt", *command,
                        "run.log", env=ALONE) as run:
            for _ in range(99):
                takt("attach", process.pid, "-d", "30ms", "-qfo", "brief.takt")
            takt("attach", process.pid, "-qo", "long.takt")
            assert (process.wait(TIMEOUT), run.wait(TIMEOUT)) == (0, 0)
    logs = [re.findall(r"(?m)^ +\d+(?: +-?[\d.]+){5} *$", (takt.folder / name).read_text())
            for name in ("attached.log", "run.log")]
    assert logs[0] == logs[1] and len(logs[0]) > 100
    reports = [takt.report(profile=name) for name in ("long.takt", "run.takt")]
    for function in "PairLJCut::compute(int, int)", "Neighbor::build(int)":
        shares = [100 * time_in(report, f"LAMMPS_NS::{function}", "user") /
                  time_in(report, "LAMMPS_NS::Verlet::run(int)", "user") for report in reports]
        print(f"{function}: attached {shares[0]:.1f}%, under takt run {shares[1]:.1f}%")
        assert shares[0] == pytest.approx(shares[1], abs=3)
