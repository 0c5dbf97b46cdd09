"""Hashes of keys and rows. Those by `murmur` are stored, so no release may change them."""

from typing import TYPE_CHECKING

import polars as pl

from mrpatterns.formats.types.columns import as_text

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


def key_text(keys: pl.DataFrame) -> pl.Series:
    """A key of several columns as one text, with tabs between; missing if any column is."""
    return keys.select(pl.concat_str(pl.all(), separator="\t")).to_series()


def murmur(texts: pl.Series, seed: int = 0) -> "NDArray[np.uint64]":
    """MurmurHash3 (x64, 128 bits) of each text's UTF-8, as a row of two 64-bit halves."""
    from polars_hash import col

    digests = texts.to_frame("text").select(col("text").nchash.murmur128(seed=seed)).to_series()
    halves = [digests.cast(pl.UInt64, wrap_numerical=True), (digests // 2**64).cast(pl.UInt64)]
    return pl.DataFrame(dict(zip("ab", halves, strict=True))).to_numpy(order="c")


def key_fractions(keys: pl.DataFrame, seed: int) -> pl.Series:
    """A number from 0 up to 1 for each key, as if drawn at random once for all its records."""
    # With the seed 0, no text at all hashes to 0, which would put it in every sample.
    texts = key_text(keys.cast(pl.String).fill_null("")).replace("", "\0")
    halves = murmur(texts, seed % 2**32)
    return pl.Series((halves[:, 0] >> 11) / 2**53)


def quick_hashes(rows: pl.DataFrame, seed: int = 0) -> pl.Series:
    """The same within a run, for rows with the same dtypes."""
    return rows.to_series().hash(seed) if rows.width == 1 else rows.hash_rows(seed)


def row_hashes(rows: pl.DataFrame) -> pl.Series:
    """The same within a run, whichever dtypes and all-missing columns a row's batch has."""
    total = pl.zeros(rows.height, pl.UInt64, eager=True)
    for column in rows:
        total += (f"{column.name}=" + as_text(column).alias("")).hash() * column.is_not_null()
    return total.hash()
