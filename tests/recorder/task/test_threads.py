"""Tasks on real threads, in forks and signal handlers, and by the million."""
import re
import resource

import pytest

from conftest import CHECKOUT, unsanitized

EXAMPLE = CHECKOUT / "examples" / "pool.c"


@pytest.fixture
def scenario(takt, build):
    return lambda *words: takt.record(build("task_threads.c"), *words, env={"TAKT_TASK_STATS": 1})


def test_peaks_are_exact_while_threads_race(scenario):
    report = scenario("exact_peaks")
    report.assert_clean()
    assert report["tasks"]["peak_submitted"] == 256 and 1 <= report["tasks"]["peak_ready"] <= 4


def test_s2_17_on_a_pool_of_threads(scenario):
    report = scenario("s2_17_reference")
    report.assert_clean()
    assert (report["tasks"]["executed"], report["tasks"]["critical_path_tasks"]) == (1000, 200)


@pytest.mark.parametrize("tasks", [1500, pytest.param(30000, marks=pytest.mark.slow)])
def test_s2_13_s2_20_listeners_are_attached_and_detached_under_load(scenario, takt, tasks):
    report = scenario("listeners_under_load", tasks)
    assert report["tasks"]["executed"] == report["tasks"]["submitted"] == int(takt.process.stdout)
    assert (report["tasks"]["unfinished"], report.open) == (0, set())
    assert set(report.errors) <= {"bad_arguments", "unknown_dependencies"}


def test_each_step_may_come_from_another_thread(scenario, takt):
    report = scenario("steps_on_any_thread", 5000)
    assert report["tasks"]["executed"] == int(takt.process.stdout)
    assert set(report.errors) <= {"too_deep", "clock_steps"}


@unsanitized("a sanitizer's own memory grows")
@pytest.mark.parametrize("tasks", [1_500_000, pytest.param(10_000_000, marks=pytest.mark.slow)])
def test_memory_follows_the_tasks_in_flight(scenario, takt, tasks):
    report = scenario("memory", tasks)
    report.assert_clean()
    assert int(takt.process.stdout) < 1 << 20
    assert (report["tasks"]["executed"], len(report["tasks"]["workers"])) == (tasks + 200, 2)
    kinds = {kind["name"]: kind for kind in report["tasks"]["kinds"]}
    assert kinds["asked"]["critical_path_tasks"] in (tasks, 0)


def test_a_forked_child_starts_clean(scenario):
    report = scenario("forking")
    report.assert_clean()
    assert {kind["name"]: kind["executed"] for kind in report["tasks"]["kinds"]} == {
        "asked": 1, "child": 2}


def test_tasks_in_a_signal_handler(scenario, takt):
    report = scenario("signals")
    assert report["tasks"]["executed"] == int(takt.process.stdout)
    assert set(report.errors) <= {"reentrant_calls"}


def test_kinds_past_the_limit_are_counted_together(scenario):
    report = scenario("many_kinds")
    counts = {kind["name"]: kind["submitted"] for kind in report["tasks"]["kinds"]}
    assert (len(counts), counts["(other)"]) == (4096, 905)
    assert any("over 4095 kinds of task" in warning for warning in report["warnings"])


def test_tasks_go_on_when_the_profile_cannot_grow(takt, build):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))
    report = takt.record(build("task_threads.c"), "many_kinds", preexec_fn=limit)
    assert 0 < report["tasks"]["submitted"] < 5000 and report.errors["no_space"]


def test_handles_that_are_none_are_errors(scenario):
    report = scenario("bad_handles")
    assert report.errors == {"bad_arguments": 1, "task_steps_out_of_order": 132}
    assert report.calls == {"(null)": 1}


def test_every_step_accepts_the_null_of_a_program_that_is_not_recording(takt, build):
    text = takt.execute(build("task_threads.c"), "switched_off").stdout
    assert "tasks: 1 submitted, 1 executed" in text
    assert re.search(r"^named early +3 +1 ", text, re.M)


def test_the_thread_pool_example(takt, build):
    report = takt.run(build(EXAMPLE), flags=["--sample", "off"])
    report.assert_clean()
    out = takt.process.stdout
    assert {kind["name"]: kind["executed"] for kind in report["tasks"]["kinds"]} == {
        "refine": 120, "solve": 8, "gather": 4}
    assert (report["tasks"]["critical_path_tasks"], report["tasks"]["peak_ready"]) == (8, 32)
    assert out.startswith("deepest queue: 32\n") and " 0 ns" not in out
    assert [int(count) for count in re.findall(r"worker \d: (\d+)", out)] == [
        worker["executed"] for worker in report["tasks"]["workers"]]
