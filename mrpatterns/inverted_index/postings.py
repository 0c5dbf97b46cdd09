"""Inverting: for each key, the sorted list of the ids that go with it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.flow.frames import concat
from mrpatterns.core.flow.keys import Keys, sort_value
from mrpatterns.core.flow.lookup import Repeats
from mrpatterns.core.flow.steps import Order, Rows
from mrpatterns.core.records.fields import Field
from mrpatterns.formats.jsonl import JsonLines
from mrpatterns.formats.types.columns import ColumnType

PAGE_BYTES = 15 << 20  # a longer list continues in another record


@dataclass(frozen=True)
class Postings:
    """Works on rows with a `key` and an `id`. `labels` names the key, the total and the list."""

    labels: tuple[str, str, str]
    key_type: ColumnType
    id_type: ColumnType
    merge: Callable[[pl.DataFrame], pl.DataFrame]  # leaves one row for each key and id, in order
    entries: Callable[[pl.DataFrame], pl.Series]  # the JSON text of each; the rows have a `total`
    page_bytes: int = PAGE_BYTES

    def of(self, flow: Flow) -> Flow:
        order = [Order("id")]
        if self.id_type.kind in ("number", "date"):
            flow = flow.map(
                lambda rows: rows.with_columns(place=sort_value("id", self.id_type, rows))
            )
            order.insert(0, Order("place"))
        present = flow.map(lambda rows: rows.drop_nulls(["key", "id"]))
        lists = present.step("key", stream=self.reduce, order=order, about="list each key's ids")
        keys = Keys([Field("key", self.key_type)], ["key"])
        lists = lists.sort(*keys.order, "page", optional=True).map(lambda rows: rows.drop("page"))
        labels = dict(zip(("key", "total", "list"), self.labels, strict=True))
        types = {"key": self.key_type, "list": ColumnType("nested", json=True)}
        return lists.as_table(labels, types, summary=False, default_layout=JsonLines())

    def reduce(self, rows: Rows) -> Iterator[pl.DataFrame]:
        """One key's rows may come in many frames; then each page waits until it is complete."""
        if rows.fits:
            yield from (_pages(self._paged(self.merge(_by_key(frame)), None, 0)) for frame in rows)
            return
        total, written = sum(map(len, self._merged(rows))), 0
        waiting: list[pl.DataFrame] = []
        for frame in self._merged(rows):
            paged = self._paged(frame, total, written)
            written = paged["end"][-1]
            paged, is_last = concat([*waiting, paged]), pl.col("page") == pl.col("page").max()
            waiting = [paged.filter(is_last)]
            yield _pages(paged.remove(is_last))
        yield _pages(waiting[0])

    def _paged(self, rows: pl.DataFrame, total: int | None, written: int) -> pl.DataFrame:
        """Each `entry`, with where it ends in its key's list and so the `page` that it is on."""
        run = rows["key"].rle_id()
        lengths = run.rle().struct.field("len").cast(pl.Int64)
        rows = rows.with_columns(
            total=lengths.gather(run) if total is None else pl.lit(total, pl.Int64)
        )
        entries = self.entries(rows)
        sizes = entries.str.len_bytes().cast(pl.Int64) + 1
        ends = sizes.cum_sum()
        ends -= (ends - sizes).gather(lengths.cum_sum() - lengths).gather(run) - written
        return rows.select("key", "total", entry=entries, end=ends, page=ends // self.page_bytes)

    def _merged(self, rows: Rows) -> Iterator[pl.DataFrame]:
        """An id's rows may go on in the next frame, so a frame's last is merged with that too."""
        last: list[pl.DataFrame] = []
        for frame in rows:
            merged = self.merge(concat([*last, frame]))
            last = [merged.tail(1)]
            if merged.height > 1:
                yield merged.head(-1)
        yield from last


def _by_key(rows: pl.DataFrame) -> pl.DataFrame:
    """Each key's rows together, still in order."""
    places = Repeats(rows[["key"]]).places.cast(pl.UInt64)
    return rows[
        (places * 2**32 + pl.int_range(rows.height, dtype=pl.UInt64, eager=True)).sort() % 2**32
    ]


def _pages(entries: pl.DataFrame) -> pl.DataFrame:
    changes = (pl.col(name).ne_missing(pl.col(name).shift()) for name in ("key", "page"))
    run = pl.any_horizontal(changes).cum_sum().set_sorted().alias("run")
    pages = entries.group_by(run).agg(pl.col("key", "total", "page").first(), "entry")
    listed = pl.concat_str(pl.lit("["), pl.col("entry").list.join(","), pl.lit("]"))
    return pages.select("key", "total", list=listed, page="page")
