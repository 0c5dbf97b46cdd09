"""Numbers as people write them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import polars as pl

NO_NUMBER = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "\\N", "-", "#N/A")
_SPACE = "[ '\u2019\u00a0\u202f]"
_EXPONENT = "(?:[eE][+-]?[0-9]+)?"
UNITS = "$€£¥%"
# Wider than what can be read: a column in several currencies must fail, not rank as text.
NUMBER_LIKE = re.compile(
    rf"\(?[-+\u2212]?[$€£¥]? ?-?(?:(?:[0-9]{{1,3}}(?:(?:[.,]|{_SPACE})[0-9]{{3}})+"
    rf"|[0-9]{{1,2}}(?:,[0-9]{{2}})+,[0-9]{{3}}|[0-9]+)(?:[.,][0-9]*)?|[.,][0-9]+){_EXPONENT}"
    r" ?[%$€£¥]?[-)]?|[-+]?[iI]nf(?:inity)?"
)
INTEGER = re.compile(rf"[-+\u2212]?[0-9]+(?:{_SPACE}[0-9]{{3}})*")
CODE = r"^\s*(?:[-+]?0[0-9]|\+[0-9 ]{7,}$|[0-9]+E[0-9]+$)"  # 02134, a telephone, the part 12E3
_OCTET = "(?:1?[0-9]?[0-9]|2[0-4][0-9]|25[0-5])"
IP_ADDRESS = re.compile(rf"{_OCTET}(?:\.{_OCTET}){{3}}")


def either_way(marks: str) -> str:
    """A regex for the likes of 1,234: a thousand and more, or one and a bit?"""
    return rf"^[-+]?[1-9][0-9]{{0,2}}[{marks}][0-9]{{3}}$"


def _spelling(decimal: str) -> str:
    """A regex for the numbers written with this decimal mark."""
    mark, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    grouped = f"[1-9][0-9]{{0,2}}(?:(?:{group}|{_SPACE})[0-9]{{3}})+"
    lakhs = f"[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    return f"^[-+]?(?:(?:{grouped}|{lakhs}|[0-9]+)(?:{mark}[0-9]*)?|{mark}[0-9]+){_EXPONENT}$"


_WITH_POINT, _WITH_COMMA = re.compile(_spelling(".")), re.compile(_spelling(","))


def marks_needed(values: Iterable[str]) -> set[str]:
    """The decimal marks that some of the values can only be read with."""
    fits = {(bool(_WITH_POINT.match(value)), bool(_WITH_COMMA.match(value))) for value in values}
    return {mark for mark, only in ((".", (True, False)), (",", (False, True))) if only in fits}


def decimal_mark(values: Iterable[str]) -> str | None:
    """The mark that some of the values need, unless others need the other."""
    needed = marks_needed(values)
    return needed.pop() if len(needed) == 1 else None


def commonest_unit(numerals: Sequence[str]) -> str:
    """The currency or percent sign that most of them have, if any."""
    units = Counter(next((unit for unit in UNITS if unit in value), "") for value in numerals)
    return max(units, key=lambda unit: (units[unit], unit), default="")


def without_unit(text: pl.Series, unit: str) -> pl.Series:
    """An accountant's `($5)` is -5. Among percents, a bare 0.5 is unreadable."""
    cell = pl.col("cell").str.strip_chars()
    bare = cell.str.replace(rf" ?[{unit}] ?", "").str.replace(r"^\((.*)\)$", "-${1}")
    lacks_it = cell.str.contains("^[^%]*[1-9][^%]*$") & pl.lit(unit == "%")
    return (
        text.to_frame("cell").select(pl.when(lacks_it).then(cell + "?").otherwise(bare)).to_series()
    )


def plainly_spelled(text: pl.Series, decimal: str | None, doubtful: str) -> pl.Series:
    """Numbers with a point and no padding or grouping, and null for the words for missing.

    With no known `decimal` it is a point, unless both marks are `doubtful`: a value is then read
    the one way it can be. What is no number, or could be two, comes back unreadable.
    """
    cell = pl.col("cell")
    tidy = cell.str.strip_chars().str.replace("\u2212", "-", literal=True)
    frame = text.to_frame("cell").select(pl.when(~tidy.is_in(NO_NUMBER)).then(tidy))
    point = cell.str.contains(_WITH_POINT.pattern) & pl.lit(decimal != ",")
    comma = cell.str.contains(_WITH_COMMA.pattern) & pl.lit(
        decimal == "," or (decimal is None and "." in doubtful)
    )
    bare = cell.str.replace_all(_SPACE, "")
    plain = (
        pl.when(cell.str.contains(either_way(doubtful)) & pl.lit(decimal is None))
        .then(cell + "?")
        .when(point)
        .then(bare.str.replace_all(",", "", literal=True))
        .when(comma)
        .then(bare.str.replace_many([".", ","], ["", "."]))
        .otherwise(pl.when(cell.str.contains("^[-+]?[iI]nf")).then(cell).otherwise(cell + "?"))
    )
    return frame.select(plain).to_series()
