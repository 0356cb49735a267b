"""The HTML report in Chromium and Firefox. Every action insists on no script error or request."""
import collections
import json

import pytest

from conftest import CHECKOUT, unsanitized
from gpu_support import GATHER, cuda_fixture, needs_fake  # noqa: F401
from html_support import AWKWARD_NAMES, browser_fixture, page_of, reads_as  # noqa: F401
from lammps_support import melt
from mpi_support import OPENMPI
from report_play import KILL, MS, SIMULATION, begin, command, count, play, region, thread, tick
from table_support import every_table

pytestmark = [pytest.mark.slow, unsanitized("the page is the same in every build")]

EXAMPLES = CHECKOUT / "examples"


def check_summary_and_regions(browser, report):
    browser.push("Summary")
    browser.check_figures({"Wall time": report["wall_ns"], **report["counters"],
                           "Time in regions": report["time_in_regions_ns"]})
    shown = zip(browser.texts(".findings p"), browser.texts(".stake strong"), report["findings"],
                strict=True)
    for text, stake, finding in shown:
        assert finding["text"].startswith(text[:-1]) and reads_as(
            stake.removeprefix("~" * finding["estimated"]), finding["at_stake_ns"])
    browser.push("Regions", ".tabs")
    browser.check_table("Regions", report["regions"], {
        "Region": lambda row: row["path"][-1], "Total": "total_ns", "Self": "self_ns",
        "Calls": "calls", "p99": "p99_ns", "Mean": lambda row: row["total_ns"] / row["calls"],
        "Share": lambda row: 100 * row["total_ns"] / max(
            report["time_in_regions_ns"], report.get("account", {}).get("thread_time_ns", 0))})
    browser.click(".table .body [role=row]")
    browser.press("End")
    last = report["regions"][-1]
    browser.check_figures({"Calls": last["calls"], "Shortest": last["min_ns"],
                           "p50": last["p50_ns"], "p90": last["p90_ns"], "Longest": last["max_ns"]})


def test_lammps_on_4_ranks(takt, browser):
    report = takt.run(*OPENMPI.launch(4), *melt(takt), env=OPENMPI.env)
    browser.show(page_of(takt))
    check_summary_and_regions(browser, report)
    across = report["regions"][-1]["across_ranks"]
    browser.check_figures({"Shortest rank": 1e9 * across["t_min"], "Average": 1e9 * across["t_avg"],
                           "Longest rank": 1e9 * across["t_max"], "Imbalance": across["imbalance"]})

    browser.push("Functions", ".tabs")
    browser.fill("input", '"MPI_Send"')
    callers = collections.Counter()
    for row in report["tree"]:
        if row["path"][-1] == "MPI_Send":
            callers[row["path"][-2]] += row["total_ns"]
    shown = browser.ranked("[aria-label='Called by']")
    assert set(shown) == set(callers) and any("CommBrick" in name for name in shown)
    assert all(reads_as(shown[name], ns) for name, ns in callers.items())
    browser.fill("input", "Verlet::run")
    assert set(browser.ranked("[aria-label=Calls]")) == {
        row["path"][-1] for row in report["tree"]
        if "Verlet::run" in "".join(row["path"][-2:-1])}

    browser.push("Ranks")
    balance = report["balance"]
    browser.check_figures({"Load balance": balance["load_balance"],
                           "Communication efficiency": balance["comm_efficiency"],
                           "Time in MPI": balance["mpi_share"]})
    browser.check_table("ranks", report["by_rank"], {
        "rank": "rank", "host": "host", "in MPI": "mpi_ns", "sent": "send_bytes",
        "peak memory": "peak_resident_bytes"})
    assert all(browser.texts(".barred"))
    assert len(browser.rows("placement")) == len(report["placement"]) >= 4
    assert len(browser.ranked("[aria-label='Who is waited for']")) >= bool(report["wait_causes"])
    pairs = report["traffic"]["pairs"]
    browser.check_table("traffic", pairs,
                        {"from": "from", "to": "to", "messages": "count", "bytes": "bytes"})
    cells = browser.texts("[aria-label=Traffic] .cells i")
    assert len(cells) == 16 and sum(map(bool, cells)) == len(pairs) >= 8
    assert all(reads_as(cells[4 * pair["from"] + pair["to"]], pair["bytes"]) for pair in pairs)
    names = browser.texts("[aria-label='Heat map'] .rows span")
    cells = browser.texts("[aria-label='Heat map'] .cells i")
    for rank in range(4):
        own = takt.report("--rank", rank).rows
        assert len(names) >= 10 and all(
            reads_as(cell, own[name]["self_ns"] if name in own else 0)
            for name, cell in zip(names, cells[rank::4]))
    assert browser.click_through() == [
        "Summary", "Flame graph", "Account", "Regions", "Functions", "Ranks"]


def test_the_task_example(takt, build, browser):
    report = takt.run(build(EXAMPLES / "pool.c"), flags=["--sample", "off"])
    tasks = report["tasks"]
    browser.show(page_of(takt), theme="dark")
    check_summary_and_regions(browser, report)
    browser.push("Tasks")
    assert browser.texts("main .note")[1].startswith("tasks: 132 submit")
    assert set(browser.ranked("[aria-label='On the critical path']")) == {
        kind["name"] for kind in tasks["kinds"] if kind["critical_path_ns"]} != set()
    browser.check_table("tasks", tasks["kinds"], {
        "name": "name", "submitted": "submitted", "executed": "executed",
        "peak waiting": "peak_submitted", "peak queued": "peak_ready",
        "on the path": "critical_path_ns", "work": lambda kind: kind["running"]["total_ns"]})
    browser.push("All columns")
    browser.check_table("tasks", tasks["kinds"], {
        f"{state} {key}": lambda kind, state=state, key=key: kind[state][f"{key}_ns"]
        for state in ("waiting", "queued", "running") for key in ("p50", "p99")})
    browser.check_table("workers", tasks["workers"],
                        {"id": "id", "executed": "executed", "busy": "busy_ns", "idle": "idle_ns"})
    if browser.name == "chromium":  # The driver gets no downloads from Firefox.
        browser.download("text=Save JSON", str(takt.folder / "saved.json"))
        assert json.loads((takt.folder / "saved.json").read_text()) == report
    assert browser.click_through() == ["Summary", "Flame graph", "Regions", "Tasks"]


def test_names_stay_text(takt, build, browser):
    script = "".join(region(name, (9 - i) * MS, count(name, 1))
                     for i, name in enumerate(AWKWARD_NAMES))
    play(takt, build, script, script + thread(AWKWARD_NAMES[1], region("x", 1)))
    browser.show(page_of(takt, "--threads"))
    assert browser.texts(".frame span")[1:] == AWKWARD_NAMES
    assert browser.texts(".ranking button")[:4] == AWKWARD_NAMES
    browser.push(AWKWARD_NAMES[0])
    assert [row["Region"] for row in browser.rows("Regions")][:4] == AWKWARD_NAMES
    assert browser.texts("h2")[1] == AWKWARD_NAMES[0]
    browser.choose("select", browser.evaluate("document.querySelector('option:last-child').text"))
    assert [row["Region"] for row in browser.rows("Regions")] == ["x"]
    browser.push("Ranks")
    assert browser.texts(".rows span")[:4] == AWKWARD_NAMES
    browser.click_through()
    assert browser.evaluate("[document.images.length, document.scripts.length]") == [0, 3]


def test_the_policy_stops_a_request(takt, build, browser):
    play(takt, build, SIMULATION)
    browser.show(page_of(takt))
    answer = browser.ask("evaluate", "fetch('data:,x').then(() => 'sent', () => 'stopped')")
    assert answer["result"] == "stopped"


def test_by_keyboard_alone(takt, build, browser):
    play(takt, build, SIMULATION)
    browser.show(page_of(takt))

    def names():
        return [row["Region"] for row in browser.rows("Regions")]

    browser.press("2", "/", *"IO")
    assert browser.texts(".tools [role=status]") == ["2 frames, 6.0%"]
    browser.press("Enter", "Enter")
    assert browser.texts(".readout") == ["io1.00 ms (1.0%), self 1.00 ms (1.0%)"]
    browser.evaluate("document.querySelector('.flame').focus()")
    browser.press("ArrowUp", "ArrowLeft", "Enter")
    assert browser.texts(".crumbs button") == ["all", "solve"]
    assert browser.evaluate("""[...document.querySelectorAll(".frame")]
        .filter((frame) => frame.offsetParent).map((frame) => [frame.title,
          Math.round(95 * frame.offsetWidth / frame.offsetParent.clientWidth)])
        """) == [["solve", 95], ["sweep", 80], ["io", 5]]
    browser.press("Escape")
    assert browser.texts(".crumbs button") == ["all"]

    browser.press("3", "/", "Tab", "Tab", "Tab", "ArrowLeft")
    assert names() == ["solve", "setup", "io"]
    browser.press("ArrowRight", "ArrowRight")
    assert browser.texts("h2")[1] == "solve › sweep"
    browser.press("Tab", "Enter")
    assert names() == ["setup", "io", "solve", "io", "sweep"]
    browser.press("Enter")
    assert names() == ["solve", "sweep", "io", "setup", "io"]
    browser.press("/", *"swe")
    assert names() == ["solve", "sweep"]


def test_the_pointer_reads_a_frame_and_a_click_zooms(takt, build, browser):
    play(takt, build, SIMULATION)
    browser.show(page_of(takt))
    browser.push("Flame graph", ".tabs")
    browser.hover(".frame[title=sweep]")
    assert browser.texts(".readout") == ["sweep80.0 ms (80.0%), self 80.0 ms (80.0%)"]
    browser.hover("h1")
    assert browser.texts(".readout") == ["all100 ms (100.0%)"]
    browser.click(".frame[title=sweep]")
    assert browser.texts(".crumbs button") == ["all", "solve", "sweep"]


def test_a_click_leaves_the_tests_pointer_on_no_frame(takt, build, browser):
    play(takt, build, SIMULATION)
    browser.show(page_of(takt))
    browser.push("Flame graph", ".tabs")
    browser.click(".frame[title=solve]")
    assert browser.evaluate("document.querySelectorAll('main :hover, .flame:hover').length") == 0


def test_themes(takt, build, browser):
    play(takt, build, SIMULATION)
    page = page_of(takt)
    red = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
    browser.show(page, theme="dark")
    if browser.name != "chromium":
        browser.push("Dark")
    assert browser.evaluate(red) < 50
    browser.push("Light")
    assert browser.evaluate(red) > 200


def test_a_killed_run_and_findings(takt, build, browser):
    report = play(takt, build, SIMULATION + begin("stuck") + begin("lock") + tick(MS) + KILL,
                  status=-9)
    finding = {"kind": "k", "text": "<b>slow</b> (1.00 ms at stake).", "at_stake_ns": MS,
               "path": ["solve", "io"]}
    browser.show(page_of(takt).amend(findings=[finding, {**finding, "path": []}]))
    assert browser.texts("h2")[:2] == ["Findings", "These figures are partial"]
    assert browser.texts(".findings li") == ["1.00 ms at stake<b>slow</b>.Show the region",
                                             "1.00 ms at stake<b>slow</b>."]
    assert browser.texts(".warnings li") == report["warnings"] != []
    browser.check_table("open_at", report["open_at"], {"was in": lambda _: "stuck › lock"})
    browser.push("Show the region")
    assert browser.texts("h2")[1] == "solve › io"


@pytest.mark.parametrize("flags", ["--flat", "--samples", "--instances", "--filter none"])
def test_other_tables(takt, build, browser, flags):
    takt.run(*command(takt, build, SIMULATION),
             flags=["--trace", "--sample=off", "--clock=monotonic"])
    page = page_of(takt, *flags.split())
    browser.show(page, "regions")
    assert browser.texts(".label") == [row["path"][-1] for row in page.report["regions"]]
    browser.push("Summary")
    browser.check_figures({"Wall time": page.report["wall_ns"]})


def test_the_heaps_peak(takt, build, browser):
    program = build("heap.cpp", "-std=c++17", "-fno-builtin", "-fsized-deallocation")
    report = takt.run(program, "forms", flags=["--heap", "--sample=off"])
    browser.show(page_of(takt))
    browser.check_figures({"Heap at its peak": report["heap"]["peak_bytes"]})


@needs_fake
def test_gpu_work_stalls_and_phases(takt, cuda, browser):
    report = cuda(f"begin solve; start p; launch {GATHER} 100; launch bare 10; upload 2048; sync; "
                  "stop; end")
    gpu = report["gpu"]
    browser.show(page_of(takt), "gpu")
    browser.check_table("gpu", gpu["work"],
                        {"name": "name", "GPU time": "total_ns", "calls": "calls"})
    assert [row["samples"] for row in browser.rows("functions")] == ["1,000", "30"]
    assert f"long_scoreboard {gpu['stall_reasons']['long_scoreboard']}" in [
        " ".join(text.split()) for text in browser.texts(".note")]
    assert [row["line"] for row in browser.rows("lines")] == ["12", "15"]
    browser.click(".table[aria-label=functions] >> text=bare")
    assert [row["offset"] for row in browser.rows("lines")] == [str(0x70)]
    browser.push("Phases")
    browser.check_table("Phases", report["phases"], {
        "Phase": "name", "Times": "count", "Open for": "duration_ns",
        "GPU samples": lambda _: 1030})
    assert [row["A: p"] for row in browser.rows("GPU functions")] == ["1,000", "30"]


def test_any_table_has_a_page_of_its_own(takt, browser):
    for name, profile in every_table(takt).items():
        takt("report", profile, "--table", name, "-o", "table.html")
        rows = json.loads(takt("report", profile, "--table", name, "--format=json").stdout)["rows"]
        browser.open((takt.folder / "table.html").as_uri(), "light")
        assert browser.evaluate("document.querySelector('.table').ariaRowCount") == str(
            len(rows) + 1), name


ELEMENTS = "document.querySelectorAll('*').length"


def test_50000_rows_take_few_elements(takt, build, browser):
    play(takt, build, "".join(region(f"g{i}", MS, *(region(f"r{i}.{j}", MS) for j in range(199)))
                              for i in range(250)))
    browser.show(page_of(takt), "regions")
    browser.push("Expand all")
    browser.click(".table .body [role=row]")
    browser.press("End")
    assert browser.evaluate("document.querySelector('.table').ariaRowCount") == "50001"
    assert browser.texts(".label")[-1] == "r249.198"
    browser.push("Show in the flame graph")
    browser.press("Escape")
    assert browser.evaluate(ELEMENTS) < 5000


def test_a_deep_tree(takt, build, browser):
    play(takt, build, begin("r") * 1500 + tick(MS))
    browser.show(page_of(takt))
    browser.click_through()
    assert browser.evaluate(ELEMENTS) < 15000


def test_traffic_of_10000_ranks_zooms_to_one_pair(takt, build, browser):
    rank = play(takt, build, SIMULATION, SIMULATION)["by_rank"][0]
    pairs = [{"from": i % 10000, "to": (i + 10 ** (i // 10000)) % 10000, "count": 1, "bytes": 8}
             for i in range(40000)]
    pairs[7777]["bytes"] = 2**30
    browser.show(page_of(takt).amend(
        by_rank=[{**rank, "rank": i} for i in range(10000)],
        traffic={"count": 40000, "bytes": 2**30, "pairs_left_out": 0, "pairs": pairs}), "ranks")
    assert browser.evaluate(ELEMENTS) < 1000
    browser.evaluate("document.querySelector('[aria-label=Traffic] .cells').focus()")
    browser.press("Enter", "Enter")
    assert browser.texts("[aria-label=Traffic] .readout") == [
        "rank 7777 to rank 77781.00 GiB in 1 message"]
