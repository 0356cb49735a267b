"""Each finding fires on a program with its fault, and not on a healthy twin.

Those that need MPI are in test_mpi.py.
"""
import pytest

from gpu_support import cuda_fixture, needs_fake  # noqa: F401
from report_play import MS, US, play, region, text, thread, tick


def found(report):
    return [(each["kind"], each["at_stake_ns"], each["path"]) for each in report["findings"]]


def steps(*groups, name="step"):
    return "".join(region(name, ns) * calls for calls, ns in groups)


def test_a_long_tail(takt, build):
    report = play(takt, build, region("run", 0, steps((990, MS), (10, 100 * MS))))
    assert found(report) == [("long_tail", pytest.approx(9 * 99 * MS, rel=0.04), ["run", "step"])]
    assert "10 of 1,000 take over ten times the median" in report["findings"][0]["text"]
    assert " ".join(text(takt).split("\n\n")[1].split()) == "* " + report["findings"][0]["text"]


def test_a_tail_is_laid_to_the_innermost_region(takt, build):
    report = play(takt, build, "".join(region("step", US, region("read", ns))
                                       for ns in [MS] * 990 + [100 * MS] * 10))
    assert [path for _, _, path in found(report)] == [["step", "read"]]


@pytest.mark.parametrize("script", [
    steps((1000, MS)),
    steps((1, 5000 * MS), (999, MS)),
    "".join(thread(name, steps((1, 900 * MS), (200, MS))) for name in "abcdef"),
    steps(*((100, US * 8**level) for level in range(6))),
    (steps((99, MS)) + region("step", MS, region("checkpoint", 100 * MS))) * 10,
    steps((990, US), (10, 100 * US)),
    steps((990, MS), (10, 100 * MS)) + tick(20000 * MS),
], ids=["even", "warm-up", "warm-up-by-thread", "multigrid", "checkpoints", "tiny", "small-share"])
def test_what_is_no_tail(takt, build, script):
    assert found(play(takt, build, script)) == []
    assert text(takt).splitlines()[3].startswith("region")


@pytest.mark.parametrize("ns, kinds", [(0, ["too_short"]), (5 * MS, [])])
def test_regions_too_short_to_time(takt, build, ns, kinds):
    (takt.folder / "script").write_text(region("run", 0, steps((2000, ns))))
    report = takt.record(build("report_play.c", "-DREADING_NS=10000"), "script",
                         env={"TAKT_CLOCK": "monotonic"})
    assert found(report) == [(kind, pytest.approx(report["overhead_ns"], rel=0.01), ["run", "step"])
                             for kind in kinds]


@pytest.mark.parametrize("slow_ms, expected", [
    (400, [("uneven_region", 200 * MS, ["sweep"])]), (110, [])])
def test_an_uneven_region(takt, build, slow_ms, expected):
    assert found(play(takt, build, *(region("sweep", ms * MS)
                                     for ms in (100, slow_ms, 100)))) == expected


@pytest.mark.parametrize("wait_ms, expected", [
    (300, [("idle_threads", 150 * MS, ["omp barrier after f"])]), (10, [])])
def test_threads_that_wait_at_a_barrier(takt, build, wait_ms, expected):
    assert found(play(takt, build, *["".join(
        thread("t", region("work", 100 * MS), region("omp barrier after f", ms * MS))
        for ms in (0, wait_ms))])) == expected


def rounds(chained, gap_ms, at_once):
    """Two workers run eight tasks of 100 ms."""
    script = [f"task-create work {task}" for task in range(8)]
    script += [f"task-after {task} {task - 1}" for task in range(1, 8) if chained]
    for first in range(0, 8, at_once):
        tasks = range(first, first + at_once)
        script += [f"thread {1 + task % 2}; task-ready {task}; task-start {task}" for task in tasks]
        script += [f"tick {100 * MS}"]
        script += [f"thread {1 + task % 2}; task-end {task}; task-complete {task}"
                   for task in tasks]
        script += [f"tick {gap_ms * MS}"]
    return "; ".join([*script, "thread 0"])


@pytest.mark.parametrize("script, expected", [
    (rounds(False, 1, 2), []),
    (rounds(False, 100, 2), [("idle_workers", 300 * MS, None)]),
    (rounds(True, 0, 1), [("critical_path", 400 * MS, None)]),
], ids=["healthy", "starved", "chained"])
def test_tasks(replay, script, expected):
    assert found(replay(script)) == expected


@needs_fake
def test_an_idle_gpu(cuda):
    assert found(cuda("launch spin 50000; sync")) == []
    report = cuda("launch spin 100; sync; sleep 400000; launch spin 100; sync")
    idle_ns = report["gpu"]["devices"][0]["idle_ns"]
    assert found(report) == [("idle_gpu", idle_ns, None)] * (idle_ns >= report["wall_ns"] / 5)


def test_names_stay_text_and_the_largest_stake_is_first(takt, build):
    name = "\x1b[2J" + "x" * 200
    report = play(takt, build, steps((990, MS), (10, 100 * MS), name=name),
                  steps((1000, MS), name=name) + region("late", 4000 * MS))
    assert [(kind, path) for kind, _, path in found(report)] == [("uneven_region", ["late"])]
    report = play(takt, build, steps((990, MS), (10, 300 * MS), name=name),
                  steps((1000, MS), name=name))
    assert [kind for kind, _, _ in found(report)] == ["uneven_region", "long_tail"]
    lines = text(takt).split("\n\n")[1].splitlines()
    assert all(len(line) <= 100 and "\x1b" not in line for line in lines)
    assert "\\x1b[2Jxxx" in report["findings"][1]["text"]
