"""What --heap adds to a malloc and a free."""

from __future__ import annotations

from statistics import median

from .build import PROGRAMS, Workshop
from .cases import Effort
from .process import Failure, figures, progress
from .table import Section, number
from .tools import PROFILE

MOST_ADDED = 0.75
MOST_RATIO_WITH_STACKS = 2.0
BATCHES = 200


def heap_section(shop: Workshop, effort: Effort) -> Section:
    progress("the heap")
    program = shop.compile("allocating", [PROGRAMS / "allocating.c"])
    section = Section("--heap: the time added to a malloc and a free, as a ratio to the floor",
                      ["Case", "Best", "Median", "Without, ns", "With, ns"])
    for threads, sample in (1, "off"), (2, "off"), (1, "always"):
        command = [str(program), str(threads), str(BATCHES)]
        plain, counted = [], []
        for _ in range(effort.runs):
            with shop.folder() as folder:
                plain.append(figures(command, {}, folder))
                counted.append(figures([*shop.under_takt_run(folder / PROFILE, sample), *command],
                                       {"TAKT_HEAP": "1"}, folder))
                if shop.report(folder / PROFILE)["counters"]["free_count"] < counted[-1]["pairs"]:
                    raise Failure("the profile lacks some of the frees")
        floor = min(run["floor_ns"] for run in plain + counted)
        before, after = ([run["pair_ns"] for run in runs] for runs in (plain, counted))
        best = (min(after) - min(before)) / floor
        label, limit = f"{threads} thread{'s' * (threads > 1)}", (best, MOST_ADDED, "x")
        if sample == "always":
            ratio = min(after) / min(before)
            label = f"With stacks, where the loop takes {ratio:.2f} times as long"
            limit = (ratio, MOST_RATIO_WITH_STACKS, " times")
        section.judge([label, number(best, 2), number((median(after) - median(before)) / floor, 2),
                       number(min(before), 1), number(min(after), 1)], [limit])
    return section
