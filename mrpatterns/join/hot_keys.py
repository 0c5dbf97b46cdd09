"""Sharing a join's hot keys among the reducers, by adding a salt to the key.

The side that has more rows of a hot key deals them out to the salts, and the other side copies its
rows to every salt. So each pair still meets exactly once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from mrpatterns import Flow
from mrpatterns.toolkit import size_of, sliced


@dataclass(frozen=True)
class HotKeys:
    """The keys that would overload a reducer, and over how many `salts` to spread each."""

    keys: Sequence[str]
    dealers: pl.DataFrame  # each hot key, and in `dealer` the side that has more of it
    salts: int

    @classmethod
    def find(cls, keys: Sequence[str], reducers: int, **sides: Flow) -> "HotKeys":
        """A pass over `sides`, for the keys that would be over half of a reducer's fair share."""
        flows = [
            flow.map(partial(_commonest, keys, 2 * reducers, side), "find the commonest keys")
            for side, flow in sides.items()
        ]
        found = sum(flows[1:], flows[0]).collect(counting=False)
        by_side = found.drop_nulls(keys).group_by(*keys, "side").agg(pl.col("rows").sum())
        rows = pl.col("rows").cast(pl.Float64)
        by_key = by_side.group_by(keys).agg(
            rows=rows.sum(),
            pairs=rows.product() * (pl.len() > 1),  # few rows on both sides can be much work
            dealer=pl.col("side").sort_by("rows", "side").last(),
        )
        all_work = float(found["share"].sum()) + float(by_key["pairs"].sum())
        hot = by_key.filter(rows + pl.col("pairs") > all_work / (2 * reducers), rows > 2)
        return cls(keys, hot.select(*keys, "dealer"), 4 * reducers)

    def salted(self, side: str, rows: Flow) -> Flow:
        """The rows, with the columns `salt` and `copy`."""
        return rows.map(partial(self._salted, side), "spread hot keys")

    def _salted(self, side: str, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        rows = batch.join(self.dealers, self.keys, "left", maintain_order="left")
        missing = pl.any_horizontal(pl.col(self.keys).is_null())
        is_dealt = pl.col("dealer").eq_missing(side) | missing
        yield (
            rows.remove(is_dealt).drop("dealer").with_columns(salt=pl.lit(0, pl.Int64), copy=False)
        )
        # Dealing starts at salt 0, so the original of the copies is sure to find its match there.
        turn = pl.int_range(pl.len()).over(self.keys) % self.salts
        yield rows.filter(is_dealt).drop("dealer").with_columns(salt=turn, copy=False)
        copied = rows.filter(pl.col("dealer") != side).drop("dealer")
        cost = self.salts * size_of(copied) // max(copied.height, 1)
        for some in sliced(copied, pl.repeat(cost, copied.height, eager=True)):
            yield some.with_columns(salt=pl.int_ranges(1, self.salts), copy=True).explode("salt")


def _commonest(keys: Sequence[str], count: int, side: str, batch: pl.DataFrame) -> pl.DataFrame:
    """A batch's `count` commonest keys. Its size is spread over their `share`s, to be summed."""
    counts = batch.group_by(keys).agg(rows=pl.len().cast(pl.Int64)).top_k(count, by="rows")
    return counts.with_columns(side=pl.lit(side), share=batch.height / max(counts.height, 1))
