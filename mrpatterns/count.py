"""Counting: count within each batch, then add up the counts."""

from functools import partial

import polars as pl

from mrpatterns import Flow, Keys, Order, Pattern, Records, UsageError, tally
from mrpatterns.measures.sketches import heavy_hitters
from mrpatterns.settings import Value, group_by_setting, setting, whole_number
from mrpatterns.toolkit import as_text, repeats


class Count(Pattern):
    """How many records there are for each key, largest count first; with no key, the total.

    A missing key is a group of its own. Past --memory, counts spill to disk.
    """

    example = "sales.csv -g store,payment --top 5"

    group_by: Value = group_by_setting("count the records for each value of this")
    top: int | None = setting(None, "keep only this many of the largest counts", whole_number(0))
    min_count: int = setting(0, "leave out smaller counts", whole_number(0))
    approx: bool = setting(False, "with --top, find the commonest by a sketch, shuffling no keys")

    def counted(self, records: Records) -> tuple[Flow, Keys]:
        """The mappers' work: a flow of keys, each with its `count` in some batch."""
        keys = records.groups(self.group_by)
        return records.read(**keys).map(partial(count_rows, keys), "count each key"), keys

    def flow(self, records: Records) -> Flow:
        partials, keys = self.counted(records)
        least, largest = self.min_count, Order("count", descending=True)

        def totals(rows: pl.DataFrame) -> pl.DataFrame:
            return _with_text(keys, rows.filter(pl.col("count") >= least))

        if self.approx:
            counts = self._sketched(partials, keys).map(totals)
        else:
            added = partial(keys.aggregate, count=pl.col("count").sum())
            counts = partials.step(keys, combine=added, reduce=totals, about="add up the counts")
        if self.top is not None:
            counts = counts.first(self.top, largest, *keys)
        elif keys:
            counts = counts.sort(largest, *keys, optional=True)
        return counts.as_table(keys.labels, keys.types)

    def _sketched(self, partials: Flow, keys: Keys) -> Flow:
        """The heavy hitters. What their counts lack of the total bounds the error of each."""
        if self.top is None:
            raise UsageError("--approx finds the commonest keys, so it needs --top")
        room, lost = max(100 * self.top, 10_000), f"uncounted {self.plan.number()}"

        def shrunk(counts: pl.DataFrame) -> pl.DataFrame:
            kept = heavy_hitters(keys, room, counts)
            tally(lost, int(counts["count"].sum()) - int(kept["count"].sum()))
            return kept

        def report(counters: dict[str, int]) -> str | None:
            error = counters.get(lost, 0) // (room + 1)
            return f"the counts are estimates: each may be up to {error} too low" if error else None

        self.plan.afterwards(report)
        return partials.step((), map=shrunk, combine=shrunk, about="keep the heavy hitters")


def _with_text(keys: Keys, totals: pl.DataFrame) -> pl.DataFrame:
    """Ties go to the smallest text, in any format."""
    return totals.with_columns(as_text(totals[name]) for name in keys)


def count_rows(keys: Keys, batch: pl.DataFrame) -> pl.DataFrame:
    if batch.height > 10_000 and keys and not repeats(batch[list(keys)]):
        return batch.select(*keys, count=pl.lit(1, pl.Int64))  # grouping would shrink it little
    return keys.aggregate(batch, count=pl.len().cast(pl.Int64))


if __name__ == "__main__":
    Count.run()
