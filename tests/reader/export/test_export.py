"""takt export, as readers that share no code with takt understand it.

TEST_READERS  where tests/support/readers/package.json was installed (default build/readers)
"""
import base64
import collections
import gzip
import json
import os
import pty
import re
import signal
import subprocess
import urllib.parse

import pytest

from conftest import TAKT, require, unsanitized
from export_support import INSTALLED, READERS, TIMELINES, Thread, export, raw, timeline_of

TREES = ["pprof", "folded"]

AWKWARD = [
    b"", b" ", b"a b", b" a", b"a ", b"a", b"a;b", b"a\\x3bb", b"a\nb", b"a\\nb", b"a\\x0ab",
    b"a\rb", b"a\tb", b"\x1b[2J", b"\x7f", b'say "so"', b"back\\", b"\\;", b"%s%n", b"a,b", b"=1",
    b"</script>", "émoji 🚀".encode(), "\u2028".encode(), b"\xff", b"\xfe", b"\\xff", b"\xc3",
    b"\xed\xa0\x80", b"step 12", b"f(int)", b"f(double)", b"time", b"counter_time", b"calls",
    b"\x01" * 4000,
]


def column(report, key):
    return {tuple(map(raw, row["path"])): row[key] for row in report["regions"]}


def without_zeros(values):
    return {key: value for key, value in values.items() if value}


@pytest.fixture
def record(takt, build):
    def run(*words, flags=("--trace",), **options):
        return takt.run(build("export_scenarios.c"), *words, flags=flags, **options)
    return run


def total_times(calls):
    totals = collections.Counter()
    for call in calls:
        totals[call.path] += call.end - call.begin
    return totals


def assert_same_calls(calls, report):
    """Each end of a call is rounded to a nanosecond, where the report rounds only their sum."""
    counts = collections.Counter(call.path for call in calls)
    assert counts == column(report, "calls")
    totals = total_times(calls)
    for path, expected in column(report, "total_ns").items():
        assert totals[path] == pytest.approx(expected, abs=2 * counts[path] + 2), path


def assert_same_counters(timeline, report):
    totals = collections.Counter()
    for thread in timeline.threads.values():
        totals.update({name: values[-1] for name, values in thread.counters.items()})
    assert totals == {raw(name): value for name, value in report["counters"].items()}


def read_folded(path):
    lines = [line.rpartition(" ") for line in path.read_text("utf-8").splitlines()]
    for stack, _, _ in lines:
        # Readers trim lines, and flamegraph.pl would take a last number for a second count.
        assert stack == stack.strip() and not re.search(r"\s\d+(\.\d*)?$", stack)
    values = {tuple(map(raw, stack.split(";"))): int(value) for stack, _, value in lines}
    assert len(values) == len(lines)
    return values


def pprof(takt, path, *flags):
    require("go")
    result = takt.execute("go", "tool", "pprof", *flags, path)
    assert result.stderr == ""
    return result.stdout


def read_pprof(takt, path):
    """For each sample type, the values that are not zero, by path."""
    types, samples, locations = re.search(r"\nSamples:\n(.*?)\n(.*?)Locations\n(.*)Mappings\n",
                                          pprof(takt, path, "-raw"), re.DOTALL).groups()
    names = dict(re.findall(r"^ *(\d+): 0x0 M=1 (.*) :0(?::0)? s=0(?:\(\))?$", locations, re.M))
    types = re.findall(r"(.*?)/(?:count|bytes|nanoseconds)(?:\[dflt\])?(?: |$)", types)
    values = {raw(name): {} for name in types}
    assert len(values) == len(types)
    for line in samples.splitlines():
        numbers, ids = line.split(":")
        path = tuple(raw(names[location]) for location in reversed(ids.split()))
        for by_path, number in zip(values.values(), numbers.split()):
            by_path[path] = int(number)
    return {name: without_zeros(by_path) for name, by_path in values.items()}


def read_with_speedscope(takt, path):
    """What speedscope saves after it has imported the file."""
    page = INSTALLED / "node_modules" / "speedscope" / "dist" / "release" / "index.html"
    if not page.is_file():
        pytest.skip(f"speedscope is not installed in {INSTALLED}: scripts/test --full does that")
    require("chromium")
    root = os.geteuid() == 0
    offline = ["unshare", "-n"] if root else ["unshare", "-n", "--map-current-user"]
    if takt.execute(*offline, "true", status=None).returncode:
        pytest.skip("unshare cannot cut the browser off from the network here")
    script = takt.folder / "load.js"
    script.write_text((READERS / "speedscope_save.js").read_text() +
                      f"importAndSave('{path.name}', "
                      f"'{base64.b64encode(path.read_bytes()).decode()}');\n")
    result = takt.execute(
        *offline, "chromium", "--headless", *["--no-sandbox"] * root, "--disable-gpu",
        "--enable-unsafe-swiftshader", f"--user-data-dir={takt.folder / 'browser'}",
        "--enable-logging=stderr", "--virtual-time-budget=20000", "--dump-dom",
        f"{page.resolve().as_uri()}#localProfilePath={urllib.parse.quote(str(script))}")
    assert not re.search("Uncaught|Tried to end|still open", result.stderr)
    saved = re.search(r'data-saved="([^"]*)"', result.stdout)
    assert saved, result.stderr
    return json.loads(urllib.parse.unquote(saved[1]))


@pytest.mark.parametrize("form", TIMELINES)
def test_timeline_has_the_calls_counters_marks_and_threads(takt, record, form):
    report = record("solver")
    timeline = timeline_of(takt, form)
    assert takt.warnings == ""
    assert_same_calls(timeline.gather("calls"), report)
    assert_same_counters(timeline, report)
    assert all(0 < call.begin < call.end <= report["wall_ns"] and not call.cut
               for call in timeline.gather("calls"))
    assert list(timeline.processes.values())[0].endswith(b"export_scenarios")
    assert {(thread.name, pid == tid) for (pid, tid), thread in timeline.threads.items()} == {
        (b"export_scenario", True), (b"left", False), (b"right", False)}
    for thread in timeline.threads.values():
        assert thread.counters[b"flop"] == [1, 11, 21, 31]
        (name, time), = thread.marks
        assert name == b"converged" and thread.calls[2].end < time < thread.calls[3].end


def test_the_timelines_agree_to_the_nanosecond(takt, record):
    record("solver")
    assert vars(timeline_of(takt, "perfetto")) == vars(timeline_of(takt, "chrome"))


@pytest.mark.parametrize("form", TIMELINES)
def test_timeline_keeps_awkward_names(takt, record, form):
    report = record("names", *AWKWARD)
    timeline = timeline_of(takt, form)
    assert_same_calls(timeline.gather("calls"), report)
    thread, = timeline.threads.values()
    assert [call.path for call in thread.calls[1::2]] == [(name,) for name in AWKWARD]
    assert [name for name, _ in thread.marks] == AWKWARD
    assert thread.counters == {name: [number] for number, name in enumerate(AWKWARD, 1)}


@pytest.mark.parametrize("form", TIMELINES)
def test_a_renamed_thread_keeps_its_track(takt, record, form):
    record("renamed")
    assert [(thread.name, len(thread.calls)) for thread in timeline_of(takt, form).threads.values()
            if thread.calls] == [(b'"a"\n\xff', 2)]


@pytest.mark.parametrize("form", TIMELINES)
def test_processes_with_the_same_pid_stay_apart(takt, record, form):
    report = record("family")
    timeline = timeline_of(takt, form)
    assert_same_calls(timeline.gather("calls"), report)
    assert_same_counters(timeline, report)
    pids = {thread.calls[-1].path[0]: pid for (pid, tid), thread in timeline.threads.items()
            if pid == tid}
    assert set(pids) == {b"parent", b"child", b"replaced"} and len(set(pids.values())) == 3
    assert timeline.processes[pids[b"replaced"]].endswith(b" (pid %d)" % pids[b"parent"])


@pytest.mark.parametrize("form", TIMELINES + TREES)
def test_ranks(takt, build, form):
    takt.run("sh", "-c", 'PMI_RANK=0 "$0" names zero && PMI_RANK=1 "$0" names one',
             build("export_scenarios.c"), flags=["--trace"])
    for flags, expected in [([], {b"zero", b"one"}), (["--rank", 1], {b"one"})]:
        if form in TIMELINES:
            timeline = timeline_of(takt, form, *flags)
            paths = [call.path for call in timeline.gather("calls")]
            assert sum(b", rank 1 on " in name for name in timeline.processes.values()) == 1
        elif form == "pprof":
            paths = read_pprof(takt, export(takt, form, *flags))[b"time"]
        else:
            paths = read_folded(export(takt, form, *flags))
        assert {path[0] for path in paths} == expected


@pytest.mark.parametrize("form", TIMELINES)
def test_time_filters(takt, record, form):
    record("stages")
    first, long, last = timeline_of(takt, form).gather("calls")
    middle = (long.begin + long.end) // 2

    later = timeline_of(takt, form, "--from", f"{middle}ns")
    assert later.gather("calls") == [long._replace(begin=middle, cut=True), last]
    assert [name for name, _ in later.gather("marks")] == [b"late"]

    earlier = timeline_of(takt, form, "--to", f"{middle}ns")
    assert earlier.gather("calls") == [first, long._replace(end=middle, cut=True)]
    assert [name for name, _ in earlier.gather("marks")] == [b"early"]

    longest = max(first, long, last, key=lambda call: call.end - call.begin)
    least = longest.end - longest.begin - 2
    assert timeline_of(takt, form, "--min-duration", f"{least}ns").gather("calls") == [longest]


@pytest.mark.parametrize("form", TIMELINES)
def test_thread_filter(takt, record, form):
    record("solver")
    left = {key: thread for key, thread in timeline_of(takt, form).threads.items()
            if thread.name == b"left"}
    (_, tid), = left
    assert timeline_of(takt, form, "--thread", "le*").threads == left
    assert timeline_of(takt, form, "--thread", tid).threads == left
    assert timeline_of(takt, form, "--thread", "nobody").threads == {}
    assert "no event was selected" in takt.warnings


@pytest.mark.parametrize("form", TIMELINES)
def test_a_killed_run_has_a_cut_call_and_a_warning(takt, record, form):
    record("killed", status=-signal.SIGKILL)
    calls = timeline_of(takt, form).gather("calls")
    assert [(call.path[-1], call.cut) for call in calls] == [(b"inner", False), (b"outer", True)]
    assert "takt: warning: partial profile" in takt.warnings


@pytest.mark.parametrize("form", TIMELINES)
def test_a_timeline_larger_than_the_buffer(takt, record, form):
    report = record("many", 20000)
    assert_same_calls(timeline_of(takt, form).gather("calls"), report)


@unsanitized("the sanitizers keep freed memory")
@pytest.mark.parametrize("form", TIMELINES)
def test_memory_does_not_follow_the_events(takt, record, form):
    require("time")
    peaks = []
    for calls in 500_000, 3_000_000:
        record("many", calls)
        export(takt, form, "--to", "1ns")
        result = takt.execute("time", "-f", "%M", TAKT, "export", takt.profile, "--format", form,
                              stdout=subprocess.DEVNULL)
        peaks.append(int(result.stderr) * 1024)
    assert peaks[1] - peaks[0] < 5_000_000, "that is a byte for each further event"


@pytest.mark.parametrize("words", [["solver"], ["family"], ["names", *AWKWARD], ["wide", 20000]],
                         ids=lambda words: words[0])
def test_trees_have_the_reports_figures(takt, record, words):
    report = record(*words, flags=[])
    self_times = without_zeros(column(report, "self_ns"))
    assert read_folded(export(takt, "folded")) == self_times
    values = read_pprof(takt, export(takt, "pprof"))
    assert values[b"time"] == self_times
    assert values[b"calls"] == column(report, "calls")
    assert len(values) == 2 + len(report["counters"])


def test_pprof_has_exclusive_counters_and_time_by_default(takt, record):
    report = record("solver", flags=[])
    path = export(takt, "pprof")
    values = read_pprof(takt, path)
    assert values[b"flop"] == {(b"solve",): 3, (b"solve", b"sweep"): 90}
    assert values[b"read_bytes"] == {(b"(outside regions)",): 1 << 40}
    assert values[b"balance"] == {(b"(outside regions)",): -7}
    top = pprof(takt, path, "-top", "-unit=ns")
    assert "Type: time\n" in top and f" of {report['time_in_regions_ns']}ns total" in top
    assert re.search(rf" {report.rows['solve']['total_ns']}ns +\S+% +solve\n", top)
    assert " of 93 total" in pprof(takt, path, "-top", "-sample_index=flop")


def test_pprof_keeps_counters_with_awkward_names_apart(takt, record):
    record("names", *AWKWARD, flags=[])
    values = read_pprof(takt, export(takt, "pprof"))
    renamed = {b"time": b"counter_counter_time", b"calls": b"counter_calls"}
    for number, name in enumerate(AWKWARD, 1):
        assert values[renamed.get(name, name)] == {(name,): number}


def test_pprof_is_a_whole_gzip_file(takt, record):
    record("solver", flags=[])
    data = export(takt, "pprof").read_bytes()
    if b"deflateInit2_" not in TAKT.read_bytes():
        pytest.skip("takt was built without zlib")
    assert b"nanoseconds" in gzip.decompress(data)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["chrome", "folded", "pprof"])
@pytest.mark.parametrize("words", [["solver"], ["names", *AWKWARD]], ids=lambda words: words[0])
def test_speedscope_finds_the_same_totals(takt, record, form, words):
    report = record(*words)
    saved = read_with_speedscope(takt, export(takt, form))
    names = [b"" if frame["name"] == "(unnamed)" else raw(frame["name"])
             for frame in saved["shared"]["frames"]]
    thread = Thread()
    for profile in saved["profiles"]:
        if "samples of thread" in profile["name"]:
            continue
        assert profile["unit"] == dict(chrome="microseconds", pprof="nanoseconds").get(form, "none")
        for event in profile["events"]:
            time = event["at"] * (1000 if form == "chrome" else 1)
            if event["type"] == "O":
                thread.stack.append((names[event["frame"]], time))
            else:
                thread.end(time, False)
    if form == "chrome":
        assert_same_calls(thread.calls, report)
    else:
        assert total_times(thread.calls) == column(report, "total_ns")


@pytest.mark.parametrize("form", TIMELINES)
def test_no_trace_is_refused_before_the_file_is_touched(takt, record, form):
    record("solver", flags=[])
    export(takt, "pprof" if form == "perfetto" else "folded")
    kept, absent = takt.folder / "kept", takt.folder / "absent"
    kept.write_text("precious")
    for path in kept, absent:
        assert "--trace" in takt("export", "--format", form, "-o", path, status=2).stderr
    assert kept.read_text() == "precious" and not absent.exists()


@pytest.mark.parametrize("flags, message", [
    ([], "choose a format"),
    (["--format", "crome"], "did you mean 'chrome'"),
    (["--format", "chrome", "--rank", "5"], "rank 5"),
    (["--format", "chrome", "--from", "2s", "--to", "1s"], "--to"),
    (["--format", "folded", "--from", "1ms"], "are for perfetto, chrome and otf2"),
    (["--format", "folded", "--to", "1ms"], "are for perfetto, chrome and otf2"),
    (["--format", "folded", "--min-duration", "1ms"], "are for perfetto, chrome and otf2"),
    (["--format", "folded", "--thread", "left"], "are for perfetto, chrome and otf2"),
])
def test_bad_usage(takt, record, flags, message):
    record("solver")
    assert message in takt("export", "-o", "out", *flags, status=2).stderr
    assert not (takt.folder / "out").exists()


@pytest.mark.parametrize("form", TIMELINES + TREES)
def test_standard_output_and_failed_writes(takt, record, form):
    for words in ["solver"], ["wide", 20000]:
        record(*words)
        expected = export(takt, form).read_bytes()
        command = "export", takt.profile, "--format", form
        for flags in [], ["-o", "-"]:
            assert takt(*command, *flags, encoding=None, errors=None).stdout == expected
        assert takt(*command, "-o", "/dev/full", status=2).stderr == (
            "takt: cannot write to '/dev/full': No space left on device\n")
        with open("/dev/full", "wb") as full:
            assert "the standard output: No space" in takt(*command, stdout=full, status=2).stderr
    assert "cannot write to 'no/out'" in takt(*command, "-o", "no/out", status=2).stderr


def on_terminal(takt, stream, *arguments, status=0):
    """Runs takt with one stream on a terminal. Returns the result, and what the terminal got."""
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as reader, open(theirs, "wb", buffering=0) as writer:
        result = takt(*arguments, status=status, **{stream: writer})
        writer.write(b"\0")
        shown = b""
        while not shown.endswith(b"\0"):
            shown += reader.read(4096)
    return result, shown[:-1]


@pytest.mark.parametrize("form", ["perfetto", "pprof"])
def test_binary_never_goes_to_a_terminal(takt, record, form):
    record("stages")
    export(takt, form)
    for flags in [], ["-o", "-"], ["-o", "/dev/stdout"]:
        result, shown = on_terminal(takt, "stdout", "export", "--format", form, *flags, status=2)
        assert shown == b"" and "is a terminal" in result.stderr


def test_progress_shows_on_a_terminal_and_is_cleared(takt, record):
    record("many", 200_000)
    command = "export", "--format", "chrome", "-o", os.devnull
    _, shown = on_terminal(takt, "stderr", *command)
    assert re.fullmatch(rb"(\rtakt: exporting +\d+%)+\r {20}\r", shown)
    assert takt(*command).stderr == ""
