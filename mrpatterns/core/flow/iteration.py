"""Telling when rounds may stop. Counters tell it, so that asking costs no job."""

import polars as pl

from mrpatterns.core.flow.hashing import row_hashes
from mrpatterns.core.flow.report import OURS, Report, tally

_COUNTERS = ("round rows", "round digest 0", "round digest 1", "round digest 2")


def watch(condition: pl.Expr | None, rows: pl.DataFrame) -> pl.DataFrame:
    """A map that counts the rows that meet `condition` or, with none, adds up all rows' hashes."""
    tally(_COUNTERS[0], (rows if condition is None else rows.filter(condition)).height)
    if condition is None and rows.height:
        hashes = row_hashes(rows)
        for place, name in enumerate(_COUNTERS[1:]):  # 21 bits each fit Hadoop's counters
            tally(name, int((hashes // (1 << 21 * place) % (1 << 21)).sum()))
    return rows


def watched(report: Report) -> list[int]:
    """What `watch` has counted since the last call."""
    return [report.counters.pop((OURS, name), 0) for name in _COUNTERS]
