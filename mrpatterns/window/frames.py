"""A sum, minimum or maximum over a moving frame of rows.

A frame is put together from runs of 1, 2, 4, ... rows. Nothing is ever subtracted, so a huge value
that has left the frame leaves no rounding behind, and it makes no difference where a batch starts.
"""

from collections.abc import Callable

import polars as pl

Plus = Callable[[pl.Series, pl.Series], pl.Series]
_PLUS = {"sum": pl.sum_horizontal, "min": pl.min_horizontal, "max": pl.max_horizontal}


def moving(how: str, before: int, after: int, rows: pl.DataFrame) -> pl.Series:
    """Of the first column. Each row has its `place` in its group, and how many are `left` in it."""
    values = rows.to_series()

    def plus(first: pl.Series, second: pl.Series) -> pl.Series:
        return pl.DataFrame({"a": first, "b": second}).select(_PLUS[how]("a", "b")).to_series()

    found = _reaching(plus, values, before + 1, rows["place"] - 1, 1)
    if after:
        following = _reaching(plus, values, after, rows["left"], -1)
        found = plus(found, _moved(following, 1, rows["left"], -1))
    return found


def _reaching(plus: Plus, values: pl.Series, width: int, room: pl.Series, way: int) -> pl.Series:
    """Each row's value with those of the `width - 1` behind it, of which only `room` exist."""
    found, covered, run = None, 0, 1
    while True:
        if width & run:
            found = values if found is None else plus(found, _moved(values, covered, room, way))
            covered += run
        if found is not None and covered == width:
            return found
        values, run = plus(values, _moved(values, run, room, way)), 2 * run


def _moved(values: pl.Series, rows: int, room: pl.Series, way: int) -> pl.Series:
    return pl.select(pl.when(room >= rows).then(values.shift(way * rows))).to_series()
