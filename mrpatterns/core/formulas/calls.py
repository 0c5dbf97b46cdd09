"""The aggregates and windows within a formula, which a pattern works out before the rest of it."""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace

from mrpatterns.core.formulas.tree import FormulaError, Node, literal
from mrpatterns.core.formulas.wording import tree_of


@dataclass(frozen=True)
class Call:
    """`function([distinct] args [order by ...]) [filter (where ...)] [over (...)]`."""

    text: str
    function: str
    args: tuple[Node, ...]  # none for `*`
    distinct: bool = False
    order: tuple[tuple[Node, bool], ...] = ()  # each key, and whether it descends
    where: Node | None = None
    frame: tuple[int | None, int | None] | None = None  # rows before and after; None is all

    @classmethod
    def of(cls, node: Node) -> "Call":
        if node.op == "over":
            inner = cls.of(node.args[0])
            return replace(
                inner, text=f"{inner.text} over ({_frame_text(*node.value)})", frame=node.value
            )
        if node.op == "filter" and len(node.args) == 2:
            return replace(cls.of(node.args[0]), text=str(node), where=node.args[1])
        args, keys = [arg for arg in node.args if arg.op != "*" or arg.args], []
        if args and args[-1].op == "order by":
            args[-1], *keys = args[-1].args
        if distinct := bool(args) and args[0].op == "distinct":
            args[:1] = args[0].args
        order = tuple((key.args[0], True) if key.op == "desc" else (key, False) for key in keys)
        return cls(str(node), node.op, tuple(args), distinct, order)

    def filtered(self, value: Node) -> Node:
        """`value`, but missing for the records that the call's filter leaves out."""
        return Node("case", (self.where, value, literal(None))) if self.where else value

    def expect(self, least: int, most: int, usage: str) -> None:
        if not least <= len(self.args) <= most:
            raise FormulaError(f"cannot use {self.text}: it is written {usage}")

    def constant(self, place: int, kinds: tuple[type, ...], what: str) -> object:
        node = self.args[place]
        if node.op != "literal" or type(node.value) not in kinds:
            raise FormulaError(f"cannot use {self.text}: {node} must be {what}")
        return node.value


def _frame_text(before: int | None, after: int | None) -> str:
    start, end = ("unbounded" if rows is None else rows for rows in (before, after))
    return "" if before is after is None else f"rows between {start} preceding and {end} following"


def parsed(text: str) -> Node:
    """The tree of some SQL, with the SQL itself in any error."""
    try:
        return tree_of(text)
    except FormulaError as error:
        raise FormulaError(f"cannot use {text}: {error}") from None


def named(column: str) -> Node:
    return Node("name", value=(column,))


def rewritten(node: Node, change: Callable[[Node], Node | None]) -> Node:
    """The tree, with each outermost part that `change` gives something for replaced by that."""
    return change(node) or replace(node, args=tuple(rewritten(arg, change) for arg in node.args))


def call_at(node: Node, functions: Container[str]) -> Call | None:
    """The call, if `node` is one of these functions."""
    return Call.of(node) if node.op in functions or node.op in ("over", "filter") else None
