"""Reports on real MPI jobs. Their clock is made up, so every figure is known exactly."""
import json

import pytest

from conftest import CHECKOUT, PREFIX, TAKT, Report
from fortran_support import fortran_flags
from mpi_support import OPENMPI, each_mpi
from report_play import MS, text

EXAMPLES = CHECKOUT / "examples"
CLOCK = {"TAKT_CLOCK": "monotonic", "TAKT_SAMPLE": "off"}


def program_of(build, mpi, language="c"):
    clock = build("mpi_clock.c", "-c", "-fPIC", link=False, compiler=mpi.tool("mpicc"))
    flags = fortran_flags() if language == "f90" else ()
    return mpi.build(build, f"mpi_imbalance.{language}", clock, "-rdynamic", *flags)


def run(takt, mpi, ranks, *command):
    return takt.run(*mpi.launch(ranks), *command, env={**mpi.env, **CLOCK})


def read(takt, name):
    return Report(json.loads((takt.folder / name).read_text()))


def assert_imbalance(report, ranks):
    """Five steps of 80 ms, in which rank 2 works for 79 and the others for 19."""
    useful = [5 * MS * (79 if rank == 2 else 19) for rank in range(ranks)]
    average = sum(useful) / ranks
    assert report["ranks"] == ranks
    assert report["balance"] == pytest.approx({
        "ranks": ranks, "busiest_rank": 2, "nearly_as_busy": 0, "runtime_ns": 400 * MS,
        "useful_max_ns": 395 * MS, "useful_avg_ns": average, "load_balance": average / 3.95 / MS,
        "comm_efficiency": 98.75, "parallel_efficiency": average / 4 / MS,
        "mpi_share": 100 - average / 4 / MS, "estimated": False})
    assert [(rank["useful_ns"], rank["mpi_ns"]) for rank in report["by_rank"]] == [
        (ns, 400 * MS - ns) for ns in useful]
    sweep_ms = (350 + 50 * (ranks - 1)) / ranks
    assert report["largest_excess"] == {"rank": 2, "path": ["step", "sweep"], "self_ns": 350 * MS,
                                        "self_avg_ns": pytest.approx(sweep_ms * MS),
                                        "estimated": False}
    sweep, step = (report.rows[path]["across_ranks"] for path in ("step/sweep", "step"))
    assert [sweep[key] for key in ("t_min", "t_avg", "t_max", "slowest", "imbalance", "ranks")
            ] == pytest.approx([0.05, sweep_ms / 1000, 0.35, 2, 35000 / sweep_ms - 100, ranks])
    assert [step[key] for key in ("imbalance", "load_balance", "comm_efficiency", "mpi_time_ns")
            ] == pytest.approx([0, average / 3.95 / MS, 98.75, 400 * MS * ranks - sum(useful)])
    assert report["traffic"] == {
        "count": 5 * ranks, "bytes": 250 * ranks * (ranks + 1), "pairs_left_out": 0,
        "pairs": [{"from": rank, "to": (rank + 1) % ranks, "count": 5, "bytes": 500 * (rank + 1)}
                  for rank in reversed(range(ranks))]}


@each_mpi
@pytest.mark.parametrize("language", ["c", "f90"])
@pytest.mark.parametrize("takt_first", [True, False], ids=["takt-mpirun", "mpirun-takt"])
def test_a_known_imbalance(takt, build, mpi, language, takt_first):
    own = [TAKT, "run", "-o", takt.new_profile(), "--"]
    words = own + mpi.launch(4) if takt_first else mpi.launch(4) + own
    shown = takt.execute(*words, program_of(build, mpi, language), "imbalanced",
                         env={**mpi.env, **CLOCK, "LC_ALL": "C"}).stderr
    report = takt.report()
    report.assert_clean()
    assert_imbalance(report, 4)
    assert shown.count("holds the others up") == 1
    assert shown.splitlines()[3:6] == [
        "* Rank 2 holds the others up: it is outside MPI for 395 ms against an average of 170 ms, "
        "with its", "  largest excess in step > sweep (225 ms at stake).", ""]
    assert ("\nload balance 43.0%, communication efficiency 98.8%; 57.5% of the time is in MPI\n"
            in shown)
    alone = takt.report("--rank", 1)
    assert (alone["by_rank"][0]["mpi_ns"], alone["traffic"]["pairs"]) == (
        305 * MS, [{"from": 1, "to": 2, "count": 5, "bytes": 1000}])


@pytest.mark.parametrize("first, second, latency, expected", [
    ((50, 50), (50, 50), 5, []),
    ((50, 50), (50, 50), 100, [("mpi_wait", 102 * MS, ["MPI_Wait"])]),
    ((80, 10), (20, 100), 0, [("uneven_region", 40 * MS, ["second"])]),
], ids=["healthy", "waiting", "slow-by-turns"])
def test_findings(takt, build, first, second, latency, expected):
    report = run(takt, OPENMPI, 2, program_of(build, OPENMPI), "two_stages", *first, *second,
                 latency)
    found = [(each["kind"], each["at_stake_ns"], each["path"]) for each in report["findings"]]
    assert found == expected


@pytest.mark.slow
@each_mpi
def test_64_ranks(takt, build, mpi):
    report = run(takt, mpi, 64, program_of(build, mpi), "warmed_up")
    report.assert_clean()
    assert_imbalance(read(takt, "world.json"), 64)
    assert report["balance"]["busiest_rank"] == 2
    # A busy machine adds findings, and more ranks add nothing.
    assert len([line for part in text(takt).split("\n\n")
                if "at stake" not in " ".join(part.split())
                for line in part.splitlines()]) < 35


def test_a_reset_starts_afresh_and_peak_memory_is_by_rank(takt, build):
    on_disk = run(takt, OPENMPI, 3, program_of(build, OPENMPI), "warmed_up")
    for report in on_disk, read(takt, "world.json"):
        assert_imbalance(report, 3)
        peaks = [rank["peak_resident_bytes"] for rank in report["by_rank"]]
        assert peaks[1] > 64 << 20 and peaks[1] > max(peaks[0], peaks[2]) + (32 << 20)
    assert on_disk.calls["(report)"] == 3


@each_mpi
def test_s4_16_collective_reports(takt, build, mpi):
    on_disk = run(takt, mpi, 4, program_of(build, mpi), "collective")
    world = read(takt, "world.json")
    assert_imbalance(world, 4)
    assert on_disk["counters"] == world["counters"] and on_disk["traffic"] == world["traffic"]
    assert set(on_disk.rows) - set(world.rows) == {"(report)", "MPI_Finalize"}

    # Its ranks 0 and 1 are the world's 3 and 2.
    upper = read(takt, "upper.json")
    assert (upper["ranks"], upper.rows["step/sweep"]["across_ranks"]["slowest"]) == (2, 1)
    assert (upper["traffic"]["pairs"], upper["traffic"]["pairs_left_out"]) == (
        [{"from": 1, "to": 0, "count": 5, "bytes": 1500}], 1)
    assert read(takt, "lower.json")["balance"]["load_balance"] == 100
    assert read(takt, "self.json").rows["step/sweep"]["total_ns"] == 50 * MS


@each_mpi
def test_s4_20_regions_that_synchronise_with_no_adapter(takt, build, mpi):
    result = takt.execute(*mpi.launch(4), program_of(build, mpi), "synchronised",
                          env={**mpi.env, **CLOCK})
    report = Report(json.loads(result.stdout))
    assert report.calls == {"early": 4, "outer": 3, "outer/(sync)": 3, "outer/together": 3,
                            "outer/together/alone": 3}
    assert [(report.rows[path]["min_ns"], report.rows[path]["max_ns"])
            for path in ("outer", "outer/(sync)", "outer/together")] == [
        (36 * MS, 36 * MS), (11 * MS, 31 * MS), (5 * MS, 5 * MS)]
    assert "balance" not in report


@each_mpi
@pytest.mark.parametrize("language", ["c", "c++"])
def test_the_header_is_strict_and_compiles_away(takt, mpi, language):
    (takt.folder / "user").write_text("""
        #include <takt/mpi.h>
        int use(char **text, double *value);
        int use(char **text, double *value) {
            TAKT_MPI_SCOPE(MPI_COMM_WORLD, "a");
            takt_mpi_begin(MPI_COMM_WORLD, "b");
            return takt_mpi_print(MPI_COMM_WORLD, stdout, NULL) +
                   takt_mpi_write(MPI_COMM_WORLD, "r", NULL) +
                   takt_mpi_string(MPI_COMM_WORLD, text, NULL) +
                   takt_mpi_metric_value(MPI_COMM_WORLD, "a", "t", value);
        }""")
    command = [mpi.tool("mpicc"), "-x", language, "-std=c99" if language == "c" else "-std=c++11",
               "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror", "-DOMPI_SKIP_MPICXX",
               "-DMPICH_SKIP_MPICXX", f"-I{PREFIX / 'include'}", "-c", "user", "-o", "user.o"]
    takt.execute(*command)
    called = takt.execute("nm", "-u", "user.o").stdout.split()
    assert "PMPI_Comm_dup" in called and not any(name.startswith("MPI_") for name in called)
    takt.execute(*command, "-DTAKT_DISABLE")
    called = takt.execute("nm", "-u", "user.o").stdout
    assert "takt" not in called and "MPI_" not in called


@pytest.mark.slow
def test_the_example(takt, build):
    program = OPENMPI.build(build, EXAMPLES / "uneven.c")
    shown = takt.execute(*OPENMPI.launch(3), program, env=OPENMPI.env).stdout
    assert shown.startswith("216816 primes below 3000000\n")
    row = next(line.split() for line in shown.splitlines() if line.startswith("count_primes"))
    assert (row[1], row[-1]) == ("3,000", "3")
