"""Column names are data, but Polars takes `*` and `^a$` for patterns, even on a lone Series."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Concatenate, ParamSpec

import polars as pl

Rest = ParamSpec("Rest")
SeriesFunction = Callable[Concatenate[pl.Series, Rest], pl.Series]


def inert(name: str) -> str:
    """A name that Polars takes literally.

    >>> inert("price"), inert("^a$")
    ('price', '\\x1f^a$')
    """
    return "\x1f" + name if name in ("", "*") or (name[0], name[-1]) == ("^", "$") else name


def unnamed(values: pl.Series) -> pl.Series:
    return values.alias("cell")


def name_safe(function: SeriesFunction[Rest]) -> SeriesFunction[Rest]:
    """Keeps a series' name out of the function's way, and gives it to the result."""

    @wraps(function)
    def renaming(values: pl.Series, /, *args: Rest.args, **kwargs: Rest.kwargs) -> pl.Series:
        return function(unnamed(values), *args, **kwargs).alias(values.name)

    return renaming


def frame_of(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Given a list, Polars would invent a name in place of an empty one."""
    return pl.DataFrame({column.name: column for column in columns})
