"""From a text to its set of n-grams, and from that to the buckets where similar sets meet."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from mrpatterns.toolkit import murmur

_MOST_HASHES, _MISSED = 100, 0.004  # the chance to miss a pair that is just at the threshold
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_AT_ONCE = 1 << 16  # n-grams, which then stay in the processor's cache


def ngram_sets(words: pl.DataFrame, n: int) -> pl.DataFrame:
    """For each `row` that has a `word`, its `set` of 64-bit hashes. Fewer than n words are one."""
    rows, hashes = words["row"].to_numpy(), murmur(words["word"], 1)[:, 0].copy()
    starts = np.flatnonzero(np.diff(rows.astype(np.int64), prepend=-1))
    lengths = np.diff(starts, append=len(rows))
    left = np.repeat(starts + lengths, lengths) - np.arange(len(rows))  # words from here on
    grams = hashes.copy()
    for ahead in range(1, min(n, int(lengths.max(initial=0)))):
        following = np.where(left[:-ahead] > ahead, hashes[ahead:], np.uint64(0))
        mixed = (grams[:-ahead] ^ (grams[:-ahead] >> np.uint64(29))) * _MIXER + following
        grams[:-ahead] = np.where(left[:-ahead] > ahead, mixed, grams[:-ahead])
    is_whole = left >= n
    is_whole[starts] = True
    found = pl.DataFrame({"row": pl.Series(rows[is_whole]).set_sorted(), "set": grams[is_whole]})
    return (
        found.group_by("row", maintain_order=True)
        .agg("set")
        .with_columns(pl.col("set").list.unique())
    )


@dataclass(frozen=True)
class Banding:
    """Sets of similarity s share a bucket with the chance 1 - (1 - s**rows)**bands."""

    bands: int
    rows: int

    @classmethod
    def for_threshold(cls, threshold: float) -> "Banding":
        """The most rows that are affordable, since those let the fewest unlike sets meet.

        >>> Banding.for_threshold(0.8)
        Banding(bands=14, rows=5)
        """

        def bands(rows: int) -> int:
            return math.ceil(math.log(_MISSED) / math.log1p(-min(threshold**rows, 0.999)))

        rows = max((r for r in range(2, 21) if r * bands(r) <= _MOST_HASHES), default=1)
        return cls(bands(rows), rows)

    def buckets(self, sets: pl.Series) -> pl.Series:
        """Each set's list of buckets, one in each band."""
        ends = sets.list.len().cast(pl.Int64).cum_sum().to_numpy()
        starts = np.append(0, ends[:-1])
        grams = sets.explode().drop_nulls().to_numpy() * _MIXER
        halves = (grams >> np.uint64(32)).astype(np.uint32)
        # Multiplying by an odd number, after a XOR, permutes the 32-bit numbers.
        masks, factors = np.random.PCG64(0).random_raw((2, self.bands, self.rows)).astype(np.uint32)
        buckets = np.zeros((self.bands, len(sets)), np.uint64)
        cuts = np.unique([0, *np.searchsorted(starts, range(0, len(halves), _AT_ONCE)), len(sets)])
        for first, stop in pairwise(cuts):
            some, offsets = (
                halves[starts[first] : ends[stop - 1]],
                starts[first:stop] - starts[first],
            )
            for band in range(self.bands):
                bucket = np.full(stop - first, band + 1, np.uint64)
                for mask, factor in zip(masks[band], factors[band] | 1, strict=True):
                    bucket = bucket * _MIXER + np.minimum.reduceat((some ^ mask) * factor, offsets)
                buckets[band, first:stop] = bucket
        return pl.Series("bucket", buckets.T.ravel()).reshape((len(sets), self.bands)).arr.to_list()
