"""Which way a join's sides are to meet, and why."""

import math
from typing import NamedTuple

from mrpatterns import Records, UsageError
from mrpatterns.toolkit import Plan, amount

HOWS = ("inner", "left", "right", "full", "semi", "anti", "cross")
STRATEGIES = ("auto", "shuffle", "replicated", "bloom")
# The sides that a Bloom filter may thin: those whose unmatched records are not in the result.
_THINNABLE = {
    "inner": ("left", "right"),
    "semi": ("left", "right"),
    "left": ("right",),
    "anti": ("right",),
    "right": ("left",),
}
_LOPSIDED = 20
AS_ASKED = "as asked"


class Strategy(NamedTuple):
    """One of `STRATEGIES`, and the reason for --explain."""

    name: str
    why: str = ""
    reducers: int = 1  # if there is a shuffle
    thins: str | None = None  # the side that goes through a Bloom filter of the other's keys


def choose(plan: Plan, asked: str, how: str, left: Records, right: Records) -> Strategy:
    """The strategy that was asked for, if it can do this join; for `auto`, the cheapest."""
    sizes = {"left": left.size or math.inf, "right": right.size or math.inf}
    larger = max(_THINNABLE.get(how, ()), key=sizes.__getitem__, default=None)
    size = "its size is not known" if right.size is None else f"it is {amount(right.size)}"
    reducers = plan.reducers((left.size or 0) + (right.size or 0))
    needs_reducers = how in ("right", "full")

    if asked == "replicated" and needs_reducers:
        raise UsageError(
            f"the replicated strategy cannot do a {how} join: no mapper knows which right "
            "records the others matched. Use shuffle, or swap the sides"
        )
    if asked == "replicated" and (right.size or 0) > plan.memory // 4:
        raise UsageError(f"the right side will not fit in --memory ({size}); use another strategy")
    if asked == "bloom" and not larger:
        raise UsageError(f"the bloom strategy cannot do a {how} join, which drops no records")
    if asked != "auto":
        return Strategy(asked, AS_ASKED, reducers, larger if asked == "bloom" else None)

    if fits_in_tasks(plan, right) and not needs_reducers:
        return Strategy("replicated", f"the right side fits in every mapper: {size}", reducers)
    # Hashing every key pays only where it saves a shuffle between machines.
    is_lopsided = larger and _LOPSIDED * min(sizes.values()) < sizes[larger] < math.inf
    if is_lopsided and reducers > 1:
        why = f"the {larger} side is over {_LOPSIDED} times the other's size"
        return Strategy("bloom", why, reducers, larger)
    if needs_reducers:
        return Strategy(
            "shuffle", "only a reducer can tell that a right record is unmatched", reducers
        )
    return Strategy("shuffle", f"the right side may not fit in every mapper: {size}", reducers)


def fits_in_tasks(plan: Plan, records: Records) -> bool:
    """Whether an input is small enough for every mapper to hold all of it."""
    return records.size is not None and records.size <= min(plan.memory // 16, 64 << 20)
