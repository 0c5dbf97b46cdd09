"""How a left record and a right one are written as one, without taking the left one apart."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.flow.keys import Keys
from mrpatterns.core.records.records import Records
from mrpatterns.formats.layout import Types
from mrpatterns.formats.names import frame_of, right_names
from mrpatterns.formats.parquet import Parquet

_KEEP_RIGHT = ("right", "full")


class LeftOnly:
    """For semi and anti joins, whose result is left records, unchanged."""

    def left_rows(self, left: Records, keys: Keys) -> Flow:
        return left.read(**keys, left=left.whole)

    def right_rows(self, right: Records, keys: Keys) -> Flow:
        return right.read(**keys, right=pl.lit(""))

    def records(self, matched: Flow, right_keys: Keys) -> Flow:
        return matched.as_records("left")


class SomeColumns:
    """Some cells of each side, by their names in the result. No record is written out."""

    def __init__(self, left: Mapping[str, str], right: Mapping[str, str]) -> None:
        self._left, self._right = left, right

    def left_rows(self, left: Records, keys: Keys) -> Flow:
        return _packed(left, keys, "left", self._left)

    def right_rows(self, right: Records, keys: Keys) -> Flow:
        return _packed(right, keys, "right", self._right)

    def records(self, matched: Flow, right_keys: Keys) -> Flow:
        def joined(rows: pl.DataFrame) -> pl.DataFrame:
            cells = [*_unpacked(rows["left"], self._left), *_unpacked(rows["right"], self._right)]
            return frame_of(cells).to_struct("record").to_frame()

        return matched.map(joined).as_records(layout=Parquet())


def _packed(records: Records, keys: Keys, side: str, columns: Mapping[str, str]) -> Flow:
    cells = {f"cell{index}": records.cell(name) for index, name in enumerate(columns.values())}
    packed = pl.struct(*cells) if cells else pl.lit("")
    return records.read(**keys, **cells).select(*keys, **{side: packed})


def _unpacked(side: pl.Series, names: Iterable[str]) -> list[pl.Series]:
    if side.dtype != pl.Struct:  # a reducer that got no row of this side
        return [pl.repeat(None, len(side), dtype=pl.String, eager=True).alias(n) for n in names]
    return list(map(pl.Series.alias, side.struct.unnest(), names))


class Pairing:
    """The left's columns and then the right's, in the left's format.

    The right side's mappers write its cells in that format, so a pair only has to be spliced.
    A column of `on` that both sides have appears once, as with SQL's USING.
    """

    def __init__(self, left: Records, right: Records, on: Sequence[Any], how: str) -> None:
        self._own, theirs = left.all_columns(), right.all_columns()
        ends = [(left.column_of(key), right.column_of(key)) for key in on]
        shared = {n: (a, b) for n, (a, b) in enumerate(ends) if a in self._own and b in theirs}
        self._shared = {str(own): number for number, (own, _) in shared.items()}
        merged = [their for _, their in shared.values()]
        self._added = right_names(self._own, [name for name in theirs if name not in merged])
        self._layout = left.layout.with_columns([*self._own, *self._added])

        is_struct = left.layout.typed
        own_layout = left.layout.with_columns(self._own)
        self._left_as_it_is = is_struct or left.layout.open_ended or left.layout == own_layout
        self._left_layout = left.layout if self._left_as_it_is else own_layout
        # An unmatched right key goes in the left's column. If that is typed and the dtypes agree,
        # it travels as a field of its own. Otherwise it may not fit, as `x1` in integers: use text.
        self._keys_as_text: dict[str, int] = {}
        self._carried: dict[str, str] = {}
        for number, (own, their) in shared.items() if is_struct and how in _KEEP_RIGHT else ():
            if right.layout.typed and left.layout.dtype_of(str(own)) == right.layout.dtype_of(
                str(their)
            ):
                self._carried[str(own)] = str(their)
            else:
                self._keys_as_text[str(own)] = number
        self._types: Types = {}
        if not self._layout.open_ended:
            self._types = {name: left.type_of(name) for name in self._own} | {
                name: right.cell(column).type if is_struct else right.type_of(column)
                for name, column in self._added.items()
            }
        # Joins that keep no lone right record never put one side's cell in the other's column.
        is_plain = how not in _KEEP_RIGHT and self._own
        self.can_narrow = (
            bool(is_plain)
            and type(left.layout) is type(right.layout)
            and not left.layout.open_ended
        )
        self._result_layout = self._layout
        if is_struct and is_plain:
            dtypes = [
                *map(left.fixed_dtype, self._own),
                *map(right.fixed_dtype, self._added.values()),
            ]
            if all(dtypes):
                self._result_layout = Parquet(self._layout.columns, tuple(filter(None, dtypes)))

    def only(self, columns: Sequence[str]) -> "SomeColumns":
        """For a next stage that uses no more than these."""
        own = {name: name for name in columns if name in self._own} or {self._own[0]: self._own[0]}
        return SomeColumns(
            own, {name: self._added[name] for name in columns if name in self._added}
        )

    def left_rows(self, left: Records, keys: Keys) -> Flow:
        rows = left.read_to_extend(self._own, self._layout, **keys)
        return rows.map(lambda batch: batch.rename({"record": "left"}))

    def right_rows(self, right: Records, keys: Keys) -> Flow:
        rows = right.read_as(self._layout, self._added | self._carried, **keys)
        return rows.map(lambda batch: batch.rename({"record": "right"}))

    def records(self, matched: Flow, right_keys: Keys) -> Flow:
        def joined(rows: pl.DataFrame) -> pl.DataFrame:
            if not self._own:  # an empty file
                return rows.select(record="right")
            record = self._left_half(rows, right_keys)
            if self._added:
                record = self._layout.splice(record, self._right_half(rows["right"]))
            is_rewritten = not self._left_as_it_is or rows["left"].has_nulls()
            if is_rewritten:
                record = self._layout.never_blank(record)
            return record.to_frame("record")

        written = matched.map(joined, "write each pair as one record")
        return written.as_records(layout=self._result_layout, types=self._types)

    def _left_half(self, rows: pl.DataFrame, right_keys: Keys) -> pl.Series:
        left, keys = rows["left"], list(right_keys)
        if left.null_count() == len(left):  # unmatched right rows come in frames of their own
            cells = _blanks(self._own, len(left))
            if not self._layout.typed:
                cells = cells.with_columns(
                    rows[keys[number]].alias(name) for name, number in self._shared.items()
                )
            elif len(left) and self._carried:
                cells = cells.with_columns(rows["right"].struct[name] for name in self._carried)
            types = {name: right_keys.types[keys[number]] for name, number in self._shared.items()}
            left = self._left_layout.render(cells, types, partial=len(self._layout.columns) > 1)
        if self._keys_as_text:
            texts = [rows[keys[number]].alias(name) for name, number in self._keys_as_text.items()]
            left = left.struct.unnest().with_columns(texts).to_struct()
        return left

    def _right_half(self, right: pl.Series) -> pl.Series:
        if self._carried and right.dtype != pl.Null:
            return pl.DataFrame([right.struct[name] for name in self._added]).to_struct()
        if not right.has_nulls() and right.dtype != pl.Null:
            return right
        blank = self._layout.render(_blanks(self._added, 1), {}, partial=True)
        if right.dtype == pl.Null:
            return blank.new_from_index(0, len(right))
        return right.fill_null(blank.item()) if right.dtype == pl.String else right


def _blanks(names: Iterable[str], length: int) -> pl.DataFrame:
    return pl.DataFrame({name: pl.repeat(None, length, eager=True) for name in names})
