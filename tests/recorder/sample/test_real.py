"""An unmodified program, measured by takt and by perf."""
import contextlib
import os
import re
import sys

import pytest

from conftest import TAKT, require, unsanitized
from lammps_support import ALONE, melt
from sample_checks import own

RATE = 2999


def shares(counts):
    """Percentages, by names without their parameters, which perf leaves out."""
    result = {}
    for name, count in counts:
        name = name.partition("(")[0]
        result[name] = result.get(name, 0) + 100 * count / sum(count for _, count in counts)
    return result


@pytest.mark.slow
@unsanitized("a sanitized libtakt cannot be preloaded")
@pytest.mark.parametrize("flags, crowded", [(["--sample-rate", RATE], False), ([], False),
                                            ([], True)], ids=["fast", "default", "crowded"])
def test_lammps_agrees_with_perf(takt, flags, crowded):
    require("perf")
    record = "perf", "record", "-N", "-e", "task-clock:u", "-F", RATE, "-o", "perf.data", "--"
    if takt.execute(*record, "true", status=None).returncode:
        pytest.skip("perf_event is not allowed here")
    command = melt(takt, 5000 if flags else 2500)

    with contextlib.ExitStack() as stack:
        for _ in range(2 * len(os.sched_getaffinity(0)) * crowded):
            rival = stack.enter_context(takt.start(sys.executable, "-c", "while True: pass"))
            stack.callback(rival.kill)
        # Both see the very same run, since its shares vary from one to the next.
        takt.execute(*record, TAKT, "run", "-q", "-o", takt.new_profile(), *flags, "--", *command,
                     env=ALONE)
    report = takt.report()
    text = takt.execute("perf", "report", "-i", "perf.data", "--stdio", "--comms", "lmp",
                        "-F", "sample,sym").stdout
    counts = [(name.strip(), int(count))
              for count, name in re.findall(r"^ *(\d+) +\[\.\] (\S+)", text, re.M)]

    samples, partial = report["sampling"]["samples"], report["sampling"]["partial_stacks"]
    perf_samples = sum(count for _, count in counts)
    ours, theirs = shares(own(report).items()), shares(counts)
    hot = {name: (ours.get(name, 0), theirs.get(name, 0)) for name in {*ours, *theirs}
           if max(ours.get(name, 0), theirs.get(name, 0)) > 2}
    print(f"takt: {samples} samples, {partial} partial; perf: {perf_samples} samples")
    for name, (mine, reference) in hot.items():
        print(f"{mine:6.2f}% {reference:6.2f}%  {name}")
    assert min(samples, perf_samples) >= (10_000 if flags else 1000)
    assert len(hot) >= 2
    assert all(abs(mine - reference) <= 3 for mine, reference in hot.values()), hot
    assert partial <= 0.01 * samples
