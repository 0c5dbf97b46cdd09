"""The first map of every flow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from mrpatterns.core.flow.report import BadRecords
from mrpatterns.core.records.block import ParsedBlock
from mrpatterns.core.records.fields import Field
from mrpatterns.formats.detection.inputs import read_block
from mrpatterns.formats.files.blocks import Block
from mrpatterns.formats.layout import Layout
from mrpatterns.formats.names import FILE, RECORD, ROW


@dataclass(frozen=True)
class Reader:
    """From a block, or a stage's records, to the `fields` of those that meet `conditions`."""

    layout: Layout
    conditions: Sequence[Field]
    fields: Mapping[str, Field]
    bad_records: BadRecords

    @property
    def _everything(self) -> list[Field]:
        return [*self.conditions, *self.fields.values()]

    @property
    def python(self) -> bool:
        return self.layout.python or any(field.python for field in self._everything)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for field in self._everything for name in field.columns))

    def __call__(self, source: Block | pl.DataFrame) -> pl.DataFrame:
        columns = [name for name in self.columns if name not in (RECORD, FILE)]
        if isinstance(source, Block):
            block = ParsedBlock(source, self.bad_records)
            whole = RECORD in self.columns
            block.cells = read_block(source, self.layout, columns, whole, block.reject)
        else:
            block = ParsedBlock(None, self.bad_records)
            cells = self.layout.cells(source[RECORD], columns).get_columns() if columns else []
            block.cells = source[[RECORD]].with_row_index(ROW).hstack(cells)
        if FILE in self.columns:
            block.cells = block.cells.hstack([_files(block).alias(FILE)])
        for condition in self.conditions:
            block.parse(condition.uses)
            block.keep(condition(block).fill_null(False).cast(pl.Boolean))
        block.parse(use for field in self.fields.values() for use in field.uses)
        for name, field in self.fields.items():
            values = field(block)  # which may drop bad records, from the earlier results too
            block.results[name] = values
        return pl.DataFrame(block.results) if self.fields else block.cells[[ROW]]


def _files(block: ParsedBlock) -> pl.Series:
    if block.source is None:
        return pl.repeat(None, block.cells.height, dtype=pl.String, eager=True)
    names = pl.Series([span.file for span in block.source.spans], dtype=pl.String)
    return block.source.by_span(names, block.cells[ROW])
