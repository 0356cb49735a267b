"""Sampling phases, their triggers, and takt ctl. unit_triggers.c has the fake clock."""
import contextlib
import json
import math
import os
import re
import shlex
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from conftest import CC, CHECKOUT, PREFIX, TIMEOUT, require, require_strace, unsanitized

EXAMPLES = CHECKOUT / "examples"
MS = 1_000_000
MODES = pytest.mark.parametrize("mode", ["always", "phases"])
SAMPLERS = pytest.mark.parametrize("sampler", ["auto", "timer"])
exact_samples = unsanitized("ThreadSanitizer holds signals back until its next call", "thread")


@pytest.fixture
def program(build):
    return build("phases.c", "-g")


def phases(report):
    return {phase["name"]: phase for phase in report["phases"]}


def counts(report):
    """How often each phase was opened. All must have been closed."""
    assert not any(phase["open"] for phase in report["phases"])
    return {phase["name"]: phase["count"] for phase in report["phases"]}


def burners(group):
    """The samples in and under each of the functions that phases.c spends time in."""
    return {function["name"]: function["total_samples"] for function in group["functions"]
            if re.fullmatch(r"\w+_(major|minor)|inside|outside", function["name"])}


def instances(takt):
    """Each phase as (name, start, duration), in time order from the first one's start."""
    rows = takt.report("--instances")["phase_instances"]
    return [(row["name"], row["start_ns"] - rows[0]["start_ns"], row["duration_ns"])
            for row in rows]


@exact_samples
@MODES
@SAMPLERS
def test_phases_get_their_known_shares_and_none_of_their_neighbours(takt, program, mode, sampler):
    report = takt.run(program, "shares",
                      flags=["--sample", mode, "--sampler", sampler, "--sample-rate", 1000])
    report.assert_clean()
    assert counts(report) == {"first": 3, "second": 3}
    for name, cpu_ms, share in ("first", 9 * 48, 0.75), ("second", 9 * 40, 0.6):
        phase = phases(report)[name]
        found = burners(phase)
        assert set(found) == {f"{name}_major", f"{name}_minor"}
        assert 0.6 * cpu_ms < phase["samples"] < 1.6 * cpu_ms
        independent = cpu_ms / 4 if report["sampling"]["timer_only"] else cpu_ms
        error = math.sqrt(share * (1 - share) / independent)
        assert found[f"{name}_major"] / phase["samples"] == pytest.approx(share, abs=4 * error)
        assert all(burners(report)[function] == found[function] for function in found)
        assert phase["lines"][0]["file"].endswith("phases.c")
    assert ("outside" in burners(report)) == (mode == "always")


@unsanitized("the sanitizers do not run under ptrace")
@SAMPLERS
def test_no_signal_fires_outside_a_phase(takt, program, sampler):
    require_strace(takt)
    takt.run("strace", "-E", "TAKT_SAMPLE=phases", "-f", "-o", "calls", "-e", "trace=getppid",
             program, "one_phase", flags=["--sample", "off", "--sampler", sampler])
    *_, before, during, after = (takt.folder / "calls").read_text().split("getppid(")
    assert ("--- SIG" in before, "--- SIG" in during, "--- SIG" in after) == (False, True, False)


@exact_samples
def test_a_phase_starts_the_sampler_of_a_program_that_is_merely_linked(takt, program):
    report = takt.record(program, "one_phase")
    report.assert_clean()
    assert (counts(report), set(burners(report))) == ({"only": 1}, {"inside"})
    assert takt.process.stdout + takt.process.stderr == ""


@exact_samples
def test_a_phase_needs_no_profile_on_disk(takt, program):
    text = takt.execute(program, "in_memory").stdout
    assert re.search(r"\nphase +times +time +per ms +samples .*\nonly +1 .*\n. inside .*%", text)
    assert "outside" not in text and "while off" not in text
    assert list(takt.folder.iterdir()) == []


def test_sample_off_keeps_the_phases_and_takes_no_samples(takt, program):
    report = takt.run(program, "one_phase", flags=["--sample", "off"])
    assert (counts(report), report["sampling"]["samples"]) == ({"only": 1}, 0)


def test_a_start_takes_over_with_a_warning(replay, takt):
    report = replay("start one; tick 10; start two; tick 20; stop", sample="off")
    assert instances(takt) == [("one", 0, 10), ("two", 10, 20)]
    assert report.errors == {"phase_overlaps": 1}
    assert "'two' was started while 'one' was open" in str(report["warnings"])


def test_a_stop_while_idle_does_nothing(replay, takt):
    replay("stop; start one; tick 10; stop; tick 5; stop", sample="off").assert_clean()
    assert instances(takt) == [("one", 0, 10)]


def test_no_phase_opens_while_recording_is_off_and_a_reset_discards_them(replay):
    report = replay("start old; tick 1; reset; off; start paused; on; start new; tick 5; stop",
                    sample="off")
    assert counts(report) == {"new": 1}


def test_a_condition_is_asked_once(takt, program):
    assert counts(takt.record(program, "conditions")) == {"granted": 1}


def test_bad_arguments_are_refused(takt, program):
    assert counts(takt.record(program, "bad_arguments")) == {}


def test_the_log_gives_each_edge_on_stderr(takt, program):
    report = takt.run(program, "one_phase", flags=["--sample-log"])
    log = re.fullmatch(r"takt.*phase 'only' starts at (\d+\.\d{3}) ms\n"
                       r"takt.*phase 'only' stops at (\d+\.\d{3}) ms, with (\d+) samples\n",
                       takt.process.stderr)
    assert log and takt.process.stdout == ""
    assert float(log[2]) - float(log[1]) > 50
    assert int(log[3]) == phases(report)["only"]["samples"]


REPEATS = "start x; tick 10; stop; tick 1; start y; tick 20; stop; start x; tick 30; stop"


def test_phases_of_one_name_are_merged_and_instances_lists_them(replay, takt):
    report = replay(REPEATS + "; start empty; stop", sample="off")
    assert counts(report) == {"x": 2, "y": 1, "empty": 1}
    assert phases(report)["x"]["duration_ns"] == 40
    assert instances(takt) == [("x", 0, 10), ("y", 11, 20), ("x", 31, 30), ("empty", 61, 0)]
    text = takt("report", takt.profile, "--instances").stdout
    assert re.search(r"\nx +2 +40 ns", text) and not re.search(r"\b(nan|inf)\b", text)


def test_phases_past_the_limit_are_counted_but_not_listed(replay, takt):
    report = replay("; ".join([REPEATS] * 5), sample="off", max_phases=2)
    assert (counts(report), report.errors) == ({"x": 10, "y": 5}, {"too_many_phases": 13})
    assert phases(report)["x"]["duration_ns"] == 200
    assert instances(takt) == [("x", 0, 10), ("y", 11, 20)]


def test_phases_are_on_the_timeline(replay, takt):
    replay(f"BEGIN a; {REPEATS}; END a", sample="off", trace=1)
    takt("export", takt.profile, "--format", "chrome", "-o", "out.json")
    events = [event for event in json.loads((takt.folder / "out.json").read_text())["traceEvents"]
              if event["name"] in ("x", "y")]
    assert [(event["ph"], event["name"], round((event["ts"] - events[0]["ts"]) * 1000))
            for event in events] == [("B", "x", 0), ("E", "x", 10), ("B", "y", 11), ("E", "y", 31),
                                     ("B", "x", 31), ("E", "x", 61)]


@exact_samples
def test_a_phase_that_is_open_at_a_kill_keeps_its_samples(takt, program):
    phase = phases(takt.record(program, "killed", status=-signal.SIGKILL))["last"]
    assert phase["open"] and phase["count"] == 1 and burners(phase)["inside"] > 10


@exact_samples
def test_a_phase_that_is_open_at_a_kill_lasts_until_its_last_sample(takt, program):
    phase = phases(takt.record(program, "killed", status=-signal.SIGKILL))["last"]
    assert 30 * MS < phase["duration_ns"] < TIMEOUT * 1000 * MS


def test_a_phase_outlives_a_failed_exec_and_is_left_open_by_one_that_works(takt, program):
    phase = phases(takt.record(program, "replaced"))["before exec"]
    assert phase["open"] and phase["duration_ns"] > 15 * MS


def test_phases_never_overlap_however_many_compete(takt, program):
    assert counts(takt.record(program, "contended"))["manual"] == 900
    rows = instances(takt)
    for (_, start, duration), (_, following, _) in zip(rows, rows[1:]):
        assert start + duration <= following + 1  # Each is rounded to a nanosecond.


@pytest.mark.parametrize("begin, end", [("BEGIN", "END"), ("begin", "end"), ("call", "return")])
@pytest.mark.parametrize("when", ["from the start", "later"])
def test_each_call_of_a_region_gets_a_phase(replay, takt, begin, end, when):
    # So many equal calls bring the region on to the recorder's short path.
    calls = "; ".join([f"{begin} a; tick 10; {end} a; {begin} b; tick 5; {end} b"] * 40)
    if when == "later":
        replay(f"{calls}; watch a; {calls}", sample="off").assert_clean()
    else:
        replay(calls, sample="off", sample_region="a").assert_clean()
    assert instances(takt) == [("Region: a", 15 * i, 10) for i in range(40)]


@pytest.mark.parametrize("script, expected", [
    pytest.param("BEGIN a; tick 1; BEGIN a; tick 2; END a; tick 4; END a",
                 [("Region: a", 0, 7)], id="recursion"),
    pytest.param("BEGIN a; tick 1; begin big; tick 2; end big; tick 4; END a; repeat b 1 8",
                 [("Region: a", 0, 7), ("Region: b", 7, 8)], id="nested"),
    pytest.param("BEGIN a; tick 1; thread 1; BEGIN a; tick 2; END a; BEGIN a; thread 0; tick 4; "
                 "END a; thread 1; tick 8; END a; quit", [("Region: a", 0, 7)], id="two threads"),
    pytest.param("BEGIN a; tick 1; start mine; tick 2; END a; repeat a 1 4; stop",
                 [("Region: a", 0, 1), ("mine", 1, 6)], id="taken over"),
    pytest.param("thread 1; BEGIN a; tick 3; quit; tick 4; repeat a 1 5",
                 [("Region: a", 0, 3), ("Region: a", 7, 5)], id="its thread ends"),
    pytest.param("BEGIN c; BEGIN a; tick 3; END c; tick 4; repeat a 1 5",
                 [("Region: a", 0, 3), ("Region: a", 7, 5)], id="its parent ends"),
    pytest.param("BEGIN a; tick 3; off; END a; on; repeat a 1 5",
                 [("Region: a", 0, 3), ("Region: a", 3, 5)], id="it ends in a pause"),
    pytest.param("thread 1; repeat c 40 1; BEGIN c; thread 0; watch c; thread 1; tick 1; END c; "
                 "repeat c 1 5; quit", [("Region: c", 0, 5)], id="added by another thread"),
])
def test_a_regions_phase_belongs_to_one_call(replay, takt, script, expected):
    replay(script, sample="off", sample_region="a,b*")
    assert instances(takt) == expected


@exact_samples
@pytest.mark.parametrize("flags, name", [
    (["--sample-region", "st?p"], "Region: step"),
    (["--sample-metrics", "0.7,0.5"], "High Performance Period"),
    (["--sample-metrics", "74%,54%"], "High Performance Period"),
])
def test_a_trigger_on_the_command_line_samples_only_its_phases(takt, program, flags, name):
    report = takt.run(program, "steps", flags=flags)
    report.assert_clean()
    assert (counts(report), set(burners(report))) == ({name: 3}, {"inside"})


@pytest.mark.parametrize("thresholds", ["0.75,0.5", "70%,55%"])
def test_a_reading_equal_to_its_threshold_opens_nothing(takt, program, thresholds):
    assert counts(takt.run(program, "steps", flags=["--sample-metrics", thresholds])) == {}


def test_sampling_the_whole_run_leaves_the_triggers_idle(takt, program):
    report = takt.run(program, "steps", flags=["--sample", "always", "--sample-region", "step"])
    assert counts(report) == {"Region: step": 3}


def test_windows_on_the_command_line(takt, program):
    report = takt.run(program, "sleeps", 400, flags=["--sample-window", "30ms/50ms"])
    assert set(counts(report)) == {"Time Window"}
    # A busy machine can make a window late or miss it, but never add one.
    rows = instances(takt)
    assert 2 <= len(rows) <= 2 + rows[-1][1] / (50 * MS)


def test_a_delay_gives_one_phase_that_lasts_to_the_end(takt, program):
    report = takt.run(program, "until_open", flags=["--sample-delay", "80ms"])
    assert counts(report) == {"Timed": 1}
    assert takt.report("--instances")["phase_instances"][0]["start_ns"] > 70 * MS


def test_a_duration_gives_one_phase_at_the_start(takt, program):
    report = takt.run(program, "until_closed", flags=["--sample-duration", "80ms"])
    assert (counts(report), burners(report)) == ({"Timed": 1}, {})


@pytest.mark.parametrize("flag, value", [
    *[("--sample-window", value) for value in
      ("2s/1s", "0ms/1s", "10ms", "10ms/", "/1s", "-1ms/1s", "1ms/2ms/3ms", "1ms/1s,2s/1s", "x/y",
       "1ms/99999999999999999999s")],
    *[("--sample-metrics", value) for value in
      ("0.7", "1.1,0.5", "0.7,101%", "-0.1,0.5", "0.7,0.5,0.1", "0.7,", "nan,0.5", "70,50")],
    ("--sample-duration", "0s"), ("--sample-delay", "-1s"), ("--sample", "sometimes"),
])
def test_a_bad_trigger_is_refused_before_the_program_starts(takt, flag, value):
    result = takt("run", f"{flag}={value}", "--", "touch", "ran", status=None)
    assert result.returncode > 0 and flag in result.stderr
    assert list(takt.folder.iterdir()) == []


@pytest.mark.parametrize("scenario, expected", [
    ("monitor_twice", {"rule": 1}), ("off_from_predicate", {"rule": 2}),
    ("windows_off", {"Time Window": 2}),
])
def test_switching_a_trigger_off_leaves_no_phase_open(takt, program, scenario, expected):
    report = takt.record(program, scenario)
    report.assert_clean()
    assert counts(report) == expected


@unsanitized("the program brings its own sanitizer")
def test_a_program_under_threadsanitizer_can_have_rules(takt, build):
    if takt.execute(*shlex.split(CC), "-fsanitize=thread", "-x", "c", "-", status=None,
                    input="int main(void) { return 0; }").returncode \
            or takt.execute("./a.out", status=None).returncode:
        pytest.skip("ThreadSanitizer does not work here")
    assert counts(takt.record(build("phases.c", "-fsanitize=thread"), "monitor_twice")) == {
        "rule": 1}


def test_switching_monitoring_off_waits_for_a_predicate(takt, program):
    takt.record(program, "monitor_waits").assert_clean()


@unsanitized("ThreadSanitizer's own thread keeps the process alive", "thread")
def test_monitoring_does_not_keep_a_process_alive(takt, program):
    assert counts(takt.record(program, "main_leaves")) == {"rule": 1}


def test_no_window_opens_once_the_program_has_ended(takt, program):
    report = takt.run(program, "slow_exit", flags=["--sample-window", "1ms/1ms"])
    assert set(counts(report)) <= {"Time Window"}


@unsanitized("ThreadSanitizer cannot start a thread after a fork of several", "thread")
def test_a_forked_child_starts_idle_and_has_its_own_phases(takt, program):
    report = takt.record(program, "forks")
    assert counts(report) == {"Region: around": 1, "child": 1, "rule": 1}
    assert set(burners(phases(report)["child"])) == {"inside"}


def test_a_fork_during_a_reading_does_not_hang_the_child(takt, program):
    takt.execute(program, "forks_while_reading")


@contextlib.contextmanager
def controlled(takt, program, mode):
    with takt.start(PREFIX / "bin" / "takt", "run", "-o", takt.profile or takt.new_profile(),
                    "--no-report", "--sample", mode, "--", program, "controlled") as process:
        assert process.stdout.readline() == "ready\n"
        yield process
        process.stdin.close()
        assert process.wait(TIMEOUT) == 0


@MODES
def test_ctl_starts_and_stops_a_phase(takt, program, mode):
    with controlled(takt, program, mode) as process:
        for flags in [], ["--name", "mine"]:
            assert takt("ctl", "start", *flags, takt.profile).stdout.startswith("started in ")
            assert process.stdout.readline() == "open\n"
            assert takt("ctl", "stop", takt.profile).stdout.startswith("stopped in ")
            assert process.stdout.readline() == "closed\n"
    report = takt.report()
    report.assert_clean()
    assert counts(report) == {"ctl": 1, "mine": 1}
    assert all(phase["samples"] for phase in report["phases"])
    assert "is running" in takt("ctl", "start", takt.profile, status=None).stderr


def test_ctl_says_when_nothing_listens(takt, program):
    with takt.start(program, "controlled", env={"TAKT_OUTPUT": takt.new_profile()}) as process:
        assert process.stdout.readline() == "ready\n"
        result = takt("ctl", "start", takt.profile, status=None)
        assert result.returncode > 0 and "--sample phases" in result.stderr


def test_ctl_is_refused_to_another_user(takt, program):
    require("setpriv")
    if os.geteuid() != 0:
        pytest.skip("only root can act as another user")
    with tempfile.TemporaryDirectory() as name:
        public = Path(name)
        public.chmod(0o755)
        command = shutil.copy(PREFIX / "bin" / "takt", public)
        takt.profile = public / "run.takt"
        with controlled(takt, program, "phases"):
            takt("ctl", "stop", takt.profile)
            result = takt.execute("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                                  command, "ctl", "start", takt.profile, cwd=public, status=None)
            assert result.returncode > 0 and "only the user who started" in result.stderr
        assert counts(takt.report()) == {}


def test_the_example_with_rules(takt, build):
    report = takt.run(build(EXAMPLES / "monitored.c"), flags=["--sample", "phases"])
    report.assert_clean()
    found = counts(report)
    assert found.pop("Checkpoint") == 20
    assert set(found) == {"High error", "Iterations 1000 to 1500"}
    # Each opens at most once between two checkpoints.
    assert found["High error"] <= 6 and found["Iterations 1000 to 1500"] <= 11


def test_the_example_that_adapts(takt, build):
    takt.run(build(EXAMPLES / "adaptive.c"), flags=["--sample", "phases"]).assert_clean()
    assert [name for name, _, _ in instances(takt)] == [
        "Set-up", "Periodic", "Periodic", "Slow convergence", "Periodic", "Periodic",
        "High Performance Period"]
