"""--io: each file's bytes and calls are those that strace sees."""
import collections
import re
import sys
from pathlib import Path

import pytest

from account_support import findings_of
from conftest import TAKT, find_source, require, unsanitized
from mpi_support import OPENMPI

pytestmark = unsanitized("a sanitizer stands before the adapter, and does not run under strace")
CALL = re.compile(r"(?m)^(p?read|p?write|sendfile|copy_file_range)\w*\((.*)\) += (\d+)")


@pytest.fixture
def program(build):
    return build("filing.c", "-O2", "-D_FORTIFY_SOURCE=2", link=False)


def files_of(report):
    return {Path(row["path"]).name: row for row in report["files"] if row["path"].endswith(".dat")}


def check_against_strace(takt, *command, env=None):
    """Both see the very same run. Returns its files."""
    require("strace")
    takt.execute("strace", "-ffyo", "calls", "-s0", "-e", "trace=/read|write|sendfile|copy_file",
                 TAKT, "run", "--io", "-qo", takt.new_profile(), "--", *command, env=env)
    theirs = collections.defaultdict(collections.Counter)
    for trace in takt.folder.glob("calls.*"):
        for call, arguments, size in CALL.findall(trace.read_text()):
            ways = {"sendfile": ["write", "read"], "copy_file_range": ["read", "write"]}.get(
                call, [call.removeprefix("p")])
            for way, path in zip(ways, re.findall(r"\d<([^>]*)>", arguments)):
                theirs[Path(path).name].update({f"{way}s": 1, f"{way}_bytes": int(size)})
    files = files_of(takt.report())
    keys = "reads", "writes", "read_bytes", "write_bytes"
    assert {name: [row[key] for key in keys] for name, row in files.items()} == {
        name: [row[key] for key in keys] for name, row in theirs.items() if name.endswith(".dat")}
    return files


def test_system_calls_and_stdio(takt, program):
    files = check_against_strace(takt, program, "every_way")
    assert len(files) == 7
    calls = files["calls.dat"]
    assert [calls[key] for key in ("opens", "syncs", "seeks", "metadata_calls")] == [1, 1, 1, 2]
    assert {size: count for size, count in calls["write_sizes"].items() if count} == {
        "under_64": 1, "under_512": 1, "under_32k": 1}
    assert calls["bandwidth"] > 0 and calls["total_ns"] >= calls["sync_ns"] > 0


def test_cpp_streams(takt, build):
    assert check_against_strace(takt, build("filing_streams.cpp", link=False))


def test_fortran_units(takt):
    require("gfortran")
    takt.execute("gfortran", "-o", "units", find_source("filing_units.f90"))
    assert len(check_against_strace(takt, "./units")) == 2


def test_python(takt):
    code = ("import shutil\nwith open('text.dat', 'w') as f: f.writelines(map(str, range(99999)))\n"
            "shutil.copy('text.dat', 'copy.dat'); open('copy.dat').read()")
    assert len(check_against_strace(takt, sys.executable, "-c", code)) == 2


@pytest.mark.slow
@pytest.mark.parametrize("component", ["ompio", "romio321"])
def test_parallel_hdf5(takt, build, component):
    flags = takt.execute("pkg-config", "--cflags", "--libs", "hdf5-openmpi", status=None).stdout
    if not flags:
        pytest.skip("HDF5 for Open MPI is not installed")
    program = OPENMPI.build(build, "filing_ranks.c", "-DWITH_HDF5", *flags.split(), link=False)
    files = check_against_strace(takt, *OPENMPI.launch(2), program,
                                 env={**OPENMPI.env, "OMPI_MCA_io": component})
    assert files["grid.dat"]["ranks"] == [0, 1] and files["grid.dat"]["write_bytes"] > 1.6e6


def test_files_past_the_limit_are_merged_by_folder(takt, program):
    report = takt.run(program, "many_files", 50, flags=["--io", "--max-files=10"])
    written = {row["path"].rpartition("/out/")[2]: row["write_bytes"] for row in report["files"]
               if row["write_bytes"]}
    assert len(written) <= 11 and sum(written.values()) == 50_000 and written[""] >= 40_000


@pytest.mark.parametrize("words, kinds, name", [
    (["tiny_writes"], {"tiny_io"}, "tiny.dat"), (["syncs"], {"syncs"}, "synced.dat"),
    (["many_files", 50000], {"opens"}, "/out/"), (["large_writes"], set(), "")])
def test_findings(takt, program, words, kinds, name):
    findings = findings_of(takt.run(program, *words, flags=["--io"]))
    assert kinds == set(findings) & {"tiny_io", "syncs", "opens", "one_writer"}
    assert all(name in findings[kind]["text"] for kind in kinds)


def test_one_rank_writes_while_the_others_wait(takt, build):
    report = takt.run(*OPENMPI.launch(2), OPENMPI.build(build, "filing_ranks.c", link=False),
                      flags=["--io"], env=OPENMPI.env)
    assert findings_of(report)["one_writer"]["ranks"] == [0]
    assert files_of(report)["grid.dat"]["ranks"] == [0, 1]
