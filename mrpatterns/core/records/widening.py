"""Adding columns to records, without taking them apart."""

from collections.abc import Mapping, Sequence

import polars as pl

from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.records.fields import Field
from mrpatterns.core.records.records import Records
from mrpatterns.errors import UsageError
from mrpatterns.formats.layout import Types
from mrpatterns.formats.names import fold, frame_of
from mrpatterns.formats.parquet import Parquet
from mrpatterns.formats.types.exporting import as_values


class Widening:
    """`read` the records, work out the new columns, and have them `written` at each one's end."""

    def __init__(self, records: Records, names: Sequence[str]) -> None:
        self._records, self._own = records, records.all_columns()
        taken = set(map(fold, self._own))
        for name in names:
            if fold(name) in taken:
                raise UsageError(
                    f"there is already a column {name!r}; give the new one another name"
                )
            taken.add(fold(name))
        self._layout = records.layout.with_columns([*self._own, *names])

    def read(self, **fields: Field) -> Flow:
        """`fields`, and in `record` each record as the start of a wider one."""
        return self._records.read_to_extend(self._own, self._layout, **fields)

    def written(self, rows: Flow, columns: Mapping[str, str], types: Types) -> Flow:
        """`columns` gives each new column's name in `rows`. `types` are of those that are text."""
        layout = self._layout

        def joined(frame: pl.DataFrame) -> pl.DataFrame:
            cells = [frame[column].alias(name) for name, column in columns.items()]
            if isinstance(layout, Parquet):
                cells = [as_values(column, types.get(column.name)) for column in cells]
            added = layout.render(frame_of(cells), types, partial=True)
            return layout.splice(frame["record"], added).to_frame("record")

        own = {} if layout.open_ended else {n: self._records.type_of(n) for n in self._own}
        result = rows.map(joined, "add the new columns to each record")
        return result.as_records(
            layout=layout, types=own | {n: t for n, t in types.items() if not t.json}
        )
