"""Runs with everything on: sampling, the trace, the heap, a budget and all adapters."""
import collections
import functools
import subprocess

from conftest import TAKT, Takt

EVERYTHING = {"TAKT_TRACE": 1, "TAKT_SAMPLE": "always", "TAKT_SAMPLE_RATE": 5000,
              "TAKT_TASK_STATS": 1, "TAKT_HEAP": 1, "TAKT_BUDGET": "1%"}
HEAP_COUNTERS = "alloc_count", "alloc_bytes", "free_count", "free_bytes"

# More calls than this are not listed one by one.
MOST_LISTED = 50_000


@functools.cache
def adapters(folder, heap=1):
    """The variables with which `takt run` loads the adapters, for runs that go without it."""
    shown = subprocess.run([TAKT, "run", "-qf", "-o", folder / "adapters.takt", f"--heap={heap}",
                            "--", "printenv", "LD_PRELOAD"], capture_output=True, text=True,
                           check=True)
    return {"LD_PRELOAD": shown.stdout.strip()}


class Everything(Takt):
    """A Takt whose runs have it all on. Each run's trace is then checked against its tree.

    The heap's counters are taken out of reports, so that a test that was written without them still
    sees only its own.
    """

    def __init__(self, folder):
        super().__init__(folder)
        self.settings = dict(EVERYTHING)
        self.cut_off = 0  # How many threads may be stopped between the trace and the tree.

    def start(self, *command, env=None, **options):
        """A test may choose how to sample, but not to go without."""
        env = {name: value for name, value in (env or {}).items()
               if (name, value) != ("TAKT_SAMPLE", "off")}
        if command[:2] == (TAKT, "run"):
            command = [word for word in command if word != "--sample=off"]
        heap = self.settings["TAKT_HEAP"]
        alone = adapters(self.folder.parent, heap) if "TAKT_OUTPUT" in env else {}
        return super().start(*command, env={**alone, **self.settings, **env}, **options)

    def report(self, *flags, profile=None):
        report = super().report(*flags, profile=profile)
        for holder in report, *report["regions"]:
            for name in HEAP_COUNTERS * self.settings["TAKT_HEAP"]:
                holder["counters"].pop(name, None)
        return report

    def run(self, *command, **options):
        return self.with_trace_checked(super().run(*command, **options))

    def record(self, *command, **options):
        return self.with_trace_checked(super().record(*command, **options))

    def with_trace_checked(self, report):
        if sum(row["calls"] * len(row["path"]) for row in report["regions"]) > MOST_LISTED:
            self("export", self.profile, "--format", "chrome", stdout=subprocess.DEVNULL)
        elif report["regions"] and "trace_dropped" not in report.errors:
            traced, counted = collections.Counter(), collections.Counter()
            listed = self.report("--instances")
            assert listed["complete"] == report["complete"]
            for row in listed["regions"]:
                traced[row["path"][-1]] += not row["open"]
            for row in report["regions"]:
                counted[row["path"][-1]] += row.get("timed_calls", row["calls"])
            traced.subtract(counted)
            assert sum(map(abs, traced.values())) <= self.cut_off, traced
        return report
