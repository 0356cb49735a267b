"""How the report's time and memory grow with the number of ranks."""

from __future__ import annotations

from pathlib import Path

from .build import PROGRAMS, Workshop
from .cases import QUICK, Effort
from .process import Command, Failure, figures, progress, run
from .table import Section, number

REGIONS = 200
MOST_TIME_RATIO = 12
# A rank's own tree would take over 20,000 bytes.
MOST_RANK_BYTES = 1024
EACH_RANK = ('export PMI_SIZE=$1; i=0; '
             'while [ $i -lt $1 ]; do PMI_RANK=$i "$0" || exit; i=$((i + 1)); done')


def generate(shop: Workshop, program: Path, profile: Path, ranks: int) -> None:
    progress(f"recording {ranks:,} ranks")
    run([*shop.under_takt_run(profile), "sh", "-c", EACH_RANK, program, str(ranks)])
    counts = [row["across_ranks"]["ranks"] for row in shop.report(profile)["regions"]]
    if counts != [ranks] * REGIONS:
        raise Failure(f"the profile does not hold {REGIONS} regions on each of {ranks:,} ranks")


def ranks_section(shop: Workshop, effort: Effort) -> Section:
    program = shop.compile("ranks", [PROGRAMS / "ranks.c"], shop.takt_flags)
    launch = shop.compile("launch", [PROGRAMS / "launch.c"], ["-Wl,-z,now"])
    few = 100 if effort == QUICK else 1000
    runs: dict[int, list[dict[str, float]]] = {few: [], 10 * few: []}
    with shop.folder() as folder:
        for ranks in runs:
            generate(shop, program, folder / f"{ranks}.takt", ranks)
        # The sizes take turns, so that a busy moment falls on both.
        for _ in range(5):
            for ranks, results in runs.items():
                command: Command = [launch, shop.takt, "report", folder / f"{ranks}.takt"]
                results.append(figures([*command, "-o", "report.txt"], {}, folder))
    times, peaks = ([min(result[key] for result in results) for results in runs.values()]
                    for key in ("ns", "peak_bytes"))

    section = Section(f"takt report on many ranks of {REGIONS} regions", ["Case", "Best of 5"])
    for ranks, ns, peak in zip(runs, times, peaks):
        section.add([f"{ranks:,} ranks, ms", number(ns / 1e6)])
        section.add([f"{ranks:,} ranks, peak RSS in bytes", number(peak)])
    ratio = times[1] / times[0]
    section.judge(["Time for ten times the ranks", number(ratio, 1)],
                  [(ratio, MOST_TIME_RATIO, "x")])
    growth = (peaks[1] - peaks[0]) / (9 * few)
    section.judge(["Bytes for each further rank", number(growth)], [(growth, MOST_RANK_BYTES, "")])
    return section
