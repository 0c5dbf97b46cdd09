"""Secondary sort: a reducer gets each group's records in order, and looks along them."""

from collections.abc import Iterator
from typing import Any

from mrpatterns import Flow, Pattern, Records, UsageError
from mrpatterns.settings import Value, group_by_setting, setting, value
from mrpatterns.toolkit import (
    AGGREGATES,
    WINDOWS,
    Node,
    Widening,
    call_at,
    named,
    parsed,
    rewritten,
)
from mrpatterns.window.functions import WindowFunctions


class Window(Pattern):
    """Each record, with columns that depend on the others of its group: ranks, lags, running sums.

    A call means `f(...) OVER (PARTITION BY the groups ORDER BY the order)`, as in SQL. Ties go to
    the smallest text. A group's records come out in order. Past --memory, records spill to disk.
    """

    example = "sales.csv -g store --order-by day --add 'sum(price * qty) as so_far'"

    group_by: Value = group_by_setting("look only at the records with the same value of this")
    order_by: Value = setting(None, "the order within a group", value, "'KEY [desc]'", commas=True)
    add: Any = setting(None, "a column to add", value, "'FORMULA as NAME'", commas=True)

    def flow(self, records: Records) -> Flow:
        groups, ranks = records.groups(self.group_by), records.sort_keys(self.order_by)
        functions = WindowFunctions(records, list(ranks))
        formulas = {
            name: _over_scan(records, functions, parsed(sql)) for name, sql in self._added(records)
        }
        widening = Widening(records, [name for name, _ in self._added(records)])
        rows = widening.read(**groups, **ranks, **functions.fields)
        scanned = rows.scan(
            groups, [*ranks.order, "record"], ties_matter=False, **functions.columns
        )

        used = {
            node.value[0] for tree in formulas.values() for node in tree.walk() if node.op == "name"
        }
        table = records.following(
            scanned.select("record", *sorted(used)).as_table(types=functions.types)
        )
        fields = {f"added{n}": table.selected(tree) for n, tree in enumerate(formulas.values())}
        found = table.read(record=table.cell("record"), **fields)
        types = {name: field.type for name, field in zip(formulas, fields.values(), strict=True)}
        return widening.written(found, dict(zip(formulas, fields, strict=True)), types)

    def _added(self, records: Records) -> Iterator[tuple[str, str]]:
        if not self.add:
            raise UsageError("name a column to add, as in --add 'row_number() as n'")
        for each in map(records.named, self.add):
            name, sql = each if isinstance(each, tuple) else (each, each)
            if not isinstance(sql, str):
                raise UsageError("--add takes SQL; for windows of your own, see Flow.scan")
            yield name.strip(), sql


def _over_scan(records: Records, functions: WindowFunctions, formula: Node) -> Node:
    """The formula, with a column of the scan for each call and for each of the record's own."""

    def replacement(node: Node) -> Node | None:
        if call := call_at(node, AGGREGATES | WINDOWS):
            found = named(functions.column(call))
            if call.function not in ("lag", "lead") or len(call.args) < 3:
                return found
            default = rewritten(call.args[2], replacement)
            return Node("case", (named(functions.is_outside(call)), default, found))
        if node.op in ("name", "[]") and (column := records.column_of(node)) is not None:
            return named(functions.carried(column))
        return None

    return rewritten(formula, replacement)
