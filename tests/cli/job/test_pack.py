"""The packs that hold a job's finished processes."""
import itertools
import json
import random
import resource
import shlex
import shutil
import signal
import struct
import tarfile

import pytest

from conftest import TAKT, require, unsanitized
from job_support import PACK, files, meddler, record_ranks, task

PEAK_RESIDENT_AT = 616


@pytest.fixture
def program(build):
    return build("job_cases.c")


@pytest.fixture
def loose(takt, program):
    """Two traced ranks, with their traces compressed or not, and nothing packed."""
    record_ranks(takt, program, 2, "calls", 500, TAKT_TRACE=1, TAKT_TRACE_BUFFER="4k")
    assert len(files(takt.profile)) == 5
    return takt.profile


def everything(takt, profile, **options):
    return json.loads(takt("report", profile, "--instances", "--format", "json", **options).stdout)


def test_tar_gives_back_the_files(takt, program):
    require("tar")
    before = record_ranks(takt, program, 3, TAKT_PACK_RANKS=0)
    contents = {path.name: path.read_bytes() for path in takt.profile.glob("*.proc")}
    takt("compress", takt.profile)
    assert files(takt.profile) == sorted([PACK, "takt.run"]) and takt.report() == before
    assert takt.execute("tar", "-xf", PACK, cwd=takt.profile).stderr == ""
    assert takt.report() == before
    (takt.profile / PACK).unlink()
    assert takt.report() == before and len(contents) == 3
    for name, content in contents.items():
        assert (takt.profile / name).read_bytes().rstrip(b"\0") == content.rstrip(b"\0")


def test_a_rank_packs_its_children_its_earlier_programs_and_its_last_calls(takt, build, program):
    report = record_ranks(takt, program, 2, "multiplies", **meddler(build))
    report.assert_clean()
    assert files(takt.profile) == sorted([PACK, "takt.run"]) and report["processes"] == 6
    assert [report.calls[name] for name in ("before", "child", "path 999", "work", "late")] == [
        2, 2, 2, 4, 2]


def test_a_name_that_is_used_again_hides_no_process(takt, program):
    record_ranks(takt, program, 2, only=[0])
    with tarfile.open(takt.profile / PACK) as pack:
        (name,) = pack.getnames()
    takt.execute(program, "calls", 2,
                 env={"TAKT_OUTPUT": takt.profile, "TAKT_PACK_RANKS": 0, **task(1, 2)})
    next(takt.profile.glob("*.proc")).rename(takt.profile / name)
    assert takt.report().calls == {"work": 3}
    takt("compress", takt.profile)
    assert takt.report().calls == {"work": 3} and len(files(takt.profile)) == 2


def test_a_packer_that_is_killed_at_any_step_loses_nothing(takt, build, loose):
    expected = everything(takt, loose)
    for step in itertools.count(1):
        copy = shutil.copytree(loose, takt.folder / f"copy{step}")
        status = takt("compress", copy, env=meddler(build, KILL_AT=step), status=None).returncode
        assert everything(takt, copy) == expected, step
        takt("compress", copy)
        assert files(copy) == sorted([PACK, "takt.run"]), step
        assert everything(takt, copy) == expected, step
        if status != -signal.SIGKILL:
            break
    assert status == 0 and step > 12


def test_a_reader_that_a_packer_overtakes_at_any_step_misses_nothing(takt, build, loose):
    expected = everything(takt, loose)
    for step in itertools.count(1):
        copy = shutil.copytree(loose, takt.folder / f"copy{step}")
        env = meddler(build, RUN_AT=step, RUN=shlex.join([str(TAKT), "compress", str(copy)]))
        assert everything(takt, copy, env=env) == expected, step
        if PACK not in files(copy):
            break
    assert step > 10


def test_a_pack_that_cannot_grow_leaves_the_rest_loose(takt, program):
    before = record_ranks(takt, program, 8, TAKT_PACK_RANKS=0)
    result = takt("compress", takt.profile, status=2,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40000, 40000)))
    assert "File too large" in result.stderr and takt.report() == before
    takt("compress", takt.profile)
    assert len(files(takt.profile)) == 2 and takt.report() == before


def test_a_cut_or_damaged_pack_is_read_as_far_as_it_goes(takt, program):
    record_ranks(takt, program, 3)
    path = takt.profile / PACK
    content = path.read_bytes()
    with tarfile.open(path) as pack:
        second, third = pack.getmembers()[1:]
    for size, calls in (third.offset_data + 100, 3), (third.offset + 1, 3), (second.offset, 1):
        path.write_bytes(content[:size])
        report = takt.report()
        assert (report["complete"], report.calls) == (False, {"work": calls})
        assert third.name in " ".join(report["warnings"])
    chance = random.Random(3)
    for _ in range(20):
        damaged = bytearray(content)
        damaged[second.offset + chance.randrange(148)] ^= 1 << chance.randrange(8)
        path.write_bytes(damaged)
        report = takt.report()
        assert report.calls == {"work": 1} and "damaged" in report["warnings"][0]
    takt.execute(program, "calls", 2, env={"TAKT_OUTPUT": takt.profile, **task(1, 3)})
    assert path.read_bytes() == damaged and takt.report().calls == {"work": 3}


@unsanitized("its shadow memory counts too", only="thread")
@pytest.mark.parametrize("end", [[], ["killed"]], ids=["ended", "killed"])
def test_a_process_keeps_its_own_peak_of_memory(takt, program, end):
    def peak(mebibytes):
        takt.record(program, "swells", mebibytes, *end, status=-signal.SIGKILL if end else 0)
        (file,) = takt.profile.glob("*.proc")
        return struct.unpack_from("<Q", file.read_bytes(), PEAK_RESIDENT_AT)[0] >> 20

    # Until its exec the child is a copy of this process, whose memory must not count.
    ballast = bytearray(b"x") * (100 << 20)
    assert 0 < peak(1) < 50 and 64 <= peak(64) < len(ballast) >> 20
