"""Records: what a pattern is given, and the flows that read them."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from mrpatterns.core.flow.flow import Flow, Form
from mrpatterns.core.flow.keys import Keys
from mrpatterns.core.flow.launch import Launch
from mrpatterns.core.flow.per_record import dicts_as_rows
from mrpatterns.core.flow.report import BadRecords
from mrpatterns.core.flow.steps import Branch, InputBlocks
from mrpatterns.core.formulas.tree import Node
from mrpatterns.core.formulas.wording import star_in
from mrpatterns.core.records.block import label_of
from mrpatterns.core.records.columns import Columns
from mrpatterns.core.records.fields import Cell, Field
from mrpatterns.core.records.json_types import may_vary, settled
from mrpatterns.core.records.reader import Reader
from mrpatterns.core.records.result_sample import sampled
from mrpatterns.errors import UsageError
from mrpatterns.formats.detection.sample import InputSample, RecordSample
from mrpatterns.formats.jsonl import JsonLines, field_names
from mrpatterns.formats.layout import Layout
from mrpatterns.formats.names import RECORD, frame_of
from mrpatterns.formats.options import InputOptions
from mrpatterns.formats.parquet import Parquet
from mrpatterns.formats.paths import FIELDS, OBJECT, key_step
from mrpatterns.formats.types.columns import ColumnType

_OBJECT = Cell("record", raw=[OBJECT])


class Records(Columns):
    """The records of an input, or of an earlier stage. `read` starts a flow from them."""

    def __init__(self, source: Flow, sample: RecordSample, number: int) -> None:
        self.launch, self._source, self._number = source.launch, source, number
        super().__init__(sample, source.launch.now, has_files=not self.is_computed)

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

    def following(self, table: Flow) -> "Records":
        """A flow's rows as records, so that formulas can be worked out on them."""
        return Records.of_flow(table, InputOptions(skip_bad=self._sample.options.skip_bad))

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
