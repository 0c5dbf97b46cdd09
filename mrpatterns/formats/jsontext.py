"""JSON values as text: taking them apart and putting them together without changing a digit."""

import functools
import json
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from operator import attrgetter, methodcaller
from typing import Any

import polars as pl

from mrpatterns.errors import UsageError
from mrpatterns.formats import paths
from mrpatterns.formats.lines import join_lines, split_lines
from mrpatterns.formats.names import name_safe, unnamed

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


@functools.lru_cache(64)
def _picker(names: tuple[str, ...]) -> Any:
    """Decodes only these fields of a line, though it checks it all. The last of a name wins."""
    import msgspec

    fields = [(f"f{place}", msgspec.Raw, msgspec.Raw(b"null")) for place in range(len(names))]
    rename = {field[0]: name for field, name in zip(fields, names, strict=True)}
    return msgspec.json.Decoder(msgspec.defstruct("Picked", fields, rename=rename, gc=False))


def _top_members(lines: bytes, count: int, names: Sequence[str]) -> dict[str, pl.Series]:
    import msgspec

    absent = msgspec.Raw(b"null")
    if any(re.search(r'["\\\x00-\x1f]', name) for name in names):  # which a Struct cannot have
        rows = member_decoder().decode_lines(lines)
        getters: list[Any] = [methodcaller("get", name, absent) for name in names]
    else:
        rows = _picker(tuple(names)).decode_lines(lines)
        getters = [attrgetter(f"f{place}") for place in range(len(names))]
    if len(rows) != count:
        raise ValueError("a line does not hold one object")
    encode = msgspec.json.Encoder().encode_lines
    texts = unnamed(split_lines(b"".join(encode(list(map(get, rows))) for get in getters)))
    texts = texts.set(texts == "null", None)
    return {name: texts.slice(place * count, count) for place, name in enumerate(names)}


def member_columns(lines: bytes, count: int, names: Sequence[str]) -> list[pl.Series]:
    """The JSON text at each path, in `count` objects. Raises ValueError if they are broken.

    Of a dotted path, a field whose own name has the dots comes first.
    """
    columns = list(dict.fromkeys(map(paths.column_of, names)))
    parents = {column: column.partition(".") for column in columns if "." in column}
    top = _top_members(
        lines, count, list(dict.fromkeys([*columns, *(p[0] for p in parents.values())]))
    )
    found = dict(top)
    for parent in {parts[0] for parts in parents.values()}:
        inner = top[parent].set(~top[parent].str.starts_with("{").fill_null(False), "{}")
        own = {column: parts[2] for column, parts in parents.items() if parts[0] == parent}
        nested = member_columns(join_lines(inner), count, list(own.values()))
        found |= {
            column: top[column].fill_null(each) for column, each in zip(own, nested, strict=True)
        }
    return [at_steps(found[paths.column_of(name)], name).alias(name) for name in names]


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


def _for_json(values: pl.Expr, dtype: Any) -> pl.Expr:
    """At any depth, bytes as hexadecimal, and a map's keys as text."""
    if not re.search("Binary|Map", str(dtype)):
        return values
    if isinstance(dtype, pl.Struct):
        fields = [
            _for_json(values.struct[n], f.dtype).alias(f.name) for n, f in enumerate(dtype.fields)
        ]
        return pl.when(values.is_not_null()).then(pl.struct(fields))
    if isinstance(dtype, pl.Map):
        key, value = (pl.element().struct[place] for place in (0, 1))
        text = _for_json(key, dtype.key)
        text = (
            text.map_batches(encoded, pl.String, is_elementwise=True)
            if dtype.key.is_nested()
            else text.cast(pl.String)
        )
        return (
            values.map.entries()
            .list.eval(pl.struct(key=text, value=_for_json(value, dtype.value)))
            .list.to_map()
        )
    if isinstance(dtype, pl.List | pl.Array):
        return values.cast(pl.List(dtype.inner)).list.eval(_for_json(pl.element(), dtype.inner))
    return values.bin.encode("hex")


@name_safe
def encoded(values: pl.Series) -> pl.Series:
    """Each value as JSON text; a string gets its quotes and escapes."""
    if values.dtype == pl.String and not values.str.contains(r'["\\\x00-\x1f]').any():
        return ('"' + values + '"').fill_null("null")
    values = values.to_frame("v").select(_for_json(pl.col("v"), values.dtype)).to_series()
    wrapped = values.to_frame("v").to_struct().struct.json_encode()
    return wrapped.str.strip_prefix('{"v":').str.strip_suffix("}")


@name_safe
def decoded(text: pl.Series) -> pl.Series:
    """JSON text as a cell: a string loses its quotes, and null is missing."""
    is_string = text.str.starts_with('"').fill_null(False)
    if not is_string.any():
        return unwrapped(text.set((text == "null").fill_null(False), None))
    strings = text.set(~is_string, None)
    if strings.str.contains("\\", literal=True).any():
        strings = strings.str.json_decode(pl.String)
    else:
        strings = strings.str.strip_chars('"')
    return (
        strings
        if strings.count() == text.count()
        else strings.fill_null(decoded(text.set(is_string, None)))
    )


@name_safe
def compact(text: pl.Series) -> pl.Series:
    """Arrays and objects without the spaces between their parts."""
    if not (unnamed(text) >= "[").any() or not text.str.contains(r"^[\[{]").any():
        return text
    return text.str.replace_all(r'("(?:[^"\\]|\\.)*")|\s+', "${1}")


def canonical(objects: pl.Series) -> pl.Series:
    """One spelling for objects that differ only in spacing, escapes or the order of their keys."""
    import msgspec

    decoder = msgspec.json.Decoder(float_hook=msgspec.Raw)  # 1.10 stays apart from 1.1
    encoder = msgspec.json.Encoder(order="sorted")
    return split_lines(encoder.encode_lines(decoder.decode_lines(join_lines(objects))))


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
