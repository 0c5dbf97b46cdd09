"""JSON Lines: an object a line."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import polars as pl

from mrpatterns.formats import jsontext
from mrpatterns.formats.layout import Layout, Types
from mrpatterns.formats.lines import (
    Reject,
    drop_bad,
    drop_each,
    join_lines,
    numbered_lines,
    split_lines,
    without_blanks,
)
from mrpatterns.formats.names import RECORD, ROW, unnamed
from mrpatterns.formats.paths import STEP
from mrpatterns.formats.types.columns import as_json

DEPTH_LIMIT = 100
_FEW_BYTES = 1 << 20  # not worth compiling PLAIN_OBJECT for
_SURROGATE = r"\\u[dD][89a-fA-F]"
_HARMLESS_ESCAPES = r"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F].."
_LOST_ESCAPE = r"\\(?:[\\bfrt]|u00(?:[01]|5[cC]))"
_ESCAPE_IN_A_NAME = r'\\(?:["\\bfnrt]|u00[0-5])[^"]*"\s*:'


@dataclass(frozen=True)
class JsonLines(Layout):
    comment: str | None = None

    format = "jsonl"
    extension = ".jsonl"
    open_ended = True

    def read(
        self, data: bytes, lines: int, columns: Sequence[str], whole: bool, reject: Reject
    ) -> pl.DataFrame:
        frame = numbered_lines(data, reject)
        if not frame[RECORD].str.starts_with("{").all():
            frame = without_blanks(frame, self.comment)
            is_object = frame[RECORD].str.strip_chars_start().str.starts_with("{")
            frame = drop_bad(frame, ~is_object, "this is not a JSON object", reject)
        cause = f"the JSON is nested more than {DEPTH_LIMIT} levels deep"
        frame = drop_bad(frame, _too_deep(frame[RECORD]), cause, reject)
        if b"\\" in data and frame[RECORD].str.contains(_SURROGATE).any():
            lone = frame[RECORD].str.replace_all(_HARMLESS_ESCAPES, "_").str.contains(_SURROGATE)
            frame = drop_bad(frame, lone, "broken JSON (half of a surrogate pair)", reject)
        try:
            if columns or len(data) < _FEW_BYTES:
                objects = data if frame.height == lines else join_lines(frame[RECORD])
            else:  # parsing is then only a check, which a regex makes in a third of the time
                objects = join_lines(
                    frame[RECORD].filter(~frame[RECORD].str.contains(jsontext.PLAIN_OBJECT))
                )
            cells = _fields(objects, columns)
        except pl.exceptions.PolarsError:
            records = frame[RECORD]
            frame = drop_each(frame, _broken(records), lambda at: _why_broken(records[at]), reject)
            cells = _fields(join_lines(frame[RECORD]), columns)
        return frame[[ROW, RECORD] if whole else [ROW]].hstack(cells)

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
    shapes = dict.fromkeys(map(tuple, jsontext.members(records.to_list())))
    return list(dict.fromkeys(name for shape in shapes for name in shape))


def _fields(objects: bytes, paths: Sequence[str]) -> list[pl.Series]:
    """The text at each dotted path; a field whose own name has the dots comes first."""
    if not objects:
        return [pl.Series(path, [], pl.String) for path in paths]
    if within := [path for path in paths if STEP in path]:
        plain = _fields(objects, [path for path in paths if STEP not in path])
        texts = jsontext.member_columns(split_lines(objects), within)
        found = {cells.name: cells for cells in (*plain, *map(jsontext.decoded, texts))}
        return [found[path] for path in paths]
    names = [*paths, *(path.partition(".")[0] for path in paths)] or ["_"]
    top = pl.read_ndjson(objects, schema=dict.fromkeys(names, pl.String))

    def at(path: str) -> pl.Series:
        parent, _, rest = path.partition(".")
        cells = jsontext.unwrapped(_mended(unnamed(top[path]), objects, path))
        if not rest:
            return cells
        inner = _mended(unnamed(top[parent]), objects, parent, as_key=False)
        inner = inner.set(~inner.str.starts_with("{").fill_null(False), "{}")
        try:
            (nested,) = _fields(join_lines(inner), [rest])
        except pl.exceptions.PolarsError:  # a string that only looks like an object
            (nested,) = _fields(join_lines(inner.scatter(_broken(inner), "{}")), [rest])
        return cells.fill_null(nested)

    return [at(path).alias(path) for path in paths]


def _mended(cells: pl.Series, objects: bytes, name: str, as_key: bool = True) -> pl.Series:
    """Polars turns an object or an array back into text without most of its escapes.

    Mending also changes the spacing, so for a possible key it must depend on the value alone.
    """
    if b"\\" not in objects or not (nested := cells.str.contains(r"^[\[{]")).any():
        return cells
    records = split_lines(objects)
    escaped = cells.str.contains(r"[\\\x00-\x1f]") if as_key else records.str.contains(_LOST_ESCAPE)
    rows = (nested & (escaped | records.str.contains(_ESCAPE_IN_A_NAME))).arg_true()
    if rows.is_empty():
        return cells
    return cells.scatter(
        rows,
        jsontext.decoded(jsontext.member_column(jsontext.members(records[rows].to_list()), name)),
    )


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
    """The records that Polars refuses; it does not say which."""
    decode, broken = jsontext.member_decoder().decode, []
    for index, record in enumerate(records):
        try:
            decode(record)
        except (ValueError, RecursionError):
            broken.append(index)
    return sorted([*broken, *_refused(records.clone().scatter(broken, "{}"), 0)])


def _refused(records: pl.Series, offset: int) -> Iterator[int]:
    """Well-formed records that are beyond Polars, found by halving."""
    try:
        _fields(join_lines(records), [])
    except pl.exceptions.PolarsError:
        if len(records) == 1:
            yield offset
            return
        half = len(records) // 2
        yield from _refused(records[:half], offset)
        yield from _refused(records[half:], offset + half)


def _why_broken(record: str) -> str:
    try:
        json.loads(record, parse_int=str)
    except json.JSONDecodeError as error:
        return f"broken JSON ({error.msg.lower()}, at character {error.pos + 1})"
    return "broken JSON (NaN, Infinity, a number out of range or an invalid escape)"
