r"""From grep -E's regular expressions to Polars', which are Rust's.

What grep gives no meaning keeps Rust's: \d, \t, \x{e9}, \p{Greek}, (?:...) and (?i).
"""

import re

import polars as pl

from mrpatterns import UsageError

# As glibc has them in a UTF-8 locale. Rust's own [[:alpha:]] and the rest are ASCII only.
_ALNUM = r"\p{Alphabetic}\p{Nd}"
_SPACE = r"[\s--[\x{85}\x{a0}\x{2007}\x{202f}]]"
_CONTROL = r"\p{Cc}\p{Zl}\p{Zp}"
_CLASSES = {
    "alpha": f"[{_ALNUM}--0-9]",
    "upper": r"\p{Uppercase}\p{Lt}",
    "lower": r"\p{Lowercase}\x{1c5}\x{1c8}\x{1cb}\x{1f2}",
    "digit": "0-9",
    "xdigit": "0-9A-Fa-f",
    "alnum": _ALNUM,
    "space": _SPACE,
    "blank": r"\t[\p{Zs}--[\x{a0}\x{2007}\x{202f}]]",
    "punct": rf"[^{_ALNUM}{_SPACE}{_CONTROL}\p{{Cn}}]",
    "cntrl": _CONTROL,
    "print": rf"[^{_CONTROL}\p{{Cn}}]",
    "graph": rf"[^{_SPACE}{_CONTROL}\p{{Cn}}]",
}
_RESPELLED = {
    r"\w": f"[_{_ALNUM}]",
    r"\W": f"[^_{_ALNUM}]",
    r"\s": _SPACE,
    r"\S": f"[^{_SPACE}]",
    r"\`": "^",
    r"\'": "$",
    **{mark: "\\" + mark for mark in "{}]"},
}
_TOKEN = re.compile(
    r"(?P<bracket>\[\^?\]?(?:\[:\w*:\]|[^]])*\])|\\[pP]\{[^}]*\}|\\x\{\w*\}|\\.|\(\?[a-zA-Z-]*[:)]"
    r"|(?P<repeat>[*+?]|\{\d+\}|\{\d*,\d*\})|.",
    re.DOTALL,
)
_REFUSED = {
    r"\(\?<?[=!]": "look-ahead and look-behind are not supported",
    r"\\[1-9]|\\k<|\(\?P=": "back-references are not supported",
}


def _literal(character: str) -> str:
    return character if character.isalnum() else f"\\x{{{ord(character):x}}}"


def _bracket(text: str) -> str:
    """Inside brackets, POSIX has no escapes and no set operators."""
    negated, body = re.fullmatch(r"\[(\^?)(.*)\]", text, re.DOTALL).groups()  # type: ignore[union-attr]
    if re.fullmatch(r":\w+:", body):
        raise UsageError(f"a character class goes inside brackets: [{text}]")
    if re.search(r"\[[.=].+[.=]$", body):
        raise UsageError("collating symbols and equivalence classes are not supported")
    if re.search(r"(?<!\\)\\[a-zA-Z]", body):
        raise UsageError(
            r"to grep, a backslash in brackets is only itself; write [[:alnum:]_] for [\w], "
            r"[0-9] for [\d], or \\ for a backslash"
        )
    items = []
    for name, low, high, single in re.findall(r"\[:(\w*):\]|(.)-(.)|(.)", body, re.DOTALL):
        if not (low or single) and name not in _CLASSES:
            raise UsageError(f"there is no class [:{name}:]")
        items.append(_CLASSES[name] if name else "-".join(map(_literal, single or low + high)))
    return f"[{negated}{''.join(items)}]"


def translate(pattern: str) -> str:
    r"""
    >>> translate("a{,2}[&&b]{")
    'a{0,2}[\\x{26}\\x{26}b]\\{'
    """
    pieces: list[str] = []
    repeated = False
    for token in _TOKEN.finditer(pattern):
        for shape, reason in _REFUSED.items():
            if re.match(shape, pattern[token.start() :]):
                raise UsageError(reason)
        text = token[0]
        if token["bracket"]:
            text = _bracket(text)
        elif token["repeat"]:
            text = re.sub(r"^\{,", "{0,", text)
            if repeated and text == "?":
                text = "{0,1}"  # to grep, a+? is (a+)?, not a lazy a+
        pieces.append(_RESPELLED.get(text, text))
        repeated = bool(token["repeat"])
    return "".join(pieces)


def any_of(patterns: list[str], fixed: bool, ignore_case: bool) -> str:
    """One regex for all the patterns. As in grep, a newline separates two."""
    regexes = []
    for pattern in (line for lines in patterns for line in lines.split("\n")):
        try:
            regexes.append("".join(map(_literal, pattern)) if fixed else translate(pattern))
            for regex in (regexes[-1], f"(?:{regexes[-1]})"):  # alone, and as it will be used
                pl.Series([""]).str.contains(regex)
        except (UsageError, pl.exceptions.PolarsError) as error:
            reason = re.search(r"^error: (.*)|$(?!\n)", str(error), re.MULTILINE)
            raise UsageError(
                f"cannot search for {pattern}: {(reason and reason[1]) or error}"
            ) from None
    return ("(?i)" if ignore_case else "") + "|".join(f"(?:{regex})" for regex in regexes)
