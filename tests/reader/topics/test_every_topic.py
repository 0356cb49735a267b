"""Every topic in every format, in the comparison and in the collective report, from one run."""
import csv
import gzip
import io
import json
import re

import pytest

from account_support import assert_adds_up, in_the_program
from conftest import Takt, unsanitized
from gpu_support import FAKE, FOUND, GATHER, Cuda
from html_support import Page
from mpi_support import OPENMPI
from table_support import every_table, names_of, table_csv, table_json

RANKS = 3
GPU_STEPS = ["init", "context 0 0", "module kernels", "start kernels", f"launch {GATHER} 100",
             "upload 2048", "sync", "stop"]

# For a table of each topic: its place in the JSON report, a word that its text must have, and
# figures that the program fixes, by the row that has them.
KNOWN = {
    "regions": ("regions", "assemble", {"solve/assemble": {"calls": RANKS}}),
    "functions": ("functions", "compute", {"compute": {}}),
    "phases": ("phases", "sweeps", {"sweeps": {"count": RANKS}}),
    "ranks": ("by_rank", "outside MPI", {"2": {"send_bytes": 30, "recv_bytes": 20}}),
    "traffic": ("traffic.pairs", "2 -> 0", {"2": {"to": 0, "count": 1, "bytes": 30}}),
    "tasks": ("tasks.kinds", "coarsen", {"sweep": {"executed": RANKS}, "smooth": {"executed": 2}}),
    "gpu": ("gpu.work", "copy host to device", {"solve": {}}),
    "gpu_samples": ("gpu.phases", "gather.cu:12", {"kernels": {"samples": 2000}}),
    "heap": ("heap", "solve > assemble", {"1": {"rank": 1}}),
}
needs_cupti = pytest.mark.skipif(not FOUND, reason="CUPTI 13 and its headers were not found")
NEEDS = {"gpu": needs_cupti, "gpu_samples": needs_cupti,
         "heap": unsanitized("the sanitizer's allocator has to come first")}
each_topic = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=NEEDS.get(name, ())) for name in KNOWN])


@pytest.fixture(scope="module")
def job(tmp_path_factory, build):
    takt = Takt(tmp_path_factory.mktemp("job"))
    env = {**OPENMPI.env, "TAKT_CLOCK": "monotonic"}
    steps = []
    if FOUND:
        env |= Cuda(takt, build).environment()
        steps = [FAKE / "lib" / "libfake_player.so", *GPU_STEPS]
    takt.whole = takt.run(*OPENMPI.launch(RANKS), OPENMPI.build(build, "every_topic.c", "-g"),
                          *steps, flags=["--heap"], env=env)
    return takt


def at(report, place):
    for key in place.split("."):
        report = report[key]
    return report if isinstance(report, list) else [report]


def as_in_csv(value):
    if isinstance(value, list):
        return "/".join(name.replace("/", "\\x2f") for name in value)
    return "" if value is None else str(int(value) if isinstance(value, bool) else value)


def check_csv(rows, table):
    """Each cell of the JSON is the same in CSV, but for the counters and the tables in cells."""
    assert len(rows) == len(table["rows"]) > 0
    for column in table["columns"]:
        group, key = column.get("group"), column["key"]
        title = f"{group}_{key}" if group not in (None, "across_ranks") else key
        assert column["help"]
        for row, expected in zip(rows, table["rows"]):
            holder = expected[group] if group else expected
            if column["unit"] in ("counters", "table", "list") or holder is None:
                continue
            value = holder.get(key)
            if isinstance(value, float):
                assert float(row[title]) == pytest.approx(value, abs=1e-4), title
            elif key == "ranks" and isinstance(value, list):
                assert value == [rank for ends in row[title].split(",") for rank in range(
                    int(ends.split("-")[0]), int(ends.split("-")[-1]) + 1)]
            elif isinstance(value, dict):
                assert row[title] == as_in_csv([f"{key}={text}" for key, text in value.items()])
            elif column["unit"] == "percent" and value is not None:
                assert float(row[title]) == value, title
            else:
                assert row[title].removeprefix("'") == as_in_csv(value), title


@each_topic
def test_a_topic_in_every_format(job, name):
    place, word, known = KNOWN[name]
    assert name in names_of(job, job.profile)
    table = table_json(job, job.profile, name)
    by_first_cell = {
        as_in_csv(next(value for key, value in row.items() if key != "peak_bytes")): row
        for row in table["rows"]}
    for row, figures in known.items():
        assert figures.items() <= by_first_cell[row].items()
    in_report = at(job.whole, place)
    own = [row for row in table["rows"] if row.get("kind") != "region"]
    assert [{key: row[key] for key in expected}
            for row, expected in zip(own, in_report, strict=True)] == in_report
    check_csv(table_csv(job, job.profile, name), table)
    assert word in job("report", job.profile, "--table", name).stdout
    assert word in job("report", job.profile, "--fold", 0).stdout
    job("report", job.profile, "--table", name, "-o", "table.html")
    assert re.search(r'id="report">(.*?)</script>', (job.folder / "table.html").read_text(),
                     re.S)[1].replace("\\u003c", "<").strip() == job(
        "report", job.profile, "--table", name, "--format", "json").stdout.strip()


def weights(table):
    """Of the rows, where it is known."""
    [column] = [column for column in table["columns"] if column.get("weighs")] or [None]
    return sorted(
        ((row[column["group"]] if "group" in column else row) or {}).get(column["key"]) or 0
        for row in table["rows"]) if column else [1] * len(table["rows"])


@each_topic
def test_a_topic_is_compared_exported_and_watched(job, name):
    table = table_json(job, job.profile, name)
    compared = json.loads(job("diff", job.profile, job.profile, "--table", name,
                              "--format", "json").stdout)[name]
    assert {row["change"] for row in compared} == {0}
    if name != "functions":  # Those are compared by their self times.
        assert sorted(row["after"] for row in compared) == weights(table)
    rows = csv.DictReader(io.StringIO(job("diff", job.profile, job.profile, "--table", name,
                                          "--format", "csv").stdout))
    assert [float(row["after"]) for row in rows] == [row["after"] for row in compared]
    largest = max(compared, key=lambda row: row["after"] * (row.get("path") != ["solve"]))
    last = largest.get("name") or largest["path"][-1]
    for command in ["diff", job.profile, "--rows=0"], ["top"], ["export", "--format", "folded"]:
        assert last.split()[0] in job(*command, job.profile, "--table", name).stdout
    job("export", job.profile, "--table", name, "--format", "pprof", "-o", "table.pb.gz")
    assert last.encode() in gzip.decompress((job.folder / "table.pb.gz").read_bytes())


def canonical(value):
    """Without the order of lists of rows, in which ties can fall either way."""
    if isinstance(value, dict):
        return {key: canonical(item) for key, item in value.items() if key != "peak_resident_bytes"}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return sorted(map(canonical, value), key=json.dumps)
    return value


@each_topic
def test_a_topic_in_the_collective_report(job, name):
    place, word, _ = KNOWN[name]
    for group in json.loads((job.folder / "group.json").read_text()), Page(
            job.folder / "group.html").report:
        assert canonical(at(group, place)) == canonical(at(job.whole, place))
    assert word in (job.folder / "group.txt").read_text()


def test_the_collective_report_has_the_totals_too(job):
    group = json.loads((job.folder / "group.json").read_text())
    for key in ("tasks", "traffic", "balance", "largest_excess", "counters", "lines",
                "sampled_regions"):
        assert canonical(group[key]) == canonical(job.whole[key]), key
    assert group["tasks"]["executed"] == 2 * RANKS
    assert [kind["name"] for kind in group["tasks"]["kinds"] if kind["critical_path_ns"]] == [
        "coarsen"]
    assert (job.folder / "group.csv").read_text() == job("report", "--format", "csv").stdout


@pytest.mark.parametrize("name", ["account", "states", "tree", "libraries", "processes", "threads"])
@in_the_program
def test_the_accounts_tables_in_every_format(job, name):
    table = table_json(job, job.profile, name)
    check_csv(table_csv(job, job.profile, name), table)
    compared = json.loads(job("diff", job.profile, job.profile, "--table", name,
                              "--format", "json").stdout)[name]
    assert {row["change"] for row in compared} == {0}
    for command in ["report"], ["report", "-o", "table.html"], ["top"]:
        job(*command, job.profile, "--table", name)
    folded = job("export", job.profile, "--format", "folded", "--table", name).stdout
    assert sum(int(line.rsplit(" ", 1)[1]) for line in folded.splitlines()) == pytest.approx(
        job.whole["account"]["thread_time_ns"], rel=1e-4)


@in_the_program
def test_the_collective_report_has_an_account(job):
    group = json.loads((job.folder / "group.json").read_text())
    assert_adds_up(group)
    assert {row["rank"] for row in group["by_process"]} == set(range(RANKS))
    assert sum(row["calls"] for row in group["tree"] if row["path"][-1] == "assemble") == RANKS


def test_the_default_comparison_and_top_have_every_topic(job):
    topics = {"tasks": "tasks: 6 submitted", "traffic": "point to point: 60 B",
              "heap": "heap: at most", **{"gpu": "GPU: " for _ in range(FOUND)}}
    compared = json.loads(job("diff", job.profile, job.profile, "--format", "json").stdout)
    screen = job("top", job.profile).stdout
    for name, line in topics.items():
        assert compared[name] and {row["verdict"] for row in compared[name]} == {None}
        assert line in screen


def test_every_table_of_the_released_profiles(takt):
    tables = every_table(takt)
    assert {*KNOWN, "open_at", "gpu_samples.functions.lines.stalls"} < set(tables)
    for name, profile in tables.items():
        table = table_json(takt, profile, name)
        check_csv(table_csv(takt, profile, name), table)
        assert "was recorded" not in takt("report", profile, "--table", name).stdout
        compared = json.loads(takt("diff", profile, profile, "--table", name, "--format",
                                   "json").stdout)
        rows = compared.get(name.replace(".", "_")) or [compared["wall"]]
        assert {row["change"] for row in rows} == {0}
        takt("export", profile, "--table", name, "--format", "folded")
        takt("top", profile, "--table", name)
