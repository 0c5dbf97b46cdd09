"""Exact percentiles and distinct counts: measures that need a group's values in order."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import polars as pl

from mrpatterns import Flow, Keys, key_sum, previous, running_sum
from mrpatterns.toolkit import repeats

VALUE, COPIES, BEFORE, UP_TO, N = map(pl.col, ("value", "copies", "before", "up_to", "n"))


def ranked(rows: Flow, groups: Keys, column: str, percents: Mapping[str, float | None]) -> Flow:
    """Each of `percents` in some row of its group. None stands for the distinct count."""
    counted = partial(_counted, groups)
    values = rows.select(*groups, value=column, copies=pl.lit(1, pl.Int64))
    distinct: dict[str, Any] = {"distinct": key_sum(VALUE.ne_missing(BEFORE))}
    scanned = values.map(lambda batch: counted(batch.drop_nulls("value"))).scan(
        groups,
        "value",
        combine=counted,
        ties_matter=False,
        about="walk through each group's values in order",
        before=previous("value"),
        up_to=running_sum("copies"),
        n=key_sum("copies"),
        **distinct if None in percents.values() else {},
    )
    holds = {name: _holds(percent or 0) for name, percent in percents.items()}
    answers = {name: pl.when(holds[name]).then(_answer(percents[name])) for name in percents}
    return scanned.map(
        lambda frame: frame.filter(pl.any_horizontal(*holds.values())).select(*groups, **answers)
    )


def _counted(groups: Keys, rows: pl.DataFrame) -> pl.DataFrame:
    if not repeats(rows.drop("copies")):
        return rows
    return rows.group_by(*groups, "value").agg(COPIES.sum())


def _position(percent: float) -> pl.Expr:
    """Polars would divide by a constant through its reciprocal, which is not exact."""
    return (N - 1) * percent / (N * 0 + 100)


def _holds(percent: float) -> pl.Expr:
    """Whether this row has the value at the percentile's position, or the one just above it."""
    return _position(percent).ceil().is_between(UP_TO - COPIES, UP_TO - 1)


def _answer(percent: float | None) -> pl.Expr:
    if percent is None:
        return pl.col("distinct")
    position, above = _position(percent), VALUE.cast(pl.Float64)
    below = pl.when(position < UP_TO - COPIES).then(BEFORE).otherwise(VALUE).cast(pl.Float64)
    return pl.when(below == above).then(below).otherwise(below + (above - below) * (position % 1))
