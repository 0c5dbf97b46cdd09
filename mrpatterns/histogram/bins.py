"""Equal bins on the number line: where their edges are, and which one a value is in."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import cast

import polars as pl

from mrpatterns import DataError, Keys
from mrpatterns.toolkit import sliced

_MOST_EMPTY = 10_000
BIN, FIRST, LAST = pl.col("bin"), pl.col("first"), pl.col("last")


@dataclass(frozen=True)
class Bins:
    """Bin 0 begins at `start`. Edges are worked out in the decimals that the numbers were written
    in, so that with a width of 0.1 the value 0.3 begins a bin, as it does on paper.

    >>> Bins.of_width(0.1).edges(pl.Series([3, 10003])).to_list()
    [0.3, 1000.3]
    """

    start: Fraction
    width: Fraction
    count: int | None = None  # if there is one, the last bin includes its upper edge

    @classmethod
    def of_width(cls, width: float) -> "Bins":
        return cls(Fraction(0), Fraction(repr(width)))

    @classmethod
    def between(cls, low: float | None, high: float | None, count: int) -> "Bins":
        """A single bin if there is one value, or none."""
        start, end = Fraction(repr(low or 0)), Fraction(repr(high or 0))
        return cls(start, (end - start) / count, 1 if start == end else count)

    def edges(self, numbers: pl.Series) -> pl.Series:
        """Where the bins with these numbers begin."""
        scale = math.lcm(self.start.denominator, self.width.denominator)
        start, width, distinct = int(self.start * scale), int(self.width * scale), numbers.unique()
        edges = [(start + number * width) / scale for number in distinct.to_list()]
        return numbers.replace_strict(distinct, edges, return_dtype=pl.Float64).cast(pl.Float64)

    def numbers(self, values: pl.Series) -> pl.Series:
        """The bin of each value, all of which are finite."""
        start, width = float(self.start), float(self.width) or 1.0
        exact = (values - start) / width
        reach = cast(float, exact.abs().max() or 0)
        if reach > 2**50 or math.isinf(abs(start) + (reach + 1) * width):
            raise DataError(f"the values are too large for bins of width {width:g}")
        numbers, nearest = exact.floor().cast(pl.Int64), exact.round().cast(pl.Int64)
        # Rounding can put a value on the wrong side only of an edge that is this close.
        close = ((exact - nearest).abs() < 1e-15 * (1 + reach + abs(start) / width)).arg_true()
        if len(close):
            below = values[close] < self.edges(nearest[close])
            numbers = numbers.scatter(close, nearest[close] - below)
        return numbers.clip(0, self.count - 1) if self.count else numbers

    def listed(self, groups: Keys, counts: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """From rows with a `bin` and a `count` to rows with its edges, the empty bins included."""
        first, last = (pl.lit(0), pl.lit(self.count - 1)) if self.count else (BIN.min(), BIN.max())
        spans = groups.aggregate(counts, first=first, last=last, rows=pl.len())
        spans = spans.filter(LAST - FIRST < _MOST_EMPTY, pl.col("rows") > 0)
        yield self._with_edges(groups, counts)
        for some in sliced(spans, spans["last"] - spans["first"] + 1, 500_000):
            every = some.select(*groups, bin=pl.int_ranges(FIRST, LAST + 1)).explode("bin")
            empty = every.join(counts, [*groups, "bin"], "anti", nulls_equal=True)
            yield self._with_edges(groups, empty.with_columns(count=pl.lit(0, pl.Int64)))

    def _with_edges(self, groups: Keys, counts: pl.DataFrame) -> pl.DataFrame:
        low, high = self.edges(counts["bin"]), self.edges(counts["bin"] + 1)
        return counts.select(*groups, low=low, high=high, count="count")
