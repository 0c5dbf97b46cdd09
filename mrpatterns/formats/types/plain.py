"""One spelling for each value, by which cells of different formats are compared."""

import json
from dataclasses import replace
from decimal import Context, Decimal
from typing import Any

import polars as pl

from mrpatterns.formats.types.columns import ColumnType, as_text
from mrpatterns.formats.types.numbers import CODE

_PLAIN = r"^-?(?:0|[1-9][0-9]*)(?:\.[0-9]*)?$"


def plainly(cells: pl.Series, type: ColumnType) -> pl.Series:
    """Text that is equal where values are. No digit is rounded, and a misfit stays as it is."""
    text = type.without_nulls(as_text(cells.alias("cell")))
    if type.kind == "nested":
        return pl.Series("cell", [cell and _plain_json(cell) for cell in text], pl.String)
    if type.kind == "boolean":
        return text.str.to_lowercase()
    if type.kind not in ("number", "date") or cells.dtype.is_integer() or cells.dtype.is_temporal():
        return text
    if type.kind == "number" and _are_digits(text):
        return text
    values, _, bad = replace(type, claims=(), exact=True).parse(text)
    stays = pl.repeat(False, len(text), eager=True) if bad is None else bad.fill_null(False)
    if type.kind == "date":  # a value holds no more than microseconds
        return text.zip_with(
            stays | text.str.contains(r"\.\d{6}0*[1-9]").fill_null(False), as_text(values)
        )
    is_plain = text.str.contains(_PLAIN) & (
        type.decimal != "," or ~text.str.contains(".", literal=True)
    )
    digits = text.str.replace(r"(\.[0-9]*[1-9])0+$|\.0*$", "${1}").replace("-0", "0")
    stays |= (text.str.contains(CODE) | (text.str.len_bytes() > 20)).fill_null(False)
    return digits.zip_with(is_plain.fill_null(False), text.zip_with(stays, as_text(values)))


def _are_digits(text: pl.Series) -> bool:
    """Whether all are whole numbers with no sign, which is quicker told so than by a regex."""
    return text.cast(pl.UInt64, strict=False).count() == text.count() and (text >= "0").all()


def _plain_json(text: str) -> str:
    """Whatever its escapes, its order of keys, and its fields that are null."""

    def number(digits: str) -> Any:
        return Decimal(digits).normalize(Context(prec=len(digits)))

    def fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {name: value for name, value in sorted(dict(pairs).items()) if value is not None}

    try:
        return repr(
            json.loads(text, parse_int=number, parse_float=number, object_pairs_hook=fields)
        )
    except (ValueError, RecursionError, ArithmeticError):
        return text
