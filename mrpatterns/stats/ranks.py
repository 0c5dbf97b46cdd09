"""Exact percentiles and distinct counts: measures that need a group's values in order."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.flow.frames import concat, repeats
from mrpatterns.core.flow.keys import Keys
from mrpatterns.core.flow.steps import Order, Rows

VALUE, COPIES = pl.col("value"), pl.col("copies")


@dataclass(frozen=True)
class Ranked:
    """`measures` gives each result column its percent, or None for the distinct count.

    A group too large for memory is sorted on disk and read in order, a frame at a time.
    """

    keys: Keys
    measures: Mapping[str, float | None]

    def of(self, flow: Flow, column: str) -> Flow:
        def values(batch: pl.DataFrame) -> pl.DataFrame:
            rows = batch.select(*self.keys, value=column, copies=pl.lit(1, pl.Int64))
            return self.combine(rows.drop_nulls("value"))

        about = "walk through each group's values in order"
        return flow.step(
            self.keys,
            map=values,
            combine=self.combine,
            stream=self.reduce,
            order=[Order("value")],
            about=about,
        )

    def combine(self, rows: pl.DataFrame) -> pl.DataFrame:
        if not repeats(rows.drop("copies")):
            return rows
        return rows.group_by(*self.keys, "value").agg(COPIES.sum())

    def reduce(self, rows: Rows) -> Iterator[pl.DataFrame]:
        total = None if rows.fits else sum(int(frame["copies"].sum()) for frame in rows)
        seen, last, shares = 0, None, []
        for frame in rows:
            shares.append(self._share(frame, total, seen, last))
            if total is not None:
                seen, last = seen + int(frame["copies"].sum()), frame["value"][-1]
        found = concat(shares)
        found = self.keys.aggregate(
            found, **{name: pl.col(name).sum() for name in found.columns if name not in self.keys}
        )
        yield found.select(*self.keys, **{name: self._answer(name) for name in self.measures})

    def _share(
        self, frame: pl.DataFrame, total: int | None, seen: int, last: object
    ) -> pl.DataFrame:
        """What one frame adds to each measure. Only one frame holds the value of a given rank."""
        n = COPIES.sum() if total is None else pl.lit(total, pl.Int64)
        parts = {"n": COPIES.sum()}
        for name, percent in self.measures.items():
            if percent is None:
                continued = VALUE.first().eq_missing(pl.lit(last)) if seen else pl.lit(False)
                parts[name] = ((VALUE.shift() != VALUE).fill_null(True).sum() - continued).cast(
                    pl.Int64
                )
                continue
            position = (n - 1) * percent / 100
            for side, rank in (("below", position.floor()), ("above", position.ceil())):
                rank = rank.cast(pl.Int64) - seen
                place = COPIES.cum_sum().search_sorted(rank, side="right").first()
                found = VALUE.get(place, null_on_oob=True).cast(pl.Float64)
                parts[f"{name} {side}"] = pl.when(rank >= 0).then(found)
        # Only the eager group_by promises to keep the order within a group.
        return frame.group_by(*self.keys).agg(**parts) if self.keys else frame.select(**parts)

    def _answer(self, name: str) -> pl.Expr:
        if (percent := self.measures[name]) is None:
            return pl.col(name)
        below, above, n = pl.col(f"{name} below"), pl.col(f"{name} above"), pl.col("n")
        between = below + (above - below) * ((n - 1) * percent / 100 % 1)
        return pl.when(n > 0).then(pl.when(below == above).then(below).otherwise(between))
