"""SQL expressions: finding the columns in one, and refusing what depends on other records."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from mrpatterns.errors import UsageError
from mrpatterns.formats.names import inert

_NAME = r'(?:"(?:[^"]|"")*"|`[^`]*`|[^\W\d][\w$]*)'
_TOKEN = re.compile(rf"'(?:[^']|'')*'|\d[\w.]*|{_NAME}(?:\.{_NAME})*|\|\||::|\S")
# Without these an expression has no shape, so a column wins over one only where a value fits.
_GRAMMAR = {
    *("and", "or", "not", "in", "is", "null", "true", "false", "between", "like", "ilike"),
    *("case", "when", "then", "else", "end", "from", "for", "as", "distinct", "escape"),
    *("regexp", "rlike", "similar", "to", "div", "xor", "any", "all", "some", "array"),
    *("both", "leading", "trailing", "precision", "asc", "desc", "over", "select"),
}
_BEFORE_A_VALUE = {"and", "or", "not", "when", "then", "else", "between", "from", "like", "case"}
_NOT_PER_RECORD = {"over", "select", "random", "rand", "unnest", "uuid"}
_INTEGER_TYPES = {"tinyint", "smallint", "int", "integer", "bigint", "int2", "int4", "int8"}
_TEXT_TYPES = {"text", "varchar", "char", "string"}
NOT_PER_RECORD = "a value may depend only on its own record: no aggregates, windows or random()"


def _unquoted(token: str) -> str:
    parts = re.findall(_NAME, token)
    return ".".join(p[1:-1].replace('""', '"') if p[0] in '"`' else p for p in parts)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def names_in(text: str) -> list[str]:
    """What might be column names, for recognising a header.

    >>> names_in("round(price) > 3 and kind = 'cash'")
    ['price', 'kind']
    """
    tokens = [*_TOKEN.findall(text), ""]
    return [
        _unquoted(token)
        for token, after in pairwise(tokens)
        if re.match(_NAME, token) and token.lower() not in _GRAMMAR and after != "("
    ]


def split_alias(text: str) -> tuple[str, str | None]:
    """
    >>> split_alias("price * qty as total"), split_alias("cast(a as int)")
    (('price * qty', 'total'), ('cast(a as int)', None))
    """
    match = re.fullmatch(rf"(.*\S)\s+as\s+({_NAME})\s*", text, re.IGNORECASE | re.DOTALL)
    return (match[1], _unquoted(match[2])) if match else (text, None)


def split_direction(text: str) -> tuple[str, bool]:
    """
    >>> split_direction("price * qty DESC"), split_direction("price")
    (('price * qty', True), ('price', False))
    """
    match = re.fullmatch(r"(.*\S)\s+(asc|desc)\s*", text, re.IGNORECASE | re.DOTALL)
    return (match[1], match[2].lower() == "desc") if match else (text, False)


@dataclass(frozen=True)
class Sql:
    text: str  # with every column quoted, and the moment of launch in place of now()
    columns: list[str]  # one for each mention
    as_text: set[str]  # the columns that are cast or joined to text, so must keep their spelling
    searched: set[str]  # by `= any(column)`, which is an aggregate unless the column holds arrays


def resolve(text: str, find: Callable[[str, bool], str | None], now: datetime) -> Sql:
    """`find(name, required)` gives the column of that name, or raises if it is required."""
    matches = list(_TOKEN.finditer(text))
    words = ["", "", *(match[0].lower() for match in matches), "", ""]
    pieces, columns, as_text, searched = [], [], set(), set()
    calls: list[str] = []
    position = 0
    for index, match in enumerate(matches):
        second_before, before, word, after, second_after = words[index : index + 5]
        replacement = match[0]
        if word in ("'", '"', "`"):
            raise UsageError("a quote is never closed")
        if word == "(":
            if before in ("all", "any", "some") and (second_before, before) != ("=", "any"):
                raise UsageError(NOT_PER_RECORD)
            calls.append(before)
        elif word == ")":
            if not calls:
                raise UsageError("it closes a bracket that it did not open")
            replacement = "" if calls.pop() == "now" else ")"
        if "now" in (word, before) and "(" in (word, after):
            replacement = f"timestamp '{now:%F %T.%f}'" if word == "now" else ""
        elif re.fullmatch("[0-9]{10,38}", word) and "*" in (before, after):
            replacement = f"cast({word} as hugeint)"  # even a length would wrap, times this
        elif re.fullmatch(r"[0-9]+\.[0-9]*", word) or (before == "." and word.isdigit()):
            replacement += "e0"  # a float: Polars would take 1.0 / 3 to only six places
        elif re.match(_NAME, word):
            is_syntax = (
                after == "("
                or (after.startswith("'") and word in ("date", "time", "timestamp", "interval"))
                or before in ("as", "::")
                or (second_before, before) == ("extract", "(")
                or second_before == "interval"
            )
            column = None
            if word in ("current_date", "current_timestamp"):
                replacement = (
                    f"date '{now:%F}'" if "date" in word else f"timestamp '{now:%F %T.%f}'"
                )
            elif word in _INTEGER_TYPES and before in ("as", "::"):
                replacement = "hugeint"  # arithmetic would wrap in a narrower one
            elif word in _GRAMMAR:
                column = find(word, False) if _stands_as_value(before, after) else None
            elif not is_syntax:
                column = find(_unquoted(match[0]), True)
            if column is not None:
                replacement = quoted(inert(column))
                columns.append(column)
                is_cast = after in ("as", "::") and second_after in _TEXT_TYPES
                if (
                    (is_cast and (after == "::" or before == "("))
                    or "||" in (before, after)
                    or calls[-1:] in (["concat"], ["concat_ws"])
                ):
                    as_text.add(column)
                if "any" in calls:
                    searched.add(column)
            elif word in _NOT_PER_RECORD:
                raise UsageError(NOT_PER_RECORD)
        pieces += [text[position : match.start()], replacement]
        position = match.end()
    if calls:
        raise UsageError("a bracket is never closed")
    return Sql("".join(pieces), columns, as_text, searched)


def ranks(text: str, column: str) -> bool:
    """Whether resolved SQL asks if the column comes before or after something."""
    name = re.escape(quoted(inert(column)))
    return bool(
        re.search(rf"{name}\s*(?:<(?!>)|>|(?i:(?:not\s+)?between))|(?<!<)[<>]=?\s*{name}", text)
    )


def ranks_against_quoted_number(text: str, column: str) -> bool:
    """Whether resolved SQL has the likes of `"a" > '10'`, which would put 9 after 10."""
    name, number = re.escape(quoted(inert(column))), r"'[-+]?[0-9]*\.?[0-9]+'"
    after = rf"{name}\s*(?:[<>]=?|(?i:(?:not\s+)?between))\s*{number}"
    return re.search(rf"{after}|{number}\s*[<>]=?\s*{name}", text) is not None


def _stands_as_value(before: str, after: str) -> bool:
    opens = before in _BEFORE_A_VALUE or re.fullmatch(r"[^\w'\")\]]*", before)
    closes = after in _GRAMMAR - {"null", "true", "false"} or re.fullmatch(r"[^\w'\"(]*", after)
    return bool(opens and closes)
