"""takt as a guest: calls at awkward moments, and the program's own state left as it was."""
import os
import resource

import pytest

from conftest import unsanitized

MOMENTS = {"constructor", "worker", "thread-local destructor", "key destructor", "atexit",
           "static destructor", "destructor", "library constructor", "library destructor"}


@pytest.fixture
def awkward_moments(build):
    library = build("awkward_moments.cpp", "-DEARLY_LIBRARY", "-shared", "-fPIC", link=False)
    return build("awkward_moments.cpp", "-Wl,--no-as-needed", library)


@pytest.mark.parametrize("way", ["run", "record"], ids=["takt run", "TAKT_OUTPUT"])
def test_calls_before_and_after_main_are_recorded(takt, awkward_moments, way):
    """A call from before the C library has started may be ignored."""
    report = getattr(takt, way)(awkward_moments)
    report.assert_clean()
    assert report.calls.keys() - {"preinit"} == MOMENTS
    assert set(report.calls.values()) == {1}
    assert report["counters"]["marks"] == len(report.calls)


def test_calls_before_and_after_main_do_nothing_while_off(takt, awkward_moments):
    assert (takt.execute(awkward_moments).stderr, list(takt.folder.iterdir())) == ("", [])


@unsanitized("a sanitizer has its own malloc")
@pytest.mark.parametrize("flags", [(), ("-finstrument-functions",)], ids=["plain", "instrumented"])
def test_wrappers_of_malloc_and_of_what_takt_calls_may_be_regions(takt, build, flags):
    report = takt.record(build("wrappers.c", *flags))
    steps = [row for row in report["regions"] if row["path"][-1].startswith("step ")]
    assert sum(row["calls"] for row in steps) == 2000
    assert all(row["counters"]["bytes"] == 10 * row["calls"] for row in steps)
    assert report.errors.keys() == {"stray_ends", "reentrant_calls"}
    assert (report["complete"], report.errors["stray_ends"], report.open) == (True, 2, set())


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_a_signal_handlers_regions_are_recorded_or_counted(takt, build, clock):
    report = takt.run(build("undisturbed.c"), "interrupted", flags=["--clock", clock])
    rounds, signals = map(int, takt.process.stdout.split())
    assert report.calls["main/round"] == report["counters"]["n"] == rounds
    flat = takt.report("--flat").calls
    assert sum(calls for name, calls in flat.items() if len(name) == 2) == rounds
    assert flat.get("handler", 0) + report["errors"]["reentrant_calls"] == signals
    assert report.errors.keys() <= {"reentrant_calls"} and not report.open
    assert report["complete"] == (not report.errors)


@pytest.mark.parametrize("file_size", [resource.RLIM_INFINITY, 100 << 10, 2000, 0])
def test_errno_the_signal_mask_and_floating_point_flags_are_kept(takt, build, file_size):
    """The limit on the size of files makes takt's own system calls fail."""
    hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
    takt.execute(build("undisturbed.c"), "state_kept", env={"TAKT_OUTPUT": "p.takt"},
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, hard)))


def test_a_warning_to_a_closed_pipe_does_not_kill_the_program(takt, build):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as stderr:
        report = takt.record(build("undisturbed.c"), "warns", stderr=stderr)
    assert (report.calls, report.errors) == ({"later": 1}, {"stray_ends": 1})
