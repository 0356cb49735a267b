"""The estimate of MPI's waiting against a timeline of the same run. A timeline does not show the
wait for a peer that loses its CPU inside a call, so ctest runs nothing beside this suite."""
import collections
import json

import pytest

from account_support import in_the_program
from lammps_support import melt
from mpi_support import OPENMPI

pytestmark = in_the_program


def exact_waiting_ns(events):
    """Of two ranks, from a timeline. The nth call of a collective waits until both have begun it.
    A send waits until its receive is posted, and a receive until its send has begun."""
    calls, began = collections.defaultdict(list), {}
    for event in events:
        if event.get("tid") != event["pid"]:  # The samples have tracks of their own.
            continue
        if event["ph"] == "B":
            began[event["pid"]] = event["ts"]
        elif event["ph"] == "E":
            calls[event["pid"]].append((began[event["pid"]], event["ts"], event["name"]))
    ranks = [sorted(own) for own in calls.values()]

    def those(rank, *names):
        return [call for call in rank if call[2].removeprefix("MPI_") in names]

    waited_us = 0
    for own, other in ranks, ranks[::-1]:
        until = collections.defaultdict(float)
        collectives = "Allreduce", "Bcast", "Barrier", "Scan", "Reduce", "Allgather", "Cart_create"
        for mine, theirs in [(collectives, collectives),
                             (("Send", "Isend", "Sendrecv"), ("Irecv", "Recv", "Sendrecv")),
                             (("Wait", "Waitall", "Recv", "Sendrecv"),
                              ("Send", "Isend", "Sendrecv"))]:
            for call, partner in zip(those(own, *mine), those(other, *theirs), strict=True):
                until[call] = max(until[call], partner[0])
        waited_us += sum(max(min(moment, end) - start, 0)
                         for (start, end, _), moment in until.items())
    return 1000 * waited_us


@pytest.mark.slow
def test_lammps_waits_as_long_as_its_trace_says(takt):
    command = melt(takt, 1500, lambda script: "processors 2 1 1\n" + script.replace(
        "run 1500", "balance 1.0 x 0.32\nrun 1500"))
    report = takt.run(*OPENMPI.launch(2), *command,
                      flags=["--trace"], env={**OPENMPI.env, "OMP_NUM_THREADS": 1})
    timeline = json.loads(takt("export", takt.profile, "--format", "chrome").stdout)
    exact_ns = exact_waiting_ns(timeline["traceEvents"])
    estimated_ns = sum(site["wait_ns"] for site in report["mpi_sites"]
                       if site["call"] not in ("MPI_Init", "MPI_Finalize"))
    print(f"exact {exact_ns / 1e9:.3f} s, estimated {estimated_ns / 1e9:.3f} s")
    assert estimated_ns == pytest.approx(exact_ns, rel=0.15)
    assert report["wait_causes"][0]["ranks"] == [1]
    assert "PairLJCut::compute" in report["wait_causes"][0]["path"][-1]
