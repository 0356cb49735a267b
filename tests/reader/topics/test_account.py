"""The one tree, the first screen, and the account's findings."""
import csv
import gzip
import io
import json
import re

import pytest

from account_support import (assert_adds_up, findings_of, in_the_program, parts_of, plain_reads,
                             time_in, tree_of)
from conftest import Takt, unsanitized
from lammps_support import melt
from mpi_support import OPENMPI, each_mpi

pytestmark = in_the_program
unchanged_frames = unsanitized("a sanitizer adds frames of its own")

PLUMBING = re.compile(r"^(_start|__libc|start_thread|clone|takt_|GOMP_|gomp_|__kmp|opal_|ompi_|PMPI"
                      r"|run_member|\(lib(takt|gomp|omp|mpi))|_omp_fn\.\d+$|omp_outlined")


@pytest.fixture(scope="module")
def states(build):
    return build("account_states.c", "-O2", "-g", link=False)


@pytest.fixture(scope="module")
def marked(tmp_path_factory, build):
    takt = Takt(tmp_path_factory.mktemp("marked"))
    takt.whole = takt.run(build("tree_hybrid.c", "-fopenmp", "-g"), "regions")
    return takt


def without_places(report):
    return {re.sub(r"(omp parallel) [^/]*", r"\1", path): row
            for path, row in tree_of(report).items()}


def assert_no_plumbing(report):
    assert not [row["path"] for row in report["tree"]
                if row["kind"] != "openmp" and PLUMBING.search(row["path"][-1])]


def on_cpu(row):
    return row["states"]["user"] + row["states"]["kernel"]


def about_ms(ms):
    return pytest.approx(ms * 1e6, rel=0.2, abs=20e6)


@unchanged_frames
def test_a_region_stands_under_the_function_that_opened_it(marked):
    tree = tree_of(marked.whole)
    assert_adds_up(marked.whole)
    assert_no_plumbing(marked.whole)
    assert {path: (row["kind"], row["calls"]) for path, row in tree.items() if row["calls"]} == {
        "main/regions/solve/step": ("region", 5),
        "main/regions/solve/step/pause": ("region", 5),
        "main/regions/tiny": ("region", 1),
        "main/regions/hand_over/shared": ("region", 1),
        "main/regions/hand_over/shared/help/handed": ("region", 1)}
    assert on_cpu(tree["main/regions/sweep"]) == about_ms(200)
    assert on_cpu(tree["main/regions/solve/step/sweep"]) == about_ms(200)
    assert on_cpu(tree["main/regions/hand_over/shared/help/handed/sweep"]) == about_ms(100)
    assert tree["main/regions/solve/step/pause/usleep"]["states"]["sleep"] > 50e6
    assert tree["main/regions/sweep"]["calls"] is None


@unchanged_frames
def test_an_option_shows_the_plumbing(marked):
    report = marked.report("--internals")
    assert_adds_up(report)
    assert report["account"] == marked.whole["account"]
    assert time_in(report, "_start") >= time_in(report, "main") > 0


def test_the_first_screen_has_the_regions_and_the_time_outside_them(marked):
    text = marked("report", marked.profile, env={"LC_ALL": "C"}).stdout
    whole = marked.whole["account"]["thread_time_ns"]
    shares = {name: float(share) for name, share in re.findall(
        r"(?m)^(step|\(outside regions\)) .*?([\d.]+)%", text[text.index("\nregion "):])}
    assert shares == pytest.approx({
        "step": 100 * marked.whole.rows["step"]["total_ns"] / whole,
        "(outside regions)": 100 - 100 * marked.whole["time_in_regions_ns"] / whole}, abs=0.06)
    assert re.search(r"(?m)^region +calls .* p99", text)
    assert text.index("computing ") < text.index("\npath ") < text.index("\nregion ")
    rows = csv.DictReader(io.StringIO(marked("report", marked.profile, "--format", "csv").stdout))
    assert {row["path"]: float(row["share"]) for row in rows}["step"] == pytest.approx(
        100 * marked.whole.rows["step"]["total_ns"] / marked.whole["time_in_regions_ns"], abs=1e-3)


@unchanged_frames
def test_an_instrumented_function_has_one_row_with_its_calls(takt, build):
    report = takt.run(build("account_states.c", "-g", "-finstrument-functions", link=False),
                      "by_turns", 20)
    tree = tree_of(report)
    assert_adds_up(report)
    for name in "brief_work", "brief_poll", "brief_rest":
        assert (tree[f"main/by_turns/{name}"]["kind"], tree[f"main/by_turns/{name}"]["calls"]) == (
            "function", 20)
    assert tree["main/by_turns/brief_poll/poll"]["states"]["io"] > 90e6


@unchanged_frames
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("policy", ["active", "passive"])
def test_workers_stand_under_the_construct_that_started_them(takt, build, compiler, policy):
    report = takt.run(build("tree_hybrid.c", "-fopenmp", "-g", compiler=compiler), "constructs",
                      env={"OMP_WAIT_POLICY": policy, "KMP_USE_YIELD": 0})
    assert_adds_up(report)
    assert_no_plumbing(report)
    tree = without_places(report)
    construct = "main/constructs/first_caller/uneven/omp parallel"
    assert (tree[construct]["kind"], tree[construct]["calls"]) == ("openmp", 2)
    assert on_cpu(tree[f"{construct}/sweep"]) == about_ms(400)
    waits = tree[f"{construct}/omp barrier"]
    assert waits["states"]["openmp"] + waits["states"]["ready"] == waits["total_ns"] > 150e6
    idle = tree["(between OpenMP constructs)"]
    assert idle["total_ns"] > 500e6 and not on_cpu(idle) and not idle["states"]["lock"]
    serial = findings_of(report)["serial"]
    assert "write_results" in serial["path"]
    assert serial["at_stake_ns"] == about_ms(350)


def assert_no_time_counts_twice(report):
    assert sum(row["total_ns"] for row in report["regions"] if len(row["path"]) == 1
               ) == pytest.approx(report["time_in_regions_ns"], rel=1e-3)


@unchanged_frames
def test_nested_constructs_count_once(takt, build):
    report = takt.run(build("tree_hybrid.c", "-fopenmp", "-g"), "nested",
                      env={"OMP_WAIT_POLICY": "passive"})
    assert_adds_up(report)
    assert_no_time_counts_twice(report)
    inner = without_places(report)["main/nested/omp parallel/omp parallel"]
    assert inner["calls"] == 4
    assert on_cpu(inner) == about_ms(240)


@unchanged_frames
@each_mpi
def test_an_mpi_call_is_a_leaf_under_its_caller_everywhere(takt, build, mpi):
    program = mpi.build(build, "tree_hybrid.c", "-fopenmp", "-g", "-DWITH_MPI")
    report = takt.run(*mpi.launch(2), program, "hybrid", env=mpi.env)
    assert_adds_up(report)
    assert_no_plumbing(report)
    assert_no_time_counts_twice(report)
    tree = without_places(report)
    barrier = tree["main/hybrid/omp parallel/exchange/MPI_Barrier"]
    assert (barrier["kind"], barrier["calls"]) == ("mpi", 12)
    assert barrier["self_ns"] == barrier["states"]["mpi"] + barrier["states"]["ready"]
    assert barrier["total_ns"] == pytest.approx(report.rows["MPI_Barrier"]["total_ns"], rel=0.2)
    assert tree["main/hybrid/omp parallel/checkpoint"]["states"]["sleep"] == about_ms(600)

    text = takt("report", takt.profile).stdout
    assert len(text.splitlines()) <= 40 and max(map(len, text.splitlines()[1:])) <= 100
    assert "checkpoint" in text and "\nregion " not in text and "No MPI call" not in text
    path = ";".join(barrier["path"])
    folded = takt("export", takt.profile, "--format", "folded").stdout
    assert f"{path} {barrier['self_ns']}" in folded.splitlines()
    sampled = takt("export", takt.profile, "--format", "folded", "--samples").stdout
    assert ";exchange;MPI_Barrier" in sampled
    # Kernel time that no tick has found has no stack, and so no caller.
    assert not re.search(r"(?m)^MPI_(?!\w+;\(kernel\) )|;takt_", sampled)
    takt("export", takt.profile, "--format", "pprof", "-o", "tree.pb.gz")
    assert b"checkpoint" in gzip.decompress((takt.folder / "tree.pb.gz").read_bytes())
    assert "checkpoint" in takt("top", takt.profile).stdout
    compared = json.loads(takt("diff", takt.profile, takt.profile, "--format", "json").stdout)
    assert {"/".join(row["path"]): row["after"] for row in compared["tree"]} == {
        path: row["total_ns"] for path, row in tree_of(report).items()}


@pytest.mark.parametrize("part, kind, words", [
    ("read_input", "io", "input.fifo"), ("rest", "sleep", "Sleeping"),
    pytest.param("read_zeros", "kernel", "kernel", marks=plain_reads)])
def test_a_finding_names_the_row_that_has_its_stake(takt, states, part, kind, words):
    report = takt.run(states, f"only_{part}", 0.5)
    [finding] = report["findings"]
    assert finding["kind"] == kind and part in finding["path"] and words in finding["text"]
    assert finding["at_stake_ns"] == tree_of(report)["/".join(finding["path"])]["states"][kind]
    truth = parts_of(takt.process.stdout)[part]
    assert finding["at_stake_ns"] == pytest.approx(truth.cpu + truth.blocked, rel=0.15)


def test_a_program_that_only_computes_has_no_finding(takt, states):
    assert takt.run(states, "has_helpers", 0.3, 2)["findings"] == []


@each_mpi
def test_ranks_that_never_call_mpi_are_pointed_out(takt, states, mpi):
    note = "No MPI call was recorded"
    assert note in takt("run", "--", *mpi.launch(2), states, "only_compute", 0.1,
                        env=mpi.env).stderr
    assert note not in takt("run", "--", states, "only_compute", 0.1).stderr


def test_a_lock_comes_with_its_busiest_callers(takt, states):
    finding = findings_of(takt.run(states, "contends", 0.6))["lock"]
    assert "often" in finding["path"]
    assert re.search(r"busiest callers: often \(\d+%\), seldom \(\d+%\)", finding["text"])


def test_a_serial_stretch_is_found_among_threads(takt, states):
    finding = findings_of(takt.run(states, "is_serial", 0.8))["serial"]
    assert "set_up_alone" in finding["path"]
    assert finding["at_stake_ns"] == about_ms(400)


@unchanged_frames
def test_a_stripped_program_is_one_line_with_a_cure(takt, build):
    report = takt.run(build("account_states.c", "-s", link=False), "only_compute", 0.3)
    library = report["libraries"][0]
    assert library["name"] == "account_states"
    assert library["unnamed_ns"] > 0.8 * report["account"]["thread_time_ns"]
    assert report["tree"][0]["path"] == ["(account_states)"]
    assert "account_states has no symbols" in takt("report", takt.profile).stdout


def test_the_cost_in_the_footer_is_measured(takt, states):
    def cost_of(*flags):
        takt.run(states, "only_compute", 0.3, flags=flags)
        figure, unit, samples = re.search(r"measured cost: ([\d.]+) (ms|us) to take ([\d,]+) s",
                                          takt("report", takt.profile).stdout).groups()
        return float(figure) * {"ms": 1e6, "us": 1e3}[unit] / int(samples.replace(",", ""))

    assert len({cost_of(), cost_of("--sample-rate", 50), cost_of("--sample-rate", 5000)}) == 3


def test_what_was_not_measured_is_absent(takt, states):
    report = takt.run(states, "only_rest", 0.05, flags=["--sample", "off"])
    assert not {"account", "tree", "libraries", "by_thread"} & report.keys()
    assert not list(takt.profile.glob("*.watch"))


@pytest.mark.slow
def test_the_tree_agrees_with_the_timing_table_of_lammps(takt):
    report = takt.run(*OPENMPI.launch(2), *melt(takt, 4000),
                      env={**OPENMPI.env, "OMP_NUM_THREADS": 1})
    assert_adds_up(report)
    assert_no_plumbing(report)
    table = dict(re.findall(r"(?m)^(\w+) +\|.*\| *([\d.]+)$", takt.process.stdout))
    steps = {path.partition("Verlet::run(int)")[2]: row for path, row in tree_of(report).items()
             if "Verlet::run(int)" in path}
    for section, start in ("Pair", "Pair"), ("Neigh", "Neighbor::build"), ("Comm", "CommBrick::"):
        share = sum(row["share"] for path, row in steps.items()
                    if path.startswith(f"/LAMMPS_NS::{start}") and path.count("/") == 1)
        assert 100 * share / steps[""]["share"] == pytest.approx(float(table[section]), abs=5)
