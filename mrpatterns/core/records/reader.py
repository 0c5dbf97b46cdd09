"""The first map of every flow."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from mrpatterns.core.flow.frames import size_of
from mrpatterns.core.flow.report import BadRecords
from mrpatterns.core.records.block import ParsedBlock
from mrpatterns.core.records.fields import Field
from mrpatterns.formats.detection.inputs import read_block
from mrpatterns.formats.detection.sample import RecordSample
from mrpatterns.formats.files.blocks import Block
from mrpatterns.formats.layout import Layout, Numbers
from mrpatterns.formats.names import FILE, RECORD, ROW
from mrpatterns.formats.paths import OBJECT

_DECODED_BYTES = 32 << 20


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

    def is_python(self, sample: RecordSample) -> bool:
        """Whether it loops in Python, on records like the sample's."""
        if self.layout.python or any(field.python for field in self._everything):
            return True
        takes_cells = self.columns and {RECORD, OBJECT}.isdisjoint(self.columns)
        return bool(takes_cells) and sample.is_read_in_python

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for field in self._everything for name in field.columns))

    @property
    def _numbers(self) -> Numbers:
        """The columns whose text no field needs."""
        dtypes: dict[str, pl.DataType | None] = {}
        for name, dtype in (need for field in self._everything for need in field.needs):
            dtypes[name] = dtype if dtypes.get(name, dtype) == dtype else None
        return {name: dtype for name, dtype in dtypes.items() if dtype}

    def __call__(self, source: Block | pl.DataFrame) -> Iterator[pl.DataFrame]:
        columns = [name for name in self.columns if name not in (RECORD, FILE)]
        if isinstance(source, Block):
            if self.conditions and self.conditions[0].rules_out(source.extremes):
                if source.spans[0].line > 1:
                    return  # a file's first block goes on with no rows, to give the columns
                source = replace(source, spans=(replace(source.spans[0], lines=0),))
            reject, whole = ParsedBlock(source, self.bad_records).reject, RECORD in self.columns
            cells = read_block(source, self.layout, columns, whole, reject, self._numbers)
        else:
            found = self.layout.cells(source[RECORD], columns).get_columns() if columns else []
            cells = source[[RECORD]].with_row_index(ROW).hstack(found)
        # Parquet stores a repeated value once, so a small block can be large once it is decoded.
        expected = max(_DECODED_BYTES, source.size if isinstance(source, Block) else 0)
        pieces = size_of(cells) // expected + 1 if self.layout.typed else 1
        for some in cells.iter_slices(cells.height // pieces + 1) if pieces > 1 else [cells]:
            block = ParsedBlock(source if isinstance(source, Block) else None, self.bad_records)
            block.cells = some
            yield self._fields_of(block)

    def _fields_of(self, block: ParsedBlock) -> pl.DataFrame:
        if FILE in self.columns:
            block.cells = block.cells.hstack([block.files_of(block.cells).alias(FILE)])
        for condition in self.conditions:
            block.parse(condition.uses)
            block.keep(condition(block).fill_null(False).cast(pl.Boolean))
        block.parse(use for field in self.fields.values() for use in field.uses)
        for name, field in self.fields.items():
            values = field(block)  # which may drop bad records, from the earlier results too
            block.results[name] = values
        return pl.DataFrame(block.results) if self.fields else block.cells[[ROW]]
