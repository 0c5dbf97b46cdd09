"""Joins: reduce-side, map-side with a replicated table, or reduce-side after a Bloom filter."""

from typing import Any

import polars as pl

from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.flow.matching import HOWS, Matching
from mrpatterns.core.job.common import Value, second_input
from mrpatterns.core.job.pattern import Pattern
from mrpatterns.core.job.settings import one_of, setting, source, value
from mrpatterns.core.records.pairing import LeftOnly, Pairing
from mrpatterns.core.records.records import Records
from mrpatterns.errors import UsageError
from mrpatterns.join import strategy as join_strategy


@second_input("right")
class Join(Pattern):
    """Pair the records of two inputs by key, with SQL's meaning.

    Duplicate keys multiply, and a missing key matches nothing. A right column whose name is taken
    gets `_right`. Every strategy gives the same rows; only `replicated` keeps their order.
    """

    example = "orders.csv --right customers.csv --on customer_id --how left"

    right: Any = setting(None, "the right side; INPUT is the left", source, "PATH", many=True)
    on: Value = setting(None, "the key, on both sides", value, "KEY", commas=True)
    left_on: Value = setting(None, "the left side's key", value, "KEY", commas=True)
    right_on: Value = setting(None, "the right side's key", value, "KEY", commas=True)
    how: str = setting("inner", "which records to keep", one_of(*HOWS))
    strategy: str = setting("auto", "how they meet", one_of(*join_strategy.STRATEGIES))

    def flow(self, records: Records) -> Flow:
        self._check()
        left, right = records, self.open(self.right, "right")
        strategy = join_strategy.choose(self.strategy, self.how, left, right)
        self.plan.reasons.append(f"strategy: {strategy.name} ({strategy.why})")

        on = ["''"] if self.how == "cross" else self.on  # a key that all records share
        left_keys, right_keys = left.keys(on or self.left_on), right.keys(on or self.right_on)
        matching = Matching(list(left_keys), self.how, f"join {next(self.plan.numbers)}: ")
        self.plan.afterwards.append(matching.report)
        pairing = Pairing(left, right, self.on, self.how) if matching.makes_pairs else LeftOnly()
        lefts, rights = pairing.left_rows(left, left_keys), pairing.right_rows(right, right_keys)

        if strategy.thins == "left":
            lefts = _thinned(lefts, "left", matching, by=right.read(**right_keys))
        if strategy.thins == "right":
            keys = left.read(**left_keys)
            if join_strategy.is_computed(left):  # a sample, say, need not come out the same twice
                lefts = lefts.keep()
                keys = lefts.select(*left_keys)
            rights = _thinned(rights, "right", matching, by=keys)
        reducers = join_strategy.reducers(left, right)
        if strategy.name == "replicated":
            matched = matching.replicated(lefts, rights, reducers, insist=self.strategy != "auto")
        else:
            matched = matching.shuffled(lefts, rights, reducers)
        return pairing.records(matched, right_keys)

    def _check(self) -> None:
        if not self.right:
            raise UsageError("name the right side, with --right")
        given = (bool(self.on), bool(self.left_on), bool(self.right_on))
        if self.how == "cross" and any(given):
            raise UsageError("a cross join has no key")
        if self.how != "cross" and given not in ((True, False, False), (False, True, True)):
            raise UsageError("name the key with --on, or with both --left-on and --right-on")
        if len(self.left_on) != len(self.right_on):
            raise UsageError("--left-on and --right-on need the same number of keys")


def _thinned(rows: Flow, side: str, matching: Matching, by: Flow) -> Flow:
    """Without the rows that a Bloom filter of the other side's keys rules out."""
    from mrpatterns.bloom_build import build, passes

    bloom, _ = build(by, error_rate=0.01)

    def thin(batch: pl.DataFrame) -> pl.DataFrame:
        kept = passes(bloom, matching.keys, batch)
        matching.dropped(side, batch, kept)
        return kept

    return rows.map(thin, "drop what a Bloom filter of the other side rules out", python=True)
