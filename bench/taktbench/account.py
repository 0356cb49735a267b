"""What the account costs: on a real job, in the watcher, and in a report on many ranks."""

from __future__ import annotations

import re
import shutil
import struct
import time
from pathlib import Path
from statistics import median

from .build import PROGRAMS, Workshop
from .cases import QUICK, Effort
from .mpi import VARIABLES
from .process import Command, Failure, figures, progress, run, start
from .table import Section, number

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
MOST_ADDED_PERCENT = 0.5
CROWDS = [("64 working threads", 64, 0, 0.5), ("2,000 blocked threads", 1, 2000, 2.0)]
LEAST_STACKS = 2000
MOST_TIME_RATIO = 12
MOST_REPORT_MB = 200
PID_AT, RANK_AT = 40, 48  # In a process's header.


def seconds_of(command: Command, folder: Path) -> tuple[float, float]:
    """How long the command takes, and how long LAMMPS says that its steps took."""
    began = time.monotonic()
    loop = re.search(r"Loop time of (\S+)", run(command, VARIABLES, folder))
    if not loop:
        raise Failure("LAMMPS did not say how long it ran")
    return time.monotonic() - began, float(loop[1])


def lammps_section(shop: Workshop, effort: Effort) -> Section:
    length_s = 2 if effort == QUICK else 20
    section = Section(f"What the defaults add to {length_s} s of LAMMPS on two ranks",
                      ["Figure", "Median, %", "Middle half"])
    launcher = shutil.which("mpirun.openmpi")
    if not (launcher and shutil.which("lmp") and MELT.is_file()):
        section.skip("takt run", "skipped: it needs LAMMPS, its examples and Open MPI")
        return section
    job: Command = [launcher, "-np", "2", "lmp", "-in", "in.melt", "-log", "none"]
    with shop.folder() as folder:
        def set_steps(steps: int) -> None:
            (folder / "in.melt").write_text(re.sub(r"(?m)^run\s+\d+", f"run {steps}",
                                                   MELT.read_text()))

        set_steps(2000)
        set_steps(int(2000 * length_s / seconds_of(job, folder)[1]))
        added: tuple[list[float], list[float]] = [], []
        for pair in range(effort.runs):
            progress(f"LAMMPS, pair {pair + 1} of {effort.runs}")
            recorded: Command = [shop.takt, "run", "--no-report", "--force", "-o", "p", "--", *job]
            order = [job, recorded][::-1 if pair % 2 else 1]
            times = {command is job: seconds_of(command, folder) for command in order}
            for percents, with_takt, bare in zip(added, times[False], times[True]):
                percents.append(100 * (with_takt / bare - 1))
    labels = "Wall time, with takt's own start and end", "LAMMPS's own steps"
    for label, percents in zip(labels, added):
        percents.sort()
        quarter = len(percents) // 4
        section.judge([label, number(median(percents), 2),
                       f"{percents[quarter]:.2f} to {percents[~quarter]:.2f}"],
                      [(median(percents), MOST_ADDED_PERCENT, "%")])
    section.note(f"The two sides take turns at going first, in {effort.runs} pairs.")
    return section


def watcher_section(shop: Workshop, effort: Effort) -> Section:
    length_s = 3 if effort == QUICK else 20
    section = Section(f"The watcher's share of a core, over a run's first {length_s} s",
                      ["Case", "Share, %"])
    program = shop.compile("crowd", [PROGRAMS / "crowd.c"], ["-pthread"])
    for label, working, blocked, most in CROWDS:
        progress(f"watching {label}")
        with shop.folder() as folder:
            command: Command = [shop.takt, "run", "--no-report", "-o", "p", "--", program,
                                str(working), str(blocked)]
            with start(command, folder) as process:
                time.sleep(length_s)
                used_ns = int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0])
            account = shop.report(folder / "p")["account"]
        if account["working_threads"] + account["idle_threads"] != 1 + working + blocked:
            raise Failure(f"the account lacks some of the {label}")
        share = used_ns / length_s / 1e7
        section.judge([label, number(share, 2)], [(share, most, "%")])
    section.note("It is the CPU time of takt run, as the kernel counts it.")
    return section


def generate(shop: Workshop, program: Path, profile: Path, ranks: int) -> None:
    """Records the first rank, and copies its files for the others."""
    progress(f"generating {ranks:,} ranks")
    run([shop.takt, "run", "--no-report", "--sample-rate", "4999", "--pack-ranks=0", "-o", profile,
         "--", "env", "PMI_RANK=0", f"PMI_SIZE={ranks}", program])
    leaves = [row for row in shop.report(profile)["tree"] if row["path"][-1] == "spin"]
    if len(leaves) < LEAST_STACKS:
        raise Failure(f"the rank has only {len(leaves):,} stacks")
    copy_first_rank(profile, range(1, ranks))


def copy_first_rank(profile: Path, ranks: range) -> None:
    for file in [*profile.glob("*.proc"), *profile.glob("*.watch")]:
        data = bytearray(file.read_bytes())
        for rank in ranks if struct.unpack_from("<i", data, RANK_AT) == (0,) else ():
            struct.pack_into("<i", data, PID_AT, 5_000_000 + rank)
            struct.pack_into("<i", data, RANK_AT, rank)
            (profile / f"copy-{rank}-1{file.suffix}").write_bytes(data)


def stacks_section(shop: Workshop, effort: Effort) -> Section:
    program = shop.compile("many_stacks", [PROGRAMS / "many_stacks.c"])
    launch = shop.compile("launch", [PROGRAMS / "launch.c"], ["-Wl,-z,now"])
    few = 100 if effort == QUICK else 1000
    runs: dict[int, list[dict[str, float]]] = {few: [], 10 * few: []}
    with shop.folder() as folder:
        for ranks in runs:
            generate(shop, program, folder / f"{ranks}.takt", ranks)
        for _ in range(3):
            for ranks, results in runs.items():
                command: Command = [launch, shop.takt, "report", folder / f"{ranks}.takt"]
                results.append(figures([*command, "-o", "report.txt"], {}, folder))
    times, peaks = ([min(result[key] for result in results) for results in runs.values()]
                    for key in ("ns", "peak_bytes"))
    section = Section(f"takt report on many ranks of {LEAST_STACKS:,} stacks",
                      ["Case", "Best of 3"])
    for ranks, ns in zip(runs, times):
        section.add([f"{ranks:,} ranks, ms", number(ns / 1e6)])
    ratio = times[1] / times[0]
    section.judge(["Time for ten times the ranks", number(ratio, 1)],
                  [(ratio, MOST_TIME_RATIO, "x")])
    section.judge([f"{10 * few:,} ranks, peak RSS in MB", number(peaks[1] / 1e6, 1)],
                  [(peaks[1] / 1e6, MOST_REPORT_MB, "")])
    return section
