"""The one table of functions, from which docs/functions.md is made."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import polars as pl

from mrpatterns.core.formulas.conversions import coerced
from mrpatterns.core.formulas.tree import FormulaError
from mrpatterns.core.formulas.typed import DTYPES, Typed, for_each_row, made

Lowering = TypeVar("Lowering", bound=Callable[..., Any])

UNREPEATABLE = {"random", "rand", "uuid", "unnest", "any", "all", "some"}


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str  # what `coerced` takes, or "quoted" or "whole" for constant text or integers
    repeats: str  # "?" if it is optional, and "..." if there may be any number


@dataclass(frozen=True)
class Function:
    names: Sequence[str]
    parameters: Sequence[Parameter]
    gives: str | None
    about: str
    lower: Callable[..., Any]
    python: bool
    module: str  # where it is defined, which is its section of the reference page

    @property
    def usage(self) -> str:
        return f"{self.names[0]}({', '.join(p.name + p.repeats for p in self.parameters)})"

    def parameters_for(self, count: int) -> list[Parameter]:
        parameters = list(self.parameters)
        if parameters and parameters[-1].repeats == "...":
            parameters += parameters[-1:] * count
        if not sum(not p.repeats for p in self.parameters) <= count <= len(parameters):
            raise FormulaError(f"it is written {self.usage}")
        return parameters[:count]

    def __call__(self, args: Sequence[Any]) -> Typed:
        """`args` are what `argument` made of each."""
        if self.gives is None:
            result: Typed = self.lower(*args)
            return result
        sources = [arg for arg in args if isinstance(arg, Typed)]
        exprs = [arg.expr if isinstance(arg, Typed) else arg for arg in args]
        varying = [source.expr for source in sources if not source.is_constant]
        if varying and isinstance(args[0], Typed) and args[0].is_constant:
            exprs[0] = for_each_row(exprs[0], varying[0])
        expr = self.lower(*exprs).cast(DTYPES[self.gives])
        return made(expr, self.gives, *sources, bound=2**62 if self.gives == "integer" else 0)


def argument(x: Typed, kind: str) -> Any:
    """`x` as a parameter of that kind gets it."""
    if kind in ("quoted", "whole"):
        wanted = "text" if kind == "quoted" else "integer"
        if not x.is_constant or x.kind != wanted or x.value is None:
            raise FormulaError(
                f"it must be a constant {'in quotes' if kind == 'quoted' else 'integer'}"
            )
        return x.value
    if kind == "count":  # a position or a length, for which 31 bits are plenty
        x = coerced(x, "integer")
        expr = x.expr if x.bound < 2**31 else x.expr.clip(1 - 2**31, 2**31 - 1).cast(pl.Int64)
        return made(
            expr, "integer", x, bound=min(x.bound, 2**31), is_constant=x.is_constant, value=x.value
        )
    return x if kind == "lambda" else coerced(x, kind)


FUNCTIONS: dict[str, Function] = {}


def function(
    names: str, signature: str, about: str = "", python: bool = False
) -> Callable[[Lowering], Lowering]:
    """Add a function under each of `names`. One with no `about` is an operator.

    `signature` is like "s: text, n?: count -> text". With a type after `->`, the function works on
    Polars expressions; without, on `Typed` values. `python` says that it loops in Python.
    """
    listed, _, gives = signature.partition("->")
    parameters = []
    for name, _, kind in (
        each.strip().partition(": ") for each in listed.split(",") if each.strip()
    ):
        bare = name.rstrip("?.")
        parameters.append(Parameter(bare, kind or "any", name.removeprefix(bare)))

    module = sys._getframe(1).f_globals["__name__"]

    def add(lower: Lowering) -> Lowering:
        entry = Function(
            names.split(", "), parameters, gives.strip() or None, about, lower, python, module
        )
        FUNCTIONS.update(dict.fromkeys(entry.names, entry))
        return lower

    return add
