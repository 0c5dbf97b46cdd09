"""Cutting a stream into blocks of whole records."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import IO, Any

import polars as pl

from mrpatterns.errors import DataError, excerpt
from mrpatterns.formats.csv.quoting import UNCLOSED
from mrpatterns.formats.files.chunks import Each, chunks_of
from mrpatterns.formats.files.decoding import RECORD_LIMIT, TOO_LONG
from mrpatterns.formats.layout import Layout
from mrpatterns.formats.lines import count
from mrpatterns.formats.names import RECORD
from mrpatterns.formats.types.columns import as_text

BOM = b"\xef\xbb\xbf"


class SplitInsideRecord(DataError):
    """A split does not end where a record does, so its file has to be read unsplit."""


@dataclass(frozen=True)
class Span:
    """A run of lines from one file."""

    file: str
    number: int  # of the file, within its input
    start: int = 0  # the byte at which the split starts
    line: int = 1  # counted from the start of the split
    lines: int = 0
    unit: str = "line"  # what the user would count to find one; nothing, for a whole file


@dataclass(frozen=True)
class Block:
    """A few megabytes of whole records, not yet parsed: what one map is given."""

    layout: Layout
    data: Any  # whole lines, as bytes; for Parquet, where its rows are
    spans: tuple[Span, ...]
    size: int
    oversized: bool = False  # `data` is only the start of a single record
    stored: tuple[str, int] | None = None  # a path and an offset, where `data` is just as it is

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process reads the file itself, which is quicker than a pipe."""
        if self.stored:
            return _read_again, (self.layout, self.spans, self.size, *self.stored)
        return Block, (self.layout, self.data, self.spans, self.size, self.oversized)

    @property
    def lines(self) -> int:
        return sum(span.lines for span in self.spans)

    def extremes(self, column: str) -> pl.Series | None:
        return self.layout.extremes(self.data, self.lines, column)

    def _span_of(self, row: int) -> tuple[Span, int | None]:
        """With the row's line in its file. A later split knows no line numbers."""
        for span in self.spans:
            if row < span.lines:
                break
            row -= span.lines
        return span, None if span.start or not span.unit else span.line + row

    def file_and_line(self, row: int) -> tuple[str, int | None]:
        span, line = self._span_of(row)
        return span.file, line

    def place(self, row: int) -> str:
        """Where a line of this block is, for a message."""
        span, line = self._span_of(row)
        return span.file if line is None else f"{span.file}, {span.unit} {line}"

    def by_span(self, values: pl.Series, rows: pl.Series) -> pl.Series:
        """For each of these lines, the one of `values` that goes with its span."""
        if len(values) == 1:
            return values.new_from_index(0, len(rows))
        ends = pl.Series([span.lines for span in self.spans], dtype=pl.UInt32).cum_sum()
        return values.gather(ends.search_sorted(rows, side="right"))

    def text(self, row: int) -> str:
        if not (isinstance(self.data, bytes) and self.spans[0].unit):
            return ""
        return excerpt(self._lines[row].removesuffix(b"\r"))

    def record(self, row: int) -> str:
        """All of the record that starts on this line. Invalid bytes are escaped."""
        if self.layout.typed:
            return str(as_text(self._rows[row : row + 1]).item())
        text = b""
        for line in (
            map(self._lines.__getitem__, range(row, self.lines))
            if self.layout.multiline
            else [self._lines[row]]
        ):
            text += line + b"\n"
            if self.layout.boundary(text) == len(text):
                break
        return text.removesuffix(b"\n").removesuffix(b"\r").decode(errors="backslashreplace")

    @cached_property
    def _lines(self) -> list[bytes]:
        return list(self.data.split(b"\n"))

    @cached_property
    def _rows(self) -> pl.Series:
        return self.layout.read(self.data, self.lines, [], True, lambda *_, **__: None)[RECORD]


def _read_again(layout: Layout, spans: tuple[Span, ...], size: int, path: str, at: int) -> Block:
    with open(path, "rb") as file:
        return Block(layout, os.pread(file.fileno(), size, at), spans, size)


def cut(
    stream: IO[bytes],
    layout: Layout,
    span: Span,
    size: int,
    skip: int = 0,
    split: bool = False,
    each: Each = map,
) -> Iterator[Block]:
    """Blocks of about `size` bytes, after `skip` lines. A `split` is only a part of its file."""
    for _ in range(skip):
        if not stream.readline(RECORD_LIMIT) and split:
            raise SplitInsideRecord(f"{span.file}: the header is longer than a split")
    line, rest, is_passing_over = 1 + skip, b"", False

    def block(data: bytes, lines: int | None = None, oversized: bool = False) -> Block:
        nonlocal line
        here = replace(span, line=line, lines=count(data, b"\n") if lines is None else lines)
        line += here.lines
        stored = chunk.stored if data is chunk.data else None
        return Block(layout, data, (here,), len(data), oversized, stored)

    for chunk in chunks_of(stream, size, each):
        data = rest + chunk.data
        if is_passing_over:  # the remainder of an oversized record
            _, end, data = data.partition(b"\n")
            is_passing_over = not end
        elif line == 1 and not span.start and not rest and data.startswith(BOM):
            data = data.removeprefix(BOM)
        last_line = data.rfind(b"\n", 0, -1) + 1
        oversized = len(data) - last_line > RECORD_LIMIT + 1
        if oversized:
            data, start = data[:last_line], data[last_line : last_line + 200]
        elif data and not data.endswith(b"\n"):
            data += b"\n"
        is_as_read = len(data) == len(rest) + len(chunk.data) and chunk.data.endswith(b"\n")
        # A quote that stays open needs no second look until another quote comes.
        boundary = 0 if rest and b'"' not in chunk.data else layout.boundary(data)
        if boundary:  # the chunk's lines have been counted, unless it has been changed since
            lines = count(rest, b"\n") + chunk.lines - count(data[boundary:], b"\n")
            yield block(data[:boundary], lines if is_as_read else None)
        rest = data[boundary:]
        if len(rest) > RECORD_LIMIT or (rest and oversized):
            problem = SplitInsideRecord if split else DataError
            raise problem(f"{block(rest).place(0)}: {TOO_LONG}, or {UNCLOSED}")
        if oversized:
            yield block(start + b"\n", oversized=True)
            is_passing_over = not chunk.data.endswith(b"\n")
    if rest and split:
        raise SplitInsideRecord(f"{span.file}: a split ends inside quotes")
    if rest:
        yield block(rest)  # its reader names the quote that is left open


def at_least_one(blocks: Iterator[Block], layout: Layout) -> Iterator[Block]:
    """An empty block if there are no others, so that the result still has the right columns."""
    yield next(blocks, None) or Block(layout, b"", (Span("", 0),), 0)
    yield from blocks


def coalesced(blocks: Iterable[Block], size: int) -> Iterator[Block]:
    """Small files share a block, so that each does not pay for a batch of its own."""
    held: list[Block] = []
    total = 0

    def release() -> Iterator[Block]:
        nonlocal total
        if held:
            spans = tuple(span for block in held for span in block.spans)
            yield Block(held[0].layout, b"".join(block.data for block in held), spans, total)
        held.clear()
        total = 0

    for block in blocks:
        mergeable = (
            block.size < size // 2
            and isinstance(block.data, bytes)
            and not block.oversized
            and block.layout.boundary(block.data) == block.size
        )
        if held and (not mergeable or block.layout != held[0].layout or total >= size):
            yield from release()
        if mergeable:
            held.append(block)
            total += block.size
        else:
            yield block
    yield from release()
