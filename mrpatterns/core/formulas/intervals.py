"""Lengths of time, as people write them."""

import re

import polars as pl

from mrpatterns.core.formulas.tree import FormulaError
from mrpatterns.core.formulas.typed import DTYPES, Typed

DAY = 86_400_000_000  # microseconds
_UNITS = {
    **dict.fromkeys(("microsecond", "us"), (0, 1)),
    **dict.fromkeys(("millisecond", "ms"), (0, 1000)),
    **dict.fromkeys(("second", "sec", "s"), (0, 10**6)),
    **dict.fromkeys(("minute", "min", "m"), (0, 60 * 10**6)),
    **dict.fromkeys(("hour", "hr", "h"), (0, 3600 * 10**6)),
    **dict.fromkeys(("day", "d"), (0, DAY)),
    **dict.fromkeys(("week", "w"), (0, 7 * DAY)),
    **dict.fromkeys(("month", "mon", "mo"), (1, 0)),
    **dict.fromkeys(("quarter", "q"), (3, 0)),
    **dict.fromkeys(("year", "yr", "y"), (12, 0)),
    **{"decade": (120, 0), "century": (1200, 0), "centurie": (1200, 0), "millennium": (12000, 0)},
}


def unit_of(word: str) -> tuple[int, int]:
    """A unit of time, as months and microseconds."""
    if found := _UNITS.get(word.lower()) or _UNITS.get(word.lower().removesuffix("s")):
        return found
    raise FormulaError(
        f"{word!r} is no unit of time, such as second, hour, day, week, month or year"
    )


def from_words(text: str) -> Typed | None:
    """From `2 days 3 hours`, `1h30m` or `01:30:00`."""
    text = re.sub(
        r"(-?)(\d+):(\d\d)(?::([\d.]+))?",
        lambda m: "".join(
            f" {m[1]}{n or 0}{u}" for n, u in zip(m.groups()[1:], "hms", strict=True)
        ),
        text,
    )
    piece = r"\s*([-+]?\d+(?:\.\d+)?)\s*([a-zA-Z]+)[\s,]*"
    if not re.fullmatch(f"(?:{piece})+", text):
        return None
    pieces = [(float(count), unit_of(unit)) for count, unit in re.findall(piece, text)]
    months, micros = (sum(count * unit[place] for count, unit in pieces) for place in (0, 1))
    micros += (months - int(months)) * 30 * DAY
    if abs(micros) > 2**62 or abs(months) > 10**6:
        raise FormulaError("the interval is too long")
    return interval(int(months), round(micros))


def interval(months: int, micros: int) -> Typed:
    expr, count = pl.lit(micros, pl.Int64).cast(DTYPES["interval"]), pl.lit(months, pl.Int64)
    kind = "months" if months else "interval"
    return Typed(
        expr, kind, months=count if months else None, is_constant=True, value=(months, micros)
    )
