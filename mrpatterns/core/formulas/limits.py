"""The parts of a condition that set a limit on one column, by which row groups can be skipped."""

from collections.abc import Iterator

import polars as pl

from mrpatterns.core.formulas.tree import Column, Node

_ONE_SIDED = {"=": ("<=", ">="), **{op: (op,) for op in ("<", "<=", ">", ">=")}}


def limits_in(condition: Node) -> Iterator[tuple[Column, Node]]:
    """Comparisons of a column with a constant, each of which must hold for `condition` to."""
    if condition.op == "and":
        for part in condition.args:
            yield from limits_in(part)
    if condition.op == "between":
        value, low, high = condition.args
        yield from limits_in(Node("and", (Node(">=", (value, low)), Node("<=", (value, high)))))
    for op in _ONE_SIDED.get(condition.op, ()):
        for own, other in (condition.args, condition.args[::-1]):
            if own.op == "column" and _compares_as_stored(own.value, other):
                yield own.value, Node(op, condition.args)


def _compares_as_stored(column: Column, other: Node) -> bool:
    if any(node.op in ("column", "polars") for node in other.walk()) or column.type.nulls:
        return False
    if column.dtype == pl.String:
        return column.type.kind == "text" and not column.clock and isinstance(other.value, str)
    return column.type.kind == ("date" if column.dtype.is_temporal() else "number")
