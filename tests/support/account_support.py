"""Reading the account and the tree of a report, and what programs/account_states.c prints."""
import collections
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from conftest import PREFIX, Takt, unsanitized

NOBODY = 65534
in_the_program = unsanitized("it is sampled only from outside", only="thread")
plain_reads = unsanitized("a sanitizer checks what `read` returns, which is not kernel time")
Part = collections.namedtuple("Part", "cpu ready blocked")


def parts_of(output):
    """The program's own figures for each part, in nanoseconds."""
    sums = collections.defaultdict(lambda: [0, 0, 0])
    for name, *figures in map(str.split, output.splitlines()):
        sums[name] = [known + 1e6 * float(ms) for known, ms in zip(sums[name], figures)]
    return {name: Part(*figures) for name, figures in sums.items()}


def tree_of(report):
    return {"/".join(row["path"]): row for row in report["tree"]}


def time_in(report, function, *states):
    """Under the outermost rows with this name, in these states or in all."""
    return sum(sum(row["states"][state] for state in states) if states else row["total_ns"]
               for row in report["tree"]
               if row["path"][-1] == function and function not in row["path"][:-1])


def findings_of(report):
    return {finding["kind"]: finding for finding in report["findings"]}


def assert_adds_up(report):
    """Each moment is in one state, on one path, in one library and in one thread."""
    whole = report["account"]["thread_time_ns"]
    assert sum(report["account"]["states"].values()) == whole > 0
    below = collections.Counter()
    for row in report["tree"]:
        assert sum(row["states"].values()) == row["total_ns"] >= row["self_ns"] >= 0
        below[tuple(row["path"][:-1])] += row["total_ns"]
    assert below[()] == whole
    assert all(row["total_ns"] == row["self_ns"] + below[tuple(row["path"])]
               for row in report["tree"])
    for table in "libraries", "by_process", "by_thread":
        assert sum(row["total_ns"] for row in report[table]) == pytest.approx(whole, rel=1e-4)
    for thread in report["by_thread"]:
        assert thread["total_ns"] == pytest.approx(thread["life_ns"] * (not thread["idle"]),
                                                   rel=1e-4, abs=1000)


@contextmanager
def ordinary_user(program):
    """A runner, takt and the program, all in a folder that an ordinary user can use. Yields the
    runner, the options that make it that user, and the copies of takt and the program."""
    with tempfile.TemporaryDirectory(prefix="takt-user-") as name:
        folder = Path(name)
        for part in "bin", "lib":
            shutil.copytree(PREFIX / part, folder / part, symlinks=True)
        shutil.copy(program, folder)
        subprocess.run(["chmod", "-R", "a+rwX", folder], check=True)
        options = {} if os.geteuid() else dict(user=NOBODY, group=NOBODY, extra_groups=[])
        yield Takt(folder), options, folder / "bin" / "takt", folder / program.name
