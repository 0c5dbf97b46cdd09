"""Total order: sample the keys, give each reducer a range of them, and let each sort its own."""

from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.flow.steps import Order
from mrpatterns.core.job.common import Value
from mrpatterns.core.job.pattern import Pattern
from mrpatterns.core.job.settings import setting, value, whole_number
from mrpatterns.core.records.fields import Field
from mrpatterns.core.records.records import Records
from mrpatterns.errors import UsageError


class Sort(Pattern):
    """All the records in order: numbers as numbers, dates as dates, text by code point.

    Missing values come last in either direction, and ties go to the smallest text. Part files are
    in order by name. Past --memory, records spill to disk.
    """

    example = "sales.csv --by store --by 'price desc'"

    by: Value = setting(
        None, "a sort key (default: the whole line)", value, "'KEY [desc]'", commas=True
    )
    reverse: bool = setting(False, "turn every key's direction round")
    random: bool = setting(False, "shuffle the records instead")
    seed: int | None = setting(None, "makes --random repeatable", whole_number(0))

    def flow(self, records: Records) -> Flow:
        keys = self._keys(records)
        fields = {f"key{index}": field for index, (field, _) in enumerate(keys)}
        order = [
            Order(name, down != self.reverse) for name, (_, down) in zip(fields, keys, strict=True)
        ]
        rows = records.read(**fields, record=records.whole)
        return rows.sort(*order, Order("record", self.reverse and not keys)).as_records()

    def _keys(self, records: Records) -> list[tuple[Field, bool]]:
        if self.random and self.by:
            raise UsageError("give either --by or --random")
        if self.seed is not None and not self.random:
            raise UsageError("--seed is for --random")
        if self.random:
            return [(records.random(self.plan.seed(self.seed)), False)]
        by = self.by
        if not by and len(records.columns) == 1:  # lines that are numbers sort as numbers
            by = [name for name in records.columns if records.type_of(name).kind != "text"]
        return records.sort_keys(by)


if __name__ == "__main__":
    Sort.run()
