"""What a pattern takes from the records when the user has not said."""

from collections.abc import Container

import polars as pl

from mrpatterns.core.records.block import ParsedBlock
from mrpatterns.core.records.fields import Field
from mrpatterns.core.records.records import Records
from mrpatterns.errors import UsageError
from mrpatterns.formats.names import RECORD, ROW
from mrpatterns.formats.types.columns import ColumnType, as_text


class _LastNumber(Field):
    """The last word of each line, as a number. A line that ends otherwise is bad."""

    def __call__(self, block: ParsedBlock) -> pl.Series:
        words = as_text(block.cells[RECORD]).str.extract(r"([^\s:=]*)\s*$")
        values, _, bad = ColumnType("number").parse(words)
        if bad is not None and bad.any():
            block.reject(block.cells[ROW].filter(bad), "the line does not end in a number")
        return values


def default_numbers(records: Records, besides: Container[str] = ()) -> list[str]:
    """The numeric columns; at least one."""
    numeric = [name for name in records.numeric_columns() if name not in besides]
    if not numeric and not records.is_shapeless:
        raise UsageError("no column looks numeric; name one with --value")
    return numeric or ["line"]


def default_number(records: Records) -> Field:
    last = default_numbers(records)[-1]
    if len(records.columns) > 1:
        records.launch.say(f"using {last}, the last numeric column; --value chooses another")
    return records.number(last)


def default_rank(records: Records) -> Field:
    """The last numeric column; else the number that each line ends in; else the length."""
    if numeric := records.numeric_columns():
        rank, chosen = records.number(numeric[-1]), f"{numeric[-1]}, the last numeric column"
    else:
        rank, chosen = _LastNumber(raw=[RECORD]), "the number at the end of each line"
        lengths = _Length(raw=[RECORD])
        if 10 * records.peek(rank).count() <= 9 * (records.peek(lengths) > 0).sum():
            rank, chosen = lengths, "the length of each line"
    records.launch.say(f"ranking by {chosen}; --by chooses something else")
    return rank


class _Length(Field):
    def __call__(self, block: ParsedBlock) -> pl.Series:
        return as_text(block.cells[RECORD]).str.len_chars()
