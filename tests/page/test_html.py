"""The HTML report as a file. test_browser.py opens it."""
import base64
import collections
import hashlib
import math
import os
import pty
import random

import pytest

from html_support import AWKWARD_NAMES, Page, page_of
from report_play import MS, SIMULATION, command, count, play, refusal, region, text, thread


@pytest.mark.parametrize("flags", ["", "--flat", "--threads", "--samples", "--depth 1 --sort name",
                                   "--define x=cells/2", "--rank 1"])
def test_it_holds_the_json_report(takt, build, flags):
    play(takt, build, SIMULATION, SIMULATION + thread("helper", region("help", MS)))
    page = page_of(takt, *flags.split())
    assert page.texts["report"] == "\n" + text(takt, "--format", "json", *flags.split())
    assert list(map(len, page.extras["distributions"])) == [
        len(table["regions"]) for table in [page.report, *page.report.get("threads", [])]]


def test_no_name_becomes_markup(takt, build):
    play(takt, build, SIMULATION)
    usual = page_of(takt).tags
    chance = random.Random(1)
    pieces = ["<", "/script", ">", "!--", "--", "<script", " ", "&", '"', "é", "u003c"]
    names = {*AWKWARD_NAMES, *("x" + "".join(chance.choices(pieces, k=12)) for _ in range(300))}
    script = "".join(region(name, MS) for name in names) + count(AWKWARD_NAMES[0], 1)
    play(takt, build, script, script)
    page = page_of(takt)
    assert page.tags == usual and "<" not in page.texts["report"] + page.texts["extras"]
    assert {row["path"][0] for row in page.report["regions"]} == names


def test_the_policy_allows_the_page_and_nothing_else(takt, build):
    play(takt, build, SIMULATION)
    page = page_of(takt)
    (policy,) = [it["content"] for _, it in page.tags if "http-equiv" in it]
    digests = {f"{tag}-src 'sha256-"
               f"{base64.b64encode(hashlib.sha256(page.texts[tag].encode()).digest()).decode()}'"
               for tag in ("script", "style")}
    assert set(policy.split("; ")) == {
        "default-src 'none'", "base-uri 'none'", "form-action 'none'",
        "require-trusted-types-for 'script'", *digests}


def test_distributions(takt, build):
    """Each call lasts as long as the middle of a bin, well beyond the error of its record."""
    chance = random.Random(2)
    calls = {name: chance.choices(range(30, 130), k=200) for name in "abc"}
    play(takt, build, "".join(region(name, round(2 ** ((n + 0.5) / 4)))
                              for name, bins in calls.items() for n in bins) + region("nil", 0))
    page = page_of(takt)
    found = {row["path"][0]: list(zip(bins[::2], bins[1::2]))
             for row, bins in zip(page.report["regions"], page.extras["distributions"][0])}
    assert found == {"nil": [(0, 1)], **{name: sorted(collections.Counter(bins).items())
                                         for name, bins in calls.items()}}


def test_the_heat_map_has_each_ranks_times(takt, build):
    play(takt, build, *(region("solve", MS, region("sweep", ms * MS) * bool(ms))
                        for ms in (4, 0, 8)))
    heat = page_of(takt).extras["heat"]
    assert heat["self"] == [
        {"path": ["solve", "sweep"], "avg_ns": 4 * MS, "ns": [4 * MS, 0, 8 * MS]},
        {"path": ["solve"], "avg_ns": MS, "ns": [MS] * 3}]
    assert heat["total"][0] == {"path": ["solve"], "avg_ns": 5 * MS, "ns": [5 * MS, MS, 9 * MS]}


def test_the_heat_map_is_bounded_and_keeps_the_slow_rank(takt, build):
    usual = "".join(region(f"r{i}", MS + i) for i in range(100))
    ranks = {5: usual, 6: usual, 7000: usual + region("r3", 9 * MS), 7001: usual, 9999: usual}
    takt.record("sh", "-c", "".join(
        f"OMPI_COMM_WORLD_RANK={rank} {' '.join(command(takt, build, script, f's{rank}'))}; "
        for rank, script in ranks.items()), env={"TAKT_CLOCK": "monotonic"})
    heat = page_of(takt).extras["heat"]
    step = heat["ranks_per_column"]
    assert (heat["first_rank"], heat["last_rank"], step) == (5, 9999, math.ceil(9995 / 128))
    assert [row["path"] for row in heat["self"]] == [[f"r{i}"] for i in (3, *range(99, 68, -1))]
    assert {column: ns for column, ns in enumerate(heat["self"][0]["ns"]) if ns} == {
        0: MS + 3, (7000 - 5) // step: 10 * MS + 3, (9999 - 5) // step: MS + 3}


def test_takt_run_puts_the_page_in_the_profile(takt, build):
    words = ["-o", "p.takt", "--sample", "off", "--", *command(takt, build, SIMULATION)]
    result = takt("run", "--format", "html", *words)
    assert (result.stdout, result.stderr) == ("", "report: p.takt/takt.html\n")
    path = takt.folder / "p.takt" / "takt.html"
    assert Page(path).report == takt.report(profile="p.takt")
    takt("run", "--force", *words)
    assert not path.exists()


def test_from_inside_a_program(takt, build):
    result = takt.execute(build("report_api.c"), "print", 3, 0, 0, 0, 0, "", "", "",
                          env={"TAKT_CLOCK": "monotonic"})
    path = takt.folder / "report"
    assert result.stdout == result.stderr == path.read_text()
    assert Page(path).report.rows["solve/sweep"]["total_ns"] == 80 * MS


def test_a_terminal_and_a_full_disk_are_errors(takt, build):
    play(takt, build, "".join(region(f"r{i}", MS) for i in range(1000)))
    words = "report", takt.profile, "--format", "html"
    assert "No space left" in refusal(takt, *words, "-o", "/dev/full")
    ends = pty.openpty()
    assert "add -o" in takt(*words, stdout=ends[1], status=2).stderr
    for end in ends:
        os.close(end)


def test_a_pruned_tree_keeps_all_its_time_in_the_history(takt, build):
    script = "".join(region(f"r{i}", 1) for i in range(25000))
    report = takt.run(*command(takt, build, script))
    cells = page_of(takt).extras["tree_bins"]
    assert max(cells[::3]) < len(report["tree"]) < 20000
    assert sum(cells[2::3]) * 1000 == pytest.approx(
        sum(each["total_ns"] for each in report["history"]["bins"]), rel=0.01)
