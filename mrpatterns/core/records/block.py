"""The records of one block, on their way from cells to the values that a pattern asked for."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

import polars as pl

from mrpatterns.core.flow.report import EXAMPLES, BadRecords
from mrpatterns.errors import excerpt
from mrpatterns.formats import jsontext
from mrpatterns.formats.detection.inputs import read_block
from mrpatterns.formats.files.blocks import Block
from mrpatterns.formats.layout import RECORD, ROW, Layout
from mrpatterns.formats.types.columns import ColumnType, Parsed, as_text

if TYPE_CHECKING:
    from mrpatterns.core.records.fields import Field


class ParsedBlock:
    def __init__(self, block: Block | None, bad_records: BadRecords) -> None:
        self.source = block  # None for records that come from an earlier stage
        self.cells = pl.DataFrame()
        self.parsed: dict[tuple[str, ColumnType], Parsed] = {}
        self._bad_records = bad_records
        self._members: list[dict[str, Any]] | None = None

    def json_members(self) -> list[dict[str, Any]]:
        if self._members is None or len(self._members) != self.cells.height:
            self._members = jsontext.members(self.cells[RECORD].to_list())
        return self._members

    def describe(self, row: int, cause: str) -> str:
        if self.source is None:
            record = as_text(self.cells[RECORD].filter(self.cells[ROW] == row)).item()
            return f"{cause}\n  {excerpt(record)}"
        return f"{self.source.place(row)}: {cause}\n  {self.source.text(row)}".rstrip()

    def reject(self, rows: Iterable[int], cause: str, *, skippable: bool = True) -> None:
        rows = list(rows)
        self._reject(len(rows), ((row, cause) for row in rows), skippable)

    def _reject(self, count: int, causes: Iterable[tuple[int, str]], skippable: bool) -> None:
        span = self.source.spans[0] if self.source else None
        start = (span.number, span.start, span.line) if span else (0, 0, 0)
        first = [
            ((*start[:2], start[2] + row), self.describe(row, cause))
            for row, cause in islice(causes, EXAMPLES)
        ]
        self._bad_records(count, first, skippable)

    def keep(self, mask: pl.Series) -> None:
        self.cells = self.cells.filter(mask)
        self.parsed = {
            key: Parsed(values.filter(mask), None if narrow is None else narrow.filter(mask))
            for key, (values, narrow, _) in self.parsed.items()
        }

    def parse(self, fields: Iterable["Field"]) -> None:
        """Read the cells that `fields` use as their types, and drop the records that do not fit."""
        for column, type in (use for field in fields for use in field.uses):
            if (column, type) in self.parsed:
                continue
            parsed = self.parsed[column, type] = type.parse(self.cells[column])
            if parsed.bad is None or not parsed.bad.any():
                continue
            rows, texts = (self.cells[name].filter(parsed.bad) for name in (ROW, column))
            misfits = list(zip(rows, as_text(texts), strict=True))
            for row, text in misfits:
                if cause := type.ambiguity(text):  # skipping these would lose good records
                    self.reject([row], cause, skippable=False)
            name = "line" if column == RECORD else column
            self._reject(len(rows), ((row, type.misfit(name, t)) for row, t in misfits), True)
            self.keep(~parsed.bad)


@dataclass(frozen=True)
class Reader:
    """The first map of every flow: from a block of the input to a frame of `fields`."""

    layout: Layout
    conditions: Sequence["Field"]
    fields: Mapping[str, "Field"]
    bad_records: BadRecords

    @property
    def _everything(self) -> list["Field"]:
        return [*self.conditions, *self.fields.values()]

    @property
    def python(self) -> bool:
        return self.layout.python or any(field.python for field in self._everything)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for field in self._everything for name in field.columns))

    def __call__(self, source: Block | pl.DataFrame) -> pl.DataFrame:
        columns = [name for name in self.columns if name != RECORD]
        if isinstance(source, Block):
            block = ParsedBlock(source, self.bad_records)
            whole = RECORD in self.columns
            block.cells = read_block(source, self.layout, columns, whole, block.reject)
        else:
            block = ParsedBlock(None, self.bad_records)
            cells = self.layout.cells(source[RECORD], columns).get_columns() if columns else []
            block.cells = source[[RECORD]].with_row_index(ROW).hstack(cells)
        for condition in self.conditions:
            block.parse([condition])
            block.keep(condition(block))
        block.parse(self.fields.values())
        values = [field(block).alias(name) for name, field in self.fields.items()]
        return pl.DataFrame(values) if values else block.cells[[ROW]]
