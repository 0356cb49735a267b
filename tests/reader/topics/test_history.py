"""When a run changed. The program goes by the wall clock, so its plan is the truth."""
import collections
import json
import re

import pytest

from account_support import assert_adds_up, findings_of, in_the_program, time_in
from conftest import Takt
from mpi_support import OPENMPI

pytestmark = in_the_program


@pytest.fixture(scope="module")
def program(build):
    return build("changing.c", "-O2", "-g", link=False)


@pytest.fixture(scope="module")
def blocks(tmp_path_factory, program):
    takt = Takt(tmp_path_factory.mktemp("blocks"))
    takt.whole = takt.run(program, "blocks", flags=["--trace"])
    return takt


def check_slowdown(report, function):
    finding = findings_of(report)["slowdown"]
    assert function in finding["path"] and function in finding["text"]
    # The program ends with the run, and may have been slow to start.
    assert report["wall_ns"] - finding["from_ns"] == pytest.approx(
        1e9, abs=2 * report["history"]["bin_ns"])


def test_a_slowdown_is_found_placed_and_named(takt, program, blocks):
    check_slowdown(takt.run(program, "slower"), "remesh")
    check_slowdown(blocks.whole, "checkpoint")


@pytest.mark.slow
@pytest.mark.parametrize("course, kinds", [("steady", []), ("phases", []), ("drifts", ["drift"])])
def test_a_drift_is_no_step_and_a_phase_no_slowdown(takt, program, course, kinds):
    findings = findings_of(takt.run(program, course))
    assert [kind for kind in findings if kind in ("slowdown", "drift")] == kinds
    assert all("remesh" in findings[kind]["path"] for kind in kinds)


def test_the_bins_add_up_to_the_account(blocks):
    history, account = blocks.whole["history"], blocks.whole["account"]
    bins = history["bins"]
    assert [row["start_ns"] for row in bins] == [i * history["bin_ns"] for i in range(len(bins))]
    for state, ns in account["states"].items():
        assert sum(row["states"][state] for row in bins) == pytest.approx(ns, abs=0.1e9), state
    late = [row for row in bins if row["start_ns"] > blocks.whole["wall_ns"] - 0.9e9]
    assert sum(row["states"]["sleep"] for row in late) > 0.8 * account["states"]["sleep"]
    assert sum(row["write_bytes"] or 0 for row in late) > 1e6 > bins[5]["write_bytes"]
    assert 0.5e6 < bins[5]["resident_bytes"] and "relax" in bins[10]["path"]
    assert re.search(r"computing over time \|.{30,}\|", blocks("report", blocks.profile).stdout)


def test_a_stretch_has_its_own_report(blocks):
    early, late = blocks.report("--from=0.5s", "--to=1.5s"), blocks.report("--from=2.3s")
    for report in early, late:
        assert_adds_up(report)
        # When a thread waited for a CPU is known only roughly, so that time may be misplaced.
        waited_ns = report["account"]["states"]["ready"]
        rest_ns = report["wall_ns"] - (report["account"]["thread_time_ns"] - waited_ns)
        slack_ns = 0.1 * report["wall_ns"]
        assert -slack_ns <= rest_ns <= blocks.whole["account"]["states"]["ready"] + slack_ns
    assert early["wall_ns"] == 1e9 and not time_in(early, "checkpoint")
    assert time_in(late, "checkpoint") > 0.4 * late["wall_ns"]
    assert early["sampling"]["samples"] < blocks.whole["sampling"]["samples"] * 0.6
    assert "from 500 ms to 1.50 s of the run" in blocks("report", "--from=0.5s", "--to=1.5s").stdout
    assert "checkpoint" in blocks("report", "--from=2.3s", "--format=csv").stdout
    assert "nothing lies between" in blocks("report", "--from=1h", status=2).stderr


def test_samples_are_on_the_timeline(blocks):
    events = json.loads(blocks("export", "--format", "chrome").stdout)["traceEvents"]
    open_calls, spent = [], collections.Counter()
    for event in events:
        if event["ph"] == "B":
            open_calls.append(event)
        elif event["ph"] == "E":
            begin = open_calls.pop()
            spent[begin["name"]] += 1e3 * (event["ts"] - begin["ts"])
    # A sample is as long as its CPU time, and only a short gap before it is closed.
    assert (0.8 * time_in(blocks.whole, "relax", "user") < spent["relax"]
            < 1.2 * time_in(blocks.whole, "relax"))
    assert spent["main"] >= spent["relax"] and "samples of thread" in json.dumps(events)


def test_mpis_bytes_are_in_the_history(takt, build):
    report = takt.run(*OPENMPI.launch(2), OPENMPI.build(build, "mpi_delays.c", link=False),
                      "large", env=OPENMPI.env)
    whole = sum(site["bytes"] for site in report["mpi_sites"])
    binned = sum(row["mpi_bytes"] or 0 for row in report["history"]["bins"])
    assert 0.5 * whole < binned <= whole * 1.001
