"""Cells on their way to JSON, Parquet or a frame, where they get a type if that loses nothing."""

from typing import Any

import polars as pl

from mrpatterns.formats import jsontext
from mrpatterns.formats.names import name_safe
from mrpatterns.formats.types import dates, numbers
from mrpatterns.formats.types.columns import ColumnType, as_text

_SHORT_NUMBER = r"^-?[0-9]{1,15}(?:\.[0-9]+)?$"
_PIECE_BYTES = 1 << 18


@name_safe
def as_json(values: pl.Series, type: ColumnType | None) -> pl.Series:
    """Values as JSON text. A cell goes unquoted only if it is, to the letter, a JSON value."""
    if values.dtype.is_integer() or values.dtype.is_nested() or values.dtype == pl.Boolean:
        return as_text(values).fill_null("null")
    if type and type.json:
        return values.cast(pl.String).fill_null("null")
    text = as_text(values)
    if values.dtype.is_numeric():
        type = ColumnType("number", one_json_type=bool(values.cast(pl.Float64).is_finite().all()))
    if type is None:
        return jsontext.encoded(text)
    text = type.without_nulls(text)
    if type.quoted or type.kind not in ("number", "boolean"):
        return jsontext.encoded(text)
    if type.one_json_type:
        return text.fill_null("null")
    bare = are_json_values(text, type)
    if bare.all():
        return text.fill_null("null")
    if not type.key:
        text = text.set(text.is_in(numbers.NO_NUMBER).fill_null(False), None)
    return text.zip_with(bare.fill_null(False), jsontext.encoded(text))


@name_safe
def are_json_values(text: pl.Series, type: ColumnType) -> pl.Series:
    """Which cells of a column of numbers or truths are, to the letter, what JSON would have."""
    bare = text.str.contains(jsontext.JSON_NUMBER if type.kind == "number" else "^(?:true|false)$")
    return bare & ~text.str.contains(".", literal=True) if type.decimal == "," else bare


@name_safe
def as_values(cells: pl.Series, type: ColumnType | None) -> pl.Series:
    """Cells in a typed column, for a frame or a Parquet file, unless that would lose anything."""
    if type is None or cells.dtype != pl.String:
        return cells
    if type.json:
        return _json_values(cells)
    if type.kind == "text" or type.unit:
        return type.without_nulls(cells)
    parsed = type.parse(cells)
    lossy = parsed.bad is not None and parsed.bad.any()
    if type.key:  # `NA` must not become missing, nor `1.10` the same as `1.1`
        before, after = (v.drop_nulls().n_unique() for v in (type.without_nulls(cells), parsed[0]))
        lossy = lossy or after < before
    if type.kind == "number":
        padded, suspect = numbers.CODE, cells < "1"  # what starts with a space, a sign or a zero
        if parsed.values.dtype.is_float():
            padded += "|^-?[0-9]{16,}$"
            suspect |= (cells.str.len_bytes() > 15) | cells.str.contains("E", literal=True)
        lossy = lossy or type.quoted or cells.filter(suspect).str.contains(padded).any()
    if type.kind == "date":
        lossy = lossy or (dates.nanoseconds(cells) > 0).any()
    return type.without_nulls(cells) if lossy else parsed.values


def _json_values(cells: pl.Series) -> pl.Series:
    if (cells.str.starts_with('"') | (cells == "null")).all() and (cells != "null").any():
        return jsontext.decoded(cells)
    if cells.count() and cells.str.contains(_SHORT_NUMBER).all():
        whole = cells.cast(pl.Int64, strict=False)
        return whole if whole.count() == cells.count() else cells.cast(pl.Float64)
    nested = _nested_like_the_first(cells)
    return _through_python(cells) if nested is None else nested


def _nested_like_the_first(cells: pl.Series) -> pl.Series | None:
    """Lists or objects, decoded by Polars. Nothing was lost if they encode to the same text."""
    sizes = cells.str.len_bytes().fill_null(0).cast(pl.Int64)
    pieces = ((sizes.cum_sum() - sizes) // _PIECE_BYTES).rle().struct["len"]
    if len(pieces) < 2 or cells.str.contains('"$', literal=True).any():  # Extended JSON
        return None
    if not (dtype := _through_python(cells.head(pieces[0])).dtype).is_nested():
        return None
    # Small pieces stay in the processor's cache, and are shared among its cores.
    frame, decoding = cells.to_frame("v"), pl.col("v").str.json_decode(dtype)
    spans = zip(pieces.cum_sum() - pieces, pieces, strict=True)
    plans = [frame.slice(*span).lazy().select(decoding) for span in spans]
    try:
        values = pl.concat(plans).collect(engine="in-memory").to_series()
    except pl.exceptions.PolarsError:
        return None
    return values if jsontext.encoded(values).equals(cells.fill_null("null")) else None


def _through_python(cells: pl.Series) -> pl.Series:
    values = [None if text is None else jsontext.load(text) for text in cells]
    kinds = {type(value) for value in values if value is not None}
    try:
        if kinds in ({list}, {dict}, {int, float}):
            return unified(values)
        if len(kinds) <= 1:
            rows = [{"value": value} for value in values]
            return pl.from_dicts(rows, ["value"], infer_schema_length=None).to_series()
    except (pl.exceptions.PolarsError, TypeError, ValueError, OverflowError):
        pass  # no one dtype holds them
    return jsontext.decoded(cells)


def unified(values: list[Any]) -> pl.Series:
    """Python values in which integers join decimals at any depth, if that rounds none of them."""
    import pyarrow as pa

    column = pl.Series(pa.array(values))
    if (truths := _truths_in(values)) and truths != _truths_in(column.to_list()):
        raise TypeError("true and false would become numbers")
    return column


def _truths_in(value: Any) -> int:
    if isinstance(value, dict | list | tuple):
        return sum(map(_truths_in, value.values() if isinstance(value, dict) else value))
    return isinstance(value, bool)
