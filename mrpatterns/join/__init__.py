"""Joins: reduce-side, map-side with a replicated table, or reduce-side after a Bloom filter."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from mrpatterns import Flow, Keys, Pattern, Records, UsageError
from mrpatterns.join.by_order import Inequality
from mrpatterns.join.hot_keys import HotKeys
from mrpatterns.join.strategy import AS_ASKED, HOWS, STRATEGIES, Strategy, choose
from mrpatterns.settings import Value, one_of, second_input, setting, source, value
from mrpatterns.toolkit import (
    LeftOnly,
    Matching,
    Pairing,
    Plan,
    SomeColumns,
    concat,
    if_within,
    names_in,
)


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
    strategy: str = setting("auto", "how they meet", one_of(*STRATEGIES))
    asof: str | None = setting(
        None, "pair with only the nearest right record for which this holds", str, "'LEFT >= RIGHT'"
    )
    within: Any = setting(None, "how far from it --asof may look, as in 5m or 0.5", str, "DISTANCE")
    range: str | None = setting(
        None,
        "pair with each right record for which this holds",
        str,
        "'VALUE between LOW and HIGH'",
    )

    def names_used(self) -> Iterator[str]:
        yield from super().names_used()
        yield from names_in(self.asof or self.range)

    def flow(self, records: Records) -> Flow:
        self._check()
        left, right = records, self.open(self.right, "right")
        if self.asof or self.range:
            return self._by_order(left, right)
        strategy = choose(self.plan, self.strategy, self.how, left, right)
        self.plan.explain(f"strategy: {strategy.name} ({strategy.why})")

        on = [pl.lit("")] if self.how == "cross" else self.on  # a key that all records share
        left_keys, right_keys = self._keys(left, right, on)
        matching = Matching(list(left_keys), self.how, f"join {self.plan.number()}: ")
        self.plan.afterwards(matching.report)
        # Tag: beside its keys, each record is in a column that is named after its side.
        pairing = Pairing(left, right, self.on, self.how) if matching.makes_pairs else LeftOnly()

        def joined(pairing: Pairing | LeftOnly | SomeColumns) -> Flow:
            lefts = pairing.left_rows(left, left_keys)
            rights = pairing.right_rows(right, right_keys)
            if strategy.thins == "left":
                lefts = _thinned(self.plan, lefts, "left", matching, by=right.read(**right_keys))
            if strategy.thins == "right":
                keys = left.read(**left_keys)
                if left.is_computed:  # a sample, say, need not come out the same twice
                    lefts = lefts.keep()
                    keys = lefts.select(*left_keys)
                rights = _thinned(self.plan, rights, "right", matching, by=keys)
            return pairing.records(
                matched(self.plan, matching, strategy, lefts, rights), right_keys
            )

        is_cheap_to_plan = strategy.name == "replicated" or (strategy.name, strategy.reducers) == (
            "shuffle",
            1,
        )
        if isinstance(pairing, Pairing) and pairing.can_narrow and is_cheap_to_plan:
            return joined(pairing).narrowable(lambda columns: joined(pairing.only(columns)))
        return joined(pairing)

    def _keys(self, left: Records, right: Records, on: Value) -> tuple[Keys, Keys]:
        own, theirs = on or self.left_on, on or self.right_on
        return left.keys_to_meet(own, (right, theirs)), right.keys_to_meet(theirs, (left, own))

    def _by_order(self, left: Records, right: Records) -> Flow:
        test = Inequality.of(left, right, self.asof or self.range or "", not self.asof, self.within)
        left_keys, right_keys = self._keys(left, right, self.on)
        matching = Matching(list(left_keys), self.how, f"join {self.plan.number()}: ")
        self.plan.afterwards(matching.report)
        pairing = Pairing(left, right, self.on, self.how)
        lefts = pairing.left_rows(left, left_keys.plus("at", test.value))
        for name, bound in zip(("at", "high"), test.bounds, strict=False):
            right_keys = right_keys.plus(name, bound)
        rights = pairing.right_rows(right, right_keys)
        return pairing.records(test.matched(matching, lefts, rights), right_keys)

    def _check(self) -> None:
        if not self.right:
            raise UsageError("name the right side, with --right")
        given = (bool(self.on), bool(self.left_on), bool(self.right_on))
        if self.within is not None and not self.asof:
            raise UsageError("--within is for --asof")
        if self.asof or self.range:
            if (self.asof and self.range) or self.how not in ("inner", "left"):
                raise UsageError("give either --asof or --range, for an inner or a left join")
            if self.strategy not in ("auto", "shuffle"):
                raise UsageError("--asof and --range sort both sides, so their strategy is shuffle")
            if not any(given):
                return
        if self.how == "cross" and any(given):
            raise UsageError("a cross join has no key")
        if self.how != "cross" and given not in ((True, False, False), (False, True, True)):
            raise UsageError("name the key with --on, or with both --left-on and --right-on")
        if len(self.left_on) != len(self.right_on):
            raise UsageError("--left-on and --right-on need the same number of keys")


def matched(plan: Plan, matching: Matching, strategy: Strategy, left: Flow, right: Flow) -> Flow:
    """The pairs of tagged rows: looked up in every mapper, or brought together by a shuffle."""
    lefts = left.map(partial(matching.needed, "left"))
    rights = right.map(partial(matching.needed, "right"))
    if strategy.name == "replicated":
        # A compressed file's size says little about its rows, so they may yet prove too large.
        if held := if_within(plan.room(1 / 2), rights.batches(here=True)):
            return lefts.map(matching.against(concat(held)), "look up each key")
        if strategy.why == AS_ASKED:
            raise UsageError("the right side will not fit in --memory; use another strategy")
        plan.say("the side to look keys up in is too large for --memory, so both are shuffled")
    key = matching.keys
    if strategy.reducers > 1:
        sides = {"left": left, "right": right} if matching.makes_pairs else {"left": left}
        hot, key = HotKeys.find(key, strategy.reducers, **sides), [*key, "salt"]
        lefts, rights = hot.salted("left", lefts), hot.salted("right", rights)
    return (lefts + rights).step(key, stream=matching.reduce, about="match the two sides")


def _thinned(plan: Plan, rows: Flow, side: str, matching: Matching, by: Flow) -> Flow:
    """Without the rows that a Bloom filter of the other side's keys rules out."""
    from mrpatterns.bloom_build import build, passes

    bloom, _ = build(plan, by, error_rate=0.01)

    def thin(batch: pl.DataFrame) -> pl.DataFrame:
        kept = passes(bloom, matching.keys, batch)
        matching.dropped(side, batch, kept)
        return kept

    return rows.map(thin, "drop what a Bloom filter of the other side rules out")
