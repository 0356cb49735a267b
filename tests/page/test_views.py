"""The page's tree, history, functions and URL, in Chromium and Firefox."""
import sys

import pytest

from conftest import CHECKOUT, unsanitized
from gpu_support import cuda_fixture, needs_fake  # noqa: F401
from html_support import browser_fixture, page_of, reads_as  # noqa: F401
from report_play import MS, SIMULATION, play, region

pytestmark = [pytest.mark.slow, unsanitized("the page is the same in every build")]

SCRIPT = """import time
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(20000))  # The hot line.
def first():
    spin(0.7)
def second():
    global kept
    kept = bytearray(64 << 20)
    spin(0.1)
    time.sleep(0.7)
def layers(depth=0):
    first()
    second()
def a(): b()
def b(): c()
def c(): d()
def d(): layers()
a()
"""

FRAMES = """[...document.querySelectorAll(".frame:has(small)")].map((frame) => [frame.title,
    frame.querySelector("small").textContent, frame.getBoundingClientRect().width /
    frame.parentElement.clientWidth, frame.className])"""


@pytest.fixture
def script(takt):
    (takt.folder / "two.py").write_text(SCRIPT)
    return takt.run(sys.executable, "two.py", flags=["--heap"])


def frames(browser):
    return {name: (figure, width, look) for name, figure, width, look in browser.evaluate(FRAMES)}


def row_of(report, name):
    (row,) = [row for row in report["tree"] if row["path"][-1] == name]
    return row


def test_the_one_tree_by_each_weight_and_from_each_end(takt, script, browser):
    browser.show(page_of(takt))
    assert {"first", "second"} <= set(frames(browser)) and "a" not in frames(browser)
    browser.push("Flame graph", ".tabs")
    whole = script["account"]["thread_time_ns"]
    for name, state in ("first", "user"), ("second", "sleep"):
        figure, width, look = frames(browser)[name]
        states = row_of(script, name)["states"]
        assert reads_as(figure, row_of(script, name)["total_ns"])
        assert width == pytest.approx(row_of(script, name)["total_ns"] / whole, abs=0.005)
        assert f"state-{max(states, key=states.get)}" in look and states[state] > 0
    browser.push("Waiting")
    states = row_of(script, "second")["states"]
    assert reads_as(frames(browser)["second"][0],
                    sum(states.values()) - states["user"] - states["kernel"])
    browser.push("Memory", ".switcher")
    assert reads_as(frames(browser)["second"][0], row_of(script, "second")["heap"]["peak_bytes"])
    assert "first" not in frames(browser)
    browser.push("Account", ".tabs")
    browser.push("Bottom-up")
    browser.push("Collapse all")
    (spin,) = [row for row in browser.rows("Paths") if row["Path"] == "spin"]
    assert reads_as(spin["Total"],
                    sum(row["self_ns"] for row in script["tree"] if row["path"][-1] == "spin"))


def test_dragging_over_the_history_narrows_the_views(takt, script, browser):
    browser.show(page_of(takt), "flame")
    bins, step = script["history"]["bins"], script["history"]["bin_ns"]
    first = len(bins) - 7
    browser.drag(".history", (first + 0.5) / len(bins), (first + 3.5) / len(bins))
    stretch = takt.report(f"--from={first * step}ns", f"--to={(first + 4) * step}ns")
    shown = frames(browser)
    assert "first" not in shown and shown["second"][1] > 0.99
    assert float(shown["second"][0].split()[0]) * MS == pytest.approx(
        row_of(stretch, "second")["total_ns"], rel=0.02)
    browser.push("Functions", ".tabs")
    assert "first" not in [row["Function"] for row in browser.rows("Functions")]
    browser.push("Summary")
    assert reads_as(browser.ranked("[aria-label^=What]")["sleeping"],
                    sum(each["states"]["sleep"] for each in bins[first:first + 4]))
    browser.push("Memory")
    assert "whole run" in browser.texts(".stretch p")[0]
    browser.push("The whole run")
    assert browser.texts(".stretch") == []


def test_a_function_has_its_lines_and_their_text_only_on_request(takt, script, browser):
    assert "The hot line" not in page_of(takt).path.read_text()
    browser.show(page_of(takt, "--source"), "functions?Functions=spin")
    (samples,) = [line["samples"] for line in script["lines"]
                  if (line["function"], line["line"]) == ("spin", 5)]
    shown = {" ".join(text.split()): ns for text, ns in browser.ranked(".listing").items()}
    assert reads_as(shown["5 sum(range(20000)) # The hot line."],
                    samples * script["sampling"]["period_ns"])
    assert "3 end = time.thread_time() + seconds" in shown


def test_the_url_holds_the_view_and_back_takes_one_step(takt, script, browser):
    browser.show(page_of(takt), "functions")
    browser.push("Total", ".head")
    order = [row["Function"] for row in browser.rows("Functions")]
    browser.click(".table .body [role=row] >> text=layers")
    browser.push("first", "[aria-label=Calls]")
    browser.push("layers", "[aria-label='Called by']")
    assert [row["Function"] for row in browser.rows("Functions")] == order
    browser.back()
    assert browser.current() == "first"
    browser.reload()
    assert browser.current() == "first"
    assert [row["Function"] for row in browser.rows("Functions")] == order

    browser.evaluate("document.querySelector('.table').focus()")
    browser.press("Enter")
    assert browser.texts(".frame.hit span") == ["first"]
    browser.click(".frame[title=layers]")
    browser.click(".frame[title=second]")
    browser.fill("input", "")
    browser.press(*"spin")
    assert browser.texts(".tools [role=status]")[0].startswith("1 frame,")
    browser.reload()
    assert (browser.texts(".crumbs button")[-1], browser.texts(".tools [role=status]")[0][:8]) == (
        "second", "1 frame,")
    browser.click(".frame[title=second]")
    browser.back()
    assert browser.texts(".crumbs button")[-1] == "second"

    browser.push("Account", ".tabs")
    browser.push("Collapse all")
    browser.click(".twisty")
    rows = browser.rows("Paths")
    browser.reload()
    assert browser.rows("Paths") == rows
    browser.push("Summary")
    browser.back()
    assert browser.evaluate("document.activeElement.textContent") == "Account"


def test_a_search_gives_the_figure_that_the_frame_has(takt, build, browser):
    report = takt.run(build(CHECKOUT / "examples" / "heat.c", "-pthread"))
    browser.show(page_of(takt), "flame")
    drawn = browser.evaluate(FRAMES)
    whole = report["account"]["thread_time_ns"]
    assert all(any(row["path"][-1] == name and reads_as(figure, row["total_ns"]) and
                   abs(row["total_ns"] / whole - width) < 0.005 for row in report["tree"])
               for name, figure, width, _ in drawn[1:])
    browser.fill("input", '"diffuse"')
    assert reads_as(browser.texts(".tools [role=status]")[0].split()[-1], 100 * sum(
        row["total_ns"] for row in report["tree"]
        if row["path"][-1] == "diffuse" and "diffuse" not in row["path"][:-1]) / whole)

    browser.push("Functions", ".tabs")
    for row in browser.rows("Functions")[:4]:
        browser.push("Functions", ".tabs")
        browser.fill("input", f'"{row["Function"]}"')
        browser.push("Find in the flame graph")
        assert browser.texts(".tools [role=status]")[0].endswith(row["Total share"])


def test_the_details_follow_the_filter(takt, build, browser):
    play(takt, build, SIMULATION)
    browser.show(page_of(takt), "regions")
    browser.fill("input", "sweep")
    assert browser.texts("h2") == ["Regions", "solve › sweep"]
    browser.fill("input", "nothing like it")
    assert browser.texts("h2") == ["Regions"]


def test_a_finding_leads_to_the_rank_that_is_waited_for(takt, build, browser):
    play(takt, build, *(region("solve", ms * MS) for ms in (1, 1, 9)))
    finding = {"kind": "slow_rank", "text": "Slow.", "at_stake_ns": MS, "ranks": [2]}
    browser.show(page_of(takt).amend(findings=[finding]))
    browser.push("Show rank 2")
    assert browser.texts("[aria-label=ranks] [aria-selected=true] > :first-child") == ["2"]


def test_phases_stand_side_by_side_and_open_their_own_functions(takt, build, browser):
    def phase(name, samples):
        return {"name": name, "count": 1, "duration_ns": MS, "samples": 10, "lines": [],
                "functions": [{"name": "f", "self_samples": samples, "total_samples": samples}]}

    period = takt.run(build(CHECKOUT / "examples" / "heat.c", "-pthread"))["sampling"]["period_ns"]
    phases = [phase("p", 3), phase("q", 8), phase("r", 5)]
    browser.show(page_of(takt).amend(phases=phases), "phases")
    browser.choose("[aria-label=A]", "r")
    browser.check_table("Functions", [{}], {
        "A: r": lambda _: 5 * period, "B: q": lambda _: 8 * period, "Share of B": lambda _: 80})
    browser.click("[aria-label=Functions] .body [role=row]")
    browser.press("Enter")
    browser.check_table("Functions", [{}], {"Self": lambda _: 5 * period})


@needs_fake
def test_gpu_work_stands_under_its_function(takt, cuda, browser):
    cuda.unmarked("steps")
    browser.show(page_of(takt), "flame")
    browser.push("GPU time")
    browser.click(".frame[title=correct]")
    assert [frames(browser)[name][0] for name in ("correct", "spin")] == ["200 ms"] * 2
    browser.push("GPU", ".tabs")
    assert any(row["path"].endswith("correct › spin") for row in browser.rows("gpu_tree"))
    browser.show(page_of(takt), "gpu", width=320)
    assert browser.evaluate("""[...document.querySelectorAll("[aria-label=gpu] .body div div")]
        .some((cell) => !cell.matches(".text") && cell.getBoundingClientRect().right < 320)""")


CUT = """[...document.querySelectorAll(
    ".readout, .readout *, .crumbs button, .ranking .name, .ranking .name *, .cells i, .note")]
  .filter((each) => each.scrollWidth > each.clientWidth + 1 && each.clientWidth &&
    !each.closest(".listing")).map((each) => each.textContent)"""


def test_nothing_is_cut_or_covered_at_360_px(takt, build, browser):
    long = "a_namespace::of_some_length::with_a_class::and_its_method"
    play(takt, build, *[region(long + "_outer", MS, region(long + "_inner", 1880000))] * 4)
    browser.show(page_of(takt), width=360)
    for view in browser.texts("[role=tab]"):
        browser.push(view, ".tabs")
        if view == "Flame graph":
            browser.click(".frame[title$=inner]")
        assert browser.evaluate(CUT) == [], view
        assert browser.evaluate("document.documentElement.scrollWidth") <= 360, view
    browser.push("Regions", ".tabs")
    assert browser.evaluate("""(() => {
        const table = document.querySelector(".table");
        const at = [...table.firstChild.children].findIndex((cell) => cell.textContent === "p99");
        const cell = () => table.lastChild.lastChild.children[at];
        table.scrollLeft += cell().getBoundingClientRect().left -
            table.getBoundingClientRect().left;
        const box = cell().getBoundingClientRect();
        return document.elementFromPoint(box.left + 4, box.top + 9).textContent;
    })()""") == "1.88 ms"


CONTRAST = """(() => {
    const pen = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
    function light(colour) {
      pen.fillStyle = colour;
      pen.fillRect(0, 0, 1, 1);
      const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
        .map((part) => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
      return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    }
    const frame = document.querySelector(".frame:not(.plain):has(small)");
    const text = getComputedStyle(frame.querySelector("small"));
    return Math.min(...Object.keys(JSON.parse(document.getElementById("extras").text).states)
      .map((state) => {
        frame.className = `frame state-${state}`;
        const [a, b] = [light(text.color), light(getComputedStyle(frame).backgroundColor)];
        return text.opacity * Math.max(a / b, b / a);
      }));
})()"""


def test_counts_can_be_read_on_every_colour(takt, build, browser):
    play(takt, build, SIMULATION)
    browser.show(page_of(takt), "flame")
    assert browser.evaluate(CONTRAST) >= 4.5
    browser.push("Dark")
    assert browser.evaluate(CONTRAST) >= 4.5


def test_estimates_are_marked(takt, build, browser):
    play(takt, build, SIMULATION)
    page = page_of(takt)
    rows = [{**row, "total_estimated": True, "total_error_ns": MS}
            for row in page.report["regions"]]
    browser.show(page.amend(regions=rows), "regions")
    assert all(row["Total"][0] + row["Total ±"] == "~1.00 ms" for row in browser.rows("Regions"))
    browser.push("Flame graph", ".tabs")
    assert all(figure.startswith("~") for figure in browser.texts(".frame small"))
