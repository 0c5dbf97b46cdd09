"""Values computed by the user's own functions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, repeat
from typing import Any

import polars as pl

from mrpatterns.core.flow.report import PULSE
from mrpatterns.core.flow.tracebacks import user_traceback
from mrpatterns.core.records.block import ParsedBlock
from mrpatterns.core.records.environment import INPUT_FILE, as_variables, in_environment
from mrpatterns.core.records.fields import Field
from mrpatterns.errors import DataError, HookError, UsageError
from mrpatterns.formats import jsontext
from mrpatterns.formats.names import ROW
from mrpatterns.formats.paths import OBJECT
from mrpatterns.formats.types.columns import ColumnType, as_text
from mrpatterns.formats.types.python import as_column


@dataclass(frozen=True)
class RecordDict(Field):
    """The record as a dict. A cell that does not fit its column's type stays text."""

    types: Sequence[tuple[str, ColumnType]] | None = None  # None for JSON, which has its own

    def with_dates_as_text(self) -> "RecordDict":
        if self.types is None:
            return self
        types = [
            (n, type.as_kind("text") if type.kind == "date" else type) for n, type in self.types
        ]
        return replace(self, types=types)

    def dicts(self, block: ParsedBlock, cells: pl.DataFrame) -> Iterator[dict[str, Any]]:
        if self.types is None:
            return map(jsontext.load, cells[OBJECT])
        names = [name for name, _ in self.types]
        columns = [_leniently(block, cells, name, type) for name, type in self.types]
        return (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))

    def __call__(self, block: ParsedBlock) -> pl.Series:
        return pl.Series(list(self.dicts(block, block.cells)), dtype=pl.Object)


def _leniently(block: ParsedBlock, frame: pl.DataFrame, name: str, type: ColumnType) -> list[Any]:
    cells = frame[name]
    values, narrow, bad = type.parse(cells)
    if type.claims and bad is not None:
        for row, text in zip(frame[ROW].filter(bad), as_text(cells).filter(bad), strict=True):
            if doubt := type.claims[0].doubt(text):
                block.reject([row], doubt, skippable=False)
    result = _python_values(values, type)
    for better, rows in ((narrow, narrow is not None and narrow.is_not_null()), (cells, bad)):
        if better is not None and isinstance(rows, pl.Series):
            for index, value in zip(rows.arg_true(), better.filter(rows), strict=True):
                result[index] = value
    return result


def _python_values(values: pl.Series, type: ColumnType) -> list[Any]:
    if (
        values.dtype in (pl.Date, pl.Datetime)
        and values.dt.year().is_between(1, 9999).sum() < values.count()
    ):
        raise DataError(
            "a date is outside the years 1 to 9999, which is all that Python has; use a formula"
        )
    if type.kind != "nested" or values.dtype != pl.String:
        return values.to_list()
    return [_loaded(text) for text in values]


def _loaded(text: str | None) -> Any:
    try:
        return text and jsontext.load(text)
    except ValueError:  # a string, in a field that elsewhere holds arrays or objects
        return text


@dataclass(frozen=True)
class Hook(Field):
    """A function of the user's, called once for each record with the columns that it names."""

    function: Callable[..., Any] = print
    name: str = ""  # in messages
    result: str = "any"  # or "key", "truth" or "number"
    record: RecordDict | None = None
    record_position: int = 0  # among the function's parameters

    def __call__(self, block: ParsedBlock) -> pl.Series:
        parsed = [block.parsed[use] for use in self.uses]
        mixed = [
            p.narrow.is_null() & p.values.is_not_null() for p in parsed if p.narrow is not None
        ]
        if not mixed:
            return self._finished(block, [p.values for p in parsed], None)
        # Rows with only integers are computed apart, so that a decimal elsewhere rounds none.
        wide = pl.select(pl.any_horizontal(mixed)).to_series()
        narrow_inputs = [p.values if p.narrow is None else p.narrow for p in parsed]
        wide_inputs = [_widened(p.values) for p in parsed]
        halves = [
            self._finished(block, inputs, rows).to_frame("value").with_columns(row=rows)
            for inputs, rows in (
                (narrow_inputs, (~wide).arg_true()),
                (wide_inputs, wide.arg_true()),
            )
        ]
        return pl.concat(halves, how="vertical_relaxed").sort("row")["value"]

    def _finished(
        self, block: ParsedBlock, inputs: list[pl.Series], rows: pl.Series | None
    ) -> pl.Series:
        cells = block.cells if rows is None else block.cells[rows]
        values = self._called(block, cells, inputs if rows is None else [i[rows] for i in inputs])
        return as_text(values) if self.result == "key" else values

    def _called(
        self, block: ParsedBlock, cells: pl.DataFrame, inputs: list[pl.Series]
    ) -> pl.Series:
        arguments: list[Any] = [
            _python_values(values, type)
            for values, (_, type) in zip(inputs, self.uses, strict=True)
        ]
        if self.record:
            arguments.insert(self.record_position, self.record.dicts(block, cells))
        function = self.function if arguments else lambda _: self.function()
        results: list[Any] = []
        calls = map(function, *arguments or [repeat(None, cells.height)])
        PULSE.beats, PULSE.results = PULSE.beats + 1, results
        try:
            for count, file in block.files_of(cells).rle().struct.unnest().iter_rows():
                with in_environment(as_variables({INPUT_FILE: file} if file else {})):
                    results.extend(islice(calls, count))
            if len(results) < cells.height:  # `map` takes it for the end of the records
                raise RuntimeError(f"{self.name}() raised StopIteration")
        except Exception as error:
            where = block.describe(cells[ROW][len(results)], f"{self.name}() failed on this record")
            raise HookError(f"{user_traceback(error)}\n{where}") from error
        if self.result == "truth":
            return pl.Series(list(map(bool, results)), dtype=pl.Boolean)
        values = as_column(results, f"{self.name}() returns", as_keys=self.result == "key")
        if values.dtype == pl.Binary:
            raise UsageError(
                f"{self.name}() returns bytes; make them text with .decode() or .hex()"
            )
        if self.result == "number" and values.dtype in (pl.Null, pl.Boolean):
            return values.cast(pl.Int64)
        if self.result == "number" and not values.dtype.is_numeric():
            raise UsageError(f"{self.name}() returns {values.drop_nulls()[0]!r}, not a number")
        return values


def _widened(values: pl.Series) -> pl.Series:
    return values.cast(pl.Float64) if values.dtype.is_integer() else values
