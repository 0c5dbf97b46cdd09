"""Column names: how they compare, how a clash is avoided, and how Polars is kept from taking
`*` or `^a$` for a pattern, which it does even on a lone Series.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Concatenate, ParamSpec

import polars as pl

# A reader's frame holds these beside the input's own columns, so no real name may equal them.
ROW = "\x1frow"  # the record's line within its block, from 0
RECORD = "\x1frecord"  # the record as it was written
FILE = "\x1ffile"  # the file that the record is in
FOLDER = "\x1ffolder"  # in a result, the subfolder that the row goes to

Rest = ParamSpec("Rest")
SeriesFunction = Callable[Concatenate[pl.Series, Rest], pl.Series]


def fold(name: str) -> str:
    """A column name as it is compared: letter case and surplus spaces do not count.

    >>> fold(" Unit  Price") == fold("unit price")
    True
    """
    return " ".join(name.casefold().split())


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


def free_name(name: str, is_taken: Callable[[str], bool], spelling: str) -> str:
    """`name`, respelled as often as it takes to be free. `{stem}` is the name as given, `{name}`
    the last try and `{n}` the number of this one.

    >>> free_name("a", {"a", "a_"}.__contains__, "{name}_")
    'a__'
    >>> free_name("a", {"a", "a_2"}.__contains__, "{stem}_{n}")
    'a_3'
    """
    stem, n = name, 1
    while is_taken(name):
        n += 1
        name = spelling.format(stem=stem, name=name, n=n)
    return name


def right_names(left: Iterable[str], right: Sequence[str]) -> dict[str, str]:
    """A join's `right` columns, by their names in the result. Letter case tells none apart.

    >>> right_names(["k", "X"], ["x", "y"])
    {'x_right': 'x', 'y': 'y'}
    """
    taken, names = set(map(fold, left)), {}
    for column in right:
        others = set(right) - {column}
        name = free_name(column, lambda n: fold(n) in taken or n in others, "{name}_right")  # noqa: B023
        taken.add(fold(name))
        names[name] = column
    return names


def across(
    function: Callable[[pl.Series], pl.Series], columns: Sequence[pl.Series]
) -> list[pl.Series]:
    """`function` of each column, where it looks at each cell alone.

    Short columns of one dtype go through it as one, since there may be thousands of them.
    """
    if len(columns) < 2 or (size := len(columns[0])) > 10_000:
        return list(map(function, columns))
    whole = function(pl.concat(list(map(unnamed, columns)), rechunk=True))
    return [whole.slice(n * size, size).alias(column.name) for n, column in enumerate(columns)]
