"""What is measured, and the targets. A new case is a row here and a loop in programs/loops.c."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Mapping


class Start(Enum):
    """How recording is switched on."""

    OFF = auto()  # Linked, with no variable set.
    OUTPUT = auto()  # Linked, with TAKT_OUTPUT: the tree is in a mapped file.
    RUN = auto()  # Not linked, but built with -finstrument-functions and run by `takt run`.


class Leaves(Enum):
    """What each pair must leave in the profile, for the timing to count."""

    CALL = auto()
    INCREMENT = auto()
    FREE = auto()
    NOTHING = auto()


class Language(Enum):
    """The files of programs/ that hold a language's loops, which are named as those in C are."""

    C = ("loops.c",)
    CXX = ("loops.cpp",)
    FORTRAN = ("loops.f90", "loops_of_fortran.c")


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    loop: str
    most_ratio: float | None = None
    most_instructions: int | None = None
    peers: tuple[str, ...] = ()
    start: Start = Start.OUTPUT
    leaves: Leaves = Leaves.CALL
    threads: int = 1
    variables: Mapping[str, str] = field(default_factory=dict)
    traced: bool = False  # Timed over one long loop, so that writing the trace is included.
    most_event_bytes: int | None = None
    language: Language = Language.C
    cold: bool = False  # The caches are emptied before each round.
    net: bool = False  # The time of the same loop with no annotation is taken off.
    longer: int = 1  # It needs this many times the calls to settle, too many to count.
    counted_longer: int = 1  # Dilutes the making of histograms, which varies from run to run.
    timed: bool = True  # Else another section times it.


ANNOTATED = ("Tracy", "GPTL", "Caliper")
BUDGET = {"TAKT_BUDGET": "1%"}
TRACE = {"TAKT_TRACE": "1", "TAKT_TRACE_COMPRESS": "0"}

CASES = (
    Case("flat", "Literal name", "flat", 1.15, 70, ANNOTATED),
    Case("depth", "Literal names, 8 deep", "deep", 1.15, 70, ANNOTATED),
    Case("siblings", "1,000 literal siblings", "siblings", 1.15, 70, ANNOTATED, counted_longer=10),
    # GPTL is safe under POSIX threads only in some of its builds.
    Case("threads", "Literal name, 2 threads", "flat", 1.15, 70, ("Tracy", "Caliper"), threads=2),
    Case("work", "Added around 50 ns of work", "working", 1.5, None, ANNOTATED),
    Case("irregular", "Added to 100 functions in random order", "irregular", None, 70, ANNOTATED,
         net=True),
    Case("cold", "1,000 siblings, caches emptied", "siblings", peers=ANNOTATED, cold=True,
         net=True),
    Case("named", "Run-time name, 16 characters", "named", 1.6, 180, ANNOTATED),
    Case("cxx", "C++ scope, literal name", "flat", 1.15, 70, language=Language.CXX),
    Case("cxx-named", "C++ scope, 16-character view", "named", 1.6, 180, language=Language.CXX),
    Case("fortran", "Fortran pair, 16 characters", "named", 2.0, 190, language=Language.FORTRAN),
    Case("function", "-finstrument-functions call", "function", 1.25, 75, ("uftrace",), Start.RUN),
    Case("throttled", "Under a budget of 1%", "flat", 0.4, 60, variables=BUDGET),
    Case("throttled-siblings", "The same, 1,000 siblings", "siblings", variables=BUDGET, longer=50),
    Case("throttled-function", "The same, -finstrument-functions", "function", None, 60, (),
         Start.RUN, variables=BUDGET),
    Case("counter", "Counter add", "counter", 0.25, 25, leaves=Leaves.INCREMENT),
    Case("off", "Switched off", "flat", 0.05, 4, ("GPTL", "Caliper"), Start.OFF, Leaves.NOTHING),
    Case("paused", "Paused inside an open region", "paused", leaves=Leaves.NOTHING),
    Case("monotonic", "Monotonic clock", "flat", variables={"TAKT_CLOCK": "monotonic"}),
    Case("trace", "Traced, sustained", "flat", 1.5, 104, ("Tracy",),
         variables=TRACE, traced=True, most_event_bytes=8),
    Case("trace-function", "Traced function, sustained", "function", None, None, ("uftrace",),
         Start.RUN, variables=TRACE, traced=True),
    Case("task", "A task's life", "task", None, 520, timed=False),
    Case("allocate", "Added to a malloc and a free by --heap", "allocate", None, 125, (), Start.RUN,
         Leaves.FREE, variables={"TAKT_HEAP": "1"}, timed=False),
)

# What start-up and exit may add, as a multiple of an empty program's time.
MOST_STARTUP_RATIO = 1.0
# "Flat" allows for the kernel's count of peak memory, which moves in steps of up to 64 pages.
MOST_GROWTH_BYTES = 256 * 1024
MOST_PATH_BYTES = 2000

SAMPLE_RATE = 997
# What a sample may cost, as a multiple of an empty signal handler.
MOST_SHARE_OF_PERF = 0.5
MOST_SAMPLE_RATIO = 1.7
# Beyond one for each thread and edge: each edge blocks signals, and then unblocks them.
MOST_EDGE_EXTRA_CALLS = 4


@dataclass(frozen=True)
class Effort:
    """How long to measure for."""

    runs: int = 11
    traced_runs: int = 5
    batch_pairs: int = 40_000
    traced_pairs: int = 10_000_000
    counted_pairs: int = 200_000
    launches: int = 200
    pipelines: int = 2_000
    few_calls: int = 1_000_000
    many_calls: int = 100_000_000
    paths: int = 10_000
    calls_per_path: int = 8
    sampled_runs: int = 11
    sampled_rounds: int = 4_000_000
    edge_pairs: int = 500
    known_runs: int = 40


QUICK = Effort(runs=3, traced_runs=2, batch_pairs=10_000, traced_pairs=1_000_000,
               counted_pairs=50_000, launches=20, many_calls=10_000_000, sampled_runs=3,
               known_runs=5, pipelines=200)
