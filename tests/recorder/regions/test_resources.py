"""Flat memory, and counted drops when the disk or a limit is reached."""
import resource

import pytest

from conftest import TAKT, require, unsanitized

SHADOWED = unsanitized("a sanitizer's own memory would be measured")


@pytest.fixture
def program(build):
    return build("volume.c")


def limit(kind, value):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (value, value))}


# Samples take room of their own, the more the slower the machine.
UNSAMPLED = ["--sample", "off"]


def size_on_disk(takt):
    return sum(file.stat().st_size for file in takt.profile.iterdir())


@SHADOWED
@pytest.mark.parametrize("calls", [3_000_000, pytest.param(100_000_000, marks=pytest.mark.slow)])
def test_memory_stays_flat_under_a_cap(takt, program, calls):
    report = takt.record(program, "calls", calls, **limit(resource.RLIMIT_AS, 32 << 20))
    report.assert_clean()
    assert (report.calls, report["counters"]["n"]) == ({"call": calls}, calls)
    assert int(takt.process.stdout) < 512 << 10
    assert size_on_disk(takt) < 128 << 10


@SHADOWED
@pytest.mark.parametrize("paths", [8200, 20000])
def test_a_path_takes_under_2_kb(takt, program, paths):
    """Three calls give each path its histogram. At 8200 paths the tables have just doubled."""
    report = takt.run(program, "names", paths, 3, flags=UNSAMPLED)
    report.assert_clean()
    assert all(report.calls[f"all/name {i}"] == 3 for i in range(paths))
    assert int(takt.process.stdout) < 2000 * paths
    assert size_on_disk(takt) < 2000 * paths


@pytest.mark.parametrize("names, cap, flags", [
    (300_000, 1000, ["--max-paths", 1000]),
    pytest.param(3_000_000, 1_000_000, [], marks=pytest.mark.slow),
])
def test_names_from_one_buffer_are_distinct_up_to_the_cap(takt, program, names, cap, flags):
    report = takt.run(program, "names", names, 1, flags=[*UNSAMPLED, *flags])
    kept = cap - 2
    assert report.calls == {"all": 1, "all/call": 2000, "all/(other)": names - kept,
                            **{f"all/name {i}": 1 for i in range(kept)}}
    assert report.errors == {"too_many_paths": names - kept}
    assert "TAKT_MAX_PATHS" in report["warnings"][0]
    assert size_on_disk(takt) < 300 * cap


def assert_drops_are_counted(report, names):
    """Known paths go on being recorded, and each call of a new one is recorded or counted."""
    assert (report.calls["all"], report.calls["all/call"]) == (1, 2000)
    recorded = sum(calls for path, calls in report.calls.items() if "name" in path)
    assert 0 < recorded < 3 * names
    assert recorded + report.errors["no_space"] == 3 * names
    assert report.errors.keys() <= {"no_space", "no_histogram", "samples_dropped"}
    assert report["warnings"] and not report["complete"]


def test_a_file_size_limit_raises_no_signal(takt, program):
    report = takt.record(program, "names", 5000, 3, **limit(resource.RLIMIT_FSIZE, 300_000))
    assert_drops_are_counted(report, 5000)
    assert "too large" in " ".join(report["warnings"])


@SHADOWED
def test_running_out_of_memory_drops_calls_and_no_more(takt, program):
    report = takt.record(program, "names", 100_000, 3, **limit(resource.RLIMIT_AS, 32 << 20))
    assert_drops_are_counted(report, 100_000)


@pytest.mark.parametrize("size", [2000, 0])
def test_no_room_even_to_start_is_one_message(takt, program, size):
    result = takt.execute(program, "calls", 2000, env={"TAKT_OUTPUT": "p.takt"},
                          **limit(resource.RLIMIT_FSIZE, size))
    [message] = result.stderr.splitlines()
    assert "p.takt" in message and "too large" in message


def on_small_disk(takt, size, *command):
    """Runs `takt run` with its profile on a private file system, and reports on a copy."""
    require("unshare")
    (takt.folder / "disk").mkdir()
    mount = f"mount -t tmpfs -o size={size} none disk"
    probe = takt.execute("unshare", "-rm", "sh", "-c", mount, status=None)
    if probe.returncode:
        pytest.skip(f"cannot mount a small file system: {probe.stderr.strip()}")
    takt.process = takt.execute("unshare", "-rm", "sh", "-c",
                                f'{mount} && "$@" && cp -r disk/p.takt .', "sh",
                                TAKT, "run", "-o", "disk/p.takt", "--no-report", "--", *command)
    return takt.report(profile="p.takt")


def test_a_full_disk_raises_no_signal(takt, program):
    report = on_small_disk(takt, "300k", program, "names", 5000, 3)
    assert_drops_are_counted(report, 5000)
    assert "No space" in " ".join(report["warnings"])


def test_a_process_that_finds_the_disk_full_is_reported_missing(takt, program):
    report = on_small_disk(takt, "16k", program, "calls", 2000)
    assert "No space" in takt.process.stderr
    assert (report["complete"], report.calls) == (False, {})
