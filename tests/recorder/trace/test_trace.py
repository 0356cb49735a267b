"""Traces, read back through `takt report --instances`, mostly on the made-up clock."""
import collections
import csv
import io
import json
import math
import random
import resource
import shutil
import signal
import subprocess

import pytest

from conftest import TAKT, require, unsanitized
from recorder.regions.test_figures import RandomProgram, nonzero


def instances(takt, *flags, profile=None):
    return takt.report("--instances", *flags, profile=profile)


def spans(report):
    """The path, the start after the first one's, the length and the state of each call."""
    rows = report["regions"]
    return [("/".join(row["path"]), row["start_ns"] - rows[0]["start_ns"], row["total_ns"],
             row["open"]) for row in rows]


def trace_file(takt):
    (path,) = takt.profile.glob("*.trace")
    return path


def rebuild(rows, key):
    tree = collections.defaultdict(lambda: [[], 0, collections.Counter()])
    for row in rows:
        entry = tree[key(row["path"])]
        entry[0].append(row["total_ns"])
        entry[1] += row["self_ns"]
        entry[2].update(row["counters"])
    return tree


@pytest.mark.parametrize("seed", range(16))
def test_the_tree_rebuilt_from_the_trace_is_the_recorded_tree(replay, takt, seed):
    program = RandomProgram(seed, steps=6000)
    recorded = replay("; ".join(program.script), trace=1, trace_buffer="4k")
    recorded.assert_clean()
    assert trace_file(takt).stat().st_size > 2 * 4096
    for path, row in recorded.rows.items():
        program.tree[path].check(row)
    trace = instances(takt)
    trace.assert_clean()
    assert nonzero(trace["counters"]) == nonzero(recorded["counters"])
    assert trace["time_in_regions_ns"] == recorded["time_in_regions_ns"]
    # A timeline nests calls as they ran on their thread, so with contexts only names can match.
    handed = seed % 4 >= 2
    rebuilt = rebuild(trace["regions"], (lambda path: path[-1]) if handed else "/".join)
    wanted = takt.report("--flat").rows if handed else recorded.rows
    assert rebuilt.keys() == wanted.keys()
    for path, (durations, own, counters) in rebuilt.items():
        row = wanted[path]
        assert (len(durations), own, min(durations), max(durations)) == (
            row["calls"], row["self_ns"], row["min_ns"], row["max_ns"]), path
        if not handed:
            assert sum(durations) == row["total_ns"], path
            assert nonzero(counters) == nonzero(row["counters"]), path


STEPS = ("BEGIN a; tick 100; BEGIN b; add cells 4; tick 1000; END b; tick 100; BEGIN c; "
         "add cells 1; tick 10; END c; BEGIN b; add cells 5; tick 3000; END b; END a")


def test_instances_are_in_start_order_with_parents_first_and_any_metric(replay, takt):
    """S4.15"""
    replay(STEPS, trace=1)
    report = instances(takt, "--define", "each = 1e9 * t_max / cells")
    assert spans(report) == [("a", 0, 4210, False), ("a/b", 100, 1000, False),
                             ("a/c", 1200, 10, False), ("a/b", 1210, 3000, False)]
    assert [row["metrics"]["each"] for row in report["regions"]] == pytest.approx(
        [421, 250, 10, 600])
    rows = list(csv.DictReader(io.StringIO(takt("report", "--instances", "--format=csv").stdout)))
    assert [(row["name"], row["start_ns"], row["cells"]) for row in rows] == [
        ("a", "0", "10"), ("b", "100", "4"), ("c", "1200", "1"), ("b", "1210", "5")]
    assert "0.000001 s" in takt("report", "--instances").stdout


@pytest.mark.parametrize("flags, lengths", [
    (["--min-duration", "1us"], [4210, 1000, 3000]),
    (["--from", "1150ns", "--to", "1.205 us"], [4210, 10]),
    (["--filter", "c"], [4210, 10]),
    (["--depth", "1"], [4210]),
    (["--sort", "total"], [4210, 3000, 1000, 10]),
    (["--thread", "nobody"], []),
])
def test_filters_choose_calls_and_leave_their_figures_alone(replay, takt, flags, lengths):
    replay(STEPS, trace=1)
    rows = instances(takt, *flags)["regions"]
    assert [row["total_ns"] for row in rows] == lengths
    assert all((row["self_ns"], row["counters"]) == (200, {"cells": 10}) for row in rows[:1])


@pytest.mark.parametrize("flags, complaint", [
    (["--instances"], "takt run --trace"),
    (["--instances", "--flat"], "--flat"),
    (["--from", "1s"], "--instances"),
    (["--instances", "--from", "2s", "--to", "1s"], "earlier"),
    (["--instances", "--min-duration", "5"], "unit"),
])
def test_what_cannot_be_listed_is_explained(replay, takt, flags, complaint):
    replay(STEPS)
    assert complaint in takt("report", *flags, status=2).stderr


def test_events_in_the_buffer_survive_sigkill(replay, takt):
    replay("BEGIN a; repeat b 1000 7; BEGIN c; tick 5; BEGIN d; END d; raise 9",
           status=-signal.SIGKILL, trace=1, trace_buffer="4k")
    report = instances(takt)
    assert not report["complete"]
    assert spans(report) == [("a", 0, 7005, True), *[("a/b", 7 * i, 7, False) for i in range(1000)],
                             ("a/c", 7000, 5, True), ("a/c/d", 7005, 0, False)]


def test_a_block_that_is_in_both_files_counts_once(replay, takt):
    """As after a kill between writing a page out and clearing it."""
    replay("repeat b 500 7", trace=1, trace_buffer="4k")
    (process,) = takt.profile.glob("*.proc")
    data = bytearray(process.read_bytes())
    block = trace_file(takt).read_bytes()
    page = data.index(b"\x00\x01\x00\x00\x00\x10\x00\x00")
    data[page + 8:page + len(block)] = block[8:]
    process.write_bytes(data)
    assert len(instances(takt)["regions"]) == math.ceil((len(block) - 64) / 12)


def test_a_reset_discards_the_earlier_events(replay, takt):
    replay("BEGIN a; repeat b 1000 7; reset; END a; repeat c 2 5", trace=1, trace_buffer="4k")
    assert spans(instances(takt)) == [("c", 0, 5, False), ("c", 5, 5, False)]


def test_a_thread_that_ends_inside_a_call_leaves_it_open(replay, takt):
    replay("thread 1; BEGIN a; tick 9; quit; tick 1; thread 2; repeat b 1 3; quit", trace=1)
    report = instances(takt)
    assert spans(report) == [("a", 0, 9, True), ("b", 10, 3, False)]
    assert len({row["tid"] for row in report["regions"]}) == 2


def test_calls_with_many_counters_in_any_order(replay, takt):
    draw = random.Random(1)
    adds = [[(f"c{draw.randrange(300)}", draw.randint(1, 9)) for _ in range(size)]
            for size in (70, 1000, 5, 400)]
    calls = ["BEGIN b; " + "".join(f"add {name} {n}; " for name, n in call) + "END b; "
             for call in adds]
    tree = replay("BEGIN a; " + "".join(calls) + "END a", trace=1)
    listed = instances(takt)
    outer, *inner = [row["counters"] for row in listed["regions"]]
    assert outer == listed["counters"] == tree["counters"]
    assert inner == [{name: sum(n for other, n in call if other == name) for name, _ in call}
                     for call in adds]


def test_a_begin_and_an_end_take_twelve_bytes(replay, takt):
    replay("repeat a 30000 1", trace=1, trace_buffer="16k")
    assert 11 < trace_file(takt).stat().st_size / 30000 < 12.2


def assert_all_accounted_for(takt, report, calls):
    """The tree is whole, and each event is either in the trace or counted as dropped."""
    assert report.calls == {"a": calls}
    dropped = report.errors.pop("trace_dropped")
    kept = sum(1 if row["open"] else 2 for row in instances(takt)["regions"])
    assert 0 < dropped == 2 * calls - kept


def test_past_the_size_limit_events_are_dropped_and_counted(replay, takt):
    report = replay("repeat a 5000 1", trace=1, trace_buffer="4k", max_trace="10KB")
    assert trace_file(takt).stat().st_size <= 10240
    assert "TAKT_MAX_TRACE" in report["warnings"][0]
    assert takt.process.stderr.count("\n") == 1
    assert_all_accounted_for(takt, report, 5000)


def test_a_file_size_limit_drops_events_and_raises_no_signal(takt, build):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 17, 1 << 17))

    report = takt.record(build("replay.c"), input="repeat a 30000 1\n", preexec_fn=limit,
                         env={"TAKT_TRACE": 1, "TAKT_TRACE_BUFFER": "4k"})
    assert "File too large" in report["warnings"][0]
    assert_all_accounted_for(takt, report, 30000)


def test_a_full_disk_drops_events_and_the_program_goes_on(takt, build):
    require("unshare")
    (takt.folder / "small").mkdir()
    mount = "mount -t tmpfs -o size=192k tmpfs small"
    if takt.execute("unshare", "-rm", "sh", "-c", mount, status=None).returncode:
        pytest.skip("a small file system cannot be mounted here")
    script = f"{mount} && TAKT_OUTPUT=small/p \"$0\" && cp -r small/p {takt.new_profile()}"
    takt.execute("unshare", "-rm", "sh", "-c", script, build("replay.c"),
                 input="repeat a 30000 1\n", env={"TAKT_TRACE": 1, "TAKT_TRACE_BUFFER": "4k"})
    report = takt.report()
    assert "No space left" in report["warnings"][0]
    assert_all_accounted_for(takt, report, 30000)


def test_a_trace_without_a_profile_is_explained(takt, build):
    result = takt.execute(build("replay.c"), input="on\nrepeat a 9 1\n", env={"TAKT_TRACE": 1})
    assert "TAKT_OUTPUT" in result.stderr


def test_the_flight_recorder_catches_the_one_slow_step_in_100000(takt, build):
    step = "begin step\nrepeat a 3 100\nBEGIN b\ntick {}\nEND b\nend step\n"
    script = step.format(700) * 39999 + step.format(9000000) + step.format(700) * 60000
    report = takt.record(build("replay.c"), input=script,
                         env={"TAKT_CLOCK": "monotonic", "TAKT_SAVE_SLOW": "step > 1ms"})
    report.assert_clean()
    assert report.calls["step"] == 100000
    assert sum(path.stat().st_size for path in takt.profile.iterdir()) < 1 << 20
    slow = instances(takt, "--from", "39999001ns", "--to", "45ms")["regions"]
    assert [(row["path"][-1], row["total_ns"]) for row in slow] == [
        ("step", 9000300), ("a", 100), ("a", 100), ("a", 100), ("b", 9000000)]
    assert len(instances(takt, "--depth", "1")["regions"]) < 10000


def test_every_call_over_the_threshold_saves_and_none_under_it(replay, takt):
    quiet = "repeat b 1000 10"
    lengths = [500, 999, 5000, 1001, 700, 1000, 3000]
    replay("; ".join(f"repeat a 1 {length}; {quiet}" for length in lengths),
           save_slow="x:1s, a:1us", trace_buffer="4k")
    rows = instances(takt, "--filter", "a")["regions"]
    assert [row["total_ns"] for row in rows] == [5000, 1001, 3000]


def test_a_save_keeps_the_latest_events_of_every_thread(replay, takt):
    replay("thread 1; BEGIN c; repeat d 2000 1; repeat a 1 77; thread 0; repeat b 2000 1; "
           "repeat a 1 88; save; repeat b 2000 1; thread 1; repeat d 2000 1; END c; quit",
           flight_recorder=1, trace_buffer="4k")
    report = instances(takt)
    calls = collections.Counter("/".join(row["path"]) for row in report["regions"])
    assert [row["total_ns"] for row in report["regions"] if row["path"][-1] == "a"] == [77, 88]
    assert 400 < calls["b"] < 700 and 400 < calls["c/d"] < 700
    assert [row["open"] for row in report["regions"] if row["path"] == ["c"]] == [True, True]


@pytest.mark.parametrize("rule", ["step", "step > 5", "> 5ms", "a:1ms,b"])
def test_a_bad_rule_is_refused_before_the_program_starts(takt, rule):
    result = takt("run", "--save-slow", rule, "--", "echo", "ran", status=2)
    assert result.stdout == "" and "NAME > TIME" in result.stderr


@unsanitized("preloads takt into a shell")
def test_takt_run_compresses_what_zstd_can_read_and_force_replaces_it(takt, build):
    require("zstd")
    command = ["sh", "-c", '"$0"; true', build("replay.c")]
    takt.run(*command, flags=["--trace", "--clock=monotonic"], input="repeat a 99999 5\n")
    (packed,) = takt.profile.glob("*.trace*")
    assert packed.suffix == ".zst"
    before = instances(takt)
    assert len(before["regions"]) == 99999
    size = packed.stat().st_size
    takt.execute("zstd", "-d", "--rm", packed)
    assert trace_file(takt).stat().st_size > size
    assert instances(takt) == before
    takt("compress", takt.profile)
    assert [path.name for path in takt.profile.glob("*.trace*")] == [packed.name]
    assert instances(takt) == before
    earlier = set(takt.profile.iterdir())
    takt("run", "-q", "--force", "-o", takt.profile, "--", "true")
    assert earlier & set(takt.profile.iterdir()) == {takt.profile / "takt.run"}


def test_the_trace_of_a_running_process_is_read_and_not_compressed(takt, build):
    env = {"TAKT_OUTPUT": takt.new_profile(), "TAKT_TRACE": 1, "TAKT_TRACE_BUFFER": "4k"}
    with takt.start("stdbuf", "-oL", build("replay.c"),
                    env={**env, "ASAN_OPTIONS": "verify_asan_link_order=0"}) as process:
        process.stdin.write("repeat a 1000 1\nadd x 1\n")
        process.stdin.flush()
        process.stdout.readline()
        takt("compress", takt.profile)
        assert trace_file(takt).exists()
        assert len(instances(takt)["regions"]) == 1000


def test_a_cut_trace_is_read_up_to_its_last_whole_event(replay, takt):
    replay("repeat a 1000 7", trace=1, trace_buffer="4k")
    whole = spans(instances(takt))
    path = trace_file(takt)
    data = path.read_bytes()
    first_block = int.from_bytes(data[4:8], "little")
    for size in [0, 1, 63, 64, 71, 72, 75, 76, 77, 1000, first_block - 1, first_block]:
        path.write_bytes(data[:size])
        report = instances(takt)
        assert "cut or damaged" in report["warnings"][0] and not report["complete"]
        early = [row for row in report["regions"] if row["start_ns"] < 3000 and not row["open"]]
        assert len(early) == max(size - 64, 0) // 12, size
        assert report["regions"][-1]["start_ns"] == whole[-1][1]
    path.unlink()
    assert "missing" in instances(takt)["warnings"][0]


@pytest.mark.parametrize("compressed", [False, True])
def test_damage_to_a_trace_never_crashes_the_reader(takt, build, compressed):
    script = "\n".join(RandomProgram(5, steps=6000).script) + "\n"
    takt.record(build("replay.c"), input=script,
                env={"TAKT_CLOCK": "monotonic", "TAKT_TRACE": 1, "TAKT_TRACE_BUFFER": "4k"})
    if compressed:
        takt("compress", takt.profile)
    chance = random.Random(1)
    warned = 0
    for attempt in range(60):
        copy = shutil.copytree(takt.profile, takt.folder / f"copy{attempt}")
        (path,) = copy.glob("*.trace*")
        data = bytearray(path.read_bytes())
        for _ in range(chance.choice([1, 30])):
            data[chance.randrange(len(data))] ^= chance.randrange(1, 256)
        path.write_bytes(data[:chance.choice([len(data), chance.randrange(len(data))])])
        output = subprocess.run([TAKT, "report", copy, "--instances", "--format=json"],
                                capture_output=True, check=True, timeout=60).stdout
        report = json.loads(output)
        assert all(0 <= row["self_ns"] <= row["total_ns"] for row in report["regions"])
        warned += bool(report["warnings"])
    assert warned >= (58 if compressed else 40)
