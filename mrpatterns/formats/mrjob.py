"""A plain mrjob job's output: a key in JSON, a tab, and a value in JSON."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from mrpatterns.formats.jsonl import JsonLines
from mrpatterns.formats.layout import Layout, Types
from mrpatterns.formats.lines import (
    Cause,
    Reject,
    drop_bad,
    join_lines,
    numbered_lines,
    without_blanks,
)
from mrpatterns.formats.names import RECORD, ROW, fold, frame_of
from mrpatterns.formats.options import InputOptions
from mrpatterns.formats.types.exporting import as_json


@dataclass(frozen=True)
class MrJobLines(JsonLines):
    """Each line is read as the object `{"key": ..., "value": ...}`."""

    columns: tuple[str, ...] = ("key", "value")

    format = "mrjob"
    extension = ""

    def read(
        self, data: bytes, lines: int, columns: Sequence[str], whole: bool, reject: Reject
    ) -> pl.DataFrame:
        frame = without_blanks(numbered_lines(data, reject), self.comment)
        is_pair = frame[RECORD].str.count_matches("\t", literal=True) == 1
        frame = drop_bad(frame, ~is_pair, "this is not a key, a tab and a value", reject)
        objects = '{"key":' + frame[RECORD].str.replace("\t", ',"value":', literal=True) + "}"

        def reject_line(rows: Iterable[int], cause: Cause, *, skippable: bool = True) -> None:
            broken = frame[ROW].gather(list(rows))
            reject(broken, "the key or the value is not JSON", skippable=skippable)

        found = super().read(join_lines(objects), len(objects), columns, False, reject_line)
        frame = frame[found[ROW]]
        return frame_of([frame[ROW], *found.drop(ROW), *[frame[RECORD]] * whole])

    def is_read_in_python(self, records: pl.Series) -> bool:
        return True


@dataclass(frozen=True)
class MrJobOutput(Layout):
    """The first column is the key. The value is the second, or an object of all the others.

    A single column is the value, and its key is null.
    """

    format = "mrjob"
    extension = ""
    quotes_text = True

    def render(self, cells: pl.DataFrame, types: Types, partial: bool = False) -> pl.Series:
        first, *others = cells
        key = as_json(first, types.get(first.name))
        if len(others) > 1:
            return key + "\t" + JsonLines().render(frame_of(others), types)
        return (
            key + "\t" + as_json(others[0], types.get(others[0].name)) if others else "null\t" + key
        )

    def with_columns(self, columns: Sequence[str]) -> Layout:
        return MrJobOutput(tuple(columns))


def are_pairs(lines: Sequence[str], options: InputOptions, label: str) -> bool:
    """Whether these first lines are such pairs, and not a table whose text is in quotes."""
    try:
        rows = [list(map(json.loads, line.split("\t"))) for line in lines[:200] if line.strip()]
    except (ValueError, RecursionError):
        return False
    if not rows or any(len(row) != 2 for row in rows):
        return False
    if all(isinstance(cell, int | float) for row in rows for cell in row):
        return False  # as likely an edge list, which gives the same values
    if not all(isinstance(cell, str) for cell in rows[0]):
        return True
    is_named = not options.named.isdisjoint(set(map(fold, rows[0])) - {"line"})
    is_above_numbers = len(rows) > 1 and not any(isinstance(value, str) for _, value in rows[1:])
    # One line could be the header of no rows, but a table's part would have an extension.
    is_lone = len(rows) == 1 and not re.search(r"(?:^|/)part-\d+(?:\.(?:gz|bz2))?$", label)
    return not (is_named or is_above_numbers or is_lone)
