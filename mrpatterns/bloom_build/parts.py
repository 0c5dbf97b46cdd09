"""A Bloom filter in pieces, as it goes through a shuffle: a row is part of one `segment`."""

import numpy as np
import polars as pl

from mrpatterns.bloom_build.bloom_filter import BloomFilter, positions, set_bits

SEGMENT = 1 << 24  # bits
_PARTIAL = {"segment": pl.Int64, "bits": pl.Binary, "places": pl.Binary}


def of_keys(size: int, hashes: int, batch: pl.DataFrame) -> pl.DataFrame:
    """One batch sets few of a filter's bits, so its partial just lists them."""
    places = np.sort(np.concatenate(list(positions(batch["key"], size, hashes))))
    segments = np.split(places, np.searchsorted(places, range(SEGMENT, size, SEGMENT)))
    rows = [(n, None, (some % SEGMENT).astype("<u4").tobytes()) for n, some in enumerate(segments)]
    return pl.DataFrame(rows, _PARTIAL, orient="row")


def merged(size: int, partials: pl.DataFrame) -> pl.DataFrame:
    """The OR of each segment's partials."""
    rows = []
    for (segment,), group in partials.group_by("segment"):
        octets = np.zeros(min(SEGMENT, size - segment * SEGMENT) // 8, np.uint8)
        for bits in group["bits"].drop_nulls():
            octets |= np.frombuffer(bits, np.uint8)
        for places in group["places"].drop_nulls():
            set_bits(octets, np.frombuffer(places, "<u4"))
        rows.append((segment, octets.tobytes(), None))
    return pl.DataFrame(rows, _PARTIAL, orient="row")


def fill(bloom: BloomFilter, segments: pl.DataFrame) -> None:
    """Copy merged segments into their places."""
    for segment, bits, _ in segments.iter_rows():
        start = segment * SEGMENT // 8
        bloom.octets[start : start + len(bits)] = np.frombuffer(bits, np.uint8)
