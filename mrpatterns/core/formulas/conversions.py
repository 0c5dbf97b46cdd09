"""From one type to another: where a function needs it, where two values meet, and in a cast."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial

import polars as pl

from mrpatterns.core.formulas.intervals import DAY, from_words
from mrpatterns.core.formulas.tree import FATAL, SKIPPABLE, FormulaError
from mrpatterns.core.formulas.typed import (
    DTYPES,
    LIMIT,
    MOMENTS,
    NUMBERS,
    Typed,
    constant,
    divided,
    made,
)
from mrpatterns.errors import excerpt
from mrpatterns.formats.types import clocks
from mrpatterns.formats.types.columns import ColumnType, as_text

_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0"), False),
}
_READINGS = {**dict.fromkeys(NUMBERS, "number"), **dict.fromkeys(MOMENTS, "date")}
CASTS = {"number": "double", "date": "timestamp"}  # of computed text, for each way to reread
TOO_LONG = "has more than 38 digits, too many to compute exactly"
DATE_OR_NUMBER = (
    "it compares a date or a length of time with a number; write a date in quotes, "
    "as in '2024-03-14', and a length of time as in interval '2 hours'"
)


def coerced(x: Typed, kind: str) -> Typed:
    """`x` where a function needs that kind: "number" and "moment" each stand for several."""
    allowed = {"number": NUMBERS, "moment": MOMENTS}.get(kind, (kind,))
    if kind == "any" or x.kind in allowed:
        return x
    if x.kind == "null":
        item = constant(None) if kind == "list" else None
        blank = made(x.expr, allowed[0], x, item=item, is_constant=x.is_constant)
        return replace(blank, expr=x.expr.cast(blank.dtype))
    reading = _READINGS.get(allowed[0], kind)
    if reading != _READINGS.get(x.kind) and kind in (*DTYPES, "number", "moment"):
        if (
            x.reread
            and "text" in (kind, x.kind)
            and reading in ("text", "number", "date", "boolean")
        ):
            return coerced(x.reread(reading), kind)
        if x.is_quoted or (x.column and x.kind == "text" and kind == "time"):
            return coerced(_from_text(x, reading), kind)
    match x.kind, kind:
        case "integer" | "fixed", "double":
            return as_double(x)
        case "date", "timestamp":
            return made(x.expr.cast(DTYPES[kind]), kind, x)
        case "timestamp", "date":
            return made(x.expr.dt.date(), kind, x)
        case "json", "text":
            return replace(x, kind="text")
        case "months", "interval":  # as DuckDB compares them
            assert x.months is not None
            return made(x.expr + (x.months * 30 * DAY).cast(x.dtype), kind, x)
        case "integer", "interval" if x.is_days:
            return made((x.expr.cast(pl.Int64) * DAY).cast(DTYPES[kind]), kind, x)
    wanted = {
        "boolean": "true or false",
        "text": "text",
        "integer": "an integer",
        "double": "a number",
    }
    needed = wanted.get(
        kind, {"moment": "a date", "interval": "an interval"}.get(kind, f"a {kind}")
    )
    raise FormulaError(f"it gives {x.kind if kind == 'integer' else x.noun}, not {needed}")


def as_double(x: Typed) -> Typed:
    if x.is_constant and x.value is not None:
        return replace(constant(float(x.value)), choices=x.choices)
    expr = x.expr.cast(pl.Float64)
    expr = divided(expr, pl.lit(10.0**x.scale)) if x.scale else expr
    if x.approximate:
        return made(pl.coalesce(expr, x.approximate.expr), "double", x.approximate)
    return made(expr, "double", x)


def resized(x: Typed, bound: int, scale: int | None = None) -> Typed:
    """An integer or a fixed with `scale` digits after the point, in a dtype that holds `bound`."""
    factor = 10 ** (0 if scale is None else scale - x.scale)
    if factor > LIMIT:
        raise FormulaError("it has more than 38 digits after the point; write a number as 1e-40")
    wide = replace(
        x, bound=min(max(bound, x.bound * factor, factor), LIMIT), value=None, is_constant=False
    )
    expr = x.expr if wide.dtype == x.dtype else x.expr.cast(wide.dtype)
    if factor == 1:
        return replace(wide, expr=expr)
    wide = replace(wide, expr=expr * pl.lit(factor, wide.dtype), kind="fixed", scale=scale or 0)
    if x.bound * factor <= LIMIT:
        return wide
    wide = replace(wide, approximate=as_double(x))
    return wide.failing(expr.abs() > LIMIT // factor, TOO_LONG, FATAL)


def unified(values: Sequence[Typed]) -> list[Typed]:
    """The values in the one type that they all can have."""
    kinds = {x.kind for x in values} - {"null"}
    if len(kinds) > 1 and "text" in kinds:  # text gives way if it can, and otherwise the others do
        other = next(x for x in values if x.kind not in ("text", "null"))
        try:
            return unified([_beside(x, other) if x.kind == "text" else x for x in values])
        except FormulaError as error:
            if isinstance(error, Unfinished) or not all(
                x.reread or x.kind in ("text", "null") for x in values
            ):
                raise
            return [written(x) for x in values]
    if kinds == {"boolean", "integer"}:
        return unified([cast(x, "integer") for x in values])
    if kinds and kinds <= {"integer", "fixed"}:
        scale = max(x.scale for x in values)
        bound = max(x.bound * 10 ** (scale - x.scale) for x in values)
        return [resized(coerced(x, "number"), bound, scale) for x in values]
    if kinds == {"list"}:
        lists = [coerced(x, "list") for x in values]
        items = unified([x.item for x in lists if x.item])
        return [with_items(x, plain(item)) for x, item in zip(lists, items, strict=True)]
    for members, kind in (
        (NUMBERS, "double"),
        (MOMENTS, "timestamp"),
        (("interval", "months", "integer"), "interval"),
    ):
        if (
            len(kinds) > 1
            and kinds <= set(members)
            and (kind != "interval" or _are_lengths(values))
        ):
            return [coerced(x, kind) for x in values]
    if len(kinds) > 1:
        nouns = sorted({x.noun for x in values} - {"null"})
        is_slip = "number" in nouns and {"date", "timestamp", "interval"} & set(nouns)
        raise FormulaError(DATE_OR_NUMBER if is_slip else f"it mixes {' and '.join(nouns)}")
    model = next((x for x in values if x.kind != "null"), values[0])
    if model.kind == "months":
        return [coerced(x, "interval") for x in values]
    return [model.like(x.expr.cast(model.dtype), x) if x.kind != model.kind else x for x in values]


def _are_lengths(values: Sequence[Typed]) -> bool:
    return all(x.is_days for x in values if x.kind == "integer")


class Unfinished(FormulaError):
    """Quoted text that was meant for a date."""


def _beside(text: Typed, other: Typed) -> Typed:
    """Text as the kind of `other`. A date may be spelled as that column spells its own."""
    if text.is_quoted and other.kind in MOMENTS and text.value is not None:
        spelling = other.column.type if other.column else ColumnType()
        try:
            return _from_text(text, "date", spelling)
        except FormulaError:
            if not any(map(str.isdigit, text.value)):
                raise
            name = other.column.label if other.column else "it"
            raise Unfinished(
                f"{name} holds dates; write '{text.value}' in full, as in '2024-03-14'"
            ) from None
    if other.kind in ("list", "json", "other"):
        raise FormulaError(f"it mixes {other.noun} and text")
    return coerced(
        text,
        "number"
        if other.kind in NUMBERS
        else "moment"
        if other.kind in MOMENTS
        else other.kind.replace("months", "interval"),
    )


def is_missing(x: Typed) -> Typed:
    """A cell that does not fit its column's type is still there."""
    if x.reread and x.fault is not None and x.kind != "text":
        return made(x.expr.is_null() & x.fault.is_null(), "boolean", x.reread("text"))
    x = as_double(x) if x.approximate else x
    return made(x.expr.is_null(), "boolean", x)


def written(x: Typed) -> Typed:
    """As text that is missing where `x` is, so that `NA` among numbers stays missing."""
    text = cast(x, "text")
    if x.reread is None or x.kind == "text":
        return text
    return replace(text, expr=pl.when(~is_missing(x).expr).then(text.expr))


def plain(x: Typed) -> Typed:
    """In a type that a list or a result can hold."""
    if x.kind == "months":
        raise FormulaError("months differ in length, so add them to a date")
    return as_double(x) if x.kind == "fixed" else x


def as_decimal(x: Typed) -> Typed:
    """A fixed in Polars' own dtype for it."""
    x = resized(x, 0).failing(x.expr.cast(pl.Float64).abs() >= 1e38, TOO_LONG, FATAL)
    unit = pl.lit(Decimal(1).scaleb(-x.scale), pl.Decimal(38, x.scale))
    return made(
        x.expr.cast(pl.Decimal(38, 0), strict=False) * unit,
        "other",
        x,
        other=pl.Decimal(38, x.scale),
    )


def with_items(values: Typed, item: Typed) -> Typed:
    """The list of `item`, an expression of each element."""
    is_same = item.expr.meta.eq(pl.element())
    expr = values.expr if is_same else values.expr.list.eval(item.expr)
    each = (
        None
        if item.fault is None
        else values.expr.list.eval(item.fault).list.drop_nulls().list.first()
    )
    return made(expr, "list", values, replace(item, fault=each), item=item.like(pl.element()))


def cast(x: Typed, to: str) -> Typed:
    """`to` is a type as `parsing` spells it."""
    if to.endswith("[]"):
        values = coerced(x, "list")
        assert values.item is not None
        return with_items(values, plain(cast(values.item, to[:-2])))
    kind = {"timestamptz": "timestamp"}.get(to, "double" if to.startswith("decimal") else to)
    if kind == "text":
        return _as_text(x)
    if x.kind in ("text", "json"):
        reading = _READINGS.get(kind, kind)
        x = (
            x.reread(reading)
            if x.reread and reading in ("number", "date")
            else _from_text(x, kind if kind == "integer" else reading)
        )
    elif x.kind == "boolean" and kind in NUMBERS:
        x = made(x.expr.cast(pl.Int64), "integer", x, bound=1)
    match x.kind, kind:
        case "fixed", "integer":
            return made(x.expr.truncdiv(pl.lit(10**x.scale, x.dtype)), "integer", x, bound=x.bound)
        case "double", "integer":
            whole = made(x.expr.cast(pl.Int128, strict=False), "integer", x, bound=LIMIT)
            return whole.failing(
                whole.expr.is_null() & x.expr.is_not_null(), "has no integer to cast to"
            )
        case "integer" | "fixed" | "double", "boolean":
            return made(x.expr != 0, kind, x)
        case "timestamp", "time":
            return made(x.expr.dt.time(), kind, x)
    if to.startswith("decimal"):
        return _as_fixed(
            coerced(x, "number"), int(re.findall(r"\d+|$", to)[-2] if "(" in to else 3)
        )
    converted = coerced(x, "months" if (x.kind, kind) == ("months", "interval") else kind)
    return replace(converted, zoned=to == "timestamptz", reread=None, column=None)


def _as_fixed(x: Typed, scale: int) -> Typed:
    """A half goes away from zero."""
    if x.kind == "double":
        scaled = made((x.expr * 10.0**scale).round(mode="half_away_from_zero"), "double", x)
        return replace(cast(scaled, "integer"), kind="fixed", scale=scale)
    if scale >= x.scale:
        return replace(resized(x, 0, scale), kind="fixed", reread=None, column=None)
    unit = 10 ** (x.scale - scale)
    x = resized(x, x.bound + unit)
    expr = (x.expr + x.expr.sign() * pl.lit(unit // 2, x.dtype)).truncdiv(pl.lit(unit, x.dtype))
    return made(expr, "fixed", x, bound=x.bound, scale=scale)


def _as_text(x: Typed) -> Typed:
    is_typed = x.column and x.column.dtype != pl.String and x.kind in ("timestamp", "double")
    if (x.reread and not is_typed) or x.kind in ("text", "json", "null"):
        return coerced(x, "text")
    text = x.expr.cast(pl.String)
    if x.kind == "double":  # Polars has 0.00001 and 1e-7 where DuckDB has 1e-05 and 1e-07
        text = text.str.replace(r"^(-?)0\.0000([1-9])(\d*)$", "${1}${2}.${3}e-5")
        text = text.str.replace(r"\.?e-(\d)$", "e-0${1}").str.to_lowercase()
    elif x.kind == "fixed" and x.scale:
        digits, sign = (
            x.expr.abs().cast(pl.String).str.zfill(x.scale + 1),
            pl.when(x.expr < 0).then(pl.lit("-")),
        )
        text = (
            sign.otherwise(pl.lit("")) + digits.str.head(-x.scale) + "." + digits.str.tail(x.scale)
        )
    elif x.kind in ("timestamp", "time"):
        text = x.expr.dt.strftime("%T%.6f" if x.kind == "time" else "%F %T%.6f")
        text = text.str.strip_chars_end("0").str.strip_suffix(".") + ("+00" if x.zoned else "")
    elif x.kind in ("list", "other"):
        text = x.expr.map_batches(as_text, pl.String, is_elementwise=True)
    elif x.kind in ("interval", "months"):
        raise FormulaError("an interval has no text; take its seconds with epoch()")
    return made(text, "text", x).chosen(x)


def _from_text(x: Typed, kind: str, spelling: ColumnType | None = None) -> Typed:
    """Text that is no column's, as a number, integer, date, time, boolean or interval."""
    text = x.expr.str.strip_chars()
    if x.is_quoted and x.value is not None and kind in ("number", "integer", "date"):
        type = replace(
            spelling or ColumnType(),
            kind="date" if kind == "date" else "number",
            narrow=True,
            json=False,
        )
        parsed = replace(type, decimal=".").parse(pl.Series([x.value])).values
        if parsed.null_count():
            raise FormulaError(f"{excerpt(x.value, 60)!r} is not a {type.kind}")
        if kind != "date":
            return constant(parsed.item())
        kind = "date" if parsed.dtype == pl.Date else "timestamp"
        return made(pl.lit(parsed.item(), DTYPES[kind]), kind, is_constant=True)
    if kind == "interval":
        length = from_words(x.value) if x.is_quoted and x.value is not None else None
        if length is None:
            raise FormulaError("write an interval as in interval '2 hours', or interval (n) day")
        return length
    double = text.cast(pl.Float64, strict=False)
    kind, expr = {
        "number": ("double", double),
        "integer": (
            "integer",
            pl.coalesce(each.cast(pl.Int128, strict=False) for each in (text, double)),
        ),
        "date": (
            "timestamp",
            text.map_batches(
                partial(_parsed, ColumnType("date", narrow=False)),
                DTYPES["timestamp"],
                is_elementwise=True,
            ),
        ),
        "time": ("time", clocks.as_time(text)),
        "boolean": (
            "boolean",
            text.str.to_lowercase().replace_strict(_TRUTHS, default=None, return_dtype=pl.Boolean),
        ),
    }[kind]
    value = made(expr, kind, x, bound=LIMIT if kind == "integer" else 0)
    return value.failing(expr.is_null() & text.is_not_null(), f"meets text that is no {value.noun}")


def _parsed(type: ColumnType, cells: pl.Series) -> pl.Series:
    return type.parse(cells).values


def forgiven(x: Typed) -> Typed:
    """Missing where `x` is the fault of its record."""
    if x.fault is None:
        return replace(x, reread=None, column=None)
    fatal = pl.when(~x.fault.str.starts_with(SKIPPABLE)).then(x.fault)
    return replace(x.like(pl.when(x.fault.is_null()).then(x.expr), x), fault=fatal, months=x.months)
