"""The sampler follows every thread and process, and the program does not notice it."""
import os
import shutil
from pathlib import Path

import pytest

from conftest import unsanitized
from sample_checks import (NOBODY, about, as_nobody, both_samplers, optimised, own, own_ms,
                           require_events, sample)

follows_threads = unsanitized("under ThreadSanitizer, threads start unseen by takt", "thread")
sees_locks = unsanitized("ThreadSanitizer does not see the loader's lock", "thread")
own_signal = unsanitized("under ThreadSanitizer the samples are SIGURG", "thread")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
preloaded = unsanitized("a sanitized libtakt cannot be preloaded")


@pytest.fixture
def program(build):
    return optimised(build, "sample_host.cpp", link=True)


@pytest.fixture
def plugin(build):
    return optimised(build, "sample_plugin.c", "-shared", "-fPIC")


def assert_times(report, **expected):
    assert {name: own_ms(report, name) for name in expected} == {
        name: about(ms) for name, ms in expected.items()}


@follows_threads
@both_samplers
@pytest.mark.parametrize("scenario, expected", [
    ("later_threads", dict(in_main=100, in_thread=200, in_c11_thread=150)),
    ("blocked", dict(in_main=150, in_thread=150)),
    ("children", dict(in_main=150, in_child=150, in_new_image=150))])
def test_everything_that_runs_is_sampled(takt, program, sampler, scenario, expected):
    report = sample(takt, program, scenario, sampler=sampler)
    report.assert_clean()
    assert_times(report, **expected)


@follows_threads
def test_short_threads_get_their_share(takt, program):
    report = sample(takt, program, "short_threads", rate=499)
    assert 350 < own_ms(report, "in_thread") < 1000


@own_signal
@both_samplers
def test_waiting_for_any_signal_never_gives_ours(takt, program, sampler):
    assert own(sample(takt, program, "waits_for_signals", rate=10000, sampler=sampler))["in_main"]


@unsanitized("two kinds of signal at once can make ThreadSanitizer block them all", "thread")
@both_samplers
def test_the_programs_own_profiling_timer(takt, program, sampler):
    report = sample(takt, program, "own_profiler", rate=10000, sampler=sampler)
    report.assert_clean()
    assert own_ms(report, "in_main") > 60


@own_signal
@both_samplers
def test_a_program_that_takes_sigurg_keeps_it_and_is_sampled(takt, program, sampler):
    report = sample(takt, program, "takes_sigurg", rate=10000, sampler=sampler)
    report.assert_clean()
    assert_times(report, in_main=100, in_child=50)


@follows_threads
@pytest.mark.parametrize("when", ["always", "phases"])
def test_closing_every_descriptor(takt, program, when):
    report = sample(takt, program, "closes_descriptors", sample=when)
    assert_times(report, in_main=150, in_thread=150)


@unsanitized("AddressSanitizer's allocator may be locked in the child of a threaded process")
@both_samplers
@pytest.mark.parametrize("mebibytes, rounds", [
    (16, 6), pytest.param(1024, 30, marks=pytest.mark.slow)])
def test_starting_processes_from_a_threaded_one(takt, program, sampler, mebibytes, rounds):
    report = sample(takt, program, "spawning", mebibytes, rounds, rate=10000, sampler=sampler)
    assert report.errors == {}
    # A child that began with its parent's samples would multiply those of in_main.
    for name, ms in ("in_main", 20 * rounds), ("in_child", 20 * rounds), ("in_new_image", 100):
        assert 0.3 * ms < own_ms(report, name) < 1.6 * ms, name


def run_busy(takt, program, plugin, when, sampler, ms, phases):
    report = sample(takt, program, "busy", plugin, ms, phases, rate=10000, sample=when,
                    sampler=sampler, max_phases=2 * phases)
    report.assert_clean()
    assert {phase["name"]: phase["count"] for phase in report["phases"]} == {
        "brief": phases, "long": 1}
    assert report["sampling"]["sampled_ns"] > 0.1e6 * ms


@sees_locks
@pytest.mark.parametrize("when, sampler, phases", [
    ("always", "auto", 100_000), ("phases", "auto", 1000), ("phases", "timer", 1000)])
def test_busy_threads_are_undisturbed(takt, program, plugin, when, sampler, phases):
    run_busy(takt, program, plugin, when, sampler, 600, phases)


@sees_locks
@pytest.mark.slow
@pytest.mark.parametrize("attempt", range(20))
def test_busy_threads_are_undisturbed_every_time(takt, program, plugin, attempt):
    when = "phases" if attempt % 5 == 4 else "always"
    run_busy(takt, program, plugin, when, "timer" if attempt % 4 == 3 else "auto", 2000, 100_000)


@needs_root
@preloaded
def test_an_ordinary_user(takt, build):
    program = optimised(build, "sample_plain.c")
    with as_nobody(takt, program) as (nobody, command):
        nobody.execute(*command)
        reports = nobody.report(), takt.run(program)
    for report in reports:
        report.assert_clean()
        assert_times(report, inlined_inner=150)
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2:
        assert len({report["sampling"]["timer_only"] for report in reports}) == 1


@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
def test_a_static_program_with_no_perf_event_runs_and_is_explained(takt, build, flag):
    program = build("sample_plain.c", "-DSTATIC", "-fPIE", flag, link=False, sanitize=False)
    result = takt("run", "--sampler=timer", "--", program)
    assert result.stdout == "done\n" and "statically linked" in result.stderr


@needs_root
@preloaded
def test_a_setuid_program_runs_and_is_explained(takt, build):
    if os.statvfs(takt.folder).f_flag & os.ST_NOSUID or (
            "NoNewPrivs:\t1" in Path("/proc/self/status").read_text()):
        pytest.skip("the setuid bit has no effect here")
    program = shutil.copy(optimised(build, "sample_plain.c"), takt.folder)
    os.chown(program, NOBODY, NOBODY)
    os.chmod(program, 0o4755)
    result = takt("run", "--", program)
    assert result.stdout == "done\n" and "setuid" in result.stderr


@preloaded
def test_a_program_built_with_thread_sanitizer_is_sampled_from_outside(takt, build):
    require_events(takt)
    report = takt.run(build("undisturbed.c", "-fsanitize=thread", compiler="gcc"), "interrupted")
    assert report.calls["main/round"] > 0 < report["sampling"]["samples"]
    assert report["sampled_regions"] == []
