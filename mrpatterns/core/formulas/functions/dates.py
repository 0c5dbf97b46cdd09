"""Dates, timestamps and intervals. A timestamp has no zone, or else is in UTC."""

import re
import zoneinfo
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import polars as pl

from mrpatterns.core.formulas.conversions import cast, coerced, unified
from mrpatterns.core.formulas.intervals import DAY, interval, unit_of
from mrpatterns.core.formulas.table import argument, function
from mrpatterns.core.formulas.tree import FormulaError
from mrpatterns.core.formulas.typed import DTYPES, MOMENTS, NUMBERS, Typed, constant, divided, made
from mrpatterns.formats.types.dates import in_posix_century

KINDS = (*MOMENTS, "time", "interval", "months")
_LENGTHS = ("interval", "months")
_FAR = 7 * 10**18  # microseconds; about 220,000 years, which is as far as Polars can spell
_MONDAY = 10_959 * DAY  # 2000-01-03, from which DuckDB counts its buckets


def _micros(x: Typed) -> pl.Expr:
    """Since 1970, or since midnight, with room to add and multiply."""
    ticks = x.expr.to_physical().cast(pl.Int128)
    return ticks * DAY if x.kind == "date" else ticks // 1000 if x.kind == "time" else ticks


def _at(micros: pl.Expr, kind: str, *sources: Typed) -> Typed:
    ticks = micros // DAY if kind == "date" else micros % DAY * 1000 if kind == "time" else micros
    expr = ticks.cast(pl.Int32 if kind == "date" else pl.Int64, strict=False).cast(DTYPES[kind])
    zoned = kind == "timestamp" and any(source.zoned for source in sources)
    result = made(expr, kind, *sources, zoned=zoned)
    return result.failing(micros.abs() > _FAR, "is too far away in time")


def arithmetic(op: str, a: Typed, b: Typed) -> Typed:
    a, b = _operand(a, op, b), _operand(b, op, a)
    if op in "+*" and (
        a.kind in NUMBERS or (a.kind in (*_LENGTHS, "time") and b.kind in (*MOMENTS, "time"))
    ):
        a, b = b, a
    sign = -1 if op == "-" else 1
    if op == "-" and a.kind == b.kind == "date":
        days = a.expr.to_physical().cast(pl.Int64) - b.expr.to_physical()
        return made(days, "integer", a, b, bound=2**32, is_days=True).chosen(a)
    if op == "-" and a.kind in MOMENTS and b.kind in MOMENTS:
        return _at(_micros(a) - _micros(b), "interval", a, b).chosen(interval(0, 0))
    if op in "+-" and (a.kind, b.kind) == ("date", "integer"):
        return _at(
            _micros(a) + argument(b, "count").expr.cast(pl.Int128) * (sign * DAY), "date", a, b
        )
    if op == "+" and (a.kind, b.kind) == ("date", "time"):
        return _at(_micros(a) + _micros(b), "timestamp", a, b)
    if op in "+-" and a.kind in (*MOMENTS, "time") and b.kind in _LENGTHS:
        if b.months is not None and a.kind != "time":
            a = _months_later(a, b.months * sign)
        return _at(_micros(a) + _micros(b) * sign, a.kind.replace("date", "timestamp"), a, b)
    if op in "+-" and a.kind in _LENGTHS and b.kind in _LENGTHS:
        months = [x.months * by for x, by in ((a, 1), (b, sign)) if x.months is not None]
        return _with_months(_at(_micros(a) + _micros(b) * sign, "interval", a, b), months)
    if op == "*" and a.kind in _LENGTHS and b.kind == "integer":
        times = b.expr.cast(pl.Int128).clip(-(2**62), 2**62)
        months = (
            [] if a.months is None else [(a.months * times).clip(-(2**40), 2**40).cast(pl.Int64)]
        )
        return _with_months(_at(_micros(a) * times, "interval", a, b), months)
    if op in "*/" and a.kind == "interval" and b.kind in NUMBERS:
        x, y = _micros(a).cast(pl.Float64), coerced(b, "double").expr
        micros = (x * y).round() if op == "*" else divided(x, y)
        return _at(micros.fill_nan(1e30).clip(-1e30, 1e30).cast(pl.Int128), "interval", a, b)
    if op == "/" and a.kind == b.kind == "interval":
        return made(divided(*(_micros(x).cast(pl.Float64) for x in (a, b))), "double", a, b)
    hint = "; for a length of time, write as in interval '2 hours'" * (op in "+-")
    raise FormulaError(f"there is no {a.kind} {op} {b.kind}{hint}".replace("months", "interval"))


def _operand(x: Typed, op: str, other: Typed) -> Typed:
    """Text or null as what its place suggests."""
    if x.kind not in ("text", "null"):
        return x
    if x.column and x.column.clock:
        return coerced(x, "time")
    if op in "*/" or (op == "+" and other.kind == "date" and not x.is_quoted):
        return coerced(x, "number")
    if other.kind in MOMENTS and op == "-":
        return unified([x, other])[0]
    return coerced(x, "moment" if other.kind in _LENGTHS else "interval")


def _with_months(length: Typed, months: list[pl.Expr]) -> Typed:
    return replace(length, kind="months", months=sum(months[1:], months[0])) if months else length


def _months_later(x: Typed, months: pl.Expr) -> Typed:
    """The same day of that month, or else its last."""
    count = _month_count(x.expr) + months
    first = _month_start(count.clip(-2_000_000, 2_000_000))
    day = pl.min_horizontal(x.expr.dt.day(), first.dt.days_in_month()).cast(pl.Int128)
    micros = (first.to_physical().cast(pl.Int128) + day - 1) * DAY + _micros(x) % DAY
    return _at(micros, "timestamp", x).failing(count.abs() > 2_000_000, "is too far away in time")


def _month_count(moment: pl.Expr) -> pl.Expr:
    return moment.dt.year().cast(pl.Int64) * 12 + moment.dt.month() - 1


def _month_start(count: pl.Expr) -> pl.Expr:
    return pl.date(count // 12, count % 12 + 1, 1)


@function("interval", "count, unit?: quoted")
def _interval(count: Typed, unit: str = "") -> Typed:
    if count.is_quoted:
        return cast(constant(f"{count.value} {unit}"), "interval")
    months, micros = unit_of(unit)
    count = coerced(count, "number")
    # As in DuckDB, only seconds keep a fraction.
    return arithmetic(
        "*", interval(months, micros), count if micros == 10**6 else cast(count, "integer")
    )


_PARTS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "year": lambda t: t.dt.year(),
    "quarter": lambda t: t.dt.quarter(),
    "month": lambda t: t.dt.month(),
    "week, weekofyear, isoweek": lambda t: t.dt.week(),
    "day, dayofmonth": lambda t: t.dt.day(),
    "dayofweek, dow, weekday": lambda t: t.dt.weekday() % 7,
    "isodow": lambda t: t.dt.weekday(),
    "dayofyear, doy": lambda t: t.dt.ordinal_day(),
    "isoyear": lambda t: t.dt.iso_year(),
    "decade": lambda t: t.dt.year().truncdiv(10),
    "century": lambda t: t.dt.century(),
    "millennium": lambda t: t.dt.millennium(),
}
_CLOCK_PARTS = {
    "hour": (3600 * 10**6, 24),
    "minute": (60 * 10**6, 60),
    "second": (10**6, 60),
    "millisecond": (1000, 60_000),
    "microsecond": (1, 60 * 10**6),
}
_ABOUT = {
    "week": "the ISO week, from 1 to 53",
    "dayofweek": "from 0 for Sunday to 6",
    "isodow": "from 1 for Monday to 7",
    "millisecond": "within the minute",
    "microsecond": "within the minute",
}


def _moment_or(x: Typed, *kinds: str) -> Typed:
    if "time" in kinds and x.kind == "text" and x.column and x.column.clock:
        return coerced(x, "time")
    return x if x.kind in kinds else coerced(x, "moment")


@function(
    "date_part, datepart",
    "part: quoted, t",
    "any of the parts below, or `'epoch'`; also written `extract(part from t)`",
)
def _date_part(name: str, x: Typed) -> Typed:
    for part in (name.lower(), name.lower().removesuffix("s")):
        if part == "epoch":
            return _epoch(x)
        if part in _CLOCK_PARTS or (part, x.kind) == ("day", "interval"):
            unit, per = _CLOCK_PARTS.get(part, (DAY, 2**40))
            x = _moment_or(x, "time", "interval")
            micros = _micros(x)
            size = (
                micros.abs() % (unit * per) // unit * micros.sign()
                if x.kind == "interval"
                else micros % (unit * per) // unit
            )
            return made(size.cast(pl.Int64), "integer", x, bound=per)
        for names, lower in _PARTS.items():
            if part in names.split(", "):
                x = coerced(x, "moment")
                return made(lower(x.expr).cast(pl.Int64), "integer", x, bound=2**20)
    raise FormulaError(f"{name!r} is no part of a date, such as year, month, day, dow or hour")


for _names in (*_PARTS, *_CLOCK_PARTS):
    _name = _names.split(", ")[0]
    function(_names, "t", _ABOUT.get(_name, "that part, as a number"))(partial(_date_part, _name))
function("dayname", "t: moment -> text", "such as `Monday`")(lambda t: t.dt.strftime("%A"))
function("monthname", "t: moment -> text", "such as `March`")(lambda t: t.dt.strftime("%B"))
function("last_day", "t: date -> date", "of its month")(lambda t: t.dt.month_end())


@function("epoch", "t", "the seconds since 1970, or in an interval")
def _epoch(x: Typed) -> Typed:
    x = _moment_or(x, "time", *_LENGTHS)
    micros = _micros(x)
    if x.months is not None:  # a year has 365.25 days, and a further month 30
        years = x.months.cast(pl.Int128).truncdiv(12)
        micros += years * (DAY * 1461 // 4) + (x.months - 12 * years) * (30 * DAY)
    return made(divided(micros.cast(pl.Float64), pl.lit(1e6)), "double", x)


@function("epoch_ms", "t", "the milliseconds since 1970 or, given those, the timestamp")
def _epoch_ms(x: Typed) -> Typed:
    if x.kind == "integer":
        return _at(x.expr.cast(pl.Int128).clip(-_FAR, _FAR) * 1000, "timestamp", x)
    x = coerced(x, "moment")
    return made(_micros(x).truncdiv(1000).cast(pl.Int64), "integer", x, bound=2**53)


def _floored(x: Typed, months: int, micros: int, kind: str, first_month: int) -> Typed:
    if months:
        start = _month_start((_month_count(x.expr) - first_month) // months * months + first_month)
        return made(start.cast(DTYPES[kind]), kind, x, zoned=x.zoned)
    return _at((_micros(x) - _MONDAY) // micros * micros + _MONDAY, kind, x)


@function(
    "date_trunc, datetrunc",
    "unit: quoted, t: moment",
    "the start of its hour, day, week, month and so on",
)
def _date_trunc(unit: str, x: Typed) -> Typed:
    return _floored(x, *unit_of(unit), "timestamp", 0)


@function("time_bucket", "width, t: moment", "the start of its bucket, given a constant interval")
def _time_bucket(width: Typed, x: Typed) -> Typed:
    months, micros = cast(width, "interval").value or (0, 0)
    if min(months, micros) != 0 or max(months, micros) <= 0:
        raise FormulaError(
            "the width must be a constant, positive interval, in months or else in days and less"
        )
    return _floored(x, months, micros, x.kind, 2000 * 12)


@function(
    "date_diff, datediff",
    "unit: quoted, start: moment, end: moment",
    "how many of the unit's boundaries lie between; for weeks, whole ones",
)
def _date_diff(unit: str, start: Typed, end: Typed) -> Typed:
    months, micros = unit_of(unit)
    size = min(micros, DAY)
    a, b = (_month_count(x.expr) // months if months else _micros(x) // size for x in (start, end))
    count = (b - a).truncdiv(7) if micros > DAY else b - a
    return made(count.cast(pl.Int128), "integer", start, end, bound=2**64)


@function("make_date", "year: count, month: count, day: count", "that date")
def _make_date(year: Typed, month: Typed, day: Typed) -> Typed:
    first = _month_start(year.expr.clip(-99_999, 99_999) * 12 + month.expr.clip(1, 12) - 1)
    date = made(
        (first.to_physical() + day.expr.clip(0, 31) - 1).cast(pl.Date), "date", year, month, day
    )
    exists = (
        (year.expr.abs() < 99_999)
        & month.expr.is_between(1, 12)
        & day.expr.is_between(1, first.dt.days_in_month())
    )
    return date.failing(~exists & date.expr.is_not_null(), "is no date")


@function("at time zone", "t: timestamp, zone: quoted")
def _at_time_zone(x: Typed, zone: str) -> Typed:
    known = {name.lower(): name for name in zoneinfo.available_timezones() | {"UTC"}}
    if (name := known.get(zone.lower())) is None:
        raise FormulaError(f"{zone!r} is no time zone, such as 'UTC' or 'Europe/Paris'")
    if x.zoned:
        local = x.expr.dt.replace_time_zone("UTC").dt.convert_time_zone(name)
        return made(local.dt.replace_time_zone(None), "timestamp", x)

    def in_utc(local: pl.Expr) -> pl.Expr:
        placed = local.dt.replace_time_zone(name, ambiguous="latest", non_existent="null")
        return placed.dt.convert_time_zone("UTC").dt.replace_time_zone(None)

    day = pl.duration(days=1)  # a time that the clocks skipped has the offset of the day before
    return made(pl.coalesce(in_utc(x.expr), in_utc(x.expr - day) + day), "timestamp", x, zoned=True)


function(
    "timezone",
    "zone: quoted, t: timestamp",
    "`t at time zone zone`: the local time if `t` had a zone, and otherwise the UTC of a local `t`",
)(lambda zone, t: _at_time_zone(t, zone))

_CODES = {
    "%f": "%6f",
    "%g": "%3f",
    "%n": "%9f",
    "%c": "%F %T",
    "%x": "%F",
    "%X": "%T",
    "%z": "+00",
    "%Z": "",
}
_CODES_TO_READ = {
    ".%f": "%.f",
    ".%g": "%.f",
    ".%n": "%.f",
    "%c": "%F %T",
    "%x": "%F",
    "%X": "%T",
    "%z": "%#z",
}
_TEMPLATE = {
    **{"YYYY": "%Y", "YY": "%y", "MONTH": "%B", "MON": "%b", "MM": "%m", "DDD": "%j", "DD": "%d"},
    **{"DAY": "%A", "DY": "%a", "HH24": "%H", "HH12": "%I", "HH": "%I", "MI": "%M", "SS": "%S"},
    **{"MS": "%g", "US": "%f", "AM": "%p", "PM": "%p", "IW": "%V"},
}


def _respelled(format: str, codes: dict[str, str]) -> str:
    """DuckDB's codes, or PostgreSQL's YYYY-MM-DD, as Polars has them."""
    if "%" not in format:
        words = '"([^"]*)"|' + "|".join(_TEMPLATE)
        format = re.sub(words, lambda m: _TEMPLATE.get(m[0].upper(), m[1]), format, flags=re.I)
    return re.sub(
        r"\.%[fgn]|%.",
        lambda m: codes.get(m[0]) or m[0][:-2] + codes.get(m[0][-2:], m[0][-2:]),
        format,
    )


@function(
    "strftime, to_char", "t, format", "as text, by codes such as `%Y-%m-%d`, or as in `YYYY-MM-DD`"
)
def _strftime(x: Typed, format: Typed) -> Typed:
    if x.is_quoted and not format.is_quoted:
        x, format = format, x
    x = x if x.kind == "time" else coerced(x, "timestamp")
    return made(x.expr.dt.strftime(_respelled(argument(format, "quoted"), _CODES)), "text", x)


@function(
    "try_strptime",
    "text: text, format: quoted",
    "as `strptime`, but missing where the text does not fit",
)
def _try_strptime(x: Typed, format: str) -> Typed:
    format, text = _respelled(format, _CODES_TO_READ), x.expr.str.strip_chars()
    for codes, default, filler in (
        ("YyFDGsc+", " 1900", " %Y"),
        ("mbBhjFDsc+VUW", " 1", " %m"),
        ("dejFDsc+VUW", " 1", " %d"),
        ("HIklTRsc+", " 0", " %H"),
        ("MTRsc+", " 0", " %M"),
    ):
        if not re.search(f"%-?[{codes}]", format):
            text, format = text + default, format + filler
    read = text.str.to_datetime(format, time_unit="us", strict=False).dt.replace_time_zone(None)
    read = in_posix_century(read) if "%y" in format else read
    return made(read, "timestamp", x, zoned="%#z" in format)


@function("strptime", "text: text, format: quoted", "the timestamp that the text spells")
def _strptime(x: Typed, format: str) -> Typed:
    read = _try_strptime(x, format)
    return read.failing(
        read.expr.is_null() & x.expr.is_not_null(), f"meets text that is not spelled {format}"
    )


def _converted(to: str, x: Typed, format: str | None = None) -> Typed:
    return cast(x if format is None else _strptime(coerced(x, "text"), format), to)


function("date, to_date", "x, format?: quoted", "as a date")(partial(_converted, "date"))
function("time", "x, format?: quoted", "as a time of day")(partial(_converted, "time"))
function("timestamp, datetime", "x, format?: quoted", "as a timestamp")(
    partial(_converted, "timestamp")
)


@function(
    "to_timestamp",
    "x, format?: quoted",
    "the timestamp so many seconds after 1970, or that text spells",
)
def _to_timestamp(x: Typed, format: str | None = None) -> Typed:
    if format is not None or x.kind not in NUMBERS:
        return _converted("timestamp", x, format)
    x = coerced(x, "double")
    micros = (x.expr * 1e6).round().fill_nan(1e30).clip(-1e30, 1e30).cast(pl.Int128)
    return replace(_at(micros, "timestamp", x), zoned=True)


# Binding replaces each of these with a cast of the moment of launch.
NOW = {
    "now": "timestamptz",
    "current_timestamp": "timestamptz",
    "localtimestamp": "timestamp",
    "current_date": "date",
    "today": "date",
    "current_time": "time",
    "localtime": "time",
}
for _names, _about in (
    ("now, current_timestamp, localtimestamp", "the moment of launch, in UTC"),
    ("current_date, today", "the day of launch"),
    ("current_time, localtime", "the time of launch"),
):
    function(_names, "", _about)(constant)
