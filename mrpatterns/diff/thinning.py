"""Leaving out the records that have not changed, by a first pass that shuffles only hashes.

A key is settled if it has one record on each side, and their hashes agree. With no key, a record is
settled if both sides have as many copies of it. All the others go on to be compared in full. A
change is missed only if it leaves a 64-bit hash as it was.
"""

from collections.abc import Sequence
from functools import partial

import polars as pl

from mrpatterns import Flow
from mrpatterns.toolkit import Lookup, Plan, concat, if_within, quick_hashes

_BALANCE = pl.col("balance")


def unsettled(plan: Plan, keys: Sequence[str], old: Flow, new: Flow) -> tuple[Flow, Flow]:
    """Both flows have the `keys` and a `record`. They stay whole if too much has changed."""
    hashes = old.map(partial(_hashes, keys, -1), "hash each record")
    hashes += new.map(partial(_hashes, keys, 1), "hash each record")
    found = hashes.step("key", reduce=partial(_doubtful, bool(keys)), about="cancel equal hashes")
    held = if_within(plan.room(1 / 16), found.batches(counting=False))
    if not held:
        return old, new
    thin = partial(_among, keys, Lookup(concat(held)))
    return old.map(thin, "drop what is unchanged"), new.map(thin, "drop what is unchanged")


def _key_hashes(keys: Sequence[str], rows: pl.DataFrame) -> pl.DataFrame:
    return quick_hashes(rows.select(keys or "record")).to_frame("key")


def _hashes(keys: Sequence[str], sign: int, rows: pl.DataFrame) -> pl.DataFrame:
    own = rows["record"].hash().reinterpret(signed=True) if keys else pl.lit(1, pl.Int64)
    return _key_hashes(keys, rows).with_columns(balance=own * sign)


def _doubtful(is_keyed: bool, hashes: pl.DataFrame) -> pl.DataFrame:
    sums = hashes.lazy().group_by("key").agg(_BALANCE.sum(), records=pl.len())
    is_odd = (pl.col("records") != 2) & is_keyed
    return sums.filter((_BALANCE != 0) | is_odd).select("key").collect()


def _among(keys: Sequence[str], wanted: Lookup, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(wanted.find(_key_hashes(keys, rows)).is_not_null())
