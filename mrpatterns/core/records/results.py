"""From the flow that a pattern returns to the form that the user asked for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from mrpatterns.core.flow.flow import Flow, Form
from mrpatterns.core.flow.frames import rows_at_once
from mrpatterns.core.flow.keys import Keys
from mrpatterns.core.flow.steps import Branch, Constant
from mrpatterns.core.records.fields import Cell
from mrpatterns.core.records.json_types import may_vary, settled
from mrpatterns.core.records.one_schema import typed, with_one_schema, with_schema
from mrpatterns.core.records.records import Records
from mrpatterns.core.records.result_sample import with_columns
from mrpatterns.errors import UsageError
from mrpatterns.formats.jsonl import field_names
from mrpatterns.formats.names import FOLDER, RECORD, frame_of
from mrpatterns.formats.options import InputOptions
from mrpatterns.formats.output.writing import OUTPUT_FORMATS, Output, is_written_as
from mrpatterns.formats.parquet import Parquet
from mrpatterns.formats.paths import AS_JSON, FIELDS
from mrpatterns.formats.text import Text
from mrpatterns.formats.types.columns import ColumnType


def as_flow(result: Flow | Records) -> Flow:
    return result.unchanged() if isinstance(result, Records) else result


def for_output(result: Flow | Records, format: str | None, terminal: bool) -> tuple[Flow, Output]:
    """The flow to run, and how to write its frames."""
    flow = as_flow(result)
    form = flow.form
    if terminal and format == "parquet":
        raise UsageError("Parquet is not for a terminal; send it to a file, with > or -o")
    if terminal and format is None and (form.layout is None or form.layout.is_tabular):
        format = "table"
    if form.layout and is_written_as(form.layout, format):
        return flow, Output(form.layout, whole=True)
    target = OUTPUT_FORMATS[format] if format else form.default_layout.with_columns(())
    flow = _as_cells(result)
    if target and target.typed:
        schema = _known_schema(form)
        return with_schema(flow, schema) if schema else with_one_schema(flow), Output(target)
    types = flow.form.types
    if (
        target
        and target.quotes_text
        and any(map(may_vary, types.values()))
        and not _known_schema(form)
    ):
        flow = flow.keep()
        types = settled(flow, types)
    return flow, Output(target, types=types, bars=form.bars)


def _known_schema(form: Form) -> pl.Schema | None:
    """Typed records' dtypes, where these are more than what a sample showed."""
    is_guess = form.unchanged and form.sample and not form.sample.is_as_stored
    return form.layout.schema if isinstance(form.layout, Parquet) and not is_guess else None


def as_dicts(records: Records) -> Iterator[dict[str, Any]]:
    """Typed as `as_frame` would, but for dates, which stay as they were written."""
    if records.layout.open_ended or records.layout.typed or isinstance(records.layout, Text):
        return (record for frame in records.for_mrjob().batches() for record in frame["record"])
    flow = _as_cells(records)
    types = {n: t.as_kind("text") if t.kind == "date" else t for n, t in flow.form.types.items()}
    typed_flow = with_one_schema(flow.as_table(types=types))
    return (row for frame in typed_flow.batches() for row in frame.iter_rows(named=True))


def as_lines(records: Records, format: str | None) -> Flow:
    """Each record in a `line` of that format, or else of its own. There is no header."""
    flow, output = for_output(records, format or ("csv" if records.layout.typed else None), False)
    layout = output.layout
    assert layout is not None
    if output.whole:
        return flow.select(line=RECORD)

    def rendered(cells: pl.DataFrame) -> Iterator[pl.DataFrame]:
        lines = (
            layout.render(cells, output.types) if cells.height else pl.Series([], dtype=pl.String)
        )
        yield lines.to_frame("line")

    return flow.map(rendered, "write each record as a line")


def as_frame(result: Flow | Records) -> pl.DataFrame:
    """The whole result, its text typed wherever that loses nothing."""
    flow = _as_cells(result)
    return typed(flow.form.types, flow.collect())


def _as_cells(result: Flow | Records) -> Flow:
    """Whole records taken apart into columns."""
    flow = as_flow(result)
    layout = flow.form.layout
    if layout is None:
        return (
            _with_the_same_columns(flow)
            if flow.form.columns_vary or len(flow.branches) > 1
            else flow
        )
    python = (
        flow.form.sample.is_read_in_python
        if flow.form.unchanged and flow.form.sample
        else layout.open_ended
    )
    if (
        layout.open_ended
        and isinstance(result, Records)
        and not python
        and (table := _as_flat_table(result))
    ):
        return table
    if layout.open_ended:
        flow = flow.keep()
        columns = _in_order(flow, lambda frame: field_names(layout.objects(frame[RECORD])), python)
        types = dict.fromkeys(columns, ColumnType(json=True))
    elif layout.typed and not flow.form.unchanged:
        columns, types = list(layout.columns), dict(flow.form.types)
    else:
        records = Records.of_flow(flow, InputOptions())
        columns = list(layout.columns)
        types = {name: records.type_of(name) for name in columns}

    if isinstance(result, Records) and columns and not (layout.open_ended or layout.typed):
        # The cells come straight from the input, and no record is put together first.
        read = result.read(**{f"c{n}": result.cell(name) for n, name in enumerate(columns)})
        named = read.map(lambda rows: frame_of(map(pl.Series.alias, rows, columns)))
        return named.as_table(types=types, summary=False)
    wanted = [name + AS_JSON for name in columns] if layout.open_ended else columns

    def cells(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
        # A record may lack nearly all the fields, and still gets a cell for each.
        for some in (
            frame.iter_slices(rows_at_once(len(columns)))
            if frame.height and layout.open_ended
            else [frame]
        ):
            found = layout.cells(some[RECORD], wanted)
            named = [column.alias(name) for column, name in zip(found, columns, strict=True)]
            yield frame_of([*named, *(column for column in some if column.name == FOLDER)])

    taken_apart = flow.map(cells, "take the records apart", python=python)
    return taken_apart.as_table(types=types, summary=False)


def _as_flat_table(records: Records) -> Flow | None:
    """JSON records in a single pass, if they all prove to have the fields of the first."""
    columns, report = records.columns, records.launch.engine.report
    counters, cells = report.counters.copy(), Keys(list(map(records.cell, columns)))
    kept = records.read(**cells, fields=Cell(raw=[FIELDS])).keep()
    others = kept.map(lambda rows: rows.select((pl.col("fields") != repr(columns)).any()))
    if others.collect()["fields"].any():
        report.counters = counters
        return None
    named = kept.map(lambda rows: frame_of(map(pl.Series.alias, rows.drop("fields"), columns)))
    return named.as_table(types=dict.fromkeys(columns, ColumnType(json=True)), summary=False)


def _with_the_same_columns(flow: Flow) -> Flow:
    """One header has to fit every frame, so find all the columns before writing any."""
    kept = flow.keep()
    columns = _in_order(kept, lambda frame: frame.columns, python=False)
    if not columns:
        return replace(flow, branches=(Branch(Constant(pl.DataFrame())),))
    return kept.map(partial(with_columns, columns))


def _in_order(
    flow: Flow, names_in: Callable[[pl.DataFrame], Sequence[str]], python: bool
) -> list[str]:
    def names(frame: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame({"name": names_in(frame)}, {"name": pl.String}).with_row_index("place")

    found = flow.map(names, "list the fields", python=python).collect()
    if found.is_empty():
        return []
    in_order = found.group_by("name").agg(pl.col("place").max()).sort("place", "name")
    return in_order["name"].to_list()
