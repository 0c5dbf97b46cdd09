"""Joins on an inequality. Both sides are sorted together, and a reducer sweeps along them once."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

import polars as pl

from mrpatterns import Flow, Order, Records, Rows, UsageError, latest
from mrpatterns.join.ranges import within_ranges
from mrpatterns.settings import duration
from mrpatterns.toolkit import Field, Matching, parsed

_COMPARISONS = (">=", ">", "<=", "<")


@dataclass(frozen=True)
class Inequality:
    """A left record's `value`, and the right's `bounds`: one for an as-of join, two for a range."""

    op: str
    value: Field
    bounds: Sequence[Field]
    within: float | None = None  # for dates, in seconds

    @classmethod
    def of(
        cls, left: Records, right: Records, sql: str, is_range: bool, within: Any
    ) -> "Inequality":
        tree = parsed(sql)
        if tree.op not in (("between",) if is_range else _COMPARISONS):
            usage = "--range 'VALUE between LOW and HIGH'" if is_range else "--asof 'LEFT >= RIGHT'"
            raise UsageError(f"cannot use {sql}: it is written {usage}")
        if (
            tree.args[0].op == "name"
            and right.has(name := str(tree.args[0]))
            and not left.has(name)
        ):
            raise UsageError(
                f"cannot use {sql}: INPUT's value comes first, and {name} is --right's"
            )
        value, bounds = left.typed(tree.args[0]), [right.typed(node) for node in tree.args[1:]]
        sides = [(left, value), *((right, bound) for bound in bounds)]
        kinds = {field.type.kind for records, field in sides if records.peek(field).count()}
        if len(kinds) > 1:
            raise UsageError(f"cannot use {sql}: it compares {' with '.join(sorted(kinds))}")
        if within is None:
            return cls(tree.op, value, bounds)
        if "text" in kinds:
            raise UsageError("--within needs dates or numbers")
        try:  # a length of time has no digits below its microseconds
            is_number = "date" not in kinds and re.fullmatch(r"\d+(\.\d+)?", str(within))
            length = float(within) if is_number else duration(within).total_seconds()
        except ValueError as error:
            raise UsageError(f"--within: {error}") from None
        return cls(tree.op, value, bounds, length)

    def matched(self, matching: Matching, left: Flow, right: Flow) -> Flow:
        """Left rows have their value in `at`, and right rows their bounds in `at` and `high`."""
        # Where the two are equal, the side that sorts first is there to be found.
        first = "right" if self.op in (">=", "<=", "between") else "left"
        both = left.map(partial(_tagged, matching, "left", first))
        both += right.map(partial(_tagged, matching, "right", first))
        order = [Order("at", descending=self.op[0] == "<"), Order("side")]
        if self.op == "between":
            sweep = partial(_counted, matching, partial(within_ranges, matching.keys))
            return both.step(
                matching.keys, stream=sweep, order=order, about="sweep along the ranges"
            )
        # Of right records that tie, the smallest text comes last, and so is the one found.
        found = both.scan(
            matching.keys,
            [*order, Order("right", descending=True)],
            ties_matter=False,
            about="give each left record the nearest right one",
            then=latest(pl.when(pl.col("is_right")).then("at")),
            right=latest("right"),
        )
        return found.map(partial(self._nearest, matching))

    def _nearest(self, matching: Matching, rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.remove(pl.col("is_right"))
        is_near = rows["at"].is_not_null()
        if self.within is not None and rows["then"].count():
            apart = (rows["at"] - rows["then"]).abs()
            is_near &= apart <= (
                timedelta(seconds=self.within) if apart.dtype == pl.Duration else self.within
            )
        pairs = rows.with_columns(right=pl.when(is_near).then("right"))
        return matching.kept(pairs, pairs["right"].count())


def _tagged(matching: Matching, side: str, first: str, rows: pl.DataFrame) -> pl.DataFrame:
    rows = matching.needed(side, rows)
    rows = rows.cast(
        {n: pl.Datetime("us") for n in ("at", "high") if n in rows and rows[n].dtype == pl.Date}
    )
    if side == "right":
        rows = rows.drop_nulls([name for name in ("at", "high") if name in rows])
    absent = {name: None for name in ("left", "right", "high") if name not in rows}
    return rows.with_columns(**absent, side=int(side != first), is_right=side == "right")


def _counted(
    matching: Matching, sweep: Callable[[Rows], Iterator[tuple[pl.DataFrame, int]]], rows: Rows
) -> Iterator[pl.DataFrame]:
    return (matching.kept(pairs, matched) for pairs, matched in sweep(rows))
