"""The columns within a column: an object's fields, and a list's elements."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from mrpatterns.profile.column import ColumnProfile
from mrpatterns.toolkit import ColumnType, as_text, json_elements, member_decoder, native

EACH = "[]"
UNKNOWN = ColumnType("number", decimal=".")  # it falls back to text by itself
Profiles = Iterator[tuple[str, ColumnProfile]]


def of_typed(name: str, cells: pl.Series, type: ColumnType) -> Profiles:
    """Of a table's column, or of one that has a dtype."""
    cells = cells.arr.to_list() if cells.dtype == pl.Array else cells
    if not cells.dtype.is_nested():
        yield name, ColumnProfile.of(cells, type)
        return
    yield name, _nested(as_text(cells), "list" if cells.dtype == pl.List else "object")
    if cells.dtype == pl.Struct:
        for field in cells.struct.unnest():
            yield from of_typed(f"{name}.{field.name}", field, native(field.dtype))
    elif cells.dtype == pl.List:
        items = cells.filter(cells.list.len() > 0).explode()
        yield from of_typed(name + EACH, items, native(items.dtype))


def of_objects(prefix: str, objects: pl.Series, types: Mapping[str, ColumnType]) -> Profiles:
    """Of each field that any of these JSON objects has. `types` are those that the sample shows."""
    fields: dict[str, list[Any]] = defaultdict(list)
    for members in map(member_decoder().decode, objects):
        for name, text in members.items():
            fields[name].append(bytes(text))
    for name, texts in fields.items():
        yield from of_json(prefix + name, pl.Series("cell", texts).cast(pl.String), types)


def of_json(name: str, texts: pl.Series, types: Mapping[str, ColumnType]) -> Profiles:
    """Of some values as JSON text. Each kind among them has a profile, until those merge."""
    cells = as_text(texts, ColumnType(json=True))
    is_bare = ~texts.str.starts_with('"')
    objects = cells.filter(is_bare & cells.str.starts_with("{"))
    lists = cells.filter(is_bare & cells.str.starts_with("["))
    is_truth = texts.is_in(["true", "false"])
    rest = cells.filter(~(is_truth | (is_bare & cells.str.contains(r"^[\[{]")).fill_null(False)))
    yield name, ColumnProfile.of(rest, types.get(name, UNKNOWN))
    if is_truth.any():
        yield name, ColumnProfile.of(cells.filter(is_truth), ColumnType("boolean"))
    if len(objects):
        yield name, _nested(objects, "object")
        yield from of_objects(name + ".", objects, types)
    if len(lists):
        yield name, _nested(lists, "list")
        items = json_elements(lists)
        yield from of_json(name + EACH, items.filter(items.list.len() > 0).explode(), types)


def _nested(texts: pl.Series, kind: str) -> ColumnProfile:
    return replace(ColumnProfile.of(texts, ColumnType()), kind=kind, ends=[])
