"""What the sampler's tests share."""
import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from conftest import PREFIX, SANITIZER, TAKT, Takt, require, unsanitized

NOBODY = 65534
both_samplers = pytest.mark.parametrize("sampler", ["auto", "timer"])
prompt_signals = unsanitized("ThreadSanitizer holds signals back until a call of libc", "thread")


def optimised(build, source, *flags, link=False, **options):
    """Builds as for a release. A sanitized libtakt cannot be preloaded, and is linked instead."""
    return build(source, "-O2", "-g", "-fomit-frame-pointer", "-Wl,--no-as-needed", *flags,
                 link=link or (bool(SANITIZER) and "-shared" not in flags), **options)


def sample(takt, *command, rate=2000, status=0, **settings):
    """The report of a command that is sampled from start to end. Keywords set TAKT_* variables."""
    settings = {"sample": "always", "sample_rate": rate, **settings}
    if SANITIZER:
        env = {f"TAKT_{name.upper()}": value for name, value in settings.items()}
        return takt.record(*command, env=env, status=status)
    flags = [word for name, value in settings.items()
             for word in ("--" + name.replace("_", "-"), value)]
    return takt.run(*command, flags=flags, status=status)


def require_events(takt):
    """Skips the running test where the kernel refuses perf_event."""
    code = ("import ctypes, platform, struct, sys\n"
            "number = {'x86_64': 298, 'aarch64': 241}[platform.machine()]\n"
            "event = struct.pack('IIQQQQQ16x', 1, 64, 1, 0, 0, 0, 1 << 5)\n"
            "sys.exit(ctypes.CDLL(None).syscall(number, event, 0, -1, -1, 0) < 0)")
    if takt.execute(sys.executable, "-c", code, status=None).returncode:
        pytest.skip("perf_event is not allowed here")


@contextlib.contextmanager
def as_nobody(takt, program):
    """Gives a Takt, and the start of a command by which an ordinary user profiles the program."""
    if os.geteuid() != 0:
        yield takt, [TAKT, "run", "-o", takt.new_profile(), "--", program]
        return
    require("setpriv")
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are private.
        os.chown(folder, NOBODY, NOBODY)
        prefix = shutil.copytree(PREFIX, Path(folder) / "prefix", symlinks=True)
        nobody = Takt(Path(folder))
        yield nobody, ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
                       prefix / "bin" / "takt", "run", "-o", nobody.new_profile(), "--",
                       shutil.copy(program, folder)]


def own(group):
    """The samples in each function itself, for a report or one of its regions."""
    return {row["name"]: row["self_samples"] for row in group["functions"]}


def total(group):
    return {row["name"]: row["total_samples"] for row in group["functions"]}


def callers(report, name):
    return {caller["name"]: caller["samples"] for row in report["functions"]
            if row["name"] == name for caller in row["callers"]}


def own_ms(report, name):
    return own(report).get(name, 0) * report["sampling"]["period_ns"] / 1e6


def about(ms):
    """Within a tenth. A timer counts in ticks of 4 ms, and can be two of them out at each end."""
    return pytest.approx(ms, abs=ms / 10 + 16)


def stacks(takt):
    """The latest run's own samples for each stack, outermost frame first."""
    return {tuple(row["path"]): row["self_samples"]
            for row in takt.report("--samples")["regions"] if row["self_samples"]}


def share_under(takt, *chain):
    """The share of the samples whose stacks are whole, and have these frames in this order."""
    def matches(stack):
        frames = iter(stack)
        return "(partial stack)" not in stack and all(name in frames for name in chain)

    counts = stacks(takt)
    return sum(count for stack, count in counts.items() if matches(stack)) / sum(counts.values())
