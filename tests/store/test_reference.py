"""Every release's reference profiles open whole, with the figures that the release gave."""
import io
import json
import re
import shutil
import struct
import subprocess
import tarfile

import pytest

from conftest import TAKT, require, unsanitized
from released import CHECKOUT, RELEASES, names, profiles

PROFILES = [profile for release in RELEASES for profile in profiles.within(release / "profiles")]
FIRST = RELEASES[0] / "profiles"


@pytest.fixture(autouse=True, scope="module")
def needs_zstd():
    trial = subprocess.run([TAKT, "report", FIRST / "packed.tar.zst"], capture_output=True)
    if b"without zstd" in trial.stderr:
        pytest.skip("takt was built without zstd")


each_profile = pytest.mark.parametrize(
    "profile", PROFILES, ids=lambda path: f"{path.parents[1].name}-{profiles.name_of(path)}")


@each_profile
def test_the_figures_are_the_same(takt, profile):
    kept = json.loads(profile.with_name(f"{profiles.name_of(profile)}.json").read_text())
    assert list(profiles.differences(kept, profiles.figures(takt, profile))) == []


@each_profile
def test_the_reports_for_people_open_too(takt, profile):
    report = takt.report(profile=profile)
    name = (report["regions"] or report["tree"])[0]["path"][0]
    for form in "text", "html":
        assert name.strip("<>") in takt("report", profile, "--format", form).stdout


def test_the_kept_figures_are_those_that_the_runs_were_made_to_have(takt):
    report = takt.report(profile=FIRST / "regions.takt")
    row = report.rows["solve/a"]
    assert (row["calls"], row["total_ns"], row["max_ns"]) == (70003, 70000 * 100 + 21000, 7000)
    assert report.rows["solve/b"]["total_ns"] == 18 * 10**9
    assert report.rows["solve/part"]["total_ns"] == 1000
    assert report["counters"] == {"flop": 4000000005, "cells": -7}
    assert "discarded" not in report.rows and report.open == {"solve", "abandoned"}
    assert any("'stray'" in warning for warning in report["warnings"])
    assert takt.report(profile=FIRST / "tasks.takt")["tasks"]["critical_path_ns"] == 100 + 350
    assert takt.report(profile=FIRST / "ranks.takt")["balance"]["useful_max_ns"] == 395 * 10**6
    broken = takt.report(profile=FIRST / "broken.takt")
    assert (broken["missing_ranks"], broken["killed_ranks"]) == (
        [{"first": 1, "last": 1}], [{"first": 2, "last": 2}])
    inner = takt.report(profile=FIRST / "budget.takt").rows["all/outer/inner"]
    assert inner["timed_calls"] < inner["calls"] == 2 * 20000 * 3 and inner["total_estimated"]
    functions = takt.report(profile=FIRST / "samples.takt")["functions"]
    assert (functions[0]["name"], functions[0]["callers"][0]["name"]) == (
        "spin", "mesh::refine(long)")


@pytest.mark.parametrize("now, found", [
    ({"a": [{"n": 1, "new": 0}], "x": 0.1 + 1e-13, "more": 1}, []),
    ({"a": [{"n": 2}], "x": 0.1}, ["/a/0/n was 1 and is 2"]),
    ({"a": [{"n": True}], "x": 0.1}, ["/a/0/n was 1 and is True"]),
    ({"a": [], "x": 0.1001}, ["/a was [{'n': 1}] and is []", "/x was 0.1 and is 0.1001"]),
    ({"a": [{"m": 1}], "x": None}, ["/a/0/n is gone", "/x was 0.1 and is None"])])
def test_the_comparison_lets_only_new_keys_pass(now, found):
    assert list(profiles.differences({"a": [{"n": 1}], "x": 0.1}, now)) == found


def test_one_changed_tick_is_noticed(takt):
    copy = shutil.copytree(FIRST / "regions.takt", takt.folder / "regions.takt")
    (file,) = copy.glob("*.proc")
    file.write_bytes(file.read_bytes().replace(struct.pack("<Q", 7021000),
                                               struct.pack("<Q", 7021001)))
    kept = json.loads((FIRST / "regions.json").read_text())
    assert any(line.endswith("total_ns was 7021000 and is 7021001")
               for line in profiles.differences(kept, profiles.figures(takt, copy)))


def files_of(name, data):
    """A file's name and bytes, and those of all that is compressed or archived in it."""
    yield name, data
    if name.endswith(".zst"):
        require("zstd")
        plain = subprocess.run(["zstd", "-dc"], input=data, capture_output=True, check=True).stdout
        yield from files_of(name.removesuffix(".zst"), plain)
    elif name.endswith(".tar"):
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            for member in archive:
                yield from files_of(member.name, archive.extractfile(member).read())


@pytest.fixture(scope="module")
def files():
    return [item for release in RELEASES for file in sorted(release.rglob("*")) if file.is_file()
            for item in files_of(file.name, file.read_bytes())]


def records_in(data, at, end):
    while at < end:
        kind, size = struct.unpack_from("<II", data, at)
        yield kind, data[at:at + size]
        at += size


def events_in(block):
    """As docs/format.md has them."""
    used = struct.unpack_from("<I", block, 8)[0]
    words = list(struct.unpack_from(f"<{max(used - 64, 0) // 4}I", block, 64))
    while words:
        if words.pop(0) & 1:
            continue
        tag, rest = divmod(words.pop(0), 1 << 28)
        yield "TAG", tag
        if tag == 15:
            yield "EXTENSION", rest >> 16
        del words[:{3: 2, 4: 4, 15: rest & 0xffff}.get(tag, 0)]


def kinds_in(name, data):
    if name.endswith(".trace"):
        for kind, block in records_in(data, 0, len(data)):
            yield from [("RECORD", kind), *events_in(block)]
    if not name.endswith((".proc", ".watch")):
        return
    for kind, chunk in records_in(data, 1024, struct.unpack_from("<Q", data, 16)[0]):
        yield "RECORD", kind
        for kind, record in records_in(chunk, 64, struct.unpack_from("<I", chunk, 8)[0]):
            yield "RECORD", kind
            if kind == 3:
                yield "NODE", record[20]
            if kind == 0x100:
                yield from events_in(record)


# Kinds that are newer than the latest release. released/runs.py writes them for the next.
UNRELEASED = set()


def test_every_kind_of_record_node_and_event_is_in_some_profile(takt, files):
    headers = sorted((CHECKOUT / "src" / "store").glob("*.h"))
    defined = {name for header in headers for name in re.findall(
        r"(?m)^    ((?:RECORD|NODE|TAG|EXTENSION)_[A-Z_]+)\b", header.read_text())}
    defined -= {"RECORD_UNIT", "TAG_SHIFT", "EXTENSION_SHIFT"}
    values = names.probe(takt, [f'"{name} %d\\n", {name}' for name in sorted(defined)],
                         "-D_GNU_SOURCE", f"-I{CHECKOUT}/src",
                         *(f"-include{header}" for header in headers))
    present = {kind for file in files for kind in kinds_in(*file)}
    assert len(values) > 40
    assert {name for name, value in map(str.split, values)
            if (name.partition("_")[0], int(value)) not in present} == UNRELEASED


def test_the_records_name_no_place_but_the_made_up_one_and_the_systems_libraries(files):
    for name, data in files:
        paths = set(re.findall(rb"(?<![ -!#-&(-~])/[a-z]{3,}/[!#-&(-~]+", data))
        assert [path for path in paths if not re.match(
            rb"/(srv/example|source|usr/s?bin|usr/share/zoneinfo|(usr/)?lib(64)?)(/|$)",
            path)] == [], name
        assert b"vdso" not in data, "a sample fell in the kernel's own library: record again"
        if name.endswith((".proc", ".watch")):
            assert name.partition("-")[0] in ("example", "alpha", "beta")


@unsanitized("the leak checker cannot work under strace")
def test_the_samples_have_names_without_any_binary(takt):
    require("strace")
    for name in "samples.takt", "killed.takt", "uneven.takt", "packed.tar.zst":
        calls = takt.execute("strace", "-e", "trace=%file", TAKT, "report", FIRST / name).stderr
        assert str(FIRST / name) in calls
        assert not re.search(r'/srv/example|libdw|\.build-id', calls)
