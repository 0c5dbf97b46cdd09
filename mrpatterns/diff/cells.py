"""One side's cells, as they are shown and as they are compared."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from mrpatterns import Records
from mrpatterns.toolkit import ColumnType, Layout, plainly


def compared_as(own: ColumnType, other: ColumnType) -> ColumnType:
    """A column that passes for text on one side alone is read as the other side's is."""
    borrows = own.kind == "text" and other.kind in ("number", "date", "boolean", "nested")
    return replace(other, json=False, nulls=own.nulls) if borrows else replace(own, json=False)


@dataclass(frozen=True)
class Side:
    """`columns` has this side's name for each column of the comparison, if it has that column."""

    layout: Layout
    columns: Mapping[str, str | None]
    types: Mapping[str, ColumnType]

    @classmethod
    def of(
        cls, records: Records, columns: Mapping[str, str | None], others: Mapping[str, ColumnType]
    ) -> "Side":
        types = {
            name: compared_as(records.type_of(own), others.get(name, ColumnType()))
            for name, own in columns.items()
            if own is not None
        }
        return cls(records.layout, columns, types)

    def cells(self, records: pl.Series) -> dict[str, pl.Series]:
        """Each column's cells. One that this side lacks is missing throughout."""
        present = [own for own in self.columns.values() if own is not None]
        found = self.layout.cells(records, present).to_dict() if len(records) and present else {}
        missing = pl.repeat(None, len(records), dtype=pl.String, eager=True)
        return {
            name: found.get(own or "\0", missing).alias("cell")
            for name, own in self.columns.items()
        }

    def plain(self, name: str, cells: pl.Series) -> pl.Series:
        """In CSV an empty text is a missing one, so here it is in every format."""
        text = plainly(cells, self.types.get(name, ColumnType()))
        return text.set(empty.fill_null(False), None) if (empty := text == "").any() else text
