"""What every format can do, and the line handling that most of them share."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, cast

import polars as pl

from mrpatterns.formats.files.decoding import NOT_UTF8
from mrpatterns.formats.options import InputOptions
from mrpatterns.formats.types.columns import ColumnType

# A reader's frame holds these beside the input's own columns, so no real name may equal them.
ROW = "\x1frow"  # the record's line within its block, from 0
RECORD = "\x1frecord"  # the record as it was written
FOLDER = "\x1ffolder"  # in a result, the subfolder that the row goes to

Types = Mapping[str, ColumnType]


class Reject(Protocol):
    """Reports bad records by ROW. It returns only if they are to be skipped."""

    def __call__(self, rows: Iterable[int], cause: str, *, skippable: bool = True) -> None: ...


@dataclass(frozen=True)
class Layout:
    """How the records of a file are written down."""

    columns: tuple[str, ...] = ()

    format: ClassVar[str]
    extension: ClassVar[str]
    open_ended: ClassVar[bool] = False  # a record may have fields that `columns` lacks
    multiline: ClassVar[bool] = False  # a record may span lines
    typed: ClassVar[bool] = False  # cells have dtypes of their own, and a record is a struct
    python: ClassVar[bool] = False  # reading holds the interpreter's lock

    def boundary(self, data: bytes) -> int:
        """Where the last whole record ends, in `data` that ends with a line."""
        return len(data)

    def read(
        self, data: Any, lines: int, columns: Sequence[str], whole: bool, reject: Reject
    ) -> pl.DataFrame:
        """ROW, the `columns` as text with null for missing, and RECORD if `whole`."""
        raise NotImplementedError

    def cells(self, records: pl.Series, columns: Sequence[str]) -> pl.DataFrame:
        """The `columns` of records that `read` has already accepted."""
        data = join_lines(records)
        lines = count(data, b"\n") if self.multiline else len(records)
        return self.read(data, lines, columns, False, _unreachable).drop(ROW)

    def render(self, cells: pl.DataFrame, types: Types, partial: bool = False) -> pl.Series:
        """Each row as a record, or if `partial` as a piece for `splice`."""
        raise NotImplementedError

    def encode(self, cells: pl.DataFrame, types: Types) -> bytes:
        """The rows as a run of lines."""
        return join_lines(self.render(cells, types))

    def splice(self, first: pl.Series, second: pl.Series) -> pl.Series:
        """Records with the fields of `first` followed by those of `second`."""
        raise NotImplementedError

    def with_columns(self, columns: Sequence[str]) -> "Layout":
        """The layout for writing `columns` in this format, or else in the nearest that can."""
        raise NotImplementedError

    def as_written(self) -> "Layout":
        """The layout of the RECORD values that `read` gives."""
        return self

    def dtype_of(self, column: str) -> pl.DataType:
        return pl.String()

    def never_blank(self, records: pl.Series) -> pl.Series:
        """New records, spelled so that none would be skipped as blank when it is read back."""
        return records

    def plainly_spelled(self, records: pl.Series) -> pl.Series | None:
        """The one spelling that equal records share; None if they all have it already."""
        return None

    def read_back(self) -> InputOptions:
        """The options that read what this layout wrote, with nothing left to guess."""
        return InputOptions(self.format)

    def header(self, required: bool) -> bytes:
        """The line to put above the records. `required` asks for one even if none was read."""
        return b""


def _unreachable(rows: Iterable[int], cause: str, *, skippable: bool = True) -> None:
    raise AssertionError(f"a record that was accepted once is now refused: {cause}")


def count(data: bytes, byte: bytes) -> int:
    if len(data) < 1 << (14 if "numpy" in sys.modules else 19):
        return data.count(byte)
    import numpy as np  # worth its import on large input: six times as fast, and frees the lock

    values = np.frombuffer(data, np.uint8)
    step = 1 << 18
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
    return pl.scan_lines(data, name=RECORD).collect().to_series()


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
    """Drop the rows at the positions `bad`. Only the first few are shown, so need own causes."""
    if not bad:
        return frame
    for positions in filter(None, (bad[:1], bad[1:2], bad[2:3], bad[3:])):
        reject(frame[ROW].gather(positions), cause(positions[0]))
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
