"""The layout of CSV and TSV: which lines are records, and which of those are bad."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import polars as pl

from mrpatterns.errors import plural
from mrpatterns.formats.csv.parsers import Parser
from mrpatterns.formats.csv.quoting import (
    UNCLOSED,
    Quoting,
    last_record_end,
    mute_comments,
    well_quoted,
    without_escapes,
    without_padding,
)
from mrpatterns.formats.csv.writer import written
from mrpatterns.formats.layout import Layout, Numbers, Types
from mrpatterns.formats.lines import (
    Reject,
    count,
    drop_bad,
    drop_each,
    join_lines,
    misleads_polars,
    only_utf8,
    split_lines,
)
from mrpatterns.formats.names import RECORD, ROW, frame_of, unnamed
from mrpatterns.formats.options import InputOptions

_ESCAPED = "a backslash seems to escape a quote, as Spark writes it; if so, add --escape '\\'"
_QUOTE_GUESSES = {"quotes", "quotes, if any"}
_QUOTES_OR_TEXT = (
    "these quotes could enclose a cell or be text; say which with --quotes or --no-quotes"
)


@dataclass(frozen=True)
class Delimited(Layout):
    delimiter: str = ","
    quoted: bool = True  # some TSV files use quotes as ordinary text
    comment: str | None = None
    escape: str | None = None  # before a quote within quotes, in place of a second quote
    spaced: bool = False  # a space follows each delimiter, and is no part of the cell
    # What the first lines only suggest: "table", and for TSV "quotes" or "quotes, if any".
    guesses: frozenset[str] = field(default=frozenset(), compare=False)
    named: bool = field(default=True, compare=False)  # not merely c1, c2, ...
    header_line: str | None = field(default=None, compare=False)  # as it was written
    header_is_no_data: bool = field(default=False, compare=False)  # it is text above numbers
    numbers: Numbers = field(default_factory=dict, compare=False)  # see `with_numbers`

    multiline = True

    @property
    def format(self) -> str:  # type: ignore[override]
        return "tsv" if self.delimiter == "\t" else "csv"

    @property
    def extension(self) -> str:  # type: ignore[override]
        return "." + self.format

    @property
    def has_names(self) -> bool:
        return self.named

    def with_numbers(self, numbers: Numbers) -> "Delimited":
        return replace(self, numbers=numbers)

    def boundary(self, data: bytes) -> int:
        return last_record_end(self._muted(data), self.delimiter) if self.quoted else len(data)

    def _muted(self, data: bytes) -> bytes:
        """As many bytes, in which standard quoting finds the same records."""
        if self.escape and self.escape.encode() in data:
            data = re.sub(b'%s[%s"]' % ((re.escape(self.escape.encode()),) * 2), b"__", data)
        if self.spaced and b'"' in data:
            mark = self.delimiter.encode()
            data = re.sub(b'%s( +)(?=")' % re.escape(mark), lambda found: found[1] + mark, data)
        return mute_comments(data, self.delimiter, self.comment) if self.comment else data

    def read(
        self, data: bytes, lines: int, columns: Sequence[str], whole: bool, reject: Reject
    ) -> pl.DataFrame:
        if self.escape:
            standard = without_escapes(data, self.delimiter, self.escape)
            return replace(self, escape=None).read(standard, lines, columns, whole, reject)
        frame = self._read_regular(data, lines, columns, whole)
        if frame is None and self.numbers:
            frame = self.with_numbers({})._read_regular(data, lines, columns, whole)
        if frame is None:
            frame = self._read_records(data, columns, reject)
        return frame[[ROW, *columns, RECORD] if whole else [ROW, *columns]]

    def _read_regular(
        self, data: bytes, lines: int, columns: Sequence[str], whole: bool
    ) -> pl.DataFrame | None:
        """The usual block, which has nothing but good records; None for any other."""
        if not data or (self.comment and self.comment.encode() in data):
            return None
        if self.spaced or (b"\\" in data and b'\\"' in data):
            return None
        if b"\r" in data and count(data, b"\r") != data.count(b"\r\n"):
            return None
        if misleads_polars(data):
            return None
        try:
            if self.quoted and b'"' in data:
                return self._read_quoted(data, lines, columns, whole)
            return self._read_bare(data, lines, columns, whole)
        except pl.exceptions.PolarsError:
            return None

    def _read_bare(
        self, data: bytes, lines: int, columns: Sequence[str], whole: bool
    ) -> pl.DataFrame | None:
        if count(data, self.delimiter.encode()) != lines * (len(self.columns) - 1):
            return None
        cells = self._parser.with_polars(data, [*columns, self.columns[-1]], self.numbers)
        if cells.height != lines:
            return None
        # Only a row with nothing in its last cell can be short or blank. And if none is short,
        # the count of delimiters shows that none is long.
        last = unnamed(cells[self.columns[-1]])
        doubtful = last.is_null()
        if last.dtype == pl.String:
            doubtful |= last < "!"
            doubtful |= self.header_line is not None and last.eq_missing(self._last_name)
        if whole or doubtful.any():
            cells = cells.with_columns(records := split_lines(data))
            suspects = records.filter(doubtful)
            delimiters = suspects.str.count_matches(self.delimiter, literal=True)
            if (delimiters < len(self.columns) - 1).any() or self._any_is_no_record(suspects):
                return None
        return cells.with_row_index(ROW)

    def _read_quoted(
        self, data: bytes, lines: int, columns: Sequence[str], whole: bool
    ) -> pl.DataFrame | None:
        import numpy as np

        from mrpatterns.formats.csv.regular import record_ends

        regular = record_ends(data, self.delimiter, len(self.columns))
        if regular is None or (len(regular[0]) < lines and self.guesses & _QUOTE_GUESSES):
            return None
        last_lines, ends = regular
        starts, values = np.append(0, ends[:-1] + 1), np.frombuffer(data, np.uint8)
        # A blank row shows in its first byte, and the header in its length, with any CR or BOM.
        firsts, longer = values[starts], ends - starts - len((self.header_line or "").encode())
        doubtful = (firsts <= ord(" ")) | (firsts == ord(self.delimiter))
        doubtful |= (longer >= 0) & (longer <= 4)
        found = [pl.Series(ROW, np.append(0, last_lines[:-1] + 1), pl.UInt32)]
        if whole or doubtful.any():
            records = (
                split_lines(data) if len(ends) == lines else _cut_at(data, ends).cast(pl.String)
            )
            if self._any_is_no_record(records.filter(pl.Series(doubtful))):
                return None
            found.append(records)
        elif not data.isascii():
            pl.Series([data]).cast(pl.String)  # which raises unless all of it is UTF-8
        if columns:
            found.extend(self._parser.with_polars(data, columns, self.numbers))
        return frame_of(found)

    def _any_is_no_record(self, rows: pl.Series) -> bool:
        return (self._is_blank(rows) | self._is_header(rows)).any()

    def _read_records(self, data: bytes, columns: Sequence[str], reject: Reject) -> pl.DataFrame:
        quoting = self._quoting(data)
        frame, left_open = _records(data, quoting)
        found = frame.height
        if left_open:
            row = count(data, b"\n") - left_open.count(b"\n")
            reject([row], UNCLOSED, skippable=left_open.count(b"\n") == 1)
        frame = only_utf8(frame, reject)
        skipped = self._is_blank(frame[RECORD])
        if self.comment:
            skipped |= frame[RECORD].str.starts_with(self.comment)
        if self.header_is_no_data:  # files that were put together with `cat`
            skipped |= self._is_header(frame[RECORD])
        frame = frame.filter(~skipped)
        cause = "this row repeats the header; if it is data, say so with --header and --columns"
        frame = drop_bad(frame, self._is_header(frame[RECORD]), cause, reject)
        as_written = frame
        if self.spaced:
            frame = frame.with_columns(without_padding(frame[RECORD], self.delimiter))
        if self.guesses & _QUOTE_GUESSES or (b"\\" in data and b'\\"' in data):
            self._check_quoting(frame, reject)
        # An unclosed quote pairs with the next quoted field's, and would swallow the rows between.
        if not quoting.all_close_well():
            swallowing = frame[RECORD].str.contains("\n", literal=True)
            swallowing &= ~frame[RECORD].str.contains(well_quoted(self.delimiter))
            frame = drop_bad(frame, swallowing, UNCLOSED, reject, skippable=False)
        records = frame[RECORD]
        if (literal := self._quotes_are_text(records)).any():
            escaped = '"' + records.str.replace_many({'"': '""', "\t": '"\t"'}) + '"'
            data = join_lines(escaped.zip_with(literal, records))
        elif left_open or self.spaced or frame.height < found:
            data = join_lines(records)
        ragged: list[Any] = []
        cells = self._parser.with_arrow(data, columns, ragged)
        widths = {row.number - 1: row.actual_columns for row in ragged}

        def miscount(position: int) -> str:
            return f"the row has {plural(widths[position], 'cell')}, not {len(self.columns)}"

        if ragged:
            self._check_guesses(frame[list(widths)], reject)
        if self.spaced:
            frame = as_written.filter(as_written[ROW].is_in(frame[ROW].implode()))
        return drop_each(frame, list(widths), miscount, reject).hstack(cells.get_columns())

    def _check_quoting(self, frame: pl.DataFrame, reject: Reject) -> None:
        """Stop at a record that shows the file's quotes to mean something else than we took."""
        records = frame[RECORD].rename("cell")
        if not self.quoted or not records.str.contains('"', literal=True).any():
            return
        is_irregular = ~records.str.contains(well_quoted(self.delimiter))
        drop_bad(
            frame, is_irregular & self._has_escapes(records), _ESCAPED, reject, skippable=False
        )
        if self.guesses & _QUOTE_GUESSES:
            lines = records.str.split("\n")
            tabs = lines.list.eval(pl.element().str.count_matches("\t") == len(self.columns) - 1)
            doubtful = (lines.list.len() > 1) & tabs.list.all()  # or else as many rows
            doubtful &= len(self.columns) > 1 or "quotes" not in self.guesses
            has_quoted_cells = (~is_irregular & records.str.contains('(?:^|\t)"')).any()
            if "quotes" in self.guesses or has_quoted_cells:
                doubtful |= is_irregular
            drop_bad(frame, doubtful, _QUOTES_OR_TEXT, reject, skippable=False)

    def _has_escapes(self, records: pl.Series) -> pl.Series:
        return records.str.contains(rf'(?:^|\x{ord(self.delimiter):02x})"[^"]*\\"')

    def _check_guesses(self, ragged: pl.DataFrame, reject: Reject) -> None:
        """Ragged rows that are more likely our fault than theirs must not be skipped."""
        if self.quoted:
            drop_bad(ragged, self._has_escapes(ragged[RECORD]), _ESCAPED, reject, skippable=False)
        if "table" in self.guesses:
            cause = (
                f"the first lines looked like a table of {len(self.columns)} columns, but this one "
                f"does not; say which it is with --format text or --format {self.format}"
            )
            reject(ragged[ROW], cause, skippable=False)

    def _quotes_are_text(self, records: pl.Series) -> pl.Series:
        """A TSV row such as `"Jaws" sequel` was written with no quoting, so keeps its quotes."""
        if self.delimiter != "\t" or not self.quoted:
            return pl.repeat(False, len(records), eager=True)
        return ~records.str.contains(well_quoted(self.delimiter))

    def _quoting(self, data: bytes) -> Quoting:
        return Quoting(self._muted(data), self.delimiter, self.quoted)

    @property
    def _last_name(self) -> str:
        return (self.header_line or "").rpartition(self.delimiter)[2].strip('"')

    def _is_header(self, records: pl.Series) -> pl.Series:
        """In a single column of text, the header's word is as likely a value as any other."""
        known = self.header_line is not None and (len(self.columns) > 1 or self.header_is_no_data)
        return records.is_in([self.header_line, f"\ufeff{self.header_line}"] if known else [])

    def _is_blank(self, records: pl.Series) -> pl.Series:
        return records.str.contains(f"^[ \t\\x{ord(self.delimiter):02x}]*$")

    @cached_property
    def _parser(self) -> Parser:
        return Parser(self.columns, self.delimiter, self.quoted)

    def encode(self, cells: pl.DataFrame, types: Types, partial: bool = False) -> bytes:
        data, may_be_blank = written(cells, types, self.delimiter, partial)
        if partial or not may_be_blank:
            return data
        return join_lines(self.never_blank(self._split(data, cells.height)))

    def never_blank(self, records: pl.Series) -> pl.Series:
        """A row of only delimiters and spaces would read back as no record, so it gets quotes."""
        if not (blank := self._is_blank(records)).any():
            return records
        quoted = records.str.replace(f"^[^\\x{ord(self.delimiter):02x}]*", '"${0}"')
        return quoted.zip_with(blank, records)

    def render(self, cells: pl.DataFrame, types: Types, partial: bool = False) -> pl.Series:
        return self._split(self.encode(cells, types, partial), cells.height)

    def _split(self, data: bytes, rows: int) -> pl.Series:
        records = split_lines(data)
        if len(records) != rows:
            records = _records(data, self._quoting(data))[0][RECORD].cast(pl.String)
        return records

    def splice(self, first: pl.Series, second: pl.Series) -> pl.Series:
        return pl.select(pl.concat_str(first, second, separator=self.delimiter)).to_series()

    def with_columns(self, columns: Sequence[str]) -> "Delimited":
        delimiter = "\t" if self.delimiter == " " else self.delimiter
        return Delimited(tuple(columns), delimiter)

    def as_written(self) -> "Delimited":
        return replace(self, comment=None, escape=None, guesses=frozenset())

    def plainly_spelled(self, records: pl.Series) -> pl.Series | None:
        """`"a",1` is the same record as `a,1`."""
        if not self.spaced and not records.str.contains('"', literal=True).any():
            return None
        return self.render(self.cells(records, self.columns), {})

    def read_back(self) -> InputOptions:
        return InputOptions(self.format, self.delimiter, self.quoted, bool(self.header(False)))

    def quoted_header(self) -> bytes:
        """With every name in quotes, which shows a reader that it is a header."""
        names = ('"' + name.replace('"', '""') + '"' for name in self.columns)
        return (self.delimiter + " " * self.spaced).join(names).encode() + b"\n"

    def header(self, required: bool) -> bytes:
        if self.header_line is not None:
            return self.header_line.encode() + b"\n"
        if not self.columns or not (self.named or required):
            return b""
        return self.encode(pl.DataFrame([self.columns], orient="row"), {})


def _records(data: bytes, quoting: Quoting) -> tuple[pl.DataFrame, bytes]:
    """ROW and RECORD (as bytes) for each record, and what an open quote leaves over."""
    import numpy as np

    starts = np.append(0, (ends := quoting.record_ends()) + 1)
    rows = pl.Series(ROW, np.searchsorted(quoting.line_ends, starts[:-1]), pl.UInt32)
    return pl.DataFrame([rows, _cut_at(data, ends)]), data[starts[-1] :]


def _cut_at(data: bytes, ends: Any) -> pl.Series:
    """The bytes of the records whose line ends are at these positions."""
    import numpy as np
    import pyarrow as pa

    starts = np.append(0, ends + 1)
    ends = ends - ((ends > starts[:-1]) & (np.frombuffer(data, np.uint8)[ends - 1] == 13))  # a CRLF
    # Records and line ends take turns in this array, which copies no text.
    offsets = np.insert(starts, np.arange(1, len(starts)), ends)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    pieces = pa.Array.from_buffers(pa.large_binary(), 2 * len(ends), buffers)
    return pl.Series(RECORD, pieces).gather_every(2)
