"""JSON values as text: taking them apart and putting them together without changing a digit."""

import functools
import json
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from mrpatterns.errors import UsageError
from mrpatterns.formats import paths
from mrpatterns.formats.names import frame_of, name_safe

JSON_NUMBER = r"^-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?$"
_WRAPPED = r'^\{\s*"\$(?:oid|uuid|symbol|date|number[A-Za-z]+)"\s*:\s*"([^"\\]*)"\s*\}$'
_EPOCH_DATE = r'^\{\s*"\$date"\s*:\s*(?:\{\s*"\$numberLong"\s*:\s*")?(-?[0-9]+)"?[\s}]+$'
_CONVERTERS: dict[str, Any] = {
    **dict.fromkeys(("$oid", "$uuid", "$symbol"), str),
    **dict.fromkeys(("$numberInt", "$numberLong"), int),
    **dict.fromkeys(("$numberDouble", "$numberDecimal"), float),
    "$date": lambda value: (
        datetime(1970, 1, 1) + timedelta(milliseconds=value)
        if isinstance(value, int)
        else (moment := datetime.fromisoformat(value)).replace(tzinfo=None)
        - (moment.utcoffset() or timedelta())
    ),
}
_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-cA-Ce-fE-F][0-9a-fA-F]{3})*"'
_SCALAR = rf"{_STRING}|-?(?:0|[1-9][0-9]{{0,17}})(?:\.[0-9]{{1,20}})?|true|false|null"


def _several(opening: str, item: str, closing: str) -> str:
    return f"{opening} ?(?:(?:{item})(?: ?, ?(?:{item}))* ?)?{closing}"


def _object(value: str) -> str:
    return _several(r"\{", f"{_STRING} ?: ?(?:{value})", r"\}")


_FLAT = f"{_SCALAR}|{_object(_SCALAR)}"
# The usual document, whose values go no deeper than a list of flat objects. All such are sound.
PLAIN_OBJECT = "^" + _object(_FLAT + "|" + _several(r"\[", _FLAT, r"\]")) + "$"


@name_safe
def unwrapped(text: pl.Series) -> pl.Series:
    """MongoDB's Extended JSON, such as `{"$oid": "..."}`, as the text of the plain value."""
    if not text.str.starts_with("{").any():
        return text
    cell = pl.col("cell")
    epoch = cell.str.extract(_EPOCH_DATE).cast(pl.Int64).cast(pl.Datetime("ms"))
    plain = pl.coalesce(cell.str.extract(_WRAPPED), epoch.dt.strftime("%FT%T%.fZ"), cell)
    return text.to_frame().select(plain).to_series()


def _plain(fields: dict[str, Any]) -> Any:
    if len(fields) == 1:
        ((name, value),) = fields.items()
        if name in _CONVERTERS:
            try:
                return _CONVERTERS[name](value)
            except (ValueError, TypeError, OverflowError):
                pass
    return fields


def load(text: str) -> Any:
    """A JSON value for Python code, with Extended JSON as plain values."""
    return json.loads(text, object_hook=_plain if '"$' in text else None)


@functools.cache
def member_decoder() -> Any:
    """msgspec's decoder of an object into its fields, each left as JSON text."""
    import msgspec

    return msgspec.json.Decoder(dict[str, msgspec.Raw])


def members(objects: Iterable[str | None]) -> list[dict[str, Any]]:
    """Each object's fields, their values left as JSON text. Anything else has no fields."""
    decode = member_decoder().decode
    return [decode(text) if text and text.lstrip().startswith("{") else {} for text in objects]


def member_column(rows: list[dict[str, Any]], path: str) -> pl.Series:
    """The JSON text at a dotted path; a field whose own name has the dots comes first."""
    if paths.STEP in path:
        return at_steps(member_column(rows, paths.column_of(path)), path).alias(path)
    values = [bytes(row[path]) if path in row else None for row in rows]
    column = pl.Series(values, dtype=pl.Binary).cast(pl.String)
    parent, _, rest = path.partition(".")
    if rest:
        inner = members(member_column(rows, parent).to_list())
        column = column.fill_null(member_column(inner, rest))
    return column.alias(path)


def at_steps(values: pl.Series, path: str) -> pl.Series:
    """The JSON text that the steps of `path` lead to, from each of `values`."""
    for step in paths.steps_in(path):
        if isinstance(step, str):
            found = [bytes(row[step]) if step in row else None for row in members(values.to_list())]
            values = pl.Series(found, dtype=pl.Binary).cast(pl.String)
        else:
            lists = elements(values)
            values = lists.explode() if step is None else lists.list.get(step, null_on_oob=True)
    return values


def steps_of(path: str | int) -> str:
    """The steps of a key, of an index from 0, or of a JSONPath such as `$.a[0]`."""
    if isinstance(path, int):
        return paths.index_step(path + (path >= 0))
    if not path.startswith("$"):
        return paths.key_step(path)
    step = r'\."([^"]*)"|\.([^.\[*]+)|\[#?(-?\d+)\]'
    if not re.fullmatch(f"(?:{step})*", path[1:]):
        raise UsageError(f"{path} is not a path of keys and indexes, such as $.a[0]")
    found = re.findall(step, path[1:])
    return "".join(steps_of(int(n)) if n else paths.key_step(a or b) for a, b, n in found)


def only_valid(texts: pl.Series) -> pl.Series:
    """Missing where the text is not JSON."""
    import msgspec

    def checked(text: str | None) -> str | None:
        try:
            return text and bytes(msgspec.json.decode(text, type=msgspec.Raw)).decode()
        except (ValueError, RecursionError):
            return None

    return pl.Series([checked(text) or None for text in texts], dtype=pl.String)


def member_columns(objects: pl.Series, names: Sequence[str]) -> pl.DataFrame:
    rows = members(objects.to_list())
    return frame_of(member_column(rows, name) for name in names)


@name_safe
def encoded(values: pl.Series) -> pl.Series:
    """Each value as JSON text; a string gets its quotes and escapes."""
    wrapped = values.to_frame("v").to_struct().struct.json_encode()
    return wrapped.str.strip_prefix('{"v":').str.strip_suffix("}")


@name_safe
def decoded(text: pl.Series) -> pl.Series:
    """JSON text as a cell: a string loses its quotes, and null is missing."""
    is_string = text.str.starts_with('"').fill_null(False)
    others = unwrapped(text.set(is_string | (text == "null").fill_null(False), None))
    return others.fill_null(text.set(~is_string, None).str.json_decode(pl.String))


@name_safe
def elements(arrays: pl.Series) -> pl.Series:
    """JSON arrays as lists of their elements' JSON text. Anything else is missing."""
    import msgspec

    decode = msgspec.json.Decoder(list[msgspec.Raw]).decode

    def split(text: str | None) -> list[str] | None:
        try:
            return [str(each, "utf-8") for each in decode(text)] if text else None
        except ValueError:
            return None

    return pl.Series(list(map(split, arrays)), dtype=pl.List(pl.String))
