"""What `takt run` adds to a run of many short processes."""

from __future__ import annotations

import resource
from pathlib import Path
from statistics import median

from .build import Workshop
from .cases import Effort
from .process import Command, Failure, progress, start
from .table import Section, number
from .tools import PROFILE

MOST_ADDED_PERCENT = 25
ROUNDS = 3
PROCESSES_IN_PIPELINE = 3
PIPELINES_IN_TURN = 25
LOOP = ('while read _; do i=0; while [ $i -lt $0 ]; do echo "line $i" | cat | wc -c >/dev/null; '
        'i=$((i + 1)); done; echo; done')


def cpu_seconds(commands: list[Command], turns: int, folder: Path) -> list[float]:
    """The user and system time of each command, with all that it has waited for. They take turns,
    so that the machine's changes of speed fall on all alike."""
    processes = [start(command, folder) for command in commands]
    for process in processes * turns:
        assert process.stdin and process.stdout
        print(file=process.stdin, flush=True)
        process.stdout.readline()
    seconds = []
    for process in processes:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        process.communicate()
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return seconds


def pipelines_section(shop: Workshop, effort: Effort) -> Section:
    progress("shell pipelines")
    section = Section(f"{effort.pipelines:,} pipelines of echo, cat and wc: the CPU time of the "
                      "whole of takt run", ["Shell", "Alone, s", "With takt, s", "Added, %"])
    for shell in ("sh", "bash"):
        loop = [shell, "-c", LOOP, str(PIPELINES_IN_TURN)]
        alone, recorded = [], []
        for _ in range(min(effort.runs, ROUNDS)):
            with shop.folder() as folder:
                profile = folder / PROFILE
                before, after = cpu_seconds(
                    [loop, [shop.takt, "run", "-q", "-o", profile, "--", *loop]],
                    effort.pipelines // PIPELINES_IN_TURN, folder)
                alone.append(before)
                recorded.append(after)
                counted = shop.report(profile)["processes"]
            if counted != 1 + PROCESSES_IN_PIPELINE * effort.pipelines:
                raise Failure(f"the profile of {effort.pipelines:,} pipelines has {counted:,} "
                              "processes")
        added = 100 * (median(after / before for before, after in zip(alone, recorded)) - 1)
        section.judge([shell, number(median(alone), 2), number(median(recorded), 2), number(added)],
                      [(added, MOST_ADDED_PERCENT, "%")])
    return section
