"""Counts, extremes, sums and variances: the measures whose state is a few numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import polars as pl

from mrpatterns import Aggregator, DataError
from mrpatterns.toolkit import Part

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
        pivot = values.min().cast(pl.Int128) if self.dtype == pl.Int64 else values.min()
        deviations, n = self.deviations(values), values.count().cast(pl.Int64)
        squares = deviations.var(ddof=0) * n
        return {"n": n, "pivot": pivot, "mean": deviations.mean(), "squares": squares}

    def deviations(self, values: pl.Expr) -> pl.Expr:
        """From the pivot, which is the smallest value."""
        deviations = values - values.min()
        if self.dtype == pl.Int64:  # two of them can be further apart than a third can say
            deviations = deviations.reinterpret(signed=False)
        return deviations.cast(pl.Float64)

    def rough(self, values: pl.Expr) -> dict[str, pl.Expr] | None:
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
        means, mean = _means(states)
        squares = states.squares.sum() + (states.n * (means - mean) ** 2).sum()
        known = pl.when(states.n.sum() > 0)
        pivot = states.pivot.min()
        return {"n": states.n.sum(), "pivot": pivot, "mean": known.then(mean), "squares": squares}

    def present(self, state: Any) -> Any:
        variance = pl.when(state.n > int(self.sample)).then(
            state.squares / (state.n - int(self.sample))
        )
        return variance.sqrt() if self.root else variance


def _means(states: Any) -> tuple[pl.Expr, pl.Expr]:
    """Each state's mean and that of them all, as deviations from the smallest pivot."""
    means = (states.pivot - states.pivot.min()).cast(pl.Float64) + states.mean
    return means, (means * states.n).sum() / states.n.sum()


@dataclass(frozen=True)
class Covariance(Aggregator):
    """Of a struct's two fields, where both are present. Each has the state of its `Variance`."""

    sample: bool = True
    scaled: bool = False  # the correlation
    sides: tuple[Variance, ...] = (Variance(), Variance())
    needs_numbers = True

    def for_dtype(self, dtype: Any) -> "Covariance":
        return replace(self, sides=tuple(Variance(dtype=field.dtype) for field in dtype.fields))

    def prepare(self, values: pl.Expr) -> State:
        both = values.struct[0].is_not_null() & values.struct[1].is_not_null()
        state: dict[str, Part] = {}
        centred = []
        for place, side in enumerate(self.sides):
            own = values.struct[place].filter(both)
            state |= {f"{part}{place}": how for part, how in side.prepare(own).items()}
            centred.append(side.deviations(own) - side.deviations(own).mean())
        return state | {"products": (centred[0] * centred[1]).sum()}

    def rough(self, values: pl.Expr) -> State | None:
        both = values.struct[0].is_not_null() & values.struct[1].is_not_null()
        x, y = (pl.when(both).then(values.struct[place]) for place in (0, 1))
        first, second = self.sides[0].rough(x), self.sides[1].rough(y)
        if first is None or second is None:
            return None
        is_flat = (first["squares"] == 0) | (second["squares"] == 0)
        products = pl.cov(x.cast(pl.Float64), y.cast(pl.Float64), ddof=0) * first["n"]
        return {
            **{
                f"{part}{n}": how
                for n, side in enumerate((first, second))
                for part, how in side.items()
                if part != "unsure"
            },
            "products": pl.when(is_flat).then(0.0).otherwise(products),
            "unsure": first["unsure"] | second["unsure"],
        }

    def merge(self, states: Any) -> State:
        state: dict[str, Part] = {}
        between = states.n0
        for place, side in enumerate(self.sides):
            parts = ("n", "pivot", "mean", "squares")
            own = SimpleNamespace(**{part: getattr(states, f"{part}{place}") for part in parts})
            state |= {f"{part}{place}": how for part, how in side.merge(own).items()}
            means, mean = _means(own)
            between = between * (means - mean)
        return state | {"products": states.products.sum() + between.sum()}

    def present(self, state: Any) -> Any:
        if not self.scaled:
            count = state.n0 - int(self.sample)
            return pl.when(count > 0).then(state.products / count)
        spread = state.squares0.sqrt() * state.squares1.sqrt()
        return pl.when(spread > 0).then((state.products / spread).clip(-1, 1))


@dataclass(frozen=True)
class ArgBest(Aggregator):
    """A struct's first field where its second is least or largest. Of ties, the smallest."""

    largest: bool = False

    def prepare(self, values: pl.Expr) -> State:
        return self._best(values.struct[0], values.struct[1])

    def merge(self, states: Any) -> State:
        return self._best(states.value, states.rank)

    def _best(self, values: pl.Expr, ranks: pl.Expr) -> State:
        ranks = pl.when(values.is_not_null()).then(ranks)
        best = ranks.max() if self.largest else ranks.min()
        return {"rank": best, "value": values.filter(ranks == best).sort().first()}

    def present(self, state: Any) -> Any:
        return state.value
