"""Deciding, at launch, how each file of an input is to be read."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO, Any

from mrpatterns.errors import DataError, UsageError
from mrpatterns.formats.csv.delimited import Delimited
from mrpatterns.formats.detection.dialect import best_dialect
from mrpatterns.formats.detection.foreign import refuse_by_content, refuse_by_name
from mrpatterns.formats.files.blocks import BOM, Block, Span, at_least_one, cut
from mrpatterns.formats.files.chunks import Each
from mrpatterns.formats.files.decoding import NOT_UTF8, RECORD_LIMIT, Decoding, extensions
from mrpatterns.formats.files.finding import File, FileAccess
from mrpatterns.formats.html import Html
from mrpatterns.formats.jsonl import JsonLines
from mrpatterns.formats.layout import Layout
from mrpatterns.formats.logs import LOG_LINE, Log, W3cLog
from mrpatterns.formats.mrjob import MrJobLines, are_pairs
from mrpatterns.formats.options import InputOptions
from mrpatterns.formats.parquet import Parquet
from mrpatterns.formats.parsed import ParsedLines, groups_in
from mrpatterns.formats.text import LINE, Text
from mrpatterns.formats.xml import ELEMENT, Xml

FORMATS = ("text", "csv", "tsv", "jsonl", "log", "html", "xml", "parquet", "mrjob")
# Two more that only patterns ask for: "bytes" is text that may hold invalid bytes, and
# "documents" has one record a file, with the fields `name` and `text`.
BY_EXTENSION = {
    **{f".{name}": name for name in ("csv", "tsv", "jsonl", "html", "xml", "parquet")},
    **{".tab": "tsv", ".json": "jsonl", ".ndjson": "jsonl", ".htm": "html", ".xhtml": "html"},
}
_BY_LINE: dict[str | None, Any] = {"jsonl": JsonLines, "log": Log, "xml": Xml, "mrjob": MrJobLines}
HEAD = 1 << 16
_ARRAY_OR_INDENTED = rb'\s*(?:\[\s*(?:\{\s*["}]|\]\s*$)|\{[ \t\r]*\n\s*"[^\n]*"\s*:)'


@dataclass(frozen=True)
class Source:
    """One file, and all that a task must know to read it."""

    file: File
    number: int
    decoding: Decoding
    layout: Layout
    skip: int = 0  # lines above the first record

    @property
    def splittable(self) -> bool:
        return self.decoding.plain and not isinstance(self.layout, Parquet)

    def blocks(self, access: FileAccess, size: int, each: Each = map) -> Iterator[Block]:
        span = Span(self.file.label, self.number, unit=self.decoding.unit)
        if isinstance(self.layout, Parquet):
            yield from self.layout.blocks(access.local_path(self.file), span, size)
            return
        with self.decoding.open(access.open(self.file), self.file.label) as stream:
            size = min(size, self.file.size + 1) if self.file.size and self.splittable else size
            yield from cut(stream, self.layout, span, size, self.skip, each=each)

    def split_blocks(self, lines: IO[bytes], start: int, size: int) -> Iterator[Block]:
        """The blocks of a split, given the lines that begin in it."""
        span = Span(self.file.label, self.number, start)
        blocks = cut(lines, self.layout, span, size, 0 if start else self.skip, split=True)
        return at_least_one(blocks, self.layout)


class Detector:
    """Describes the files of one input, reusing what the earlier files showed."""

    def __init__(self, access: FileAccess, options: InputOptions) -> None:
        self.access, self.options = access, options
        self.notes: list[str] = []
        self._first: dict[str, Layout] = {}  # by extension
        self._last_table: tuple[bytes, Delimited, int] | None = None

    def describe(self, file: File, number: int, name: str) -> Source | None:
        """None for a file with nothing in it."""
        if file.size == 0:
            return None
        extension, compression = extensions(file.path)
        format = self.options.format or BY_EXTENSION.get(extension)
        decoding = Decoding(compression, self.options.encoding)
        refuse_by_name(file.label)
        if format == "html" or (
            self.options.visible_text and BY_EXTENSION.get(extension) == "html"
        ):
            decoding = replace(decoding, page="bytes" if format == "html" else "text")
        if self.options.parse:
            format = "text"
        if format == "documents":
            refuse_by_content(self._head(file, decoding), file.label)
        if format in ("html", "documents"):
            layout = Html() if format == "html" else JsonLines(("name", "text"))
            return Source(file, number, replace(decoding, document=name), layout)
        head = b"" if format == "parquet" else self._head(file, decoding)
        if format == "parquet" or (format is None and head.startswith(b"PAR1\x15")):
            # A schema is at the end of its file, too far to fetch for each large remote one.
            parquet = self._first.get(".parquet")
            if parquet is None or self.access.is_at_hand(file):
                parquet = Parquet.of(self.access.local_path(file), file.label)
            self._first.setdefault(".parquet", parquet)
            return Source(file, number, decoding, parquet)
        if not head.removeprefix(BOM):
            return None
        if head.startswith(b"PAR1\x15"):
            raise UsageError(f"{file.label} is Parquet, which has no lines; name a column to use")
        refuse_by_content(head, file.label)
        if head.startswith((b"\xff\xfe", b"\xfe\xff")) and b"\0" in head:
            raise DataError(f"{file.label}, line 1: {NOT_UTF8}")
        if _ends_lines_in_cr(head):
            decoding, head = replace(decoding, cr_lines=True), head.replace(b"\r", b"\n")
        if format in ("jsonl", None) and _spans_lines(head):
            return Source(file, number, replace(decoding, array=True), JsonLines())
        earlier = self._first.get(extension)
        found, skip = self.layout(head, format, earlier, file.label)
        self._first.setdefault(extension, found)
        return Source(file, number, decoding, found, skip)

    def _head(self, file: File, decoding: Decoding) -> bytes:
        """The first whole lines."""
        with decoding.open(self.access.open(file), file.label) as stream:
            head = stream.read(HEAD)
            if len(head) == HEAD and head.count(b"\n") < 3 and head.count(b"\r") < 3:
                head += stream.readline(RECORD_LIMIT) + stream.readline(HEAD)
            elif len(head) == HEAD:
                head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1]
        return head

    def layout(
        self, head: bytes, format: str | None, earlier: Layout | None, label: str
    ) -> tuple[Layout, int]:
        """From a file's first lines: its layout, and how many lines are above its first record."""
        options, after_bom, head = self.options, head.startswith(BOM), head.removeprefix(BOM)
        if options.parse:
            return ParsedLines(groups_in(options.parse), options.parse, options.comment), 0
        if earlier and not isinstance(earlier, Delimited):
            return earlier, 0
        if self._last_table and head.startswith(self._last_table[0]):
            return self._last_table[1:]
        raw_lines = re.findall(rb"[^\n]*\n|[^\n]+", head)
        lines = [line.decode(errors="replace") for line in raw_lines]
        if format in (None, "log") and (w3c := W3cLog.of(lines)):
            return w3c, 0
        is_table = options.delimiter or options.columns or options.header is not None or earlier
        if not (format or is_table or after_bom) and are_pairs(lines, options, label):
            format = "mrjob"
        format = format or (None if is_table else _format_of(lines))
        if format in ("text", "bytes"):
            return Text(comment=options.comment, lenient=format == "bytes"), 0
        if format in _BY_LINE:
            return _BY_LINE[format](comment=options.comment), 0
        usual = {"csv": ",", "tsv": "\t"}.get(format or "", "," if is_table else None)
        if isinstance(earlier, Delimited) and not format:
            options = replace(options, delimiter=earlier.delimiter)
        has_extension = BY_EXTENSION.get(extensions(label)[0]) in ("csv", "tsv")
        table = best_dialect(
            lines, options, usual, has_extension=has_extension, after_bom=after_bom
        )
        if table is None or (not usual and LINE in options.named and not table.shows_header):
            return Text(comment=options.comment), 0
        if b"\0" in raw_lines[0] or raw_lines[0].startswith((b"\xff\xfe", b"\xfe\xff")):
            raise DataError(f"{label}, line 1: {NOT_UTF8}")
        layout, skip = table.layout(label, usual is None, self.notes)
        above = b"".join(raw_lines[:skip])
        if layout.header_line is not None:
            if "\ufffd" in layout.header_line and layout.header_line.encode() not in above:
                raise DataError(f"{label}, line {skip}: {NOT_UTF8}")
            if above.endswith(b"\n"):
                self._last_table = above, layout, skip
        return layout, skip


def _spans_lines(head: bytes) -> bool:
    """Whether JSON is an array, or starts with an object that goes on past its first line."""
    text = head.decode("utf-8-sig", "replace").lstrip()
    if re.match(_ARRAY_OR_INDENTED, text.encode()):
        return True
    if not re.match(r'\{\s*"', text):
        return False
    try:
        return "\n" in text[: json.JSONDecoder(parse_int=str).raw_decode(text)[1]]
    except json.JSONDecodeError as error:  # it may only be longer than the head
        return len(head) > HEAD // 2 and error.pos >= len(text.rstrip()) and text.count("\n") > 1
    except RecursionError:
        return False


def _ends_lines_in_cr(head: bytes) -> bool:
    """As on old Macs, whose spreadsheets still put LF within cells."""
    mostly = head.count(b"\r") > 2 * head.count(b"\n") and b"\r\n" not in head
    return mostly and b"\r" in head.partition(b"\n")[0]


def _format_of(lines: list[str]) -> str | None:
    """JSON Lines, a log or XML, if most of the first lines say so."""
    filled = [
        line.strip()
        for line in lines[:40]
        if line.strip() and not line.startswith(("#", "<?", "</"))
    ]
    for format, shape in (("jsonl", r'\{\s*(?:".*)?\}$'), ("log", LOG_LINE), ("xml", ELEMENT)):
        if filled and 2 * sum(bool(re.match(shape, line)) for line in filled) >= len(filled):
            return format
    return None
