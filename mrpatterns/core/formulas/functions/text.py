"""Text. Positions count characters, from 1."""

import hashlib
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import polars as pl

from mrpatterns.core.formulas.conversions import cast, plain
from mrpatterns.core.formulas.table import function
from mrpatterns.core.formulas.tree import FormulaError
from mrpatterns.core.formulas.typed import Typed, for_each_row, made

_SPACES = " \xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
# As in DuckDB, these classes are of ASCII alone.
_ASCII = {
    "w": "[[:word:]]",
    "W": "[[:^word:]]",
    "d": "[0-9]",
    "D": "[^0-9]",
    "s": r"[\t\n\f\r ]",
    "S": r"[^\t\n\f\r ]",
    "b": r"(?-u:\b)",
}
_LONGEST = 16 << 20


def _each(function: Callable[..., Any], *values: pl.Expr) -> pl.Expr:
    """Text from a Python function; missing where any of `values` is, or where it raises."""

    def one(row: tuple[Any, ...]) -> Any:
        try:
            return None if None in row else function(*row)
        except (ValueError, TypeError, LookupError, OverflowError):
            return None

    def all_rows(rows: pl.Series) -> pl.Series:
        return pl.Series(map(one, rows.struct.unnest().iter_rows()), dtype=pl.String)

    fields = pl.struct(value.alias(str(place)) for place, value in enumerate(values))
    return fields.map_batches(all_rows, pl.String, is_elementwise=True)


@function(
    "concat", "x, others...", "joined, leaving out missing ones. `a || b` is missing if either is"
)
def _concat(*values: Typed) -> Typed:
    texts = [cast(x, "text") for x in values]
    return made(pl.concat_str((x.expr for x in texts), ignore_nulls=True), "text", *texts)


@function("concat_ws", "separator: text, x, others...", "the same, with a separator between")
def _concat_ws(separator: Typed, *values: Typed) -> Typed:
    texts = [cast(x, "text") for x in values]
    each = pl.concat_str((separator.expr + x.expr for x in texts), ignore_nulls=True)
    whole = each if each.meta.root_names() else for_each_row(each, separator.expr)
    return made(whole.str.strip_prefix(separator.expr), "text", separator, *texts)


# Each letter has one other case, whatever stands around it.
function("lower, lcase", "s: text -> text", "in lower case")(
    lambda s: s.str.replace_many(["Σ", "İ"], ["σ", "i"]).str.to_lowercase()
)
function("upper, ucase", "s: text -> text", "in upper case")(
    lambda s: s.str.replace_all("ß", "ẞ", literal=True).str.to_uppercase()
)
function("initcap", "s: text -> text", "with a capital for each word")(
    lambda s: s.str.to_titlecase()
)
function("octet_length, strlen", "s: text -> integer", "its bytes in UTF-8")(
    lambda s: s.str.len_bytes()
)
function("bit_length", "s: text -> integer", "eight times that")(
    lambda s: s.str.len_bytes().cast(pl.Int64) * 8
)
function("reverse", "s: text -> text", "backwards")(
    lambda s: s.str.extract_all(r"(?s)\r\n|.\p{M}*").list.reverse().list.join("")
)


def _trimmed(how: str, s: pl.Expr, characters: pl.Expr | None = None) -> pl.Expr:
    if characters is None:
        return _trimmed(how, s, pl.lit(_SPACES))
    return pl.when(characters.is_not_null()).then(getattr(s.str, how)(characters))


for _name, _how, _about in (
    ("trim", "strip_chars", "without spaces, or those characters, at its ends"),
    ("ltrim", "strip_chars_start", "the same, at its start"),
    ("rtrim", "strip_chars_end", "the same, at its end"),
):
    function(_name, "s: text, characters?: text -> text", _about)(partial(_trimmed, _how))
function("left", "s: text, n: count -> text", "the first `n` characters, or all but the last `-n`")(
    lambda s, n: between(s, pl.lit(0), pl.when(n < 0).then(_length(s) + n).otherwise(n))
)
function("right", "s: text, n: count -> text", "the last `n`, or all but the first `-n`")(
    lambda s, n: between(s, pl.when(n < 0).then(-n).otherwise(_length(s) - n), _length(s))
)
function("starts_with, prefix", "s: text, start: text -> boolean", "whether it does")(
    lambda s, part: s.str.starts_with(part)
)
function("ends_with, suffix", "s: text, end: text -> boolean", "whether it does")(
    lambda s, part: s.str.ends_with(part)
)
function("chr", "code: count -> text", "the character with that code point", python=True)(
    lambda code: _each(lambda n: chr(n).encode().decode(), code)
)
function(
    "ascii, unicode", "s: text -> integer", "the code point of its first character", python=True
)(lambda s: _each(lambda text: str(ord(text[:1] or "\0")), s.str.head(1)))
function("md5", "s: text -> text", "its MD5, in hexadecimal", python=True)(
    partial(_each, lambda text: hashlib.md5(text.encode()).hexdigest())
)
function("sha256", "s: text -> text", "its SHA-256, in hexadecimal", python=True)(
    partial(_each, lambda text: hashlib.sha256(text.encode()).hexdigest())
)


@function(
    "normalize, nfc_normalize",
    "s: text, form?: quoted -> text",
    "in Unicode's NFC, or in NFD, NFKC or NFKD",
)
def _normalize(s: pl.Expr, form: str = "NFC") -> pl.Expr:
    if form.upper() not in ("NFC", "NFD", "NFKC", "NFKD"):
        raise FormulaError("the forms are NFC, NFD, NFKC and NFKD")
    return s.str.normalize(form.upper())  # type: ignore[arg-type]


def _length(s: pl.Expr) -> pl.Expr:
    return s.str.len_chars().cast(pl.Int64)


def between(s: pl.Expr, start: pl.Expr, stop: pl.Expr) -> pl.Expr:
    """The characters from `start` up to `stop`, counting from 0."""
    start = start.clip(0)
    return pl.when((stop - start).is_not_null()).then(
        s.str.slice(start, (stop - start).clip(0).fill_null(0))
    )


@function(
    "substr, substring",
    "s: text, start: count, length?: count -> text",
    "a part of it; a negative `start` counts from the end",
)
def _substr(s: pl.Expr, start: pl.Expr, length: pl.Expr | None = None) -> pl.Expr:
    first = pl.when(start < 0).then(_length(s) + start).otherwise(start - 1)
    if length is None:
        return between(s, first, pl.lit(2**31))
    return between(s, first + length.clip(upper_bound=0), first + length.clip(0))


@function(
    "strpos, instr, position",
    "s: text, part: text -> integer",
    "where `part` first is, or 0; also written `position(part in s)`",
)
def _strpos(s: pl.Expr, part: pl.Expr) -> pl.Expr:
    before = s.str.splitn(part, 2).struct.field("field_0")
    found = pl.when(part == "").then(1).otherwise(_length(before) + 1)
    return s.str.contains(part, literal=True).cast(pl.Int64) * found


@function("replace", "s: text, old: text, new: text -> text", "with every `old` replaced")
def _replace(s: pl.Expr, old: pl.Expr, new: pl.Expr) -> pl.Expr:
    replaced = pl.when(old == "").then(s).otherwise(s.str.split(old).list.join(new))
    return pl.when(new.is_not_null()).then(replaced)


@function(
    "split_part",
    "s: text, separator: text, n: count -> text",
    "the `n`th piece, or `''`; a negative `n` counts from the end",
)
def _split_part(s: pl.Expr, separator: pl.Expr, n: pl.Expr) -> pl.Expr:
    pieces = s.str.split(separator)
    piece = pieces.list.get(pl.when(n > 0).then(n - 1).otherwise(n), null_on_oob=True)
    return pl.when(pieces.is_not_null() & n.is_not_null()).then(
        pl.when(n != 0).then(piece).fill_null("")
    )


def _lengthened(count: Typed, made_of: Callable[[pl.Expr], pl.Expr], *sources: Typed) -> Typed:
    text = made(made_of(count.expr.clip(0, _LONGEST)), "text", count, *sources)
    return text.failing(count.expr > _LONGEST, "makes text that is longer than 16 MB")


def _repeated(s: pl.Expr, times: pl.Expr) -> pl.Expr:
    whole = s if s.meta.root_names() else for_each_row(s, times)
    return pl.when(s.is_not_null()).then(whole.repeat_by(times).list.join(""))


function("repeat", "s: text, n: count", "`n` times over")(
    lambda s, n: _lengthened(n, partial(_repeated, s.expr), s)
)


def _padded(is_left: bool, s: Typed, width: Typed, fill: Typed | None = None) -> Typed:
    filler = pl.lit(" ") if fill is None else fill.expr

    def padded(size: pl.Expr) -> pl.Expr:
        lacking = (size - _length(s.expr)).clip(0)
        padding = _repeated(filler, lacking).str.slice(0, lacking)
        kept = between(
            s.expr if s.expr.meta.root_names() else for_each_row(s.expr, size), pl.lit(0), size
        )
        return padding + kept if is_left else kept + padding

    return _lengthened(width, padded, s, *[fill] if fill else ())


function(
    "lpad", "s: text, width: count, fill?: text", "padded at its start, or cut, to that width"
)(partial(_padded, True))
function("rpad", "s: text, width: count, fill?: text", "the same, padded at its end")(
    partial(_padded, False)
)


def _formatted(how: Callable[..., str], template: Typed, *values: Typed) -> Typed:
    as_they_are = ("integer", "fixed", "double")
    args = [plain(x) if x.kind in as_they_are else cast(x, "text") for x in values]
    exprs = [template.expr, *(x.expr for x in args)]
    text = made(_each(how, *exprs), "text", template, *args)
    for x in args:
        text = text.chosen(x)
    is_lost = text.expr.is_null() & pl.all_horizontal(each.is_not_null() for each in exprs)
    return text.failing(is_lost, "has a template that does not fit its values")


def _format(template: str, *values: Any) -> str:
    if re.search(r"\{[^{}:]*[.\[!]", template):  # Python would look into the value
        raise ValueError
    return template.format(*values)


function(
    "format", "template: text, values...", "the values put in, as in `'{:.2f} of {}'`", python=True
)(partial(_formatted, _format))
function("printf", "template: text, values...", "the same, as in `'%.2f of %s'`", python=True)(
    partial(_formatted, lambda template, *values: template % values)
)


def _like(flags: str, s: pl.Expr, pattern: pl.Expr, escape: str = "") -> pl.Expr:
    def as_regex(text: str) -> str:
        pieces = re.findall(f"(?s){re.escape(escape)}.|." if escape else "(?s).", text)
        regex = "".join(
            {"%": ".*", "_": "."}.get(piece) or pl.escape_regex(piece[-1]) for piece in pieces
        )
        return f"(?s{flags})" + f"^{regex}$".removeprefix("^.*")

    if pattern.meta.root_names():
        return s.str.contains(_each(as_regex, pattern))
    text = pl.select(pattern).item()
    return s.str.contains(pl.lit(None, pl.String) if text is None else as_regex(text))


function("like", "s: text, pattern: text, escape?: quoted -> boolean")(partial(_like, ""))
function("ilike", "s: text, pattern: text, escape?: quoted -> boolean")(partial(_like, "i"))


def regex(pattern: str, options: str = "") -> str:
    if unknown := set(options) - set("cimnpsgl"):
        raise FormulaError(f"there is no option {unknown.pop()!r}; the usual ones are i, s and g")
    spelled = re.sub(r"\\(.)", lambda match: _ASCII.get(match[1], match[0]), pattern)
    flags = "".join(f"(?{flag})" for flag in "is" if flag in options)
    return flags + (pl.escape_regex(pattern) if "l" in options else spelled)


def _matches(whole: bool, s: Typed, pattern: Typed, options: str = "") -> Typed:
    def spelled(text: str) -> str:
        return f"^(?:{regex(text, options)})$" if whole else regex(text, options)

    if pattern.is_constant and pattern.value is not None:
        return made(s.expr.str.contains(spelled(pattern.value)), "boolean", s)
    text = s.expr if s.expr.meta.root_names() else for_each_row(s.expr, pattern.expr)
    found = made(
        text.str.contains(_each(spelled, pattern.expr), strict=False), "boolean", s, pattern
    )
    return found.failing(
        found.expr.is_null() & (s.expr + pattern.expr).is_not_null(),
        "meets a broken regular expression",
    )


function(
    "regexp_matches, regexp_like",
    "s: text, regex: text, options?: quoted",
    "whether it matches anywhere, also written `s ~ regex`. Options: `i` for any case",
)(partial(_matches, False))
function(
    "regexp_full_match", "s: text, regex: text, options?: quoted", "whether all of it matches"
)(partial(_matches, True))


@function(
    "regexp_extract, regexp_substr",
    "s: text, regex: quoted, group?: whole, options?: quoted -> text",
    "the first match, or a group of it; `''` if there is none",
)
def _regexp_extract(s: pl.Expr, pattern: str, group: int = 0, options: str = "") -> pl.Expr:
    return pl.when(s.is_not_null()).then(
        s.str.extract(regex(pattern, options), group).fill_null("")
    )


@function(
    "regexp_replace",
    "s: text, regex: quoted, new: quoted, options?: quoted -> text",
    "with the first match replaced, or with option `g` all. `\\1` is a group",
)
def _regexp_replace(s: pl.Expr, pattern: str, new: str, options: str = "") -> pl.Expr:
    spelled = re.sub(
        r"\\(\d)|\\\\|\$", lambda m: f"${{{m[1]}}}" if m[1] else {"$": "$$"}.get(m[0], "\\"), new
    )
    # The group keeps Polars from taking a plain word, and so its replacement, literally.
    replace = s.str.replace_all if "g" in options else s.str.replace
    return replace(f"(?:{regex(pattern, options)})", spelled)
