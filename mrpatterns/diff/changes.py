"""The reducers that compare the two sides."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from mrpatterns import DataError, Keys, Rows, tally
from mrpatterns.diff.cells import Side
from mrpatterns.toolkit import ColumnType, as_text, rows_at_once, unique

COUNT = pl.col("count")


@dataclass(frozen=True)
class Changes:
    old: Side
    new: Side
    label: str  # keeps its counters apart

    @property
    def are_alike(self) -> bool:
        """Whether records that are the same on both sides are sure to mean the same."""
        return self.old == self.new

    def report(self, counters: Mapping[str, int]) -> str:
        kinds = ("added", "removed", "changed")
        return ", ".join(f"{counters.get(self.label + kind, 0)} {kind}" for kind in kinds)

    def by_key(
        self, keys: Keys, skipped: Container[str | None], rows: Rows
    ) -> Iterator[pl.DataFrame]:
        """Rows have their record in `old` or in `new`. Columns that are `skipped` are the key's."""
        both = rows.fold(lambda frame: _checked(keys, frame))
        old, new = (
            both.select(*keys, side).drop_nulls(side)
            if side in both
            else both.clear().select(*keys, **{side: None})
            for side in ("old", "new")
        )
        pairs = old.join(new, list(keys), "full", nulls_equal=True, coalesce=True)
        nothing = pl.lit(None, pl.String)
        for change, lacking in (("added", "old"), ("removed", "new")):
            alone = pairs.filter(pl.col(lacking).is_null())
            tally(self.label + change, alone.height)
            yield alone.select(*keys).with_columns(
                change=pl.lit(change), place=0, column=nothing, old=nothing, new=nothing
            )
        pairs = pairs.drop_nulls(["old", "new"])
        if pairs.height and self.are_alike:
            pairs = pairs.filter(pl.col("old") != pl.col("new"))
        for some in pairs.iter_slices(rows_at_once(len(self.old.columns))):
            yield from self._changed(keys, skipped, some)

    def _changed(
        self, keys: Keys, skipped: Container[str | None], pairs: pl.DataFrame
    ) -> Iterator[pl.DataFrame]:
        olds, news = self.old.cells(pairs["old"]), self.new.cells(pairs["new"])
        has_changed = pl.repeat(False, pairs.height, eager=True)
        for place, name in enumerate(olds):
            if name in skipped:
                continue
            differs = self.old.plain(name, olds[name]).ne_missing(self.new.plain(name, news[name]))
            if differs.any():
                has_changed |= differs
                old, new = (as_text(cells[name].filter(differs)) for cells in (olds, news))
                yield pairs.filter(differs).select(
                    *keys,
                    change=pl.lit("changed"),
                    place=place,
                    column=pl.lit(name),
                    old=old,
                    new=new,
                )
        tally(self.label + "changed", int(has_changed.sum()))

    # With no key, a row has a `count`: below 0 if it is from the old side.

    @property
    def labels(self) -> dict[str, str]:
        return {f"cell{place}": name for place, name in enumerate(self.old.columns)}

    @property
    def types(self) -> dict[str, ColumnType]:
        types = {**self.new.types, **self.old.types}
        return {cell: types[name] for cell, name in self.labels.items()}

    def spelled(self, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Each record as one `plain` text, and as the cells to show for its side."""
        for side, name, own in ((self.old, "old", COUNT < 0), (self.new, "new", COUNT > 0)):
            found = rows.filter(own)
            cells = side.cells(found["record"])
            plain = pl.DataFrame({str(n): side.plain(c, cells[c]) for n, c in enumerate(cells)})
            shown = pl.DataFrame(
                {cell: as_text(cells[column]) for cell, column in self.labels.items()}
            )
            texts = {"plain": _as_one(plain, found.height), name: _as_one(shown, found.height)}
            other = pl.lit(None, pl.String).alias("new" if name == "old" else "old")
            yield (
                found.select("count")
                .with_columns(other, **texts)
                .select("plain", "count", "old", "new")
            )

    def added_up(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.group_by("plain").agg(COUNT.sum(), pl.col("old", "new").min())

    def repeated(self, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """A row for each copy that one side has beyond the other's."""
        tally(self.label + "added", int(rows["count"].clip(0).sum()))
        tally(self.label + "removed", -int(rows["count"].clip(None, 0).sum()))
        rows, is_new = rows.filter(COUNT != 0), COUNT > 0
        cells = pl.when(is_new).then("new").otherwise("old")
        found = rows.select(
            change=pl.when(is_new).then(pl.lit("added")).otherwise(pl.lit("removed")),
            cells=cells.str.json_decode(pl.Struct(dict.fromkeys(self.labels or "-", pl.String))),
        )
        found = found.unnest("cells").select("change", *self.labels)
        ends = rows["count"].abs().cum_sum()
        step = rows_at_once(len(self.labels))
        for start in range(0, (total := max(ends.tail(1), default=0)) + 1, step):
            yield found[
                ends.search_sorted(
                    pl.int_range(start, min(start + step, total), eager=True), "right"
                )
            ]


def _as_one(cells: pl.DataFrame, height: int) -> pl.Series:
    return as_text(cells.to_struct()) if cells.width else pl.repeat("{}", height, eager=True)


def _checked(keys: Keys, rows: pl.DataFrame) -> pl.DataFrame:
    for side in (side for side in ("old", "new") if side in rows):
        own = rows.filter(pl.col(side).is_not_null()).select(*keys)
        if unique(own).height < own.height:
            key = own.filter(own.is_duplicated()).sort(*keys).row(0)
            shown = ", ".join(
                f"{label} = {value}" for label, value in zip(keys.labels.values(), key, strict=True)
            )
            raise DataError(
                f"the {side} side has several records with {shown}; give a unique --key, or none"
            )
    return rows
