"""Filtering: each record is judged alone, so there is nothing to shuffle."""

from mrpatterns import Flow, Pattern, Records
from mrpatterns.settings import Value, setting, value, whole_number


class Filter(Pattern):
    """The records for which --where is true, whole or as the columns of --select.

    On one machine they keep their order. Memory holds a few batches.
    """

    example = "sales.csv --where \"payment = 'Cash'\" --select 'store, price * qty as total'"

    select: Value = setting(
        None, "a column or `FORMULA as NAME` to write; * is all", value, "COLUMN", commas=True
    )
    limit: int | None = setting(None, "stop reading after this many records", whole_number(0))

    def flow(self, records: Records) -> Flow | Records:
        limit = None if self.has_redeclared(Filter, "limit") else self.limit
        if not self.select and limit is None:
            return records  # every pattern's input has been through --where already
        rows = self._selected(records) if self.select else records.unchanged()
        return rows if limit is None else rows.head(limit)

    def _selected(self, records: Records) -> Flow:
        columns = records.selection(self.select)
        return records.read(**columns).as_table(columns.labels, columns.types, summary=False)


if __name__ == "__main__":
    Filter.run()
