"""Counting: count within each batch, then add up the counts."""

from functools import partial

import polars as pl

from mrpatterns import Flow, Keys, Order, Pattern, Records
from mrpatterns.settings import Value, group_by_setting, setting, whole_number
from mrpatterns.toolkit import as_text, repeats
from mrpatterns.topn import Best


class Count(Pattern):
    """How many records there are for each key, largest count first; with no key, the total.

    A missing key is a group of its own. Past --memory, counts spill to disk.
    """

    example = "sales.csv -g store,payment --top 5"

    group_by: Value = group_by_setting("count the records for each value of this")
    top: int | None = setting(None, "keep only this many of the largest counts", whole_number(0))
    min_count: int = setting(0, "leave out smaller counts", whole_number(0))

    def counted(self, records: Records) -> tuple[Flow, Keys]:
        """The mappers' work: a flow of keys, each with its `count` in some batch."""
        keys = records.groups(self.group_by)
        return records.read(**keys).map(partial(count_rows, keys), "count each key"), keys

    def flow(self, records: Records) -> Flow:
        partials, keys = self.counted(records)
        least, largest = self.min_count, Order("count", descending=True)
        counts = partials.step(
            keys,
            combine=partial(keys.aggregate, count=pl.col("count").sum()),
            reduce=lambda totals: _with_text(keys, totals.filter(pl.col("count") >= least)),
            about="add up the counts",
        )
        if self.top is not None:
            counts = Best(self.top, Keys([]), [largest], tiebreak=list(keys)).of(counts)
        elif keys:
            counts = counts.sort(largest, *keys, optional=True)
        return counts.as_table(keys.labels, keys.types)


def _with_text(keys: Keys, totals: pl.DataFrame) -> pl.DataFrame:
    """Ties go to the smallest text, in any format."""
    return totals.with_columns(as_text(totals[name]) for name in keys)


def count_rows(keys: Keys, batch: pl.DataFrame) -> pl.DataFrame:
    if batch.height > 10_000 and keys and not repeats(batch[list(keys)]):
        return batch.select(*keys, count=pl.lit(1, pl.Int64))  # grouping would shrink it little
    return keys.aggregate(batch, count=pl.len().cast(pl.Int64))


if __name__ == "__main__":
    Count.run()
