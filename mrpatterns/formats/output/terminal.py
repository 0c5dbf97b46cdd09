"""Showing records to a person."""

import re
from collections.abc import Sequence

import polars as pl

from mrpatterns.formats.layout import Types
from mrpatterns.formats.types.columns import as_text

_CONTROLS = "\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_BAR_WIDTH = 40


def printable(text: str, keep: str = "\t\n") -> str:
    r"""Text that a terminal will show, not obey.

    >>> print(printable("\x1b[2Jhello"))
    \x1b[2Jhello
    """
    unsafe = _CONTROLS + "".join(char for char in "\t\n" if char not in keep)
    return re.sub(f"[{unsafe}]", lambda char: char[0].encode("unicode_escape").decode(), text)


class AlignedTable:
    """Aligned columns, as wide as the first rows need. `bars` names a column to draw as well."""

    def __init__(self, first: pl.DataFrame, types: Types, bars: str | None = None) -> None:
        from rich.cells import cell_len

        self._types, self._bars, self._measure = types, bars, cell_len
        self._names = [printable(name, keep="") for name in first.columns]
        self._widths = [
            max(map(cell_len, [name, *cells]))
            for name, cells in zip(self._names, self._cells(first), strict=True)
        ]
        self._right = [
            column.dtype.is_numeric() or (name in types and types[name].kind == "number")
            for name, column in zip(first.columns, first, strict=True)
        ]
        self._longest = max([1, *first[bars]]) if bars else 1

    def _cells(self, rows: pl.DataFrame) -> list[list[str]]:
        texts = (as_text(column, self._types.get(column.name)) for column in rows)
        return [[printable(cell or "", keep="") for cell in text] for text in texts]

    def _line(self, cells: Sequence[str], bar: str = "") -> str:
        padded = []
        for cell, width, right in zip(cells, self._widths, self._right, strict=True):
            gap = " " * (width - self._measure(cell))
            padded.append(gap + cell if right else cell + gap)
        return "  ".join([*padded, bar]).rstrip() + "\n"

    def heading(self) -> str:
        return self._line(self._names) + self._line(["─" * width for width in self._widths])

    def lines(self, rows: pl.DataFrame) -> str:
        sizes = rows[self._bars] if self._bars else [0] * rows.height
        bars = ["█" * min(-(-_BAR_WIDTH * size // self._longest), _BAR_WIDTH) for size in sizes]
        return "".join(map(self._line, zip(*self._cells(rows), strict=True), bars))
