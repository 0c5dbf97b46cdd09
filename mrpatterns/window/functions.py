"""SQL's window functions, each as a few columns of an ordered scan."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from mrpatterns import (
    Records,
    UsageError,
    at_end,
    key_sum,
    latest,
    nearby,
    previous,
    running_max,
    running_min,
    running_sum,
)
from mrpatterns.toolkit import Call, ColumnType, Field, Node, literal
from mrpatterns.window.frames import moving

RANKS = ("row_number", "rank", "dense_rank", "ntile")
OFFSETS = ("lag", "lead", "first_value", "last_value")
AGGREGATES = ("count", "sum", "min", "max", "avg", "mean")
FARTHEST = 1_000_000  # rows that a frame or an offset may reach, which are held in memory
PLACE, LEFT, NEW = pl.col("place"), pl.col("left"), pl.col("new")


class WindowFunctions:
    """Gathers the `fields` to read and the scan's `columns`. `order` names the sort keys."""

    def __init__(self, records: Records, order: Sequence[str]) -> None:
        self._records, self._order = records, order
        self.fields: dict[str, Field] = {}
        self.columns: dict[str, Any] = {"place": running_sum(1)}
        self.types: dict[str, ColumnType] = {}  # of the columns that are cells as they were written

    def carried(self, column: str) -> str:
        """The scan's column for one of the record's own."""
        if (name := f"{column} ") not in self.fields:  # as it shows in messages
            self.fields[name] = self._records.cell(column)
            self.types[name] = replace(
                self._records.type_of(column), json=self.fields[name].type.json
            )
        return name

    def column(self, call: Call) -> str:
        """The scan's column for this call."""
        if call.function not in (*RANKS, *OFFSETS, *AGGREGATES):
            known = ", ".join([*RANKS, *OFFSETS, *AGGREGATES])
            raise UsageError(f"cannot use {call.text}: the window functions are {known}")
        if call.distinct or call.order:
            raise UsageError(f"cannot use {call.text}: a window takes no `distinct` or `order by`")
        if call.where and call.function not in AGGREGATES:
            raise UsageError(f"cannot use {call.text}: only an aggregate takes a filter")
        before, after = call.frame or (None, 0)
        if max(before or 0, after or 0) > FARTHEST or (before is not None and after is None):
            raise UsageError(
                f"cannot use {call.text}: a frame reaches {FARTHEST:,} rows at most, "
                "unless it starts with the group"
            )
        kind = self._rank if call.function in RANKS else self._offset
        return (self._aggregate if call.function in AGGREGATES else kind)(call)

    def _add(self, column: Any) -> str:
        self.columns[name := f"column{len(self.columns)}"] = column
        return name

    def _read(self, read: Callable[[Node], Field], node: Node) -> str:
        self.fields[name := f"field{len(self.fields)}"] = read(node)
        return name

    def _left(self) -> pl.Expr:
        """How many of the group's rows come after this one."""
        self.columns.setdefault("size", key_sum(1))
        self.columns.setdefault("left", pl.col("size") - PLACE)
        return LEFT

    def _new(self) -> pl.Expr:
        """Whether this row does not tie with the one before."""
        if "new" not in self.columns:
            changes = [
                pl.col(key).ne_missing(pl.col(self._add(previous(key)))) for key in self._order
            ]
            self.columns["new"] = pl.any_horizontal(PLACE == 1, *changes)
        return NEW

    def _rank(self, call: Call) -> str:
        if call.function == "ntile":
            call.expect(1, 1, "ntile(4)")
            tiles, size = _count(call, 0, least=1), self._left() + PLACE
            small, larger = size // tiles, size % tiles  # so many tiles have one row more
            rest = (PLACE - 1 - larger) // small.clip(1)
            return self._add(
                pl.max_horizontal((PLACE - 1) // (small + 1), pl.when(small > 0).then(rest)) + 1
            )
        call.expect(0, 0, f"{call.function}()")
        if call.function == "row_number":
            return "place"
        new = self._new()
        return self._add(
            latest(pl.when(new).then(PLACE)) if call.function == "rank" else running_sum(new)
        )

    def _offset(self, call: Call) -> str:
        if call.function in ("lag", "lead"):
            call.expect(1, 3, f"{call.function}(x, rows?, default?)")
            value, rows = self._value(call), _count(call, 1) if call.args[1:] else 1
            return self._shifted(value, rows if call.function == "lead" else -rows, clipped=False)
        call.expect(1, 1, f"{call.function}(x)")
        value, (before, _) = self._value(call), call.frame or (None, 0)
        if call.function == "last_value":
            return self._at_end_of_frame(value, call)
        if before is None:
            return self._add(latest(pl.when(PLACE == 1).then(value)))
        return self._shifted(value, -before, clipped=True)

    def _value(self, call: Call) -> str:
        return self._read(self._records.computed, call.filtered(call.args[0]))

    def is_outside(self, call: Call) -> str:
        """For `lag` and `lead`: a column that says whether there is no such row."""
        rows = _count(call, 1)
        return self._add((PLACE - 1 if call.function == "lag" else self._left()) < rows)

    def _shifted(self, value: str, rows: int, clipped: bool) -> str:
        """The value so many rows on. Past the group's end, it is missing or else the last one."""
        room, uses = (self._left(), "left") if rows > 0 else (PLACE - 1, "place")
        step = room.clip(0, abs(rows)) if clipped else pl.when(room >= abs(rows)).then(abs(rows))
        source = pl.int_range(pl.len()) + (step if rows > 0 else -step)
        found = pl.col(value).gather(source.clip(0, pl.len().cast(pl.Int64) - 1))
        return self._add(
            nearby(partial(_selected, found), [value, uses], max(-rows, 0), max(rows, 0))
        )

    def _at_end_of_frame(self, running: str, call: Call) -> str:
        """With no frame given, SQL's ends at the last row that ties with this one."""
        if call.frame is None:
            return self._add(at_end(running, self._new()))
        if (after := call.frame[1]) is None:
            return self._add(at_end(running))
        return self._shifted(running, after, clipped=True) if after else running

    def _aggregate(self, call: Call) -> str:
        name, records = call.function, self._records
        call.expect(name != "count", 1, f"{name}(x)")
        if name in ("min", "max"):
            return self._over_frame(pl.col(self._value(call)), name, call)
        read = records.computed if name == "count" else partial(records.number, exact=True)
        value = self._read(read, call.filtered(call.args[0] if call.args else literal(True)))
        count = self._over_frame(pl.col(value).is_not_null().cast(pl.Int64), "sum", call)
        if name == "count":
            return count
        total = pl.col(self._over_frame(partial(_addends, value), "sum", call))
        answer = total if name == "sum" else total.cast(pl.Float64) / pl.col(count)
        return self._add(pl.when(pl.col(count) > 0).then(answer))

    def _over_frame(self, value: Any, how: str, call: Call) -> str:
        before, after = call.frame or (None, 0)
        if before is None:
            running = {"sum": running_sum, "min": running_min, "max": running_max}[how]
            return self._at_end_of_frame(self._add(running(value)), call)
        uses = [self._add(value), "place"]
        uses += self._left().meta.root_names() if after else []
        return self._add(nearby(partial(moving, how, before, after or 0), uses, before, after or 0))


def _count(call: Call, place: int, least: int = 0) -> int:
    what = f"a whole number from {least} to {FARTHEST:,}"
    count = call.constant(place, (int,), what)
    if not isinstance(count, int) or not least <= count <= FARTHEST:
        raise UsageError(f"cannot use {call.text}: {count} must be {what}")
    return count


def _selected(value: pl.Expr, frame: pl.DataFrame) -> pl.Series:
    return frame.select(value).to_series() if frame.height else frame.to_series()


def _addends(column: str, frame: pl.DataFrame) -> pl.Series:
    """In a dtype whose sums cannot wrap."""
    values = frame[column]
    if isinstance(values.dtype, pl.Decimal):
        return values.cast(pl.Decimal(38, values.dtype.scale)).fill_null(0)
    return values.fill_null(0) if values.dtype.is_float() else values.cast(pl.Int128).fill_null(0)
