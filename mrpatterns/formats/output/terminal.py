"""Showing records to a person."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from mrpatterns.formats.layout import Types
from mrpatterns.formats.types.columns import as_text

_CONTROLS = "\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_BAR_WIDTH, _NARROWEST = 40, 10


def printable(text: str, keep: str = "\t\n") -> str:
    r"""Text that a terminal will show, not obey.

    >>> print(printable("\x1b[2Jhello"))
    \x1b[2Jhello
    """
    unsafe = _CONTROLS + "".join(char for char in "\t\n" if char not in keep)
    return re.sub(f"[{unsafe}]", lambda char: char[0].encode("unicode_escape").decode(), text)


class AlignedTable:
    """Aligned columns, as wide as the first rows need. `bars` names a column to draw as well.

    With a `window`, it fits that many characters: long cells are cut, and long fractions rounded.
    """

    def __init__(
        self, first: pl.DataFrame, types: Types, bars: str | None = None, window: int | None = None
    ) -> None:
        from rich.cells import cell_len, set_cell_size

        self._types, self._bars, self._window = types, bars, window
        self._measure, self._cut = cell_len, set_cell_size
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
        self._bar_width = _BAR_WIDTH
        if window:
            self._fit(window - _NARROWEST * bool(bars))
            self._bar_width = min(window - self._taken - 2, _BAR_WIDTH)

    @property
    def _taken(self) -> int:
        return sum(self._widths) + 2 * (len(self._widths) - 1)

    def _fit(self, room: int) -> None:
        """Narrow the widest text. If that is not enough, leave out the last columns."""
        natural, shown = self._widths, min(len(self._widths), room // 3 + 1)
        while True:
            self._widths, mark = natural[:shown], 3 * (shown < len(natural))
            texts = [place for place in range(shown) if not self._right[place]]
            for place in texts:
                self._widths[place] = min(self._widths[place], room)
            while self._taken + mark > room and texts:
                widest = max(texts, key=self._widths.__getitem__)
                if self._widths[widest] <= _NARROWEST:
                    break
                self._widths[widest] -= 1
            if self._taken + mark <= room or shown <= 1:
                return
            shown -= 1

    def _cells(self, rows: pl.DataFrame) -> list[list[str]]:
        def texts(column: pl.Series) -> Iterable[str]:
            type = self._types.get(column.name)
            cells = (printable(cell or "", keep="") for cell in as_text(column, type))
            is_computed = column.dtype.is_float() or bool(
                type and type.sure and type.kind == "number"
            )
            return map(_rounded, cells) if self._window and is_computed else cells

        return [list(texts(column)) for column in rows]

    def _line(self, cells: Sequence[str], bar: str = "") -> str:
        padded = []
        for cell, width, right in zip(cells, self._widths, self._right, strict=False):
            if self._window and not right and self._measure(cell) > width:
                cell = self._cut(cell, width - 1) + "…"
            gap = " " * (width - self._measure(cell))
            padded.append(gap + cell if right else cell + gap)
        return "  ".join([*padded, *"…" * (len(padded) < len(self._names)), bar]).rstrip() + "\n"

    def heading(self) -> str:
        return self._line(self._names) + self._line(["─" * width for width in self._widths])

    def lines(self, rows: pl.DataFrame) -> str:
        sizes, most = rows[self._bars] if self._bars else [0] * rows.height, self._bar_width
        bars = ["█" * min(-(-most * size // self._longest), most) for size in sizes]
        return "".join(map(self._line, zip(*self._cells(rows), strict=True), bars))


def _rounded(number: str) -> str:
    """To six digits, but never into the hundredths.

    >>> _rounded("2.6666666666666665"), _rounded("1234567.891"), _rounded("0.000123456789")
    ('2.66667', '1234567.89', '0.000123457')
    """
    if not re.fullmatch(r"-?\d+\.\d{3,}(e-?\d+)?", number):
        return number
    value = float(number)
    return f"{value:.2f}" if 1e4 <= abs(value) < 1e15 else f"{value:.6g}"
