"""The shape of a table of measures: found as a row for each group, shown as one for each column."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from mrpatterns import Aggregator, Flow, Keys, measures
from mrpatterns.measures import Measure
from mrpatterns.toolkit import ColumnType, Field, as_text

_COUNTS = ("count", "missing", "distinct")
_PLACE = "\x1fplace"


class MeasureTable:
    """While they are being found, the measures of a column are named `COLUMN MEASURE`."""

    def __init__(
        self,
        groups: Keys,
        fields: Sequence[Field],
        spelled: Sequence[Field | None],
        asked: Sequence[Measure],
        exact: bool,
    ) -> None:
        self.fields = {f"value{index}": field for index, field in enumerate(fields)}
        # The smallest and the largest of dates are found among these, to keep their spelling.
        self.spellings = {
            f"{name} spelled": field
            for name, field in zip(self.fields, spelled, strict=True)
            if field
        }
        self._groups = groups
        self._measures = [
            each if exact else each._replace(aggregator=each.estimate or each.aggregator)
            for each in asked
        ]

    def aggregators(self) -> dict[str, tuple[str, Aggregator]]:
        """Those that apply to each column. If none does, a count still gives each group a row."""
        return {
            f"{column} {measure.name}": (self._source(column, measure), measure.aggregator)
            for column, field in self.fields.items()
            for measure in self._measures
            if field.type.kind == "number" or not measure.aggregator.needs_numbers
        } or {"n": ("value0", measures.Count())}

    def _source(self, column: str, measure: Measure) -> str:
        is_spelled = (
            isinstance(measure.aggregator, measures.Min) and f"{column} spelled" in self.spellings
        )
        return f"{column} spelled" if is_spelled else column

    def leave_out(self, labels: set[str]) -> None:
        self.fields = {
            name: field for name, field in self.fields.items() if field.label not in labels
        }

    def of(self, found: Flow) -> Flow:
        """The table, in key order."""
        groups = self._groups
        rows = found.map(self._a_row_for_each_column).sort(*groups.order, _PLACE, optional=True)
        types = dict(groups.types)
        if any(field.type.kind == "number" for field in self.fields.values()):
            types |= {
                measure.name: ColumnType("number", decimal=".", sure=True)
                for measure in self._measures
            }
        elif len(self.fields) == 1 and self.spellings:
            types |= {
                m.name: self.fields["value0"].type
                for m in self._measures
                if self._source("value0", m) != "value0"
            }
        return rows.map(lambda frame: frame.drop(_PLACE)).as_table(groups.labels, types)

    def _a_row_for_each_column(self, wide: pl.DataFrame) -> pl.DataFrame:
        found, height = wide.to_dict(), wide.height
        missing = pl.repeat(None, height, eager=True)

        def cells(column: str, measure: Measure) -> pl.Series:
            values = found.get(f"{column} {measure.name}", missing)
            if self._source(column, measure) != column:
                return values.cast(pl.String).str.splitn("\x1f", 2).struct[1]
            return values

        places = pl.int_range(height * len(self.fields), eager=True)
        rows, columns = places % max(height, 1), places // max(height, 1)
        table = {name: found[name].gather(rows) for name in self._groups}
        table["column"] = pl.Series([field.label for field in self.fields.values()]).gather(columns)
        for measure in self._measures:
            each = [cells(column, measure) for column in self.fields]
            table[measure.name] = _stacked(each, are_counts=measure.name in _COUNTS)
        return pl.DataFrame({**table, _PLACE: columns})


def _stacked(pieces: Sequence[pl.Series], are_counts: bool) -> pl.Series:
    """Several columns' values are text, so that one's exact integers never become floats."""
    if len(pieces) == 1:
        return pieces[0]
    if are_counts:
        return pl.concat(piece.cast(pl.Int64) for piece in pieces)
    places: dict[Any, list[int]] = {}
    for place, piece in enumerate(pieces):
        places.setdefault(piece.dtype, []).append(place)
    texts: dict[int, pl.Series] = {}
    for alike in places.values():  # together, since there may be thousands
        text, size = as_text(pl.concat(pieces[place] for place in alike)), len(pieces[0])
        texts |= {place: text.slice(n * size, size) for n, place in enumerate(alike)}
    return pl.concat(texts[place] for place in range(len(pieces)))
