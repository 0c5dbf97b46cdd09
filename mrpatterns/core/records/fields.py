"""A field takes one value from each record. These are the ones that compute nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from mrpatterns.core.flow.keys import Labelled
from mrpatterns.core.flow.report import tally
from mrpatterns.core.records.block import ParsedBlock
from mrpatterns.formats.names import RECORD, ROW, unnamed
from mrpatterns.formats.types import dates
from mrpatterns.formats.types.columns import ColumnType, as_text
from mrpatterns.formats.types.plain import plainly


@dataclass(frozen=True)
class Field(Labelled):
    """One value of every record, for `Records.read`. Calling it on a block gives those values."""

    uses: Sequence[tuple[str, ColumnType]] = ()  # the columns to parse first, and as what
    raw: Sequence[str] = ()  # the columns that it takes as they are
    python: bool = False  # it loops in Python, so threads would not help

    @property
    def columns(self) -> list[str]:
        return [*(name for name, _ in self.uses), *self.raw]

    @property
    def needs(self) -> list[tuple[str, pl.DataType | None]]:
        """Each column, with the dtype that would do in place of its text, if any would."""
        parsed = [(name, type.plain_dtype) for name, type in self.uses]
        return [*parsed, *((name, None) for name in self.raw)]

    def rules_out(self, extremes: Callable[[str], pl.Series | None]) -> bool:
        """For a condition: whether it is false wherever each column lies between its `extremes`."""
        return False

    def __call__(self, block: ParsedBlock) -> pl.Series:
        raise NotImplementedError


class Cell(Field):
    """A column, or the whole record, exactly as it was written."""

    def __call__(self, block: ParsedBlock) -> pl.Series:
        return block.cells[self.raw[0]]


class ByValue(Field):
    """A column as a key that is equal where its values are, however they are spelled."""

    def __call__(self, block: ParsedBlock) -> pl.Series:
        return plainly(block.cells[self.raw[0]], self.type)


class Column(Field):
    """A column's values."""

    def __call__(self, block: ParsedBlock) -> pl.Series:
        return block.parsed[self.uses[0]].values


class Excess(Field):
    """By how much each integer of a column exceeds its nearest float; missing below 2**53.

    Integers become floats wherever they meet a decimal, and this then keeps them in order.
    """

    def __call__(self, block: ParsedBlock) -> pl.Series:
        column, type = self.uses[0]
        values = block.parsed[column, type].values
        low, high = values.min() or 0, values.max() or 0
        if values.dtype == pl.Decimal or (low > -(2**53) and high < 2**53):  # type: ignore[operator]
            return pl.Series(dtype=pl.Null).extend_constant(None, len(values))
        parsed = replace(type, narrow=True).parse(block.cells[column])
        exact = parsed.values if parsed.narrow is None else parsed.narrow
        exact = exact.cast(pl.Int128, strict=False)
        excess = exact - exact.cast(pl.Float64).cast(pl.Int128, strict=False)
        is_small = (values.cast(pl.Float64).abs() < 2**53).fill_null(True)
        return excess.cast(pl.Float64).fill_null(0).set(is_small, None)


class Nanoseconds(Field):
    """What each time of a column has beyond its microseconds."""

    def __call__(self, block: ParsedBlock) -> pl.Series:
        finer = dates.nanoseconds(unnamed(block.cells[self.uses[0][0]]))
        return finer.cast(pl.Int16)


def in_order(rank: Field) -> list[Field]:
    """The fields to compare, one after the other, to put records in the exact order of `rank`."""
    if isinstance(rank, Column) and rank.type.kind == "number":
        return [rank, Excess(uses=rank.uses)]
    if isinstance(rank, Column) and rank.type.kind == "date":
        return [rank, Nanoseconds(uses=rank.uses)]
    return [rank]


@dataclass(frozen=True)
class Tolerant(Field):
    """A column's values. Cells that do not fit are missing, and are counted in `counter`."""

    counter: str = ""
    read_as: ColumnType = field(default_factory=ColumnType)

    def __call__(self, block: ParsedBlock) -> pl.Series:
        values, _, bad = self.read_as.parse(block.cells[self.raw[0]])
        if bad is not None and bad.any():
            tally(self.counter, int(bad.sum()))
        return values


class Spelled(Field):
    """Text that is in the order of a column's dates or times, followed by each cell as written."""

    def __call__(self, block: ParsedBlock) -> pl.Series:
        cells, values = unnamed(block.cells[self.uses[0][0]]), block.parsed[self.uses[0]].values
        if values.dtype.is_temporal():
            finer = dates.nanoseconds(cells).cast(pl.String).str.zfill(3)
            values = values.cast(pl.Datetime("us")).dt.strftime("%FT%T%.6f") + finer
        return values + "\x1f" + as_text(cells)


@dataclass(frozen=True)
class Random(Field):
    """Uniform in (0, 1), fixed by the seed and the record's place, so that a retry repeats it."""

    seed: int = 0

    def __call__(self, block: ParsedBlock) -> pl.Series:
        import numpy as np

        if block.source is None:  # an earlier stage's rows have no place, so seed by their content
            hashes = block.cells[RECORD].hash()
            runs = [((sum(hashes.bottom_k(1000)), len(hashes)), 0, len(hashes))]
            rows = hashes.rank("ordinal") - 1
        else:
            runs = [((s.number, s.start), s.line, s.lines) for s in block.source.spans]
            rows = block.cells[ROW]
        draws = []
        for place, line, lines in runs:
            generator = np.random.PCG64([self.seed, *place]).advance(line)
            draws.append(generator.random_raw(lines))
        bits = np.concatenate(draws)[rows.to_numpy()]
        return pl.Series(((bits >> np.uint64(12)) + 0.5) / 2**52)
