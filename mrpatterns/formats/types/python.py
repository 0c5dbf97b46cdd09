"""Python's values as a column."""

import numbers
from decimal import Decimal
from typing import Any

import polars as pl

from mrpatterns.errors import UsageError
from mrpatterns.formats.types.columns import as_text, computable
from mrpatterns.formats.types.exporting import unified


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
