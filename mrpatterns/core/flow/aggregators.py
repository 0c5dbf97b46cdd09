"""Aggregators: summaries that can be made in pieces and merged, and so found all in one pass."""

import functools
import pickle
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

import polars as pl

from mrpatterns.core.flow.keys import Keys
from mrpatterns.formats.types.python import as_series


class Then(NamedTuple):
    """An expression whose result for each group is then passed through a Python function."""

    expression: pl.Expr
    function: Callable[[Any], Any]


Part = pl.Expr | Then


class Aggregator:
    """Three Polars expressions over a group. A state is a few named parts.

    `merge` must give the same state however the values were divided, and in whatever order.
    `mrpatterns.testing.check_aggregator` tries that.
    """

    needs_numbers = False
    python = False  # some part is a `Then`

    @property
    def name(self) -> str:
        """Its column in a result."""
        return type(self).__name__.lower()

    def prepare(self, values: pl.Expr) -> Mapping[str, Part]:
        """The state of some values, among which may be missing ones."""
        raise NotImplementedError

    def merge(self, states: Any) -> Mapping[str, Part]:
        """One state from many; each part of theirs is an attribute of `states`."""
        raise NotImplementedError

    def present(self, state: Any) -> Part:
        """The answer, from the final state."""
        raise NotImplementedError

    def for_dtype(self, dtype: pl.DataType) -> "Aggregator":
        """The aggregator that prepares values of this dtype, if that makes a difference."""
        return self


class RecordAggregator(Aggregator):
    """The same in plain Python, a value at a time. Missing values are left out."""

    python = True

    def start(self, value: Any) -> Any:
        """The state of a single value."""
        return value

    def plus(self, first: Any, second: Any) -> Any:
        """One state from two."""
        raise NotImplementedError

    def finish(self, state: Any) -> Any:
        """The answer, from the final state."""
        return state

    # A state may be any object, so it travels between our own tasks as a pickle.

    def _folded(self, states: Any) -> bytes | None:
        first = next(states, self)
        return None if first is self else pickle.dumps(functools.reduce(self.plus, states, first))

    def prepare(self, values: pl.Expr) -> Mapping[str, Part]:
        def fold(group: pl.Series) -> bytes | None:
            return self._folded(map(self.start, group.to_list()))

        return {"state": Then(values.drop_nulls().implode(), fold)}

    def merge(self, states: Any) -> Mapping[str, Part]:
        def fold(group: pl.Series) -> bytes | None:
            return self._folded(map(pickle.loads, group))

        return {"state": Then(states.state.drop_nulls().implode(), fold)}

    def present(self, state: Any) -> Part:
        return Then(state.state, lambda data: data and self.finish(pickle.loads(data)))


@dataclass(frozen=True)
class Aggregation:
    """A step's map, combine and reduce for several `NAME: (column, aggregator)` at once.

    On the way, each part of a state is the column NAME:PART.
    """

    keys: Keys
    measures: Mapping[str, tuple[str, Aggregator]]

    @property
    def python(self) -> bool:
        return any(aggregator.python for _, aggregator in self.measures.values())

    def prepare(self, batch: pl.DataFrame) -> pl.DataFrame:
        parts: dict[str, Part] = {}
        batch = batch.cast(
            {c: pl.Int64 for c, _ in self.measures.values() if batch[c].dtype == pl.Null}
        )
        dtypes = batch.schema
        for name, (column, aggregator) in self.measures.items():
            state = aggregator.for_dtype(dtypes[column]).prepare(pl.col(column))
            parts |= {f"{name}:{part}": how for part, how in state.items()}
        return _then(self.keys.aggregate(batch, **_expressions(parts)), parts)

    def merge(self, states: pl.DataFrame) -> pl.DataFrame:
        own = _states_in(states)
        parts = {
            f"{name}:{part}": how
            for name, (_, aggregator) in self.measures.items()
            for part, how in aggregator.merge(own[name]).items()
        }
        return _then(self.keys.aggregate(states, **_expressions(parts)), parts)

    def present(self, states: pl.DataFrame) -> pl.DataFrame:
        own = _states_in(states)
        parts = {
            name: aggregator.present(own[name]) for name, (_, aggregator) in self.measures.items()
        }
        return _then(states.select(*self.keys, **_expressions(parts)), parts)


def _states_in(states: pl.DataFrame) -> dict[str, SimpleNamespace]:
    found: dict[str, SimpleNamespace] = defaultdict(SimpleNamespace)
    for column in states.columns:
        name, _, part = column.rpartition(":")
        setattr(found[name], part, pl.col(column))
    return found


def _expressions(parts: Mapping[str, Part]) -> dict[str, pl.Expr]:
    return {name: how.expression if isinstance(how, Then) else how for name, how in parts.items()}


def _then(frame: pl.DataFrame, parts: Mapping[str, Part]) -> pl.DataFrame:
    return frame.with_columns(
        as_series(list(map(how.function, frame[name]))).alias(name)
        for name, how in parts.items()
        if isinstance(how, Then)
    )
