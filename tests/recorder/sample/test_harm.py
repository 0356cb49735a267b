"""A sampled program keeps its descriptors, its stacks and its signals to itself."""
import fcntl
import os
import signal
import termios
import time
from pathlib import Path

import pytest

from conftest import TAKT, TIMEOUT, require, require_strace, unsanitized
from sample_checks import both_samplers, optimised, own, own_ms, require_events, sample, total

pytestmark = unsanitized("ThreadSanitizer delivers signals in its own way", "thread")
own_stacks = unsanitized("a sanitizer needs more stack, and has a signal stack of its own")


@pytest.fixture
def bystander(build):
    return lambda kind: optimised(build, f"bystander_{kind}.c", "-Wl,-z,now", "-D_FORTIFY_SOURCE=2",
                                  link=True)


@pytest.mark.parametrize("scenario", ["reuses_descriptors", "expects_lowest_descriptor"])
@pytest.mark.parametrize("settings", [
    {}, dict(trace=1, trace_buffer="4KiB"), dict(stage="always", stage_interval="1ms")],
    ids=["plain", "traced", "staged"])
def test_descriptors_are_the_programs_alone(takt, bystander, scenario, settings):
    report = sample(takt, bystander("resources"), scenario, rate=10000, **settings)
    assert (report.errors, len(report.calls), set(report.calls.values())) == ({}, 30000, {2})


@pytest.mark.parametrize("when", ["always", "phases"])
def test_sampling_keeps_no_descriptor(takt, bystander, when):
    report = sample(takt, bystander("resources"), "counts_descriptors", sample=when)
    assert own_ms(report, "work") > 40


def test_a_process_with_no_free_descriptor_is_recorded(takt, bystander):
    report = sample(takt, bystander("resources"), "has_no_free_descriptor")
    report.assert_clean()
    assert own_ms(report, "work") > 75


@both_samplers
@pytest.mark.parametrize("kind, scenario", [
    *(pytest.param("stacks", name, marks=own_stacks) for name in [
        "small_fibers", "idle_signal_stack", "tight_signal_stack", "catches_stack_overflow",
        "handler_without_signal_stack", "handlers_keep_their_stack", "two_signals_at_once",
        "clones_without_thread_storage"]),
    ("stacks", "handlers_keep_registers"),
    pytest.param("resources", "needs_little_address_space", marks=own_stacks),
    ("resources", "needs_queued_signals"),
    pytest.param("signals", "cancels_threads",
                 marks=unsanitized("the sanitizers mishandle cancellation")),
    *(("signals", name) for name in ["is_sent_ignored_signals", "handles_every_signal",
                                     "passes_signal_state_on", "resets_every_signal"])])
def test_it_behaves_as_it_does_alone_and_is_sampled(takt, bystander, kind, scenario, sampler):
    program = bystander(kind)
    alone = takt.execute(program, scenario)
    report = sample(takt, program, scenario, rate=10000, sampler=sampler)
    assert (takt.process.stdout, takt.process.stderr) == (alone.stdout, alone.stderr)
    busiest = "fiber_count" if scenario == "small_fibers" else "work"
    assert own_ms(report, busiest) > 40, own(report)


@own_stacks
def test_a_moved_handlers_stack_leads_back_to_what_it_interrupted(takt, bystander):
    counts = total(sample(takt, bystander("stacks"), "handlers_keep_their_stack"))
    assert counts["take_signals"] >= counts["check_place"] >= counts["work"] > 0


class Counter:
    """takt run, in a process group of its own, with a command that counts its SIGTERMs."""

    def __init__(self, process):
        self.process = process
        assert process.stdout.readline() == "0\n"

    def read(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()
        return int(self.process.stdout.readline())

    def settle(self, expected):
        """Waits for that many, and until takt has dealt with every signal that it was sent."""
        deadline = time.monotonic() + TIMEOUT
        while self.read() < expected or not self.takt_is_idle():
            assert time.monotonic() < deadline
        return self.read()

    def takt_is_idle(self):
        folder = Path("/proc") / str(self.process.pid)
        return ("ShdPnd:\t0000000000000000" in (folder / "status").read_text()
                and "sigtimedwait" in (folder / "wchan").read_text())


@pytest.mark.parametrize("own_group", [[], ["own group"]], ids=["same group", "own group"])
def test_each_signal_reaches_the_command_once(takt, bystander, own_group):
    program = bystander("signals")
    with takt.start(TAKT, "run", "-q", "--sample=off", "--", program, "counts_terminations",
                    *own_group) as process:
        counter = Counter(process)
        for sent, send in enumerate([os.killpg, os.kill, os.killpg, os.killpg, os.kill] * 4, 1):
            send(process.pid, signal.SIGTERM)
            assert counter.settle(sent) == sent
        process.communicate("")
    assert process.returncode == 0


def test_a_signal_to_the_group_comes_once_however_slowly_takt_starts(takt, bystander):
    require_strace(takt)
    slowly = "strace", "-DD", "-o", os.devnull, "-e", "inject=clone:delay_enter=300ms"
    with takt.start(*slowly, TAKT, "run", "-q", "--sample=off", "--", bystander("signals"),
                    "counts_terminations", env={"ASAN_OPTIONS": "detect_leaks=0"}) as process:
        counter = Counter(process)
        os.killpg(process.pid, signal.SIGTERM)
        assert counter.settle(1) == 1
        process.communicate("")


def test_a_signal_to_takt_by_its_name_reaches_the_command(takt, bystander):
    require("pkill")
    program = bystander("signals")
    with takt.start(TAKT, "run", "-q", "--sample=off", "--", program,
                    "counts_terminations") as process:
        counter = Counter(process)
        for sent, pattern in enumerate([["takt"], ["-f", "takt run"]], 1):
            takt.execute("pkill", "--session", process.pid, *pattern)
            assert counter.settle(sent) == sent
        process.communicate("")


def test_the_terminals_interrupt_reaches_a_command_with_its_own_group(takt, bystander):
    leader, follower = os.openpty()
    program = bystander("signals")
    with takt.start(TAKT, "run", "-q", "--sample=off", "--", program, "counts_terminations", "own",
                    pass_fds=[follower],
                    preexec_fn=lambda: fcntl.ioctl(follower, termios.TIOCSCTTY, 0)) as process:
        Counter(process)
        os.write(leader, b"\x03")
        assert process.wait(TIMEOUT) == -signal.SIGINT
    os.close(leader)
    os.close(follower)


GO = """package main
import ("fmt"; "os"; "time")
%s
//go:noinline
func spin(done chan int) {
    n := 0
    for began := time.Now(); len(os.Args) == 1 && time.Since(began) < 600*time.Millisecond; {
        for i := 0; i < 100000; i++ { n += i }
    }
    defer func() { recover(); done <- 1 }()
    *(*int)(nil) = n
}
func main() { done := make(chan int); go spin(done); go spin(done); fmt.Println(<-done + <-done) }
"""


@pytest.mark.slow
@unsanitized("a sanitized libtakt cannot be preloaded")
@pytest.mark.parametrize("line", ["", 'import "C"'], ids=["pure", "cgo"])
def test_go_which_has_its_own_signal_stacks(takt, line):
    require("go")
    require_events(takt)
    (takt.folder / "spin.go").write_text(GO % line)
    takt.execute("go", "build", "-buildmode=pie", "spin.go",
                 env={"GOCACHE": takt.folder / "cache", "CGO_ENABLED": int(bool(line))})
    report = takt.run("./spin")
    assert takt.process.stdout == "2\n"
    assert report["functions"][0]["name"] == "main.spin"
    for _ in range(100):  # A sample can also come while the runtime is setting itself up.
        takt("run", "-q", "-f", "-o", "brief.takt", "--", "./spin", "brief")
