"""Formulas over aggregates: each aggregate is found once, and the formulas are worked out after."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import polars as pl

from mrpatterns import Aggregator, Flow, Keys, Records, UsageError, measures
from mrpatterns.summarize.aggregates import Aggregate, Inputs, aggregate_for
from mrpatterns.toolkit import AGGREGATES, Node, call_at, fold, free_name, named, parsed, rewritten

LEVEL = "\x1flevel"  # how many keys a subtotal leaves out


class Summary:
    """Give it each formula with `over_groups`, and then work those out on its `table`."""

    def __init__(
        self, records: Records, groups: Keys, approx: bool, own: Mapping[str, Aggregator]
    ) -> None:
        self._records, self._groups, self._approx = records, groups, approx
        self._own = {name.lower(): aggregator for name, aggregator in own.items()}
        self._aggregates: dict[str, Aggregate] = {}  # by their text
        self._inputs = Inputs(records)

    @property
    def _has_own(self) -> bool:
        """A user's aggregator might count a row of missing values."""
        modules = (type(each.aggregator).__module__ for each in self._aggregates.values())
        return not all(module.startswith("mrpatterns.") for module in modules) or any(
            isinstance(each.aggregator, measures.Missing) for each in self._aggregates.values()
        )

    def selected(self, value: Any) -> tuple[str, Node]:
        """A result column's name and formula, from SQL or a pair of a value and an aggregator."""
        label, what = (
            value if isinstance(value := self._records.named(value), tuple) else (value,) * 2
        )
        if isinstance(what, str):
            return label.strip(), self.over_groups(what)
        if not (isinstance(what, tuple) and isinstance(what[-1], Aggregator)):
            raise UsageError("--select takes SQL, or in Python {name: (value, aggregator)}")
        read = self._records.number if what[1].needs_numbers else self._records.computed
        name = free_name(label, self._aggregates.__contains__, "{name}_")
        self._aggregates[name] = Aggregate([read(what[0])], what[1])
        return label, named(self._column(name))

    def over_groups(self, sql: str, results: Mapping[str, Node] | None = None) -> Node:
        """The formula, with a column of `table` for each key, aggregate or name of `results`."""
        known = {
            fold(label): named(self.alias(name)) for name, label in self._groups.labels.items()
        }
        known |= {fold(label): tree for label, tree in (results or {}).items()}

        def replacement(node: Node) -> Node | None:
            if fold(str(node)) in known and node.op != "literal":
                return known[fold(str(node))]
            if call := call_at(node, {*AGGREGATES, *self._own}):
                if call.text not in self._aggregates:
                    found = aggregate_for(call, self._inputs, self._approx, self._own)
                    self._aggregates[call.text] = found
                return named(self._column(call.text))
            if node.op == "name":
                raise UsageError(
                    f"cannot use {sql}: {node} is neither a key of -g nor within an aggregate"
                )
            return None

        if results is not None and sql.strip().isdigit() and fold(sql) not in known:
            names = ", ".join([*self._groups.labels.values(), *results])
            raise UsageError(f"columns go by name, not by position: {names}")
        return known.get(fold(sql)) or rewritten(parsed(sql), replacement)

    def is_count(self, tree: Node) -> bool:
        """Whether the formula is one count, and so is 0 for no records."""
        found = self._aggregates.get(str(tree).removesuffix(" "))
        aggregator = getattr(found.aggregator, "inner", found.aggregator) if found else None
        return isinstance(aggregator, measures.Count | measures.ApproximateDistinct)

    def alias(self, key: str) -> str:
        """A key's column for formulas. Its name shows in messages, and no other column has it."""
        return self._column(self._groups.labels[key] + " " * (list(self._groups).index(key) + 1))

    def _column(self, text: str) -> str:
        """Its name shows in messages about a formula."""
        return f"{text} "

    def table(
        self, rollup: bool = False, check: Callable[[pl.DataFrame], pl.DataFrame] | None = None
    ) -> Flow:
        """A row for each group, with its keys and every aggregate. `check` sees each batch."""
        fields = {id(field): field for own, _ in self._aggregates.values() for field in own}
        names = {identity: f"field{number}" for number, identity in enumerate(fields)}
        groups, inputs, wanted = self._groups, {}, {}
        for text, (own, aggregator) in self._aggregates.items():
            columns = [names[id(field)] for field in own]
            inputs["+".join(columns)] = _as_one(columns)
            wanted[self._column(text)] = ("+".join(columns), aggregator)
        rows = self._records.read(**groups, **{names[each]: fields[each] for each in fields})
        rows = rows.select(*groups, **inputs)
        rows = rows.map(check) if check else rows
        if rollup:
            rows = rows.map(
                partial(_at_each_level, list(groups), not self._has_own),
                "repeat each row for its subtotals",
            )
        table = rows.aggregate([*groups, *[LEVEL] * rollup], **wanted)
        aliases = {self.alias(key): key for key in groups}
        table = table.map(lambda rows: rows.with_columns(**aliases))
        return table.as_table(types=groups.types | {a: groups.types[k] for a, k in aliases.items()})


def _at_each_level(
    keys: list[str], skips_missing: bool, rows: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    if rows.is_empty() and skips_missing:  # as in SQL, even no records have a total
        yield rows.clear(1).with_columns(**{LEVEL: len(keys)})
    for level in range(len(keys) + 1):
        left_out = {key: pl.lit(None, rows[key].dtype) for key in keys[len(keys) - level :]}
        yield rows.with_columns(**left_out, **{LEVEL: level})


def _as_one(columns: list[str]) -> pl.Expr:
    """Several fields as a struct, which is missing where the first of them is."""
    if len(columns) == 1:
        return pl.col(columns[0])
    together = pl.struct(pl.col(name).alias(str(place)) for place, name in enumerate(columns))
    return pl.when(pl.col(columns[0]).is_not_null()).then(together)
