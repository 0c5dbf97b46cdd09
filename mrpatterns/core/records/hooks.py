"""Values computed by the user's own functions."""

import numbers
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import repeat
from types import TracebackType
from typing import Any

import polars as pl

from mrpatterns.core.records.block import ParsedBlock
from mrpatterns.core.records.fields import Computed, Field
from mrpatterns.errors import HookError, PatternError, UsageError
from mrpatterns.formats import jsontext
from mrpatterns.formats.layout import RECORD, ROW
from mrpatterns.formats.types.columns import ColumnType, as_text, computable, unified

_LIBRARIES = {"mrpatterns", "mrjob", "polars", *sys.stdlib_module_names} - {"__main__"}


def _user_frames(error: BaseException) -> TracebackType | None:
    """The traceback from the first frame that is neither ours nor a library's."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").split(".")[0] in _LIBRARIES:
        frames = frames.tb_next
    return frames


def user_traceback(error: BaseException) -> str:
    frames = _user_frames(error) or error.__traceback__
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


def as_pattern_error(error: Exception) -> Exception:
    """An exception from a step's own functions is shown with its traceback, like a hook's."""
    if isinstance(error, pl.exceptions.ColumnNotFoundError) and not _user_frames(error):
        return UsageError(f"a flow names a column that it lacks: {str(error).splitlines()[0]}")
    system = isinstance(error, OSError) and not _user_frames(error)
    return error if isinstance(error, PatternError) or system else HookError(user_traceback(error))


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

    def dicts(self, cells: pl.DataFrame) -> Iterator[dict[str, Any]]:
        if self.types is None:
            return map(jsontext.load, cells[RECORD])
        names = [name for name, _ in self.types]
        columns = [_leniently(cells[name], type) for name, type in self.types]
        return (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))

    def __call__(self, block: ParsedBlock) -> pl.Series:
        return pl.Series(list(self.dicts(block.cells)), dtype=pl.Object)


def _leniently(cells: pl.Series, type: ColumnType) -> list[Any]:
    values, narrow, bad = type.parse(cells)
    result = _python_values(values, type)
    for better, rows in ((narrow, narrow is not None and narrow.is_not_null()), (cells, bad)):
        if better is not None and isinstance(rows, pl.Series):
            for index, value in zip(rows.arg_true(), better.filter(rows), strict=True):
                result[index] = value
    return result


def _python_values(values: pl.Series, type: ColumnType) -> list[Any]:
    if type.kind != "nested" or values.dtype != pl.String:
        return values.to_list()
    return [_loaded(text) for text in values]


def _loaded(text: str | None) -> Any:
    try:
        return text and jsontext.load(text)
    except ValueError:  # a string, in a field that elsewhere holds arrays or objects
        return text


@dataclass(frozen=True)
class Hook(Computed):
    function: Callable[..., Any] = print
    record: RecordDict | None = None
    record_position: int = 0  # among the function's parameters

    def compute(
        self, block: ParsedBlock, cells: pl.DataFrame, inputs: list[pl.Series]
    ) -> pl.Series:
        arguments: list[Any] = [
            _python_values(values, type)
            for values, (_, type) in zip(inputs, self.uses, strict=True)
        ]
        if self.record:
            arguments.insert(self.record_position, self.record.dicts(cells))
        function = self.function if arguments else lambda _: self.function()
        results: list[Any] = []
        try:
            results.extend(map(function, *arguments or [repeat(None, cells.height)]))
            if len(results) < cells.height:  # `map` takes it for the end of the records
                raise RuntimeError(f"{self.label}() raised StopIteration")
        except Exception as error:
            where = block.describe(
                cells[ROW][len(results)], f"{self.label}() failed on this record"
            )
            raise HookError(f"{user_traceback(error)}\n{where}") from error
        if self.result == "truth":
            return pl.Series(list(map(bool, results)), dtype=pl.Boolean)
        values = as_column(results, f"{self.label}() returns", as_keys=self.result == "key")
        if self.result == "number" and values.dtype in (pl.Null, pl.Boolean):
            return values.cast(pl.Int64)
        if self.result == "number" and not values.dtype.is_numeric():
            raise UsageError(f"{self.label}() returns {values.drop_nulls()[0]!r}, not a number")
        return values


def as_column(values: list[Any], source: str, as_keys: bool = False) -> pl.Series:
    """`as_series` for the user's values; `source` starts the message if they do not fit."""
    try:
        return as_series(values, as_keys)
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        kinds = sorted({type(value).__name__ for value in values} - {"NoneType"})
        raise UsageError(f"{source} {' and '.join(kinds)}, which no one column can hold") from None


def as_series(values: list[Any], as_keys: bool = False) -> pl.Series:
    """Python values in a column, without the rounding that a guess from the first would cause."""
    kinds: set[Any] = set(map(type, values)) - {type(None)}
    if kinds and all(issubclass(kind, numbers.Integral) and kind is not bool for kind in kinds):
        try:
            return pl.Series(values, dtype=pl.Int64)
        except (TypeError, OverflowError):
            return pl.Series(values, dtype=pl.Int128)
    if as_keys and len(kinds) > 1:
        keys = pl.Series([None] * len(values), dtype=pl.String)
        for kind in kinds:
            rows = [index for index, value in enumerate(values) if type(value) is kind]
            keys.scatter(rows, as_text(as_series([values[index] for index in rows])))
        return keys
    if kinds - {bool} and all(issubclass(kind, numbers.Real | Decimal) for kind in kinds):
        if kinds != {float}:
            values = [None if value is None else float(value) for value in values]
        return computable(pl.Series(values, dtype=pl.Float64))
    if kinds & {dict, list, tuple} and len(kinds) == 1:
        return unified(values)
    series = pl.Series(values)
    if series.dtype == pl.Object:
        raise TypeError
    return computable(series)
