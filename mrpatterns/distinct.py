"""Distinct: equal records meet in the shuffle, and one of them goes on."""

from functools import partial

import polars as pl

from mrpatterns import Flow, Keys, Pattern, Records
from mrpatterns.settings import Value, setting, value
from mrpatterns.toolkit import Layout, repeats, unique


class Distinct(Pattern):
    """One copy of each record, or one record for each --key: the one with the smallest text.

    Records are compared in full, never by hash alone: a table's by their cells, however those are
    quoted; JSON whatever its spacing and order of keys; and others by their text. The output is in
    no particular order. Past --memory, records spill to disk.
    """

    example = "visits.csv --key user"

    key: Value = setting(None, "keep one record for each value of this", value, "KEY", commas=True)

    def flow(self, records: Records) -> Flow:
        if self.key:
            keys = records.groups(self.key)
            rows = records.read(**keys, record=records.whole)
        else:
            keys = Keys.named("plain")
            plainly = partial(_spelled_plainly, records.layout)
            rows = records.read(plain=records.whole).map(plainly, python=records.layout.open_ended)
        one_each = partial(_one_each, keys)
        kept = rows.step(
            keys,
            map=lambda batch: one_each(batch) if repeats(batch[list(keys)]) else batch,
            combine=one_each,
            about="keep one of each",
        )
        return kept.map(_as_written).as_records()


def _spelled_plainly(layout: Layout, batch: pl.DataFrame) -> pl.DataFrame:
    """Only if respelling changes `plain` does `record` keep the originals, as a second copy."""
    plain = layout.plainly_spelled(batch["plain"])
    return batch if plain is None else pl.DataFrame({"plain": plain, "record": batch["plain"]})


def _as_written(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(record=pl.coalesce(n for n in ("record", "plain") if n in rows))


def _one_each(keys: Keys, rows: pl.DataFrame) -> pl.DataFrame:
    if "record" not in rows.columns:  # the key is the record
        return unique(rows)
    if rows["record"].dtype == pl.String:
        return keys.aggregate(_as_written(rows), record=pl.col("record").min())
    return rows.sort("record").unique(list(keys), keep="first")  # Parquet's rows have no min


if __name__ == "__main__":
    Distinct.run()
