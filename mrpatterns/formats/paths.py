"""A value within a column, such as `items[1].price`, has a name as any column does.

That name is the column's, and then each step behind a mark that no real name has.
"""

import polars as pl

from mrpatterns.formats.names import unnamed

STEP = "\x1e"
EACH = STEP + "[]"  # all the elements of all the lists, for telling their type
AS_JSON = STEP + "="  # ends a path whose values are to stay JSON text
FIELDS = "\x1ffields"  # in place of a path: the names of a JSON record's fields, as one text
OBJECT = "\x1fobject" + AS_JSON  # the whole record, as a JSON object


def key_step(name: str) -> str:
    return f"{STEP}.{name}"


def index_step(place: int) -> str:
    """From 1, or from the end if negative."""
    return f"{STEP}[{place}]"


def column_of(path: str) -> str:
    return path.partition(STEP)[0]


def shown(path: str) -> str:
    """
    >>> shown("items" + index_step(1) + key_step("price"))
    'items[1].price'
    """
    return path.removesuffix(AS_JSON).replace(STEP, "")


def steps_in(path: str) -> list[str | int | None]:
    """A field's name, an index as Python counts it, or None for each element."""
    steps = path.removesuffix(AS_JSON).split(STEP)[1:]
    return [
        s[1:] if s[0] == "." else None if s == "[]" else int(s[1:-1]) - (s[1] != "-") for s in steps
    ]


def within(values: pl.Series, path: str) -> pl.Series:
    """Follow the steps of `path` through lists and structs; missing where they lead nowhere."""
    values = unnamed(values)
    for step in steps_in(path):
        values = values.arr.to_list() if values.dtype == pl.Array else values
        if isinstance(step, str) and values.dtype == pl.Struct and step in values.struct.fields:
            values = unnamed(values.struct.unnest()[step])
        elif not isinstance(step, str) and values.dtype == pl.List:
            values = values.explode() if step is None else values.list.get(step, null_on_oob=True)
        else:
            values = pl.repeat(None, len(values), eager=True)
    return values.alias(path)
