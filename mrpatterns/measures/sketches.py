"""Estimates whose state is a sketch of a fixed size."""

import importlib
import sys
from dataclasses import dataclass
from typing import Any

import polars as pl

from mrpatterns import Aggregator, Keys, Then
from mrpatterns.measures.moments import State
from mrpatterns.measures.percentiles import Percentile
from mrpatterns.toolkit import Part, as_text


def _sketches() -> Any:
    return importlib.import_module("datasketches")  # only for the jobs that estimate


if sys.version_info >= (3, 14):  # for which `datasketches` has no wheel

    @dataclass(frozen=True)
    class ApproximatePercentile(Percentile):
        """Exact: the value that a sketch gives while it has room for them all."""

        discrete: bool = True

else:

    @dataclass(frozen=True)
    class ApproximatePercentile(Aggregator):
        """A KLL sketch: 99 times in 100, its answer is within 0.35% of the rank asked for."""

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
                if sketch.is_empty():
                    return None
                return float(sketch.get_quantile(self.percent / 100, True))

            return Then(state.sketch, answer)


class ApproximateDistinct(Aggregator):
    """The smallest hashes: the more distinct values there are, the closer these lie to zero.

    It is exact below `KEPT` values. Past that, 99 times in 100 it is within 2.1% of the true count.
    """

    KEPT = 16_384

    def prepare(self, values: pl.Expr) -> State:
        texts = values.drop_nulls().map_batches(as_text, pl.String, is_elementwise=True)
        return self.of_hashes(texts.hash())

    def of_hashes(self, hashes: pl.Expr) -> dict[str, pl.Expr]:
        return {"hashes": hashes.unique().bottom_k(self.KEPT).implode()}

    def merge(self, states: Any) -> dict[str, pl.Expr]:
        return self.of_hashes(states.hashes.list.explode().drop_nulls())

    def present(self, state: Any) -> pl.Expr:
        count, largest = state.hashes.list.len(), state.hashes.list.max().cast(pl.Float64)
        estimate = ((self.KEPT - 1) * 2.0**64 / largest).round()
        return pl.when(count < self.KEPT).then(count).otherwise(estimate).cast(pl.Int64)


def heavy_hitters(keys: Keys, room: int, counts: pl.DataFrame) -> pl.DataFrame:
    """Misra and Gries' summary of rows that have a `count`: no more than `room` keys.

    To make room, every key loses the same amount. None loses over 1/`room` of all the counts.
    """
    counts = keys.aggregate(counts, count=pl.col("count").sum())
    return without_light(room, counts)


def without_light(room: int, counts: pl.DataFrame) -> pl.DataFrame:
    """`heavy_hitters`, of rows whose keys all differ."""
    if counts.height <= room:
        return counts
    loss = counts["count"].top_k(room + 1).min()
    return counts.filter(pl.col("count") > loss).with_columns(pl.col("count") - loss)
