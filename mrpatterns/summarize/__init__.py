"""SQL's GROUP BY: every aggregate's state travels in the same row, so one pass finds them all."""

from collections.abc import Iterator, Mapping
from typing import Any

from mrpatterns import Aggregator, Flow, Keys, Order, Pattern, Records, UsageError
from mrpatterns.settings import Value, group_by_setting, setting, whole_number
from mrpatterns.summarize.summary import LEVEL, Summary
from mrpatterns.toolkit import Node, names_in, split_direction


def as_given(given: Any) -> Any:
    return given


class Aggregating(Pattern):
    """A pattern whose `select` holds aggregates. `aggregators` names your own for its SQL."""

    aggregators: Mapping[str, Aggregator] = {}
    select: Any

    def names_used(self) -> Iterator[str]:
        yield from super().names_used()
        yield from names_in(self.select)


class Summarize(Aggregating):
    """A row for each group, with its keys and any aggregates or formulas over them.

    Rows are in key order unless --order-by gives another. Missing values are skipped, and a missing
    key is a group of its own. Past --memory, states spill to disk.
    """

    example = "sales.csv -g store --select 'sum(price * qty) as revenue' --order-by 'revenue desc'"

    group_by: Value = group_by_setting("a row for each value of this")
    select: Any = setting(
        "count(*) as count", "what to work out", as_given, "'AGGREGATE as NAME'", commas=True
    )
    having: str | None = setting(
        None, "keep only the rows for which this is true", str, "CONDITION"
    )
    order_by: Any = setting(None, "the order of the rows", str, "'KEY [desc]'", commas=True)
    top: int | None = setting(None, "keep only this many of the first rows", whole_number(0))
    rollup: bool = setting(False, "add subtotals and the total, with missing keys")
    approx: bool = setting(False, "estimate quantiles and distinct counts with small sketches")

    def flow(self, records: Records) -> Flow:
        groups = records.groups(self.group_by)
        summary = Summary(records, groups, self.approx, self.aggregators)
        results = self._results(summary, groups)
        having = self.having and summary.over_groups(self.having, results)
        directed = [split_direction(key) for key in self.order_by]
        ranks = [(summary.over_groups(key, results), descends) for key, descends in directed]

        table = records.following(summary.table(self.rollup)).where(having)
        selected = [table.selected((name, tree)) for name, tree in results.items()]
        columns = Keys([*map(table.cell, groups), *selected])
        fields = {**columns}
        order: list[Order] = []
        for place, (tree, descends) in enumerate(ranks):
            keys = table.sort_keys([tree], reverse=descends, name=f"rank{place} ")
            fields, order = fields | {**keys}, order + keys.order
        if self.rollup:
            fields["level"] = table.cell(LEVEL)
        order += [*groups.order, *[Order("level")] * self.rollup]
        rows = self._in_order(table.read(**fields), order).select(*columns)
        return rows.as_table(columns.labels | groups.labels, columns.types | groups.types)

    def _results(self, summary: Summary, groups: Keys) -> dict[str, Node]:
        """What is selected, besides the keys, which come first anyway."""
        results: dict[str, Node] = {}
        for label, tree in map(summary.selected, self.select):
            if any(
                label == groups.labels[key] and str(tree) == summary.alias(key) for key in groups
            ):
                continue
            if label in results or label in groups.labels.values():
                raise UsageError(f"two columns would be called {label!r}; rename one with `as`")
            results[label] = tree
        return results

    def _in_order(self, rows: Flow, order: list[Order]) -> Flow:
        if not order:
            return rows if self.top != 0 else rows.map(lambda batch: batch.clear())
        if self.top is not None:
            return rows.first(self.top, *order)
        return rows.sort(*order, optional=not self.order_by)
