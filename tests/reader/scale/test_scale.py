"""Scaling studies, against known times and the programs' own timers."""
import csv
import io
import json
import random
import re
import shutil
import statistics

import pytest

from account_support import in_the_program
from conftest import TAKT, require, unsanitized
from html_support import browser_fixture  # noqa: F401
from lammps_support import melt
from mpi_support import MPICH, OPENMPI
from report_play import KILL, MS, command, refusal, region


def study(takt, *words):
    return json.loads(takt("scale", *words, "--format", "json").stdout)


@pytest.fixture
def record(takt, build):
    """Records a run that takes so many milliseconds of a made-up clock, with these labels."""
    def run(ms, labels, extra="", status=0):
        takt.record(*command(takt, build, region("main", ms * MS) + extra), status=status,
                    env={"TAKT_META": labels, "TAKT_CLOCK": "monotonic"})
        return takt.profile
    return run


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("weak", [False, True])
def test_any_order_gives_the_medians_of_the_repeats(takt, record, seed, weak):
    chance = random.Random(seed)
    sizes = sorted(chance.sample(range(1, 200), 4))
    times = {size: chance.sample(range(100, 900), chance.choice([1, 3])) for size in sizes}
    paths = [record(ms, f"gpus={size},repeat=r{ms},solver=cg") for size in sizes
             for ms in times[size]]
    runs = study(takt, *chance.sample(paths, len(paths)), f"--weak={weak:d}")["runs"]
    base = statistics.median(times[sizes[0]])
    for run, size in zip(runs, sizes, strict=True):
        median, growth = statistics.median(times[size]), size / sizes[0]
        efficiency = base / median / (1 if weak else growth)
        assert (run["size"], run["wall_ns"], run["repeats"], run["slowest_ns"]) == (
            size, median * MS, len(times[size]), max(times[size]) * MS)
        assert (run["efficiency"], run["speedup"]) == pytest.approx(
            (100 * efficiency, growth * efficiency))
        assert (run["meta"]["solver"], "repeat" in run["meta"]) == ("cg", len(times[size]) == 1)


def test_the_formats_agree(takt, record):
    paths = record(800, "n=1k,who=</script>"), record(500, "n=2e3")
    runs = study(takt, *paths)["runs"]
    rows = csv.DictReader(io.StringIO(takt("scale", *paths, "--format", "csv").stdout))
    assert [(float(row["size"]), float(row["efficiency"])) for row in rows] == [
        (run["size"], run["efficiency"]) for run in runs] == [(1000, 100), (2000, 80)]
    assert "2000 1 1 1 500 ms 1.60 80.0%" in " ".join(takt("scale", *paths).stdout.split())
    takt("scale", *paths, "-o", "study.html")
    block = re.search(r'id="report">(.*?)</script>', (takt.folder / "study.html").read_text(), re.S)
    assert json.loads(block[1])["runs"] == runs


@pytest.mark.parametrize("labels, flags, sentence", [
    (["n=1"], [], "two sizes or more"),
    (["n=1", "n=1"], [], "every run has the same size"),
    (["n=1,m=1", "n=2,m=2"], [], "differ in both 'm' and 'n'"),
    (["n=1", "m=2"], ["--by", "n"], "has no label 'n'"),
    (["n=1", "n=large"], ["--by", "n"], "the label 'n' is 'large'"),
    (["n=1", "n=0"], [], "a size is a number above 0"),
    (["n=1", "n=2"], ["lost"], "'lost'"),
])
def test_runs_that_cannot_be_compared_get_a_sentence(takt, record, labels, flags, sentence):
    assert sentence in refusal(takt, "scale", *(record(100, own) for own in labels), *flags)


def test_a_partial_profile_is_left_out(takt, record):
    whole = record(100, "n=1"), record(60, "n=2")
    killed = record(5, "n=4", extra=KILL, status=-9)
    result = study(takt, *whole, killed)
    assert len(result["runs"]) == 2 and "is left out: it is a partial" in result["warnings"][0]
    assert "partial profile" in refusal(takt, "scale", whole[0], killed)


@in_the_program
def test_two_programs_are_no_study(takt):
    paths = []
    for size, program in enumerate([["sleep", "0.1"], ["tail", "-n1", "/etc/passwd"]], 1):
        takt.run(*program, flags=["--meta", f"n={size}"])
        paths.append(takt.profile)
    assert "is a run of sleep, and" in refusal(takt, "scale", *paths)
    assert len(study(takt, *paths, "--any-program")["runs"]) == 2


@in_the_program
@pytest.mark.parametrize("plant, column, name, state", [
    ("serial", 0, "serial_part", "sleep"), ("uneven", 1, "MPI_Allreduce", None)])
def test_a_planted_loss_comes_first(takt, build, plant, column, name, state):
    program = MPICH.build(build, "scaled.c", "-g", link=False)
    paths, own_ns = [], {}
    for ranks in 2, 4, 1:
        takt.run(*MPICH.launch(ranks), program, plant, env=MPICH.env)
        paths.append(takt.profile)
        own_ns[ranks] = 1000 * statistics.fmean(
            int(line.split()[column]) for line in takt.process.stdout.splitlines())
    result = study(takt, *paths)
    runs, first = result["runs"], result["losses"][0]
    assert [(run["ranks"], run["threads"]) for run in runs] == [(1, 1), (2, 1), (4, 1)]
    assert name in first["path"]
    assert first["share"] == pytest.approx(
        100 * (own_ns[4] - own_ns[1] / 4) / runs[2]["wall_ns"], rel=0.1)
    # Ranks that spin in MPI on fewer cores are often waiting for one of those.
    assert first["state"] in ([state] if state else ["mpi", "ready"])
    balance = takt.report(profile=paths[1])["balance"]
    assert runs[2]["load_balance"] == balance["load_balance"]
    if plant == "uneven":
        assert "parallel_part" in first["awaited"]
        assert runs[2]["load_balance"] == pytest.approx(100 / 3, rel=0.1)


@in_the_program
@pytest.mark.parametrize("flags", [(), ("-fopenmp",)], ids=["pthreads", "openmp"])
def test_threads_are_a_size_too(takt, build, flags):
    paths = []
    for threads in 1, 4:
        takt.run(build("scaled_threads.c", "-g", *flags, link=False), threads,
                 env={"OMP_WAIT_POLICY": "passive"})
        paths.append(takt.profile)
    result = study(takt, *paths)
    assert (result["by"], [run["threads"] for run in result["runs"]]) == ("threads", [1, 4])
    if flags:
        assert "serial_part" in result["losses"][0]["path"]


def lammps_table(output):
    """The average rank's seconds in each section."""
    return {name: float(seconds) for name, seconds in
            re.findall(r"(?m)^(Pair|Neigh|Comm) +\| \S+ +\| (\S+)", output)}


@pytest.mark.slow
@in_the_program
def test_lammps_agrees_with_its_own_tables(takt):
    paths, tables = [], []
    for ranks in 1, 2:
        takt.run(*OPENMPI.launch(ranks), *melt(takt, 3000), env=OPENMPI.env,
                 flags=["--sample-rate", 1000])
        paths.append(takt.profile)
        tables.append(lammps_table(takt.process.stdout))
    result = study(takt, *paths)
    for section, pattern in {"Pair": r"Pair\w+::compute", "Neigh": "Neighbor::(build|decide)",
                             "Comm": r"Comm\w+::(forward|reverse|exchange|borders)"}.items():
        own = 100e9 * (tables[1][section] - tables[0][section] / 2) / result["runs"][1]["wall_ns"]
        found = sum(loss["share"] for loss in result["losses"]
                    if re.search(pattern, "/".join(loss["path"])))
        print(f"{section}: {found:.1f} points, and by LAMMPS {own:.1f}")
        assert found == pytest.approx(max(own, 0), abs=4), section


@unsanitized("a sanitizer keeps freed memory")
def test_100_profiles_take_the_memory_of_one(takt, build):
    require("time")
    paths = []
    for size in 1, 2:
        takt.run(*command(takt, build, "".join(region(f"r{i}", MS) for i in range(3000))),
                 flags=["--meta", f"n={size}", "--clock=monotonic", "--sample=off"])
        paths += [shutil.copytree(takt.profile, takt.folder / f"{size}-{i}") for i in range(50)]

    def kib(*words):
        return int(takt.execute("time", "-f%M", TAKT, *words, "-o", "out").stderr)

    assert kib("scale", *paths) < 2 * kib("report", paths[-1])


@pytest.mark.slow
@unsanitized("the page is the same in every build")
def test_the_page_plots_each_size(takt, record, browser):
    takt("scale", record(800, "n=1"), record(500, "n=2"), record(400, "n=4"), "-o", "study.html")
    browser.open((takt.folder / "study.html").as_uri(), "light")
    assert browser.evaluate(
        "[...document.querySelectorAll('.series1 title')].map((each) => each.textContent)") == [
        f"{name}: {value} at n = {size}"
        for name, values in (("measured", (1, 1.6, 2)), ("overall", (100, 80, 50)))
        for size, value in zip((1, 2, 4), values)]
    assert [row["speed-up"] for row in browser.rows("runs")] == ["1", "1.6", "2"]
