"""What --io adds to a system call, and to stdio."""

from __future__ import annotations

from .build import PROGRAMS, Workshop
from .cases import Effort
from .process import Failure, figures, progress
from .table import Section, number
from .tools import PROFILE

MOST_ADDED = 2.0
MOST_PUT_RATIO = 2.0


def io_section(shop: Workshop, effort: Effort) -> Section:
    progress("files")
    program = shop.compile("filing", [PROGRAMS / "filing.c"])
    plain, counted = [], []
    for _ in range(effort.runs):
        with shop.folder() as folder:
            plain.append(figures([program], {}, folder))
            counted.append(figures([*shop.under_takt_run(folder / PROFILE), program],
                                   {"TAKT_IO": "1"}, folder))
            if shop.report(folder / PROFILE)["files"][0]["reads"] < counted[-1]["reads"]:
                raise Failure("the profile lacks some of the reads")
    before, after = ({key: min(run[key] for run in runs) for key in runs[0]}
                     for runs in (plain, counted))
    section = Section("--io, at the best of the runs", ["Case", "Ratio", "Without, ns", "With, ns"])
    added = (after["read_ns"] - before["read_ns"]) / before["floor_ns"]
    for label, key, ratio, most in [
            ("Added to a read, over the floor", "read_ns", added, MOST_ADDED),
            ("A loop of fputc", "put_ns", after["put_ns"] / before["put_ns"], MOST_PUT_RATIO)]:
        section.judge([label, number(ratio, 2), number(before[key], 1), number(after[key], 1)],
                      [(ratio, most, "x")])
    return section
