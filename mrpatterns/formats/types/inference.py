"""Telling a column's type from a sample of its text."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from mrpatterns.errors import UsageError
from mrpatterns.formats.options import InputOptions
from mrpatterns.formats.types import dates, numbers
from mrpatterns.formats.types.columns import ColumnType
from mrpatterns.formats.types.kinds import Kind, commonest_kind

_ONE_DIGIT = str.maketrans("23456789", "1" * 8)  # how a number is spelled is all that counts


def infer(values: Sequence[str], options: InputOptions, kind: Kind | None) -> ColumnType | None:
    """The type of a column with these distinct values; None if they are all missing."""
    missing = {*options.null, *numbers.NO_NUMBER}
    values = [v for v in map(str.strip, values) if v not in missing]
    if not values:
        return None
    mark = None if options.decimal_comma is None else ".,"[options.decimal_comma]
    found = ColumnType(
        kind or "text", decimal=mark, nulls=tuple(options.null), sure=mark is not None
    )
    if options.date_format and kind in (None, "date"):
        try:
            fitting = dates.parse_as(pl.Series(values), options.date_format).count()
        except pl.exceptions.PolarsError as error:
            reason = str(error).splitlines()[0]
            raise UsageError(f"{options.prefix}date-format: {reason}") from None
        if kind or 2 * fitting >= len(values):
            narrow = not dates.has_time(options.date_format)
            order = re.search("%-?[de].*%-?m|(%-?m.*%-?[de])", options.date_format)
            day_first = order and not order[1]
            return replace(
                found,
                kind="date",
                narrow=narrow,
                date_format=options.date_format,
                day_first=day_first,
                sure=True,
            )
    kind = kind or commonest_kind(values[:300] + values[300::16])
    if kind == "date":
        day_first = dates.day_comes_first(values)
        formats = Counter(filter(None, (dates.format_of(v, day_first) for v in values[:300])))
        usable = [
            f for f, _ in formats.most_common() if day_first is not None or not _needs_order(f)
        ]
        return replace(
            found,
            kind="date",
            narrow=not any(map(dates.has_time, formats)),
            date_format=usable[0] if usable else None,
            sure=False,
            day_first=day_first,
        )
    # Text gets a way to read numbers too, for where an expression needs one.
    shapes = set("\0".join(values).translate(_ONE_DIGIT).split("\0"))
    numerals = [value for value in shapes if numbers.NUMBER_LIKE.fullmatch(value[:64])]
    has_units = any(unit in value for value in numerals for unit in numbers.UNITS)
    if unit := numbers.commonest_unit(
        [value for value in values if has_units and value.strip("0")]
    ):
        numerals = numbers.without_unit(pl.Series(numerals), unit).to_list()
    fractions = [value for value in numerals if not numbers.INTEGER.fullmatch(value)]
    mark = mark or numbers.decimal_mark(fractions) or ("." if unit and unit in "$£¥" else None)
    narrow = not any(value for value in fractions if mark is None or mark in value or "e" in value)
    doubtful = ",." if len(numbers.marks_needed(fractions)) > 1 else ","
    return replace(
        found, kind=kind or "text", narrow=narrow, decimal=mark, doubtful=doubtful, unit=unit
    )


def _needs_order(format: str) -> bool:
    return re.match(r"\?|%[dm][-/]%[dm]|%d\.%m\.%y", format) is not None


def is_settled(type: ColumnType, values: Sequence[str]) -> bool:
    """Whether every value can be read one way only."""
    if type.kind == "number" and type.decimal is None:
        return not any(
            type.ambiguity(value) for value in values if type.unit or value[-4:-3] in type.doubtful
        )
    if type.kind == "date" and type.day_first is None:
        return not any(type.ambiguity(value) for value in values if not value[:4].isdigit())
    return True


def native(dtype: pl.DataType) -> ColumnType:
    """The type of a column that already holds values."""
    if dtype.is_numeric():
        return ColumnType("number", narrow=dtype.is_integer(), decimal=".", sure=True)
    if dtype in (pl.Date, pl.Datetime, pl.Duration):
        return ColumnType("date", narrow=dtype == pl.Date, is_length=dtype == pl.Duration)
    if dtype == pl.Boolean:
        return ColumnType("boolean")
    return ColumnType("nested" if dtype.is_nested() else "text", quoted=True)
