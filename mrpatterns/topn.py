"""Top N: keep the best n of each batch, then the best n of those."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from mrpatterns import Flow, Keys, Order, Pattern, Records, previous, running_max, running_sum
from mrpatterns.settings import Value, group_by_setting, setting, value, whole_number
from mrpatterns.toolkit import default_rank


class TopN(Pattern):
    """The best n records, overall or in each group, best first.

    A record whose value is missing is never among them. Ties go to the smallest text.
    Memory holds n records for each group.
    """

    example = "sales.csv -n 3 --by 'price * qty' -g store"

    n: int = setting(10, "how many records to keep", whole_number(0))
    by: Value = setting(
        None,
        "the number, date or text to rank by; repeat it to break ties",
        value,
        "'KEY [asc|desc]'",
        many=True,
    )
    smallest: bool = setting(False, "keep the smallest, not the largest")
    group_by: Value = group_by_setting("keep n records for each value of this")
    keep_ties: bool = setting(False, "also keep the records that tie with the last one kept")

    def flow(self, records: Records) -> Flow:
        groups = records.groups(self.group_by)
        ranks = records.sort_keys(self.by or [default_rank(records)], descending=not self.smallest)
        rows = records.read(**groups, **ranks, record=records.whole)
        best = Best(self.n, groups, ranks.order)
        return (best.with_ties(rows) if self.keep_ties else best.of(rows)).as_records()


@dataclass(frozen=True)
class Best:
    """The first n rows of each group in `order`, and then by the `tiebreak` columns."""

    n: int
    groups: Keys
    order: Sequence[Order]
    tiebreak: Sequence[str] = ("record",)

    def of(self, rows: Flow) -> Flow:
        about = f"keep the best {self.n}" + " of each group" * bool(self.groups)
        best = rows.map(self.winners, about).step(self.groups, combine=self.winners, about=about)
        return best.sort(*self.groups.order, *self.order, *self.tiebreak)

    def with_ties(self, rows: Flow) -> Flow:
        """Any number of rows may tie, so they are walked through and never all held."""
        about = f"keep the best {self.n}, and their ties"
        before: dict[str, Any] = {f"{name} before": previous(name) for name, _ in self.order}
        is_new = [pl.col(name).ne_missing(pl.col(f"{name} before")) for name, _ in self.order]
        ranked = rows.map(self.contenders, about).scan(
            self.groups,
            self.order,
            combine=self.contenders,
            ties_matter=False,
            about=about,
            **before,
            place=running_sum(1),
            standing=running_max(pl.when(pl.any_horizontal(is_new)).then("place")),
        )
        best = ranked.filter(pl.col("standing") <= self.n)
        return best.sort(*self.groups.order, *self.order, *self.tiebreak)

    def winners(self, rows: pl.DataFrame) -> pl.DataFrame:
        names, descending = zip(*self.order, *map(Order, self.tiebreak), strict=True)
        rows = self.contenders(rows)
        if rows.filter(self.groups.over(pl.len()) > self.n).is_empty():  # no tie to break
            return rows
        rows = rows.sort(names, descending=descending, nulls_last=True)
        return rows.filter(self.groups.over(pl.int_range(pl.len())) < self.n)

    def contenders(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows that are no worse than their group's nth, which takes no sort to find."""
        (name, largest), n = self.order[0], min(self.n, rows.height)
        rank = pl.col(name)
        if rows[name].dtype == pl.Null:
            return rows.clear()
        if rows[name].dtype.is_nested():  # lists can be put in order, but have no minimum
            return rows.filter(self.groups.over(rank.rank("min", descending=largest)) <= n)
        if largest:
            return rows.filter(rank >= self.groups.over(rank.top_k(n).min()))
        return rows.filter(rank <= self.groups.over(rank.bottom_k(n).max()))


if __name__ == "__main__":
    TopN.run()
