"""MPI's call sites, their waiting and its causes, against the programs' own timers."""
import collections
import re
from pathlib import Path

import pytest

from account_support import assert_adds_up, findings_of, in_the_program, time_in
from conftest import find_source, unsanitized
from mpi_support import OPENMPI, each_mpi

pytestmark = in_the_program
both_compilers = pytest.mark.parametrize("compiler", ["gcc", pytest.param(
    "clang", marks=unsanitized("clang's sanitizer runtime cannot share a process with gcc's"))])
PLANTED_NS = 10 * 60e6  # What one rank waits for one delay of mpi_delays.c, over all its rounds.


def line_of(source, mark):
    [number] = [number for number, line in enumerate(source.read_text().splitlines(), 1)
                if re.search(rf"(/\*|!) {mark}\b", line)]
    return number


def summed(report, key):
    return sum(site[key] for site in report["mpi_sites"]
               if site["call"] not in ("MPI_Init", "MPI_Finalize"))


@each_mpi
@pytest.mark.parametrize("language", ["c", "c++", "77", "90", "2008"])
def test_each_site_has_its_exact_figures(takt, build, mpi, language, tmp_path):
    source = find_source("mpi_sites.F90" if language.isdigit() else "mpi_sites.c")
    flags = [f"-DBINDINGS={language}", "-w", "-O0"] if language.isdigit() else []
    if language == "c++":
        (tmp_path / "mpi_sites.cpp").write_text(source.read_text())
        source = tmp_path / "mpi_sites.cpp"
    program = mpi.build(build, str(source), "-g", *flags, link=False)
    report = takt.run(*mpi.launch(2), program, env=mpi.env,
                      flags=["--sample=off"] * (language == "c"))
    assert {(site["call"], Path(site["file"]).name, site["line"]): (site["calls"], site["bytes"])
            for site in report["mpi_sites"] if site["function"].startswith("exchange")} == {
        (call, source.name, line_of(source, mark)): figures for call, mark, figures in [
            ("MPI_Allreduce", "first", (12, 96)), ("MPI_Allreduce", "second", (20, 320)),
            ("MPI_Send", "send", (2, 80)), ("MPI_Recv", "receive", (2, 80))]}
    times = collections.Counter()
    for site in report["mpi_sites"]:
        times[site["call"]] += site["total_ns"]
        assert site["wait_ns"] + site["transfer_ns"] + site["io_ns"] == site["total_ns"]
        assert site["wait_ns"] == sum(site[f"{kind}_ns"] for kind in (
            "late_sender", "late_receiver", "collective_wait"))
    assert times == pytest.approx({path: row["total_ns"] for path, row in report.rows.items()},
                                  abs=20)


def test_sites_keep_their_names_once_the_program_is_gone(takt, build, tmp_path):
    program = tmp_path / "app"
    program.write_bytes(OPENMPI.build(build, "mpi_sites.c", "-g", link=False).read_bytes())
    program.chmod(0o755)
    before = takt.run(*OPENMPI.launch(2), program, env=OPENMPI.env, flags=["--sample=off"])
    program.unlink()
    assert takt.report()["mpi_sites"] == before["mpi_sites"]
    assert "MPI_Send at mpi_sites.c:" in takt("report", takt.profile, "--table", "mpi_sites").stdout
    alone = takt.report("--rank", 1)["mpi_sites"]
    assert alone and all(site["wait_ns"] is None for site in alone)


def delayed(takt, build, mpi, pattern, ranks, **env):
    program = mpi.build(build, "mpi_delays.c", "-g", link=False)
    return takt.run(*mpi.launch(ranks), program, pattern, env={**mpi.env, **env})


def caused_by(report, function):
    """For each list of ranks, the waiting for the paths through a function."""
    sums = collections.Counter()
    for cause in report["wait_causes"]:
        sums[tuple(cause["ranks"])] += cause["caused_ns"] * (function in cause["path"])
    return +sums


# The ranks, the kind of waiting, and for each cause its ranks and how many ranks wait for it.
PATTERNS = {
    "slow_rank": (3, "collective_wait", {"extra_work": ((2,), 2)}),
    "by_turns": (2, "collective_wait", {"extra_work": ((0,), 1), "other_work": ((1,), 1)}),
    "same_code": (2, "collective_wait", {"extra_work": ((0, 1), 2)}),
    "chain": (4, "late_sender", {"extra_work": ((0,), 3)}),
    "late_receiver": (2, "late_receiver", {"extra_work": ((1,), 1)}),
    "halves": (4, "collective_wait", {"extra_work": ((3,), 1)}),
    "nonblocking": (3, "late_sender", {"extra_work": ((1,), 2)}),
    "nonblocking_sum": (2, "collective_wait", {"extra_work": ((1,), 1)}),
}


@each_mpi
@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_planted_delay_gets_its_waiting_and_its_cause(takt, build, mpi, pattern):
    ranks, kind, causes = PATTERNS[pattern]
    report = delayed(takt, build, mpi, pattern, ranks)
    assert_adds_up(report)
    # The messages are tiny, so all the time in the calls is waiting.
    own_ns = sum(1000 * int(line.split()[1]) for line in takt.process.stdout.splitlines())
    sites = [site for site in report["mpi_sites"]
             if site["function"] != "run" and site["calls"] >= 10 or site["line"] == last_barrier()]
    assert sum(site["wait_ns"] for site in sites) == pytest.approx(own_ns, rel=0.15)
    assert summed(report, f"{kind}_ns") > summed(report, "wait_ns") / 2
    for function, (culprits, waiters) in causes.items():
        [(found, ns)] = caused_by(report, function).most_common(1)
        assert found == culprits and ns > 0.7 * waiters * PLANTED_NS
    first = report["wait_causes"][0]
    assert any(function in first["path"] for function in causes)
    assert any(finding["kind"] == "slow_rank" and finding["ranks"] == first["ranks"]
               for finding in report["findings"])
    assert "hang" not in findings_of(report) and "thread_stacks" not in report


def test_a_slow_start_does_not_hide_ranks_that_are_late_by_turns(takt, build):
    program = OPENMPI.build(build, "mpi_delays.c", "-g", link=False)
    report = takt.run("sh", "-c", 'sleep 4; exec "$@"', "sh", *OPENMPI.launch(2), program,
                      "by_turns", env=OPENMPI.env)
    assert "usleep" in findings_of(report)["slow_rank"]["path"]


def last_barrier():
    lines = find_source("mpi_delays.c").read_text().splitlines()
    return lines.index("    TIMED(MPI_Barrier(MPI_COMM_WORLD));") + 1


def test_the_first_screen_names_work_that_others_wait_for(takt, build):
    report = delayed(takt, build, OPENMPI, "slow_rank", 2, SPIN=1)
    assert (1,) in caused_by(report, "extra_work")
    text = takt("report", takt.profile).stdout
    assert re.search(r"wait for rank 1 while it is in .*extra_work.*in MPI_Allreduce at mpi_delays",
                     " ".join(text.split()))
    assert "waiting in MPI ~" in text
    assert "slowest" not in takt("report", takt.profile, "--fold", 0).stdout


@each_mpi
@pytest.mark.slow
def test_large_messages_are_transfer_and_nobodys_fault(takt, build, mpi):
    report = delayed(takt, build, mpi, "large", 2)
    [site] = [site for site in report["mpi_sites"] if site["call"] == "MPI_Sendrecv"]
    # A rank that waits for a CPU does hold the other up.
    ready_ns = report["account"]["states"]["ready"]
    assert site["wait_ns"] < 0.3 * site["total_ns"] + 2 * ready_ns
    assert sum(cause["caused_ns"] for cause in report["wait_causes"]) <= 2 * ready_ns


@each_mpi
def test_mpi_io_is_not_waiting(takt, build, mpi):
    sites = [site for site in delayed(takt, build, mpi, "file", 2)["mpi_sites"]
             if site["call"].startswith("MPI_File")]
    assert len(sites) == 3 and sum(site["total_ns"] for site in sites) > 0.9 * PLANTED_NS
    assert all(site["io_ns"] == site["total_ns"] and not site["wait_ns"] for site in sites)


def test_the_tree_divides_a_layer_over_mpi_among_its_callers(takt, build):
    report = delayed(takt, build, OPENMPI, "layered", 2, OMPI_MCA_mpi_yield_when_idle=0)
    assert [site["calls"] for site in report["mpi_sites"] if site["function"] == "synchronise"
            ] == [40]
    first, second = (time_in(report, caller, "mpi") for caller in ("first_caller", "second_caller"))
    assert first > 1.3 * second > 0


def own_figures(takt):
    """Of each rank of omp_delays.c: its runtime, its useful time and its time at barriers."""
    return [[1000 * int(word) for word in line.split()]
            for line in takt.process.stdout.splitlines()]


@both_compilers
def test_an_uneven_loop_names_the_thread_and_its_code(takt, build, compiler):
    report = takt.run(build("omp_delays.c", "-fopenmp", "-g", compiler=compiler, link=False),
                      "uneven", 50, env={"OMP_WAIT_POLICY": "passive"})
    [(_, _, waited_ns)] = own_figures(takt)
    cause = report["wait_causes"][0]
    assert (cause["kind"], cause["threads"]) == ("openmp", [1]) and "heavy_cell" in cause["path"]
    assert sum(cause["caused_ns"] for cause in report["wait_causes"]) == pytest.approx(
        waited_ns, rel=0.15)
    assert "heavy_cell" in findings_of(report)["idle_threads"]["path"]


@both_compilers
def test_idle_threads_are_not_useful(takt, build, compiler):
    report = takt.run(build("omp_delays.c", "-fopenmp", compiler=compiler, link=False), "uneven",
                      2000, env={"OMP_WAIT_POLICY": "passive"})
    [(runtime_ns, useful_ns, waited_ns)] = own_figures(takt)
    balance = report["balance"]
    assert (balance["ranks"], balance["threads"], balance["load_balance"]) == (0, 2, None)
    assert balance["parallel_efficiency"] == pytest.approx(50 * useful_ns / runtime_ns, abs=4)
    assert balance["construct_efficiency"] == pytest.approx(
        100 * useful_ns / (useful_ns + waited_ns), abs=4)
    assert balance["openmp_efficiency"] == pytest.approx(
        balance["serial_efficiency"] * balance["construct_efficiency"] / 100)


@each_mpi
def test_hybrid_efficiency_is_the_product_of_its_parts(takt, build, mpi):
    program = mpi.build(build, "omp_delays.c", "-fopenmp", "-DWITH_MPI", link=False)
    balance = takt.run(*mpi.launch(2), program, "uneven", 500,
                       env={**mpi.env, "OMP_WAIT_POLICY": "passive"})["balance"]
    runtimes, usefuls, _ = zip(*own_figures(takt))
    assert balance["parallel_efficiency"] == pytest.approx(25 * sum(usefuls) / max(runtimes), abs=4)
    assert balance["parallel_efficiency"] == pytest.approx(
        balance["mpi_efficiency"] * balance["openmp_efficiency"] / 100)
    assert balance["mpi_efficiency"] == pytest.approx(
        balance["load_balance"] * balance["comm_efficiency"] / 100, abs=0.01)
