"""What a large HTML report costs to write, and how quickly a browser answers in it."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

from .build import PROGRAMS, ROOT, Workshop
from .cases import QUICK, Effort
from .process import Failure, figures, run
from .ranks import generate
from .table import Section, number

MODULES = ROOT / "build" / "readers" / "node_modules"
MOST_OPENING_MS = 2000
MOST_ANSWER_MS = 250
SHOWN = "main"

Action = list[str]


def push(title: str) -> Action:
    """A click from inside the page, which spares the driver's own search and checks."""
    return ["evaluate", f"[...document.querySelectorAll('{SHOWN} button')]"
                        f".find((button) => button.textContent === '{title}').click()"]


def focus(selector: str) -> Action:
    return ["evaluate", f"document.querySelector('{SHOWN} {selector}').focus()"]


def press(*keys: str) -> list[Action]:
    return [["press", key] for key in keys]


IN_ROWS = [*press("3"), push("Expand all"), push("Self"), push("Region"), focus(".table"),
           *press("/", "k", "e"), focus(".table"), *press("End", "PageUp"),
           push("Show in the flame graph"),
           *press("Escape", "/", "k", "Enter")]
IN_RANKS = [*press("4"), push("in regions"), push("Total"), push("Less the average"),
            focus(".cells"), *press("End"), focus(".table"), *press("End")]


def browse(page: Path, actions: list[Action], chromium: str) -> list[float]:
    """The milliseconds until the page is drawn: after opening it, and after each action."""
    script = page.with_suffix(".actions")
    actions = [["open", page.as_uri(), "light"], *actions]
    script.write_text("".join(json.dumps(action) + "\n" for action in actions))
    lines = run(["sh", "-c", 'exec node "$0" "$1" < "$2"', ROOT / "tests/support/readers/browse.js",
                 chromium, script], {"NODE_PATH": str(MODULES)}).splitlines()
    answers = [json.loads(line) for line in lines]
    if len(answers) != len(actions) or any("failure" in it or it["problems"] for it in answers):
        raise Failure("the page did not work:\n" + "\n".join(lines))
    return [answer["ms"] for answer in answers]


def measure(shop: Workshop, section: Section, label: str, profile: Path,
            actions: list[Action]) -> None:
    launch = shop.compile("launch", [PROGRAMS / "launch.c"], ["-Wl,-z,now"])
    page = profile.with_suffix(".html")
    runs = [figures([launch, shop.takt, "report", profile, "--format", "html", "-o", page], {},
                    profile.parent) for _ in range(3)]
    section.add([f"{label}: writing, ms", number(min(each["ns"] for each in runs) / 1e6)])
    section.add(["  peak RSS in bytes", number(min(each["peak_bytes"] for each in runs))])
    section.add(["  the file, in bytes", number(page.stat().st_size)])
    chromium = shutil.which("chromium")
    if not chromium or not (MODULES / "playwright-core").is_dir():
        section.skip("  in a browser", "needs Chromium and what scripts/test --full installs")
        return
    visits = [browse(page, actions, chromium) for _ in range(3)]
    opening, *answers = [min(visit[i] for visit in visits) for i in range(len(visits[0]))]
    section.judge(["  opening, ms", number(opening)], [(opening, MOST_OPENING_MS, "")])
    section.judge([f"  the slowest of {len(answers)} actions, ms", number(max(answers))],
                  [(max(answers), MOST_ANSWER_MS, "")])


def page_section(shop: Workshop, effort: Effort) -> Section:
    section = Section("The HTML report", ["Case", "Best of 3"])
    ranks = 1000 if effort == QUICK else 10000
    with shop.folder() as folder:
        run([*shop.under_takt_run(folder / "rows.takt"),
             shop.compile("rows", [PROGRAMS / "rows.c"], shop.takt_flags)])
        measure(shop, section, "50,000 rows", folder / "rows.takt", IN_ROWS)
        generate(shop, shop.compile("ranks", [PROGRAMS / "ranks.c"], shop.takt_flags),
                 folder / "ranks.takt", ranks)
        measure(shop, section, f"{ranks:,} ranks", folder / "ranks.takt", IN_RANKS)
    return section
