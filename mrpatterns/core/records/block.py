"""The records of one block, on their way from cells to the values that a pattern asked for."""

from collections.abc import Iterable
from functools import partial

import polars as pl

from mrpatterns.core.flow.report import Bad, BadRecords
from mrpatterns.errors import excerpt
from mrpatterns.formats.files.blocks import Block
from mrpatterns.formats.lines import Cause
from mrpatterns.formats.names import FILE, RECORD, ROW
from mrpatterns.formats.paths import OBJECT, shown
from mrpatterns.formats.types.columns import ColumnType, Parsed, as_text


class ParsedBlock:
    """A block's `cells`, and the values `parsed` from them, less the records found to be bad."""

    def __init__(self, block: Block | None, bad_records: BadRecords) -> None:
        self.source = block  # None for records that come from an earlier stage
        self.cells = pl.DataFrame()
        self.parsed: dict[tuple[str, ColumnType], Parsed] = {}
        self.results: dict[str, pl.Series] = {}  # the fields that have been computed
        self._bad_records = bad_records

    def describe(self, row: int, cause: str) -> str:
        if self.source is None:
            record = as_text(self.cells[RECORD].filter(self.cells[ROW] == row)).item()
            return f"{cause}\n  {excerpt(record)}"
        return f"{self.source.place(row)}: {cause}\n  {self.source.text(row)}".rstrip()

    def reject(self, rows: Iterable[int], cause: Cause, *, skippable: bool = True) -> None:
        rows = list(rows)
        self.reject_each(
            len(rows), ((row, cause(row) if callable(cause) else cause) for row in rows), skippable
        )

    def reject_each(self, count: int, causes: Iterable[tuple[int, str]], skippable: bool) -> None:
        span = self.source.spans[0] if self.source else None
        start = (span.number, span.start, span.line) if span else (0, 0, 0)
        bad = (
            Bad(
                (*start[:2], start[2] + row),
                cause,
                self.describe(row, cause),
                partial(self._whole, row),
            )
            for row, cause in causes
        )
        self._bad_records(count, bad, skippable)

    def _whole(self, row: int) -> tuple[str | None, int | None, str]:
        if self.source is None:
            return None, None, as_text(self.cells[RECORD].filter(self.cells[ROW] == row)).item()
        return *self.source.file_and_line(row), self.source.record(row)

    def files_of(self, cells: pl.DataFrame) -> pl.Series:
        """The file that each of these rows is in; missing for an earlier stage's."""
        if self.source is None:
            return pl.repeat(None, cells.height, dtype=pl.String, eager=True)
        names = pl.Series([span.file for span in self.source.spans], dtype=pl.String)
        return self.source.by_span(names, cells[ROW])

    def keep(self, mask: pl.Series) -> None:
        self.cells = self.cells.filter(mask)
        self.results = {name: values.filter(mask) for name, values in self.results.items()}
        self.parsed = {
            key: Parsed(*(None if part is None else part.filter(mask) for part in parts))  # type: ignore[arg-type]
            for key, parts in self.parsed.items()
        }

    def parse(self, uses: Iterable[tuple[str, ColumnType]]) -> None:
        """Read each of these columns as its type, and drop the records that do not fit."""
        for column, type in uses:
            if (column, type) not in self.parsed:
                self.parsed[column, type] = type.parse(self.cells[column])
            parsed = self.parsed[column, type]
            if parsed.bad is None or not parsed.bad.any():
                continue
            rows, texts = (self.cells[name].filter(parsed.bad) for name in (ROW, column))
            misfits = list(zip(rows, as_text(texts), strict=True))
            for row, text in misfits:
                if cause := type.ambiguity(text):  # skipping these would lose good records
                    self.reject([row], cause, skippable=False)
            name = label_of(column)
            self.reject_each(len(rows), ((row, type.misfit(name, t)) for row, t in misfits), True)
            self.keep(~parsed.bad)


def label_of(column: str) -> str:
    """A column's name in a message."""
    return {RECORD: "line", OBJECT: "line", FILE: "file"}.get(column) or shown(column)
