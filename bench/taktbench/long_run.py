"""What the defaults take from a thread once a run is ten seconds old, beside perf."""

from __future__ import annotations

import contextlib
import subprocess
import time
from statistics import median

from .build import PROGRAMS, Workshop
from .cases import MOST_SHARE_OF_PERF, Effort
from .process import Command, Failure, progress, start, succeeds
from .sampling import Trial
from .table import Section, number
from .tools import PROFILE

AGE_S = 10
TURNS_PER_RUN = 6
PERF = "perf record -g -F 499"


def take_turn(process: subprocess.Popen[str]) -> Trial:
    assert process.stdin and process.stdout
    print(file=process.stdin, flush=True)
    totals = process.stdout.readline()
    if not totals:
        raise Failure(f"{process.args!r} ended early")
    return Trial.parse(totals, process.stdout.readline())


def long_run_section(shop: Workshop, effort: Effort) -> Section:
    progress("sampling in a long run")
    section = Section(f"The share of a thread's time that sampling takes after {AGE_S} s",
                      ["Sampler", "Taken, %", "Middle half"])
    program = shop.compile("stalls", [PROGRAMS / "stalls.c"])
    if not succeeds(["perf", "stat", "--event=task-clock:u", "true"]):
        section.skip("takt", "skipped: perf is not installed, or perf_event is not allowed")
        return section
    wrappers: dict[str, Command] = {
        "": [],
        PERF: [*PERF.split(), "--quiet", "--no-buildid", "--no-buildid-cache", "--output=perf.data",
               "--"],
        "takt run": [shop.takt, "run", "--no-report", "-o", PROFILE, "--"]}
    with shop.folder() as folder:
        with contextlib.ExitStack() as stack:
            processes = {name: stack.enter_context(
                start([*wrapper, program, str(effort.sampled_rounds), "-"], folder))
                for name, wrapper in wrappers.items()}
            end = time.monotonic() + AGE_S
            while time.monotonic() < end:
                take_turn(processes["takt run"])
            turns = [{name: take_turn(process) for name, process in processes.items()}
                     for _ in range(TURNS_PER_RUN * effort.sampled_runs)]
        account = shop.report(folder / PROFILE)["sampling"]
    if account["timer_only"] or account["sampled_ns"] < 0.9 * account["user_ns"]:
        raise Failure("takt did not sample the workload with perf_event")
    taken = {}
    for name in PERF, "takt run":
        shares = sorted(100 * turn[name].added_ns(turn[""]) / turn[name].worked_ns
                        for turn in turns)
        taken[name] = median(shares)
        quarter = len(shares) // 4
        section.add([name, number(taken[name], 2), f"{shares[quarter]:.2f}-{shares[~quarter]:.2f}"])
    ratio = taken["takt run"] / taken[PERF] if taken[PERF] > 0 else None
    section.judge(["  takt / perf", number(ratio, 2), ""], [(ratio, MOST_SHARE_OF_PERF, "x")])
    section.note("The workload times its own stalls. Three copies take turns, one of them with no "
                 f"sampler, whose stalls are taken off. Each figure is a median of {len(turns)}.")
    return section
