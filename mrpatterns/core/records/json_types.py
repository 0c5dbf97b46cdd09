"""One JSON type for a column of cells: numbers if every cell is one to the letter, else strings."""

from dataclasses import replace

import polars as pl

from mrpatterns.core.flow.flow import Flow
from mrpatterns.formats.layout import Types
from mrpatterns.formats.types.columns import ColumnType
from mrpatterns.formats.types.exporting import are_json_values


def may_vary(type: ColumnType) -> bool:
    """Whether some of its cells might be written bare, and others in quotes."""
    return type.kind in ("number", "boolean") and not (
        type.quoted or type.json or type.one_json_type
    )


def settled(rows: Flow, types: Types) -> dict[str, ColumnType]:
    """`types`, after a pass over the `rows` that have them."""
    doubtful = {name: type for name, type in types.items() if may_vary(type)}

    def odd_columns(batch: pl.DataFrame) -> pl.DataFrame:
        texts = (
            column for column in batch if column.name in doubtful and column.dtype == pl.String
        )
        odd = [
            c.name
            for c in texts
            if not are_json_values(doubtful[c.name].without_nulls(c), doubtful[c.name]).all()
        ]
        return pl.DataFrame({"name": odd}, {"name": pl.String})

    found = rows.map(odd_columns, "find the columns that JSON needs in quotes").collect(
        counting=False
    )
    odd = set(found.get_column("name", default=()))
    return {
        **types,
        **{n: replace(t, quoted=n in odd, one_json_type=True) for n, t in doubtful.items()},
    }
