"""Binding a tree's names to columns, and refusing what does not depend on one record alone."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

from mrpatterns.core.formulas.functions.dates import NOW
from mrpatterns.core.formulas.table import FUNCTIONS, UNREPEATABLE
from mrpatterns.core.formulas.tree import (
    AGGREGATES,
    NOT_PER_RECORD,
    WINDOWS,
    Column,
    FormulaError,
    Node,
    literal,
    path_in,
)
from mrpatterns.errors import suggestion

Step = str | int  # a field's name, or an element's place
# The column at the start of a path, and how many of the path's steps lead to it.
Finder = Callable[[Sequence[Step]], tuple[Column, int]]


def bound(node: Node, find: Finder, now: datetime) -> Node:
    if path := path_in(node):
        column, used = find(path)
        node = Node("column", value=column)
        for step in path[used:]:
            node = Node("[]", (node, literal(step)))
        return node
    if node.op in NOW and not node.args:
        moment = Node("cast", (literal(f"{now:%F %T.%f}"), literal("timestamp")))
        return Node("cast", (moment, literal(NOW[node.op])))
    if node.op in AGGREGATES | WINDOWS | UNREPEATABLE or (node.op == "*" and not node.args):
        raise FormulaError(NOT_PER_RECORD)
    if node.op not in (*FUNCTIONS, "literal", "column", "lambda", "variable", "polars"):
        named = [name for name, function in FUNCTIONS.items() if function.about]
        raise FormulaError(f"unsupported function {node.op!r}.{suggestion(node.op, named)}")
    return replace(node, args=tuple(bound(arg, find, now) for arg in node.args))
