"""XML with an element a line, as in Stack Exchange's dumps. Its attributes are the columns."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

import polars as pl

from mrpatterns.formats.jsonl import JsonLines
from mrpatterns.formats.lines import (
    Reject,
    drop_bad,
    drop_each,
    join_lines,
    numbered_lines,
    without_blanks,
)
from mrpatterns.formats.names import RECORD, ROW, frame_of

ELEMENT = r"^\s*<[^\s<>?!/]+\s[^<]*/>\s*$"
# The declaration, a comment, and the tags of the element that holds all the records.
_FRAMING = (
    r"^\s*(?:<\?[^<]*\?>|<!--.*-->|<!DOCTYPE[^<\[]*>"
    r'|</?[^\s<>]+(?:\s+(?:xmlns|xsi:)[^\s=]*="[^"]*")*\s*>|\s)*$'
)
_NESTED = r"^\s*<[^<>]*[^/]>"


@dataclass(frozen=True)
class Xml(JsonLines):
    format = "xml"
    extension = ".xml"
    python = True
    quotes_text = False

    def read(
        self, data: bytes, lines: int, columns: Sequence[str], whole: bool, reject: Reject
    ) -> pl.DataFrame:
        frame = without_blanks(numbered_lines(data, reject), self.comment)
        frame = frame.filter(~frame[RECORD].str.contains(_FRAMING))
        is_nested = frame[RECORD].str.contains(_NESTED) & ~frame[RECORD].str.contains(ELEMENT)
        cause = (
            "this element holds text or others; only XML with a whole element a line, "
            'such as <row a="1"/>, is read, or any as lines with --format text'
        )
        frame = drop_bad(frame, is_nested, cause, reject, skippable=False)
        found = list(map(_attributes, frame[RECORD]))
        broken = [place for place, each in enumerate(found) if isinstance(each, Exception)]
        frame = drop_each(frame, broken, lambda place: f"broken XML ({found[place]})", reject)
        objects = pl.Series([each for each in found if isinstance(each, str)], dtype=pl.String)
        cells = super().read(join_lines(objects), len(objects), columns, False, reject).drop(ROW)
        return frame_of([frame[ROW], *cells, *[frame[RECORD]] * whole])


def _attributes(line: str) -> str | Exception:
    """As a JSON object. A line is parsed alone, so it cannot have entities declared for it."""
    try:
        if not line.lstrip()[1:2].isidentifier():
            raise ElementTree.ParseError("it is not an element")
        return json.dumps(
            ElementTree.fromstring(line).attrib, ensure_ascii=False, separators=(",", ":")
        )
    except ElementTree.ParseError as error:
        return ValueError(str(error).partition(": line")[0])
