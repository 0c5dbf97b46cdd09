"""The numbers that a sample is drawn by. Each goes in the column `rank`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import polars as pl

from mrpatterns import Flow, Records
from mrpatterns.toolkit import BadRecords, Field, key_fractions

RANK, WEIGHT = pl.col("rank"), pl.col("weight")


def for_records(records: Records, seed: int, weight: Any = None, **fields: Field) -> Flow:
    """Each `record` with a number of its own, uniform between 0 and 1 unless there is a weight."""
    fields |= {"rank": records.random(seed), "record": records.whole}
    if weight is None:
        return records.read(**fields)
    drawn = records.read(**fields, weight=records.number(weight))
    return drawn.map(partial(_weighted, records.bad_records()), "weigh each number")


def _weighted(bad_records: BadRecords, batch: pl.DataFrame) -> pl.DataFrame:
    """Efraimidis and Spirakis: the n largest of log(u) / weight are n weighted draws."""
    bad_records.among(batch.filter(WEIGHT < 0)["record"], "the weight is negative")
    return batch.filter(WEIGHT > 0).with_columns(RANK.log() / WEIGHT).drop("weight")


def for_keys(rows: Flow, key: Sequence[str], seed: int) -> Flow:
    """Each row with its key's number, which is a hash, and so the same in every table."""

    def hashed(batch: pl.DataFrame) -> pl.DataFrame:
        return batch.with_columns(rank=key_fractions(batch[key], seed))

    return rows.map(hashed, "hash the key", python=True)
