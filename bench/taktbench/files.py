"""What --io adds to a system call, and to stdio."""

from __future__ import annotations

from statistics import median

from .build import PROGRAMS, Workshop
from .cases import Effort
from .process import Failure, figures, progress
from .table import Section, number
from .tools import PROFILE

MOST_ADDED = 2.0
MOST_PUT_RATIO = 2.0


def io_section(shop: Workshop, effort: Effort) -> Section:
    progress("files")
    program = shop.compile("filing", [PROGRAMS / "filing.c"], ["-ldl"])
    plain, counted = [], []
    for _ in range(effort.runs):
        with shop.folder() as folder:
            plain.append(figures([program], {}, folder))
            counted.append(figures([*shop.under_takt_run(folder / PROFILE), program],
                                   {"TAKT_IO": "1"}, folder))
            if shop.report(folder / PROFILE)["files"][0]["reads"] != counted[-1]["reads"]:
                raise Failure("the profile does not have the reads that went through takt")
    section = Section("--io", ["Case", "Ratio", "Without, ns", "With, ns"])
    added = median((run["read_ns"] - run["bare_read_ns"]) / run["floor_ns"] for run in counted)
    section.judge(["Added to a read, over the floor", number(added, 2),
                   *(number(median(run[key] for run in counted), 1)
                     for key in ("bare_read_ns", "read_ns"))], [(added, MOST_ADDED, "x")])
    before, after = (min(run["put_ns"] for run in runs) for runs in (plain, counted))
    section.judge(["A loop of fputc", number(after / before, 2), number(before, 1),
                   number(after, 1)], [(after / before, MOST_PUT_RATIO, "x")])
    section.note("Reads take turns with and without takt in one process, and the median of the "
                 "processes is judged. fputc is at its best.")
    return section
