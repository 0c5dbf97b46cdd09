"""Pivoting: aggregate each cell under its row and column, then bring each row's cells together."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import polars as pl

from mrpatterns import Flow, Keys, Records, UsageError
from mrpatterns.settings import Value, group_by_setting, setting, value
from mrpatterns.summarize import Aggregating, as_given
from mrpatterns.summarize.summary import Summary
from mrpatterns.toolkit import as_text, fold, free_name, rows_at_once

MOST_COLUMNS = 10_000


class Pivot(Aggregating):
    """A row for each group, and a column for each value of --on, both in order.

    A cell with no records is 0 for a count, and otherwise missing. There may be 10,000 columns.
    """

    example = "sales.csv -g store --on payment --select 'sum(qty)'"

    group_by: Value = group_by_setting("a row for each value of this")
    on: Value = setting(None, "a column for each value of this", value)
    select: Any = setting("count(*)", "what each cell holds", as_given, "AGGREGATE", commas=True)

    def flow(self, records: Records) -> Flow:
        if self.on is None:
            raise UsageError("name what gives the columns, with --on")
        if len(self.select) != 1:
            raise UsageError("a cell holds one value, so --select takes one formula here")
        rows, both = records.groups(self.group_by), records.groups([*self.group_by, self.on])
        on = list(both)[-1]
        summary = Summary(records, both, False, self.aggregators)
        _, tree = summary.selected(self.select[0])
        table = records.following(
            summary.table(check=partial(_few_enough, on, both.labels[on], set()))
        )
        cell = table.selected(tree)
        cells = table.read(**{key: table.cell(key) for key in both}, cell=cell).keep()

        heads = cells.distinct(on).first(MOST_COLUMNS + 1, *both.order[len(rows.order) :]).collect()
        values = _few_enough(on, both.labels[on], set(), heads)[on]
        blank = 0 if summary.is_count(tree) else None
        gathered = cells.step(
            rows, reduce=partial(_gathered, rows, on, values), about="list each row's cells"
        )
        wide = gathered.sort(*rows.order, optional=True) if rows else gathered
        names = _names(rows, values)
        types = rows.types | (dict.fromkeys(names, cell.type) if cell.raw else {})
        spread = wide.map(partial(_spread, rows, list(names), blank), "give each cell its column")
        return spread.as_table(rows.labels | names, types)


def _few_enough(on: str, label: str, seen: set[Any], rows: pl.DataFrame) -> pl.DataFrame:
    """`seen` has the values that this process has met, so that it can stop well before the end."""
    seen.update(rows[on].unique().head(MOST_COLUMNS + 1))
    if len(seen) > MOST_COLUMNS:
        raise UsageError(
            f"{label} has more than {MOST_COLUMNS:,} values, too many for a column each; "
            "choose some with --where, or use summarize"
        )
    return rows


def _names(rows: Keys, values: pl.Series) -> dict[str, str]:
    taken, names = set(map(fold, rows.labels.values())), {}
    for place, text in enumerate(as_text(values)):
        name = free_name(text or "NULL", lambda name: fold(name) in taken, "{stem}_{n}")
        names[f"cell{place}"] = name
        taken.add(fold(name))
    return names


def _gathered(rows: Keys, on: str, values: pl.Series, cells: pl.DataFrame) -> pl.DataFrame:
    places = as_text(values).to_frame("head").with_row_index("place")
    placed = cells.with_columns(head=as_text(cells[on])).join(places, "head", nulls_equal=True)
    return rows.aggregate(placed, cells=pl.struct("place", "cell").implode())


def _spread(
    rows: Keys, names: Sequence[str], blank: Any, lists: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    for some in lists.iter_slices(rows_at_once(len(names))) if lists.height else [lists]:
        found = some.select(pl.int_range(pl.len()).alias("row"), "cells").explode("cells")
        found, height = found.unnest("cells").drop_nulls("place"), some.height
        spots = found["place"].cast(pl.Int64) * height + found["row"]
        picks = pl.repeat(None, height * len(names), dtype=pl.Int64, eager=True)
        grid = found["cell"].gather(picks.scatter(spots, pl.int_range(found.height, eager=True)))
        grid = grid if blank is None else grid.fill_null(blank)
        columns = (grid.slice(n * height, height).alias(name) for n, name in enumerate(names))
        yield pl.DataFrame([*some.select(*rows), *columns])


if __name__ == "__main__":
    Pivot.run()
