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
from mrpatterns.formats.names import RECORD, ROW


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
            block.parse(condition.uses)
            block.keep(condition(block))
        block.parse(use for field in self.fields.values() for use in field.uses)
        values = [field(block).alias(name) for name, field in self.fields.items()]
        return pl.DataFrame(values) if values else block.cells[[ROW]]
