"""Hive-style folder names."""

import hashlib
import re
from collections.abc import Callable, Sequence
from urllib.parse import quote, unquote

import polars as pl

from mrpatterns.formats.names import free_name

MISSING = "__HIVE_DEFAULT_PARTITION__"


def _quoted(text: str, guarded: bool) -> str:
    """`guarded` also escapes the first character, which keeps a name from meaning something.

    Spark would read the escaped bytes of `ü` as two characters, so only ASCII is escaped.
    """
    escaped = "".join(quote(each, safe="") if each.isascii() else each for each in text[guarded:])
    return f"%{ord(text[0]):02X}{escaped}" if guarded else escaped


def _escaped(text: str, limit: int, guarded: bool) -> str:
    name = _quoted(text, guarded)
    if len(name.encode()) <= limit:
        return name
    start = text[:limit]
    while len(_quoted(start, guarded).encode()) > limit - 33:
        start = start[:-1]  # whole characters, so that it still decodes
    # A + is otherwise always escaped, so no other value can have this name.
    return f"{_quoted(start, guarded)}+{hashlib.sha256(text.encode()).hexdigest()[:32]}"


def values_in(path: str) -> dict[str, str | None]:
    """What the folders of a file's path say about its records.

    >>> values_in("sales/year=2020/city=New%20York/part-0.csv")
    {'year': '2020', 'city': 'New York'}
    """
    levels = (level.partition("=") for level in path.split("/")[:-1])
    return {unquote(k): None if v == MISSING else unquote(v) for k, sign, v in levels if k and sign}


def folder_key(expression: str, is_taken: Callable[[str], bool]) -> str:
    """A reader takes a folder's KEY for a column, so an expression needs a plain name of its own.

    >>> folder_key("floor(price / 10)", lambda name: name == "floor_price_10")
    'floor_price_10_key'
    """
    return free_name(re.sub(r"\W+", "_", expression).strip("_") or "key", is_taken, "{name}_key")


def folder(name: str, value: str | None) -> str:
    """One level, within any file system's 255 bytes, and neither hidden nor a path.

    >>> folder("_id", "../x"), folder("city", None)
    ('%5Fid=..%2Fx', 'city=__HIVE_DEFAULT_PARTITION__')
    """
    key = _escaped(name, 64, guarded=name.startswith(("_", ".")))
    if not value:  # the dot keeps the rows of an empty string in files of their own
        return f"{key}={MISSING}" + "/." * (value == "")
    return f"{key}={_escaped(value, 180, guarded=value.upper() in (MISSING, 'NULL'))}"


def folder_paths(names: Sequence[str], keys: pl.DataFrame) -> pl.Series:
    """The path for each row of `keys`, with a level for each of its columns."""
    distinct = keys.unique()
    paths = ["/".join(map(folder, names, values)) for values in distinct.iter_rows()]
    known = distinct.with_columns(path=pl.Series(paths, dtype=pl.String))
    return keys.join(known, keys.columns, "left", nulls_equal=True, maintain_order="left")["path"]
