"""Ordered scans: columns that depend on the rows before, or on all the rows, of the same key.

A reducer gets either many whole keys in one frame, or one key in many frames. Each kind of column
here gives the same values both ways, by carrying one value from a frame to the next.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import polars as pl

from mrpatterns.core.flow.frames import Combine, concat, size_of, without_sort_keys
from mrpatterns.core.flow.lookup import Repeats
from mrpatterns.core.flow.steps import Rows
from mrpatterns.errors import UsageError

_VALUE = pl.col("value")


class _Runs:
    """Where each key's rows start and end, in a frame that has them side by side."""

    def __init__(self, frame: pl.DataFrame, key: Sequence[str]) -> None:
        changes = [pl.col(name).ne_missing(pl.col(name).shift()) for name in key]
        first = pl.int_range(pl.len()) == 0
        self.starts = frame.select(pl.any_horizontal(first, *changes)).to_series().arg_true()
        self.ends = self.starts.shift(-1, fill_value=frame.height) - 1
        self._height = frame.height

    def spread(self, values: pl.Series) -> pl.Series:
        """From a value for each key to one for each row."""
        if len(values) == 1:
            return values.new_from_index(0, self._height)
        marks = pl.zeros(self._height, pl.UInt32, eager=True).scatter(self.starts[1:], 1)
        return values.gather(marks.cum_sum())

    def within(self, values: pl.Series, how: pl.Expr) -> pl.Series:
        """`how`, an expression of `value`, worked out for each key apart."""
        if len(self.starts) == 1:
            return values.to_frame("value").select(how).to_series()
        frame = pl.DataFrame({"value": values, "key": self.spread(self.starts).set_sorted()})
        return frame.select(how.over("key")).to_series()


@dataclass(frozen=True, eq=False)
class Scanned:
    """A column of a scan. `of` is a column's name, a number, or an expression of one row."""

    of: Any

    def column(self, values: pl.Series, runs: _Runs) -> pl.Series:
        raise NotImplementedError

    def carried(self, values: pl.Series, column: pl.Series) -> pl.Series:
        """One value that stands for all the key's rows so far, at the top of its next frame."""
        return column[-1:]


class previous(Scanned):
    """The value in the row before; missing in a key's first row."""

    def column(self, values: pl.Series, runs: _Runs) -> pl.Series:
        rows = pl.int_range(len(values), dtype=pl.UInt32, eager=True).shift()
        return values.gather(rows.scatter(runs.starts, None))

    def carried(self, values: pl.Series, column: pl.Series) -> pl.Series:
        return values[-1:]


class running_sum(Scanned):
    """The sum up to and including this row. True counts as 1, and a missing value as 0."""

    def column(self, values: pl.Series, runs: _Runs) -> pl.Series:
        values = _addends(values)
        if not values.dtype.is_integer():  # a subtraction would let one key round another's sums
            return runs.within(values, _VALUE.cum_sum())
        sums = values.cum_sum()
        return sums - runs.spread(sums[runs.starts] - values[runs.starts])


class running_max(Scanned):
    """The largest number or date up to and including this row."""

    def column(self, values: pl.Series, runs: _Runs) -> pl.Series:
        return runs.within(values, _VALUE.cum_max().forward_fill())


class key_sum(running_sum):
    """The sum over all the key's rows. A key that outgrows memory is read once more for it."""

    def column(self, values: pl.Series, runs: _Runs) -> pl.Series:
        return runs.spread(super().column(values, runs)[runs.ends])


def _addends(values: pl.Series) -> pl.Series:
    is_small = values.dtype in (pl.Boolean, pl.Null) or values.dtype.is_integer()
    widened = values.cast(pl.Int64) if is_small and values.dtype != pl.Int128 else values
    return widened.fill_null(strategy="zero")


ScanColumn = Scanned | pl.Expr | Callable[[pl.DataFrame], pl.Series]


@dataclass(frozen=True)
class Scan:
    """The reducer behind `Flow.scan`, which describes these fields."""

    key: Sequence[str]
    columns: Mapping[str, ScanColumn]
    merge: Combine | None
    finish: Combine | None

    def reduce(self, rows: Rows) -> Iterator[pl.DataFrame]:
        if rows.fits:
            frames = self._merged(map(self._by_key, rows))
            return _merged(_with_columns(frames, self.key, self.columns), self.finish)
        columns = dict(self.columns)
        for name, column in self.columns.items():
            if isinstance(column, key_sum):
                earlier = dict(takewhile(lambda item: item[0] != name, columns.items()))  # noqa: B023
                for frame in _with_columns(self._merged(rows), (), earlier | {name: column}):
                    columns[name] = pl.lit(frame[name][-1:]).first()
        return _merged(_with_columns(self._merged(rows), (), columns), self.finish)

    def _by_key(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Each key's rows side by side, still in order."""
        if not self.key or frame.height < 5000:  # too few to import NumPy for
            return frame.sort(self.key, maintain_order=True) if self.key else frame
        keys = Repeats(frame[list(self.key)])
        if len(keys.rows) == 1:
            return frame
        rows = pl.int_range(frame.height, dtype=pl.UInt64, eager=True)
        return frame[(keys.places.cast(pl.UInt64) * 2**32 + rows).sort() % 2**32]

    def _merged(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        return _merged(map(without_sort_keys, frames), self.merge)


def _with_columns(
    frames: Iterable[pl.DataFrame], key: Sequence[str], columns: Mapping[str, ScanColumn]
) -> Iterator[pl.DataFrame]:
    """If there are several frames, they are all of one key."""
    carried: dict[str, pl.Series] = {}
    for frame in frames:
        runs = _Runs(frame, key)
        for name, how in columns.items():
            values = _values(frame, name, how.of if isinstance(how, Scanned) else how)
            if isinstance(how, Scanned):
                above = [carried[name].to_frame(name)] if name in carried else []
                values = concat([*above, values.to_frame()]).to_series()
                column = how.column(values, _Runs(values.to_frame(), ()) if above else runs)
                carried[name], values = how.carried(values, column), column[len(above) :]
            frame = frame.with_columns(values.alias(name))
        yield frame


def _values(frame: pl.DataFrame, name: str, of: Any) -> pl.Series:
    if callable(of):
        return pl.Series(name, of(frame))
    expression = pl.col(of) if isinstance(of, str) else of if hasattr(of, "meta") else pl.lit(of)
    if expression.meta.root_names() and not expression.meta.is_row_separable(schema=frame.schema):
        raise UsageError(
            f"scan: {name} looks at other rows, which may be in another frame or of another key; "
            "use previous, running_sum, running_max or key_sum for that"
        )
    return frame.with_columns(expression.alias(name))[name]


def _merged(frames: Iterable[pl.DataFrame], merge: Combine | None) -> Iterator[pl.DataFrame]:
    """Rows that belong together may go on in the next frame, so a frame's last row waits for it."""
    if merge is None:
        yield from frames
        return
    held: list[pl.DataFrame] = []
    for frame in map(merge, frames):
        held.append(frame)
        # A row that grows with every frame would be copied each time, so let it double first.
        if len(held) > 1 and sum(map(size_of, held[1:])) >= size_of(held[0].tail(1)):
            yield from [held[0].head(-1)] * (held[0].height > 1)
            held = [merge(concat([held[0].tail(1), *held[1:]]))]
    if held:
        yield merge(concat(held)) if len(held) > 1 else held[0]
