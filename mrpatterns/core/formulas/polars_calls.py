"""A Polars expression from Python as a tree, so that it gets SQL's typed columns, exact division
and integers that never wrap. Its other calls keep Polars' own meaning.

Polars cannot replace a part of an expression, so this works on the expression's JSON.
"""

import io
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Protocol

import polars as pl

from mrpatterns.core.formulas.conversions import coerced, plain, resized, unified
from mrpatterns.core.formulas.functions import numbers
from mrpatterns.core.formulas.table import FUNCTIONS
from mrpatterns.core.formulas.tree import NOT_PER_RECORD, FormulaError, Node
from mrpatterns.core.formulas.typed import (
    NUMBERS,
    Typed,
    constant,
    divided,
    divisor,
    made,
    of_dtype,
)

_ARITHMETIC = {"Plus": "+", "Minus": "-", "Multiply": "*", "TrueDivide": "/"}
# These mean in Polars what they mean in SQL, as long as SQL has the types.
_AS_IN_SQL = {
    **{"Eq": "=", "NotEq": "<>", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="},
    **{"Ternary": "case", "FillNull": "coalesce", "Coalesce": "coalesce", "IsNull": "is null"},
    **{"EqValidity": "is not distinct from", "NotEqValidity": "is distinct from"},
    **{"MaxHorizontal": "greatest", "MinHorizontal": "least"},
}
_PLACES = {
    "BinaryExpr": ("left", "right"),
    "Ternary": ("predicate", "truthy", "falsy"),
    "Cast": ("expr",),
    "Eval": ("expr",),
    "StructEval": ("expr",),
}
_NEEDS = {"StringExpr": "text", "TemporalExpr": "moment", "Abs": "number", "Negate": "number"}


class Inputs(Protocol):
    @property
    def blank(self) -> pl.LazyFrame: ...


def tree_of(expression: pl.Expr) -> Node:
    return _node(_as_json(expression))


def _as_json(expression: pl.Expr) -> Any:
    return json.loads(expression.meta.serialize(format="json"))


def _from_json(whole: Any) -> pl.Expr:
    return pl.Expr.deserialize(io.StringIO(json.dumps(whole)), format="json")


def _node(whole: Any) -> Node:
    kind, body = next(iter(whole.items())) if isinstance(whole, dict) else (whole, None)
    body = body or {}
    if kind == "Column":
        return Node("name", value=(body,))
    if kind == "Alias":
        return _node(body[0])
    if kind in ("KeepName", "RenameAlias"):
        return _node(body.get("expr", body))
    if kind in ("Function", "AnonymousFunction"):
        parts = body["input"]
    elif kind in _PLACES or kind == "Literal":
        parts = [body[place] for place in _PLACES.get(kind, ())]
    else:  # an aggregate, a window, a sort, a selector
        raise FormulaError(NOT_PER_RECORD)
    name = body.get("op") or (body["function"] if kind == "Function" else kind)
    family = next(iter(name)) if isinstance(name, dict) else name
    detail = name[family] if isinstance(name, dict) else None
    name = (
        next(iter(detail))
        if isinstance(detail, dict) and family == "Boolean"
        else detail
        if family == "Boolean"
        else family
    )
    call = {"kind": kind, "body": body, "name": name, "detail": detail}
    return Node("polars", tuple(map(_node, parts)), call)


def lowered(call: dict[str, Any], args: Sequence[Typed], inputs: Inputs) -> Typed:
    name, kinds = call["name"], {x.kind for x in args}
    if name == "Literal":
        return _literal(_from_json({"Literal": call["body"]}))
    if name in ("And", "Or") and kinds <= {"boolean", "text"}:
        return FUNCTIONS[name.lower()](args)
    if name == "StructExpr" and kinds == {"json"} and "FieldByName" in call["detail"]:
        return FUNCTIONS["[]"]([args[0], constant(call["detail"]["FieldByName"])])
    if name == "IsNotNull":
        return FUNCTIONS["not"]([FUNCTIONS["is null"](args)])
    if name in _AS_IN_SQL and not kinds & {"other", "list"}:
        return FUNCTIONS[_AS_IN_SQL[name]](args)
    if name == "IsBetween":
        closed = call["detail"]["IsBetween"]["closed"]
        above = FUNCTIONS[">=" if closed in ("Both", "Left") else ">"](args[:2])
        below = FUNCTIONS["<=" if closed in ("Both", "Right") else "<"](args[::2])
        if "other" not in kinds:
            return FUNCTIONS["and"]([above, below])
    joins_text = name == "Plus" and (kinds == {"text"} or any(map(_is_words, args)))
    if joins_text:
        args = [coerced(x, "text") for x in args]
    elif kinds <= {*NUMBERS, "text"} and (found := _arithmetic(call, args)):
        return found
    return _as_polars_has_it(call, args, inputs)


def _is_words(x: Typed) -> bool:
    return x.kind == "text" and (x.column is None or x.column.has_words)


def _literal(expr: pl.Expr) -> Typed:
    values = pl.select(expr).to_series()
    if len(values) != 1:  # a series, as `is_in` and `replace` take
        return Typed(expr, "other", other=values.dtype)
    if values.dtype.is_integer() or values.dtype in (pl.Float64, pl.String, pl.Boolean, pl.Null):
        return constant(values.item())
    return of_dtype(expr, values.dtype)


def _arithmetic(call: dict[str, Any], args: Sequence[Typed]) -> Typed | None:
    name = call["name"]
    if name in _ARITHMETIC:
        return numbers.arithmetic(_ARITHMETIC[name], *args)
    if name in ("Negate", "Abs") or call["detail"] == "Generic":
        lower = {"Negate": numbers.negated, "Abs": numbers.absolute, "Pow": numbers.power}[name]
        return lower(*(coerced(x, "number") for x in args))  # type: ignore[operator,no-any-return]
    if name in ("FloorDivide", "Modulus"):
        a, b = unified([coerced(x, "number") for x in args])
        if a.kind == "double":
            floored = divided(a.expr, b.expr).floor()
            return made(
                floored if name == "FloorDivide" else a.expr - floored * divisor(a.expr, b.expr),
                "double",
                a,
                b,
            )
        return a.like(a.expr // b.expr if name == "FloorDivide" else a.expr % b.expr, a, b)
    return None


def _readings(name: str, args: Sequence[Typed]) -> Iterator[list[Typed]]:
    """The arguments as the call most likely needs them; then with columns as text or numbers."""
    first = _NEEDS.get(name, "any")
    if name == "SumHorizontal" and all(x.kind == "integer" for x in args):
        args = [resized(x, sum(each.bound for each in args)) for x in args]
    for kind in dict.fromkeys([first, "any", "text", "number"]):
        with suppress(FormulaError):
            yield [
                plain(coerced(x, kind) if x.reread and (kind != first or not place) else x)
                for place, x in enumerate(args)
            ]


def _as_polars_has_it(call: dict[str, Any], args: Sequence[Typed], inputs: Inputs) -> Typed:
    kind, body, failure = call["kind"], call["body"], None
    if kind == "Cast" and body["dtype"] == {"Literal": "String"} and args[0].reread:
        return coerced(args[0], "text")
    if kind == "Eval" and args[0].item:
        body = body | {"evaluation": _as_json(_of_elements(body["evaluation"], args[0].item))}
    originals = body["input"] if "input" in body else [body[place] for place in _PLACES[kind]]
    for given in _readings(call["name"], args):
        # A literal stays as it was written, since Polars fits its dtype to its neighbours'.
        parts = [
            old if "Literal" in old else _named_as(old, x.expr)
            for old, x in zip(originals, given, strict=True)
        ]
        filled = (
            {"input": parts} if "input" in body else dict(zip(_PLACES[kind], parts, strict=True))
        )
        expr = _from_json({kind: body | filled})
        try:
            dtype = inputs.blank.select(expr).collect_schema().dtypes()[0]
            if kind != "AnonymousFunction":
                dtype = inputs.blank.clear().select(expr).collect().dtypes[0]
        except pl.exceptions.PolarsError as error:
            failure = failure or error
            continue
        if expr.meta.root_names() and not (
            expr.meta.is_row_separable(schema=inputs.blank.collect_schema())
            and expr.meta.is_length_preserving(schema=inputs.blank.collect_schema())
        ):
            raise FormulaError(NOT_PER_RECORD)
        return of_dtype(expr, dtype, *given)
    raise failure or FormulaError("its arguments are of the wrong types")


def _named_as(original: Any, expr: pl.Expr) -> Any:
    """A struct takes its fields' names from its parts."""
    name = _from_json(original).meta.output_name(raise_if_undetermined=False)
    return _as_json(expr.alias(name) if name else expr)


def _of_elements(whole: Any, item: Typed) -> pl.Expr:
    """The arithmetic within `list.eval`, as far as it is of the element and of literals."""

    def typed(part: Any) -> Typed | None:
        if part == "Element" or "Literal" in part:
            return item if part == "Element" else _literal(_from_json(part))
        body = part.get("BinaryExpr", {}) if isinstance(part, dict) else {}
        a, b = (
            (typed(body[side]) for side in ("left", "right"))
            if body.get("op") in _ARITHMETIC
            else (None, None)
        )
        return (
            numbers.arithmetic(_ARITHMETIC[body["op"]], a, b)
            if a and b and {a.kind, b.kind} <= {*NUMBERS}
            else None
        )

    def rewritten(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(rewritten, part))
        if not isinstance(part, dict) or "Eval" in part or "Literal" in part:
            return part
        found = typed(part) if "BinaryExpr" in part else None
        return (
            _as_json(found.expr)
            if found
            else {key: rewritten(value) for key, value in part.items()}
        )

    return _from_json(rewritten(whole))
