"""NVTX's ranges and marks under takt run, through NVIDIA's own headers and with no GPU."""
import collections
import random

import pytest

from conftest import BUILD
from export_support import timeline_of

PROGRAM = BUILD / "tests" / "adapters" / "nvtx" / "nvtx_ranges"

pytestmark = pytest.mark.skipif(not PROGRAM.exists(), reason="the NVTX headers were not found")


@pytest.fixture
def run(takt):
    def run(*words, flags=()):
        return takt.run(PROGRAM, *words, flags=["--sample=off", "--clock=monotonic", *flags])
    return run


def figures(report):
    return {path: (row["calls"], row["total_ns"], row["self_ns"])
            for path, row in report.rows.items()}


def marks(takt):
    return [name.decode() for name, _ in timeline_of(takt, "chrome").gather("marks")]


def test_pushed_ranges_are_a_tree_and_marks_are_on_the_timeline(run, takt):
    report = run("nested", flags=["--trace"])
    report.assert_clean()
    assert figures(report) == {"solve": (1, 305, 5), "solve/sweep": (3, 300, 300)}
    assert marks(takt) == ["swept"] * 3


def test_every_form_of_a_message_gives_its_name(run, takt):
    report = run("forms", flags=["--trace"])
    report.assert_clean()
    assert max((row["path"] for row in report["regions"]), key=len) == [
        "wide é € 🚀", "\ufffd" * 3, "ascii", "unicode", "registered", *["(no name)"] * 3,
        "default", "bibliothèque: registered €"]
    assert {"started wide", "started ex", "bibliothèque: started"} < set(report.calls)
    assert marks(takt) == ["mark wide", "mark ex", "bibliothèque: mark"]


def test_started_ranges_overlap_and_cross_threads_and_leave_others_times_alone(run, takt):
    report = run("overlapping", flags=["--trace"])
    report.assert_clean()
    assert figures(report) == {"submit": (1, 30, 30), "submit/request": (2, 1050, 1050),
                               "worker": (1, 1000, 1000)}
    row = report.rows["submit/request"]
    assert (row["min_ns"], row["max_ns"]) == (30, 1020)
    spans = [call.end - call.begin for thread in timeline_of(takt, "chrome").threads.values()
             if b"NVTX" in thread.name for call in thread.calls]
    assert sorted(spans) == [30, 1020]


def test_mistakes_are_counted_and_harm_no_other_range(run):
    report = run("mistakes")
    assert report.errors == {"stray_ends": 3}
    assert report.calls == {"once": 1, "twice": 1, "left open": 0}
    assert (report.rows["twice"]["total_ns"], report.open) == (7, {"left open"})
    assert any("NVTX range was popped" in warning for warning in report["warnings"])
    assert any("never ended are not shown: 1" in warning for warning in report["warnings"])


@pytest.mark.parametrize("seed", range(4))
def test_domains_that_interleave_keep_each_ranges_time(run, takt, seed):
    rng = random.Random(seed)
    steps, stacks, wanted = [], {domain: [] for domain in "abc"}, collections.Counter()
    while len(steps) < 300 or any(stacks.values()):
        domain, stack = rng.choice(list(stacks.items()))
        if len(steps) < 300 and rng.random() < 0.5:
            stack.append(f"{domain}: r{len(steps)}")
            steps.append(f"+{domain} r{len(steps)}")
        elif stack:
            stack.pop()
            steps.append(f"-{domain}")
        time = rng.randrange(1, 100)
        steps.append(time)
        wanted.update({name: time for stack in stacks.values() for name in stack})
    run("steps", *steps).assert_clean()
    assert {name: row["total_ns"] for name, row in takt.report("--flat").rows.items()} == wanted


def test_threads_have_stacks_of_their_own(run):
    report = run("threads")
    report.assert_clean()
    assert report.calls == {"work": 800, "work/item": 800}


def test_ranges_from_before_a_fork_count_once(run):
    report = run("forked")
    report.assert_clean()
    assert report.calls == {"parent": 1, "parent/across": 1, "solve": 1, "solve/sweep": 3}


def test_a_range_from_before_a_reset_does_not_count(run):
    assert run("reset").calls == {"after": 1}


def test_cpp_in_a_plugin_that_is_loaded_twice(run, build):
    includes = (PROGRAM.parent / "includes").read_text()
    plugin = build("nvtx_plugin.cpp", "-shared", "-fPIC", "-idirafter", includes, link=False)
    report = run("plugin", plugin)
    report.assert_clean()
    assert report.calls == {"host": 1, "host/annotated": 2, "host/annotated/solver: step": 2,
                            "host/annotated/solver: step/transfer": 2}


def test_the_adapter_can_be_left_out(run):
    assert run("steps", "+a x", "-a", flags=["--nvtx=0"]).calls == {}
