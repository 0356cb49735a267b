"""Judging figures against their targets, and laying them out as text."""

from __future__ import annotations

from typing import Optional, Sequence

# A figure or None if it was not measured, its target or None if it has none, and its unit.
Limit = tuple[Optional[float], Optional[float], str]


def number(value: float | None, decimals: int = 0) -> str:
    return "" if value is None else f"{value:,.{decimals}f}"


class Section:
    """A table: a label, columns of figures, then the target and the verdict."""

    def __init__(self, title: str, columns: Sequence[str]) -> None:
        self.title = title
        self.missed = False
        self._figure_columns = len(columns) - 1
        self._rows = [[*columns, "At most", "Result"]]
        self._notes: list[str] = []

    def add(self, cells: Sequence[str]) -> None:
        self._rows.append([*cells, "", ""])

    def skip(self, label: str, reason: str) -> None:
        self._rows.append([label, reason])

    def judge(self, cells: Sequence[str], limits: Sequence[Limit]) -> None:
        targets, missed, unmeasured = [], [], []
        for value, most, unit in limits:
            if most is None:
                continue
            targets.append(f"{most:,g}{unit}")
            if value is None:
                unmeasured.append(targets[-1])
            elif value > most:
                missed.append(targets[-1])
        if missed:
            verdict = "NOT MET: " + ", ".join(missed)
            self.missed = True
        elif unmeasured:
            verdict = "not measured: " + ", ".join(unmeasured)
        else:
            verdict = "met" if targets else ""
        self._rows.append([*cells, ", ".join(targets), verdict])

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.append(text)

    def __str__(self) -> str:
        whole = [row for row in self._rows if len(row) == len(self._rows[0])]
        widths = [max(map(len, column)) for column in zip(*whole)]
        widths[0] = max(len(row[0]) for row in self._rows)
        lines = [self.title, ""]
        for row in self._rows:
            figures = range(1, self._figure_columns + 1) if row in whole else range(0)
            lines.append("  ".join(cell.rjust(width) if i in figures else cell.ljust(width)
                                   for i, (cell, width) in enumerate(zip(row, widths))).rstrip())
        return "\n".join([*lines, "", *self._notes, ""])
