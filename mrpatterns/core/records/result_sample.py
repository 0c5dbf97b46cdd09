"""The columns and types of a stage's result, learnt before the stage has run."""

import contextlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import polars as pl

from mrpatterns.core.flow.flow import Flow, Form
from mrpatterns.core.flow.frames import concat
from mrpatterns.core.flow.steps import Branch, Constant, InputBlocks, Step
from mrpatterns.errors import UsageError
from mrpatterns.formats.detection.sample import RecordSample
from mrpatterns.formats.jsonl import JsonLines
from mrpatterns.formats.layout import Layout
from mrpatterns.formats.names import RECORD
from mrpatterns.formats.options import InputOptions
from mrpatterns.formats.parquet import Parquet

_ROWS = 5000


def sampled(flow: Flow, options: InputOptions) -> tuple[Flow, RecordSample]:
    """The flow as whole records, and a sample of them."""
    form, layout = flow.form, flow.form.layout
    rows = _rehearsed(flow)
    if rows is None:
        flow = flow.keep()
        rows = next((frame for frame in flow.batches() if frame.height), None)
    if rows is None:  # with no rows to tell the columns, any name is accepted, as for an empty file
        nothing = pl.Series(RECORD, [], pl.String)
        branch, form = Branch(Constant(nothing.to_frame())), Form(form.default_layout, JsonLines())
        flow = Flow(flow.launch, (branch,), form)
        return flow, _ResultSample(flow, nothing, JsonLines(), options)
    if layout is None:
        flow = flow.map(partial(_as_records, rows.columns))
        rows = _as_records(rows.columns, rows)
    if layout is None or layout.typed:
        layout = Parquet.holding(rows[RECORD])
    return flow, _ResultSample(flow, rows[RECORD].head(_ROWS), layout, options)


def with_columns(columns: Sequence[str], frame: pl.DataFrame) -> pl.DataFrame:
    """Those columns, in that order; one that `frame` lacks is all missing."""
    absent = pl.repeat(None, frame.height, eager=True)
    return pl.DataFrame({name: frame.get_column(name, default=absent) for name in columns})


def _as_records(columns: Sequence[str], frame: pl.DataFrame) -> pl.DataFrame:
    for name in set(frame.columns) - set(columns):
        raise UsageError(
            f"a stage's first rows have no {name!r}, but later ones do. Give every row that "
            "column, if only with None, so that the next stage knows of it"
        )
    return with_columns(columns, frame).to_struct(RECORD).to_frame()


def _rehearsed(flow: Flow) -> pl.DataFrame | None:
    """What the flow makes of its inputs' samples; None if that does not tell its columns."""
    rehearsed: list[pl.DataFrame] = []
    with contextlib.redirect_stdout(io.StringIO()):  # a hook's print() belongs to the real run
        for frame in flow.launch.rehearse(_shortened(flow.branches)):
            rehearsed.append(frame)
            if sum(map(len, rehearsed)) >= _ROWS:
                break
    is_open = flow.form.layout is not None and flow.form.layout.open_ended
    is_described = not (is_open or flow.launch.has_shapeless_input)
    if any(map(len, rehearsed)) or (rehearsed and is_described):
        return concat(rehearsed)
    return None


class _ResultSample(RecordSample):
    def __init__(
        self, flow: Flow, records: pl.Series, layout: Layout, options: InputOptions
    ) -> None:
        super().__init__(layout, options, flow.form.types)
        self._flow, self.records = flow, records

    def read_on(self, column: str) -> Iterator[pl.Series]:
        if not self.shapeless and (column in self.columns or self.layout.open_ended):
            for frame in self._flow.batches(counting=False):
                yield self.layout.cells(frame[RECORD], [column]).to_series()


def _shortened(branches: Sequence[Branch]) -> tuple[Branch, ...]:
    """The same work on only the start of each stored result, which may be of any size."""
    result = []
    for branch in branches:
        origin = branch.origin
        if isinstance(origin, Step):
            result.append(replace(branch, origin=Step(_shortened(origin.branches), origin.shuffle)))
        elif isinstance(origin, InputBlocks):
            result.append(branch)
        else:
            filled = (frame for frame in origin if frame.height)
            first = list(islice(filled, 1)) or list(islice(origin, 1))
            result += [replace(branch, origin=Constant(frame.head(_ROWS))) for frame in first]
    return tuple(result)
