"""The pairs of items that stand near each other, counted a few million at a time."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mrpatterns.toolkit import Repeats

Numbers = NDArray[np.int64]
_AT_ONCE = 1 << 19  # pairs


def counted(rows: pl.DataFrame, window: int | None) -> Iterator[pl.DataFrame]:
    """`item`, `other` and a partial `count`, both ways round, of rows with a `key` and an `item`.

    A key's rows are adjacent. With a `window`, items pair up only that many rows apart.
    """
    items = Repeats(rows[["item"]])
    names, numbers = rows["item"].gather(items.rows), items.places.to_numpy().astype(np.int64)
    pairs = _codes(rows["key"].rle_id().to_numpy(), numbers, len(names), window)
    for codes, counts in _counts(pairs, len(names) ** 2):
        first, second = np.divmod(codes, max(len(names), 1))
        found = {"item": names.gather(first), "other": names.gather(second), "count": counts}
        pair = pl.DataFrame(found).filter(pl.Series(first != second))
        yield pl.concat([pair, pair.select(item="other", other="item", count="count")])


def _codes(keys: Numbers, items: Numbers, size: int, window: int | None) -> Iterator[Numbers]:
    """Each row with the one 1, 2, ... rows on, for as long as any such two have the same key."""
    ends = np.append(np.flatnonzero(np.diff(keys)) + 1, len(keys))
    following = ends[keys] - np.arange(len(keys)) - 1
    rows = np.argsort(-np.minimum(following, window or len(keys)), kind="stable")
    firsts, reach = items[rows] * size, -np.minimum(following, window or len(keys))[rows]
    for distance in range(1, 1 - int(reach[0]) if len(keys) else 0):
        count = np.searchsorted(reach, -distance, "right")
        yield firsts[:count] + items[distance:].take(rows[:count])


def _counts(pieces: Iterator[Numbers], size: int) -> Iterator[tuple[Numbers, Numbers]]:
    """The distinct codes below `size`, and how often each came. A code may come up again."""
    totals = np.zeros(size if size <= _AT_ONCE else 0, np.int64)
    for codes in _gathered(pieces):
        if len(totals):  # few enough for a counter each
            totals += np.bincount(codes, minlength=size)
        else:
            yield np.unique(codes, return_counts=True)
    yield np.flatnonzero(totals), totals[totals > 0]


def _gathered(pieces: Iterator[Numbers]) -> Iterator[Numbers]:
    held, size = [], 0
    for piece in pieces:
        held.append(piece)
        if (size := size + len(piece)) >= _AT_ONCE:
            yield np.concatenate(held)
            held, size = [], 0
    if held:
        yield np.concatenate(held)
