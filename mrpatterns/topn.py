"""Top N: keep the best n of each batch, then the best n of those."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.flow.frames import concat
from mrpatterns.core.flow.keys import Keys
from mrpatterns.core.flow.steps import Order, Rows
from mrpatterns.core.job.common import Value, group_by_setting
from mrpatterns.core.job.pattern import Pattern
from mrpatterns.core.job.settings import setting, value, whole_number
from mrpatterns.core.records.defaults import default_rank
from mrpatterns.core.records.fields import in_order
from mrpatterns.core.records.records import Records


class TopN(Pattern):
    """The best n records, overall or in each group, best first.

    A record whose value is missing is never among them. Ties go to the smallest text.
    Memory holds n records for each group.
    """

    example = "sales.csv -n 3 --by 'price * qty' -g store"

    n: int = setting(10, "how many records to keep", whole_number(0))
    by: Value = setting(None, "the number, date or text to rank by", value)
    smallest: bool = setting(False, "keep the smallest, not the largest")
    group_by: Value = group_by_setting("keep n records for each value of this")
    keep_ties: bool = setting(False, "also keep the records that tie with the last one kept")

    def flow(self, records: Records) -> Flow:
        groups = records.keys(self.group_by)
        rank = default_rank(records) if self.by is None else records.typed(self.by)
        ranks = dict(zip(("rank", "excess"), in_order(rank), strict=False))
        best = Best(self.n, groups, not self.smallest, self.keep_ties, ranks=tuple(ranks))
        return best.of(records.read(**groups, **ranks, record=records.whole)).as_records()


@dataclass(frozen=True)
class Best:
    """The first n rows of each group, by the `ranks` columns and then by the `tiebreak` columns."""

    n: int
    groups: Keys
    largest: bool = True
    keep_ties: bool = False
    tiebreak: tuple[str, ...] = ("record",)
    ranks: tuple[str, ...] = ("rank",)

    def of(self, flow: Flow) -> Flow:
        about = (
            f"keep the best {self.n} of each group" if self.groups else f"keep the best {self.n}"
        )
        keep = self.contenders if self.keep_ties else self.winners
        best = flow.map(keep, about).step(
            self.groups, combine=keep, stream=self.reduce, about=about
        )
        ranks = [Order(name, self.largest) for name in self.ranks]
        return best.sort(*self.groups.order, *ranks, *self.tiebreak)

    def contenders(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows that are no worse than their group's nth."""
        rank, n = pl.col("rank"), min(self.n, rows.height)
        if rows["rank"].dtype == pl.Null:
            return rows.clear()
        if rows["rank"].dtype.is_nested():  # lists can be put in order, but have no minimum
            return rows.filter(self.groups.over(rank.rank("min", descending=self.largest)) <= n)
        if self.largest:
            return rows.filter(rank >= self.groups.over(rank.top_k(n).min()))
        return rows.filter(rank <= self.groups.over(rank.bottom_k(n).max()))

    def winners(self, rows: pl.DataFrame) -> pl.DataFrame:
        descending = [self.largest] * len(self.ranks) + [False] * len(self.tiebreak)
        rows = self.contenders(rows).sort(
            *self.ranks, *self.tiebreak, descending=descending, nulls_last=True
        )
        return rows.filter(self.groups.over(pl.int_range(pl.len())) < self.n)

    def reduce(self, rows: Rows) -> Iterator[pl.DataFrame]:
        winners = rows.fold(self.winners)
        if not self.keep_ties:
            yield winners
            return
        for frame in rows:  # any number may tie, so they are never all held at once
            both = concat([winners, frame])  # so that integer ranks can meet decimal ones
            best, rest = both[: winners.height], both[winners.height :]
            yield rest.join(best, on=[*self.groups, *self.ranks], how="semi", nulls_equal=True)


if __name__ == "__main__":
    TopN.run()
