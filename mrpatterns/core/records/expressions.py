"""A field that a formula computes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import polars as pl

from mrpatterns.core.formulas.tree import FORMULA, SKIPPABLE
from mrpatterns.core.records.block import ParsedBlock
from mrpatterns.core.records.fields import Field
from mrpatterns.formats.names import ROW

if TYPE_CHECKING:  # a job with no formula need not import the functions
    from mrpatterns.core.formulas.formula import Formula


@dataclass(frozen=True)
class Expression(Field):
    """A record for which the formula has no value is bad, and leaves the block."""

    formula: "Formula" = field(kw_only=True)
    text: str = ""  # as the user wrote it

    @property
    def needs(self) -> list[tuple[str, pl.DataType | None]]:
        return self.formula.needs

    def rules_out(self, extremes: Callable[[str], pl.Series | None]) -> bool:
        return self.formula.rules_out(extremes)

    def __call__(self, block: ParsedBlock) -> pl.Series:
        values, faults = self.formula.evaluate(
            lambda column: block.cells[column.name], block.cells.height, block.parsed
        )
        if faults is None:
            return values
        bad = pl.DataFrame({"row": block.cells[ROW], "fault": faults}).drop_nulls()
        fatal = bad.remove(pl.col("fault").str.starts_with(SKIPPABLE))
        shown = fatal if fatal.height else bad
        causes = ((row, fault[1:].replace(FORMULA, self.text)) for row, fault in shown.iter_rows())
        block.reject_each(shown.height, causes, skippable=not fatal.height)
        block.keep(faults.is_null())
        return values.filter(faults.is_null())
