"""What the MPI adapter adds to a call."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from statistics import median

from .build import OPTIONS, PROGRAMS, Workshop
from .cases import Effort
from .process import Command, Failure, figures, progress, run
from .table import Section, number
from .tools import PROFILE

MOST_CALL_RATIO = 2.5
BATCHES = 101
ROUNDS = 1000

# Shared memory, on this machine alone.
VARIABLES = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
             "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_plm": "isolated",
             "OMPI_MCA_oob_tcp_if_include": "lo", "UCX_TLS": "self,sm"}
LAUNCHERS = {
    "Open MPI": ("openmpi", ["--use-hwthread-cpus"]),
    "MPICH": ("mpich", ["-hosts", "127.0.0.1", "-localhost", "127.0.0.1", "-bind-to", "hwthread"]),
}
# The title, the ranks, and the calls that one rank makes in a round.
PATTERNS = [("ping-pong", 2, 2), ("to itself", 1, 3)]


def measure(shop: Workshop, launch: Command, program: Path, ranks: int) -> dict[str, float]:
    with shop.folder() as folder:
        result = figures([*shop.under_takt_run(folder / PROFILE), *launch, "-n", str(ranks),
                          program, str(BATCHES), str(ROUNDS)], VARIABLES, folder)
        counters = shop.report(folder / PROFILE)["counters"]
    moved = 8 * ranks * BATCHES * ROUNDS
    if (counters.get("send_bytes"), counters.get("recv_bytes")) != (moved, moved):
        raise Failure(f"the profile holds {counters}, and should hold {moved:,} bytes each way")
    return result


def mpi_section(shop: Workshop, effort: Effort) -> Section:
    progress("MPI")
    section = Section("MPI: the time added to a call, as a ratio to the floor",
                      ["Case", "Best", "Median", "Best, ns", "Bare round, ns"])
    for name, (suffix, flags) in LAUNCHERS.items():
        if not shutil.which(f"mpicc.{suffix}") or not shutil.which(f"mpirun.{suffix}"):
            section.skip(name, f"mpicc.{suffix} or mpirun.{suffix} is not installed")
            continue
        program = shop.scratch / f"pingpong-{suffix}"
        run([f"mpicc.{suffix}", *OPTIONS, "-o", program, PROGRAMS / "mpi_pingpong.c"])
        for title, ranks, calls in PATTERNS:
            if ranks > len(os.sched_getaffinity(0)):
                section.skip(f"{name}, {title}", f"needs {ranks} CPUs")
                continue
            runs = [measure(shop, [f"mpirun.{suffix}", *flags], program, ranks)
                    for _ in range(effort.runs)]
            ratios = [each["added_ns"] / calls / each["floor_ns"] for each in runs]
            section.judge([f"{name}, {title}", number(min(ratios), 2), number(median(ratios), 2),
                           number(min(each["added_ns"] for each in runs) / calls),
                           number(min(each["bare_ns"] for each in runs))],
                          [(median(ratios), MOST_CALL_RATIO, "x")])
    section.note("Messages have 8 bytes. What a round gains is divided by one rank's calls in it: "
                 "a send and a receive, or, to itself, MPI_Irecv, MPI_Send and MPI_Wait.")
    section.note("A difference can come out too small, so the median is judged.")
    return section
