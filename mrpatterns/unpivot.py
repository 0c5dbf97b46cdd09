"""Unpivoting: each record becomes a row for each of its cells. Nothing is shuffled."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from mrpatterns import Flow, Keys, Pattern, Records, UsageError
from mrpatterns.settings import Value, setting, value
from mrpatterns.toolkit import ColumnType, as_text, sizes_of, sliced


class Unpivot(Pattern):
    """A row for each cell: the kept columns, the `name` of the cell's column, and its `value`.

    A missing cell gives no row. On one machine, rows keep the order of records and of columns.
    """

    example = "sales.csv --keep day,store"

    keep: Value = setting(None, "a column to repeat in every row", value, "COLUMN", commas=True)

    def flow(self, records: Records) -> Flow:
        kept = records.selection(self.keep)
        given = map(records.named, self.keep)
        used = {records.column_of(each[1] if isinstance(each, tuple) else each) for each in given}
        names = [name for name in records.all_columns() if name not in used]
        if not names and not records.is_shapeless:
            raise UsageError("--keep leaves no column to unpivot")
        cells = {f"cell{place}": records.cell(name) for place, name in enumerate(names)}
        types = [cell.type for cell in cells.values()]
        dtypes = {records.fixed_dtype(name) for name in names}
        is_one_dtype = records.layout.typed and len(dtypes) == 1 and None not in dtypes
        rows = records.read(**kept, **cells).map(
            partial(_stacked, kept, names, types, is_one_dtype), "give each cell a row"
        )
        labels = kept.labels | {"name": "name", "value": "value"}
        return rows.as_table(labels, kept.types | {"value": _common(types)}, summary=False)


def _common(types: Sequence[ColumnType]) -> ColumnType:
    """Numbers or dates if all the columns spell them alike, and otherwise text."""
    spellings = {(t.kind, t.decimal or ".", t.unit, t.date_format, t.quoted) for t in types}
    if len(spellings) != 1:
        return ColumnType(json=any(t.json for t in types), quoted=True)
    return next((type for type in types if not type.narrow), replace(types[0], claims=()))


def _stacked(
    kept: Keys,
    names: Sequence[str],
    types: Sequence[ColumnType],
    as_it_is: bool,
    rows: pl.DataFrame,
) -> Iterator[pl.DataFrame]:
    widths = sum((sizes_of(rows[key]) for key in kept), pl.repeat(32, rows.height, eager=True))
    for some in sliced(rows, widths * len(names)):
        columns = [some[f"cell{place}"].alias("value") for place in range(len(names))]
        if not as_it_is:
            columns = [t.without_nulls(as_text(c)) for c, t in zip(columns, types, strict=True)]
        spots = pl.int_range(some.height * len(names), eager=True)
        row, column = spots // max(len(names), 1), spots % max(len(names), 1)
        values = pl.concat(columns or [pl.Series("value", [], pl.String)], rechunk=True)
        stacked = {key: some[key].gather(row) for key in kept}
        stacked["name"] = pl.Series(names, dtype=pl.String).gather(column)
        stacked["value"] = values.gather(column * some.height + row)
        yield pl.DataFrame(stacked).drop_nulls("value")


if __name__ == "__main__":
    Unpivot.run()
