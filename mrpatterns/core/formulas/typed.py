"""A part of a formula, with its type and the Polars expression that computes it."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import polars as pl

from mrpatterns.core.formulas.tree import FORMULA, SKIPPABLE, Column

# A `fixed` is an exact decimal such as 0.1, held as an integer. `months` is an interval that has
# some. `json` is the text of an object, and `other` any dtype that SQL has no functions for.
DTYPES: dict[str, pl.DataType] = {
    **{"null": pl.Null(), "boolean": pl.Boolean(), "integer": pl.Int64(), "double": pl.Float64()},
    **{"text": pl.String(), "json": pl.String(), "date": pl.Date(), "time": pl.Time()},
    **{"timestamp": pl.Datetime("us"), "interval": pl.Duration("us"), "months": pl.Duration("us")},
}
NUMBERS = ("integer", "fixed", "double")
MOMENTS = ("date", "timestamp")
_NOUNS = {"boolean": "true or false", "months": "interval", "json": "nested", "other": "nested"}
LIMIT = 2**127 - 1  # of an integer's size


@dataclass(frozen=True, eq=False)
class Typed:
    """No expression raises. Where a record has no value, `fault` has the message that says why,
    so that a `case` or an `and` which does not need that value can drop its fault.
    """

    expr: pl.Expr
    kind: str
    fault: pl.Expr | None = None
    bound: int = 0  # of an integer or a fixed: no value of `expr` is larger
    scale: int = 0  # of a fixed: its digits after the point
    item: "Typed | None" = None  # of a list: its elements, as `pl.element()`
    months: pl.Expr | None = None
    other: pl.DataType | None = None
    is_constant: bool = False
    value: Any = None  # of a constant
    # A column's cells, quoted text, or a choice among those can also be read as another kind:
    reread: Callable[[str], "Typed"] | None = None
    column: Column | None = None  # whose cells they are
    approximate: "Typed | None" = None  # a double, for an integer that may pass `LIMIT`
    zoned: bool = False  # a timestamp that is known to be in UTC
    is_days: bool = False  # an integer that is one date less another
    # Where an integer was treated unlike a double, or a date unlike a timestamp. That is a guess
    # from the sample, so a record that would change one of these must stop the job.
    choices: tuple[str, ...] = ()

    @property
    def dtype(self) -> pl.DataType:
        if self.kind in ("integer", "fixed"):
            return pl.Int64() if self.bound < 2**63 else pl.Int128()
        return pl.List(self.item.dtype) if self.item else self.other or DTYPES[self.kind]

    @property
    def noun(self) -> str:
        return "number" if self.kind in NUMBERS else _NOUNS.get(self.kind, self.kind)

    @property
    def is_quoted(self) -> bool:
        return self.kind == "text" and self.is_constant

    def like(self, expr: pl.Expr, *sources: "Typed") -> "Typed":
        """Another value of this type, made from `sources`."""
        kept = ("bound", "scale", "item", "other", "zoned", "is_days")
        return made(expr, self.kind, *sources, **{name: getattr(self, name) for name in kept})

    def failing(self, condition: pl.Expr, cause: str, how: str = SKIPPABLE) -> "Typed":
        """With no value where `condition` holds. `cause` follows the formula in the message."""
        fault = pl.when(condition).then(pl.lit(f"{how}{FORMULA} {cause}"))
        expr = pl.when(condition).then(None).otherwise(self.expr)
        return replace(self, expr=shared(expr), fault=first_fault([self.fault, fault]))

    def chosen(self, by: "Typed") -> "Typed":
        return replace(self, choices=(*self.choices, by.kind))


# The parts of the formula being lowered that are worked out first, as columns of their own.
PARTS: ContextVar[dict[str, pl.Expr]] = ContextVar("parts")


def shared(expr: pl.Expr) -> pl.Expr:
    """A large expression as such a column. Many functions use an argument several times, so a
    formula would otherwise double in size with each level.
    """
    if len(expr.meta.root_names()) <= 8:
        return expr
    parts = PARTS.get()
    parts[name := f"part {len(parts)}"] = expr
    return pl.col(name)


def first_fault(faults: Iterable[pl.Expr | None]) -> pl.Expr | None:
    present = [fault for fault in faults if fault is not None]
    return shared(pl.coalesce(present)) if len(present) > 1 else next(iter(present), None)


def made(expr: pl.Expr, kind: str, *sources: Typed, **more: Any) -> Typed:
    """A value that needs all of `sources`, and so has their faults."""
    choices = tuple(choice for source in sources for choice in source.choices)
    return Typed(shared(expr), kind, first_fault(s.fault for s in sources), choices=choices, **more)


def constant(value: Any) -> Typed:
    """A literal of SQL's or of Python's."""
    scale, exact = 0, value
    if isinstance(value, Decimal):
        scale = -int(value.as_tuple().exponent)
        exact = int(str(f"{value:f}").replace(".", ""))
    kinds = {type(None): "null", bool: "boolean", int: "integer", float: "double", str: "text"}
    kind = kinds.get(type(value), "fixed")
    bound = abs(exact) if kind in ("integer", "fixed") else 0
    typed = Typed(pl.lit(None), kind, bound=bound, scale=scale, is_constant=True, value=value)
    return replace(typed, expr=pl.lit(exact, typed.dtype))


def of_dtype(expr: pl.Expr, dtype: Any, *sources: Typed, bits: int | None = None) -> Typed:
    """A value that Polars has typed. An integer is known to fit in `bits`, or else in its dtype."""
    if dtype.is_integer():
        bits = bits or int("".join(filter(str.isdigit, str(dtype)))) + dtype.is_unsigned_integer()
        typed = made(expr, "integer", *sources, bound=min(2 ** (bits - 1), LIMIT))
    elif isinstance(dtype, pl.List):
        typed = made(expr, "list", *sources, item=of_dtype(pl.element(), dtype.inner, bits=bits))
    else:
        kinds = (kind for kind, known in DTYPES.items() if known == dtype)
        kind = "double" if dtype.is_float() else next(kinds, "other")
        typed = made(expr, kind, *sources, other=dtype if kind == "other" else None)
    if typed.item:
        typed = replace(typed, item=replace(typed.item, expr=pl.element()))
    return typed if typed.dtype == dtype else replace(typed, expr=expr.cast(typed.dtype))


def for_each_row(expr: pl.Expr, beside: pl.Expr) -> pl.Expr:
    """A constant as a full column. Polars divides by a constant through its reciprocal, so that
    301 / 100 is 3.0100000000000002, and some of its functions want a column to start from.
    """
    names = beside.meta.root_names()
    never = (pl.col(names[0]) if names else beside).is_null().cast(pl.UInt8) > 1
    return pl.when(never).then(None).otherwise(expr)


def divided(a: pl.Expr, b: pl.Expr) -> pl.Expr:
    return a / divisor(a, b)


def divisor(a: pl.Expr, b: pl.Expr) -> pl.Expr:
    """`b`, a double, in a form that Polars divides `a` by exactly."""
    if b.meta.root_names():
        return b
    names = a.meta.root_names()
    return b * ((pl.col(names[0]) if names else a).is_null().cast(pl.Float64) * 0 + 1)
