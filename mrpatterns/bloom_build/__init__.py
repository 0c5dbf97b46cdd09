"""Building a Bloom filter: each mapper sets its own keys' bits, and the filters merge by OR."""

import os
from collections.abc import Iterable
from functools import partial

import polars as pl

from mrpatterns import DataError, Flow, Pattern, Records, UsageError, measures
from mrpatterns.bloom_build import bloom_filter
from mrpatterns.bloom_build import parts as bloom_parts
from mrpatterns.bloom_build.bloom_filter import BloomFilter as BloomFilter
from mrpatterns.settings import Value, number_between, setting, value, whole_number
from mrpatterns.toolkit import Plan, amount, key_text


class BloomBuild(Pattern):
    """Build a Bloom filter of the input's keys, save it, and report its size.

    Missing keys are left out. Memory holds the filter: 1.2 bytes a key at an error rate of 1%.
    """

    example = "customers.csv --key id --save customers.bloom"

    key: Value = setting("line", "what to put in the filter", value, "KEY", commas=True)
    save: str | None = setting(None, "where to write the filter", os.fspath, "FILE")
    error_rate: float = setting(0.01, "the share of other keys that may pass", number_between(0, 1))
    capacity: int | None = setting(
        None, "distinct keys to make room for (default: as many as there are)", whole_number(1)
    )

    def flow(self, records: Records) -> Flow:
        if self.save is None:
            raise UsageError("say where the filter goes, with --save")
        existing = self.plan.files.existing_file(self.save)
        if existing and not bloom_filter.is_filter_file(existing):
            raise UsageError(f"{self.save} exists and is not a Bloom filter, so it is left alone")
        built, keys = build(
            self.plan,
            records.read(**records.keys(key_of(records, self.key))),
            self.error_rate,
            self.capacity,
        )
        if not self.plan.explaining:
            self.plan.files.save(self.save, built.save)
        report = {"keys": keys, "bytes": built.bits.nbytes, "expected_error": built.expected_error}
        return self.plan.constant(pl.DataFrame(report))


def key_of(records: Records, key: Value) -> Value:
    """In a table of one column, the default key is the cell, without its quotes."""
    is_cell = list(map(str, key)) == ["line"] and len(records.columns) == 1
    is_cell = is_cell and not records.layout.open_ended
    return records.columns if is_cell else key


def build(
    plan: Plan, keys: Flow, error_rate: float, capacity: int | None = None
) -> tuple[BloomFilter, int]:
    """The filter of a flow whose columns are a key, and the exact number of distinct keys."""
    texts = keys.map(lambda batch: key_text(batch).drop_nulls().to_frame("key"))
    distinct = texts.distinct("key").keep()
    tabs = distinct.select(tabs=pl.col("key").str.count_matches("\t", literal=True))
    found = tabs.aggregate(keys=("tabs", measures.Count()), tabs=("tabs", measures.Min()))
    count, fewest_tabs = found.collect().row(0)
    if capacity is not None and count > capacity:
        raise DataError(f"there are {count} distinct keys, more than --capacity {capacity}")
    hashes, bits = bloom_filter.shape(capacity or count, error_rate)
    if bits // 8 > plan.room():
        raise DataError(f"the filter would take {amount(bits // 8)}, which is more than --memory")
    built = BloomFilter(capacity or count, error_rate)
    built.columns = fewest_tabs + 1 if count else 0
    segments = distinct.step(
        "segment",
        map=partial(bloom_parts.of_keys, bits, hashes),
        combine=partial(bloom_parts.merged, bits),
        about="OR the partial filters",
    )
    bloom_parts.fill(built, segments.collect())
    return built, count


def passes(bloom: BloomFilter, keys: Iterable[str], batch: pl.DataFrame) -> pl.DataFrame:
    """The rows whose key the filter may hold."""
    return batch.filter(bloom.contains_many(key_text(batch[list(keys)])))
