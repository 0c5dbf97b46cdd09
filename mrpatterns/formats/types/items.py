"""A formula's inputs: a column's cells, or the elements of its lists, read as some kind."""

from dataclasses import replace
from typing import Any, Protocol, cast

import polars as pl

from mrpatterns.errors import excerpt
from mrpatterns.formats import jsontext
from mrpatterns.formats.names import unnamed
from mrpatterns.formats.types import dates
from mrpatterns.formats.types.claims import Claim
from mrpatterns.formats.types.columns import ColumnType, Parsed, as_text
from mrpatterns.formats.types.kinds import Kind


class Described(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def label(self) -> str: ...
    @property
    def type(self) -> ColumnType: ...
    @property
    def item_type(self) -> ColumnType | None: ...
    @property
    def claims(self) -> tuple[Claim, ...]: ...


def _type(column: Described, kind: str) -> ColumnType:
    if kind == "ranked":
        return replace(column.type, kind="text", claims=column.claims)
    own = column.item_type if column.item_type and kind.startswith("list of ") else column.type
    exact = kind == "number" and own.exact
    return replace(own, kind=cast(Kind, kind.removeprefix("list of ")), exact=exact)


def parse_as(
    column: Described, kind: str, cells: pl.Series, cache: dict[Any, Parsed] | None = None
) -> Parsed:
    """`kind` is a `Kind`, "list of" one, "ranked" for text to be ordered, or "nanoseconds"."""
    if kind == "nanoseconds":
        return Parsed(dates.nanoseconds(unnamed(cells)))
    type, cache = _type(column, kind), {} if cache is None else cache
    if not kind.startswith("list of "):
        if (key := (column.name, type)) not in cache:
            cache[key] = type.parse(cells)
        return _with_long_integers(type, cells, cache[key])
    lengths, items, is_no_list = _items(cells, type)
    values, narrow, bad = _with_long_integers(type, items, type.parse(items))
    ends = lengths.fill_null(0).cum_sum()
    places = pl.select(pl.int_ranges(ends - lengths, ends)).to_series()

    def listed(flat: pl.Series) -> pl.Series:
        return places.list.eval(pl.lit(flat).gather(pl.element())).cast(pl.List(flat.dtype))

    if narrow is not None:  # a list is narrow if all its elements are
        is_wide = listed(narrow.is_null() & values.is_not_null()).list.any()
        narrow = pl.select(pl.when(~is_wide).then(listed(narrow))).to_series()
    bad = is_no_list if bad is None else is_no_list | listed(bad).list.any().fill_null(False)
    return Parsed(listed(values), narrow, bad)


def _items(cells: pl.Series, type: ColumnType) -> tuple[pl.Series, pl.Series, pl.Series]:
    """Each list's length, all their elements, and which cells hold something else."""
    cells = unnamed(cells.arr.to_list() if cells.dtype == pl.Array else cells)
    lists = cells if cells.dtype == pl.List else jsontext.elements(as_text(cells))
    lengths = lists.list.len().cast(pl.Int64)
    items = (
        lists.filter(lengths > 0).explode()
        if lengths.sum()
        else pl.Series([], dtype=cast(pl.List, lists.dtype).inner)
    )
    if cells.dtype != pl.List:  # nested elements stay JSON
        items = (
            items.set(items == "null", None) if type.kind == "nested" else jsontext.decoded(items)
        )
    return lengths, items, lists.is_null() & cells.is_not_null()


def _with_long_integers(type: ColumnType, cells: pl.Series, parsed: Parsed) -> Parsed:
    """Among decimals, the integers that a float would round are kept as the narrow values."""
    values = parsed.values
    if type.narrow or cells.dtype != pl.String or not values.dtype.is_float():
        return parsed
    if max(-cast(float, values.min() or 0), cast(float, values.max() or 0)) < 2**53:
        return parsed
    again = replace(type, narrow=True).parse(cells)
    exact = again.values if again.narrow is None else again.narrow
    if not exact.dtype.is_integer():
        return parsed
    return parsed._replace(narrow=pl.select(pl.when(values.abs() >= 2**53).then(exact)).to_series())


def misfits(column: Described, kind: str, cells: pl.Series, bad: pl.Series) -> pl.DataFrame:
    """For each cell that is `bad`, the `cause`, and whether the record is `skippable`."""
    type, texts = _type(column, kind), unnamed(as_text(cells))
    distinct = texts.filter(bad).unique().to_list()
    if kind.startswith("list of "):
        doubts = [None] * len(distinct)
        causes = [
            f"{excerpt(text, 60)!r} in column {column.label} is not a {kind}" for text in distinct
        ]
    else:
        doubts = list(map(type.ambiguity, distinct))  # type: ignore[arg-type]
        causes = [
            doubt or type.misfit(column.label, text)
            for doubt, text in zip(doubts, distinct, strict=True)
        ]
    texts = texts.set(~bad, None)
    cause = texts.replace_strict(distinct, causes, default=None, return_dtype=pl.String)
    skippable = texts.replace_strict(
        distinct, [not doubt for doubt in doubts], default=None, return_dtype=pl.Boolean
    )
    return pl.DataFrame({"cause": cause, "skippable": skippable})
