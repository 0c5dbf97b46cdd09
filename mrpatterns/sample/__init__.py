"""Sampling: give every record a random number, then keep those below a fraction, or the top n."""

import polars as pl

from mrpatterns import Flow, Keys, Order, Pattern, Records, UsageError, Value
from mrpatterns.sample import draws
from mrpatterns.settings import group_by_setting, number_between, setting, value, whole_number
from mrpatterns.topn import Best


class Sample(Pattern):
    """A random fraction of the records, or exactly n of them without replacement.

    A seed repeats a sample on the same runner and input; with --key, on any runner and any input.
    With --key the seed is 0 unless given, so that tables sampled apart still join. A record whose
    weight is 0 or missing is never drawn. Memory holds n records for each group.
    """

    example = "sales.csv -n 1000 -g store --seed 7"

    fraction: float | None = setting(
        None, "keep each record with this chance", number_between(0, 1, inclusive=True)
    )
    n: int | None = setting(
        None, "keep exactly this many, or all if there are fewer", whole_number(0)
    )
    seed: int | None = setting(None, "makes the sample repeatable", whole_number(0))
    group_by: Value = group_by_setting("keep n for each value of this")
    weight: Value = setting(None, "with -n: make each draw in proportion to this", value)
    key: Value = setting(
        None, "sample the values of this, and keep all of their records", value, "KEY", commas=True
    )

    def flow(self, records: Records) -> Flow:
        if (self.fraction is None) == (self.n is None):
            raise UsageError("give either --fraction or -n")
        if self.weight is not None and (self.n is None or self.key):
            raise UsageError("--weight goes with -n, and not with --key")
        if self.key:
            return self._of_keys(records).as_records()
        groups = records.keys(self.group_by)
        drawn = draws.for_records(records, self.plan.seed(self.seed), self.weight, **groups)
        largest = [Order("rank", descending=True)]
        kept = (
            self._below_fraction(drawn)
            if self.n is None
            else Best(self.n, groups, largest).of(drawn)
        )
        return kept.as_records()

    def _below_fraction(self, drawn: Flow) -> Flow:
        below = pl.col("rank").lt(self.fraction)
        return drawn.map(lambda batch: batch.filter(below), "keep those that drew a small number")

    def _of_keys(self, records: Records) -> Flow:
        """For -n, a sub-job chooses the keys, and then a map keeps their records."""
        both = records.keys([*self.group_by, *self.key])
        groups, key = list(both)[: len(self.group_by)], list(both)[len(self.group_by) :]
        rows, seed = records.read(**both, record=records.whole), self.seed or 0
        if self.n is None:
            return self._below_fraction(draws.for_keys(rows, key, seed))
        keys = records.read(**both).distinct(*both)
        first = Best(self.n, Keys.named(groups), [Order("rank")], tiebreak=key)
        chosen = first.of(draws.for_keys(keys, key, seed)).collect()
        return rows.map(
            lambda batch: batch.join(
                chosen, list(both), "semi", nulls_equal=True, maintain_order="left"
            ),
            "keep the records of the chosen keys",
        )
