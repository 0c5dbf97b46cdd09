"""The shape of a table of measures: found as a row for each group, shown as one for each column."""

from collections.abc import Sequence

import polars as pl

from mrpatterns import Aggregator, Flow, Keys, measures
from mrpatterns.measures import Measure
from mrpatterns.toolkit import ColumnType, Field, as_text, concat

_PLACE = "\x1fplace"


class MeasureTable:
    """While they are being found, the measures of a column are named `COLUMN MEASURE`."""

    def __init__(
        self, groups: Keys, fields: Sequence[Field], measures: Sequence[Measure], exact: bool
    ) -> None:
        self.fields = {f"value{index}": field for index, field in enumerate(fields)}
        self.ranked = [measure for measure in measures if exact and measure.ranked]
        self._groups, self._measures = groups, measures

    def aggregators(self) -> dict[str, tuple[str, Aggregator]]:
        """Those that apply to each column. If none does, a count still gives each group a row."""
        return {
            f"{column} {measure.name}": (column, measure.aggregator)
            for column, field in self.fields.items()
            for measure in self._measures
            if measure not in self.ranked
            and (field.type.kind == "number" or not measure.aggregator.needs_numbers)
        } or {"n": ("value0", measures.Count())}

    def percents(self, column: str) -> dict[str, float | None]:
        """The column's measures that take a sort, each with its percent."""
        return {f"{column} {measure.name}": measure.percent for measure in self.ranked}

    def of(self, found: Flow) -> Flow:
        """The table, in key order. A group's exact ranked measures come in rows of their own."""
        groups = self._groups
        if self.ranked:
            found = found.step(groups, reduce=self._gathered, about="gather the measures")
        rows = found.map(self._a_row_for_each_column).sort(*groups.order, _PLACE, optional=True)
        types = dict(groups.types)
        if any(field.type.kind == "number" for field in self.fields.values()):
            types |= {measure.name: ColumnType("number", decimal=".") for measure in self._measures}
        return rows.map(lambda frame: frame.drop(_PLACE)).as_table(groups.labels, types)

    def _gathered(self, pieces: pl.DataFrame) -> pl.DataFrame:
        others = pieces.drop(*self._groups).columns
        return self._groups.aggregate(pieces, **{n: pl.col(n).drop_nulls().first() for n in others})

    def _a_row_for_each_column(self, wide: pl.DataFrame) -> pl.DataFrame:
        def cell(column: str, measure: Measure) -> pl.Expr:
            name = f"{column} {measure.name}"
            found = pl.col(name) if name in wide.columns else pl.lit(None)
            return found.fill_null(0) if measure.ranked and measure.percent is None else found

        tables = []
        for place, (column, field) in enumerate(self.fields.items()):
            cells = {measure.name: cell(column, measure) for measure in self._measures}
            cells = {"column": pl.lit(field.label), **cells, _PLACE: pl.lit(place)}
            tables.append(wide.with_columns(**cells).select(*self._groups, *cells))
        if len(tables) > 1:  # one column's exact integers or dates must not become another's floats
            own = {measure.name for measure in self._measures} - {"count", "missing", "distinct"}
            tables = [table.with_columns(as_text(table[name]) for name in own) for table in tables]
        return concat(tables)
