"""Running other programs, in an environment that the caller's own settings cannot bend."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Mapping, Sequence, Union

Command = Sequence[Union[str, Path]]
Variables = Mapping[str, str]

_SETTINGS = ("TAKT_", "TRACY_", "UFTRACE_", "CALI_", "CPUPROFILE", "BENCH_", "LD_PRELOAD")


class Failure(Exception):
    """Something could not be built or measured. The text says why."""


def _environment(variables: Variables | None = None) -> dict[str, str]:
    inherited = {key: text for key, text in os.environ.items() if not key.startswith(_SETTINGS)}
    return {**inherited, **(variables or {})}


def start(command: Command, folder: Path) -> subprocess.Popen[str]:
    """Starts a command that is talked to through its standard input and output."""
    return subprocess.Popen([str(word) for word in command], env=_environment(), cwd=folder,
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def run(command: Command, variables: Variables | None = None, folder: Path | None = None) -> str:
    """Returns what the command printed."""
    words = [str(word) for word in command]
    try:
        result = subprocess.run(words, env=_environment(variables), cwd=folder,
                                stdin=subprocess.DEVNULL, capture_output=True, text=True,
                                errors="replace")
    except OSError as error:
        raise Failure(f"cannot run {words[0]}: {error.strerror}") from error
    if result.returncode != 0:
        ending = "\n".join((result.stdout + result.stderr).splitlines()[-20:])
        raise Failure(f"exit status {result.returncode} from {shlex.join(words)}\n{ending}")
    return result.stdout


def succeeds(command: Command) -> bool:
    try:
        run(command)
    except Failure:
        return False
    return True


def figures(command: Command, variables: Variables, folder: Path) -> dict[str, float]:
    """Runs one of the benchmark's programs, and returns the JSON line that it printed."""
    for line in run(command, variables, folder).splitlines():
        if line.startswith("{"):
            return dict(json.loads(line))
    raise Failure(f"no figures from {shlex.join(map(str, command))}")


def progress(text: str) -> None:
    print(f"bench: {text}", file=sys.stderr, flush=True)
