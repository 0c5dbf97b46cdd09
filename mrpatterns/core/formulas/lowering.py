"""Giving each node of a bound tree its type, and its Polars expression."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from mrpatterns.core.formulas import polars_calls
from mrpatterns.core.formulas.table import FUNCTIONS, argument
from mrpatterns.core.formulas.tree import Column, FormulaError, Node
from mrpatterns.core.formulas.typed import Typed, constant, of_dtype
from mrpatterns.formats.types.items import parse_as

FAULT = " fault"  # ends the name of the input that says why another has no value


class Reading(NamedTuple):
    """An input of the expression: a column's cells as "text", "list of date" and so on."""

    column: Column
    kind: str


class Shape(NamedTuple):
    """What one batch's values of a reading are like. They change the expression, not its value."""

    dtype: pl.DataType
    bits: int = 32  # that hold each integer
    has_faults: bool = False


class Lowering:
    """One lowering of a tree, for the `shapes` that differ from what the sample showed."""

    def __init__(self, shapes: Mapping[str, Shape]) -> None:
        self._given = shapes
        self.readings: dict[str, Reading] = {}
        self.shapes: dict[str, Shape] = {}
        self.parts: dict[str, pl.Expr] = {}

    @property
    def blank(self) -> pl.LazyFrame:
        """A row of missing values, with every input and part so far."""
        schema = {name: shape.dtype for name, shape in self.shapes.items()}
        schema |= {name + FAULT: pl.String() for name in schema}
        return with_parts(pl.DataFrame(schema=schema).clear(1).lazy(), self.parts)

    def needed_for(self, exprs: Iterable[pl.Expr]) -> tuple[dict[str, Shape], dict[str, pl.Expr]]:
        """The inputs and the parts that these expressions use."""
        used = {name for expr in exprs for name in expr.meta.root_names()}
        for name in reversed(self.parts):
            used.update(self.parts[name].meta.root_names() if name in used else ())
        shapes = {n: shape for n, shape in self.shapes.items() if {n, n + FAULT} & used}
        return shapes, {name: part for name, part in self.parts.items() if name in used}

    def lower(self, node: Node, variables: Mapping[str, Typed] | None = None) -> Typed:
        variables = variables or {}
        match node.op:
            case "literal":
                return constant(node.value)
            case "column":
                column: Column = node.value
                return self._read(
                    column,
                    f"list of {column.item_type.kind}" if column.item_type else column.type.kind,
                )
            case "variable":
                return variables[node.value]
            case "lambda":
                return Typed(
                    pl.lit(None),
                    "lambda",
                    value=lambda x: self.lower(node.args[0], {node.value: x}),
                )
        args = [self.lower(arg, variables) for arg in node.args]
        with blaming(node):
            if node.op == "polars":
                result = polars_calls.lowered(node.value, args, self)
            else:
                function = FUNCTIONS[node.op]
                parameters, given = function.parameters_for(len(args)), []
                for part, arg, parameter in zip(node.args, args, parameters, strict=True):
                    with blaming(part):
                        given.append(argument(arg, parameter.kind))
                result = function(given)
            if result.value is None and args and all(arg.is_constant for arg in args):
                return _folded(result)
            return result

    def _read(self, column: Column, kind: str) -> Typed:
        name = f"{kind} {column.name}."
        if name not in self.shapes:
            usual = parse_as(column, kind, pl.Series([], dtype=column.dtype)).values.dtype
            self.readings[name] = Reading(column, kind)
            self.shapes[name] = self._given.get(name, Shape(usual))
        dtype, bits, has_faults = self.shapes[name]
        typed = of_dtype(pl.col(name), dtype, bits=bits)
        if isinstance(dtype, pl.Decimal):
            digits, bound = pl.col(name).to_physical(), 10 ** (dtype.precision or 38)
            typed = Typed(
                digits, "fixed" if dtype.scale else "integer", bound=bound, scale=dtype.scale
            )
            typed = replace(typed, expr=digits.cast(typed.dtype))
        if kind == "nested" and dtype == pl.String:
            typed = replace(typed, kind="json")
        elif kind == "list of nested" and typed.item and typed.item.kind == "text":
            typed = replace(typed, item=replace(typed.item, kind="json"))
        fault = pl.col(name + FAULT) if has_faults else None
        zoned = column.zoned and typed.kind == "timestamp"
        return replace(
            typed, fault=fault, zoned=zoned, column=column, reread=partial(self._read, column)
        )


def with_parts(frame: pl.LazyFrame, parts: Mapping[str, pl.Expr]) -> pl.LazyFrame:
    for name, part in parts.items():
        frame = frame.with_columns(part.alias(name))
    return frame


@contextmanager
def blaming(part: Node) -> Iterator[None]:
    """An error that names no smaller part is that of this one."""
    try:
        try:
            yield
        except pl.exceptions.PolarsError as error:
            raise FormulaError(reason(error)) from None
    except FormulaError as error:
        error.part = error.part or part
        raise


def reason(error: Exception) -> str:
    """Polars' message, without its view of the expression."""
    found = re.search(r"(?m)^error: (.*)", str(error))  # of a regex
    return found[1] if found else str(error).strip().splitlines()[0]


def _folded(x: Typed) -> Typed:
    """A value of constants, worked out now, unless it is a fault: that takes a record to show."""
    if x.expr.meta.root_names() or (x.fault is not None and pl.select(x.fault).item()):
        return x
    values = pl.select(x.expr).to_series()
    if x.kind in ("boolean", "integer", "fixed", "double", "text") and values.count():
        value: Any = Decimal(f"{values.item()}e-{x.scale}") if x.kind == "fixed" else values.item()
        return replace(constant(value), choices=x.choices, is_days=x.is_days)
    value = None
    if x.kind in ("interval", "months") and values.count():
        value = (0 if x.months is None else pl.select(x.months).item(), values.to_physical().item())
    expr = pl.lit(values.cast(x.dtype)).first()
    return replace(
        x, expr=expr, fault=None, is_constant=True, value=value, reread=None, approximate=None
    )
