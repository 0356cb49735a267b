"""How often takt diff's gate is wrong, on a real program beside a noisy neighbour."""

from __future__ import annotations

import json
import subprocess
from itertools import product
from pathlib import Path
from statistics import median

from .build import PROGRAMS, Workshop
from .cases import Effort
from .process import Command, Failure, progress, run
from .table import Section, number

TRIALS = 20
RUNS = 5
MOST_WRONG = 1

# Each side's name, and the program's arguments.
SIDES: dict[str, list[str]] = {"base": [], "same": [], "planted": ["20"], "slow": []}
TITLES = {"same": "The same program", "planted": "20% more work in one region",
          "slow": "A machine that is slower all round"}


def slower_rows(shop: Workshop, folders: list[Path], side: str, relative: bool) -> set[str]:
    before, after = ([path for folder in folders for path in sorted(folder.glob(f"{name}-*"))]
                     for name in ("base", side))
    result = subprocess.run([shop.takt, "diff", *before, "--vs", *after, "--fail-above", "5%",
                             "--format", "json", f"--relative={relative:d}"],
                            capture_output=True, text=True, check=False)
    if result.returncode not in (0, 1):
        raise Failure(result.stderr)
    found = json.loads(result.stdout)
    rows = {"/".join(row.get("path", ["(wall)"])) for row in (found["wall"], *found["regions"])
            if row["verdict"] == "slower"}
    if bool(rows) != bool(result.returncode):
        raise Failure("the gate's exit status disagrees with its rows")
    return rows


def record(shop: Workshop, program: Path, profile: Path, side: str) -> None:
    command: Command = [*shop.under_takt_run(profile), program, *SIDES[side]]
    run(command, {"SLOW_MACHINE": "1"} if side == "slow" else {})


def wrong_answers(shop: Workshop, groups: list[list[Path]], side: str, relative: bool) -> int:
    answers = (slower_rows(shop, folders, side, relative) for folders in groups)
    return sum("resize" not in rows if side == "planted" else bool(rows) for rows in answers)


def gate_section(shop: Workshop, effort: Effort) -> Section:
    program = shop.compile("pictures", [PROGRAMS / "pictures.c"], [*shop.takt_flags, "-lm"])
    neighbour = shop.compile("neighbour", [PROGRAMS / "neighbour.c"])
    trials = TRIALS if effort.runs >= Effort.runs else 2
    section = Section(f"takt diff --fail-above 5%: wrong answers in {trials} comparisons",
                      ["Case", "Plain", "With --relative", "And twice the runs"])
    spreads = []
    with shop.folder() as top:
        folders = [top / str(trial) for trial in range(trials)]
        with subprocess.Popen([neighbour], stdin=subprocess.PIPE):
            for trial, folder in enumerate(folders):
                progress(f"the regression gate, trial {trial + 1} of {trials}")
                folder.mkdir()
                for turn, side in product(range(RUNS), SIDES):
                    record(shop, program, folder / f"{side}-{turn}", side)
                walls = [shop.report(profile)["wall_ns"] for profile in folder.glob("base-*")]
                spreads.append(100 * (max(walls) / min(walls) - 1))
        singles = [[folder] for folder in folders]
        pairs = [folders[first:first + 2] for first in range(0, trials, 2)]
        for side, title in TITLES.items():
            plain, relative = (wrong_answers(shop, singles, side, flag) for flag in (False, True))
            doubled = f"{wrong_answers(shop, pairs, side, True)} of {len(pairs)}"
            section.judge([title, number(plain), number(relative), doubled],
                          [(relative, MOST_WRONG, "")])
    section.note(f"{RUNS} runs a side. The slowest of five equal runs took {median(spreads):.0f}% "
                 f"longer than the fastest in the median trial, and {max(spreads):.0f}% at most.")
    return section
