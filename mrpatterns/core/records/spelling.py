"""A table's record can be quoted in many ways: `"a",1` is the same record as `a,1`."""

import polars as pl

from mrpatterns.formats.delimited import Delimited
from mrpatterns.formats.layout import Layout


def spelled_plainly(layout: Layout, batch: pl.DataFrame) -> pl.DataFrame:
    """Respell the records in `plain`. Only if any has a quote does `record` keep the originals,
    so that the usual batch carries its text once.
    """
    written = batch["plain"]
    if not isinstance(layout, Delimited) or not written.str.contains('"', literal=True).any():
        return batch
    plain = layout.render(layout.cells(written, layout.columns), {})
    return pl.DataFrame({"plain": plain, "record": written})


def as_written(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows, every one with its original in `record`."""
    spellings = [name for name in ("record", "plain") if name in rows.columns]
    return rows.with_columns(record=pl.coalesce(spellings))
