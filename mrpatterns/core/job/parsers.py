"""The parsers that check a setting's value, whether it is a flag's text or a Python object."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from mrpatterns.core.formulas.intervals import from_words
from mrpatterns.errors import UsageError

Parser = Callable[[Any], Any]


def value(given: Any) -> Any:
    """A value taken from each record: a column, SQL, a Polars expression or a function.

    From a dict it comes as a pair, whose first half names it in the result.
    """
    if isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], str):
        return given[0], value(given[1])
    if not (isinstance(given, str) or callable(given) or hasattr(given, "meta")):
        raise TypeError(f"{given!r} is not a column name, an expression or a function")
    return given


def switch(given: Any) -> bool:
    if not isinstance(given, bool):
        raise TypeError(f"{given!r} is not True or False")
    return given


def source(given: Any) -> Any:
    """A path, or records that are already in memory."""
    return os.fspath(given) if isinstance(given, os.PathLike) else given


def _named(parse: Parser, metavar: str) -> Parser:
    parse.metavar = metavar  # type: ignore[attr-defined]
    return parse


def whole_number(least: int) -> Callable[[Any], int]:
    def parse(given: Any) -> int:
        if not re.fullmatch(r"-?\d+", str(given)) or int(given) < least:
            raise ValueError(f"{given!r} is not a whole number of at least {least}")
        return int(given)

    return _named(parse, "N")


def number_between(low: float, high: float, inclusive: bool = False) -> Callable[[Any], float]:
    def parse(given: Any) -> float:
        if not (low < float(given) < high or (inclusive and float(given) in (low, high))):
            raise ValueError(f"{given!r} is not between {low} and {high}")
        return float(given)

    return _named(parse, "X")


def one_of(*choices: str) -> Callable[[Any], str]:
    def parse(given: Any) -> str:
        if given not in choices:
            raise ValueError(f"{given!r} is not one of {', '.join(choices)}")
        return str(given)

    return _named(parse, "|".join(choices))


def pair(parse: Parser, metavar: str) -> Parser:
    """NAME=VALUE, or an item of a dict."""

    def parse_pair(given: Any) -> tuple[str, Any]:
        name, *rest = given.split("=", 1) if isinstance(given, str) else given
        if not name or len(rest) != 1:
            raise ValueError(f"{given!r} is not {metavar}")
        return name, parse(rest[0])

    return _named(parse_pair, metavar)


def size(given: Any) -> int:
    """Bytes.

    >>> size("256M"), size("1.5gb")
    (268435456, 1610612736)
    """
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt]?)(?:i?b)?", str(given).lower())
    amount = int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " ")) if match else 0
    if amount < 1 << 16:
        raise ValueError(f"{given!r} is not a size of at least 64K, such as 512M or 4G")
    return amount


def duration(given: Any) -> timedelta:
    """A plain number counts seconds.

    >>> str(duration("1h30m")), str(duration("90")), str(duration("2 hours"))
    ('1:30:00', '0:01:30', '2:00:00')
    """
    if isinstance(given, timedelta):
        return given
    text = re.sub(r"^[^:]*\d$", r"\g<0>s", str(given).strip())
    with suppress(UsageError):
        if (length := from_words(text)) and length.kind == "interval" and length.value[1] >= 0:
            return timedelta(microseconds=length.value[1])
    raise ValueError(f"{given!r} is not a length of time, such as 90s, 30m, 1h30m or 7d")


duration.metavar = "TIME"  # type: ignore[attr-defined]
