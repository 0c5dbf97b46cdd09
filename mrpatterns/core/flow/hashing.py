"""Hashes of keys and rows. Those of keys are stored, so no release may change them."""

from itertools import repeat
from typing import TYPE_CHECKING

import polars as pl

from mrpatterns.core.flow.frames import repeats
from mrpatterns.formats.types.columns import as_text

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


def key_text(keys: pl.DataFrame) -> pl.Series:
    """A key of several columns as one text, with tabs between; missing if any column is."""
    return keys.select(pl.concat_str(pl.all(), separator="\t")).to_series()


def murmur(texts: pl.Series, seed: int = 0) -> "NDArray[np.uint64]":
    """MurmurHash3 (x64, 128 bits) of each text's UTF-8, as a row of two 64-bit halves."""
    import mmh3
    import numpy as np

    if repeats(texts.to_frame()):
        distinct = texts.unique()
        places = texts.replace_strict(distinct, pl.int_range(len(distinct), eager=True))
        return murmur(distinct, seed).take(places.to_numpy(), axis=0)
    digests = b"".join(map(mmh3.mmh3_x64_128_digest, texts.cast(pl.Binary).to_list(), repeat(seed)))
    return np.frombuffer(digests, "<u8").reshape(-1, 2)


def key_fractions(keys: pl.DataFrame, seed: int) -> pl.Series:
    """A number from 0 up to 1 for each key, as if drawn at random once for all its records."""
    # With the seed 0, no text at all hashes to 0, which would put it in every sample.
    texts = key_text(keys.cast(pl.String).fill_null("")).replace("", "\0")
    halves = murmur(texts, seed % 2**32)
    return pl.Series((halves[:, 0] >> 11) / 2**53)


def row_hashes(rows: pl.DataFrame) -> pl.Series:
    """The same within a run, whichever dtypes and all-missing columns a row's batch has."""
    total = pl.zeros(rows.height, pl.UInt64, eager=True)
    for column in rows:
        total += (f"{column.name}=" + as_text(column).alias("")).hash() * column.is_not_null()
    return total.hash()
