"""Sorting one frame.

NumPy sorts 64-bit words far faster than Polars sorts text or several columns. So the keys are
spelled as a series of words, the rows are sorted by the first few, and Polars settles what ties.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, takewhile
from operator import eq
from typing import TYPE_CHECKING, cast

import polars as pl

from mrpatterns.core.flow.frames import starts_run
from mrpatterns.core.flow.keys import Order
from mrpatterns.formats.names import ROW

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Words = Iterator[NDArray[np.uint64]]

FEW_ROWS = 5000  # not worth importing NumPy for
_WORDS, _ROUNDS = 16, 3  # the most to look at, and to sort by


def in_order(frame: pl.DataFrame, order: Sequence[Order]) -> pl.DataFrame:
    """Missing values come last. Rows that are equal in all of `order` come in any order."""
    if not order or frame.height < 2:
        return frame
    frame = frame.rechunk()
    plain = [each for name, descending in order for each in _leaves(frame[name], descending)]
    keys = pl.DataFrame({str(n): column for n, (column, _) in enumerate(plain)})
    order = [Order(str(n), descending) for n, (_, descending) in enumerate(plain)]
    if frame.height < FEW_ROWS:
        return frame[_by_polars(keys.with_row_index(ROW), order)[ROW]]
    return frame[_places(keys, order)]


def _leaves(column: pl.Series, descending: bool) -> Iterator[tuple[pl.Series, bool]]:
    """A struct sorts by its fields, one after the other."""
    if column.dtype != pl.Struct or not column.struct.fields:
        yield column, descending
        return
    if column.has_nulls():
        yield column.is_null().cast(pl.Int32), False
    for field in column.struct.unnest():
        yield from _leaves(field, descending)


def _places(keys: pl.DataFrame, order: Sequence[Order]) -> "NDArray[np.int64]":
    import numpy as np

    places, runs = np.arange(keys.height), np.zeros(keys.height, np.uint64)  # a run's rows tie
    leading = islice(_words(keys, order), _WORDS)
    words: Words = (word - word.min() for word in leading if word.min() < word.max())
    tied = np.ones(keys.height - 1, np.bool_)  # each with the next
    for _ in range(_ROUNDS):
        if (first := next(words, None)) is None:
            break
        word = first
        # Rows keep their runs, so a word gets the remaining bits; what is left of it comes next.
        room = 64 - int(runs[-1]).bit_length()
        while (used := int(word.max()).bit_length()) < room - 24:  # small ones share a round
            if (after := next(words, None)) is None:
                break
            if used + (size := int(after.max()).bit_length()) > room:
                words = chain([after], words)
                break
            word = word << np.uint64(size) | after
        if spare := max(int(word.max()).bit_length() - room, 0):
            words, word = chain([word & np.uint64(2**spare - 1)], words), word >> np.uint64(spare)
        code = runs << np.uint64(room) | word[places]
        turn = np.argsort(code)
        places, code = places[turn], code[turn]
        tied = code[1:] == code[:-1]
        if not any(_differ(keys, places[:rows], tied[: rows - 1]) for rows in (1000, keys.height)):
            return places
        runs[1:] = np.cumsum(~tied)
        if 4 * np.count_nonzero(tied) < keys.height:
            break
    left = np.flatnonzero(np.append(tied, False) | np.append(False, tied))
    rest = keys[places[left]].with_columns(pl.Series(ROW, places[left]))
    places[left] = _by_polars(rest, order)[ROW].to_numpy()
    return places


def _differ(keys: pl.DataFrame, places: "NDArray[np.int64]", tied: "NDArray[np.bool_]") -> bool:
    """Whether any rows that tie so far have different keys."""
    if not tied.any():
        return False
    changes = starts_run(*keys.columns).slice(1)
    return bool((tied & keys[places].select(changes).to_series().to_numpy()).any())


def _words(keys: pl.DataFrame, order: Sequence[Order]) -> "Words":
    """Numbers that compare, one after the other, as the rows do; up to a key that has none."""
    import numpy as np

    for name, descending in order:
        column = keys[name]
        if column.has_nulls():
            yield column.is_null().cast(pl.UInt64).to_numpy()
        if not column.count():
            continue
        if column.dtype in (pl.String, pl.Binary):
            words = _of_bytes(column.cast(pl.Binary).fill_null(b""))
        elif column.dtype == pl.Float64:
            values = column.fill_null(0).fill_nan(np.nan).to_numpy() + 0.0  # one NaN, and one 0
            bits = values.view(np.int64)
            words = iter([(bits ^ (bits >> 63 | -(2**63))).view(np.uint64)])
        elif column.dtype.is_temporal() or column.dtype in (pl.Int64, pl.Int32, pl.UInt32):
            bits = column.cast(pl.Int64).fill_null(0).to_numpy()
            words = iter([(bits ^ -(2**63)).view(np.uint64)])
        else:
            return
        yield from (~word if descending else word for word in words)


def _of_bytes(column: pl.Series) -> "Words":
    """Eight bytes at a time, past what all begin with; then the length, for NULs at the end."""
    sizes = column.bin.size().cast(pl.UInt64).to_numpy()
    first, last = cast(bytes, column.min()), cast(bytes, column.max())
    common = sum(takewhile(bool, map(eq, first, last)))
    for start in range(common, int(sizes.max()), 8):
        piece = column.bin.slice(start, 8)
        if sizes.min() < start + 8:
            piece = (piece + pl.Series([bytes(8)])).bin.slice(0, 8)
        yield piece.bin.reinterpret(dtype=pl.UInt64, endianness="big").to_numpy()
    yield sizes


def _by_polars(frame: pl.DataFrame, order: Sequence[Order]) -> pl.DataFrame:
    """A struct is compared as one run of bytes, which is three times as fast but only ascends."""
    fields = []
    for name, descending in order:
        column = frame[name]
        dtype = column.dtype
        if dtype.is_nested() or (descending and not _can_be_negated(column)):
            names, directions = zip(*order, strict=True)
            return frame.sort(names, descending=directions, nulls_last=True)
        if column.has_nulls():
            fields.append(column.is_null())
        if descending:
            column = -column if dtype.is_float() else ~column
        fields.append(column)
    return frame.sort(pl.struct(field.alias(str(n)) for n, field in enumerate(fields)))


def _can_be_negated(column: pl.Series) -> bool:
    """NaN is the largest float, and would still be."""
    return column.dtype.is_integer() or (column.dtype.is_float() and not column.is_nan().any())
