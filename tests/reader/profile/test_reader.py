"""Profiles that are cut short, damaged, incomplete, moved, or still being written."""
import json
import os
import random
import re
import shutil
import struct

import pytest

from conftest import TAKT
from report_play import (SIMULATION, WAIT, begin, command, count, end, play, refusal, region,
                         thread, tick)

HEADER_SIZE = 1024
VIEWS = [["--format", "json", "--threads"], ["--format", "csv", "--flat"], ["--threads"],
         ["--format", "json", "--flat", "--columns", "p50,t_avg,thread_max(share)"]]


@pytest.fixture
def whole(takt, build):
    """A profile with every kind of record."""
    return play(takt, build, SIMULATION + region("long", 10**10) * 3 + end("stray")
                + thread("worker", region("work", 5, count("n", 1)), begin("open")))


def process_file(takt):
    return next(takt.profile.glob("*.proc"))


def data_size(content):
    return struct.unpack_from("<Q", content, 16)[0]


def test_process_file_cut_anywhere(takt, whole):
    file = process_file(takt)
    content = file.read_bytes()
    size = data_size(content)
    used = len(content[:size].rstrip(b"\0"))
    rng = random.Random(1)
    # Between chunks lies unused room, in which one cut is like another.
    offsets = {at for at in range(0, used + 64, 64) if any(content[max(at - 1024, 0):at + 64])}
    offsets |= {*range(1, 17), *rng.sample(range(used), 40), size - 1}
    later = whole.calls
    for offset in sorted((at for at in offsets if at < size), reverse=True):
        os.truncate(file, offset)
        report = takt.report()
        assert not report["complete"], offset
        assert any(file.name in warning for warning in report["warnings"]), offset
        assert offset < used + 64 or report.calls == whole.calls
        found = {path: calls for path, calls in report.calls.items() if "(name lost)" not in path}
        assert found.items() <= later.items(), offset
        later = found


def test_run_file_cut_anywhere(takt, whole):
    file = takt.profile / "takt.run"
    for offset in HEADER_SIZE + 127, HEADER_SIZE + 1, *range(HEADER_SIZE - 64, -1, -64):
        os.truncate(file, offset)
        report = takt.report()
        assert (report["complete"], report.calls) == (False, whole.calls)


@pytest.mark.parametrize("pattern, rounds", [("*.proc", 500), ("takt.run", 60)])
def test_random_damage(takt, whole, pattern, rounds):
    file = next(takt.profile.glob(pattern))
    content = file.read_bytes()
    places = [at for at in range(0, len(content), 4) if any(content[at & ~15:(at | 15) + 1])]
    rng = random.Random(2)
    statuses = set()
    for attempt in range(rounds):
        damaged = bytearray(content)
        for at in rng.sample(places, rng.choice([1, 1, 2, 4])):
            value = rng.choice([0, rng.randrange(12), 64, 2**31 - 1, 2**31, 2**32 - 1,
                                rng.getrandbits(32)])
            struct.pack_into("<I", damaged, at, value)
        file.write_bytes(damaged)
        view = VIEWS[attempt % len(VIEWS)]
        result = takt("report", takt.profile, *view, status=None)
        statuses.add(result.returncode)
        assert result.returncode in (0, 2), (attempt, result.stderr)
        assert "\x1b" not in result.stdout + result.stderr
        if result.returncode == 2:
            named = re.search(rf"{re.escape(file.name)}' .*at byte (\d+)", result.stderr)
            assert named and int(named[1]) < len(content), (attempt, result.stderr)
        elif "json" in view:
            json.loads(result.stdout, parse_constant=pytest.fail)
    assert statuses == {0, 2}


def test_damage_is_placed_exactly(takt, whole):
    file = process_file(takt)
    content = bytearray(file.read_bytes())
    record = content.index(b"sweep\0") & ~63
    struct.pack_into("<I", content, record + 4, 65)
    file.write_bytes(content)
    assert f"{file.name}' is damaged at byte {record}:" in refusal(takt, "report")


@pytest.mark.parametrize("pattern", ["*.proc", "takt.run"])
def test_newer_version(takt, whole, pattern):
    file = next(takt.profile.glob(pattern))
    with file.open("r+b") as stream:
        stream.seek(8)
        stream.write(struct.pack("<I", 99))
    assert f"{file.name}' has format version 99" in refusal(takt, "report")


def test_missing_files(takt, build):
    play(takt, build, region("a", 1), region("a", 1), region("a", 1))
    lost = process_file(takt)
    lost.unlink()
    report = takt.report()
    assert (report["complete"], report.calls) == (False, {"a": 2})
    assert lost.name in report["warnings"][0]
    (takt.profile / "takt.run").unlink()
    report = takt.report()
    assert (report["complete"], report.calls) == (False, {"a": 2})
    assert "takt.run" in report["warnings"][0]


def test_things_that_are_no_profile(takt, whole):
    (takt.folder / "empty").mkdir()
    assert "'nowhere': No such file" in refusal(takt, "report", "nowhere")
    assert "a profile is a folder" in refusal(takt, "report", process_file(takt))
    assert "'empty' is not a takt profile" in refusal(takt, "report", "empty")
    odd = takt.profile / "odd.proc"
    for make, remove in (os.mkfifo, os.unlink), (os.mkdir, os.rmdir):
        make(odd)
        assert "odd.proc" in refusal(takt, "report", takt.profile)
        remove(odd)


def test_moved_profile_outlives_its_binary(takt, build):
    built = build("report_waits.c", "-finstrument-functions", link=False)
    program = shutil.copy(built, takt.folder)
    before = takt.run(program, input="")
    assert before.calls == {"main": 1, "main/wait_for_input": 1}
    os.unlink(program)
    (takt.folder / "far away").mkdir()
    moved = takt.profile.rename(takt.folder / "far away" / "another name")
    assert takt.report(profile=f"{moved}/") == before


def test_running_process(takt, build):
    words = command(takt, build, region("done", 5) + begin("busy") + tick(5) + WAIT + end("busy"))
    with takt.start(TAKT, "run", "-q", "--clock", "monotonic", "-o", takt.new_profile(), "--",
                    *words) as process:
        assert process.stdout.readline() == "waiting\n"
        report = takt.report()
        assert (report["complete"], report.calls) == (False, {"done": 1, "busy": 0})
        assert report.open == {"busy"} and "still running" in report["warnings"][0]
        process.communicate("\n")
    takt.report().assert_clean()


def test_reading_beside_threads_that_record(takt, build):
    env = {"TAKT_OUTPUT": takt.new_profile()}
    with takt.start(build("report_api.c"), "record_until_input", env=env) as process:
        assert process.stdout.readline() == "recording\n"
        earlier = {}
        for _ in range(10):
            calls = takt.report().calls
            assert all(calls[path] >= before for path, before in earlier.items())
            earlier = calls
        process.communicate("")
    assert process.returncode == 0
