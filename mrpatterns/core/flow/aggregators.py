"""Aggregators: summaries that can be made in pieces and merged, and so found all in one pass."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from types import SimpleNamespace
from typing import Any, NamedTuple

import polars as pl

from mrpatterns.core.flow.frames import Combine, concat
from mrpatterns.core.flow.keys import Keys
from mrpatterns.core.flow.steps import Rows
from mrpatterns.formats.types.python import as_series


class Then(NamedTuple):
    """An expression whose result for each group is then passed through a Python function."""

    expression: pl.Expr
    function: Callable[[Any], Any]


Part = pl.Expr | Then
_HERE, _FEW_ROWS = "\x1fhere", 10_000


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

    def rough(self, values: pl.Expr) -> Mapping[str, Part] | None:
        """A quicker `prepare`, with one more part: where `unsure` is true, `prepare` is used."""
        return None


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
        return None if first is self else pickle.dumps(reduce(self.plus, states, first))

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


class Holistic(Aggregator):
    """A measure with no small state, such as a median: a group's values all go to its reducer."""

    def of_all(self, values: pl.Expr) -> pl.Expr:
        """The answer for a group's values, none of which is missing."""
        raise NotImplementedError

    def of_pieces(self, pieces: Callable[[], Iterator[pl.Series]]) -> pl.Series:
        """The same for a group that outgrows memory. Each call of `pieces` goes through it anew."""
        values = concat(piece.to_frame("values") for piece in pieces())
        return values.select(self.of_all(pl.col("values"))).to_series()


@dataclass(frozen=True)
class OfDistinct(Aggregator):
    """Another aggregator, given each of a group's values once. That takes a step of its own."""

    inner: Aggregator


Measures = Mapping[str, tuple[str, Aggregator]]


@dataclass(frozen=True)
class Aggregation:
    """A step's map, combine and reduce for several `NAME: (column, aggregator)` at once.

    On the way, each part of a state is the column NAME:PART.
    """

    keys: Keys
    measures: Measures
    among_others: bool = False  # its states share a step with rows that have none of them

    @property
    def python(self) -> bool:
        return any(aggregator.python for _, aggregator in self.measures.values())

    @property
    def combine(self) -> Combine | None:
        """Lists of values would not shrink."""
        return None if self._holistic else self.merge

    @property
    def _holistic(self) -> dict[str, tuple[str, Holistic]]:
        """Each with the column that has its values on the way, as a list for each batch."""
        return {
            name: (f"\x1f{column}:all", aggregator)
            for name, (column, aggregator) in self.measures.items()
            if isinstance(aggregator, Holistic)
        }

    def prepare(self, batch: pl.DataFrame) -> pl.DataFrame:
        batch = batch.cast(
            {c: pl.Int64 for c, _ in self.measures.values() if batch[c].dtype == pl.Null}
        )
        states = self._prepared(batch, roughly=batch.height > _FEW_ROWS)
        doubts = [column for column in states if column.name.endswith(":unsure")]
        if any(column.any() for column in doubts):
            return self._prepared(batch, roughly=False)
        return states.drop(column.name for column in doubts)

    def _prepared(self, batch: pl.DataFrame, roughly: bool) -> pl.DataFrame:
        parts: dict[str, Part] = {}
        dtypes, holistic = batch.schema, self._holistic
        for name, (column, aggregator) in self.measures.items():
            if name in holistic:
                parts[holistic[name][0]] = pl.col(column).implode()
                continue
            fitted, values = aggregator.for_dtype(dtypes[column]), pl.col(column)
            state = {**((roughly and fitted.rough(values)) or fitted.prepare(values))}
            state |= {_HERE: pl.len() >= 0} if self.among_others else {}
            parts |= {f"{name}:{part}": how for part, how in state.items()}
        return _then(self.keys.aggregate(batch, **_expressions(parts)), parts)

    def merge(
        self, states: pl.DataFrame, answers: Mapping[str, Part] | None = None
    ) -> pl.DataFrame:
        parts = dict(answers or {})
        for name, own in _states_in(states).items():
            if name in self.measures:
                if _HERE in own:
                    parts[f"{name}:{_HERE}"] = (is_here := own.pop(_HERE)).any()
                    own = {part: values.filter(is_here) for part, values in own.items()}
                merged = self.measures[name][1].merge(SimpleNamespace(**own))
                parts |= {f"{name}:{part}": how for part, how in merged.items()}
        return _then(self.keys.aggregate(states, **_expressions(parts)), parts)

    def present(self, states: pl.DataFrame) -> pl.DataFrame:
        own, holistic = _states_in(states), self._holistic
        parts = {
            name: pl.col(f"{name}:")
            if name in holistic
            else aggregator.present(SimpleNamespace(**own[name]))
            for name, (_, aggregator) in self.measures.items()
        }
        return _then(states.select(*self.keys, **_expressions(parts)), parts)

    def reduce(self, rows: Rows) -> pl.DataFrame:
        holistic = {f"{name}:": each for name, each in self._holistic.items()}
        if rows.fits:
            answers = {
                name: how.of_all(_values_in(lists)) for name, (lists, how) in holistic.items()
            }
            return self.present(self.merge(concat(rows), answers))

        def pieces(lists: str) -> Iterator[pl.Series]:
            return (frame.select(_values_in(lists)).to_series() for frame in rows if lists in frame)

        found = {
            name: how.of_pieces(partial(pieces, lists)) for name, (lists, how) in holistic.items()
        }
        return self.present(rows.fold(self.merge).with_columns(**found))


def by_distinct_column(measures: Measures) -> dict[str | None, Measures]:
    """The measures of each column's distinct values, and under None those of all the rows."""
    sets: dict[str | None, Any] = defaultdict(dict)
    for name, (column, aggregator) in measures.items():
        if isinstance(aggregator, OfDistinct):
            sets[column][name] = column, aggregator.inner
        else:
            sets[None][name] = column, aggregator
    return sets or {None: {}}


def _values_in(lists: str) -> pl.Expr:
    return pl.col(lists).list.explode().drop_nulls()


def _states_in(states: pl.DataFrame) -> dict[str, dict[str, pl.Expr]]:
    found: dict[str, dict[str, pl.Expr]] = defaultdict(dict)
    for column in states.columns:
        name, _, part = column.rpartition(":")
        found[name][part] = pl.col(column)
    return found


def _expressions(parts: Mapping[str, Part]) -> dict[str, pl.Expr]:
    return {name: how.expression if isinstance(how, Then) else how for name, how in parts.items()}


def _then(frame: pl.DataFrame, parts: Mapping[str, Part]) -> pl.DataFrame:
    return frame.with_columns(
        as_series(list(map(how.function, frame[name]))).alias(name)
        for name, how in parts.items()
        if isinstance(how, Then)
    )
