"""Cells as CSV that reads back as the same cells."""

import io

import polars as pl

from mrpatterns.formats import jsontext
from mrpatterns.formats.layout import Types
from mrpatterns.formats.names import across, frame_of, name_safe, unnamed
from mrpatterns.formats.types import numbers
from mrpatterns.formats.types.columns import ColumnType, as_text


def written(cells: pl.DataFrame, types: Types, delimiter: str, partial: bool) -> tuple[bytes, bool]:
    """The lines, and whether one of them may be blank. `partial` ones are pieces of records."""
    in_json = [c for c in cells if c.dtype == pl.String and c.name in types and types[c.name].json]
    decoded = {column.name: column for column in across(jsontext.decoded, in_json)}
    text = [
        decoded.get(column.name, column)
        if column.dtype.is_integer() or column.dtype == pl.String
        else as_text(column)
        for column in cells
    ]
    if len(text) > 1 and (delimiter == ";" or any(t.decimal == "," for t in types.values())):
        text = [
            _with_evident_point(own, t, types.get(own.name))
            for own, t in zip(cells, text, strict=True)
        ]
    buffer = io.BytesIO()
    if is_alone := len(text) == 1 and not partial and text[0].dtype == pl.String:
        text = [_alone_in_its_row(text[0])]
    frame_of(text).write_csv(
        buffer,
        include_header=False,
        separator=delimiter,
        quote_style="never" if is_alone else "necessary",
    )
    return buffer.getvalue(), all(map(_has_blanks, text))


def _with_evident_point(values: pl.Series, text: pl.Series, type: ColumnType | None) -> pl.Series:
    """Where a point may group thousands, a computed 1.125 is written as 1.1250."""
    is_computed = (
        values.dtype.is_float()
        or values.dtype == pl.Decimal
        or (type and type.sure and type.decimal == ".")
    )
    if not is_computed or text.dtype != pl.String:
        return text
    return unnamed(text).str.replace(numbers.either_way("."), "${0}0").alias(text.name)


@name_safe
def _alone_in_its_row(text: pl.Series) -> pl.Series:
    """No delimiter shows in a table of one column, so a cell with any of them gets quotes."""
    in_quotes = '"' + text.str.replace_all('"', '""', literal=True) + '"'
    return in_quotes.zip_with(text.str.contains('[,;|\t"\r\n]|^$').fill_null(False), text)


def _has_blanks(column: pl.Series) -> bool:
    return column.has_nulls() or (column.dtype == pl.String and (unnamed(column) < "!").any())
