"""Scripts for report_play.c, which make profiles whose every figure is known."""
import csv
import io
import os
import shlex
import subprocess

import pytest

from conftest import require

US, MS, S = 10**3, 10**6, 10**9


def step(verb, number=0, name=""):
    return f"{verb} {number} x{os.fsencode(name).hex()}\n"


def tick(ns):
    return step("t", ns)


def count(name, amount):
    return step("c", amount, name)


def begin(name):
    return step("b", 0, name)


def end(name):
    return step("e", 1, name)


def region(name, self_ns, *inside):
    return begin(name) + tick(self_ns) + "".join(inside) + step("e")


def thread(name, *inside):
    return step("{", 0, name) + "".join(inside) + step("}")


KILL = step("k")
WAIT = step("w")

# 125 ms of wall time, 100 ms of it in regions. "io" has two callers.
SIMULATION = (region("setup", 4 * MS, region("io", 1 * MS))
              + tick(25 * MS)
              + region("solve", 10 * MS,
                       region("io", 5 * MS),
                       region("sweep", 20 * MS, count("cells", 1000)),
                       region("sweep", 60 * MS, count("cells", 3000))))


def command(takt, build, script, name="script"):
    """The command that plays a script."""
    (takt.folder / name).write_text(script)
    return [str(build("report_play.c")), name]


def play(takt, build, *scripts, status=0):
    """Records a script, or one for each rank, and returns the Report."""
    words = [command(takt, build, script, f"script{rank}") for rank, script in enumerate(scripts)]
    ranks = "".join(f"OMPI_COMM_WORLD_RANK={rank} {shlex.join(line)} && "
                    for rank, line in enumerate(words))
    return takt.record(*(words[0] if len(words) == 1 else ["sh", "-c", ranks + "true"]),
                       env={"TAKT_CLOCK": "monotonic"}, status=status)


def text(takt, *flags, locale="C", **env):
    """The text report of the latest run."""
    return takt("report", takt.profile, *flags, env={"LC_ALL": locale, **env}).stdout


def table(takt, *flags):
    """The CSV report of the latest run, as a list of dictionaries."""
    titles, *rows = csv.reader(io.StringIO(text(takt, "--format", "csv", *flags)), strict=True)
    assert len(set(titles)) == len(titles)
    assert all(len(row) == len(titles) for row in rows)
    return [dict(zip(titles, row)) for row in rows]


def refusal(takt, *arguments, **options):
    """The one line with which the command refuses these arguments."""
    result = takt(*arguments, status=2, **options)
    assert result.stdout == ""
    assert result.stderr.startswith("takt: ") and result.stderr.count("\n") == 1
    return result.stderr


def comma_locale(folder):
    """The variables that select a locale with a decimal comma, which is made in `folder`."""
    require("localedef")
    name = "de_DE.ISO-8859-1"
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder / name],
                   capture_output=True)
    if not (folder / name / "LC_NUMERIC").is_file():
        pytest.skip("the sources of the locales are not installed")
    # glibc's newlocale leaks its copy of LOCPATH.
    return {"LOCPATH": folder, "LC_ALL": name, "LSAN_OPTIONS": "detect_leaks=0"}
