"""A formula as a tree, which needs no parser to be read again."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from mrpatterns.errors import UsageError, suggestion
from mrpatterns.formats.names import fold
from mrpatterns.formats.types.claims import Claim
from mrpatterns.formats.types.columns import ColumnType

NOT_PER_RECORD = "a value may depend only on its own record: no aggregates, windows or random()"
# A fault is a message behind one of the first two marks. The third stands for the formula in it.
SKIPPABLE, FATAL, FORMULA = "S", "F", "\x1f"

# Recognised so that they can be told from a misspelling, and refused where they do not belong.
AGGREGATES = {
    *("count", "count_if", "countif", "sum", "min", "max", "avg", "mean", "median", "mode"),
    *("stddev", "stddev_samp", "stddev_pop", "stdev", "stdev_samp", "var", "variance", "var_samp"),
    *("var_pop", "corr", "covar", "covar_samp", "covar_pop", "quantile", "quantile_cont"),
    *("quantile_disc", "percentile_cont", "percentile_disc", "approx_quantile", "first", "last"),
    *("approx_count_distinct", "any_value", "arg_min", "arg_max", "min_by", "max_by", "list"),
    *("array_agg", "string_agg", "listagg", "group_concat", "bool_and", "bool_or", "product"),
    *("filter", "distinct", "order by"),
}
WINDOWS = {
    *("over", "row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile", "lag"),
    *("lead", "first_value", "last_value", "nth_value"),
}


class FormulaError(UsageError):
    """What is wrong with a part of a formula. `part` is the smallest part that is at fault."""

    part: "Node | None" = None


@dataclass(frozen=True)
class Column:
    """What the launch knows of a column that a formula names."""

    name: str  # as the layout knows it
    label: str  # as a message shows it
    type: ColumnType
    dtype: pl.DataType  # of its cells: text, unless the format has types of its own
    item_type: ColumnType | None = None  # if it holds lists
    is_code: bool = False  # digits of one width, some with leading zeros
    has_words: bool = False  # some cells in the sample are neither numbers nor dates
    clock: int = 0  # 1 if it holds times with no date; -1 if 4:13 there could mean two things
    claims: tuple[Claim, ...] = ()  # that ranking its text rests on
    zoned: bool = False  # its times had a zone, and were brought to UTC


@dataclass(frozen=True, eq=False)
class Node:
    """`op` is a function or an operator, or else one of these, which have a `value`:

    literal (a Python value), name (its dotted parts), column (a `Column`, once the name is bound),
    lambda and variable (the variable's name), and polars (a call that SQL has no word for).
    """

    op: str
    args: tuple["Node", ...] = ()
    value: Any = None

    def walk(self) -> Iterator["Node"]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    def __str__(self) -> str:
        args = [f"({arg})" if arg.is_infix and self.is_infix else str(arg) for arg in self.args]
        match self.op:
            case "literal" if isinstance(self.value, str):
                return "'" + self.value.replace("'", "''") + "'"
            case "literal":
                return "null" if self.value is None else str(self.value).lower()
            case "name" | "column" | "variable":
                return (
                    ".".join(self.value)
                    if self.op == "name"
                    else getattr(self.value, "label", str(self.value))
                )
            case "cast" | "try_cast":
                return f"{self.op}({args[0]} as {self.args[1].value})"
            case "case":
                pairs = "".join(
                    f" when {a} then {b}" for a, b in zip(args[::2], args[1::2], strict=False)
                )
                return f"case{pairs} else {args[-1]} end"
            case "[]":
                return f"{args[0]}[{args[1]}]"
            case "*" if not args:
                return "*"
            case "distinct" | "desc":
                return f"distinct {', '.join(args)}" if self.op == "distinct" else f"{args[0]} desc"
            case "order by":
                return f"{args[0]} order by {', '.join(args[1:])}"
            case "filter" if len(args) == 2:
                return f"{args[0]} filter (where {args[1]})"
            case "list_value":
                return f"[{', '.join(args)}]"
            case "lambda":
                return f"{self.value} -> {args[0]}"
        if self.is_infix:
            return f" {self.op} ".join(args)
        return f"{self.value['name'] if self.op == 'polars' else self.op}({', '.join(args)})"

    @property
    def is_infix(self) -> bool:
        is_word = self.op[0].isalpha() and self.op not in ("and", "or", "like", "ilike")
        return len(self.args) >= 2 and not is_word and self.op != "[]"


def literal(value: Any) -> Node:
    return Node("literal", value=value)


def path_in(node: Node) -> list[str | int] | None:
    """The steps of `a.b[1].c`; None for anything that is not such a path."""
    if node.op == "name":
        return list(node.value)
    if node.op != "[]" or (start := path_in(node.args[0])) is None:
        return None
    step, sign = (node.args[1].args[0], -1) if node.args[1].op == "negate" else (node.args[1], 1)
    if step.op == "literal" and type(step.value) is int and step.value:
        return [*start, sign * step.value]
    return (
        [*start, step.value]
        if step.op == "literal" and isinstance(step.value, str) and sign > 0
        else None
    )


@dataclass(frozen=True)
class Star:
    """`*` or `object.*` in --select, with what it is to leave out, replace and rename."""

    of: Node | None
    exclude: list[str]
    replace: dict[str, Node]
    rename: dict[str, str]

    def applied_to(self, columns: dict[str, str]) -> Iterator[tuple[str, str | Node]]:
        """Each result column's label, with its column or its formula. `columns` are by label."""

        def own(name: str) -> str:
            alike = [label for label in columns if fold(label) == fold(name)]
            if not alike and columns:
                raise UsageError(f"* has no column {name!r}.{suggestion(name, columns)}")
            return name if name in columns or not alike else alike[0]

        left_out = set(map(own, self.exclude))
        replaced = {own(name): formula for name, formula in self.replace.items()}
        renamed = {own(name): new for name, new in self.rename.items()}
        if columns and left_out == set(columns):
            raise UsageError("* exclude leaves no column")
        for label, column in columns.items():
            if label not in left_out:
                yield renamed.get(label, label), replaced.get(label, column)
