"""A column's type, and the way between its text and its values."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from mrpatterns.errors import excerpt
from mrpatterns.formats import jsontext
from mrpatterns.formats.names import name_safe, unnamed
from mrpatterns.formats.types import clocks, dates, numbers
from mrpatterns.formats.types.claims import Claim
from mrpatterns.formats.types.kinds import Kind


class Parsed(NamedTuple):
    """Values read from text. Integers and dates are narrow; decimals and times are wide."""

    values: pl.Series  # narrow if every value is
    narrow: pl.Series | None = None  # where they are mixed, the narrow ones, exactly
    bad: pl.Series | None = None


@dataclass(frozen=True)
class ColumnType:
    """How a column's cells are read. `nested` is a JSON array or object."""

    kind: Kind = "text"
    narrow: bool = True  # the sample showed only integers, or dates without a time
    decimal: str | None = None
    doubtful: str = ","  # with no `decimal`, the marks that could also group thousands
    date_format: str | None = None  # the commonest, or the user's
    day_first: bool | None = None
    quoted: bool = False  # written to JSON as a string, whatever it looks like
    json: bool = False  # the cells are JSON text: a string is still in its quotes
    nulls: tuple[str, ...] = ()
    key: bool = False  # the cells are keys: text as typed, so `NA` is not missing
    clock: int = 0  # text to be ranked as times, with this many digits before the colon
    is_length: bool = False  # of the kind date: a length of time
    unit: str = ""  # a currency or percent sign that its numbers have
    sure: bool = False  # the decimal mark, or the order of day and month, is no guess
    claims: tuple[Claim, ...] = ()
    one_json_type: bool = False  # `quoted` has been settled over all the cells
    exact: bool = False  # Parquet's decimals stay decimals

    def as_kind(self, kind: Kind) -> "ColumnType":
        return replace(self, kind=kind)

    @property
    def plain_dtype(self) -> pl.DataType | None:
        """The dtype, if these are numbers that any parser would read just as `parse` does."""
        if self.kind != "number" or self.nulls or self.unit or self.claims or self.json:
            return None
        return self._quick_dtype

    @property
    def _quick_dtype(self) -> pl.DataType | None:
        if self.narrow:
            return pl.Int64()
        has_point = self.decimal == "." or (self.decimal is None and self.doubtful == ",")
        return pl.Float64() if has_point else None

    def without_nulls(self, text: pl.Series) -> pl.Series:
        if not self.nulls:
            return text
        return text.set(unnamed(text).is_in(self.nulls).fill_null(False), None)

    def parse(self, cells: pl.Series) -> Parsed:
        cells = unnamed(cells)
        if self.json and cells.dtype == pl.String:
            cells = jsontext.decoded(cells)
        parsed = self._values(cells)
        for claim in self.claims if cells.dtype == pl.String else ():
            if (broken := claim.broken_by(self.without_nulls(cells))) is not None:
                parsed = parsed._replace(bad=broken if parsed.bad is None else broken | parsed.bad)
        return parsed

    def _values(self, cells: pl.Series) -> Parsed:
        if self.kind == "text":
            text = self.without_nulls(as_text(cells))
            return Parsed(clocks.sortable(text, self.clock) if self.clock else text)
        if cells.dtype != pl.String:
            values = cells if self.exact and cells.dtype == pl.Decimal else computable(cells)
            fits = {"number": values.dtype.is_numeric(), "date": values.dtype.is_temporal()}
            if fits.get(self.kind, True):
                return Parsed(values)
        text = self.without_nulls(as_text(cells))
        if self.kind == "number":
            return self._numbers(numbers.without_unit(text, self.unit) if self.unit else text)
        if self.kind == "date":
            return self._dates(text)
        if self.kind == "boolean":
            lower = text if text.is_in(["true", "false"]).all() else text.str.to_lowercase()
            bad = ~lower.is_in(["true", "false"]).fill_null(True)
            return Parsed((lower == "true").set(bad, None), None, bad)
        return Parsed(text)

    def _numbers(self, text: pl.Series) -> Parsed:
        plainly = partial(numbers.plainly_spelled, decimal=self.decimal, doubtful=self.doubtful)
        if dtype := self._quick_dtype:
            values = text.cast(dtype, strict=False)
            if values.null_count() == text.null_count():
                return Parsed(computable(values))
            odd = (values.is_null() & text.is_not_null()).arg_true()
            if text.gather(odd).is_in(numbers.NO_NUMBER).all():
                return Parsed(computable(values))
            text = text.clone().scatter(odd, plainly(text[odd]))
        else:
            text = plainly(text)
        wide = text.cast(pl.Float64, strict=False)
        bad = wide.is_null() & text.is_not_null()
        if not self.narrow:
            return Parsed(computable(wide), None, bad)
        narrow = computable(text.cast(pl.Int128, strict=False))
        if narrow.null_count() == wide.null_count():
            return Parsed(narrow, None, bad)
        return Parsed(computable(wide), narrow, bad)

    def _dates(self, text: pl.Series) -> Parsed:
        usual = self.date_format or "%Y-%m-%d"
        values = dates.parse_as(text, usual)
        if values.null_count() == text.null_count():
            return Parsed(values if self.narrow else values.cast(pl.Datetime("us")))
        text = text.set(text.str.strip_chars().is_in(numbers.NO_NUMBER).fill_null(False), None)
        unread = (values.is_null() & text.is_not_null()).arg_true()
        if len(unread):
            text = text.scatter(unread, dates.plainly_spelled(text[unread]))
            values = values.scatter(unread, dates.parse_as(text[unread], usual))
        spellings: dict[str | None, list[str]] = {}
        for odd in text.filter(values.is_null()).drop_nulls().unique():
            spellings.setdefault(dates.format_of(odd, self.day_first), []).append(odd)
        # Each by its own spelling alone, or 25/04/2020 would settle the 03/04/2020 in its batch.
        readings = [values] + [
            dates.parse_as(text.set(~text.is_in(spelled).fill_null(False), None), format)
            for format, spelled in spellings.items()
            if format and format != dates.EITHER_WAY
        ]
        wide = pl.select(pl.coalesce(r.cast(pl.Datetime("us")) for r in readings)).to_series()
        bad = wide.is_null() & text.is_not_null()
        days = [reading for reading in readings if reading.dtype == pl.Date]
        if not self.narrow or not days:
            return Parsed(wide, None, bad)
        narrow = pl.select(pl.coalesce(days)).to_series()
        if narrow.null_count() == wide.null_count():
            return Parsed(narrow, None, bad)
        return Parsed(wide, narrow, bad)

    def ambiguity(self, text: str) -> str | None:
        """Why a value that failed to parse could mean two things, and the way out."""
        text = text.strip()
        if doubts := list(filter(None, (claim.doubt(text) for claim in self.claims))):
            return doubts[0]
        if self.kind == "number":
            return self._doubt_about_mark(text.replace(self.unit or "\0", "").strip())
        if self.kind == "boolean":
            return (
                f"{excerpt(text, 60)!r} is in a column that starts with only true and false; "
                "read it as text with --type COLUMN=text, or as missing with --null"
            )
        if self.kind != "date":
            return None
        if dates.format_of(text, self.day_first) == dates.EITHER_WAY:
            parts = "the year, the day" if dates.may_start_with_year(text) else "the day"
            return (
                f"{text} could have {parts} or the month first; "
                f"say which, as in --date-format '{dates.format_of(text, True)}'"
            )
        other = (
            None
            if self.sure or self.day_first is None
            else dates.format_of(text, not self.day_first)
        )
        if other and dates.parse_as(pl.Series([text]), other).count():
            return (
                f"{text} has its day and month in another order than the first records; "
                f"say which is right, as in --date-format '{other}'"
            )
        return None

    def _doubt_about_mark(self, text: str) -> str | None:
        way_out = "say which with --decimal-comma or --no-decimal-comma"
        if self.decimal is None and re.match(numbers.either_way(self.doubtful), text):
            mark = "comma" if "," in text else "point"
            return f"the {mark} in {text} could mark decimals or thousands; {way_out}"
        if not self.sure and numbers.decimal_mark([text]) not in (None, self.decimal or "."):
            return f"{text} has another decimal mark than the first records; {way_out}"
        return None

    def misfit(self, column: str, text: str) -> str:
        hint = "; give its spelling with --date-format" if self.kind == "date" else ""
        return (
            f"{excerpt(text, 60)!r} in column {column} is not a {self.kind}{hint}; if it means "
            f"missing, say so with --null, or read the column as text with --type '{column}=text'"
        )


@name_safe
def computable(values: pl.Series) -> pl.Series:
    """Values in the few dtypes that patterns compute with, and NaN as missing."""
    dtype = values.dtype
    if dtype.is_integer():
        small = values.cast(pl.Int64, strict=False)
        return small if small.null_count() == values.null_count() else values.cast(pl.Int128)
    if dtype.is_float():
        # A narrower float means what it is written as: 0.1, and not 0.10000000149.
        values = (values if dtype == pl.Float64 else values.cast(pl.String)).cast(pl.Float64)
        return values.fill_nan(None) if values.is_nan().any() else values
    if isinstance(dtype, pl.Decimal):
        return computable(values.cast(pl.Float64 if dtype.scale else pl.Int128))
    if isinstance(dtype, pl.Datetime):
        values = values.dt.convert_time_zone("UTC") if dtype.time_zone else values
        return values.dt.replace_time_zone(None).dt.cast_time_unit("us")
    return values.cast(pl.String) if isinstance(dtype, pl.Categorical | pl.Enum) else values


@name_safe
def as_text(values: pl.Series, type: ColumnType | None = None) -> pl.Series:
    """Values as cells. A value's text never depends on whether its batch was narrow or wide."""
    dtype = values.dtype
    if dtype == pl.String:
        return jsontext.decoded(values) if type and type.json else values
    if dtype.is_float():
        text = values.cast(pl.String).str.strip_suffix(".0")
        return text.replace("-0", "0") if (values == 0).any() else text
    if isinstance(dtype, pl.Datetime):
        in_utc = values.to_physical().cast(pl.Datetime(dtype.time_unit))
        return _endless(in_utc, lambda t: t.dt.strftime("%FT%T%.f").str.strip_suffix("T00:00:00"))
    if dtype == pl.Date:
        return _endless(values, _days_as_text)
    if dtype.is_nested():
        return jsontext.encoded(values).set(values.is_null(), None)
    if dtype == pl.Duration:
        return values.dt.to_string("iso")
    if dtype == pl.Binary:
        return values.bin.encode("hex")
    return values.cast(pl.String)


def _days_as_text(days: pl.Series) -> pl.Series:
    """Most columns span far fewer days than they have rows, so each day is spelled once."""
    numbers: Any = days.to_physical()
    first, last = numbers.min() or 0, numbers.max() or 0
    if 4 * (last - first) >= len(days):
        return days.cast(pl.String)
    span = pl.int_range(first, last + 1, dtype=pl.Int32, eager=True)
    return span.cast(pl.Date).cast(pl.String).gather(numbers - first)


def _endless(moments: pl.Series, spelled: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """DuckDB's and PostgreSQL's `infinity` is the largest integer, which Polars cannot spell."""
    ticks = moments.to_physical()
    is_far = moments.dt.year().is_null() & moments.is_not_null()
    if not is_far.any():
        return spelled(moments)
    text = spelled(moments.set(is_far, None))
    return text.set(is_far & (ticks > 0), "infinity").set(is_far & (ticks < 0), "-infinity")
