"""What a flow needs of the run that it is part of."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Protocol

import polars as pl

from mrpatterns.core.flow.report import Report
from mrpatterns.core.flow.steps import Branch, Kept


class Engine(Protocol):
    """The part of a runner that runs steps."""

    report: Report
    memory: int  # what one of its processes may use

    def frames(self, branches: Sequence[Branch]) -> Iterator[pl.DataFrame]:
        """The rows, brought to this process; in order, if the last step is a sort."""

    def keep(self, branches: Sequence[Branch]) -> Kept:
        """The rows, stored wherever the next step can best read them."""

    def head(self, branches: Sequence[Branch], limit: int) -> Kept:
        """The first rows, for which no more of the input is read than it takes."""

    def save(self, branches: Sequence[Branch], output: Any, folder: str) -> None:
        """Have `output` write part files, and then add `_SUCCESS`."""

    def reducers(self, size: int | None) -> int:
        """Over how many separate reducers a shuffle of `size` bytes would be spread."""


@dataclass(frozen=True)
class Launch:
    """The engines of one run, and what is fixed when it starts."""

    engine: Engine  # the runner's own
    here: Engine  # this process's
    rehearse: Callable[[Sequence[Branch]], Iterator[pl.DataFrame]]  # runs on the inputs' samples
    say: Callable[[str], None]  # to stderr
    explaining: bool  # under --explain, both engines run on samples too
    keeps_rejects: bool
    now: datetime = field(default_factory=lambda: datetime.now(UTC).replace(tzinfo=None))
    _numbers: Iterator[int] = field(default_factory=itertools.count)

    @property
    def memory(self) -> int:
        """What one task may use, in bytes."""
        return self.engine.memory

    @property
    def has_shapeless_input(self) -> bool:
        """Whether some input is empty, without even a header."""
        raise NotImplementedError

    def number(self) -> int:
        """A number that no other call gets, to keep counters apart."""
        return next(self._numbers)
