"""How fast a large job's hang is explained, and how surely wrong pinning is told from right."""

from __future__ import annotations

import os
import shutil
import struct
import subprocess
import time
from pathlib import Path

from .account import copy_first_rank
from .build import OPTIONS, PROGRAMS, Workshop
from .cases import QUICK, Effort
from .mpi import VARIABLES
from .process import Command, Failure, progress, run
from .table import Section, number

MOST_VERDICT_S = 5
LAUNCHER = "mpirun.openmpi"
RANKS_AT = 624  # In a process's header.


def build_job(shop: Workshop, section: Section) -> Path | None:
    if not shutil.which(LAUNCHER) or len(os.sched_getaffinity(0)) < 2:
        section.skip("takt run", "skipped: it needs Open MPI and two CPUs")
        return None
    program = shop.scratch / "mpi_stuck"
    run(["mpicc.openmpi", *OPTIONS, "-g", "-o", program, PROGRAMS / "mpi_stuck.c"])
    return program


def verdict_section(shop: Workshop, effort: Effort) -> Section:
    ranks = 1000 if effort == QUICK else 10_000
    section = Section(f"The verdict on a hung job of {ranks:,} ranks", ["Command", "Best of 3, s"])
    program = build_job(shop, section)
    if not program:
        return section
    with shop.folder() as folder:
        progress("a job that hangs")
        subprocess.run([shop.takt, "run", "-q", "--pack-ranks=0", "-o", "p", "--", LAUNCHER, "-np",
                        "2", program, "13"], env={**os.environ, **VARIABLES}, cwd=folder,
                       capture_output=True, check=False)
        for file in [*folder.glob("p/*.proc"), *folder.glob("p/*.watch")]:
            data = bytearray(file.read_bytes())
            struct.pack_into("<I", data, RANKS_AT, ranks)
            file.write_bytes(data)
        copy_first_rank(folder / "p", range(2, ranks))
        for command in "report", "stacks":
            times = []
            for _ in range(3):
                began = time.monotonic()
                text = " ".join(run([shop.takt, command, "p"], {}, folder).split())
                times.append(time.monotonic() - began)
            if f"ranks 0 and 2-{ranks - 1} have been in" not in text or "rank 1 never" not in text:
                raise Failure(f"takt {command} gave no verdict:\n{text[:1000]}")
            section.judge([f"takt {command}", number(min(times), 2)],
                          [(min(times), MOST_VERDICT_S, " s")])
    return section


def pinning_section(shop: Workshop, effort: Effort) -> Section:
    runs = 3 if effort == QUICK else 20
    section = Section(f"The placement finding, in {runs} runs of two ranks", ["Case", "Wrong"])
    program = build_job(shop, section)
    first = str(min(os.sched_getaffinity(0)))
    cases: dict[str, Command] = {
        "Both on one CPU": ["taskset", "-c", first, LAUNCHER, "--bind-to", "none"],
        "A CPU for each": [LAUNCHER, "--use-hwthread-cpus", "--bind-to", "hwthread"]}
    for label, launch in cases.items() if program else ():
        wrong = 0
        for _ in range(runs):
            progress(label)
            with shop.folder() as folder:
                run([shop.takt, "run", "-q", "-o", "p", "--", *launch, "-np", "2", str(program)],
                    VARIABLES, folder)
                findings = shop.report(folder / "p")["findings"]
            if launch[0] == "taskset":
                wrong += not findings or "pinned to CPU" not in findings[0]["text"]
            else:
                wrong += bool(findings)
        section.judge([label, str(wrong)], [(wrong, 0, "")])
    return section
