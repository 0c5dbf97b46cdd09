"""Finding equal keys, with a hash table that is built once and then serves every batch.

Polars builds its own afresh for each join, and its group_by slows down sharply once the groups
outgrow the processor's cache. This one is a few array operations: each key claims the slot of its
hash, a key is accepted only if it equals the slot's owner, and the losers go to a smaller table.
"""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import polars as pl

from mrpatterns.core.flow.frames import concat
from mrpatterns.core.flow.hashing import quick_hashes


class Lookup:
    """`first` has, for each row of `keys`, the one row that stands for all those equal to it."""

    def __init__(self, keys: pl.DataFrame, expected: int | None = None, seed: int = 0) -> None:
        import numpy as np

        self._keys, self._seed = keys.rechunk(), seed
        self._bits = (2 * (keys.height if expected is None else expected)).bit_length() + 1
        slots = self._slots(self._keys)
        self._owners = np.zeros(1 << self._bits, np.uint32)
        self._owners[slots] = np.arange(keys.height, dtype=np.uint32)
        self.first = pl.Series(self._owners.take(slots))
        self._losers = self._differ(self._keys, self.first).arg_true()
        self._rest = None
        if len(self._losers):
            self._rest = Lookup(self._keys[self._losers], seed=seed + 1)
            self.first.scatter(self._losers, self._losers.gather(self._rest.first))

    def __reduce__(self) -> tuple[type, tuple[pl.DataFrame]]:
        return Lookup, (self._keys,)

    def _slots(self, keys: pl.DataFrame) -> Any:
        return (quick_hashes(keys, self._seed).to_numpy() >> (64 - self._bits)).view("int64")

    def _differ(self, keys: pl.DataFrame, rows: pl.Series) -> pl.Series:
        unequal = (
            own.gather(rows).ne_missing(other) for own, other in zip(self._keys, keys, strict=True)
        )
        return functools.reduce(operator.or_, unequal)

    def find(self, keys: pl.DataFrame) -> pl.Series:
        """For each row of `keys`, the row that stands for it here, or null."""
        if self._keys.is_empty() or keys.is_empty():
            return pl.repeat(None, keys.height, dtype=pl.UInt32, eager=True)
        if keys.dtypes != self._keys.dtypes:  # an integer and an equal decimal hash apart
            both = concat([self._keys, keys])
            return Lookup(both[: self._keys.height]).find(both[self._keys.height :])
        rows = pl.Series(self._owners.take(self._slots(keys)))
        missed = self._differ(keys, rows).arg_true()
        if not len(missed):
            return rows
        if self._rest is None:
            return rows.scatter(missed, None)
        return rows.scatter(missed, self._losers.gather(self._rest.find(keys[missed])))


def unique(rows: pl.DataFrame) -> pl.DataFrame:
    """One of each row."""
    if rows.height < 10_000:  # not worth importing numpy for
        return rows.unique()
    return rows.filter(Lookup(rows).first == pl.int_range(rows.height, dtype=pl.UInt32, eager=True))


class Repeats:
    """The distinct ones among keys that repeat several times over, as words do."""

    def __init__(self, keys: pl.DataFrame) -> None:
        import numpy as np

        self._first = Lookup(keys, keys.height // 8).first.to_numpy()
        copies = np.bincount(self._first)
        rows = np.flatnonzero(copies != 0)
        self.rows = pl.Series(rows.astype(np.uint32))  # one for each distinct key
        self.copies = pl.Series(copies[rows])  # how many rows have each

    @property
    def places(self) -> pl.Series:
        """For every row, its key's place in `rows`."""
        import numpy as np

        places = np.empty(len(self._first), np.uint32)
        places[self.rows.to_numpy()] = np.arange(len(self.rows), dtype=np.uint32)
        return pl.Series(places.take(self._first))


def side_by_side(frame: pl.DataFrame, key: Sequence[str]) -> pl.DataFrame:
    """Each key's rows next to each other, and still in their order."""
    if not key or frame.height < 5000:  # too few to import NumPy for
        return frame.sort(key, maintain_order=True) if key else frame
    keys = Repeats(frame[list(key)])
    if len(keys.rows) == 1:
        return frame
    rows = pl.int_range(frame.height, dtype=pl.UInt64, eager=True)
    return frame[(keys.places.cast(pl.UInt64) * 2**32 + rows).sort() % 2**32]
