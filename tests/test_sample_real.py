"""An unmodified program, measured by takt and by perf."""
import re
from pathlib import Path

import pytest

from conftest import require, unsanitized
from programs.sample_checks import own

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
RATE = 2999
# One process, with no daemon and no network.
ALONE = {"OMPI_MCA_ess_singleton_isolated": 1, "OMPI_MCA_btl": "self", "OMPI_MCA_pml": "ob1",
         "OMP_NUM_THREADS": 1}


def shares(counts):
    """Percentages, by names without their parameters, which perf leaves out."""
    result = {}
    for name, count in counts:
        name = name.partition("(")[0]
        result[name] = result.get(name, 0) + 100 * count / sum(count for _, count in counts)
    return result


@pytest.mark.slow
@unsanitized("a sanitized libtakt cannot be preloaded")
def test_lammps_agrees_with_perf(takt):
    require("lmp")
    require("perf")
    if not MELT.is_file():
        pytest.skip("the examples of LAMMPS are not installed")
    record = "perf", "record", "-N", "-e", "task-clock:u", "-F", RATE, "-o", "perf.data", "--"
    if takt.execute(*record, "true", status=None).returncode:
        pytest.skip("perf_event is not allowed here")
    (takt.folder / "in.melt").write_text(re.sub(r"(?m)^run\s+\d+", "run 5000", MELT.read_text()))
    command = "lmp", "-in", "in.melt", "-log", "none"

    report = takt.run(*command, flags=["--sample-rate", RATE], env=ALONE)
    takt.execute(*record, *command, env=ALONE)
    text = takt.execute("perf", "report", "-i", "perf.data", "--stdio", "-F", "sample,sym").stdout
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
    assert min(samples, perf_samples) >= 10_000
    assert len(hot) >= 2
    assert all(abs(mine - reference) <= 3 for mine, reference in hot.values()), hot
    assert partial <= 0.01 * samples
