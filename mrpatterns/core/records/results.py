"""From the flow that a pattern returns to the form that the user asked for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.flow.frames import from_bytes, to_bytes
from mrpatterns.core.flow.steps import Branch, Constant
from mrpatterns.core.records.json_types import may_vary, settled
from mrpatterns.core.records.records import Records
from mrpatterns.core.records.result_sample import with_columns
from mrpatterns.formats.jsonl import field_names
from mrpatterns.formats.layout import Types
from mrpatterns.formats.names import FOLDER, RECORD, frame_of
from mrpatterns.formats.options import InputOptions
from mrpatterns.formats.output.writing import OUTPUT_FORMATS, Output, is_written_as
from mrpatterns.formats.paths import AS_JSON, OBJECT
from mrpatterns.formats.types.columns import ColumnType, as_text, as_values

_MOST_CELLS = 1_000_000  # in one frame


def for_output(flow: Flow, format: str | None, terminal: bool) -> tuple[Flow, Output]:
    """The flow to run, and how to write its frames."""
    form = flow.form
    if format is None and terminal and (form.summary or form.default_layout.typed):
        format = "table"
    if form.layout and is_written_as(form.layout, format):
        return flow, Output(form.layout, whole=True)
    target = OUTPUT_FORMATS[format] if format else form.default_layout.with_columns(())
    flow = _as_cells(flow)
    if target and target.typed:
        return _with_one_schema(flow), Output(target)
    types = flow.form.types
    if target and target.quotes_text and any(map(may_vary, types.values())):
        flow = flow.keep()
        types = settled(flow, types)
    return flow, Output(target, types=types, bars=form.bars)


def as_frame(flow: Flow) -> pl.DataFrame:
    """The whole result, its text typed wherever that loses nothing."""
    flow = _as_cells(flow)
    return _typed(flow.form.types, flow.collect())


def _as_cells(flow: Flow) -> Flow:
    """Whole records taken apart into columns."""
    layout = flow.form.layout
    if layout is None:
        return (
            _with_the_same_columns(flow)
            if flow.form.columns_vary or len(flow.branches) > 1
            else flow
        )
    if layout.open_ended:
        flow = flow.keep()
        columns = _in_order(
            flow, lambda frame: field_names(layout.cells(frame[RECORD], [OBJECT]).to_series())
        )
        types = dict.fromkeys(columns, ColumnType(json=True))
    elif layout.typed and not flow.form.unchanged:
        columns, types = list(layout.columns), dict(flow.form.types)
    else:
        records = Records.of_flow(flow, InputOptions())
        columns = list(layout.columns)
        types = {name: records.type_of(name) for name in columns}

    wanted = [name + AS_JSON for name in columns] if layout.open_ended else columns

    def cells(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
        # A record may lack nearly all the fields, and still gets a cell for each.
        for some in (
            frame.iter_slices(max(_MOST_CELLS // max(len(columns), 1), 1))
            if frame.height
            else [frame]
        ):
            found = layout.cells(some[RECORD], wanted)
            named = [column.alias(name) for column, name in zip(found, columns, strict=True)]
            yield frame_of([*named, *(column for column in some if column.name == FOLDER)])

    taken_apart = flow.map(cells, "take the records apart", python=layout.open_ended)
    return taken_apart.as_table(types=types, summary=False)


def _with_the_same_columns(flow: Flow) -> Flow:
    """One header has to fit every frame, so find all the columns before writing any."""
    kept = flow.keep()
    columns = _in_order(kept, lambda frame: frame.columns)
    if not columns:
        return replace(flow, branches=(Branch(Constant(pl.DataFrame())),))
    return kept.map(partial(with_columns, columns))


def _in_order(flow: Flow, names_in: Callable[[pl.DataFrame], Sequence[str]]) -> list[str]:
    def names(frame: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame({"name": names_in(frame)}, {"name": pl.String}).with_row_index("place")

    found = flow.map(names, "list the fields", python=True).collect()
    if found.is_empty():
        return []
    in_order = found.group_by("name").agg(pl.col("place").max()).sort("place", "name")
    return in_order["name"].to_list()


def _typed(types: Types, frame: pl.DataFrame) -> pl.DataFrame:
    return frame_of(as_values(column, types.get(column.name)) for column in frame)


def _with_one_schema(flow: Flow) -> Flow:
    """A Parquet file has one schema, so find the one that fits every batch before writing any."""
    types, flow = flow.form.types, flow.keep()

    def shape(frame: pl.DataFrame) -> pl.DataFrame:
        typed = _typed(types, frame)
        widest = [c.cast(pl.Decimal(38, 0)) if c.dtype == pl.Int128 else c for c in typed.clear()]
        filled = [column.name for column in typed if column.count()]
        return pl.DataFrame({"shape": [to_bytes(frame_of(widest))], "filled": [filled]})

    found = flow.map(shape, "find the columns' types").collect().unique(maintain_order=True)
    if found.is_empty():
        return flow
    shapes = [(from_bytes(shape), filled) for shape, filled in found.iter_rows()]
    schema = {}
    for name, default in shapes[0][0].schema.items():
        seen = [shape[[name]] for shape, filled in shapes if name in filled]
        try:
            schema[name] = pl.concat(seen, how="vertical_relaxed").dtypes[0] if seen else default
            if any(_has_lost_truths(each.dtypes[0], schema[name]) for each in seen):
                schema[name] = pl.String()
        except pl.exceptions.PolarsError:
            schema[name] = pl.String()
    return flow.map(partial(_cast, types, schema))


def _cast(types: Types, schema: dict[str, pl.DataType], frame: pl.DataFrame) -> pl.DataFrame:
    def cast(name: str, dtype: pl.DataType) -> pl.Series:
        type = types.get(name)
        if dtype == pl.String:
            text = as_text(frame[name], type)
            return type.without_nulls(text) if type else text
        return as_values(frame[name], type).cast(dtype)

    return frame_of(cast(name, dtype) for name, dtype in schema.items())


def _has_lost_truths(own: Any, common: Any) -> bool:
    """Whether true would become 1, at any depth."""
    if isinstance(own, pl.List) and isinstance(common, pl.List):
        return _has_lost_truths(own.inner, common.inner)
    if isinstance(own, pl.Struct) and isinstance(common, pl.Struct):
        return any(_has_lost_truths(f.dtype, common.to_schema()[f.name]) for f in own.fields)
    return bool(own == pl.Boolean and common != pl.Boolean)
