"""SIGKILL at any moment: the profile opens, and has every call that the program had announced.

killer.c counts system calls and instructions, so that kills fall inside start-up, the
growth of the file and the end of `takt run`, however fast or busy the machine is.
"""
import collections
import random
import shutil
import struct

import pytest

from conftest import TAKT, unsanitized
from everything_support import EVERYTHING, adapters
from report_play import table

pytestmark = unsanitized("a sanitizer's start-up would take most of the kills")

Announced = collections.namedtuple("Announced", "grown steady brief task")
# A small buffer is written out often.
SETTINGS = {**EVERYTHING, "TAKT_TRACE_BUFFER": "4k"}
ENDLESS = 10 ** 6  # More rounds, or system calls, than come before any kill.
NO_TRACING = 77


class Victim:
    """Runs announcer.c until a moment, by itself or under `takt run`."""

    def __init__(self, takt, build, supervised, rounds, **settings):
        self.takt, self.killer = takt, build("killer.c", link=False)
        self.file = takt.folder / "announced"
        settings = {**SETTINGS, **settings, "TAKT_OUTPUT": takt.new_profile(),
                    **({} if supervised else adapters(takt.folder.parent))}
        self.command = [*(f"{name}={value}" for name, value in settings.items()),
                        *[TAKT, "run", "--"] * supervised, build("announcer.c"), self.file, rounds]

    def kill(self, calls, steps=0, microseconds=0):
        """Returns how many system calls were made."""
        shutil.rmtree(self.takt.profile, ignore_errors=True)
        self.file.write_bytes(bytes(32))
        result = self.takt.execute(self.killer, calls, steps, microseconds, *self.command,
                                   status=None)
        if result.returncode == NO_TRACING:
            pytest.skip("ptrace is not allowed here")
        assert result.returncode == 0, result.stderr
        self.moment = calls, steps, microseconds
        self.announced = Announced(*struct.unpack("4q", self.file.read_bytes()))
        return int(result.stdout)

    def first_call_after_which(self, holds):
        low, high = 0, 1024
        while low < high:
            middle = (low + high) // 2
            self.kill(middle)
            low, high = (low, middle) if holds() else (middle + 1, high)
        return low

    def check(self):
        """Returns the report, or None if the kill came before there was a file."""
        takt, announced = self.takt, self.announced
        if not any(takt.profile.glob("*")):
            assert not any(announced), self.moment
            return None
        report = takt.report()
        assert report.errors == {}, self.moment
        calls = collections.Counter()
        for path, count in report.calls.items():
            calls[path.split()[0]] += count
        calls["task"] = sum(kind["executed"] for kind in report["tasks"]["kinds"])
        # Each thread may have finished one call more than it announced.
        for name, least in announced._asdict().items():
            assert least <= calls[name] <= least + 1 + (name == "steady"), (name, self.moment)
        regions = sum(announced) - announced.task
        assert regions <= report["counters"].get("n", 0) <= regions + 4, self.moment
        assert regions <= report["counters"].get("alloc_count", 0), self.moment
        if regions:
            traced = collections.Counter(
                row["name"].split()[0] for row in table(takt, "--instances", "--columns", "calls")
                if row["calls"] == "1")
            steady = report.rows.get("steady", {"calls": 0})
            untimed = steady["calls"] - steady.get("timed_calls", steady["calls"])
            assert (traced["grown"] >= announced.grown and traced["brief"] >= announced.brief
                    and traced["steady"] >= announced.steady - untimed), self.moment
        return report


@pytest.mark.parametrize("seed, kills", [
    (1, 12), *(pytest.param(seed, 122, marks=pytest.mark.slow) for seed in range(2, 6))])
def test_kills_at_random_moments(takt, build, seed, kills):
    """A quarter fall in start-up, half between two instructions of a later call, and a quarter
    while all threads run freely. Every other seed has a budget."""
    draw = random.Random(seed)
    victim = Victim(takt, build, False, ENDLESS, TAKT_BUDGET="0.01%" * (seed % 2))
    born = victim.first_call_after_which(takt.profile.exists)
    started = victim.first_call_after_which(lambda: victim.announced.grown)
    for kill in range(kills):
        calls = started + draw.randrange(200) if kill % 4 else draw.randint(born, started)
        if kill % 4 == 3:
            victim.kill(calls, microseconds=draw.randint(1, 4000))
        else:
            victim.kill(calls, steps=int(2 ** draw.uniform(0, 10)))
        report = victim.check()
        assert not (report and report["complete"]), victim.moment


@pytest.mark.slow
@pytest.mark.parametrize("supervised", [False, True], ids=["TAKT_OUTPUT", "takt run"])
def test_a_kill_after_each_system_call_that_makes_a_profile(takt, build, supervised):
    victim = Victim(takt, build, supervised, 1)
    born = victim.first_call_after_which(takt.profile.exists)
    for calls in range(born, born + 8):
        victim.kill(calls)
        victim.check()


@pytest.mark.slow
def test_a_kill_after_each_system_call_with_which_takt_run_finishes(takt, build):
    """It then stores symbols, reports, and compresses the trace."""
    victim = Victim(takt, build, True, 100)
    last = victim.kill(ENDLESS)
    assert victim.check()["complete"] and any(takt.profile.glob("*.zst"))
    for calls in range(last - 40, last):
        victim.kill(calls)
        victim.check()
