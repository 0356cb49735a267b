"""No seccomp filter kills a program for a system call of takt's."""
import random
import re
from pathlib import Path

import pytest

from conftest import CC, CHECKOUT, LIBRARY, TAKT, require, unsanitized
from sample_checks import about, optimised, own_ms, require_events, sample

pytestmark = unsanitized("the sanitizers make system calls of their own")

# What takt calls, and the test's program does not once it has started.
SAMPLING = ["perf_event_open", "timer_create", "timer_settime", "timer_delete", "rt_sigreturn",
            "sigaltstack", "ioctl", "fcntl", "getrusage", "gettid", "getpid", "uname", "fallocate",
            "close_range", "unshare", "clone", "getdents64", "rt_sigtimedwait"]
BASIC = ["openat", "mmap", "munmap", "madvise", "read", "write", "close", "newfstatat",
         "rt_sigprocmask", "rt_sigaction", "prctl", "prlimit64", "exit"]


@pytest.fixture
def program(build):
    return optimised(build, "sandboxed.c", "-Wl,-z,now")


def numbers(takt, *names):
    text = "#include <sys/syscall.h>\n" + " ".join(f"SYS_{name}" for name in names)
    return takt.execute(*CC.split(), "-E", "-P", "-", input=text).stdout.split()


def test_with_perf_event_forbidden_timers_take_over_and_nothing_is_lost(takt, program):
    report = sample(takt, program, "forbids", *numbers(takt, "perf_event_open"))
    report.assert_clean()
    assert own_ms(report, "after") == about(400)
    assert (len(report.calls), set(report.calls.values())) == (2000, {2})


@pytest.mark.parametrize("seed", range(8))
def test_any_calls_may_be_forbidden(takt, program, seed):
    chance = random.Random(seed)
    names = chance.sample(SAMPLING + BASIC, chance.choice([3, 8, 20]))
    report = sample(takt, program, "forbids", *numbers(takt, *names))
    assert own_ms(report, "before") > 20
    assert not report["complete"] or sum(report.calls.values()) == 4000, names


def test_where_sampling_is_forbidden_the_watcher_takes_over(takt, program):
    require_events(takt)
    assert own_ms(sample(takt, program, "allows_next_to_nothing"), "after") == about(200)


def test_with_no_watcher_the_report_says_that_sampling_ended(takt, build):
    report = takt.record(optimised(build, "sandboxed.c", "-Wl,-z,now", link=True),
                         "allows_next_to_nothing", env={"TAKT_SAMPLE": "always"})
    assert any("seccomp" in warning for warning in report["warnings"])


def test_strict_mode(takt, program):
    if "Seccomp:\t0" not in Path("/proc/self/status").read_text():
        pytest.skip("a process that has a filter cannot enter strict mode")
    assert own_ms(sample(takt, program, "strict"), "before") > 20


@pytest.mark.parametrize("names", [["perf_event_open"], SAMPLING], ids=["one", "all"])
def test_a_filter_outlasts_exec(takt, program, names):
    sample(takt, program, "forbids_and_runs", *numbers(takt, *names), "--", program, "unconfined")


@pytest.mark.parametrize("name", ["perf_event_open", "swapon"])
def test_takt_run_itself_under_a_filter(takt, program, name):
    require_events(takt)
    takt.execute(program, "forbids_and_runs", *numbers(takt, name), "--", TAKT, "run", "-q", "-o",
                 takt.new_profile(), "--", program, "unconfined")
    report = takt.report()
    report.assert_clean()
    assert own_ms(report, "after") == about(200)
    assert report["sampling"]["timer_only"] == (name == "perf_event_open")


def test_the_library_asks_the_kernel_through_no_unchecked_function(takt):
    """A new function of libc that is a system call belongs in src/recorder/libc/calls.c."""
    require("nm")
    source = (CHECKOUT / "src/recorder/libc/calls.c").read_text()
    checked = set(re.findall(r"(?m)^[A-Z_]+\((\w+)", source))
    imported = set(re.findall(r"U (\w+)", takt.execute("nm", "-D", LIBRARY).stdout))
    macros = takt.execute(*CC.split(), "-E", "-dM", "-", input="#include <sys/syscall.h>").stdout
    calls = set(re.findall(r"#define SYS_(\w+)", macros))
    # These need no kernel, or serve calls that the program makes: a report, and dlopen.
    assert imported & calls - checked <= {"clock_getres", "time", "memfd_create", "mprotect"}
