"""What Python's frames add to a recursive script, beside py-spy."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path
from statistics import median

from .build import PROGRAMS, ROOT, Workshop
from .cases import Effort
from .process import Command, Failure, figures, progress
from .table import Section, number

MOST_ADDED_PERCENT = 1.0


def python_section(shop: Workshop, effort: Effort) -> Section:
    section = Section("What profiling adds to a recursive Python script",
                      ["Case", "Median, %", "Best runs, %"])
    script: Command = [sys.executable, PROGRAMS / "recursive.py"]
    sides: dict[str, Command] = {
        "alone": script, "takt run": [shop.takt, "run", "-qfo", "p", "--", *script]}
    spy = shutil.which("py-spy") or ROOT / "build/py-spy/bin/py-spy"
    if Path(spy).exists():
        for label in "py-spy", "py-spy --native":
            # It often fails to wait for a child that has ended.
            sides[label] = ["sh", "-c", '"$@"; :', "sh", spy, "record", *label.split()[1:],
                            "-o", "spy.svg", "--", *script]
    times: dict[str, list[float]] = {label: [] for label in sides}
    with shop.folder() as folder:
        for turn in range(effort.runs):
            progress(f"Python, round {turn + 1} of {effort.runs}")
            for label in list(sides)[::-1 if turn % 2 else 1]:
                times[label].append(figures(sides[label], {}, folder)["ns"])
        if not any(row["path"][-1] == "fibonacci" for row in shop.report(folder / "p")["tree"]):
            raise Failure("the profile has no Python frames")
    for label in list(sides)[1:]:
        added = median(100 * (own / bare - 1) for own, bare in zip(times[label], times["alone"]))
        best = 100 * (min(times[label]) / min(times["alone"]) - 1)
        section.judge([label, number(added, 2), number(best, 2)],
                      [(added, MOST_ADDED_PERCENT if label == "takt run" else None, "%")])
    if len(sides) == 2:
        section.skip("py-spy", "skipped: it is not installed; scripts/test --full fetches it")
    section.note("The script times itself, while takt's rate is at its highest.")
    return section
