"""What takt costs a whole process: start-up and exit, and memory."""

from __future__ import annotations

from pathlib import Path
from statistics import median

from .build import PROGRAMS, Workshop
from .cases import MOST_GROWTH_BYTES, MOST_PATH_BYTES, MOST_STARTUP_RATIO, Effort
from .process import Command, Failure, Variables, figures, progress
from .table import Section, number
from .tools import PROFILE


def startup_section(shop: Workshop, effort: Effort) -> Section:
    progress("start-up and exit")
    source = [PROGRAMS / "one_region.c"]
    launch = shop.compile("launch", [PROGRAMS / "launch.c"], ["-Wl,-z,now"])
    empty = shop.compile("empty", source, [shop.takt_include, "-DTAKT_DISABLE"])
    linked = shop.compile("linked", source, shop.takt_flags)
    takt_run = shop.under_takt_run(Path(PROFILE))
    sampling_run = shop.under_takt_run(Path(PROFILE), "always")
    # The title, the command, its variables, the calls in its profile if it has one, the target.
    rows: list[tuple[str, Command, Variables, int | None, float | None]] = [
        ("Empty program", [launch, empty], {}, None, None),
        ("Linked and off", [launch, linked], {}, None, MOST_STARTUP_RATIO),
        ("TAKT_OUTPUT, one region", [launch, linked], {"TAKT_OUTPUT": PROFILE}, 1,
         MOST_STARTUP_RATIO),
        ("Preloaded, --sample off", [*takt_run, launch, empty], {}, 0, MOST_STARTUP_RATIO),
        ("Preloaded, sampling", [*sampling_run, launch, empty], {}, 0, MOST_STARTUP_RATIO),
        ("takt run in all, --sample off", [launch, *takt_run, empty], {}, 0, None),
        ("takt run in all, sampling", [launch, *sampling_run, empty], {}, 0, None),
    ]

    # The rows take turns, so that a busy moment falls on all of them.
    times: list[list[float]] = [[] for _ in rows]
    for turn in range(effort.launches):
        for (_, command, variables, calls, _), microseconds in zip(rows, times):
            with shop.folder() as folder:
                microseconds.append(figures(command, variables, folder)["ns"] / 1000)
                if turn == 0 and calls is not None:
                    shop.check_calls(folder / PROFILE, calls)

    section = Section("Start-up and exit: the time added, as a ratio to an empty program's",
                      ["Case", "Best", "Median", "Best, us", "Median, us"])
    section.note(f"An empty program took {min(times[0]):.0f} us at best, "
                 f"{median(times[0]):.0f} us median.")
    for (title, _, _, _, target), microseconds in zip(rows[1:], times[1:]):
        best = min(microseconds) - min(times[0])
        usual = median(microseconds) - median(times[0])
        ratio = best / min(times[0])
        section.judge([title, number(ratio, 2), number(usual / median(times[0]), 2),
                       number(best), number(usual)], [(ratio, target, "x")])
    return section


def run_memory(shop: Workshop, mode: str, first: int, second: int, calls: int) -> dict[str, float]:
    program = shop.compile("memory", [PROGRAMS / "memory.c"], shop.takt_flags)
    with shop.folder() as folder:
        run = figures([program, mode, str(first), str(second)], {"TAKT_OUTPUT": PROFILE}, folder)
        shop.check_calls(folder / PROFILE, calls)
        if mode == "paths" and len(shop.report(folder / PROFILE)["regions"]) != first:
            raise Failure(f"the profile does not hold {first:,} paths")
        size = sum(file.stat().st_size for file in (folder / PROFILE).iterdir())
    return {**run, "file_bytes": size}


def memory_section(shop: Workshop, effort: Effort) -> Section:
    progress("memory")
    section = Section("Memory, file-backed", ["Case", "Bytes"])
    run = run_memory(shop, "calls", effort.few_calls, effort.many_calls, effort.many_calls)
    growth = run["late_bytes"] - run["early_bytes"]
    section.add([f"Peak RSS after {effort.few_calls:,} calls", number(run["early_bytes"])])
    section.add([f"Peak RSS after {effort.many_calls:,} calls", number(run["late_bytes"])])
    section.judge(["Growth between the two", number(growth)], [(growth, MOST_GROWTH_BYTES, "")])

    each = effort.calls_per_path
    one = run_memory(shop, "paths", 1, each, each)
    many = run_memory(shop, "paths", effort.paths, each, effort.paths * each)
    for title, key in (("File, a path", "file_bytes"), ("RSS, a path", "grown_bytes")):
        size = (many[key] - one[key]) / (effort.paths - 1)
        section.judge([title, number(size)], [(size, MOST_PATH_BYTES, "")])
    section.note(f"A path: from {effort.paths:,} paths with names of 16 characters, each called "
                 f"{each} times, less a run with one.")
    return section
