"""A table's header, written so that whoever reads it next does not have to guess."""

import io
from collections.abc import Iterator
from dataclasses import replace

from mrpatterns.errors import PatternError
from mrpatterns.formats.csv.delimited import Delimited
from mrpatterns.formats.detection.detector import BY_EXTENSION, HEAD, Detector
from mrpatterns.formats.files.blocks import BOM
from mrpatterns.formats.files.finding import FileAccess
from mrpatterns.formats.layout import Layout
from mrpatterns.formats.options import InputOptions

_LINES = 200  # more than a reader looks at


def headed(layout: Layout, lines: Iterator[bytes], part: bool) -> Iterator[bytes]:
    """The header and then `lines`, of which the first few wait until it has been chosen.

    It is the plainest that reads back rightly: as it is, else all in quotes, else after a BOM too.
    """
    header, first = layout.header(part), b""
    if type(layout) is Delimited and layout.columns:
        while (
            first.count(b"\n", 0, HEAD) < _LINES
            and len(first) < HEAD
            and (chunk := next(lines, None)) is not None
        ):
            first += chunk
        start = b"".join(io.BytesIO(first[:HEAD]).readlines()[:_LINES])
        start = start[: start.rfind(b"\n") + 1] or start
        # Output may be piped on, or saved under its extension.
        names = ["part" + layout.extension] * bool(header) + ["stdin"] * (not part)
        quoted = layout.quoted_header()
        choices = (header, layout.header(True), quoted, BOM + quoted) if start or header else ()
        header = next(
            (h for h in choices if all(_reads_as(layout, h, start, n) for n in names)), header
        )
    yield header
    yield first
    yield from lines


def _reads_as(layout: Delimited, header: bytes, start: bytes, name: str) -> bool:
    detector = Detector(FileAccess(io.BytesIO(), str), InputOptions())
    try:
        found, skip = detector.layout(header + start, BY_EXTENSION.get(name[4:]), None, name)
    except PatternError:
        return False
    if not isinstance(found, Delimited) or skip != header.count(b"\n"):
        return False
    if len(layout.columns) == 1:
        found = replace(found, delimiter=layout.delimiter)
    names = tuple(name.strip() for name in layout.columns)
    return (found.columns, found.delimiter, found.spaced) == (
        names,
        layout.delimiter,
        layout.spaced,
    )
