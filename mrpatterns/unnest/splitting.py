"""Taking a delimited cell apart, in a table that stays a table."""

from collections.abc import Iterator

import polars as pl

from mrpatterns import Flow, Keys, Records, UsageError, tally
from mrpatterns.toolkit import sizes_of, sliced


def split_apart(records: Records, field: str, separator: str) -> Flow:
    """Parts lose the spaces around them, and an empty one gives no record."""
    names = records.all_columns()
    if not separator or (field not in names and not records.is_shapeless):
        raise UsageError("--split needs a separator, and a --field that is one of the columns")
    if records.type_of(field).kind == "nested":
        raise UsageError(f"{field} is not text; a list needs no --split")
    columns = Keys([records.key(n) if n == field else records.cell(n) for n in names or [field]])
    own = list(columns)[names.index(field) if field in names else 0]

    def parts(cells: pl.Series) -> pl.Series:
        bare = cells.alias("cell").str.split(separator).list.eval(pl.element().str.strip_chars())
        return bare.list.filter(pl.element() != "")

    def apart(batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        lists = batch.with_columns(parts(batch[own]).alias(own))
        lists = lists.filter(pl.col(own).list.len() > 0)
        tally("empty lists", batch.height - lists.height)
        widths = sum(map(sizes_of, lists.drop(own)), pl.repeat(16, lists.height, eager=True))
        for some in sliced(lists, widths * lists[own].list.len()):
            yield some.explode(own)

    type = records.type_in(parts(records.peek(columns[own])).explode())
    rows = records.read(**columns).map(apart, f"take {field} apart")
    return rows.as_table(columns.labels, columns.types | {own: type}, summary=False)
