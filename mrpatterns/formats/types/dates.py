"""Dates and times as people write them. A time with a zone is read as UTC."""

import re
from collections.abc import Iterable

import polars as pl

_MONTH = r"(?P<month>(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6})"
_TIME = (
    r"(?:(?P<gap>T|,? +|:)\d\d?:\d\d(?P<seconds>:\d\d(?P<fraction>\.\d+)?)?(?P<half> ?[AaPp][Mm])?"
    r"(?P<zone> ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))?)?"
)
_WEEKDAY = r"(?P<weekday>(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
_SHAPES = {
    order: re.compile(_WEEKDAY + shape + _TIME, re.ASCII)
    for order, shape in {
        "ymd": r"(?P<year>\d{4})(?P<a>[-/.])\d\d?(?P<b>(?P=a))\d\d?",
        "??y": r"(?P<first>\d\d?)(?P<a>[-/.])(?P<second>\d\d?)(?P<b>(?P=a))(?P<year>\d{4}|\d\d)",
        "dmy": rf"\d\d?(?P<a>[-/ ]|\. ){_MONTH}(?P<b>[-/ ]|, )(?P<year>\d{{4}}|\d\d)",
        "mdy": rf"{_MONTH}(?P<a>\.? |-)\d\d?(?P<b>,? |-)(?P<year>\d{{4}})",
    }.items()
}
_CLOCK_BEFORE_YEAR = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) [A-Z][a-z][a-z] +\d\d? \d\d:\d\d:\d\d"
_FIXED_SHAPES = {
    "%a %b %e %T %Y": re.compile(_CLOCK_BEFORE_YEAR + r" \d{4}"),
    "%a %b %e %T UTC %Y": re.compile(_CLOCK_BEFORE_YEAR + r" UTC \d{4}"),
    "%a %b %e %T %z %Y": re.compile(_CLOCK_BEFORE_YEAR + r" [+-]\d{4} \d{4}"),
}
_UNREADABLE = r"([0-9])(?:st|nd|rd|th)\b|\b(Sep)t\b"  # strptime knows neither 3rd nor Sept
EITHER_WAY = "?"  # in place of a format, for 03/04/2020


def format_of(text: str, day_first: bool | None = None) -> str | None:
    """The strptime format that `text` is written in, if it looks like a date.

    >>> format_of("17/May/2015:10:05:03 +0000")
    '%d/%b/%Y:%H:%M:%S %#z'
    >>> format_of("03/04/2020"), format_of("03/04/2020", day_first=True), format_of("3/14/2020")
    ('?', '%d/%m/%Y', '%m/%d/%Y')
    """
    text = re.sub(_UNREADABLE, r"\1\2", text)
    for order, shape in _SHAPES.items():  # noqa: B007
        if match := shape.fullmatch(text):
            break
    else:
        return next((name for name, shape in _FIXED_SHAPES.items() if shape.fullmatch(text)), None)
    part = match.groupdict("")
    if order == "??y":
        first, second = int(part["first"]), int(part["second"])
        if len(part["year"]) == 2 and part["a"] != "/" and len(part["first"] + part["second"]) < 4:
            return None  # a version number
        if day_first is None and may_start_with_year(text):
            return EITHER_WAY
        if day_first is None and (part["a"] == "." or first == second or max(first, second) > 12):
            day_first = second <= 12
        if day_first is None:
            return EITHER_WAY
        order = "dmy" if day_first else "mdy"
    month = {0: "%m", 3: "%b"}.get(len(part.get("month", "")), "%B")
    codes = {"d": "%d", "m": month, "y": "%Y" if len(part["year"]) == 4 else "%y"}
    weekday = re.sub(r"\w+", lambda day: "%a" if len(day[0]) == 3 else "%A", part["weekday"])
    date = weekday + codes[order[0]] + part["a"] + codes[order[1]] + part["b"] + codes[order[2]]
    if not part["gap"]:
        return date
    clock = ("%I" if part["half"] else "%H") + ":%M" + (":%S" if part["seconds"] else "")
    clock += ("%.f" if part["fraction"] else "") + re.sub(r"\w+", "%p", part["half"])
    return date + part["gap"] + clock + re.sub(r"[+-].*", "%#z", part["zone"])


def may_start_with_year(text: str) -> bool:
    """Whether it is like 24-01-15, which is in 2024 to some and in 2015 to others."""
    found = re.match(r"(\d\d)([-/.])(0[1-9]|1[0-2])\2(0[1-9]|[12]\d|3[01])(?!\d)", text)
    return found is not None and len({found[1], found[3], found[4]}) > 1


def day_comes_first(values: Iterable[str]) -> bool | None:
    """What values such as 25/04/2020 tell about the others."""
    orders = set()
    for match in filter(None, map(_SHAPES["??y"].fullmatch, values)):
        first, second = int(match["first"]), int(match["second"])
        if may_start_with_year(match[0]):
            continue
        if min(first, second) <= 12 < max(first, second):
            orders.add(first > 12)
        elif match["a"] == "." and len(match["year"]) == 2:
            orders.add(True)
    return orders.pop() if len(orders) == 1 else None


def plainly_spelled(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.replace_all(_UNREADABLE, "${1}${2}")


def has_time(format: str) -> bool:
    return re.search("%-?[HIklTRXcs+]", format) is not None


def parse_as(text: pl.Series, format: str) -> pl.Series:
    """Dates or times, as the format has it, with null for what does not fit."""
    if has_time(format):
        values = text.str.to_datetime(format, time_unit="us", strict=False)
        values = values.dt.replace_time_zone(None)
    else:
        values = text.str.to_date(format, strict=False, cache=format != "%Y-%m-%d")
    if "%y" in format:
        values = pl.select(in_posix_century(pl.lit(values))).to_series()
    # %Y also takes two digits, which would make 03/04/20 a day in the first century.
    if values.to_frame().min().to_series().dt.year().lt(100).any():
        values = pl.select(pl.when(values.dt.year() >= 100).then(values)).to_series()
    return values


def in_posix_century(values: pl.Expr) -> pl.Expr:
    """For years of two digits. To POSIX, Python and DuckDB, 69 is 1969; to Polars it is 2069."""
    return pl.when(values.dt.year() == 2069).then(values.dt.offset_by("-100y")).otherwise(values)


def nanoseconds(cells: pl.Series) -> pl.Series:
    """What each time has beyond its microseconds, from 0 to 999."""
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_unit == "ns":
        return (cells.to_physical() % 1000).fill_null(0)
    if cells.dtype == pl.String and (cells.str.len_bytes() > 20).any():
        further = cells.str.extract(r":\d\d\.\d{6}(\d{1,3})").str.pad_end(3, "0")
        return further.cast(pl.Int64).fill_null(0)
    return pl.zeros(len(cells), pl.Int64, eager=True)
