"""What a sample costs the program that it interrupts, and what a phase's edges cost."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Callable

from .build import PROGRAMS, Workshop
from .cases import MOST_EDGE_EXTRA_CALLS, MOST_SAMPLE_RATIO, SAMPLE_RATE, Effort
from .process import Command, Failure, Variables, figures, progress, run, succeeds
from .table import Section, number
from .tools import PROFILE

# A longer stall is another process's turn on the CPU, and counts as no time at all.
LONGEST_STALL_NS = 400_000
EMPTY = "Empty signal handler"


@dataclass(frozen=True)
class Trial:
    """One run of the workload."""

    worked_ns: float
    stalled_ns: float
    samples: int

    @staticmethod
    def parse(totals: str, lengths: str, samples: int | None = None) -> Trial:
        own = json.loads(totals)
        stalls = [int(word) for word in lengths.split()[1:]]
        return Trial(own["ns"] - sum(stalls), sum(ns for ns in stalls if ns <= LONGEST_STALL_NS),
                     own["signals"] if samples is None else samples)

    def added_ns(self, bare: Trial) -> float:
        """The stalls beyond those that the machine causes by itself."""
        return self.stalled_ns - bare.stalled_ns * self.worked_ns / bare.worked_ns


@dataclass(frozen=True)
class Sampler:
    wrapper: Command
    variables: Variables
    count: Callable[[Path], int] | None = None  # From its folder. Otherwise the workload counts.
    arguments: Command = ()

    def trial(self, program: Path, rounds: int, folder: Path) -> Trial:
        text = run([*self.wrapper, program, str(rounds), *self.arguments], self.variables, folder)
        totals, lengths = text.splitlines()[:2]
        return Trial.parse(totals, lengths, self.count(folder) if self.count else None)


def takt_samples(shop: Workshop, folder: Path) -> int:
    report = shop.report(folder / PROFILE)
    if report["sampling"]["timer_only"]:
        raise Failure("takt fell back to CPU timers, where one signal stands for several samples")
    samples = int(report["sampling"]["samples"])
    if report["sampling"]["partial_stacks"] > samples / 100:
        raise Failure("takt did not unwind the workload's stacks")
    return samples


def perf_samples(folder: Path) -> int:
    totals = run(["perf", "report", "--stats", "--input", folder / "perf.data"])
    found = re.search(r"SAMPLE events: *(\d+)", totals)
    return int(found[1]) if found else 0


def gperftools_samples(folder: Path) -> int:
    """After a header of 5 words, a record is a count, a depth and the stack. Address 0 ends it."""
    data = (folder / "cpu.prof").read_bytes()
    words = memoryview(data[:len(data) // 8 * 8]).cast("Q")
    at, samples = 5, 0
    while words[at]:
        samples += words[at]
        at += 2 + words[at + 1]
    return samples


def find_peers(shop: Workshop, section: Section) -> dict[str, Sampler]:
    peers = {}
    if succeeds(["perf", "version"]):
        peers["perf record --call-graph dwarf"] = Sampler(
            ["perf", "record", "--no-buildid", "--no-buildid-cache", "--event=task-clock:u",
             f"--count={10**9 // SAMPLE_RATE}", "--call-graph=dwarf", "--output=perf.data", "--"],
            {}, perf_samples)
        section.note("perf's figure leaves out its own process, which writes 8 KiB a sample, and "
                     "the unwinding, which it does later.")
    else:
        section.note("perf is not installed.")
    library = Path(run([*shop.cc, "-print-file-name=libprofiler.so"]).strip())
    if library.is_absolute():
        variables = {"LD_PRELOAD": str(library), "CPUPROFILE": "cpu.prof",
                     "CPUPROFILE_FREQUENCY": str(SAMPLE_RATE)}
        peers["gperftools, wall-clock timer"] = Sampler(
            [], {**variables, "CPUPROFILE_REALTIME": "1"}, gperftools_samples)
        peers["gperftools, CPU timer"] = Sampler([], variables, gperftools_samples)
        section.note("A CPU timer, the default of gperftools, fires only at the kernel's tick.")
    else:
        section.note("gperftools is not installed.")
    return peers


def sampling_section(shop: Workshop, effort: Effort, with_peers: bool) -> Section:
    progress("sampling")
    section = Section(f"Sampling at {SAMPLE_RATE} Hz, with stacks 20 calls deep",
                      ["Sampler", "us a sample", "Middle half", "Samples/s", "Slowdown, %"])
    program = shop.compile("stalls", [PROGRAMS / "stalls.c"])
    if not succeeds([program, "1", str(SAMPLE_RATE)]):
        section.skip("takt", "skipped: perf_event is not allowed")
        return section
    peers = find_peers(shop, section) if with_peers else {}
    samplers = {
        EMPTY: Sampler([], {}, arguments=[str(SAMPLE_RATE)]),
        **peers,
        "takt": Sampler(shop.under_takt_run(Path(PROFILE), "always"),
                        {"TAKT_SAMPLE_RATE": str(SAMPLE_RATE)},
                        lambda folder: takt_samples(shop, folder)),
    }

    def attempt(sampler: Sampler) -> Trial:
        with shop.folder() as folder:
            return sampler.trial(program, effort.sampled_rounds, folder)

    # Each trial is set against a bare one just before it, as the machine's own stalls vary.
    pairs: dict[str, list[tuple[Trial, Trial]]] = {name: [] for name in samplers}
    for _ in range(effort.sampled_runs):
        for name, sampler in samplers.items():
            bare, trial = attempt(Sampler([], {})), attempt(sampler)
            if not trial.samples:
                raise Failure(f"{name} took no samples")
            pairs[name].append((bare, trial))

    cost: dict[str, float] = {}
    for name, trials in pairs.items():
        costs = sorted(trial.added_ns(bare) / trial.samples / 1000 for bare, trial in trials)
        cost[name] = median(costs)
        quarter = len(costs) // 4
        rate = median(1e9 * trial.samples / (trial.worked_ns + trial.stalled_ns)
                      for _, trial in trials)
        slowdown = median(100 * trial.added_ns(bare) / trial.worked_ns for bare, trial in trials)
        section.add([name, number(cost[name], 1), f"{costs[quarter]:.1f}-{costs[~quarter]:.1f}",
                     number(rate), number(slowdown, 2)])
    for name, most in (EMPTY, MOST_SAMPLE_RATIO), *((peer, 1.0) for peer in peers):
        ratio = cost["takt"] / cost[name] if cost[name] > 0 else None
        section.judge([f"  takt / {name}", number(ratio, 2), "", "", ""], [(ratio, most, "x")])
    section.note("The workload times its own stalls. Each figure is a median of "
                 f"{effort.sampled_runs} runs, less the stalls of a run without sampling.")
    return section


def system_calls(shop: Workshop, program: Path, threads: int, pairs: int) -> int:
    with shop.folder() as folder:
        run(["strace", "-f", "-c", "-U", "calls,name", "-o", "counts", program, str(threads), "1",
             str(pairs)], {"TAKT_OUTPUT": PROFILE}, folder)
        return int((folder / "counts").read_text().splitlines()[-1].split()[0])


def edges_section(shop: Workshop, effort: Effort) -> Section:
    progress("starting and stopping a phase")
    section = Section("One start and stop of a phase", ["Threads", "us", "System calls"])
    program = shop.compile("edges", [PROGRAMS / "edges.c"], shop.takt_flags)
    can_count = succeeds(["strace", "true"])
    pairs, batches = effort.edge_pairs, effort.runs
    for threads in 1, 8:
        with shop.folder() as folder:
            pair_ns = figures([program, str(threads), str(batches), str(pairs)],
                              {"TAKT_OUTPUT": PROFILE}, folder)["pair_ns"]
            recorded = sum(phase["count"] for phase in shop.report(folder / PROFILE)["phases"])
        if recorded != batches * pairs:
            raise Failure(f"the profile holds {recorded:,} phases, not {batches * pairs:,}")
        calls = None
        if can_count:
            # The difference between two lengths leaves out start-up and exit.
            short, long = (system_calls(shop, program, threads, n) for n in (pairs, 2 * pairs))
            calls = round((long - short) / pairs)
        section.judge([str(threads), number(pair_ns / 1000, 1), number(calls)],
                      [(calls, 2 * threads + MOST_EDGE_EXTRA_CALLS, " calls")])
    section.note("The other threads are asleep. The time is that of the fastest batch.")
    return section
