"""What a budget leaves exact, on the real clock."""
import pytest

from conftest import SANITIZER

CALLS = 50000 if SANITIZER else 500000


@pytest.mark.parametrize("scenario, loops", [("threads", 4), ("forking", 3)])
@pytest.mark.parametrize("flags", [[], ["--trace"]])
def test_calls_and_counters_stay_exact(takt, build, scenario, loops, flags):
    report = takt.run(build("budget_live.c"), scenario, CALLS,
                      flags=["--budget", "0.01%", "--sample", "off", *flags])
    report.assert_clean()
    assert report.calls == {"loop": loops, "loop/tiny": loops * CALLS}
    tiny = report.rows["loop/tiny"]
    assert tiny["counters"] == {"items": loops * CALLS}
    assert tiny["total_estimated"] and tiny["timed_calls"] < tiny["calls"]
    assert tiny["total_ns"] <= report.rows["loop"]["total_ns"]


def test_samples_go_to_the_region_whether_or_not_its_call_is_timed(takt, build):
    report = takt.run(build("budget_live.c"), "threads", 2 * CALLS,
                      flags=["--budget", "0.01%", "--sample", "always", "--sample-rate", 2000])
    own = {row["name"]: row["self_samples"] for row in report["functions"]}
    assert own["inside_only"] > 0 and own["outside_only"] > 0
    tiny, loop = report.rows["loop/tiny"], report.rows["loop"]
    assert tiny["timed_calls"] < tiny["calls"] / 2
    assert tiny["samples"] >= own["inside_only"]
    assert loop["samples"] - tiny["samples"] >= own["outside_only"]


@pytest.mark.parametrize("stuck, state", [(0, "started\n"), (1, "starting\n")])
def test_the_program_waits_for_the_background_thread_but_not_for_ever(takt, build, stuck, state):
    """A fork in the middle of that start would leave a sanitizer's locks held in the child."""
    program = build("slow_thread_start.c", f"-DSTUCK={stuck}")
    report = takt.record(program, env={"TAKT_BUDGET": "1%"})
    assert (takt.process.stdout, report.calls) == (state, {"main": 1})
