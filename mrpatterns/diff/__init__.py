"""Set operations: tag each record with its side, and let a reducer see both sides of a key."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from mrpatterns import Flow, Keys, Pattern, Records, UsageError
from mrpatterns.diff.cells import Side, compared_as
from mrpatterns.diff.changes import Changes
from mrpatterns.diff.thinning import unsettled
from mrpatterns.settings import Value, second_input, setting, source, value
from mrpatterns.toolkit import ColumnType, fold, plainly


@second_input("right")
class Diff(Pattern):
    """What was added, removed or changed between INPUT, the old side, and --right, the new one.

    Columns match by name, and cells by value: `1.50` is `1.5`, but `007` is not `7`. A changed key
    gives a row for each changed cell. With no key, whole records are compared, copies and all.
    """

    example = "yesterday.csv --right today.parquet --key id"

    right: Any = setting(None, "the new side; INPUT is the old", source, "PATH", many=True)
    key: Value = setting(None, "what names a record, on both sides", value, "KEY", commas=True)

    def flow(self, records: Records) -> Flow:
        if not self.right:
            raise UsageError("name the new side, with --right")
        old, new = records, self.open(self.right, "right")
        changes = Changes(*self._sides(old, new), f"diff {self.plan.number()}: ")
        self.plan.afterwards(changes.report)
        if not self.key:
            return self._of_records(old, new, changes).as_table(
                changes.labels, changes.types, summary=False
            )
        keys, their_keys = old.keys(self.key), new.keys(self.key)
        olds, news = _keyed(old, keys, their_keys), _keyed(new, their_keys, keys)
        if self._pays_to_thin(old, new, changes):
            olds, news = unsettled(self.plan, list(keys), olds, news)
        both = olds.select(*keys, old="record") + news.select(*keys, new="record")
        skipped = {old.column_of(key) for key in self.key}
        found = both.step(
            keys, stream=partial(changes.by_key, keys, skipped), about="compare each key's records"
        )
        ordered = found.sort(*keys.order, "place", optional=True)
        rows = ordered.select("change", *keys, "column", "old", "new")
        return rows.as_table(keys.labels, {key: _as_compared(keys.types[key]) for key in keys})

    def _pays_to_thin(self, old: Records, new: Records, changes: Changes) -> bool:
        """Whether the sides are large, can be read twice, and spell equal records alike."""
        are_files = not (old.is_computed or new.is_computed)
        is_large = min(old.size or 0, new.size or 0) > self.plan.memory // 64
        return changes.are_alike and are_files and is_large

    def _sides(self, old: Records, new: Records) -> tuple[Side, Side]:
        own, theirs = (
            {fold(name): name for name in side.all_columns()} if not side.is_shapeless else {}
            for side in (old, new)
        )
        names = own | {folded: name for folded, name in theirs.items() if folded not in own}
        for side, has, lacks in (("old", own, theirs), ("new", theirs, own)):
            if lacks and (alone := [name for folded, name in has.items() if folded not in lacks]):
                self.say(f"only the {side} side has {', '.join(alone)}")
        olds, news = ({name: has.get(f) for f, name in names.items()} for has in (own, theirs))

        def types(side: Records, columns: Mapping[str, str | None]) -> dict[str, ColumnType]:
            return {name: side.type_of(column) for name, column in columns.items() if column}

        return Side.of(old, olds, types(new, news)), Side.of(new, news, types(old, olds))

    def _of_records(self, old: Records, new: Records, changes: Changes) -> Flow:
        """Each record counts -1 on the old side and 1 on the new, so that equal ones cancel."""
        olds, news = old.read(record=old.whole), new.read(record=new.whole)
        if self._pays_to_thin(old, new, changes):
            olds, news = unsettled(self.plan, [], olds, news)
        sides = [
            side.select("record", count=pl.lit(count, pl.Int64))
            for side, count in ((olds, -1), (news, 1))
        ]
        if changes.are_alike:  # most cancel as they are, and need not be taken apart
            added = partial(Keys.named("record").aggregate, count=pl.col("count").sum())
            sides = [
                (sides[0] + sides[1]).step("record", combine=added, about="cancel equal records")
            ]
        spelled = [side.map(changes.spelled, python=old.layout.open_ended) for side in sides]
        both = spelled[0] + spelled[1] if spelled[1:] else spelled[0]
        surplus = both.step("plain", combine=changes.added_up, about="cancel equal values")
        return surplus.sort("plain", optional=True).map(changes.repeated)


def _as_compared(type: ColumnType) -> ColumnType:
    return replace(type, decimal=".", unit="", date_format=None)


def _keyed(records: Records, keys: Keys, others: Keys) -> Flow:
    types = {key: compared_as(keys.types[key], others.types[key]) for key in keys}

    def with_plain_keys(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(plainly(rows[key], types[key]).alias(key) for key in types)

    return records.read(**keys, record=records.whole).map(with_plain_keys)
