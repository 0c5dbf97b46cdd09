"""The names for declaring a pattern's options. `mrpatterns` itself has each too."""

from mrpatterns.core.job.common import Value, group_by_setting, second_input
from mrpatterns.core.job.parsers import (
    duration,
    number_between,
    one_of,
    pair,
    source,
    value,
    whole_number,
)
from mrpatterns.core.job.settings import setting

__all__ = [
    "Value", "duration",
    "group_by_setting", "number_between", "one_of", "pair", "second_input", "setting",
    "source", "value", "whole_number",
]  # fmt: skip
