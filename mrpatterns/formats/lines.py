"""Lines of bytes as a frame and back, and the dropping of bad ones: what most formats share."""

import sys
from collections.abc import Callable, Iterable
from typing import Protocol, cast

import polars as pl

from mrpatterns.formats.files.decoding import NOT_UTF8
from mrpatterns.formats.names import RECORD, ROW

Cause = str | Callable[[int], str]  # the same for all the rows, or one for each


class Reject(Protocol):
    """Reports bad records by ROW. It returns only if they are to be skipped."""

    def __call__(self, rows: Iterable[int], cause: Cause, *, skippable: bool = True) -> None: ...


def count(data: bytes, byte: bytes) -> int:
    if len(data) < 1 << (14 if "numpy" in sys.modules else 19):
        return data.count(byte)
    import numpy as np  # worth its import on large input: six times as fast, and frees the lock

    values = np.frombuffer(data, np.uint8)
    step = 1 << 20
    return sum(
        int(np.count_nonzero(values[start : start + step] == byte[0]))
        for start in range(0, len(data), step)
    )


def misleads_polars(data: bytes) -> bool:
    """Polars takes a buffer with these first bytes for compressed, or for having a BOM."""
    return data.startswith((b"x^", b"x\x01", b"x\x9c", b"x\xda", b"\x1f", b"(\xb5", b"\xef\xbb"))


def split_lines(data: bytes) -> pl.Series:
    """The lines without their LF or CRLF. Raises ComputeError on invalid UTF-8."""
    if not data:
        return pl.Series(RECORD, [], pl.String)
    if misleads_polars(data):
        return split_lines(b"\n" + data).slice(1)
    return pl.scan_lines(data, name=RECORD).collect(engine="in-memory").to_series()


def numbered_lines(data: bytes, reject: Reject) -> pl.DataFrame:
    """ROW and RECORD for each line, those that are not UTF-8 rejected."""
    try:
        return split_lines(data).to_frame().with_row_index(ROW)
    except pl.exceptions.ComputeError:
        return only_utf8(byte_lines(data).to_frame().with_row_index(ROW), reject)


def byte_lines(data: bytes) -> pl.Series:
    lines = [line.removesuffix(b"\r") for line in data.split(b"\n")[:-1]]
    return pl.Series(RECORD, lines, pl.Binary)


def only_utf8(records: pl.DataFrame, reject: Reject) -> pl.DataFrame:
    """Binary records as text, those that are not UTF-8 rejected."""
    try:
        return records.cast({RECORD: pl.String})
    except pl.exceptions.PolarsError:
        invalid = pl.Series(
            [raw.decode(errors="replace").encode() != raw for raw in records[RECORD]]
        )
        return drop_bad(records, invalid, NOT_UTF8, reject).cast({RECORD: pl.String})


def drop_bad(
    frame: pl.DataFrame, bad: pl.Series, cause: str, reject: Reject, *, skippable: bool = True
) -> pl.DataFrame:
    if not bad.any():
        return frame
    reject(frame[ROW].filter(bad), cause, skippable=skippable)
    return frame.filter(~bad)


def drop_each(
    frame: pl.DataFrame, bad: list[int], cause: Callable[[int], str], reject: Reject
) -> pl.DataFrame:
    """Drop the rows at the positions `bad`, each for a cause of its own."""
    if not bad:
        return frame
    rows = dict(zip(frame[ROW].gather(bad), bad, strict=True))
    reject(rows, lambda row: cause(rows[row]))
    return frame.filter(~pl.int_range(pl.len()).is_in(bad))


def without_blanks(lines: pl.DataFrame, comment: str | None) -> pl.DataFrame:
    blank = lines[RECORD].str.strip_chars_start() == ""
    if comment:
        blank |= lines[RECORD].str.starts_with(comment)
    return lines.filter(~blank) if blank.any() else lines


def join_lines(records: pl.Series) -> bytes:
    if records.dtype == pl.Binary:
        return b"".join(record + b"\n" for record in records)
    lines = pl.concat([records.cast(pl.String).fill_null(""), pl.Series([""])])
    return cast(bytes, lines.str.join("\n").cast(pl.Binary).item())
