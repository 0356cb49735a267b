"""The TAKT_* variables: a slip is named, and the other options still hold."""
import os
import time
from pathlib import Path

import pytest

LEVEL_0 = {"zero": 1, "zero/plain": 1}


@pytest.fixture
def program(build):
    return build("annotations.c")


@pytest.mark.parametrize("variable, value, hint", [
    ("TAKT_MAX_DEPHT", "5", "TAKT_MAX_DEPTH"),
    ("takt_exclude", "x", "TAKT_EXCLUDE"),
    ("TAKT_Echo", "1", "TAKT_ECHO"),
    ("TAKT_EXLUDE", "x", "TAKT_EXCLUDE"),
    ("TAKT_CLOCK", "monotonik", "'monotonic'"),
    ("TAKT_ECHO", "maybe", "1 or 0"),
    ("TAKT_MAX_DEPTH", "0", "from 1 to 16384"),
    ("TAKT_MAX_DEPTH", "16385", "from 1 to 16384"),
    ("TAKT_MAX_PATHS", "-1", "whole number"),
    ("TAKT_MAX_PATHS", "9" * 30, "whole number"),
    ("TAKT_MAX_NAME", "4,5KB", "a size"),
    ("TAKT_MAX_NAME", "\x1b[31m", "\\x1b"),
    ("TAKT_WARP_DRIVE", "1", "no such option"),
])
def test_a_bad_variable_is_named_and_the_others_hold(takt, program, variable, value, hint):
    report = takt.record(program, "levels", env={variable: value, "TAKT_LEVEL": 0})
    assert report.calls == LEVEL_0
    [message] = takt.process.stderr.splitlines()
    [warning] = report["warnings"]
    for text in (message, warning):
        assert variable in text and hint in text


def test_a_mistyped_output_variable_is_noticed_while_off(takt, program):
    result = takt.execute(program, "levels", env={"TAKT_OUPUT": "p.takt"})
    assert "did you mean TAKT_OUTPUT" in result.stderr


def test_a_bad_variable_is_one_warning_however_many_processes(takt, build):
    report = takt.record(build("processes.c"), "spawns", "system", env={"TAKT_LEVL": 1})
    assert len(takt.process.stderr.splitlines()) == len(report["warnings"]) == 1


def test_empty_variables_and_those_of_an_installation_are_no_slip(takt, program):
    env = {"TAKT_CLOCK": "", "TAKT_ROOT": "/opt/takt", "TAKT_DIR": "/opt/takt", "TAKT_LEVEL": 0,
           "takt_runs": 5}
    report = takt.record(program, "levels", env=env)
    report.assert_clean()
    assert (report.calls, takt.process.stderr) == (LEVEL_0, "")


def test_a_flag_overrides_its_variable(takt, program):
    assert takt.run(program, "levels", env={"TAKT_LEVEL": 0}).calls == LEVEL_0
    assert takt.run(program, "levels", flags=["--level", 0], env={"TAKT_LEVEL": 2}).calls == LEVEL_0


@pytest.mark.parametrize("output, cause", [
    ("file", "Not a directory"),
    ("file/p.takt", "Not a directory"),
    ("absent/p.takt", "No such file"),
    ("x" * 5000, "too long"),
    pytest.param("locked/p.takt", "Permission denied",
                 marks=pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")),
], ids=["a file", "under a file", "no parent", "too long", "no permission"])
def test_an_output_that_cannot_be_written_is_one_message(takt, build, output, cause):
    (takt.folder / "file").write_text("kept")
    (takt.folder / "locked").mkdir(0o555)
    result = takt.execute(build("processes.c"), "forks", "fork", env={"TAKT_OUTPUT": output})
    [message] = result.stderr.splitlines()
    assert output[:20] in message and cause in message
    assert (takt.folder / "file").read_text() == "kept"


def test_the_counter_is_chosen_where_the_kernel_uses_it(takt, program):
    source = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource")
    if not source.exists() or source.read_text().strip() not in ("tsc", "arch_sys_counter"):
        pytest.skip("the kernel does not run on the cycle counter here")
    assert takt.run(program, "levels")["clock"] == "counter"


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_the_real_clock_agrees_with_the_kernels(takt, build, clock):
    """The sleep bounds the time from below and the whole run from above, on any machine."""
    program = build("undisturbed.c")
    before = time.monotonic_ns()
    report = takt.record(program, "sleeps", env={"TAKT_CLOCK": clock})
    elapsed = time.monotonic_ns() - before
    assert 0.99 * 100e6 <= report.rows["sleeps"]["total_ns"] <= report["wall_ns"] <= elapsed
