"""What the MPI adapter counts, against known answers and against Open MPI's own monitoring."""
import collections
import random
import re
from pathlib import Path

import pytest
from conftest import require, unsanitized
from export_support import timeline_of
from lammps_support import melt
from mpi_support import OPENMPI, each_mpi

UNSAMPLED = ["--sample", "off"]
COUNTERS = [f"{kind}_{unit}" for kind in ("send", "recv", "coll", "rma", "io")
            for unit in ("count", "bytes")]


def counted(row, prefix=""):
    return {name: row["counters"][prefix + name] for name in COUNTERS
            if row["counters"].get(prefix + name)}


def traffic(report):
    return {(pair["from"], pair["to"]): (pair["count"], pair["bytes"])
            for pair in report["traffic"]["pairs"]}


def check_ranks(takt, report, pairs):
    """Compares the pairs, and each rank's totals both by peer and in its counters."""
    assert traffic(report) == pairs
    for rank in report["by_rank"]:
        counters = takt.report("--rank", rank["rank"])["counters"]
        for side, kind in enumerate(("send", "recv")):
            own = [sent for pair, sent in pairs.items() if pair[side] == rank["rank"]]
            for figures in rank, counters:
                assert figures[f"{kind}_count"] == sum(count for count, _ in own)
                assert figures[f"{kind}_bytes"] == sum(size for _, size in own)


def monitoring(takt):
    (takt.folder / "monitoring").mkdir()
    return {"OMPI_MCA_pml": "ob1,monitoring", "OMPI_MCA_pml_monitoring_enable": 2,
            "OMPI_MCA_pml_monitoring_enable_output": 3,
            "OMPI_MCA_pml_monitoring_filename": takt.folder / "monitoring" / "m"}


def monitored(takt):
    """The program's own messages between each pair, as Open MPI counted them."""
    text = "".join(path.read_text() for path in (takt.folder / "monitoring").iterdir())
    return {(int(source), int(to)): (int(count), int(size)) for source, to, size, count
            in re.findall(r"^E\t(\d+)\t(\d+)\t(\d+) bytes\t(\d+) msgs", text, re.MULTILINE)}


@each_mpi
@pytest.mark.parametrize("flags", [[], pytest.param(["--trace"], marks=pytest.mark.slow)], ids=str)
def test_s4_6_bytes_follow_the_rule(takt, build, mpi, flags):
    # ROMIO makes MPI calls of its own, which must not count.
    report = takt.run(*mpi.launch(3), mpi.build(build, "mpi_bytes.c"), flags=UNSAMPLED + flags,
                      env={**mpi.env, "OMPI_MCA_io": "^ompio"})
    report.assert_clean()
    for rank in range(3):
        cases = {row["path"][0]: row for row in takt.report("--rank", rank)["regions"]
                 if len(row["path"]) == 1 and not re.fullmatch(r"MPI_\w+", row["path"][0])}
        assert len(cases) >= 49
        assert ({name: counted(row) for name, row in cases.items()}
                == {name: counted(row, "expected ") for name, row in cases.items()})
    assert counted(report.rows["many at once/MPI_Isend"]) == {"send_count": 60, "send_bytes": 2280}
    assert counted(report.rows["many at once/MPI_Waitall"]) == {"recv_count": 60,
                                                                "recv_bytes": 2280}
    assert report.calls["refused/MPI_Send"] == 12
    assert max(len(row["path"]) for row in report["regions"]) == 2


def write_script(takt, seed, ranks, length):
    """Random messages for mpi_script.c. Returns the traffic of each pair."""
    chance = random.Random(seed)
    pairs = collections.defaultdict(lambda: (0, 0))
    lines = []
    while len(lines) < length:
        comm, (source, to) = chance.randrange(7), chance.sample(range(ranks), 2)
        if (comm == 4 and source and to) or (comm == 6 and (source - to) % 2):
            continue
        size = chance.choice([0, chance.randrange(100), chance.randrange(1 << 16)])
        ways = [chance.randrange(kinds) for kinds in (5, 5, 8, 3)]
        lines.append(" ".join(map(str, [comm, source, to, size, *ways])))
        pairs[source, to] = (pairs[source, to][0] + 1, pairs[source, to][1] + size)
    (takt.folder / "script").write_text("\n".join(lines))
    return dict(pairs)


@each_mpi
@pytest.mark.parametrize("threads", [1, pytest.param(3, marks=pytest.mark.slow)])
def test_random_messages_reach_the_right_world_ranks(takt, build, mpi, threads):
    pairs = write_script(takt, seed=threads, ranks=4, length=400)
    report = takt.run(*mpi.launch(4), mpi.build(build, "mpi_script.c"), "script", threads,
                      flags=UNSAMPLED, env=mpi.env)
    report.assert_clean()
    check_ranks(takt, report, {pair: (count * threads, size * threads)
                               for pair, (count, size) in pairs.items()})


@each_mpi
def test_every_message_is_an_arrow_between_its_two_calls(takt, build, mpi):
    pairs = write_script(takt, seed=7, ranks=3, length=300)
    takt.run(*mpi.launch(3), mpi.build(build, "mpi_script.c"), "script",
             flags=[*UNSAMPLED, "--trace"], env=mpi.env)
    timeline = timeline_of(takt, "chrome")
    rank_of = {id(thread): int(re.search(rb"rank (\d+)", timeline.processes[pid])[1])
               for (pid, _), thread in timeline.threads.items()}
    assert (collections.Counter((rank_of[id(start.thread)], rank_of[id(end.thread)])
                                for start, end in timeline.arrows)
            == {pair: count for pair, (count, _) in pairs.items()})
    for start, end in timeline.arrows:
        assert re.fullmatch(rb"MPI_(\w*[Ss]end|Start)", start.path[0])
        assert re.fullmatch(rb"MPI_(Recv|Mrecv|Wait\w*|Test\w*)", end.path[0])


@each_mpi
@pytest.mark.slow
def test_communicators_with_the_same_members_are_told_apart(takt, build, mpi):
    takt.run(*mpi.launch(2), mpi.build(build, "mpi_script.c"), "backwards",
             flags=[*UNSAMPLED, "--trace"], env=mpi.env)
    arrows = timeline_of(takt, "chrome").arrows
    assert len({start.path for start, _ in arrows}) == len(arrows) == 12
    assert all(start.path[0] == end.path[0] for start, end in arrows)


def check_exchange(report, **more):
    """The calls of mpi_bindings.F90 on two ranks."""
    assert report.calls == {f"MPI_{name}": 2 * count for name, count in dict(
        Init=1, Comm_split=1, Irecv=2, Isend=1, Waitall=1, Send=2, Waitany=1, Allgather=1,
        File_open=1, File_write_all=1, File_close=1, Comm_free=1, Finalize=1, **more).items()}
    assert counted(report) == dict(send_count=4, send_bytes=64, recv_count=4, recv_bytes=64,
                                   coll_count=2, coll_bytes=48, io_count=2, io_bytes=32)
    assert traffic(report) == {(0, 1): (2, 32), (1, 0): (2, 32)}


def fortran(mpi, build, binding, *flags):
    # mpif.h declares many constants that a program does not use, and no interfaces.
    lenient = ["-w", "-fallow-argument-mismatch"] * (binding < 3)
    return mpi.build(build, "mpi_bindings.F90", f"-DBINDING={binding}", *lenient, *flags,
                     link=False)


@each_mpi
@pytest.mark.parametrize("binding", [1, 2, 3], ids=["mpif.h", "mpi", "mpi_f08"])
def test_each_fortran_call_counts_once(takt, build, mpi, binding):
    report = takt.run(*mpi.launch(2), fortran(mpi, build, binding), flags=UNSAMPLED, env=mpi.env)
    report.assert_clean()
    check_exchange(report)
    assert (takt.folder / "written").stat().st_size == 16


@each_mpi
@pytest.mark.slow
def test_fortran_that_is_loaded_after_mpi_has_started(takt, build, mpi):
    shared = "-shared", "-fPIC"
    plugin = mpi.build(build, "mpi_plugin.c", *shared, link=False)
    check_exchange(takt.run(*mpi.launch(2), build("mpi_host.c", link=False), plugin, "begin",
                            fortran(mpi, build, 3, "-DLIBRARY", *shared), "exchange", plugin, "end",
                            flags=UNSAMPLED, env=mpi.env))


@each_mpi
def test_resets_pauses_and_exceptions(takt, build, mpi):
    report = takt.run(mpi.build(build, "mpi_control.cpp"), flags=UNSAMPLED, env=mpi.env)
    report.assert_clean()
    assert report.calls["MPI_Sendrecv"] == 4
    check_ranks(takt, report, {(0, 0): (4, 2 + 8 + 16 + 32)})


@pytest.mark.slow
@unsanitized("LAMMPS is not built with the sanitizer")
@pytest.mark.parametrize("ranks", [2, 4])
def test_lammps_agrees_with_open_mpis_monitoring(takt, ranks):
    report = takt.run(*OPENMPI.launch(ranks), *melt(takt), env={**OPENMPI.env, **monitoring(takt)})
    assert report["complete"] and len(report["by_rank"]) == ranks
    assert all(rank["send_count"] > 1000 for rank in report["by_rank"])
    check_ranks(takt, report, monitored(takt))


@pytest.mark.slow
@unsanitized("hpcc is not built with the sanitizer")
def test_hpcc_still_succeeds(takt):
    require("hpcc")
    example = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
    if not example.is_file():
        pytest.skip("hpcc's example input is not installed")
    lines = example.read_text().splitlines()
    lines[5], lines[10] = "500 Ns", "1 Ps"
    (takt.folder / "hpccinf.txt").write_text("\n".join(lines) + "\n")
    report = takt.run(*OPENMPI.launch(2), "hpcc", env={**OPENMPI.env, "OPENBLAS_NUM_THREADS": 1})
    assert "\nSuccess=1\n" in (takt.folder / "hpccoutf.txt").read_text()
    counters = report["counters"]
    assert counters["send_count"] == counters["recv_count"] > 1000
    assert counters["send_bytes"] == counters["recv_bytes"]
