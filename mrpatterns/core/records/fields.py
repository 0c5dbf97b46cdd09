"""A field takes one value from each record. These are the ones that compute nothing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from mrpatterns.core.flow.keys import Labelled
from mrpatterns.core.records.block import ParsedBlock
from mrpatterns.formats import jsontext
from mrpatterns.formats.names import RECORD, ROW
from mrpatterns.formats.paths import shown
from mrpatterns.formats.types.columns import ColumnType


@dataclass(frozen=True)
class Field(Labelled):
    """One value of every record, for `Records.read`. Calling it on a block gives those values."""

    uses: Sequence[tuple[str, ColumnType]] = ()  # the columns to parse first, and as what
    raw: Sequence[str] = ()  # the columns that it takes as they are
    python: bool = False  # it loops in Python, so threads would not help

    @property
    def columns(self) -> list[str]:
        return [*(name for name, _ in self.uses), *self.raw]

    def __call__(self, block: ParsedBlock) -> pl.Series:
        raise NotImplementedError


class Cell(Field):
    """A column, or the whole record, exactly as it was written."""

    def __call__(self, block: ParsedBlock) -> pl.Series:
        return block.cells[self.raw[0]]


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
        if low > -(2**53) and high < 2**53:  # type: ignore[operator]
            return pl.Series(dtype=pl.Null).extend_constant(None, len(values))
        parsed = replace(type, narrow=True).parse(block.cells[column])
        exact = parsed.values if parsed.narrow is None else parsed.narrow
        exact = exact.cast(pl.Int128, strict=False)
        excess = exact - exact.cast(pl.Float64).cast(pl.Int128, strict=False)
        return excess.cast(pl.Float64).fill_null(0).set(values.cast(pl.Float64).abs() < 2**53, None)


def in_order(rank: Field) -> list[Field]:
    """The fields to compare, one after the other, to put records in the exact order of `rank`."""
    if isinstance(rank, Column) and rank.type.kind == "number":
        return [rank, Excess(uses=rank.uses)]
    return [rank]


@dataclass(frozen=True)
class JsonCell(Field):
    """A JSON field as JSON text, which keeps `"7"` apart from `7` and `1.10` from `1.1`."""

    path: str = ""

    def __call__(self, block: ParsedBlock) -> pl.Series:
        return jsontext.member_column(block.json_members(), self.path)


class JsonKey(Field):
    """A JSON field's text. Parsing makes `1.1` of `1.10`, so decimals are looked up as typed."""

    def __call__(self, block: ParsedBlock) -> pl.Series:
        (path, type), records = self.uses[0], block.cells[RECORD]
        keys, name = block.parsed[path, type].values, shown(path).rpartition(".")[2]
        ending = re.split(r"[^A-Za-z0-9_]", name)[-1]  # what comes before may be escaped
        rows = records.str.contains(rf'{ending}"\s*:\s*-?[0-9]+[.eE]').arg_true()
        if rows.is_empty():
            return keys
        typed = jsontext.member_column(jsontext.members(records[rows].to_list()), path)
        return keys.clone().scatter(rows, type.without_nulls(jsontext.decoded(typed)))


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
