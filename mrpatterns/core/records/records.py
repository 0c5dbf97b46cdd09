"""Records: what a pattern is given, and how it takes values from them."""

import contextlib
import copy
import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from mrpatterns.core.flow.flow import Flow, Form
from mrpatterns.core.flow.keys import Keys, SortKeys
from mrpatterns.core.flow.launch import Launch
from mrpatterns.core.flow.per_record import dicts_as_rows
from mrpatterns.core.flow.report import BadRecords
from mrpatterns.core.flow.steps import Branch, InputBlocks
from mrpatterns.core.formulas.tree import Node
from mrpatterns.core.formulas.wording import split_alias, split_direction, star_in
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
from mrpatterns.core.records.json_types import may_vary, settled
from mrpatterns.core.records.reader import Reader
from mrpatterns.core.records.result_sample import sampled
from mrpatterns.core.records.values import Values
from mrpatterns.errors import PatternError, UsageError
from mrpatterns.formats.detection.sample import InputSample, RecordSample
from mrpatterns.formats.jsonl import JsonLines, field_names
from mrpatterns.formats.layout import Layout
from mrpatterns.formats.names import FILE, RECORD, frame_of
from mrpatterns.formats.options import InputOptions
from mrpatterns.formats.parquet import Parquet
from mrpatterns.formats.paths import AS_JSON, FIELDS, OBJECT, key_step
from mrpatterns.formats.types.columns import ColumnType
from mrpatterns.formats.types.inference import infer, native

_OBJECT = Cell("record", raw=[OBJECT])


class Records:
    """The records of an input, or of an earlier stage. `read` starts a flow from them.

    A `value` is a column name, SQL, a Polars expression or a function.
    """

    whole: Field = Cell("record", raw=[RECORD])  # each record, unchanged
    file: Field = Cell("file", raw=[FILE])

    def __init__(self, source: Flow, sample: RecordSample, number: int) -> None:
        self.launch = source.launch
        self._source, self._sample, self._number = source, sample, number
        self._values = Values(sample, source.launch.now, has_files=not self.is_computed)
        self._conditions: list[Field] = []

    @classmethod
    def of_input(cls, launch: Launch, sample: InputSample) -> "Records":
        source = Flow(launch, (Branch(InputBlocks(sample)),), Form(sample.layout))
        return cls(source, sample, launch.number())

    @classmethod
    def of_flow(cls, flow: "Flow | Records", options: InputOptions) -> "Records":
        """A result as the input of what follows."""
        if isinstance(flow, Records):
            return flow
        form = flow.form
        if form.unchanged and form.sample:
            return cls(flow, form.sample, flow.launch.number())
        return cls(*sampled(flow, options), flow.launch.number())

    @property
    def layout(self) -> Layout:
        return self._sample.layout

    @property
    def columns(self) -> list[str]:
        """For JSON, the fields that the first records show."""
        return self._sample.columns

    def all_columns(self) -> list[str]:
        """For JSON, this takes a pass over the records."""
        if not self.layout.open_ended:
            return self.columns
        found = self._field_names(_OBJECT, self._sample.objects)
        return list(dict.fromkeys([*self.columns, *found]))

    def _field_names(self, objects: Field, first: pl.Series) -> list[str]:
        """In the order of the `first` objects, and then by name."""

        def names(batch: pl.DataFrame) -> pl.DataFrame:
            return pl.DataFrame({"name": field_names(batch["object"])}, {"name": pl.String})

        listed = self.read(object=objects).map(
            names, "list the fields", python=self._sample.is_read_in_python
        )
        early = field_names(first)
        return [*early, *sorted(set(listed.collect(counting=False)["name"]) - set(early))]

    @property
    def size(self) -> int | None:
        """About how many bytes the input has; None if that cannot be known beforehand."""
        origin = self._source.branches[0].origin
        if isinstance(origin, InputBlocks) and isinstance(self._sample, InputSample):
            return origin.sample.input.size
        return None

    @property
    def files(self) -> list[str]:
        """The names of the input's files, empty ones too."""
        files = self._sample.input.files if isinstance(self._sample, InputSample) else []
        return [file.label for file in files]

    @property
    def is_computed(self) -> bool:
        """Whether they are an earlier stage's result, rather than an input's own."""
        return any(b.maps or not isinstance(b.origin, InputBlocks) for b in self._source.branches)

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

    def keys_to_meet(self, values: Sequence[Any], *others: tuple["Records", Sequence[Any]]) -> Keys:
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

    def following(self, table: Flow) -> "Records":
        """A flow's rows as records, so that formulas can be worked out on them."""
        return Records.of_flow(table, InputOptions(skip_bad=self._sample.options.skip_bad))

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

    def selection(self, values: Sequence[Any]) -> Keys:
        """A result's columns, as --select has them: each is `selected`, or stands for several."""
        fields: list[Field] = []
        for value in values:
            star = (
                star_in(value)
                if isinstance(value, str) and (value == "*" or not self.has(value))
                else None
            )
            if star is None:
                fields.append(self.selected(value))
                continue
            if star.of is None:
                columns = {name: name for name in self.all_columns()}
            else:
                columns = self._fields_within(star.of)
            fields += [
                self.selected((label, source))
                if isinstance(source, Node)
                else replace(self.cell(source), label=label)
                for label, source in star.applied_to(columns)
            ]
        return Keys(fields)

    def _fields_within(self, parent: Node) -> dict[str, str]:
        column = self._values.column_of(parent)
        if column is None or self.type_of(column).kind != "nested":
            raise UsageError(f"{parent}.* needs an object, but {parent} is none")
        if isinstance(dtype := self._sample.dtype_of(column), pl.Struct):
            names = [field.name for field in dtype.fields]
        else:
            names = self._field_names(self.cell(column), self._sample.written(column))
        return {name: column + key_step(name) for name in names}

    def random(self, seed: int) -> Field:
        """A number between 0 and 1, drawn afresh for every record, even one equal to another."""
        return Random("random", seed=seed)

    def where(self, condition: Any) -> "Records":
        if condition is None:
            return self
        narrowed = copy.copy(self)
        narrowed._conditions = [*self._conditions, self._values.field(condition, "truth")]
        return narrowed

    def read(self, *keys: str, **fields: Field | str | pl.Expr | Any) -> Flow:
        """A flow of the `keys` columns, as text, and of `fields`; a bare value there is `typed`."""
        named = {name: self.key(name) for name in keys}
        named |= {n: f if isinstance(f, Field) else self.typed(f) for n, f in fields.items()}
        is_input = self._source.form.layout is None and isinstance(self._sample, InputSample)
        layout = self._sample.input.layout if is_input else self.layout  # type: ignore[attr-defined]
        reader = Reader(layout, self._conditions, named, self.bad_records())
        source, is_python = self._source, reader.is_python(self._sample)
        if set(reader.columns) <= set(self.columns) and (narrow := source.narrowed(reader.columns)):
            source, reader = narrow, replace(reader, layout=Parquet())
        wanted = [
            "whole records" if n in (RECORD, OBJECT, FIELDS) else label_of(n)
            for n in reader.columns
        ]
        about = "take " + (", ".join(wanted) or "nothing but the rows")
        if self._conditions:
            about += "; keep where " + " and ".join(field.label for field in self._conditions)
        types = {name: field.type for name, field in named.items() if field.uses or field.raw}
        form = Form(self._source.form.default_layout, None, types, self._sample, summary=True)
        return replace(source.map(reader, about, python=is_python), form=form)

    def read_as(self, layout: Layout, columns: Mapping[str, str], **fields: Field) -> Flow:
        """`fields`, and in `record` each record's `columns` (by new name) written in `layout`."""
        cells = {f"cell{index}": self.cell(name) for index, name in enumerate(columns.values())}
        types = {name: cell.type for name, cell in zip(columns, cells.values(), strict=True)}
        if layout.quotes_text:
            types = dict(zip(columns, self.json_types(*cells.values()), strict=True))

        def rendered(batch: pl.DataFrame) -> pl.DataFrame:
            named = [batch[cell].alias(name) for name, cell in zip(columns, cells, strict=True)]
            record = layout.render(frame_of(named), types, partial=True) if named else ""
            return batch.select(*fields, record=pl.lit(record))

        return self.read(**fields, **cells).map(rendered)

    def read_to_extend(self, columns: Sequence[str], layout: Layout, /, **fields: Field) -> Flow:
        """`fields`, and in `record` the start of a record of `layout`; unchanged if that can be."""
        if self.layout.open_ended:
            return self.read_as_json(**fields)
        if self.layout.typed or self.layout == self.layout.with_columns(columns):
            return self.read(**fields, record=self.whole)
        return self.read_as(layout, {name: name for name in columns}, **fields)

    def json_types(self, *fields: Field) -> list[ColumnType]:
        """Types for writing these fields' cells to JSON, each as one JSON type. It takes a pass."""
        types = {f"cell{index}": field.type for index, field in enumerate(fields)}
        doubtful = {
            name: field for name, field in zip(types, fields, strict=True) if may_vary(field.type)
        }
        if doubtful and not self.layout.typed:
            types = settled(self.read(**doubtful), types)
        return list(types.values())

    def read_as_json(self, **fields: Field) -> Flow:
        """`fields`, and in `record` each record as a JSON object."""
        if self.layout.open_ended:
            return self.read(**fields, record=_OBJECT)
        return self.read_as(JsonLines(), {name: name for name in self.columns}, **fields)

    def unchanged(self) -> Flow:
        """The records themselves, as a result."""
        return self.read(record=self.whole).as_records()

    def dicts(self) -> Flow:
        """Each record as a row of typed values, which `Flow.map_records` gets just as it was."""
        rows = self.read(record=self._values.record_dict()).map(dicts_as_rows, python=True)
        return replace(rows, form=replace(rows.form, types={}, columns_vary=True))

    def for_mrjob(self) -> Flow:
        """A dict in `record`. Dates stay text, so that mrjob's JSON protocols can carry it."""
        return self.read(record=self._values.record_dict().with_dates_as_text())

    def bad_records(self) -> BadRecords:
        """For a step that finds bad records of its own, which --skip-bad then covers too."""
        reading = f"{self._number}.{self.launch.number()}"
        return BadRecords(self._sample.options.skip_bad, reading, self.launch.keeps_rejects)

    def peek(self, field: Field) -> pl.Series:
        """The field's values in the first few records, to choose a default from."""
        reader = Reader(self.layout, self._conditions, {"value": field}, BadRecords(True, ""))
        return next(reader(self._sample.records.head(200).to_frame(RECORD)))["value"]

    def described(self, field: Field) -> Field:
        """`field` with its type known. A function is tried on a few records to find that out."""
        if not isinstance(field, Hook):
            return field
        dtype: pl.DataType = pl.Null()
        with contextlib.suppress(PatternError), contextlib.redirect_stdout(io.StringIO()):
            dtype = self.peek(replace(field, result="any")).dtype
        unknown = ColumnType("text" if field.result == "key" else "number")
        return replace(field, type=unknown if dtype == pl.Null else native(dtype))
