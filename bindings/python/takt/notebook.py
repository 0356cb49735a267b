"""Profiles a part of this process with `takt attach`, so that it need not have been started by
`takt run`."""

from __future__ import annotations

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import tempfile
import weakref
from typing import Any, Iterator

from .profiles import Profile, command, unprofiled_environment

_PR_SET_PTRACER = 0x59616D61


def _let_children_read() -> None:
    """Yama's usual setting lets no child read its parent. Without Yama the call just fails."""
    ctypes.CDLL(None).prctl(_PR_SET_PTRACER, *map(ctypes.c_ulong, (os.getpid(), 0, 0, 0)))


@contextlib.contextmanager
def profiling(path: str | os.PathLike[str] | None) -> Iterator[Profile]:
    """The profile can be read once the block has ended."""
    folder = None if path else tempfile.mkdtemp(prefix="takt-")
    result = Profile(path or f"{folder}/cell.takt", is_recorded=False)
    if folder:
        weakref.finalize(result, shutil.rmtree, folder, ignore_errors=True)
    _let_children_read()
    with subprocess.Popen([command(), "attach", "--no-report", "--force", "-o", result.path,
                           str(os.getpid())], stdin=subprocess.DEVNULL, stderr=subprocess.PIPE,
                          encoding="utf-8", env=unprofiled_environment(),
                          start_new_session=True) as watcher:
        said = ""
        for line in watcher.stderr or ():
            if line.startswith("takt: attached"):
                break
            said += line
        else:
            raise RuntimeError(said.strip())
        try:
            yield result
        finally:
            watcher.send_signal(signal.SIGINT)
            watcher.communicate()


def add_magic(shell: Any) -> None:
    """The magic's value is the profile, which the notebook then shows."""
    def takt(line: str, cell: str) -> Profile:
        code = compile(shell.transform_cell(cell), "<cell>", "exec")
        with profiling(line.strip() or None) as result:
            shell.ex(code)
        return result

    shell.register_magic_function(takt, "cell")
