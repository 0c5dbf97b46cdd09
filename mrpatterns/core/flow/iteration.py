"""Rounds until nothing changes. Counters tell when that is, so that asking costs no job."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from mrpatterns.core.flow.report import OURS, tally
from mrpatterns.errors import UsageError
from mrpatterns.formats.types.columns import as_text

if TYPE_CHECKING:
    from mrpatterns.core.flow.flow import Flow

_COUNTERS = ("round rows", "round digest 0", "round digest 1", "round digest 2")


def iterate(
    state: "Flow", round: Callable[["Flow"], "Flow"], at_most: int | None, while_any: pl.Expr | None
) -> "Flow":
    plan, before = state.plan, None
    watch = _digest if while_any is None else partial(_count, while_any)
    for number in itertools.count(1) if at_most is None else range(1, at_most + 1):
        result = round(state)
        if not isinstance(result, type(state)):
            raise UsageError(f"iterate: a round must return a flow, not {result!r:.80}")
        state = result.map(watch, "note whether another round is needed").keep()
        after = [plan.engine.report.counters.pop((OURS, name), 0) for name in _COUNTERS]
        if plan.explaining:  # a sample may never settle, and three rounds show what repeats
            if number == 3:
                return state
        elif (after == before) if while_any is None else not after[0]:
            return state
        before = after
    if not plan.explaining:
        plan.say(f"stopped at the limit of {at_most} round{'s' * (at_most != 1)}")
    return state


def _count(condition: pl.Expr, rows: pl.DataFrame) -> pl.DataFrame:
    tally(_COUNTERS[0], rows.filter(condition).height)
    return rows


def _digest(rows: pl.DataFrame) -> pl.DataFrame:
    """Sums of hashes are the same in any order. 21 bits each keep them within Hadoop's counters."""
    if rows.height:
        # As text, since a column's dtype may depend on which other rows share its batch.
        hashes = pl.DataFrame([as_text(rows[name]) for name in sorted(rows.columns)]).hash_rows()
        tally(_COUNTERS[0], rows.height)
        for place, name in enumerate(_COUNTERS[1:]):
            tally(name, int((hashes // (1 << 21 * place) % (1 << 21)).sum()))
    return rows
