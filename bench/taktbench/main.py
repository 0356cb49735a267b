"""The command line."""

from __future__ import annotations

import argparse
import os
import platform
import re
import tempfile
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Iterator

from .account import lammps_section, stacks_section, watcher_section
from .budget import known_section, stb_section
from .build import Workshop, install_takt
from .cases import CASES, QUICK, Effort
from .export import export_section
from .files import io_section
from .footprint import memory_section, startup_section
from .gate import gate_section
from .heap import heap_section
from .long_run import long_run_section
from .mpi import mpi_section
from .page import page_section
from .pipelines import pipelines_section
from .process import Failure, progress, run
from .python import python_section
from .ranks import ranks_section
from .sampling import edges_section, sampling_section
from .speed import count_section, speed_section
from .table import Section
from .tasks import task_memory_section, tasks_section
from .tools import Caliper, Gptl, Tracy, Uftrace
from .waiting import pinning_section, verdict_section

WHOLE_PROCESS = {"startup": startup_section, "memory": memory_section, "heap": heap_section,
                 "mpi": mpi_section, "ranks": ranks_section, "tasks": tasks_section,
                 "task-memory": task_memory_section, "gate": gate_section, "page": page_section,
                 "export": export_section, "stb": stb_section, "known": known_section,
                 "long-run": long_run_section, "pipelines": pipelines_section,
                 "lammps": lammps_section, "watcher": watcher_section, "stacks": stacks_section,
                 "verdict": verdict_section, "pinning": pinning_section, "python": python_section,
                 "io": io_section}
NAMES = [case.name for case in CASES] + [*WHOLE_PROCESS, "sampling"]


def absolute(text: str) -> Path:
    return Path(text).resolve()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Measures an installed takt against its targets and its peers.",
        epilog="The exit status is 1 if a target was missed, and 2 if takt could not be measured. "
               "Profiles are written under TMPDIR, and CC and CXX choose the compilers.")
    parser.add_argument("--prefix", type=absolute,
                        help="measure the takt installed here, instead of building one")
    parser.add_argument("--only", action="append", metavar="PATTERN",
                        help="only the cases that match, with * and ?; may be repeated. "
                             f"The cases: {', '.join(NAMES)}")
    parser.add_argument("--runs", type=int, metavar="N",
                        help=f"processes for each timing (default: {Effort.runs}, "
                             f"{Effort.traced_runs} when traced, "
                             f"or {Effort.sampled_runs} when sampled)")
    parser.add_argument("--quick", action="store_true",
                        help="short runs, to try a change; not for figures to publish")
    parser.add_argument("--count", action="store_true",
                        help="time nothing, and check the hot paths' instruction counts")
    parser.add_argument("--no-peers", action="store_true", help="measure takt alone")
    parser.add_argument("--tracy", type=absolute, metavar="PREFIX",
                        help="where Tracy's client library is (default: build/tracy, "
                             "installed from conda-forge if micromamba is there)")
    options = parser.parse_args()
    if options.runs is not None and options.runs < 1:
        parser.error("--runs must be at least 1")
    options.names = set()
    for pattern in options.only or ["*"]:
        matches = {name for name in NAMES if fnmatchcase(name, pattern)}
        if not matches:
            parser.error(f"no case matches {pattern!r}; the cases are {', '.join(NAMES)}")
        options.names |= matches
    return options


def describe_machine(shop: Workshop) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    compiler = run([*shop.cc, "--version"]).splitlines()[0]
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} CPUs, "
            f"Linux {platform.release()}, {compiler}")


def sections(shop: Workshop, options: argparse.Namespace) -> Iterator[Section]:
    effort = QUICK if options.quick else Effort()
    if options.runs:
        effort = replace(effort, runs=options.runs, traced_runs=options.runs,
                         sampled_runs=options.runs)
    cases = [case for case in CASES if case.name in options.names]
    if options.count:
        yield count_section(shop, [case for case in cases if case.most_instructions], effort)
        return
    cases = [case for case in cases if case.timed]
    if cases:
        peers = [Tracy(shop, options.tracy), Uftrace(shop), Gptl(shop), Caliper(shop)]
        yield speed_section(shop, cases, [] if options.no_peers else peers, effort)
    for name, measure in WHOLE_PROCESS.items():
        if name in options.names:
            yield measure(shop, effort)
    if "sampling" in options.names:
        yield sampling_section(shop, effort, not options.no_peers)
        yield edges_section(shop, effort)


def main() -> int:
    options = parse_arguments()
    missed = False
    try:
        with tempfile.TemporaryDirectory(prefix="takt-bench-") as name:
            scratch = absolute(name)
            shop = Workshop(options.prefix or install_takt(scratch), scratch)
            print(describe_machine(shop) + (" (quick run)" if options.quick else ""), end="\n\n")
            for section in sections(shop, options):
                print(section, flush=True)
                missed = missed or section.missed
    except Failure as failure:
        progress(str(failure))
        return 2
    except KeyboardInterrupt:
        return 130
    return 1 if missed else 0
