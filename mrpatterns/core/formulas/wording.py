"""The words of an option that stand around a formula, or in place of one."""

import re

from mrpatterns.core.formulas.tree import FormulaError, Node, Star

_NAME = r'"(?:[^"]|"")*"|`[^`]*`|[^\W\d][\w$]*'
_VALUES = {"null", "true", "false", "localtime", "localtimestamp"}
_JOINING = {"not", "is", "and", "or", "in", "like", "ilike", "between", "case", "isnull", "notnull"}


def tree_of(text: str) -> Node:
    """A lone name is the usual case, and is told apart without importing the parser."""
    name = text.strip()
    is_value = name.lower() in _VALUES or name.lower().startswith("current_")
    if re.fullmatch(_NAME, name) and not is_value:
        return Node("name", value=(_unquoted(name),))
    if re.fullmatch(r"[^\W\d][\w$]*(?:\.[\w$]+)+", name):
        return Node("name", value=tuple(name.split(".")))
    from mrpatterns.core.formulas.parsing import parse

    return parse(text)


def star_in(text: str) -> Star | None:
    """What `text` selects, if it is `*` or `object.*`, perhaps with exclude, replace or rename."""
    if text.strip() == "*":
        return Star(None, [], {}, {})
    if "*" not in text or split_alias(text)[1] is not None:
        return None
    from mrpatterns.core.formulas.parsing import parse_star

    try:
        return parse_star(text)
    except FormulaError as error:
        raise FormulaError(f"cannot use {text}: {error}") from None


def names_in(text: str) -> list[str]:
    """What might be column names, for recognising a header.

    >>> names_in("round(price) > 3 and kind = 'cash'")[1:], names_in("unit price desc")[1:]
    (['price', 'kind'], ['unit price'])
    """
    bare = split_direction(split_alias(text)[0])[0]
    if re.fullmatch(r"[\w .*]*", bare) and _JOINING.isdisjoint(bare.lower().split()):
        return [text, *(name.strip() for name in bare.split("*"))]
    try:
        return [text, *(".".join(n.value) for n in tree_of(bare).walk() if n.op == "name")]
    except (FormulaError, RecursionError):  # an odd name, or an error that is reported later
        return [text, bare]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name[0] in '"`' else name


def split_alias(text: str) -> tuple[str, str | None]:
    """
    >>> split_alias("price * qty as total"), split_alias("cast(a as int)")
    (('price * qty', 'total'), ('cast(a as int)', None))
    """
    match = re.fullmatch(rf"(.*\S)\s+as\s+({_NAME})\s*", text, re.IGNORECASE | re.DOTALL)
    return (match[1], _unquoted(match[2])) if match else (text, None)


def split_direction(text: str, descending: bool = False) -> tuple[str, bool]:
    """
    >>> split_direction("price * qty DESC"), split_direction("price")
    (('price * qty', True), ('price', False))
    """
    match = re.fullmatch(r"(.*\S)\s+(asc|desc)\s*", text, re.IGNORECASE | re.DOTALL)
    return (match[1], match[2].lower() == "desc") if match else (text, descending)
