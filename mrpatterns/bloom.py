"""Bloom filtering: ship a small stand-in for a large set of keys to every mapper."""

import os
from functools import partial
from typing import Any

import polars as pl

from mrpatterns import Flow, Pattern, Records, UsageError
from mrpatterns.bloom_build import build, key_of, passes
from mrpatterns.bloom_build.bloom_filter import BloomFilter
from mrpatterns.join import matched
from mrpatterns.join.strategy import Strategy, fits_in_tasks
from mrpatterns.settings import Value, number_between, setting, source, value
from mrpatterns.toolkit import Matching, extensions, key_text, plural


class Bloom(Pattern):
    """The records whose key is in a set, and a few others unless --exact.

    No record of a key in the set is ever lost. A missing key never passes. Memory holds the filter.
    """

    example = "events.csv --key user --keys vips.txt"

    key: Value = setting("line", "what to look up", value, "KEY", commas=True)
    keys: Any = setting(
        None, "the set: a key a line, with tabs between its columns", source, "FILE"
    )
    filter: str | None = setting(None, "the set: a file from bloom_build", os.fspath, "FILE")
    error_rate: float = setting(0.01, "the share of other keys that may pass", number_between(0, 1))
    exact: bool = setting(False, "check what passes against --keys, so that no others remain")

    def flow(self, records: Records) -> Flow:
        if self.keys is None and (self.filter is None or self.exact):
            raise UsageError("--exact needs --keys" if self.exact else "give --keys or --filter")
        if self.keys is not None and self.filter is not None and not self.exact:
            raise UsageError("give --keys or --filter; both together only with --exact")
        own = key_of(records, self.key)
        key = records.keys(own)
        if self.keys is not None:
            listed = self._listed(len(key))
            theirs = listed.keys(listed.columns)
            if self.filter is None and len(theirs) == len(key):  # a saved filter holds plain text
                key = records.keys_to_meet(own, (listed, listed.columns))
                theirs = listed.keys_to_meet(listed.columns, (records, own))
            members = listed.read(**theirs).map(lambda batch: key_text(batch).to_frame("key"))
        rows = records.read(**key, record=records.whole)
        rows = rows.map(lambda batch: batch.select(key=key_text(batch[list(key)]), left="record"))
        if self.filter is None:
            bloom, _ = build(self.plan, members, self.error_rate)
        else:
            bloom = BloomFilter.from_bytes(self.plan.files.contents(self.filter), self.filter)
        is_line = list(key.labels.values()) == ["line"]  # which may have tabs of its own
        if bloom.columns not in (0, len(key)) and not is_line:
            raise UsageError(
                f"the set's keys have {plural(bloom.columns, 'column')}, "
                f"but --key has {len(key)}, so no record could match"
            )
        rows = rows.map(partial(passes, bloom, ["key"]), "keep what passes the filter")
        if self.exact:
            strategy = Strategy("replicated" if fits_in_tasks(self.plan, listed) else "shuffle")
            rights = members.select("key", right=pl.lit(""))
            rows = matched(self.plan, Matching(["key"], "semi"), strategy, rows, rights)
        return rows.as_records("left")

    def _listed(self, width: int) -> Records:
        """The set may also be a table or a frame, whose columns are the key's."""
        is_file = isinstance(self.keys, str | list | tuple)
        if is_file and extensions(str(self.keys))[0] not in (".csv", ".parquet"):
            listed = self.open(self.keys, format="text", encoding=self.encoding)
        else:  # a header becomes one more key, which is safer than taking a key for a header
            listed = self.open(self.keys, header=False, encoding=self.encoding)
        if len(listed.columns) not in (0, 1, width):
            raise UsageError(
                f"--keys has {len(listed.columns)} columns, but --key has {width}; "
                "choose among them with bloom_build --key, or use join --how semi"
            )
        return listed


if __name__ == "__main__":
    Bloom.run()
