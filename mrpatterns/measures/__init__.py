"""The aggregators behind `stats`, for use in any flow's `aggregate` too."""

import re
from typing import Any, NamedTuple

from mrpatterns import Aggregator
from mrpatterns.measures.lists import Listed
from mrpatterns.measures.moments import (
    ArgBest,
    Count,
    Covariance,
    Max,
    Mean,
    Min,
    Missing,
    Sum,
    Variance,
)
from mrpatterns.measures.percentiles import Percentile
from mrpatterns.measures.sketches import ApproximateDistinct, ApproximatePercentile
from mrpatterns.toolkit import OfDistinct

__all__ = [
    "NAMES",
    "ApproximateDistinct",
    "ApproximatePercentile",
    "ArgBest",
    "Count",
    "Covariance",
    "Listed",
    "Max",
    "Mean",
    "Measure",
    "Min",
    "Missing",
    "Percentile",
    "Sum",
    "Variance",
    "measure",
]  # fmt: skip


class Measure(NamedTuple):
    name: str
    aggregator: Aggregator
    estimate: Aggregator | None = None  # for --approx


_BY_NAME = {
    "count": Count(),
    "missing": Missing(),
    "sum": Sum(),
    "min": Min(),
    "max": Max(),
    "mean": Mean(),
    "variance": Variance(),
    "stddev": Variance(root=True),
    "pvariance": Variance(sample=False),
    "pstddev": Variance(sample=False, root=True),
}
NAMES = ", ".join([*_BY_NAME, "median", "pNN", "distinct"])


def measure(given: Any) -> Measure:
    """From one of the `NAMES`, an aggregator, or a pair of a new name and either of those."""
    if isinstance(given, Measure):
        return given
    if isinstance(given, tuple):
        return measure(given[1])._replace(name=given[0])
    if isinstance(given, Aggregator):
        return Measure(given.name, given)
    if given in _BY_NAME:
        return Measure(given, _BY_NAME[given])
    if given == "distinct":
        return Measure(given, OfDistinct(Count()), ApproximateDistinct())
    if match := re.fullmatch(r"p(100|\d\d?(?:\.\d+)?)|median", str(given)):
        percent = float(match[1] or 50)
        return Measure(given, Percentile(percent), ApproximatePercentile(percent))
    raise ValueError(f"{given!r} is not one of {NAMES}")
