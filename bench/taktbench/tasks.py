"""What a task's whole life costs, and how much memory many tasks take."""

from __future__ import annotations

from statistics import median

from .build import PROGRAMS, Workshop
from .cases import MOST_GROWTH_BYTES, Effort
from .process import Failure, figures, progress
from .table import Section, number
from .tools import PROFILE

BATCH = 10_000
MANY_TASKS = 10_000_000
MOST_TWO_THREAD_RATIO = 1.5

# The title, the program's mode, its threads, and the target as a ratio to the floor.
CASES: list[tuple[str, str, int, float | None]] = [
    ("No request or listener", "own", 1, 4),
    ("With a timeline request and its response", "timeline", 1, 10),
    ("Each after the one before", "chain", 1, None),
    ("Two threads, own tasks", "own", 2, 4 * MOST_TWO_THREAD_RATIO),
    ("Two threads, own tasks and responses", "timeline", 2, 10 * MOST_TWO_THREAD_RATIO),
    ("Handed to another thread, both threads' time", "handed", 2, 10),
]


def run_tasks(shop: Workshop, mode: str, threads: int, count: int) -> dict[str, float]:
    program = shop.compile("tasks", [PROGRAMS / "tasks.c"], shop.takt_flags)
    with shop.folder() as folder:
        run = figures([program, mode, str(threads), str(count)], {"TAKT_OUTPUT": PROFILE}, folder)
        shop.check_calls(folder / PROFILE, run["tasks"])
        report = shop.report(folder / PROFILE)
    responses = run["tasks"] if mode in ("timeline", "memory") else 0
    if report["warnings"] or (report["tasks"]["executed"], run["responses"]) != (run["tasks"],
                                                                                 responses):
        raise Failure(f"{mode}: not every task was recorded and answered")
    return run


def tasks_section(shop: Workshop, effort: Effort) -> Section:
    section = Section("A task's life, from its creation to its completion, as a ratio to the floor",
                      ["Case", "Best", "Median", "ns", "To one thread"])
    alone: dict[str, float] = {}
    progress("tasks")
    # The cases take turns, so that a busy moment falls on all of them.
    turns = [[run_tasks(shop, mode, threads, BATCH) for _, mode, threads, _ in CASES]
             for _ in range(effort.runs)]
    for (title, mode, _, target), runs in zip(CASES, zip(*turns)):
        ratios = [run["task_ns"] / run["floor_ns"] for run in runs]
        best = min(ratios)
        slowdown = best / alone[mode] if mode in alone else None
        alone.setdefault(mode, best)
        section.judge([title, number(best, 2), number(median(ratios), 2),
                       number(runs[ratios.index(best)]["task_ns"], 1), number(slowdown, 2)],
                      [(best, target, "x"),
                       (slowdown, MOST_TWO_THREAD_RATIO if slowdown else None, "x one thread")])
    return section


def task_memory_section(shop: Workshop, effort: Effort) -> Section:
    progress("tasks: memory")
    count = min(MANY_TASKS, effort.many_calls)
    run = run_tasks(shop, "memory", 1, count)
    growth = run["late_bytes"] - run["early_bytes"]
    section = Section("Memory of a chain of tasks with requests", ["Case", "Bytes"])
    section.add([f"Peak RSS after {count // 10:,} tasks", number(run["early_bytes"])])
    section.add([f"Peak RSS after {count:,} tasks", number(run["late_bytes"])])
    section.judge(["Growth between the two", number(growth)], [(growth, MOST_GROWTH_BYTES, "")])
    return section
