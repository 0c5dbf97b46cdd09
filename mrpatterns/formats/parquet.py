"""Parquet. Its cells keep their own types, and a whole record is a struct of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from mrpatterns.errors import DataError
from mrpatterns.formats.files.blocks import Block, Span
from mrpatterns.formats.layout import Layout, Types
from mrpatterns.formats.lines import Reject
from mrpatterns.formats.names import RECORD, ROW, fold, frame_of
from mrpatterns.formats.parquet_file import ParquetFile
from mrpatterns.formats.paths import column_of, within


@dataclass(frozen=True)
class RowRange:
    """Where a block's rows start."""

    file: ParquetFile
    start: int


@dataclass(frozen=True)
class Parquet(Layout):
    dtypes: tuple[pl.DataType, ...] = ()

    format = "parquet"
    extension = ".parquet"
    typed = True

    @classmethod
    def of(cls, path: str, label: str) -> "Parquet":
        schema = ParquetFile(path, label).columns().schema
        return cls(tuple(schema), tuple(schema.values()))

    @classmethod
    def holding(cls, records: pl.Series) -> "Parquet":
        """The layout of records that are structs."""
        schema = records.struct.unnest().schema
        return cls(tuple(schema), tuple(schema.values()))

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema(zip(self.columns, self.dtypes, strict=False))

    def dtype_of(self, column: str) -> pl.DataType:
        return self.schema[column]

    def blocks(self, path: str, span: Span, size: int) -> Iterator[Block]:
        """Row groups: small ones together, and large ones in slices."""
        file = ParquetFile(path, span.file)
        own = file.columns()
        if list(map(fold, own.columns)) != list(map(fold, self.columns)):
            raise DataError(f"{span.file}: its columns are not those of the first Parquet file")

        def block(start: int, rows: int, decoded: int) -> Block:
            here = replace(span, line=start + 1, lines=rows, unit="row")
            return Block(self, RowRange(file, start), (here,), decoded)

        metadata, start, held, held_size = file.metadata, 0, 0, 0
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            # Decoded rows can be far larger than stored ones, so count 16 bytes a cell at least.
            row_size = max(group.total_byte_size // max(group.num_rows, 1), 16 * len(self.columns))
            step = max(4 * size // row_size, 1)
            for offset in range(0, group.num_rows, step):
                rows = min(step, group.num_rows - offset)
                if held and held_size + rows * row_size > 4 * size:
                    yield block(start, held, held_size)
                    start, held, held_size = start + held, 0, 0
                held, held_size = held + rows, held_size + rows * row_size
        if held:
            yield block(start, held, held_size)

    def extremes(self, data: RowRange | bytes, lines: int, column: str) -> pl.Series | None:
        if isinstance(data, bytes) or column not in self.columns:
            return None
        return data.file.extremes(self.columns.index(column), data.start, lines)

    def read(
        self,
        data: RowRange | bytes,
        lines: int,
        columns: Sequence[str],
        whole: bool,
        reject: Reject,
    ) -> pl.DataFrame:
        needed = list(self.columns if whole else dict.fromkeys(map(column_of, columns)))
        places = {name: place for place, name in enumerate(self.columns)}
        if isinstance(data, bytes):  # an input with no rows
            cells = frame_of(pl.Series(name, [], self.dtypes[places[name]]) for name in needed)
        else:
            cells = data.file.rows([places[name] for name in needed], data.start, lines)
        cells.columns = needed  # as the input spells them
        numbers = pl.int_range(lines, dtype=pl.UInt32, eager=True).alias(ROW)
        wanted = [within(cells[column_of(name)], name) for name in columns]
        return frame_of([numbers, *wanted, *([cells.to_struct(RECORD)] if whole else [])])

    def cells(self, records: pl.Series, columns: Sequence[str]) -> pl.DataFrame:
        fields = records.struct.unnest()
        return frame_of(within(fields[column_of(name)], name) for name in columns)

    def render(self, cells: pl.DataFrame, types: Types, partial: bool = False) -> pl.Series:
        dtypes = self.schema
        typed = [cell.cast(dtypes.get(cell.name, cell.dtype), strict=False) for cell in cells]
        return frame_of(typed).to_struct(RECORD)

    def splice(self, first: pl.Series, second: pl.Series) -> pl.Series:
        return first.struct.unnest().hstack(second.struct.unnest()).to_struct(RECORD)

    def with_columns(self, columns: Sequence[str]) -> Layout:
        return Parquet(tuple(columns))
