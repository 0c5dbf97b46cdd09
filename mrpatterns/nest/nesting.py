"""The reducer that writes parents and their children as JSON documents."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from mrpatterns import Flow, Order, Rows
from mrpatterns.toolkit import RECORD_LIMIT, BadRecords, JsonLines, concat, sliced

_LIST, _RECORD = pl.col("list"), pl.col("record")


def tagged(rows: Flow, name: str | None) -> Flow:
    """The rows, marked with the list that they belong in; parents belong in none."""
    return rows.map(lambda batch: batch.with_columns(list=pl.lit(name, pl.String)))


@dataclass(frozen=True)
class Nesting:
    """Takes `tagged` rows that have the `keys`, and a JSON object in `record`."""

    keys: Sequence[str]
    orders: Mapping[str, Sequence[Order]]  # of each list
    bad_records: BadRecords

    def reduce(self, rows: Rows) -> Iterator[pl.DataFrame]:
        children = self._children(rows)
        lists = [self._listed(name, concat(children)) for name in self.orders] if children else None
        for frame in rows:
            parents = frame.filter(_LIST.is_null()).select(*self.keys, "record")
            if lists:
                yield from self._documents(parents, lists)
            else:
                self._too_long(parents["record"])
                yield parents.clear()

    def _children(self, rows: Rows) -> list[pl.DataFrame]:
        """Those that have a parent. Several frames share one key, so if these hold more than a
        document can, none is kept.
        """
        parent_keys = rows.fold(lambda frame: frame.filter(_LIST.is_null()).unique(self.keys))
        held, size = [], 0
        for frame in rows:
            children = frame.drop_nulls("list")
            orphans = children.join(parent_keys, self.keys, "anti")["record"]
            self.bad_records.among(orphans, "this child has no parent")
            held.append(children.join(parent_keys, self.keys, "semi"))
            size += int(held[-1]["record"].str.len_bytes().cast(pl.Int64).sum())
            if size > RECORD_LIMIT and not rows.fits:
                held.clear()
        return held

    def _listed(self, name: str, children: pl.DataFrame) -> pl.DataFrame:
        """For each key, the text between the brackets of one list."""
        own = children.filter(_LIST.eq(name))
        if own.height:
            columns, descending = zip(*self.orders[name], Order("record"), strict=True)
            own = own.sort(columns, descending=descending, nulls_last=True)
        grouped = own.group_by(self.keys).agg(_RECORD)
        return grouped.select(*self.keys, _RECORD.list.join(",").alias(f"list {name}"))

    def _documents(
        self, parents: pl.DataFrame, lists: Sequence[pl.DataFrame]
    ) -> Iterator[pl.DataFrame]:
        pieces: list[pl.Expr] = []
        for name, listed in zip(self.orders, lists, strict=True):
            parents = parents.join(listed, self.keys, "left")
            opening = f"{',' if pieces else '{'}{json.dumps(name, ensure_ascii=False)}:["
            pieces += [pl.lit(opening), pl.col(f"list {name}").fill_null(""), pl.lit("]")]
        # Parents that share a key each get a copy of its lists, so take a few at a time.
        sizes = parents.select(pl.sum_horizontal(pl.exclude(self.keys).str.len_bytes())).to_series()
        for some in sliced(parents, sizes, RECORD_LIMIT):
            added = some.select(pl.concat_str(*pieces, pl.lit("}"))).to_series()
            documents = some.select(*self.keys, record=JsonLines().splice(some["record"], added))
            too_long = documents["record"].str.len_bytes() > RECORD_LIMIT
            self._too_long(some["record"].filter(too_long))
            yield documents.filter(~too_long)

    def _too_long(self, parents: pl.Series) -> None:
        self.bad_records.among(parents, "with its children, the record is longer than 16 MB")
