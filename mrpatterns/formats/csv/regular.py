"""Proving that a block with quotes is a regular table, which Polars can then be trusted to split.

Each kind of byte becomes a row of bits, 64 to a word. In a regular table quotes come in pairs, so a
byte is inside a cell's quotes where an odd number of them come before it.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

Bits = NDArray[np.uint64]
Places = NDArray[np.int64]
_STEP = 1 << 18  # bytes, which stay in the processor's cache
_ONE, _TOP = np.uint64(1), np.uint64(63)


def record_ends(data: bytes, delimiter: str, width: int) -> tuple[Places, Places] | None:
    r"""Each record's last line and its LF's place, if all have `width` cells and no stray quote.

    >>> record_ends(b'a,"b,\n""c"" "\nd,e\n', ",", 2)
    (array([1, 2]), array([13, 17]))
    >>> record_ends(b'5" disk,b\n', ",", 2)
    """
    found = _bits(data, b'"\n' + delimiter.encode() + b"\r" * (b"\r" in data))
    (quotes, feeds, marks), edges = found[:3], np.bitwise_or.reduce(found)
    inside = _odd_so_far(quotes)
    after_edge = edges << _ONE | np.append(_ONE, edges[:-1] >> _TOP)
    before_edge = edges >> _ONE | np.append(edges[1:] << _TOP, np.uint64(0))
    strays = quotes & ((inside & ~after_edge) | (~inside & ~before_edge))
    if inside[-1] >> _TOP or strays.any():
        return None
    ends = _places(feeds)
    lines = np.flatnonzero(_from(inside, ends) & _ONE == 0)
    delimiters = _set_before(marks & ~inside, ends := ends[lines])
    return (lines, ends) if (np.diff(delimiters, prepend=0) == width - 1).all() else None


def _bits(data: bytes, wanted: bytes) -> Bits:
    """A row for each of the `wanted` bytes."""
    values = np.frombuffer(data, np.uint8)
    rows = np.zeros((len(wanted), len(data) // 64 + 1), "<u8")
    for start in range(0, len(values), _STEP):
        for row, byte in zip(rows.view(np.uint8), wanted, strict=True):
            packed = np.packbits(values[start : start + _STEP] == byte, bitorder="little")
            row[start // 8 : start // 8 + len(packed)] = packed
    return rows


def _odd_so_far(bits: Bits) -> Bits:
    """Where an odd number of the bits is set, up to and including that place."""
    odd = bits.copy()
    for distance in (1, 2, 4, 8, 16, 32):
        odd ^= odd << np.uint64(distance)
    odd[1:] ^= -np.bitwise_xor.accumulate(odd[:-1] >> _TOP)  # all ones after an odd word
    return odd


def _places(bits: Bits) -> Places:
    """Of the bits that are set. Few are, so only the bytes that have some are unpacked."""
    filled = np.flatnonzero(bits.view(np.uint8) != 0)
    ones = np.unpackbits(bits.view(np.uint8)[filled], bitorder="little").view(bool).nonzero()[0]
    return np.asarray(filled[ones >> 3] * 8 + (ones & 7))


def _from(bits: Bits, places: Places) -> Bits:
    """For each place, the rest of its word, with its own bit lowest."""
    return np.asarray(bits[places >> 6] >> (places & 63).view(np.uint64))


def _set_before(bits: Bits, places: Places) -> Places:
    """How many of the bits are set before each of the places."""
    through_word = np.cumsum(_counts(bits), dtype=np.int64)[places >> 6]
    return np.asarray(through_word - _counts(_from(bits, places)))


def _counts(bits: Bits) -> NDArray[np.uint32]:
    return pl.Series(bits).bitwise_count_ones().to_numpy()
