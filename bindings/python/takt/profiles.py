"""A profile's tables, read through the takt command."""

from __future__ import annotations

import functools
import html
import importlib
import importlib.util
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any, Iterator, Mapping


def command() -> str:
    """The one that was installed with this module, which lies in PREFIX/lib/PYTHON/PACKAGES."""
    folder = Path(__file__).resolve().parent.joinpath("..", "..", "..", "..", "bin")
    found = shutil.which("takt", path=os.pathsep.join([str(folder), *os.get_exec_path()]))
    if not found:
        raise FileNotFoundError(f"the takt command is not in {folder.resolve()}, or on PATH")
    return found


def unprofiled_environment() -> dict[str, str]:
    """Under `takt run`, the command must not become a part of the profile."""
    return {name: value for name, value in os.environ.items() if not name.startswith("TAKT_")}


class Profile(Mapping[str, Any]):
    """Maps the name of each table to its rows. A table is read when it is first asked for."""

    def __init__(self, path: str | os.PathLike[str], *, is_recorded: bool = True) -> None:
        self.path = os.path.abspath(path)
        self._tables: dict[str, Any] = {}
        if is_recorded:
            len(self)  # So a wrong path fails here.

    def _report(self, *flags: str) -> str:
        result = subprocess.run([command(), "report", *flags, "--", self.path], check=False,
                                capture_output=True, encoding="utf-8",
                                env=unprofiled_environment())
        if result.returncode:
            error = ValueError if os.path.exists(self.path) else FileNotFoundError
            raise error(result.stderr.strip())
        return result.stdout

    def _read(self, table: str) -> Any:
        return json.loads(self._report("--format=json", f"--table={table}"))

    @functools.cached_property
    def _list(self) -> Any:
        return self._read("list")

    @property
    def complete(self) -> bool:
        """False if the run was killed, or if some of it is missing."""
        return bool(self._list["complete"])

    @property
    def warnings(self) -> list[str]:
        """What takt could not see."""
        return list(self._list["warnings"])

    def __iter__(self) -> Iterator[str]:
        return (row["name"] for row in self._list["rows"])

    def __len__(self) -> int:
        return len(self._list["rows"])

    def __contains__(self, name: object) -> bool:
        return any(name == own for own in self)

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(f"{name!r} is not among this profile's tables: {', '.join(self)}")
        if name not in self._tables:
            rows = self._read(name)["rows"]
            if importlib.util.find_spec("pandas"):
                rows = importlib.import_module("pandas").json_normalize(rows, sep="_")
            self._tables[name] = rows
        return self._tables[name]

    def __repr__(self) -> str:
        return self._report()

    def _repr_html_(self) -> str:
        """A frame keeps the page's styles and script apart from the notebook's."""
        return ('<iframe sandbox="allow-scripts allow-downloads" title="takt" '
                'style="width: 100%; height: 720px; border: 0" '
                f'srcdoc="{html.escape(self._report("--format=html"))}"></iframe>')
