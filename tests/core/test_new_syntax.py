"""Scripts that only the later Pythons can run."""

import sys

import pytest
from commands import python

UNKNOWN_ANNOTATIONS = """
import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING
from mrpatterns import TopN

if TYPE_CHECKING:
    from decimal import Decimal

type Amount = int | list[Amount]

@dataclass
class Order:
    total: Decimal

@functools.cache
def order(price: Amount, qty: int) -> Order:
    return Order(price * qty)

class Job(TopN):
    n = 1
    rate: Decimal

    def by(self, price: Decimal, qty: int) -> Decimal:
        return order(price, qty).total

Job.run()
"""
LAZY_IMPORTS = """
lazy import math
lazy import never_used
lazy from helper import times
lazy from mrpatterns import TopN

UNSET = sentinel("UNSET")

class Job(TopN):
    n = 1

    def by(self, price, qty, tax=UNSET):
        return math.floor(times(price, qty)) if tax is UNSET else 0

Job.run()
"""


@pytest.mark.parametrize("runner", [[], ["-r", "local"]])
@pytest.mark.parametrize(
    ("script", "since"),
    [(UNKNOWN_ANNOTATIONS, (3, 14)), (LAZY_IMPORTS, (3, 15))],
    ids=["annotations", "lazy imports"],
)
def test_a_hook_runs_here_and_in_tasks(script, since, runner, write):
    if sys.version_info < since:
        pytest.skip("this Python is too old for the script")
    write("helper.py", "def times(a, b):\n    return a * b\n")
    sales = write("sales.csv", "item,price,qty\npot,20,1\nmug,4,9\n")
    assert python(write("job.py", script), sales, *runner).out == "item,price,qty\nmug,4,9\n"
