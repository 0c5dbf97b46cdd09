"""What tasks have to tell besides their output: counters, and the bad records they skipped."""

import itertools
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import polars as pl

from mrpatterns.errors import DataError, excerpt
from mrpatterns.formats.files.decoding import NOT_UTF8
from mrpatterns.formats.types.columns import as_text

OURS = "mrpatterns"
SKIPPED = "mrpatterns skipped"  # a counter for each reading of an input, named INPUT.READING
EXAMPLES = 3
_lock = threading.Lock()


class Reject(NamedTuple):
    """A record that was skipped."""

    reading: str
    cause: str
    file: str | None
    line: int | None
    record: str


class Bad(NamedTuple):
    """A bad record, on its way to a message."""

    position: tuple[int, ...]  # in the input
    cause: str
    message: str
    whole: Callable[[], tuple[str | None, int | None, str]]  # its file, line and text


def _unplaced(text: str) -> tuple[None, None, str]:
    return None, None, text


@dataclass
class Report:
    """Counters by (group, name), and the first few bad records as (position, message)."""

    counters: Counter[tuple[str, str]] = field(default_factory=Counter)
    examples: list[tuple[tuple[int, ...], str]] = field(default_factory=list)
    rejects: list[Any] = field(default_factory=list)  # for --rejects, each a `Reject` or its items
    # Takes them in place of that list, with a number that tells one pass from another:
    spool: Callable[[int, list[Any]], None] | None = None
    number: int = field(default_factory=itertools.count().__next__)

    def add(self, other: "Report", is_a_pass: bool = False) -> None:
        """Add the report of another task of the same pass."""
        with _lock:
            self.counters.update(other.counters)
            self.examples = sorted({*self.examples, *other.examples})[:EXAMPLES]
            if self.spool is None:
                self.rejects += other.rejects
            elif other.rejects:
                self.spool(other.number if is_a_pass else self.number, other.rejects)

    def add_pass(self, other: "Report") -> None:
        """Add the report of another pass, which may have skipped the same records again."""
        again = {key: self.counters[key] for key in other.counters if key[0] == SKIPPED}
        self.add(other, is_a_pass=True)
        self.counters.update({key: -min(n, other.counters[key]) for key, n in again.items()})

    @contextmanager
    def uncounted(self) -> Iterator[None]:
        """Leave the counters as they are now, for a pass whose work another will do again."""
        before = self.counters.copy()
        try:
            yield
        finally:
            self.counters = before

    @property
    def skipped(self) -> int:
        most: Counter[str] = Counter()
        for (group, name), count in self.counters.items():
            if group == SKIPPED:
                most |= {name.partition(".")[0]: count}
        return most.total()

    def by_group(self) -> dict[str, dict[str, int]]:
        groups: dict[str, dict[str, int]] = {}
        for (group, name), count in sorted(self.counters.items()):
            if group != SKIPPED:
                groups.setdefault(group, {})[name] = count
        if self.skipped:
            groups.setdefault(OURS, {})["bad records"] = self.skipped
        return groups


_current: ContextVar[Report | None] = ContextVar("report", default=None)


@contextmanager
def reporting_to(report: Report) -> Iterator[Report]:
    token = _current.set(report)
    try:
        yield report
    finally:
        _current.reset(token)


def tally(name: str, amount: int = 1, group: str = OURS) -> None:
    """Add to a counter, from any function of a step."""
    if (report := _current.get()) is not None:
        with _lock:
            report.counters[group, name] += amount


@dataclass(frozen=True)
class BadRecords:
    """What to do about the bad records of one reading of an input."""

    skip: bool
    reading: str
    keep: bool = False  # for --rejects

    def among(self, records: pl.Series, cause: str) -> None:
        """Report whole records, whose places in their files are not known by now."""
        if len(records):
            texts = as_text(records) if self.keep else as_text(records).bottom_k(EXAMPLES)
            bad = (
                Bad((), cause, f"{cause}\n  {excerpt(text)}", partial(_unplaced, text))
                for text in texts.sort()
            )
            self(len(records), bad)

    def __call__(self, count: int, bad: Iterable[Bad], skippable: bool = True) -> None:
        """Report `count` bad records. Only as many of `bad` are taken as are needed."""
        shown = list(bad if self.keep and skippable else islice(bad, EXAMPLES))
        if not (self.skip and skippable):
            # Text that is not UTF-8 is more likely the fault of that guess than of the record.
            advised = skippable and shown[0].cause != NOT_UTF8
            raise DataError(
                shown[0].message + "\nTo go on without such records, add --skip-bad." * advised
            )
        if (report := _current.get()) is not None:
            examples = [(each.position, each.message) for each in shown[:EXAMPLES]]
            rejects = [
                Reject(self.reading, each.cause, *each.whole()) for each in shown if self.keep
            ]
            report.add(Report(Counter({(SKIPPED, self.reading): count}), examples, rejects))


class Pulse:
    """Signs of life, by which a cluster's task tells slow work from a hook that hangs."""

    beats = 0
    results: Sized = ()  # of the hook that is running, which grow with each record

    def beat(self) -> None:
        self.beats += 1

    @property
    def reading(self) -> tuple[int, int]:
        """It changes whenever work is done."""
        return self.beats, len(self.results)


PULSE = Pulse()
