"""The columns of an ordered scan, which depend on other rows of the same key.

A reducer gets either many whole keys in one frame, or one key in many frames. Each kind of column
here gives the same values both ways, mostly by carrying one value from a frame to the next.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import polars as pl

from mrpatterns.core.flow.frames import compact, concat, starts_run
from mrpatterns.errors import UsageError

_VALUE = pl.col("value")
Pieces = Callable[[], Iterator[pl.DataFrame]]  # each call goes through one key's frames anew


class Runs:
    """Where each key's rows start and end, in a frame that has them side by side."""

    def __init__(self, frame: pl.DataFrame, key: Sequence[str]) -> None:
        self.starts = frame.select(starts_run(*key)).to_series().arg_true()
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

    def column(self, values: pl.Series, runs: Runs) -> pl.Series:
        raise NotImplementedError

    def carried(self, values: pl.Series, column: pl.Series) -> pl.Series:
        """One value that stands for all the key's rows so far, at the top of its next frame."""
        return column[-1:]

    def whole(self, name: str, frame: pl.DataFrame, runs: Runs) -> pl.Series:
        """The column, for a frame with every row of its keys."""
        return self.column(values_of(frame, name, self.of), runs)

    def in_pieces(self, name: str, frames: Pieces) -> Pieces:
        """One key's frames, with the column added."""

        def added() -> Iterator[pl.DataFrame]:
            above: list[pl.DataFrame] = []
            for frame in frames():
                values = concat([*above, values_of(frame, name, self.of).to_frame()]).to_series()
                column = self.column(values, Runs(values.to_frame(), ()))
                yield frame.with_columns(column[len(above) :].alias(name))
                above = [self.carried(values, column).to_frame(name)]

        return added


class previous(Scanned):
    """The value in the row before; missing in a key's first row."""

    def column(self, values: pl.Series, runs: Runs) -> pl.Series:
        rows = pl.int_range(len(values), dtype=pl.UInt32, eager=True).shift()
        return values.gather(rows.scatter(runs.starts, None))

    def carried(self, values: pl.Series, column: pl.Series) -> pl.Series:
        return values[-1:]


class latest(Scanned):
    """The last value that is not missing, up to and including this row."""

    def column(self, values: pl.Series, runs: Runs) -> pl.Series:
        is_mark = values.is_not_null().scatter(runs.starts, True)
        return values.gather(is_mark.arg_true().gather(is_mark.cum_sum() - 1))


class running_sum(Scanned):
    """The sum up to and including this row. True counts as 1, and a missing value as 0."""

    def column(self, values: pl.Series, runs: Runs) -> pl.Series:
        values = _addends(values)
        if not values.dtype.is_integer():  # a subtraction would let one key round another's sums
            return runs.within(values, _VALUE.cum_sum())
        sums = values.cum_sum()
        return sums - runs.spread(sums[runs.starts] - values[runs.starts])


class running_max(Scanned):
    """The largest value up to and including this row."""

    best = staticmethod(pl.Expr.cum_max)

    def column(self, values: pl.Series, runs: Runs) -> pl.Series:
        if values.dtype.is_numeric() or values.dtype.is_temporal() or values.dtype == pl.Boolean:
            return runs.within(values, self.best(_VALUE).forward_fill())
        if not values.count():
            return values
        return (
            values.drop_nulls().unique().sort().gather(self.column(values.rank("dense"), runs) - 1)
        )


class running_min(running_max):
    """The smallest value up to and including this row."""

    best = staticmethod(pl.Expr.cum_min)


@dataclass(frozen=True, eq=False)
class at_end(Scanned):
    """The value in the key's last row, or else just before the next row where `until` is true.

    A key that outgrows memory is read once more for it.
    """

    until: Any = False

    def whole(self, name: str, frame: pl.DataFrame, runs: Runs) -> pl.Series:
        starts = values_of(frame, name, self.until).fill_null(False).scatter(runs.starts, True)
        ends = starts.arg_true().shift(-1, fill_value=frame.height) - 1
        return values_of(frame, name, self.of).gather(ends.gather(starts.cum_sum() - 1))

    def in_pieces(self, name: str, frames: Pieces) -> Pieces:
        tails: list[pl.Series] = []  # for each frame, the value that its last rows get
        waiting, last = 0, pl.Series()
        for frame in frames():
            values, starts = values_of(frame, name, self.of), values_of(frame, name, self.until)
            for start in starts.arg_true().head(1):
                tails += [_copied(values[start - 1 : start]) if start else last] * waiting
                waiting = 0
            waiting, last = waiting + 1, _copied(values[-1:])
        tails += [last] * waiting

        def added() -> Iterator[pl.DataFrame]:
            for frame, tail in zip(frames(), tails, strict=True):
                column = self.whole(name, frame, Runs(frame, ()))
                start = max(values_of(frame, name, self.until).arg_true().tail(1), default=0)
                parts = (column[:start], tail.new_from_index(0, frame.height - start))
                yield frame.with_columns(concat(part.to_frame(name) for part in parts).to_series())

        return added


class key_sum(running_sum):
    """The sum over all the key's rows. A key that outgrows memory is read once more for it."""

    def whole(self, name: str, frame: pl.DataFrame, runs: Runs) -> pl.Series:
        return runs.spread(super().whole(name, frame, runs)[runs.ends])

    def in_pieces(self, name: str, frames: Pieces) -> Pieces:
        return at_end(name).in_pieces(name, super().in_pieces(name, frames))


@dataclass(frozen=True, eq=False)
class nearby(Scanned):
    """What the function `of` makes of a frame, looking so many rows `before` and `after` each.

    Those rows may be of other keys, which a column of `running_sum(1)` tells. The frame has
    only the columns that it `uses`.
    """

    uses: Sequence[str] = ()
    before: int = 0
    after: int = 0

    def whole(self, name: str, frame: pl.DataFrame, runs: Runs) -> pl.Series:
        return values_of(frame.select(self.uses), name, self.of)

    def in_pieces(self, name: str, frames: Pieces) -> Pieces:
        def added() -> Iterator[pl.DataFrame]:
            above: list[pl.DataFrame] = []
            waiting: deque[pl.DataFrame] = deque()
            for following in chain(frames(), [None]):
                waiting += [] if following is None else [following]
                while waiting and (
                    following is None or sum(map(len, waiting)) - len(waiting[0]) >= self.after
                ):
                    around = concat([*above, *(frame.select(self.uses) for frame in waiting)])
                    frame, start = waiting.popleft(), sum(map(len, above))
                    stop = start + frame.height
                    yield frame.with_columns(values_of(around, name, self.of)[start:stop])
                    above = [compact(around[max(stop - self.before, 0) : stop])]

        return added


def _copied(value: pl.Series) -> pl.Series:
    return compact(value.gather([0]).to_frame()).to_series()


def _addends(values: pl.Series) -> pl.Series:
    is_small = values.dtype in (pl.Boolean, pl.Null) or values.dtype.is_integer()
    widened = values.cast(pl.Int64) if is_small and values.dtype != pl.Int128 else values
    return widened.fill_null(strategy="zero")


def values_of(frame: pl.DataFrame, name: str, of: Any) -> pl.Series:
    if callable(of):
        return pl.Series(name, of(frame))
    expression = pl.col(of) if isinstance(of, str) else of if hasattr(of, "meta") else pl.lit(of)
    if expression.meta.root_names() and not expression.meta.is_row_separable(schema=frame.schema):
        raise UsageError(
            f"scan: {name} looks at other rows, which may be in another frame or of another key; "
            "use previous, running_sum, running_max or key_sum for that"
        )
    return frame.with_columns(expression.alias(name))[name]
