"""Guesses from the sample that no parser would notice to be wrong. Every batch checks them.

Where later cells would have changed the guess, had they come first, the job stops and names --type.
"""

from dataclasses import dataclass

import polars as pl

from mrpatterns.errors import excerpt
from mrpatterns.formats.types import clocks
from mrpatterns.formats.types.kinds import commonest_kind, kind_of

FEW = 300  # distinct values; a sample with more is not outvoted by one batch


@dataclass(frozen=True)
class Claim:
    """`examples` are the sample's distinct cells, or as many as tell."""

    column: str
    examples: tuple[str, ...] = ()

    def broken_by(self, cells: pl.Series) -> pl.Series | None:
        """Which of these cells contradict it; None if none do."""
        raise NotImplementedError

    def doubt(self, text: str) -> str | None:
        """What to tell the user, if `text` is such a cell."""
        raise NotImplementedError


class IsText(Claim):
    """That a column to be ranked holds words, and not numbers, dates or times below a few words."""

    def broken_by(self, cells: pl.Series) -> pl.Series | None:
        distinct = cells.unique()
        new = distinct.filter(distinct.str.contains("[0-9]") & ~distinct.is_in(self.examples))
        words = distinct.filter(~distinct.is_in(new.implode())).drop_nulls()
        if len(new) < len(words):
            return None
        values = sorted({*self.examples, *words, *new.head(2 * FEW)})
        if new.is_empty() or (
            commonest_kind(values) == "text" and not clocks.digits(pl.Series(values))
        ):
            return None
        return cells.is_in([cell for cell in new.head(2 * FEW) if self.doubt(cell)]).fill_null(
            False
        )

    def doubt(self, text: str) -> str | None:
        kind = kind_of(text)
        if kind == "text" and not clocks.digits(pl.Series([text])):
            return None
        other = (
            "or leave out those first values with --null"
            if kind == "text"
            else f"or --type '{self.column}={kind}'"
        )
        return (
            f"{self.column} is text in its first records, but later mostly like "
            f"{excerpt(text, 60)!r}; say which with --type '{self.column}=text', {other}"
        )


class ClocksAgree(Claim):
    """That times with no date all have the same parts, or else show which they have."""

    def broken_by(self, cells: pl.Series) -> pl.Series | None:
        colons = cells.str.count_matches(":", literal=True)
        is_odd = (colons != self.examples[0].count(":")) & (colons > 0)
        if not is_odd.any() or not clocks.is_mixed(pl.concat([pl.Series(self.examples), cells])):
            return None
        return is_odd.fill_null(False)

    def doubt(self, text: str) -> str | None:
        return clocks.mixed_message(self.column)


class HasNoCodes(Claim):
    """That a column which a hook gets as numbers has no code, whose zeros that would lose."""

    def broken_by(self, cells: pl.Series) -> pl.Series | None:
        if not cells.str.starts_with("0").any():
            return None
        return cells.str.contains("^0[0-9]{2,}$").fill_null(False)

    def doubt(self, text: str) -> str | None:
        if not (text.isdigit() and text.startswith("0")):
            return None
        return (
            f"{self.column} holds numbers in its first records, but {text} is a code; "
            f"say which with --type '{self.column}=text' or --type '{self.column}=number'"
        )
