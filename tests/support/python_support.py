"""The interpreters that the tests profile: the system's, and those of scripts/pythons.sh."""
import sys
from pathlib import Path

import pytest

from conftest import CHECKOUT

FETCHED = [f"3.{minor}" for minor in range(9, 15)]


def fetched(folder, program="python"):
    path = CHECKOUT / "build" / folder / "bin" / program
    if not path.exists():
        pytest.skip(f"{folder} has not been fetched; scripts/test --full does that")
    return path.resolve()


@pytest.fixture(params=["system", *(pytest.param(name, marks=pytest.mark.slow)
                for name in FETCHED)])
def python(request):
    return Path(sys.executable) if request.param == "system" else fetched(f"python{request.param}")


def bare(name):
    """A function's name without its class, which only later versions give, or its file."""
    return name.partition(" (")[0].rpartition(".")[2] if ".py:" not in name else name


def rows_of(report, *chain):
    """The tree's rows that end in the last of these names, with the others above it in order."""
    def matches(path):
        above = map(bare, path[:-1])
        return bare(path[-1]) == chain[-1] and all(name in above for name in chain[:-1])

    found = [row for row in report["tree"] if matches(row["path"])]
    paths = {tuple(row["path"]) for row in found}
    return [row for row in found
            if not any(tuple(row["path"][:end]) in paths for end in range(len(row["path"])))]


def ms_under(report, *chain, states=("user", "kernel")):
    return sum(row["states"][state] for row in rows_of(report, *chain) for state in states) / 1e6
