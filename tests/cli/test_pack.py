"""`takt pack`: a whole profile as one small file."""
import os
import random
import shutil
import signal
import tarfile

import pytest

from conftest import require, unsanitized
from job_support import record_ranks
from report_play import KILL, SIMULATION, begin, count, end, play, refusal, region, thread

VIEWS = [["report"], ["report", "--format", "json", "--threads"], ["report", "--rank", 1],
         ["export", "--format", "folded"]]
TIMELINES = [["report", "--instances", "--format", "json"], ["export", "--format", "chrome"]]


def outputs(takt, profile, views):
    results = [takt(verb, profile, *flags) for verb, *flags in views]
    return [(result.stdout, result.stderr) for result in results]


@pytest.fixture
def varied(takt, build):
    play(takt, build, SIMULATION + region("long", 10**10) * 3 + end("stray"),
         thread("worker", region("work", 5, count("n", 1)), begin("open")))
    return takt.profile


def test_every_command_reads_it_as_it_does_the_folder(takt, varied):
    takt("pack", varied, "-o", "base")
    expected = outputs(takt, varied, VIEWS)
    shutil.rmtree(varied)
    assert outputs(takt, "base", VIEWS) == expected
    assert (takt.folder / "base").stat().st_size < 2048
    takt("pack", "base", "-o", "again")
    assert (takt.folder / "again").read_bytes() == (takt.folder / "base").read_bytes()


@pytest.mark.parametrize("compressed", [False, True])
def test_the_trace_is_kept_only_on_request(takt, build, compressed):
    record_ranks(takt, build("job_cases.c"), 2, "calls", 999, TAKT_TRACE=1, TAKT_TRACE_BUFFER="4k")
    if compressed:
        takt("compress", takt.profile)
    takt("pack", "--trace", "-o", "with")
    takt("pack", "-o", "without")
    assert outputs(takt, "with", TIMELINES) == outputs(takt, takt.profile, TIMELINES)
    assert takt.report(profile="without") == takt.report()
    assert "trace" in refusal(takt, "export", "without", "--format", "chrome")


@unsanitized("the program is to be sampled as it is")
@pytest.mark.parametrize("stored", [True, False])
def test_the_symbols_outlive_the_program(takt, build, stored):
    program = shutil.copy(build("sample_plain.c", "-g", link=False), takt.folder)
    before = takt.run(program)
    assert "inlined_inner" in [function["name"] for function in before["functions"]]
    if not stored:
        (takt.profile / "takt.symbols").unlink()
    takt("pack", "-o", "base")
    os.unlink(program)
    assert takt.report(profile="base") == before


def test_a_partial_profile_stays_partial(takt, build):
    play(takt, build, region("a", 1), region("b", 1) + begin("c") + KILL,
         status=128 + signal.SIGKILL)
    min(takt.profile.glob("*.proc")).unlink()
    assert "warning" in takt("pack", "-o", "base").stderr
    assert takt.report(profile="base") == takt.report()


def test_it_is_a_tar_archive_under_zstd(takt, varied):
    require("zstd")
    takt("pack", "-o", "base.tar.zst")
    takt.execute("zstd", "-d", "base.tar.zst")
    with tarfile.open(takt.folder / "base.tar") as archive:
        archive.extractall(takt.folder / "back")
    assert takt.report(profile="back") == takt.report(profile="base.tar") == takt.report()


def test_a_cut_or_damaged_file_is_refused(takt, varied):
    takt("pack", "-o", "base")
    content = (takt.folder / "base").read_bytes()
    expected = takt("report", "base").stdout
    chance = random.Random(4)
    for size in 0, 3, 4, len(content) - 1, *chance.sample(range(len(content)), 10):
        (takt.folder / "bad").write_bytes(content[:size])
        assert "'bad'" in refusal(takt, "report", "bad")
    for at in chance.sample(range(len(content)), 30):
        damaged = bytearray(content)
        damaged[at] ^= 4
        (takt.folder / "bad").write_bytes(damaged)
        result = takt("report", "bad", status=None)
        assert (result.returncode, result.stdout) in [(2, ""), (0, expected)]


def test_mistakes(takt, varied):
    assert "-o FILE" in refusal(takt, "pack")
    assert "trace" in refusal(takt, "pack", "--trace", "-o", "base")
    assert "No space" in refusal(takt, "pack", "-o", "/dev/full")
    takt("pack", "-o", "base")
    assert "packed already" in refusal(takt, "compress", "base")
