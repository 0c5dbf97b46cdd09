"""Matching the rows of two sides by key, in the mappers or in the reducers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import polars as pl

from mrpatterns.core.flow.frames import FRAME_BYTES, if_within, sizes_of, sliced
from mrpatterns.core.flow.lookup import Lookup
from mrpatterns.core.flow.report import tally
from mrpatterns.core.flow.steps import Rows

_KEEP_UNMATCHED = {"left": ("left", "full", "anti"), "right": ("right", "full")}


@dataclass(frozen=True)
class Matching:
    """Left rows have the `keys` and `left`; right rows, the `keys` and `right`. Results have both.

    The side that a result row lacks is null. A missing key matches nothing. To share a hot key
    among reducers, rows may also have a `salt`, which must agree too, and be marked as a `copy`.
    """

    keys: Sequence[str]
    how: str
    label: str = ""  # keeps its counters apart from those of other joins in the job

    @property
    def makes_pairs(self) -> bool:
        """False for semi and anti joins, whose result is left rows alone."""
        return self.how not in ("semi", "anti")

    def keeps_unmatched(self, side: str) -> bool:
        return self.how in _KEEP_UNMATCHED[side]

    def dropped(self, side: str, rows: pl.DataFrame, kept: pl.DataFrame) -> None:
        """Count as unmatched those of `rows` that an earlier filter has not `kept`."""
        present = rows.drop_nulls(self.keys).height
        self._tally(f"{side} missing key", rows.height - present)
        self._tally(f"{side} unmatched", present - kept.height)

    def report(self, counters: Mapping[str, int]) -> str:
        def counts(side: str, *kinds: str) -> str:
            found = (counters.get(f"{self.label}{side} {kind}", 0) for kind in kinds)
            return ", ".join(f"{count} {kind}" for count, kind in zip(found, kinds, strict=True))

        left = counts("left", "matched", "unmatched", "missing key")
        right = counts("right", *["unmatched"] * self.keeps_unmatched("right"), "missing key")
        return f"left: {left}; right: {right}"

    def _tally(self, name: str, amount: int) -> None:
        tally(self.label + name, amount)

    def needed(self, side: str, rows: pl.DataFrame) -> pl.DataFrame:
        """The map: one side's rows, without those that can make no difference."""
        present = rows.drop_nulls(self.keys)
        self._tally(f"{side} missing key", rows.height - present.height)
        if self.keeps_unmatched(side):
            return rows
        return present if side == "left" or self.makes_pairs else present.unique()

    def kept(self, pairs: pl.DataFrame, matched: int) -> pl.DataFrame:
        """For pairs that were found some other way: those of the result. They are counted too."""
        self._tally("left matched", matched)
        self._tally("left unmatched", pairs.drop_nulls(self.keys)["right"].null_count())
        pairs = pairs if self.keeps_unmatched("left") else pairs.drop_nulls("right")
        return pairs.select(*self.keys, "left", "right")

    def against(self, right: pl.DataFrame) -> Callable[[pl.DataFrame], Iterator[pl.DataFrame]]:
        """A map of left rows, given all the right ones. It cannot tell which none matched."""
        return partial(self._matched, self._table(right))

    def reduce(self, rows: Rows) -> Iterator[pl.DataFrame]:
        """The reducer. Rows in several frames share one key, so each frame meets every other."""
        held = if_within(FRAME_BYTES, _side(rows, "right"))
        for left in _side(rows, "left"):
            meets_all = self.makes_pairs and left.head(1).drop_nulls(self.keys).height
            rights = islice(held or _side(rows, "right"), None if meets_all else 1)
            for index, right in enumerate(rights):
                yield from self._matched(self._table(right), left, counting=index == 0)
        if self.keeps_unmatched("right"):
            left = next(_side(rows, "left"))
            for right in _side(rows, "right"):
                unmatched = _originals(right).join(left, self._on(right), "anti")
                self._tally("right unmatched", unmatched.drop_nulls(self.keys).height)
                yield unmatched.select(*self.keys, left=None, right="right")

    def _on(self, rows: pl.DataFrame) -> list[str]:
        return [*self.keys, "salt"] if "salt" in rows.columns else list(self.keys)

    def _table(self, right: pl.DataFrame) -> "_RightRows":
        on = self._on(right)
        return _RightRows(
            on, (right if self.makes_pairs else right.unique(on)).select(*on, "right")
        )

    def _matched(
        self, table: "_RightRows", left: pl.DataFrame, counting: bool = True
    ) -> Iterator[pl.DataFrame]:
        last = -1  # a left row's pairs may go on in the next frame
        for rows in table.looked_up(left):
            if counting:
                counted = _originals(rows).drop_nulls(self.keys)
                self._tally("left unmatched", counted["right"].null_count())
                indexes = counted["index"].filter(counted["right"].is_not_null()).cast(pl.Int64)
                self._tally("left matched", int((indexes != indexes.shift(fill_value=last)).sum()))
                last = indexes[-1] if len(indexes) else last
            matched = pl.col("right").is_not_null()
            unmatched = ~matched & ~pl.col("copy") if "copy" in rows.columns else ~matched
            wanted = matched | unmatched if self.keeps_unmatched("left") else matched
            rows = rows.filter(unmatched if self.how == "anti" else wanted)
            yield rows.select(*self.keys, "left", "right")


class _RightRows:
    """Right rows, to be looked up by the columns `on`."""

    def __init__(self, on: list[str], rows: pl.DataFrame) -> None:
        rows = rows.drop_nulls(on)
        self._on, self._right = on, rows["right"].rechunk()
        self._sizes = sizes_of(self._right)
        self._widest = max(self._sizes.top_k(1), default=0)
        self._lookup, self._equals = Lookup(rows[on]), None
        numbered = self._lookup.first.to_frame("first").with_row_index()
        if (numbered["first"] != numbered["index"]).any():  # keys repeat, so list each one's rows
            groups = numbered.group_by("first").agg("index")
            self._lookup, self._equals = (
                Lookup(rows[on][groups["first"]]),
                groups["index"].rechunk(),
            )

    def looked_up(self, left: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """A left join, in order, with each left row's `index`.

        Every pair will get its own copy of both rows, so they come in frames of a modest size.
        """
        found = left.with_row_index().with_columns(right=self._lookup.find(left[self._on]))
        if self._equals is None and left.height * self._widest <= FRAME_BYTES:
            yield found.with_columns(right=self._right.gather(found["right"]))
            return
        rows, sizes = found.drop("right"), sizes_of(left["left"])
        for pairs in self._pairs(found["index", "right"]):
            costs = sizes.gather(pairs["index"]) + self._sizes.gather(pairs["right"]).fill_null(0)
            for some in sliced(pairs, costs, FRAME_BYTES):
                yield rows[some["index"]].with_columns(right=self._right.gather(some["right"]))

    def _pairs(self, found: pl.DataFrame) -> Iterable[pl.DataFrame]:
        """The numbers of each pair's rows. Duplicate keys multiply, so these come in pieces too."""
        if (equals := self._equals) is None:
            return [found]
        counts = equals.list.len().gather(found["right"]).fill_null(1)
        return (
            some.with_columns(right=equals.gather(some["right"])).explode("right")
            for some in sliced(found, counts, FRAME_BYTES // 16)
        )


def _side(rows: Rows, side: str) -> Iterator[pl.DataFrame]:
    """The frames of one side: at least one, and an empty one only if alone."""
    other, found = "left" if side == "right" else "right", False
    for frame in rows:
        if side not in frame.columns:
            frame = frame.with_columns(pl.lit(None).alias(side))
        own = frame.drop(other, strict=False).drop_nulls(side)
        if own.height:
            found = True
            yield own
    if not found:
        yield own


def _originals(rows: pl.DataFrame) -> pl.DataFrame:
    """Without the copies that salting made, which must not be counted or reported unmatched."""
    return rows.remove(pl.col("copy")) if "copy" in rows.columns else rows
