"""The names for writing a pattern. `mrpatterns` itself has each, and imports this on first use."""

from mrpatterns.core.flow.aggregators import Aggregator, RecordAggregator, Then
from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.flow.keys import Keys
from mrpatterns.core.flow.report import tally
from mrpatterns.core.flow.scans import key_sum, previous, running_max, running_sum
from mrpatterns.core.flow.steps import Order, Rows
from mrpatterns.core.job.common import Value, group_by_setting, second_input
from mrpatterns.core.job.pattern import Pattern, Stage
from mrpatterns.core.job.pipeline import Pipeline
from mrpatterns.core.job.settings import (
    number_between,
    one_of,
    setting,
    source,
    value,
    whole_number,
)
from mrpatterns.core.records.records import Records
from mrpatterns.errors import DataError, HookError, PatternError, UsageError

__all__ = [
    "Aggregator", "DataError", "Flow", "HookError", "Keys", "Order", "Pattern", "PatternError",
    "Pipeline", "RecordAggregator", "Records", "Rows", "Stage", "Then", "UsageError", "Value",
    "group_by_setting", "key_sum", "number_between", "one_of", "previous", "running_max",
    "running_sum", "second_input", "setting", "source", "tally", "value", "whole_number",
]  # fmt: skip
