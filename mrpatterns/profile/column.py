"""What is known of one column, from a batch or from many: a small state that merges."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import polars as pl

from mrpatterns import Keys
from mrpatterns.measures import ApproximateDistinct
from mrpatterns.measures.sketches import heavy_hitters, without_light
from mrpatterns.toolkit import ColumnType, as_text, concat, repeats

COMMONEST = 1000  # values that are counted one by one
_SKETCH, _HASHES = ApproximateDistinct(), SimpleNamespace(hashes=pl.col("hashes"))
Ends = list[tuple[Any, str]]  # the least and the largest, each as a value and as its cell


@dataclass(frozen=True)
class ColumnProfile:
    """`kind` is a guess until the end: a column is text unless half of its values fit."""

    kind: str
    cells: int
    count: int  # of those that are not missing
    fitting: int
    total: float  # of the fitting numbers
    has_parts: bool  # a number has decimals, or a date a time
    ends: Ends  # among those that fit
    text_ends: Ends
    sketch: pl.DataFrame
    commonest: pl.DataFrame  # `cell` and `count`

    @classmethod
    def of(cls, cells: pl.Series, type: ColumnType) -> "ColumnProfile":
        """Where cells repeat, each distinct one is read just once."""
        rows = cells.to_frame("cell").drop_nulls()
        if is_counted := rows.height < 20_000 or repeats(rows):
            rows = rows.lazy().group_by("cell").agg(count=pl.len().cast(pl.Int64)).collect()
        else:
            rows = rows.with_columns(count=pl.lit(1, pl.Int64))
        values, _, bad = type.parse(rows["cell"])
        if values.has_nulls():  # but for the misfits, these are words for missing
            is_there = values.is_not_null() if bad is None else values.is_not_null() | bad
            rows, values = rows.filter(is_there), values.filter(is_there)
        own, counts = rows["cell"], rows["count"]
        is_number = values.dtype.is_numeric()
        hashes = own.hash().to_frame("hash")
        return cls(
            type.kind,
            len(cells),
            int(counts.sum()),
            int(counts.filter(values.is_not_null()).sum() if values.has_nulls() else counts.sum()),
            float((values.cast(pl.Float64) * counts).sum()) if is_number else 0,
            values.dtype in (pl.Float64, pl.Decimal, pl.Datetime) and values.count() > 0,
            _ends(values, own),
            _ends(own, own) if own.dtype == pl.String else [],
            _smallest(hashes),
            _as_text(without_light(COMMONEST, rows if is_counted else _counted(rows, hashes))),
        )

    @classmethod
    def merged(cls, parts: Sequence["ColumnProfile"]) -> "ColumnProfile":
        """A JSON field may have had another kind in each batch, of which the commonest stays."""
        fitting: dict[str, int] = {}
        for part in parts:
            fitting[part.kind] = fitting.get(part.kind, 0) + part.fitting
        kind = max(sorted(fitting), key=fitting.__getitem__)
        alike = [part for part in parts if part.kind == kind]
        return cls(
            kind,
            sum(part.cells for part in parts),
            sum(part.count for part in parts),
            fitting[kind],
            sum(part.total for part in alike),
            any(part.has_parts for part in alike),
            _outermost([end for part in alike for end in part.ends]),
            _outermost([end for part in parts for end in part.text_ends]),
            concat(part.sketch for part in parts).select(**_SKETCH.merge(_HASHES)),
            heavy_hitters(Keys.named("cell"), COMMONEST, concat(p.commonest for p in parts)),
        )

    def presented(self) -> dict[str, Any]:
        if 2 * self.fitting < self.count or not self.count:
            self = replace(self, kind="text", fitting=self.count, ends=self.text_ends)
        finer = {"number": ("integer", "decimal"), "date": ("date", "timestamp")}
        low, high = (cell for _, cell in self.ends) if self.ends else (None, None)
        first = self.commonest.sort("count", "cell", descending=[True, False])["cell"].first()
        return {
            "type": finer.get(self.kind, (self.kind,) * 2)[self.has_parts],
            "count": self.count,
            "missing": self.cells - self.count,
            "misfits": self.count - self.fitting,
            "distinct": min(self.sketch.select(_SKETCH.present(_HASHES)).item(), self.count),
            "min": low,
            "max": high,
            "mean": self.total / self.fitting if self.kind == "number" else None,
            "commonest": first,
        }


def _counted(rows: pl.DataFrame, hashes: pl.DataFrame) -> pl.DataFrame:
    """For cells that seldom repeat: sorting their hashes finds the few that do."""
    import numpy as np

    numbers = hashes["hash"].to_numpy()
    in_order = np.sort(numbers)
    again = in_order[1:][in_order[1:] == in_order[:-1]]
    distinct, copies = np.unique(again, return_counts=True)
    if len(numbers) - len(again) <= COMMONEST:
        return rows.group_by("cell").agg(pl.col("count").sum())
    # As in `without_light`, which the others would not survive.
    loss = np.sort(np.append(copies, np.zeros(COMMONEST + 1, np.int64)))[-COMMONEST - 1]
    heavy = rows.filter(hashes["hash"].is_in(pl.Series(distinct[copies > loss]).implode()))
    return heavy.group_by("cell").agg(pl.col("count").sum() - int(loss) - 1)


def _smallest(hashes: pl.DataFrame) -> pl.DataFrame:
    """Hashes are spread evenly, so most can be left out unsorted."""
    limit = min(2**64 - 1, 2**64 * 2 * _SKETCH.KEPT // max(hashes.height, 1))
    few = hashes.filter(hashes["hash"] <= pl.Series([limit], dtype=pl.UInt64))
    sketch = few.select(**_SKETCH.of_hashes(pl.col("hash")))
    is_enough = sketch["hashes"].list.len().item() == _SKETCH.KEPT or few.height == hashes.height
    return sketch if is_enough else hashes.select(**_SKETCH.of_hashes(pl.col("hash")))


def _as_text(counts: pl.DataFrame) -> pl.DataFrame:
    return counts.with_columns(as_text(counts["cell"]) + "")  # a copy, which frees the batch


def _ends(values: pl.Series, cells: pl.Series) -> Ends:
    if not values.count() or values.dtype.is_nested():
        return []
    ranks = values.cast(pl.Datetime("us")) if values.dtype == pl.Date else values
    ranks = ranks.to_physical() if ranks.dtype.is_temporal() else ranks
    if values is cells:
        return [(end, str(end)) for end in (values.min(), values.max())]
    ends = (ranks.min(), ranks.max())
    return [(end, str(as_text(cells.filter(ranks == end)).min())) for end in ends]


def _outermost(ends: Ends) -> Ends:
    """Of equal values, the smallest text."""
    largest = max((value for value, _ in ends), default=None)
    return [min(ends), min(end for end in ends if end[0] == largest)] if ends else []
