"""Comparisons, `and` and `or`, and the functions that choose among values."""

import operator
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import polars as pl

from mrpatterns.core.formulas.conversions import (
    CASTS,
    as_double,
    cast,
    coerced,
    forgiven,
    is_missing,
    unified,
    written,
)
from mrpatterns.core.formulas.table import function
from mrpatterns.core.formulas.tree import FormulaError
from mrpatterns.core.formulas.typed import MOMENTS, NUMBERS, Typed, constant, made
from mrpatterns.formats.types import clocks, dates, numbers

_COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_TURNED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def by_the_clock(x: Typed) -> Typed:
    """Text spelled so that times with no date are in order."""
    if x.column and x.column.clock < 0:
        raise FormulaError(clocks.mixed_message(x.column.label))
    x = to_rank(x)
    return made(clocks.in_order(x.expr), "text", x)


def to_rank(x: Typed) -> Typed:
    """A column's text, with a fault where later records show that it is no mere text."""
    is_guess = x.kind == "text" and x.column and x.column.claims
    return x.reread("ranked") if is_guess and x.reread else x


def _nanoseconds(x: Typed) -> Typed | None:
    """What a column or a constant has beyond its microseconds."""
    if x.is_quoted and x.value is not None:
        return constant(dates.nanoseconds(pl.Series([x.value])).item())
    return x.reread("nanoseconds") if x.reread and x.kind == "timestamp" else None


def _is_clock(values: Sequence[Typed]) -> bool:
    return all(x.kind == "text" for x in values) and any(
        x.column and x.column.clock for x in values
    )


def compared(op: str, a: Typed, b: Typed) -> Typed:
    if a.is_quoted and not b.is_quoted:
        return compared(_TURNED.get(op, op), b, a)
    if b.is_quoted and b.value is not None and a.reread and (found := _with_quoted(op, a, b)):
        return found
    if op in ("=", "<>"):  # as in DuckDB, computed text is then cast
        a, b = _beside_words([_cast_beside(a, b), _cast_beside(b, a)])
    elif _is_clock([a, b]):
        a, b = by_the_clock(a), by_the_clock(b)
    elif a.kind == b.kind == "text" and not b.is_constant:
        a, b = to_rank(a), to_rank(b)
    given, (a, b) = (a, b), unified([a, b])
    if a.kind == "timestamp" and any(finer := list(map(_nanoseconds, given))):
        x, y = (each or constant(0) for each in finer)
        tied = pl.when(a.expr == b.expr).then(_COMPARISONS[op](x.expr, y.expr))
        return made(tied.otherwise(_COMPARISONS[op](a.expr, b.expr)), "boolean", a, b)
    if a.kind in ("list", "other", "json") and op not in ("=", "<>"):
        raise FormulaError(f"a {a.noun} value is only equal or unequal to another")
    if a.kind == "null":
        return made(pl.lit(None, pl.Boolean), "boolean", a, b)
    test = _COMPARISONS[op]
    if a.approximate or b.approximate:
        x, y = as_double(a), as_double(b)
        return made(pl.coalesce(test(a.expr, b.expr), test(x.expr, y.expr)), "boolean", x, y)
    return made(test(a.expr, b.expr), "boolean", a, b)


def _beside_words(values: Sequence[Typed]) -> list[Typed]:
    """Beside a column of words, the others are text too."""
    if any(x.kind == "text" and x.column and x.column.has_words for x in values):
        return [written(x) if x.kind not in ("list", "other") else x for x in values]
    return list(values)


def _cast_beside(x: Typed, other: Typed) -> Typed:
    if x.kind != "text" or x.reread or x.is_constant or other.reread:
        return x
    to = {**dict.fromkeys(NUMBERS, "double"), **dict.fromkeys(MOMENTS, "timestamp")}
    return cast(x, to[other.kind]) if other.kind in to else x


def _with_quoted(op: str, cells: Typed, quoted: Typed) -> Typed | None:
    """A column of numbers, dates or truths beside quoted text, where its own text has a say."""
    assert cells.reread is not None
    as_written = made(
        _COMPARISONS[op](coerced(cells, "text").expr, quoted.expr),
        "boolean",
        coerced(cells, "text"),
    )
    if cells.kind == "boolean" and cells.column and cells.column.dtype == pl.String:
        return as_written
    if cells.kind in MOMENTS and cells.column and re.fullmatch(r"\d{4}(-\d\d)?", quoted.value):
        is_iso = (cells.column.type.date_format or "%Y-%m-%d").startswith("%Y-%m-%d")
        return as_written if is_iso else None  # `>= '2024-03'`
    is_numeral = re.fullmatch(r"[-+]?[0-9]*\.?[0-9]+", quoted.value)
    if cells.kind in (*NUMBERS, *MOMENTS) and quoted.value.strip() in numbers.NO_NUMBER:
        return as_written
    if cells.kind not in NUMBERS or not is_numeral:
        return None
    if op not in ("=", "<>"):
        name = cells.column.label if cells.column else "it"
        raise FormulaError(
            f"{name} holds numbers, but a number in quotes is text; drop the quotes, "
            f"or compare as text with --type '{name}=text'"
        )
    if re.match(numbers.CODE, quoted.value) or (cells.column and cells.column.has_words):
        return as_written
    text, by_value = coerced(cells, "text"), compared(op, cells, coerced(quoted, "number"))
    is_number = by_value.expr.is_not_null() & ~text.expr.str.contains(numbers.CODE)
    return made(pl.when(is_number).then(by_value.expr).otherwise(as_written.expr), "boolean", text)


for _op in _COMPARISONS:
    function(_op, "a, b")(partial(compared, _op))


def truth(x: Typed) -> Typed:
    return cast(x, "boolean") if x.kind in NUMBERS else coerced(x, "boolean")


def _joined(deciding: bool, *operands: Typed) -> Typed:
    """One operand that decides the answer makes the others' faults harmless."""
    tests = list(map(truth, operands))
    expr = (pl.any_horizontal if deciding else pl.all_horizontal)(test.expr for test in tests)
    result = made(expr, "boolean", *tests)
    if result.fault is None:
        return result
    sound = [t.expr if t.fault is None else pl.when(t.fault.is_null()).then(t.expr) for t in tests]
    is_decided = pl.any_horizontal(each.eq_missing(deciding) for each in sound)
    return replace(result, fault=pl.when(~is_decided).then(result.fault))


function("and", "tests...")(partial(_joined, False))
function("or", "tests...")(partial(_joined, True))
function("not", "a")(lambda a: made(~truth(a).expr, "boolean", truth(a)))
function("is null", "a")(is_missing)
function("between", "x, low, high")(
    lambda x, low, high: _joined(False, compared(">=", x, low), compared("<=", x, high))
)


@function("in", "x, choices...")
def _among(x: Typed, *choices: Typed) -> Typed:
    kinds = {
        choice.kind if choice.is_constant and choice.value is not None else None
        for choice in choices
    }
    if kinds == {x.kind} and x.kind in ("text", "integer") and not x.approximate:
        x, first, *_ = unified([x, *choices])
        listed = pl.Series([choice.value for choice in choices], dtype=first.dtype).implode()
        return made(x.expr.is_in(listed), "boolean", x)
    return _joined(True, *(compared("=", x, choice) for choice in choices))


@function("is not distinct from", "a, b")
def _same(a: Typed, b: Typed) -> Typed:
    equal, lacks_a, lacks_b = compared("=", a, b), is_missing(a), is_missing(b)
    return made(
        equal.expr.fill_null(lacks_a.expr & lacks_b.expr), "boolean", equal, lacks_a, lacks_b
    )


function("is distinct from", "a, b")(lambda a, b: made(~_same(a, b).expr, "boolean", _same(a, b)))


def _chosen(tests: Sequence[Typed], values: Sequence[Typed]) -> Typed:
    """The value of the first test that holds, or else the last. Only that one's faults count."""
    converted = unified(_beside_words(values))
    result = converted[0].like(_first(tests, [x.expr for x in converted]), *tests, *converted)
    if result.fault is not None:
        none = pl.lit(None, pl.String)
        fault = none if converted[-1].fault is None else converted[-1].fault
        for test, value in zip(tests[::-1], converted[-2::-1], strict=True):
            own = pl.when(test.expr).then(none if value.fault is None else value.fault)
            fault = pl.coalesce(none if test.fault is None else test.fault, own.otherwise(fault))
        result = replace(result, fault=fault)
    present = [x for x in converted if not x.is_constant] or converted
    result = replace(
        result, zoned=any(x.zoned for x in values), is_days=all(x.is_days for x in present)
    )
    if any(x.approximate for x in converted):
        result = replace(result, approximate=_chosen(tests, list(map(as_double, converted))))
    columns = [x.column for x in values if x.reread and x.column]
    if not columns or result.kind in ("list", "other"):
        return result
    return replace(
        result,
        column=max(columns, key=lambda column: (column.is_code, abs(column.clock))),
        reread=cache(lambda kind: _chosen(tests, [_read_as(x, kind) for x in values])),
    )


def _read_as(x: Typed, reading: str) -> Typed:
    if reading == "text":
        return written(x)
    if reading == "ranked":
        return to_rank(written(x))
    if reading == "nanoseconds":
        return _nanoseconds(x) or constant(0)
    if x.kind == "text" and not x.reread:
        return cast(replace(x, is_constant=False), CASTS.get(reading, reading))
    return coerced(x, reading.replace("date", "moment"))


def _first(tests: Sequence[Typed], values: Sequence[pl.Expr]) -> pl.Expr:
    chain: Any = pl
    for test, value in zip(tests, values, strict=False):
        chain = chain.when(test.expr).then(value)
    return chain.otherwise(values[-1]) if tests else values[-1]


@function("case", "parts...")
def _case(*parts: Typed) -> Typed:
    return _chosen(list(map(truth, parts[:-1:2])), [*parts[1::2], parts[-1]])


function("if", "test, then, otherwise", "`then` where the test is true")(_case)


@function("coalesce, ifnull", "x, others...", "the first that is not missing")
def _coalesce(*values: Typed) -> Typed:
    return _chosen(
        [made(~is_missing(x).expr, "boolean", is_missing(x)) for x in values[:-1]], values
    )


@function("nullif", "x, y", "`x`, but missing where it equals `y`")
def _nullif(x: Typed, y: Typed) -> Typed:
    return _chosen([compared("=", x, y)], [constant(None), x])


def _extreme(op: str, *values: Typed) -> Typed:
    if _is_clock(values):
        keys = [by_the_clock(x) for x in values]
        best = _extreme(op, *keys)
        return _chosen([compared("=", key, best) for key in keys[:-1]], values)
    values = tuple(
        unified([to_rank(x) for x in values] if all(x.kind == "text" for x in values) else values)
    )
    if values[0].kind in ("list", "other", "json"):
        raise FormulaError(f"{values[0].noun} values have no order")
    exprs = [x.expr for x in values]
    if values[0].kind == "double":  # in SQL, NaN is the largest
        is_nan = pl.any_horizontal(each.is_nan() for each in exprs)
        if op == ">":
            return values[0].like(
                pl.when(is_nan).then(float("nan")).otherwise(pl.max_horizontal(exprs)), *values
            )
    return values[0].like((pl.max_horizontal if op == ">" else pl.min_horizontal)(exprs), *values)


function("greatest", "x, others...", "the largest that is not missing")(partial(_extreme, ">"))
function("least", "x, others...", "the smallest that is not missing")(partial(_extreme, "<"))
function("cast", "x, type: quoted")(cast)
function("try", "x", "`x`, but missing where the record would be bad")(forgiven)


@function("try_cast", "x, type: quoted")
def _try_cast(x: Typed, to: str) -> Typed:
    try:
        return forgiven(cast(x, to))
    except FormulaError:
        if not x.is_quoted:
            raise
        return cast(constant(None), to)


@function("typeof", "x", "the name of its type")
def _typeof(x: Typed) -> Typed:
    def name(x: Typed) -> str:
        names = {"integer": "bigint", "fixed": "decimal", "text": "varchar", "months": "interval"}
        return name(x.item) + "[]" if x.item else names.get(x.kind, x.kind).upper()

    return constant(name(x)).chosen(x)
