"""Threads that run at once, come and go, or are still there at the end."""
import pytest

from conftest import SANITIZER, unsanitized


@pytest.fixture
def program(build):
    return build("threads.c")


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_threads_that_make_the_very_first_call_together_lose_nothing(takt, program, clock):
    report = takt.run(program, "first_call_together", flags=["--clock", clock])
    report.assert_clean()
    assert report.calls == {"work": 40000, **{f"work/name {i}": 80 for i in range(500)}}
    assert all(report["counters"][f"name {i}"] == 80 for i in range(500))


# The sampler maps over a megabyte at its first sample, whenever that comes.
@pytest.mark.parametrize("sample, most_bytes", [("off", 256 << 10), ("always", 3 << 20)])
def test_memory_follows_live_threads_over_10000_short_ones(takt, program, sample, most_bytes):
    report = takt.run(program, "short_lives", env={"TAKT_SAMPLE": sample})
    report.assert_clean()
    assert (report.calls, report["counters"]["n"]) == ({"work": 10000}, 10000)
    assert sum(thread["count"] for thread in takt.report("--threads")["threads"]) == 10000
    # With samples, each of two files holds up to 256 threads' totals (48 KiB) and a history that
    # grows with time (80 KB). The smallest record for each thread would take 625 KiB.
    most_in_files = 512 << 10 if sample == "always" else 256 << 10
    assert sum(file.stat().st_size for file in takt.profile.iterdir()) < most_in_files
    if not SANITIZER:  # A sanitizer keeps a record of every thread.
        assert int(takt.process.stdout) < most_bytes


def test_workers_land_under_the_region_that_started_them(takt, program):
    report = takt.run(program, "handed_over")
    report.assert_clean()
    assert report.calls == {"solve": 1, "solve/work": 800}
    solve = report.rows["solve"]
    assert (solve["self_ns"], solve["counters"]["n"]) == (solve["total_ns"], 800)


@pytest.mark.parametrize("way", ["exits", "cancelled"])
def test_a_thread_that_ends_inside_a_region_leaves_it_flagged(takt, program, way):
    report = takt.run(program, way)
    assert report.calls == {"left": 0, "left/work": 1, "work": 1}
    assert (report["complete"], report.open) == (True, {"left"})


def test_no_annotation_is_a_cancellation_point(takt, program):
    report = takt.record(program, "cancel_pending")
    assert (report.calls, report.errors) == ({"work": 2}, {"stray_ends": 1})


@unsanitized("ThreadSanitizer cannot join the main thread", "thread")
def test_the_main_thread_may_leave_first(takt, program):
    report = takt.record(program, "main_leaves_first")
    report.assert_clean()
    assert report.calls == {"work": 2}


def test_a_detached_thread_may_record_through_the_exit(takt, program):
    report = takt.run(program, "detached_at_exit", status=7)
    assert (report["complete"], report.errors) == (True, {})
    assert report.calls["outer/work"] >= 1000
    assert report.calls["outer/work"] - report.calls["outer"] in (0, 1)


def test_switching_and_resetting_under_busy_threads_leaves_them_sound(takt, program):
    report = takt.run(program, "switched_while_busy")
    report.assert_clean()
    assert (report.calls, report["counters"]["n"], report.open) == ({"work": 200}, 200, set())


def test_a_thread_is_not_pinned_and_may_change_cpu(takt, program):
    report = takt.run(program, "changes_cpu")
    report.assert_clean()
    assert report.calls == {"work": 1, "move": 20}
    assert 0 < report.rows["move"]["total_ns"] <= report["wall_ns"]
