"""Which way a join's sides are to meet, and why."""

import math
from typing import NamedTuple

from mrpatterns.core.flow.explain import amount
from mrpatterns.core.flow.matching import fits_in_tasks
from mrpatterns.core.flow.steps import InputBlocks
from mrpatterns.core.records.records import Records
from mrpatterns.errors import UsageError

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


class Strategy(NamedTuple):
    name: str
    why: str
    thins: str | None = None  # the side that goes through a Bloom filter of the other's keys


def choose(asked: str, how: str, left: Records, right: Records) -> Strategy:
    """The strategy that was asked for, if it can do this join; for `auto`, the cheapest."""
    sizes = {"left": left.size or math.inf, "right": right.size or math.inf}
    larger = max(_THINNABLE.get(how, ()), key=sizes.__getitem__, default=None)
    size = "its size is not known" if right.size is None else f"it is {amount(right.size)}"
    needs_reducers = how in ("right", "full")

    if asked == "replicated" and needs_reducers:
        raise UsageError(
            f"the replicated strategy cannot do a {how} join: no mapper knows which right "
            "records the others matched. Use shuffle, or swap the sides"
        )
    if asked == "replicated" and (right.size or 0) > right.plan.memory // 4:
        raise UsageError(f"the right side will not fit in --memory ({size}); use another strategy")
    if asked == "bloom" and not larger:
        raise UsageError(f"the bloom strategy cannot do a {how} join, which drops no records")
    if asked != "auto":
        return Strategy(asked, "as asked", larger if asked == "bloom" else None)

    if fits_in_tasks(right) and not needs_reducers:
        return Strategy("replicated", f"the right side fits in every mapper: {size}")
    # Hashing every key pays only where it saves a shuffle between machines.
    is_lopsided = larger and _LOPSIDED * min(sizes.values()) < sizes[larger] < math.inf
    if is_lopsided and reducers(left, right) > 1:
        why = f"the {larger} side is over {_LOPSIDED} times the other's size"
        return Strategy("bloom", why, larger)
    if needs_reducers:
        return Strategy("shuffle", "only a reducer can tell that a right record is unmatched")
    return Strategy("shuffle", f"the right side may not fit in every mapper: {size}")


def is_computed(records: Records) -> bool:
    """Whether they are an earlier stage's result, rather than an input's own."""
    branches = records.read().branches
    return any(not isinstance(b.origin, InputBlocks) or len(b.maps) > 1 for b in branches)


def reducers(left: Records, right: Records) -> int:
    return left.plan.engine.reducers((left.size or 0) + (right.size or 0))
