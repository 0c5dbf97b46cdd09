"""Arithmetic. Integers get a dtype that holds whatever they can reach, so they never wrap."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from mrpatterns.core.formulas.conversions import (
    TOO_LONG,
    as_double,
    cast,
    coerced,
    resized,
    unified,
)
from mrpatterns.core.formulas.functions import dates
from mrpatterns.core.formulas.table import argument, function
from mrpatterns.core.formulas.tree import FATAL
from mrpatterns.core.formulas.typed import LIMIT, Typed, constant, divided, divisor, made

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}


def _checked(result: Typed, bound: int, approximate: Callable[[], Typed], *sources: Typed) -> Typed:
    """Only where 128 bits may be too few is the same worked out in doubles, to tell."""
    if bound <= LIMIT and not any(source.approximate for source in sources):
        return result
    rough = approximate()
    too_long = (rough.expr.abs() * 10.0**result.scale) >= 1.7e38
    return replace(result.failing(too_long, TOO_LONG, FATAL), approximate=rough)


def arithmetic(op: str, a: Typed, b: Typed) -> Typed:
    if {a.kind, b.kind} & set(dates.KINDS):
        return dates.arithmetic(op, a, b)
    a, b = coerced(a, "number"), coerced(b, "number")
    if op == "/" or "double" in (a.kind, b.kind):
        x, y = coerced(a, "double"), coerced(b, "double")
        return made(OPERATORS.get(op, divided)(x.expr, y.expr), "double", x, y)
    scale = a.scale + b.scale if op == "*" else max(a.scale, b.scale)
    if scale > 30:
        return arithmetic(op, as_double(a), b)
    sizes = [x.bound if op == "*" else x.bound * 10 ** (scale - x.scale) for x in (a, b)]
    bound = max(math.prod(sizes) if op == "*" else sum(sizes), *sizes, 10**scale)
    x, y = (resized(each, bound, None if op == "*" else scale) for each in (a, b))
    kind = "fixed" if "fixed" in (a.kind, b.kind) else "integer"
    exact = made(OPERATORS[op](x.expr, y.expr), kind, x, y, bound=min(bound, LIMIT), scale=scale)
    return _checked(exact, bound, lambda: arithmetic(op, as_double(a), as_double(b)), a, b)


for _op in "+-*/":
    function(_op, "a, b")(partial(arithmetic, _op))


@function("negate", "x")
def negated(x: Typed) -> Typed:
    if x.kind in ("interval", "months"):
        return dates.arithmetic("*", x, constant(-1))
    x = coerced(x, "number")
    return replace(
        x.like(-x.expr if x.kind == "double" else 0 - x.expr, x),
        approximate=x.approximate and negated(x.approximate),
    )


def _dividing(a: Typed, b: Typed, result: Typed) -> Typed:
    return (
        result
        if b.is_constant and b.value
        else result.failing((b.expr == 0) & a.expr.is_not_null(), "divides by zero")
    )


@function("//", "a: number, b: number")
def _quotient(a: Typed, b: Typed) -> Typed:
    if a.kind != "integer" or b.kind != "integer":
        return _dividing(a, b, arithmetic("/", a, b)).chosen(constant(0.0))
    return _whole_quotient(a, b).chosen(a)


@function("div", "a: number, b: number", "the quotient, with its fraction cut off")
def _whole_quotient(a: Typed, b: Typed) -> Typed:
    x, y = unified([a, b])
    if x.kind == "double":
        return cast(_dividing(a, b, arithmetic("/", x, y)), "integer")
    return _dividing(a, b, made(x.expr.truncdiv(y.expr), "integer", x, y, bound=x.bound))


@function("mod, %", "a: number, b: number", "the remainder, with the sign of `a`")
def _remainder(a: Typed, b: Typed) -> Typed:
    x, y = unified([a, b])
    if x.kind != "double":
        return _dividing(a, b, x.like(x.expr - x.expr.truncdiv(y.expr) * y.expr, x, y))
    # Polars' own % rounds on the way, so that 301 % 0.1 is 0.
    both = pl.struct(a=x.expr, b=divisor(x.expr, y.expr))
    return made(both.map_batches(_fmod, pl.Float64, is_elementwise=True), "double", x, y)


def _fmod(both: pl.Series) -> pl.Series:
    import numpy as np

    a, b = both.struct.unnest()
    with np.errstate(all="ignore"):
        return pl.Series(np.fmod(a.to_numpy(), b.to_numpy())).set(a.is_null() | b.is_null(), None)


@function("power, pow", "x: number, y: number", "`x` to the power of `y`, also written `x ^ y`")
def power(x: Typed, y: Typed) -> Typed:
    a, b = coerced(x, "double"), coerced(y, "double")
    rough = made(a.expr.pow(b.expr), "double", a, b)
    if (
        x.kind != "integer"
        or y.kind != "integer"
        or not 0 <= (y.value if y.value is not None else -1) < 128
    ):
        return rough
    bound = max(x.bound**y.value, x.bound, 1)
    wide = resized(x, bound)
    return _checked(wide.like(wide.expr.pow(y.value), wide, y), bound, lambda: rough, x)


@function("abs", "x: number", "without its sign")
def absolute(x: Typed) -> Typed:
    return replace(x.like(x.expr.abs(), x), approximate=x.approximate and absolute(x.approximate))


function("sign", "x: double -> integer", "-1, 0 or 1")(lambda x: x.fill_nan(0).sign())


def _rounded(how: str, x: Typed, digits: Typed | None = None) -> Typed:
    places = 0 if digits is None else argument(digits, "whole")
    if x.kind == "double":
        ways = {
            "round": pl.Expr.round,
            "floor": pl.Expr.floor,
            "ceil": pl.Expr.ceil,
            "trunc": pl.Expr.truncate,
        }
        if places >= 0:
            return made(ways[how](x.expr, *[min(places, 30)] * (places > 0)), "double", x)
        unit = 10.0 ** min(-places, 300)
        return made(ways[how](divided(x.expr, pl.lit(unit))) * unit, "double", x)
    if places >= x.scale:
        return replace(x, reread=None, column=None)
    size = 10 ** min(x.scale - places, 37)
    x = resized(x, x.bound + 2 * size)
    unit_, kept = pl.lit(size, x.dtype), max(places, 0)
    below, rest = x.expr // unit_, x.expr % unit_
    half = pl.lit(size // 2, x.dtype)
    goes_up = {
        "round": (rest > half) | ((rest == half) & (below % 2 == 1)),
        "floor": pl.lit(False),
        "ceil": rest > 0,
        "trunc": (rest > 0) & (below < 0),
    }[how]
    whole = (below + goes_up.cast(x.dtype)) * pl.lit(10 ** min(kept - places, 37), x.dtype)
    return made(whole, x.kind, x, bound=x.bound, scale=kept)


function("round, round_even", "x: number, digits?", "the nearest; a half goes to the even digit")(
    partial(_rounded, "round")
)
function("trunc, truncate", "x: number, digits?", "with its further digits cut off")(
    partial(_rounded, "trunc")
)
function("floor", "x: number", "the whole number at or below")(partial(_rounded, "floor"))
function("ceil, ceiling", "x: number", "the whole number at or above")(partial(_rounded, "ceil"))

for _names, _about, _lower in (
    ("sqrt", "the square root", pl.Expr.sqrt),
    ("cbrt", "the cube root", pl.Expr.cbrt),
    ("exp", "e to the power of `x`", pl.Expr.exp),
    ("ln", "the natural logarithm", pl.Expr.log),
    ("log10", "the logarithm to base 10", lambda x: _by_numpy("log10", x)),
    ("log2", "the logarithm to base 2", lambda x: _by_numpy("log2", x)),
    ("log1p", "`ln(1 + x)`", pl.Expr.log1p),
    ("erf", "the error function", pl.Expr.erf),
    ("erfc", "`1 - erf(x)`", pl.Expr.erfc),
    ("degrees", "from radians", pl.Expr.degrees),
    ("radians", "from degrees", pl.Expr.radians),
):
    function(_names, "x: double -> double", _about)(_lower)


def _by_numpy(name: str, x: pl.Expr) -> pl.Expr:
    """Polars divides one logarithm by another, so that log2(8) may not be 3."""

    def applied(values: pl.Series) -> pl.Series:
        import numpy as np

        with np.errstate(all="ignore"):
            return pl.Series(getattr(np, name)(values.to_numpy())).set(values.is_null(), None)

    return x.map_batches(applied, pl.Float64, is_elementwise=True)


@function(
    "log", "base: double, x?: double -> double", "the logarithm of `x`; `log(x)` is to base 10"
)
def _log(first: pl.Expr, x: pl.Expr | None = None) -> pl.Expr:
    return _by_numpy("log10", first) if x is None else divided(_log(x), _log(first))


function("pi", "-> double", "3.14159...")(lambda: pl.lit(math.pi))
for _name in ("sin", "cos", "tan", "cot"):
    _direct = getattr(pl.Expr, _name)
    function(_name, "x: double -> double", "of radians")(_direct)
    function(f"{_name}d", "x: double -> double", "of degrees")(lambda x, f=_direct: f(x.radians()))
for _name in ("sin", "cos", "tan"):
    _inverse = getattr(pl.Expr, f"arc{_name}")
    function(f"a{_name}", "x: double -> double", "in radians")(_inverse)
    function(f"a{_name}d", "x: double -> double", "in degrees")(
        lambda x, f=_inverse: f(x).degrees()
    )
function("atan2", "y: double, x: double -> double", "the angle of a point, in radians")(pl.arctan2)
function("atan2d", "y: double, x: double -> double", "the same, in degrees")(
    lambda y, x: pl.arctan2(y, x).degrees()
)
function("isnan", "x: double -> boolean", "whether it is NaN, as 0 / 0 is")(pl.Expr.is_nan)
function("isinf", "x: double -> boolean", "whether it is infinite, as 1 / 0 is")(
    pl.Expr.is_infinite
)


def _bitwise(op: Callable[[pl.Expr, pl.Expr], pl.Expr], a: Typed, b: Typed) -> Typed:
    if {a.kind, b.kind} != {"boolean"}:
        a, b = coerced(a, "integer"), coerced(b, "integer")
        a, b = (resized(x, 2 * max(a.bound, b.bound)) for x in (a, b))
    return a.like(op(a.expr, b.expr), a, b)


function("bit_and, bitand, &", "a, b", "the bits that both have")(partial(_bitwise, operator.and_))
function("bit_or, bitor, |", "a, b", "the bits that either has")(partial(_bitwise, operator.or_))
function("xor, bit_xor, bitxor", "a, b", "the bits that only one has")(
    partial(_bitwise, operator.xor)
)
function("bit_not, bitnot", "x: integer", "every bit turned round")(
    lambda x: arithmetic("-", constant(-1), x)
)


@function("bit_count", "x: integer", "how many bits are set; a negative number has 64 bits")
def _bit_count(x: Typed) -> Typed:
    small = x.expr.cast(pl.Int64, strict=False)
    ones = pl.coalesce(small.bitwise_count_ones(), x.expr.bitwise_count_ones())
    return made(ones.cast(pl.Int64), "integer", x, bound=128)
