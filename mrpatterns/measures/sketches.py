"""Estimates whose state is a sketch of a fixed size."""

import importlib
from dataclasses import dataclass
from typing import Any

import polars as pl

from mrpatterns import Aggregator, Then
from mrpatterns.measures.moments import State
from mrpatterns.toolkit import Part, as_text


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
