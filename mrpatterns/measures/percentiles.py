"""Exact percentiles, by selection: a group's values are never all put in order."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from mrpatterns.toolkit import Holistic

Pieces = Callable[[], Iterator[pl.Series]]
_MARKS = 4000  # added in one round


@dataclass(frozen=True)
class Percentile(Holistic):
    """Between two values, it is interpolated linearly, or if `discrete` is the lower of them."""

    percent: float
    discrete: bool = False
    needs_numbers = True

    def of_all(self, values: pl.Expr) -> pl.Expr:
        values = values.cast(pl.Float64)
        last = (values.len().cast(pl.Int64) - 1).clip(1)
        # Polars would divide by a constant through its reciprocal, which is not exact.
        position = last * self.percent / (last * 0 + 100)
        if self.discrete:
            position = ((last + 1) * self.percent / (last * 0 + 100)).ceil().clip(1) - 1
        below, above = (
            values.quantile((place / last).clip(0, 1), "nearest")
            for place in (position.floor(), position.ceil())
        )
        return _between(below, above, position % 1)

    def of_pieces(self, pieces: Pieces) -> pl.Series:
        if not (count := sum(map(len, pieces()))):
            return pl.Series([None], dtype=pl.Float64)
        place, share = divmod((count - 1) * self.percent / 100, 1)
        if self.discrete:
            place, share = max(math.ceil(count * self.percent / 100) - 1, 0), 0
        below, above = _at_places(pieces, [int(place), int(place) + (share > 0)])
        return pl.select(_between(pl.lit(below), pl.lit(above), pl.lit(share))).to_series()


def _between(below: pl.Expr, above: pl.Expr, share: pl.Expr) -> pl.Expr:
    return pl.when(below == above).then(below).otherwise(below + (above - below) * share)


def _at_places(pieces: Pieces, places: Sequence[int]) -> list[float]:
    """The values that would be at these places in order.

    Each round counts the values below some marks, and sets new marks in the gaps that hold a place.
    """
    import numpy as np

    def in_order() -> Iterator[np.ndarray]:
        return (np.sort(piece.cast(pl.Float64).to_numpy()) for piece in pieces())

    marks = np.array([-np.inf, np.inf])
    while True:
        counts = ([v.searchsorted(marks), v.searchsorted(marks, "right")] for v in in_order())
        below, up_to = sum(map(np.array, counts), np.zeros((2, len(marks)), np.int64))
        found = up_to.searchsorted(places, "right")
        gaps = set(found[below[found] > places])
        if not gaps:
            return list(map(float, marks[found]))
        stride = sum(below[gap] - up_to[gap - 1] for gap in gaps) // _MARKS + 1
        more = [
            values[(values > marks[gap - 1]) & (values < marks[gap])][::stride].copy()
            for values in in_order()
            for gap in gaps
        ]
        marks = np.unique(np.concatenate([marks, *more]))
