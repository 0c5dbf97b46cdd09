"""Total order: sample the keys, give each reducer a range of them, and let each sort its own."""

from mrpatterns import Flow, Order, Pattern, Records, UsageError
from mrpatterns.settings import Value, setting, value, whole_number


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
        keys = records.sort_keys(self._by(records), self.reverse)
        rows = records.read(**keys, record=records.whole)
        return rows.sort(*keys.order, Order("record", self.reverse and not keys)).as_records()

    def _by(self, records: Records) -> Value:
        if self.random and self.by:
            raise UsageError("give either --by or --random")
        if self.seed is not None and not self.random:
            raise UsageError("--seed is for --random")
        if self.random:
            return [records.random(self.plan.seed(self.seed))]
        if not self.by and len(records.columns) == 1:  # lines that are numbers sort as numbers
            return [name for name in records.columns if records.type_of(name).kind != "text"]
        return self.by


if __name__ == "__main__":
    Sort.run()
