"""What a cell looks like."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from mrpatterns.formats.types import dates, numbers

Kind = Literal["text", "number", "date", "boolean", "nested"]


def kind_of(cell: str) -> Kind | None:
    """What one cell looks like; None if it may stand for a missing value.

    >>> [kind_of(cell) for cell in ("1,5", "2020-03-04", "NA", "Oslo")]
    ['number', 'date', None, 'text']
    """
    cell = cell.strip()
    if cell in numbers.NO_NUMBER:
        return None
    if len(cell) > 64 or numbers.IP_ADDRESS.fullmatch(cell):
        return "text"
    if numbers.NUMBER_LIKE.fullmatch(cell):
        return "number"
    return "date" if dates.format_of(cell) else "text"


def commonest_kind(cells: Sequence[str]) -> Kind | None:
    """Half the values are enough, so that a few bad numbers are reported, not ranked as text."""
    kinds = Counter(filter(None, map(kind_of, cells)))
    typed: tuple[Kind, ...] = ("number", "date")
    for kind in typed:
        if kinds[kind] and 2 * kinds[kind] >= kinds.total():
            return kind
    return "text" if kinds else None
