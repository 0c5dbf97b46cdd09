"""The names for writing a pattern. `mrpatterns` itself has each, and imports this on first use."""

from mrpatterns.core.flow.aggregators import Aggregator, RecordAggregator, Then
from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.flow.keys import Keys, Order
from mrpatterns.core.flow.report import tally
from mrpatterns.core.flow.scan_columns import (
    at_end,
    key_sum,
    latest,
    nearby,
    previous,
    running_max,
    running_min,
    running_sum,
)
from mrpatterns.core.flow.steps import Rows
from mrpatterns.core.job.pattern import Pattern, Stage
from mrpatterns.core.job.pipeline import Pipeline
from mrpatterns.core.records.records import Records
from mrpatterns.errors import DataError, HookError, PatternError, UsageError

__all__ = [
    "Aggregator",
    "DataError",
    "Flow",
    "HookError",
    "Keys",
    "Order",
    "Pattern",
    "PatternError",
    "Pipeline",
    "RecordAggregator",
    "Records",
    "Rows",
    "Stage",
    "Then",
    "UsageError",
    "at_end",
    "key_sum",
    "latest",
    "nearby",
    "previous",
    "running_max",
    "running_min",
    "running_sum",
    "tally",
]  # fmt: skip
