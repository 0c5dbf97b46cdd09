"""Histograms: counting, with each value's bin as the key."""

import math
from collections.abc import Mapping
from functools import partial

import polars as pl

from mrpatterns import Flow, Keys, Pattern, Records, UsageError, Value, tally
from mrpatterns.count import count_rows
from mrpatterns.histogram.bins import Bins
from mrpatterns.measures import Max, Min
from mrpatterns.settings import group_by_setting, number_between, setting, value, whole_number
from mrpatterns.toolkit import default_number


class Histogram(Pattern):
    """How many values fall in each bin, from its `low` up to but not including its `high`.

    With --bins, the last bin includes the largest value, and all groups share the same bins. Empty
    bins between a group's values are listed, unless they would be over 10,000.
    """

    example = "sales.csv --value price --width 50"

    value: Value = setting(None, "the number to bin (default: the last numeric column)", value)
    bins: int | None = setting(
        None, "this many equal bins over the values' range (default: 10)", whole_number(1)
    )
    width: float | None = setting(
        None, "bins this wide, that start at its multiples", number_between(0, math.inf)
    )
    group_by: Value = group_by_setting("a histogram for each value of this")

    def flow(self, records: Records) -> Flow:
        if self.bins and self.width:
            raise UsageError("give either --bins or --width")
        groups = records.groups(self.group_by)
        number = (
            default_number(records)
            if self.value is None
            else records.number(records.named(self.value))
        )
        values = records.read(**groups, value=number).map(_finite)
        if self.width:
            bins = Bins.of_width(self.width)
        else:
            values = values.keep()  # so that the input is still read only once
            ends = values.aggregate(low=("value", Min()), high=("value", Max())).collect()
            bins = Bins.between(ends["low"].item(), ends["high"].item(), self.bins or 10)
        keys = Keys.named([*groups, "bin"])
        counts = values.step(
            groups,
            map=lambda batch: count_rows(
                keys, batch.with_columns(bin=bins.numbers(batch["value"]))
            ),
            combine=partial(keys.aggregate, count=pl.col("count").sum()),
            reduce=partial(bins.listed, groups),
            about="add up the counts, and list the empty bins too",
        )
        self.plan.afterwards(_left_out)
        counts = counts.sort(*groups.order, "low", "high", optional=True)
        return counts.as_table(groups.labels, groups.types, bars="count")


def _finite(batch: pl.DataFrame) -> pl.DataFrame:
    finite = batch.cast({"value": pl.Float64}).filter(pl.col("value").is_finite())
    tally("without a bin", batch.height - finite.height)
    return finite


def _left_out(counters: Mapping[str, int]) -> str | None:
    count = counters.get("without a bin")
    return f"{count} missing or infinite values are in no bin" if count else None
