"""The columns of some records, and the fields that can be made of them. Nothing is read here."""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import polars as pl

from mrpatterns.core.flow.keys import Keys, SortKeys
from mrpatterns.core.flow.report import BadRecords
from mrpatterns.core.formulas.wording import split_alias, split_direction
from mrpatterns.core.records.block import label_of
from mrpatterns.core.records.fields import (
    ByValue,
    Cell,
    Column,
    Field,
    Random,
    Spelled,
    Tolerant,
    in_order,
)
from mrpatterns.core.records.hooks import Hook
from mrpatterns.core.records.reader import Reader
from mrpatterns.core.records.values import Values
from mrpatterns.errors import PatternError
from mrpatterns.formats.detection.sample import InputSample, RecordSample
from mrpatterns.formats.layout import Layout
from mrpatterns.formats.names import FILE, RECORD
from mrpatterns.formats.paths import AS_JSON
from mrpatterns.formats.types.columns import ColumnType
from mrpatterns.formats.types.inference import infer, native


class Columns:
    """The half of `Records` that needs only their sample.

    A `value` is a column name, SQL, a Polars expression or a function.
    """

    whole: Field = Cell("record", raw=[RECORD])  # each record, unchanged
    file: Field = Cell("file", raw=[FILE])

    def __init__(self, sample: RecordSample, now: datetime, has_files: bool) -> None:
        self._sample, self._values = sample, Values(sample, now, has_files)
        self._conditions: list[Field] = []

    @property
    def layout(self) -> Layout:
        return self._sample.layout

    @property
    def columns(self) -> list[str]:
        """For JSON, the fields that the first records show."""
        return self._sample.columns

    @property
    def is_shapeless(self) -> bool:
        """Whether the input is empty, without even a header, so that any column name will do."""
        return self._sample.shapeless

    def column_of(self, value: Any) -> str | None:
        """The column that `value` names, or None if it is an expression or a function."""
        column = self._values.column_of(value)
        return None if column is None or column != label_of(column) else column

    def has(self, name: str) -> bool:
        return self._sample.find(name, thorough=False) is not None

    def type_of(self, column: str) -> ColumnType:
        """As far as the sample shows."""
        return self._sample.type_of(column, in_use=False)

    def fixed_dtype(self, column: str) -> pl.DataType | None:
        """The dtype that the column's cells have in Parquet, if no record could change it."""
        if not self._sample.is_as_stored:
            return None
        if self.layout.typed:
            return self.layout.dtype_of(column)
        is_text = not self.layout.open_ended and self.type_of(column).kind == "text"
        return pl.String() if is_text else None

    def numeric_columns(self) -> list[str]:
        types = {name: self.type_of(name) for name in self.columns}
        types |= {n: self._sample.type_of(n) for n in self.columns if self._sample.is_blank(n)}
        return [name for name, type in types.items() if type.kind == "number" and not type.quoted]

    def key(self, value: Any) -> Field:
        """Text as it was typed, so that `007` is not `7`."""
        return self.described(self._values.field(value, "key"))

    def keys(self, values: Sequence[Any]) -> Keys:
        """SQL may end in `as NAME`."""
        return Keys([self.key(self.named(value)) for value in values])

    def keys_to_meet(self, values: Sequence[Any], *others: tuple["Columns", Sequence[Any]]) -> Keys:
        """As `keys`, for meeting other inputs' keys. Parquet's times and decimals have no text as
        typed, so where any side has those, all sides go by value.
        """
        sides, keys = [(self, values), *others], [self.key(self.named(value)) for value in values]
        for place, key in enumerate(keys):
            dtypes = [side._dtype_of(own[place]) for side, own in sides]
            if isinstance(key, Column) and any(
                d in (pl.Datetime, pl.Date, pl.Decimal) or d.is_float() for d in dtypes
            ):
                keys[place] = ByValue(key.label, key.type, raw=key.columns)
        return Keys(keys)

    def _dtype_of(self, value: Any) -> pl.DataType:
        column = self.column_of(value) if isinstance(value, str) and self.has(value) else None
        return self._sample.dtype_of(column) if column and self.layout.typed else pl.String()

    def groups(self, values: Sequence[Any]) -> Keys:
        """As `keys`, for keys that meet only one another: Parquet's integers and dates stay so."""
        return Keys([self._typed_if_stored(self.key(self.named(value))) for value in values])

    def _typed_if_stored(self, key: Field) -> Field:
        if isinstance(key, Column) and isinstance(self._sample, InputSample) and self.layout.typed:
            column = key.uses[0][0]
            dtype = self.layout.dtype_of(column) if column in self.columns else pl.String()
            if (dtype.is_integer() or dtype == pl.Date) and replace(key.type, key=False) == native(
                dtype
            ):
                return replace(key, uses=[(column, key.type)])
        return key

    def named(self, value: Any) -> Any:
        """SQL that ends in `as NAME` as the pair that a dict gives; any other value as it is."""
        if not isinstance(value, str) or self.has(value):
            return value
        formula, alias = split_alias(value)
        return value if alias is None else (alias, formula)

    def typed(self, value: Any, exact: bool = False) -> Field:
        """A number, a date or text, as the column or the expression has it.

        Parquet's decimals become floats, unless they are to be `exact`.
        """
        return self._values.field(value, "any", exact)

    def computed(self, value: Any) -> Field:
        """As `typed`, for a value that is to be shown too: a code such as `02134` stays text."""
        return self._values.computed(value, "any")

    def compared(self, value: Any) -> Field:
        """What is equal where values are: `1.50` is `1.5`, but `007` is not `7`."""
        column = self.column_of(value)
        if self.layout.typed and column in self.columns and self.fixed_dtype(column):
            return self.typed(value, exact=True)
        return self._values.computed(value, "key")

    def type_in(self, cells: pl.Series) -> ColumnType:
        """The type of a new column whose first cells these are."""
        values = cells.drop_nulls().unique(maintain_order=True).to_list()
        return infer(values, self._sample.options, None) or ColumnType()

    def sort_keys(
        self,
        values: Sequence[Any],
        reverse: bool = False,
        name: str = "rank",
        descending: bool = False,
    ) -> SortKeys:
        """What to sort or rank by. The columns are NAME0, NAME1, ...

        SQL may end in `asc` or `desc`; `descending` is for the keys that do not.
        """
        keys = []
        for value in values:
            is_sql = isinstance(value, str) and not self.has(value)
            key, descends = split_direction(value, descending) if is_sql else (value, descending)
            typed = key if isinstance(key, Field) else self.typed(key, exact=True)
            keys += [(field, descends != reverse) for field in in_order(typed)]
        return SortKeys(keys, name)

    def number(self, value: Any, exact: bool = False) -> Field:
        """A number; a record that has something else there is bad."""
        return self._values.field(value, "number", exact)

    def tolerant(self, column: str, counter: str) -> Field:
        """A column's values. One that does not fit is missing, and adds to a counter."""
        type = replace(self._sample.type_of(column), exact=True)
        return Tolerant(
            column,
            replace(type, json=False),
            raw=[self._values.source_of(column)],
            counter=counter,
            read_as=type,
        )

    def spelled(self, field: Field) -> Field | None:
        """For dates or times written as text: text in their order, `\\x1f`, and the cell."""
        is_time = field.type.kind == "date" or any(type.clock for _, type in field.uses)
        if (
            not isinstance(field, Column)
            or not is_time
            or self._sample.dtype_of(field.uses[0][0].replace(RECORD, "line"))
            not in (pl.String, pl.Datetime("ns"))
        ):
            return None
        return Spelled(field.label, field.type, field.uses)

    def cell(self, column: str) -> Field:
        """A column to be written out again, with the same text."""
        source = self._values.source_of(column)
        if self.layout.open_ended and source not in (RECORD, FILE):
            type = replace(self.type_of(column), json=True)
            return Cell(label_of(column), type, raw=[column + AS_JSON])
        return Cell(label_of(column), self.type_of(column), raw=[source])

    def selected(self, value: Any) -> Field:
        """A result column: a cell, or a computed value. SQL may end in `as NAME`."""
        alias, value = named if isinstance(named := self.named(value), tuple) else (None, value)
        column = self._values.column_of(value)
        field = self._values.field(value, "cell") if column is None else self.cell(column)
        return replace(field, label=alias) if alias else field

    def random(self, seed: int) -> Field:
        """A number between 0 and 1, drawn afresh for every record, even one equal to another."""
        return Random("random", seed=seed)

    def peek(self, field: Field, count: int = 200) -> pl.Series:
        """The field's values in the sample's first records, to choose a default from."""
        reader = Reader(self.layout, self._conditions, {"value": field}, BadRecords(True, ""))
        return next(reader(self._sample.records.head(count).to_frame(RECORD)))["value"]

    def described(self, field: Field) -> Field:
        """`field` with its type known. A function is tried on a few records to find that out."""
        if not isinstance(field, Hook):
            return field
        dtype: pl.DataType = pl.Null()
        with contextlib.suppress(PatternError), contextlib.redirect_stdout(io.StringIO()):
            dtype = self.peek(replace(field, result="any")).dtype
        unknown = ColumnType("text" if field.result == "key" else "number")
        return replace(field, type=unknown if dtype == pl.Null else native(dtype))
