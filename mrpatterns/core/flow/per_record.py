"""Plain Python `map` and `reduce` functions, fitted to steps that pass frames."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

import polars as pl

from mrpatterns.core.flow.frames import without_sort_keys
from mrpatterns.core.flow.report import PULSE
from mrpatterns.core.flow.steps import Rows
from mrpatterns.core.flow.tracebacks import user_traceback
from mrpatterns.errors import HookError, PatternError, UsageError, excerpt, suggestion
from mrpatterns.formats.types.python import as_column

Row = dict[str, Any]


def _results(
    function: Callable[..., Any], calls: Iterable[tuple[Any, ...]], what: str
) -> Iterator[Row]:
    name = getattr(function, "__name__", "the function")
    for arguments in calls:
        PULSE.beats += 1
        try:
            result = function(*arguments)
            for row in [result] if isinstance(result, dict) else result or ():
                if not isinstance(row, dict):
                    raise UsageError(f"{name}() must yield dicts, not {excerpt(repr(row))}")
                PULSE.beats += 1
                yield row.copy()  # the function may change it, and yield it again
        except PatternError:
            raise
        except Exception as error:
            where = f"{name}() failed on this {what}\n  {excerpt(arguments[0])}"
            raise HookError(f"{user_traceback(error)}\n{where}") from error


def _frames(rows: Iterator[Row]) -> Iterator[pl.DataFrame]:
    """No rows give no frame, since nothing would tell its columns."""
    while batch := list(islice(rows, 100_000)):
        names = dict.fromkeys(name for shape in dict.fromkeys(map(tuple, batch)) for name in shape)
        yield pl.DataFrame(
            {n: as_column([row.get(n) for row in batch], f"{n!r} is given") for n in names}
        )


def mapper(function: Callable[[Row], Any]) -> Callable[[pl.DataFrame], Iterator[pl.DataFrame]]:
    def map_batch(batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        whole = batch.dtypes == [pl.Object]  # from `Records.dicts`
        rows = batch.to_series() if whole else batch.iter_rows(named=True)
        return _frames(_results(function, zip(rows, strict=False), "record"))

    return map_batch


def dicts_as_rows(batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
    return _frames(iter(batch.to_series()))


def reducer(
    key: str | Sequence[str], function: Callable[[Any, Iterator[Row]], Any]
) -> Callable[[Rows], Iterator[pl.DataFrame]]:
    """The function's key is a value if `key` is one name, and otherwise a tuple."""
    key_of = itemgetter(key) if isinstance(key, str) else lambda row: tuple(row[n] for n in key)

    def reduce_rows(rows: Rows) -> Iterator[pl.DataFrame]:
        for frame in islice(rows, 1):
            for name in {*([key] if isinstance(key, str) else key)} - {*frame.columns}:
                raise UsageError(f"the rows have no {name!r}.{suggestion(name, frame.columns)}")
        each = (
            row for frame in map(without_sort_keys, rows) for row in frame.iter_rows(named=True)
        )
        return _frames(_results(function, groupby(each, key_of), "key"))

    return reduce_rows
