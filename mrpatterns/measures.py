"""The aggregators behind `stats`, for use in any flow's `aggregate` too."""

import importlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import polars as pl

from mrpatterns import Aggregator, DataError, Then
from mrpatterns.percentiles import Percentile
from mrpatterns.toolkit import OfDistinct, Part, as_text

State = Mapping[str, Part]


class Count(Aggregator):
    """Values that are not missing."""

    def prepare(self, values: pl.Expr) -> State:
        return {"n": values.count().cast(pl.Int64)}  # Polars counts in 32 bits

    def merge(self, states: Any) -> State:
        return {"n": states.n.sum()}

    def present(self, state: Any) -> Any:
        return state.n


class Missing(Count):
    def prepare(self, values: pl.Expr) -> State:
        return {"n": values.null_count().cast(pl.Int64)}


class Min(Aggregator):
    def prepare(self, values: pl.Expr) -> State:
        return {"best": values.min()}

    def merge(self, states: Any) -> State:
        return self.prepare(states.best)

    def present(self, state: Any) -> Any:
        return state.best


class Max(Min):
    def prepare(self, values: pl.Expr) -> State:
        return {"best": values.max()}


@dataclass(frozen=True)
class Sum(Aggregator):
    """Exact for integers and decimals. The sum of no values is missing, as in SQL."""

    dtype: Any = pl.Float64
    needs_numbers = True

    def for_dtype(self, dtype: pl.DataType) -> "Sum":
        return replace(self, dtype=dtype)

    def prepare(self, values: pl.Expr) -> State:
        wide = pl.Float64 if self.dtype.is_float() else pl.Int128
        total = values.cast(
            pl.Decimal(38, self.dtype.scale) if self.dtype.is_decimal() else wide
        ).sum()
        # Even 128 bits can wrap, but only if the values themselves need more than 64.
        reach = values.cast(pl.Float64).abs().sum() if self.dtype == pl.Int128 else pl.lit(0.0)
        return {"n": values.count().cast(pl.Int64), "total": total, "reach": reach}

    def merge(self, states: Any) -> State:
        return {name: getattr(states, name).sum() for name in ("n", "total", "reach")}

    def present(self, state: Any) -> Any:
        return pl.when(state.n > 0, state.reach.map_batches(_within_reach, pl.Boolean)).then(
            state.total
        )


def _within_reach(reach: pl.Series) -> pl.Series:
    if (reach >= 2.0**127).any():
        raise DataError("a sum of integers has more than 38 digits, too many to keep exact")
    return reach.is_not_null()


class Mean(Sum):
    def present(self, state: Any) -> Any:
        return super().present(state).cast(pl.Float64) / state.n


@dataclass(frozen=True)
class Variance(Aggregator):
    """Chan's pairwise update, on deviations from a value of the group's own.

    A mean near 10,000,000.2 is rounded too coarsely to be subtracted from another. The mean of the
    deviations from a `pivot` is not.
    """

    sample: bool = True  # divide by n - 1
    root: bool = False  # the standard deviation
    dtype: Any = pl.Float64
    needs_numbers = True

    def for_dtype(self, dtype: pl.DataType) -> "Variance":
        return replace(self, dtype=dtype)

    def prepare(self, values: pl.Expr) -> State:
        pivot, deviations = values.min(), values - values.min()
        if self.dtype == pl.Int64:  # two of them can be further apart than a third can say
            pivot, deviations = pivot.cast(pl.Int128), deviations.reinterpret(signed=False)
        deviations, n = deviations.cast(pl.Float64), values.count().cast(pl.Int64)
        squares = deviations.var(ddof=0) * n
        return {"n": n, "pivot": pivot, "mean": deviations.mean(), "squares": squares}

    def rough(self, values: pl.Expr) -> State | None:
        """Without a pivot, 12 digits are right if the spread is 1/10,000 of the mean or more."""
        if self.dtype not in (pl.Float64, pl.Int64):
            return None
        n, low, mean, variance = values.count(), values.min(), values.mean(), values.var(ddof=0)
        is_constant = low == values.max()
        return {
            "n": n.cast(pl.Int64),
            "pivot": low if self.dtype == pl.Float64 else low.cast(pl.Int128),
            "mean": pl.when(is_constant).then(0.0).otherwise(mean - low),
            "squares": pl.when(is_constant).then(0.0).otherwise(variance * n),
            "unsure": ~variance.is_finite() | (~is_constant & (mean**2 > 1e8 * variance)),
        }

    def merge(self, states: Any) -> State:
        means = (states.pivot - states.pivot.min()).cast(pl.Float64) + states.mean
        mean = (means * states.n).sum() / states.n.sum()
        squares = states.squares.sum() + (states.n * (means - mean) ** 2).sum()
        known = pl.when(states.n.sum() > 0)
        pivot = states.pivot.min()
        return {"n": states.n.sum(), "pivot": pivot, "mean": known.then(mean), "squares": squares}

    def present(self, state: Any) -> Any:
        variance = pl.when(state.n > int(self.sample)).then(
            state.squares / (state.n - int(self.sample))
        )
        return variance.sqrt() if self.root else variance


def _sketches() -> Any:
    return importlib.import_module("datasketches")  # only for the jobs that estimate


@dataclass(frozen=True)
class ApproximatePercentile(Aggregator):
    """A KLL sketch: 99 times in 100, the answer's rank is within 0.35% of the one asked for."""

    percent: float
    needs_numbers = python = True

    def _sketch(self, values: pl.Series) -> bytes:
        sketch = _sketches().kll_doubles_sketch(800)
        if values.dtype == pl.Binary:
            for other in values:
                sketch.merge(_sketches().kll_doubles_sketch.deserialize(other))
        elif len(values):
            sketch.update(values.cast(pl.Float64).to_numpy(writable=True))
        return bytes(sketch.serialize())

    def prepare(self, values: pl.Expr) -> State:
        return {"sketch": Then(values.drop_nulls().implode(), self._sketch)}

    def merge(self, states: Any) -> State:
        return self.prepare(states.sketch)

    def present(self, state: Any) -> Part:
        def answer(data: bytes) -> float | None:
            sketch = _sketches().kll_doubles_sketch.deserialize(data)
            return (
                None if sketch.is_empty() else float(sketch.get_quantile(self.percent / 100, True))
            )

        return Then(state.sketch, answer)


class ApproximateDistinct(Aggregator):
    """HyperLogLog: 99 times in 100, the answer is within 2.1% of the true count."""

    python = True

    def _sketch(self, values: pl.Series) -> bytes:
        union = _sketches().hll_union(14)
        if values.dtype == pl.Binary:
            items = [_sketches().hll_sketch.deserialize(other) for other in values]
        else:
            items = ("=" + as_text(values)).to_list()  # the sketch ignores an empty string
        for item in items:
            union.update(item)
        return bytes(union.get_result().serialize_compact())

    def prepare(self, values: pl.Expr) -> State:
        return {"sketch": Then(values.drop_nulls().unique().implode(), self._sketch)}

    def merge(self, states: Any) -> State:
        return {"sketch": Then(states.sketch.implode(), self._sketch)}

    def present(self, state: Any) -> Part:
        def answer(data: bytes) -> int:
            return round(float(_sketches().hll_sketch.deserialize(data).get_estimate()))

        return Then(state.sketch, answer)


class Measure(NamedTuple):
    name: str
    aggregator: Aggregator
    estimate: Aggregator | None = None  # for --approx


_BY_NAME = {
    "count": Count(),
    "missing": Missing(),
    "sum": Sum(),
    "min": Min(),
    "max": Max(),
    "mean": Mean(),
    "variance": Variance(),
    "stddev": Variance(root=True),
    "pvariance": Variance(sample=False),
    "pstddev": Variance(sample=False, root=True),
}
NAMES = ", ".join([*_BY_NAME, "median", "pNN", "distinct"])


def measure(given: Any) -> Measure:
    """From one of the `NAMES`, an aggregator, or a pair of a new name and either of those."""
    if isinstance(given, Measure):
        return given
    if isinstance(given, tuple):
        return measure(given[1])._replace(name=given[0])
    if isinstance(given, Aggregator):
        return Measure(given.name, given)
    if given in _BY_NAME:
        return Measure(given, _BY_NAME[given])
    if given == "distinct":
        return Measure(given, OfDistinct(Count()), ApproximateDistinct())
    if match := re.fullmatch(r"p(100|\d\d?(?:\.\d+)?)|median", str(given)):
        percent = float(match[1] or 50)
        return Measure(given, Percentile(percent), ApproximatePercentile(percent))
    raise ValueError(f"{given!r} is not one of {NAMES}")
