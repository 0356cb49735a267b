"""What an overhead budget saves on a real program, and how good its estimates are."""

from __future__ import annotations

import time
from pathlib import Path
from statistics import mean, median

from .build import PROGRAMS, ROOT, Workshop
from .cases import BUDGET, Effort
from .process import Command, Failure, Variables, figures, progress, run
from .table import Section, number
from .tools import PROFILE

STB_ROUNDS = 20
MOST_ADDED_SHARE = 0.333
MOST_ERROR_PERCENT = 3
# With the milliseconds of a run.
PATTERNS = (("uniform", 500, "From 100 to 900 ns, at random"),
            ("periodic", 500, "200 ns, and 5 us every 64th call"),
            ("periodic", 2000, "The same for four times as long"),
            ("skewed", 500, "From 200 ns up, with a Pareto tail"),
            ("turning", 500, "200 ns, and then 1 ms"))


def elapsed_ms(command: Command, variables: Variables, folder: Path) -> float:
    began = time.perf_counter()
    run(command, variables, folder)
    return 1000 * (time.perf_counter() - began)


def stb_section(shop: Workshop, effort: Effort) -> Section:
    progress("stb with every function instrumented")
    section = Section("stb's round trip with every function instrumented, in ms",
                      ["Case", "Best", "Median"])
    if not Path("/usr/include/stb/stb_image.h").exists():
        section.skip("All", "skipped: libstb-dev is not installed")
        return section
    program = shop.compile("stb", [ROOT / "tests/recorder/regions/stb_round_trip.c"],
                           ["-finstrument-functions", "-lm"])
    empty: list[float] = []
    full: list[float] = []
    thinned: list[float] = []
    sides: list[tuple[list[float], Variables]] = [(full, {}), (thinned, BUDGET)]
    for _ in range(4 * effort.runs):
        calls = []
        for times, variables in sides:
            with shop.folder() as folder:
                times.append(elapsed_ms([*shop.under_takt_run(folder / PROFILE), program,
                                         str(STB_ROUNDS)], variables, folder))
                calls.append({tuple(row["path"]): row["calls"]
                              for row in shop.report(folder / PROFILE)["regions"]})
        if calls[0] != calls[1] or not calls[0]:
            raise Failure("the budget changed the counts of calls")
        empty.append(elapsed_ms([program, str(STB_ROUNDS)], {}, shop.scratch))
    for title, times in (("Empty hooks", empty), ("takt", full), ("takt --budget 1%", thinned)):
        section.add([title, number(min(times)), number(median(times))])
    best = (min(thinned) - min(empty)) / (min(full) - min(empty))
    usual = median((part - bare) / (whole - bare)
                   for part, whole, bare in zip(thinned, full, empty))
    section.judge(["Added with the budget, over added without", number(best, 2), number(usual, 2)],
                  [(usual, MOST_ADDED_SHARE, "")])
    section.note("The best times may come from moments of different speed, so the median over "
                 "rounds of three neighbouring runs is judged.")
    section.note(f"Both counted {sum(calls[0].values()):,} calls, the same on each of "
                 f"{len(calls[0])} paths.")
    return section


def known_section(shop: Workshop, effort: Effort) -> Section:
    progress("regions of known length under a budget")
    program = shop.compile("known", [PROGRAMS / "known.c"], [*shop.takt_flags, "-lm"])
    section = Section(f"Estimates under a budget of 1%, over {effort.known_runs} runs, in percent",
                      ["Lengths", "Timed", "Mean error", "Worst", "Over 3% off", "Error bar",
                       "Outside it"])
    for pattern, run_ms, title in PATTERNS:
        errors, bars, timed = [], [], []
        for seed in range(1, effort.known_runs + 1):
            with shop.folder() as folder:
                truth = figures([program, pattern, str(seed), str(run_ms)],
                                {**BUDGET, "TAKT_OUTPUT": str(folder / PROFILE)}, folder)
                row, = shop.report(folder / PROFILE)["regions"]
            if row["calls"] != truth["calls"] or not row["total_estimated"]:
                raise Failure(f"{pattern}: the calls are miscounted, or were all timed")
            errors.append(100 * (row["total_ns"] / truth["total_ns"] - 1))
            bars.append(100 * row["total_error_ns"] / truth["total_ns"])
            timed.append(100 * row["timed_calls"] / row["calls"])
        far = 100 * mean(abs(error) > MOST_ERROR_PERCENT for error in errors)
        outside = 100 * mean(abs(error) > bar for error, bar in zip(errors, bars))
        section.judge([title, *(number(value, 1) for value in (
            median(timed), mean(errors), max(errors, key=abs), far, median(bars), outside))],
            [(far, 5, "% off"), (outside, 5, "% outside")])
    return section
