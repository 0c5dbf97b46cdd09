"""A Parquet file has one schema, so the one that fits every batch is found beforehand."""

from functools import partial
from typing import Any

import polars as pl

from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.flow.frames import from_bytes, to_bytes
from mrpatterns.formats.layout import Types
from mrpatterns.formats.names import FOLDER, frame_of
from mrpatterns.formats.types.columns import as_text
from mrpatterns.formats.types.exporting import as_values

Schema = dict[str, pl.DataType]


def typed(types: Types, frame: pl.DataFrame) -> pl.DataFrame:
    return frame_of(as_values(column, types.get(column.name)) for column in frame)


def with_schema(flow: Flow, schema: Schema) -> Flow:
    return flow.map(partial(_cast, {}, schema))


def with_one_schema(flow: Flow) -> Flow:
    """The cells are typed once and kept. Only if some must be text after all does it start over."""
    types, report = flow.form.types, flow.launch.engine.report
    counters = report.counters.copy()
    kept = flow.map(partial(typed, types), "type the cells").keep()
    schema, needs_text = _common_schema({}, kept)
    if not needs_text:
        return with_schema(kept, schema)
    report.counters, kept = counters, flow.keep()
    return kept.map(partial(_cast, types, _common_schema(types, kept)[0]))


def _common_schema(types: Types, flow: Flow) -> tuple[Schema, bool]:
    """And whether it has text where some batch has values."""

    def shape(frame: pl.DataFrame) -> pl.DataFrame:
        values = typed(types, frame)
        widest = [c.cast(pl.Decimal(38, 0)) if c.dtype == pl.Int128 else c for c in values.clear()]
        filled = [column.name for column in values if column.count()]
        return pl.DataFrame({"shape": [to_bytes(frame_of(widest))], "filled": [filled]})

    found = flow.map(shape, "find the columns' types").collect().unique(maintain_order=True)
    shapes = [(from_bytes(shape), filled) for shape, filled in found.iter_rows()]
    schema, needs_text = {}, False
    for name, default in shapes[0][0].schema.items() if shapes else ():
        seen = [shape[[name]] for shape, filled in shapes if name in filled]
        try:
            schema[name] = pl.concat(seen, how="vertical_relaxed").dtypes[0] if seen else default
            if any(_has_lost_truths(each.dtypes[0], schema[name]) for each in seen):
                schema[name] = pl.String()
        except pl.exceptions.PolarsError:
            schema[name] = pl.String()
        if schema[name] == pl.String:
            needs_text |= any(shape[name].dtype not in (pl.String, pl.Null) for shape, _ in shapes)
    return schema, needs_text


def _cast(types: Types, schema: dict[str, pl.DataType], frame: pl.DataFrame) -> pl.DataFrame:
    def cast(name: str, dtype: pl.DataType) -> pl.Series:
        type = types.get(name)
        if dtype == pl.String:
            text = as_text(frame[name], type)
            return type.without_nulls(text) if type else text
        return as_values(frame[name], type).cast(dtype)

    folder = [column for column in frame if column.name == FOLDER]
    return frame_of([*(cast(name, dtype) for name, dtype in schema.items()), *folder])


def _has_lost_truths(own: Any, common: Any) -> bool:
    """Whether true would become 1, at any depth."""
    if isinstance(own, pl.List) and isinstance(common, pl.List):
        return _has_lost_truths(own.inner, common.inner)
    if isinstance(own, pl.Struct) and isinstance(common, pl.Struct):
        return any(_has_lost_truths(f.dtype, common.to_schema()[f.name]) for f in own.fields)
    return bool(own == pl.Boolean and common != pl.Boolean)
