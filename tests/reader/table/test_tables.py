"""Sorting, filtering and metrics on any table, and what a program with no regions gets."""
import csv
import io
import json
import random

import pytest

from conftest import unsanitized
from html_support import Page
from report_play import MS, SIMULATION, play, region
from sample_checks import optimised
from table_support import RELEASED, table_csv, table_json

GPU, TASKS, SAMPLES = (RELEASED / f"{name}.takt" for name in ("gpu", "tasks", "samples"))


def names(takt, profile, table, *flags):
    return [row["name"] for row in table_csv(takt, profile, table, *flags)]


def test_any_table_is_sorted_and_filtered(takt):
    assert names(takt, TASKS, "tasks") == ["sweep", "load", "tidy", "late"]
    assert names(takt, TASKS, "tasks", "--sort", "name") == ["late", "load", "sweep", "tidy"]
    assert names(takt, TASKS, "tasks", "--sort", "waiting_p50", "--reverse") == [
        "tidy", "load", "sweep", "late"]
    assert names(takt, TASKS, "tasks", "--filter", "l*") == ["load", "late"]


def test_metrics_use_any_tables_columns(takt):
    rows = table_csv(takt, GPU, "gpu", "--filter", "bare", "--columns", "kind,total,total_ns/calls")
    assert rows[1] == {"path": "solve", "kind": "kernel", "name": "bare", "kind_metric": "kernel",
                       "total_ns": "13000", "total_ns/calls": "6500"}
    assert (rows[0]["name"], rows[0]["total_ns/calls"]) == ("solve", "")
    [row] = table_json(takt, TASKS, "tasks", "--filter=sweep", "--define", "x = executed/2")["rows"]
    assert row["metrics"] == {"x": 1}


@pytest.mark.parametrize("flags, cause", [
    ("--table taks", "no table 'taks' (did you mean 'tasks'?)"),
    ("--table phases.nothing", "'takt report --table list' names them"),
    ("--table functions --threads", "--threads goes only with the table 'per_thread.regions'"),
    ("--table gpu --sort cals", "unknown field 'cals' (did you mean 'calls'?)"),
    ("--table gpu --columns max(total)", "keeps no figures for each thread or rank")])
def test_mistakes(takt, flags, cause):
    assert cause in takt("report", GPU, *flags.split(), status=2).stderr


def test_a_table_that_the_profile_lacks_is_empty(takt):
    assert "gpu" not in [row["name"] for row in table_csv(takt, TASKS, "list")]
    assert table_csv(takt, TASKS, "GPU") == table_json(takt, TASKS, "heap")["rows"] == []
    assert "No pair was recorded" in takt("report", TASKS, "--table", "traffic").stdout


def test_a_gate_refuses_a_table_with_no_times(takt):
    assert "holds none" in takt("diff", SAMPLES, SAMPLES, "--table", "heap", "--fail-above", "5%",
                                status=2).stderr


@pytest.mark.parametrize("flags, work", [("--filter solve", 6), ("--filter bare", 1),
                                         ("--filter other", 0), ("--depth 1", 0)])
def test_gpu_work_follows_the_filter_and_the_depth(takt, flags, work):
    assert len(takt.report(*flags.split(), profile=GPU)["gpu"]["work"]) == work
    assert ("13.0 us" in takt("report", GPU, *flags.split()).stdout) == (work > 0)


def test_samples_measure_no_counter_and_no_call(takt):
    columns = "alloc_bytes,flop,m,f/s,calls,threads,mpi_time,self_samples"
    text = takt("report", SAMPLES, "--samples", "--flat", "--columns", columns, "--format", "csv")
    row = next(csv.DictReader(io.StringIO(text.stdout)))
    assert list(row.values())[3:] == [""] * 7 + ["130"]


@pytest.mark.parametrize("file, start", [("r.json", "{"), ("R.CSV", "path,"),
                                         ("r.htm", "<!doctype"),
                                         ("r.html", "<!doctype"), ("r.txt", "takt: "),
                                         ("json", "takt: "), ("r.json.d/r", "takt: ")])
def test_the_extension_chooses_the_format(takt, file, start):
    (takt.folder / "r.json.d").mkdir()
    takt("report", TASKS, "-o", file)
    assert (takt.folder / file).read_text().lower().startswith(start)
    takt("report", TASKS, "-o", file, "--format", "csv")
    assert (takt.folder / file).read_text().startswith("path,")


def test_a_comparison_goes_by_the_extension_too(takt):
    takt("diff", TASKS, TASKS, "-o", "d.json")
    assert json.loads((takt.folder / "d.json").read_text())["regressions"] == 0
    assert "has no page" in takt("diff", TASKS, TASKS, "-o", "d.html", status=2).stderr


def test_the_page_has_a_tab_for_a_table_that_asks_for_one(takt):
    takt("report", GPU, "-o", "r.html")
    tables = Page(takt.folder / "r.html").extras["tables"]
    assert {(table["tab"], table["at"]) for table in tables} == {
        ("GPU", "gpu.work"), ("GPU", "gpu.targets"), ("GPU", "gpu.phases"),
        ("Summary", "description")}


@unsanitized("a sanitized libtakt cannot be preloaded")
def test_with_no_regions_the_rows_are_the_sampled_functions(takt, build):
    report = takt.run(optimised(build, "sample_shares.c"), "starts_blocked")
    assert report["regions"] == []

    def rows(*flags):
        return list(csv.DictReader(io.StringIO(takt("report", "--format", "csv", *flags).stdout)))

    assert {row["name"]: int(row["self_samples"]) for row in rows("--flat")} == {
        function["name"]: function["self_samples"] for function in report["functions"]}
    by_thread = {row["name"]: row for row in rows("--threads") if row["name"].startswith("in_")}
    main, other = by_thread["in_main"], by_thread["in_other"]
    assert main["tid"] == main["pid"] != other["tid"]
    samples = sum(int(row["self_samples"]) for row in rows("--threads"))
    assert samples == report["sampling"]["samples"]
    assert takt("report", "--threads").stdout.count("\nthread (pid") == 2


def shown_name(takt, build, name):
    play(takt, build, region(name, MS) + SIMULATION)
    lines = takt("report", "--filter", "*refine*", env={"LC_ALL": "C"}).stdout.splitlines()
    return lines[4].rpartition("  1  ")[0].strip()


LONG = "std::vector<std::pair<double, long>, std::allocator<std::pair<double, long> > >"


@pytest.mark.parametrize("name, shown", [
    (f"mesh::Grid<{LONG}>::refine(long) const", "mesh::Grid<...>::refine(long) const"),
    (f"{LONG} mesh::refine<int>({LONG} const&)",
     "std::vector<...> mesh::refine<...>(std::vector<...> const&)"),
    (f"mesh::refine({'double const*, ' * 9}int)", "mesh::refine(...)"),
    (f"bool (anonymous namespace)::refined::operator< <{LONG}>(int)",
     "bool (anonymous namespace)::refined::operator< <...>(int)")])
def test_a_long_cpp_name_loses_its_arguments(takt, build, name, shown):
    assert shown_name(takt, build, name) == shown


@pytest.mark.parametrize("seed", range(12))
def test_a_long_cpp_name_keeps_the_functions_own(takt, build, seed):
    rng = random.Random(seed)

    def scope():
        return "Scope" * rng.randrange(1, 9) + rng.choice(["", f"<{LONG}>"]) + "::"

    name = (rng.choice(["", "void ", f"{LONG} ", "decltype (x) "]) + scope() + scope() + scope() +
            "refine_until_smooth" + rng.choice(["", f"<{LONG}>"]) + f"({LONG}, void (*)(int))" +
            rng.choice(["", " const", "::{lambda(int)#1}::operator()(int) const" * 3]))
    shown = shown_name(takt, build, name)
    assert "refine_until_smooth" in shown and len(shown) <= 72
