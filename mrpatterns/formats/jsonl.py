"""JSON Lines: an object a line."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import polars as pl

from mrpatterns.formats import jsontext
from mrpatterns.formats.flat_json import FlatShape
from mrpatterns.formats.layout import Layout, Types
from mrpatterns.formats.lines import (
    Reject,
    drop_bad,
    drop_each,
    join_lines,
    numbered_lines,
    without_blanks,
)
from mrpatterns.formats.names import RECORD, ROW, frame_of
from mrpatterns.formats.paths import AS_JSON, FIELDS, OBJECT
from mrpatterns.formats.types.exporting import as_json

DEPTH_LIMIT = 100
_WHOLE = (OBJECT, FIELDS)
_FEW_BYTES = 1 << 20  # not worth compiling PLAIN_OBJECT for


@dataclass(frozen=True)
class JsonLines(Layout):
    comment: str | None = None

    format = "jsonl"
    extension = ".jsonl"
    open_ended = True
    quotes_text = True

    def read(
        self, data: bytes, lines: int, columns: Sequence[str], whole: bool, reject: Reject
    ) -> pl.DataFrame:
        frame = numbered_lines(data, reject)
        names = [path.removesuffix(AS_JSON) for path in columns if path not in _WHOLE]
        shape = FlatShape.of(frame[RECORD]) if frame.height == lines else None
        if shape and set(names) <= shape.prefixes.keys():
            cells = _cells(frame[RECORD], columns, shape.members(data, names), shape)
            return frame_of([frame[ROW], *cells, *[frame[RECORD]] * whole])
        if not frame[RECORD].str.starts_with("{").all():
            frame = without_blanks(frame, self.comment)
            is_object = frame[RECORD].str.strip_chars_start().str.starts_with("{")
            frame = drop_bad(frame, ~is_object, "this is not a JSON object", reject)
        cause = f"the JSON is nested more than {DEPTH_LIMIT} levels deep"
        frame = drop_bad(frame, _too_deep(frame[RECORD]), cause, reject)
        try:
            cells = _fields(frame[RECORD], data if frame.height == lines else None, columns)
        except ValueError:
            records = frame[RECORD]
            frame = drop_each(frame, _broken(records), lambda at: _why_broken(records[at]), reject)
            cells = _fields(frame[RECORD], None, columns)
        return frame_of([frame[ROW], *cells, *[frame[RECORD]] * whole])

    def is_read_in_python(self, records: pl.Series) -> bool:
        return self.python or FlatShape.of(records) is None

    def objects(self, records: pl.Series) -> pl.Series:
        return records if self.format == "jsonl" else super().objects(records)

    def plainly_spelled(self, records: pl.Series) -> pl.Series | None:
        return jsontext.canonical(self.objects(records))

    def render(self, cells: pl.DataFrame, types: Types, partial: bool = False) -> pl.Series:
        pieces: list[pl.Expr | pl.Series] = []
        for column in cells:
            name = json.dumps(column.name, ensure_ascii=False)
            pieces += [pl.lit(f"{',' if pieces else '{'}{name}:")]
            pieces += [as_json(column, types.get(column.name))]
        return pl.select(pl.concat_str(*pieces, pl.lit("}"))).to_series()

    def splice(self, first: pl.Series, second: pl.Series) -> pl.Series:
        opening = first.str.strip_chars_end().str.strip_suffix("}").str.strip_chars_end()
        comma = pl.when(opening.str.ends_with("{")).then(pl.lit("")).otherwise(pl.lit(","))
        return pl.select(pl.concat_str(opening, comma, second.str.strip_prefix("{"))).to_series()

    def with_columns(self, columns: Sequence[str]) -> Layout:
        return JsonLines(tuple(columns))


def field_names(records: pl.Series) -> list[str]:
    """The top-level fields that occur in any of the records, in the order first seen."""
    if shape := FlatShape.of(records):
        return list(shape.prefixes)
    shapes = dict.fromkeys(map(tuple, jsontext.members(records.to_list())))
    return list(dict.fromkeys(name for shape in shapes for name in shape))


def _fields(records: pl.Series, lines: bytes | None, paths: Sequence[str]) -> list[pl.Series]:
    """The cells at each path. `lines` is the records joined, if that is at hand."""
    # With each line one object at the least, their count shows that none is more.
    if not (records.str.ends_with("}").all() or records.str.contains(r"\}\s*$").all()):
        raise ValueError("a line is cut short")
    wanted, checked = [path for path in paths if path not in _WHOLE], records
    if not wanted and len(lines or b"") > _FEW_BYTES:  # a regex checks most, and frees the lock
        lines, checked = None, records.filter(~records.str.contains(jsontext.PLAIN_OBJECT))
    texts = jsontext.member_columns(lines or join_lines(checked), len(checked), wanted)
    return _cells(records, paths, texts)


def _cells(
    records: pl.Series, paths: Sequence[str], texts: list[pl.Series], shape: FlatShape | None = None
) -> list[pl.Series]:
    """`texts` has the JSON at each path that leads into the record."""
    found = dict(zip((path for path in paths if path not in _WHOLE), texts, strict=True))

    def cell(path: str) -> pl.Series:
        if path == OBJECT:
            return records
        if path == FIELDS and shape:
            return pl.repeat(repr(list(shape.prefixes)), len(records), eager=True)
        if path == FIELDS:
            return pl.Series(
                [repr(list(each)) for each in jsontext.members(records)], dtype=pl.String
            )
        return (
            found[path]
            if path.endswith(AS_JSON)
            else jsontext.decoded(jsontext.compact(found[path]))
        )

    return [cell(path).alias(path) for path in paths]


def _too_deep(records: pl.Series) -> pl.Series:
    """Asked before parsing, since a recursive parser may not survive the record."""
    deep = pl.repeat(False, len(records), eager=True)
    long = (records.str.len_bytes() > 2 * DEPTH_LIMIT).arg_true()
    texts = records.gather(long)
    opened = texts.str.count_matches("[", literal=True) + texts.str.count_matches("{", literal=True)
    for index in long.filter(opened > DEPTH_LIMIT):
        outside_strings = records[index : index + 1].str.replace_all(r'"(?:[^"\\]|\\.)*"', "")
        brackets = re.sub(r"[^][{}]+", "", outside_strings.item())
        depths = accumulate(1 if bracket in "[{" else -1 for bracket in brackets)
        if any(depth > DEPTH_LIMIT for depth in depths):
            deep[index] = True
    return deep


def _broken(records: pl.Series) -> list[int]:
    decode, broken = jsontext.member_decoder().decode, []
    for index, record in enumerate(records):
        try:
            decode(record)
        except ValueError:
            broken.append(index)
    return broken


def _why_broken(record: str) -> str:
    try:
        json.loads(record, parse_int=str)
    except json.JSONDecodeError as error:
        return f"broken JSON ({error.msg.lower()}, at character {error.pos + 1})"
    return "broken JSON (NaN, Infinity, or half of a surrogate pair)"
