"""Writing each key's ids as a JSON list, which continues in further records if it is too long."""

from collections.abc import Callable
from typing import Any

import polars as pl

from mrpatterns import Flow, running_sum
from mrpatterns.toolkit import ColumnType, JsonLines, key_order, starts_run

PAGE_BYTES = 4 << 20  # a record is copied many times on its way to the output


def paged(entry: Callable[[pl.DataFrame], pl.Series]) -> dict[str, Any]:
    """For `Flow.scan`: each row's `entry` in its key's list, and the `page` that this is on."""
    end = running_sum(pl.col("entry").str.len_bytes() + 1)
    return {"entry": entry, "end": end, "page": pl.col("end") // PAGE_BYTES, "finish": _pages}


def as_lists(entries: Flow, key_type: ColumnType, key: str, total: str, list: str) -> Flow:
    """A record for each `key` and `page`, in order. The other arguments name its fields."""
    pages = entries.map(_in_brackets).sort(*key_order("key", key_type), "page", optional=True)
    return pages.map(lambda rows: rows.drop("page")).as_table(
        {"key": key, "total": total, "list": list},
        {"key": key_type, "list": ColumnType("nested", json=True)},
        summary=False,
        default_layout=JsonLines(),
    )


def _pages(entries: pl.DataFrame) -> pl.DataFrame:
    run = starts_run("key", "page").cum_sum().set_sorted().alias("run")
    pages = entries.group_by(run).agg(pl.col("key", "total", "page").first(), "entry")
    return pages.select("key", "total", "page", pl.col("entry").list.join(","))


def _in_brackets(pages: pl.DataFrame) -> pl.DataFrame:
    listed = pl.concat_str(pl.lit("["), "entry", pl.lit("]"))
    return pages.select("key", "total", list=listed, page="page")
