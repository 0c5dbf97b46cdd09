"""--rejects: the skipped records, gathered on disk and written as a data set."""

from typing import Any

import polars as pl

from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.flow.report import Reject
from mrpatterns.core.flow.steps import Branch
from mrpatterns.core.job.plan import Plan
from mrpatterns.formats.jsonl import JsonLines
from mrpatterns.formats.output.writing import Output
from mrpatterns.runners.shuffle.pile import Pile, Workspace

_COLUMNS = ["file", "line", "cause", "record"]
_GIVEN = dict.fromkeys(Reject._fields, pl.String) | {"line": pl.Int64}
_SAME = ["input", "file", "cause", "record"]


class Rejects:
    """An input may be read several times, and each of its bad records is still kept once."""

    def __init__(self, workspace: Workspace) -> None:
        self._pile = Pile(workspace, on_disk=True)
        self.add(0, [])

    def add(self, number: int, rejects: list[Any]) -> None:
        """Some of the records that the pass with this number skipped."""
        rows = pl.DataFrame(rejects, _GIVEN, orient="row")
        reading = pl.col("reading")
        self._pile.add(
            rows.with_columns(input=reading.str.extract(r"(\d+)"), reading=reading + f" {number}")
        )

    def save(self, plan: Plan, folder: str) -> None:
        rows = plan.constant(pl.DataFrame())
        rows = Flow(plan, (Branch(self._pile),), rows.form).step(_SAME, reduce=_of_one_reading)
        in_order = rows.sort(*_COLUMNS).select(*_COLUMNS)
        kept = plan.here.keep(in_order.branches)
        plan.engine.save([Branch(kept)], Output(JsonLines()), folder)


def _of_one_reading(rows: pl.DataFrame) -> pl.DataFrame:
    """Equal records come from the reading that met the most of them."""
    counted = rows.with_columns(copies=pl.len().over(*_SAME, "reading"))
    return counted.filter(
        pl.col("reading") == pl.col("reading").sort_by("copies", "reading").last().over(_SAME)
    )
