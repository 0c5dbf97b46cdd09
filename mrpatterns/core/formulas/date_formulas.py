"""Dates and times in SQL, where Polars would otherwise compare text or count microseconds."""

import re
from collections.abc import Callable, Mapping
from functools import partial

import polars as pl

from mrpatterns.core.formulas.sql import quoted
from mrpatterns.errors import UsageError
from mrpatterns.formats.names import inert
from mrpatterns.formats.types import clocks
from mrpatterns.formats.types.columns import ColumnType

_TEXT = r"'(?:[^']|'')*'"
_COMPARED = r"\s*(?:[<>!]?=|<>?|>)\s*"
_VALUE = rf'(?:"[^"]*"|{_TEXT})'
_DAY = rf"(?i:\bdate\s*{_TEXT}|{_VALUE}\s*::\s*date\b|\bcast\({_VALUE} as date\))"
_ISO = r"\d{4}(?:-\d\d(?:-\d\d(?:[ T]\d\d:\d\d:\d\d(?:\.\d+)?)?)?)?"


def with_typed_dates(sql: str, dates: Mapping[str, ColumnType]) -> str:
    """Resolved SQL in which text beside a date column is a date, and one day less another is the
    number of days between them.
    """
    for column, type in dates.items():
        name = re.escape(quoted(inert(column)))
        sql = _with_literals(sql, column, partial(_as_date, column, type))
        sql = re.sub(rf"(?i:\bdate)\s*\(\s*({name})\s*\)", r"cast(\1 as date)", sql)
    if not dates or "interval" in sql.lower():
        return sql
    columns = (re.escape(quoted(inert(name))) for name, type in dates.items() if type.narrow)
    day = "|".join([_DAY, *columns])
    first, second = (rf"extract(epoch from cast(\{n} as timestamp))" for n in (1, 2))
    return re.sub(rf"({day})\s*-\s*({day})", f"(({first} - {second}) / 86400e0)", sql)


def with_sortable_times(sql: str, times: Mapping[str, ColumnType]) -> str:
    """Text beside a column of times, spelled as that column's values will be."""
    for column, type in times.items():
        sql = _with_literals(sql, column, partial(_as_time, type))
    return sql


def _with_literals(sql: str, column: str, respelled: Callable[[str], str]) -> str:
    """Replace each piece of quoted text that the column is compared with."""
    name = re.escape(quoted(inert(column)))
    listed = rf"between\s*{_TEXT}\s*and\s*{_TEXT}|in\s*\((?:\s*{_TEXT}\s*,?)+\)"
    after = rf"{name}(?:{_COMPARED}{_TEXT}|\s*(?i:(?:not\s+)?(?:{listed})))"

    def literal(match: re.Match[str]) -> str:
        return match[0] if match[0][0] == '"' else respelled(match[0][1:-1])

    def comparison(match: re.Match[str]) -> str:
        return re.sub(rf'"(?:[^"]|"")*"|{_TEXT}', literal, match[0]) if match[1] else match[0]

    return re.sub(rf"({after}|{_TEXT}{_COMPARED}{name})|{_TEXT}", comparison, sql)


def _as_date(column: str, type: ColumnType, text: str) -> str:
    in_order = (type.date_format or "%Y-%m-%d").startswith("%Y-%m-%d")
    if in_order and re.fullmatch(_ISO, text):
        return f"'{text}'"  # right as text too, which `>= '2024-03'` relies on
    if (date := type.parse(pl.Series([text])).values.item()) is not None:
        return f"{'timestamp' if hasattr(date, 'hour') else 'date'} '{date}'"
    if any(map(str.isdigit, text)):
        raise UsageError(f"{column} holds dates; write '{text}' in full, as in '2024-03-14'")
    return f"'{text}'"


def _as_time(type: ColumnType, text: str) -> str:
    return f"'{clocks.sortable(pl.Series([text]), type.clock).item()}'"
