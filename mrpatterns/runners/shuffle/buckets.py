"""Which bucket each row belongs in: by a hash of its key, or by where it falls in an order."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from mrpatterns.core.flow.frames import concat
from mrpatterns.core.flow.keys import Order
from mrpatterns.runners.shuffle.sorting import in_order

_BUCKET = "\x1fbucket"
_INLINE_BYTES = 12  # Polars keeps text this short in the row itself


def by_hash(frame: pl.DataFrame, key: Sequence[str], buckets: int, seed: int = 0) -> pl.Series:
    """Polars' hash may differ between builds, so a cluster's tasks check `hash_fingerprint`."""

    def comparable(column: pl.Series) -> pl.Series:
        hashed = column.cast(_widest(column.dtype)).hash(seed + 1)
        return hashed * column.is_not_null() if column.has_nulls() else hashed

    if not key or buckets == 1:
        return pl.zeros(frame.height, pl.UInt32, eager=True)
    hashes = [comparable(frame[name]) for name in key]
    mixed = hashes[0] if len(key) == 1 else pl.DataFrame(hashes).hash_rows(seed + 1)
    return (mixed // (1 << 32)).cast(pl.UInt32) % buckets


def _widest(dtype: Any) -> Any:
    """A key's dtype may differ from batch to batch, which must not move it."""
    if isinstance(dtype, pl.List):
        return pl.List(_widest(dtype.inner))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _widest(field.dtype) for field in dtype.fields})
    if dtype.is_numeric():
        return pl.Float64
    if isinstance(dtype, pl.Date | pl.Datetime):
        return pl.Datetime("us")
    return pl.String if isinstance(dtype, pl.Null | pl.Categorical | pl.Enum) else dtype


def hash_fingerprint() -> list[int]:
    probe = pl.DataFrame({"text": ["a", "a longer piece of text" * 3], "number": [1, 2**40]})
    return by_hash(probe, probe.columns, 2**31).to_list()


def boundaries(sample: pl.DataFrame, order: Sequence[Order], buckets: int) -> pl.DataFrame:
    """Up to `buckets - 1` rows that cut the sample into equal ranges."""
    rows = in_order(sample.select(key.by for key in order), order)
    cuts = {max(rows.height * cut // buckets - 1, 0) for cut in range(1, buckets)}
    return rows[sorted(cuts)].unique(maintain_order=True) if rows.height else rows


def by_range(frame: pl.DataFrame, order: Sequence[Order], bounds: pl.DataFrame) -> pl.Series:
    """How many of the `bounds` come before each row."""
    keys = frame.select(key.by for key in order)
    first, marks = keys.to_series(), bounds.to_series()
    if bounds.is_empty() or frame.is_empty():
        return pl.zeros(frame.height, pl.UInt32, eager=True)
    if (
        first.dtype != marks.dtype
        or first.dtype.is_nested()
        or first.dtype in (pl.Null, pl.Boolean)
    ):
        return _by_sorting(keys, order, bounds)
    marks = marks.drop_nulls()
    buckets = marks.search_sorted(first, side="left", descending=order[0].descending)
    # The first key settles most rows. One that equals a boundary in it needs the others too.
    tied = first.is_null()
    if len(order) > 1:
        tied |= marks.extend_constant(None, 1).gather(buckets).eq_missing(first)
    if not tied.any():
        return buckets
    if bounds.to_series().n_unique() == 1 and len(marks) and not first.has_nulls():
        rest = by_range(keys.filter(tied), order[1:], bounds.select(key.by for key in order[1:]))
        return buckets.scatter(tied.arg_true(), rest)
    return buckets.scatter(tied.arg_true(), _by_sorting(keys.filter(tied), order, bounds))


def _by_sorting(keys: pl.DataFrame, order: Sequence[Order], bounds: pl.DataFrame) -> pl.Series:
    place = pl.col(_BUCKET)
    both = in_order(concat([keys.with_row_index(_BUCKET), bounds]), [*order, Order(_BUCKET)])
    counted = both.select(place, before=place.is_null().cum_sum()).drop_nulls()
    return counted.sort(_BUCKET)["before"]


def partitioned(frame: pl.DataFrame, buckets: pl.Series) -> dict[int, pl.DataFrame]:
    """Each bucket's text is copied side by side, or else every later use would miss the cache."""
    import numpy as np

    numbers = buckets.cast(pl.UInt16).to_numpy()  # small enough for a radix sort
    sizes = np.bincount(numbers)
    if sizes[-1] == frame.height:
        return {len(sizes) - 1: frame}
    rows, starts = frame.rechunk()[np.argsort(numbers, kind="stable")], np.cumsum(sizes) - sizes
    # Arrow's oldest layout has text in the order of its rows, and is the quickest way there.
    rows = rows.with_columns(
        pl.Series(column.name, column.to_arrow(compat_level=pl.CompatLevel.oldest()))
        for column in rows
        if column.dtype == pl.String and (column.str.len_bytes() > _INLINE_BYTES).any()
    )
    return {int(n): rows.slice(int(starts[n]), int(sizes[n])) for n in np.flatnonzero(sizes)}
