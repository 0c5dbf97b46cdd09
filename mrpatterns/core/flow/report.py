"""What tasks have to tell besides their output: counters, and the bad records they skipped."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

import polars as pl

from mrpatterns.errors import DataError, excerpt
from mrpatterns.formats.types.columns import as_text

OURS = "mrpatterns"
SKIPPED = "mrpatterns skipped"  # a counter for each reading of an input, named INPUT.READING
EXAMPLES = 3
_lock = threading.Lock()


@dataclass
class Report:
    """Counters by (group, name), and the first few bad records as (position, message)."""

    counters: Counter[tuple[str, str]] = field(default_factory=Counter)
    examples: list[tuple[tuple[int, ...], str]] = field(default_factory=list)

    def add(self, other: "Report") -> None:
        """Add the report of another task of the same pass."""
        with _lock:
            self.counters.update(other.counters)
            self.examples = sorted({*self.examples, *other.examples})[:EXAMPLES]

    def add_pass(self, other: "Report") -> None:
        """Add the report of another pass, which may have skipped the same records again."""
        again = {key: self.counters[key] for key in other.counters if key[0] == SKIPPED}
        self.add(other)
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

    def among(self, records: pl.Series, cause: str) -> None:
        """Report whole records, whose places in their files are not known by now."""
        if len(records):
            first = as_text(records).bottom_k(EXAMPLES).sort()
            self(len(records), [((), f"{cause}\n  {excerpt(record)}") for record in first])

    def __call__(
        self, count: int, first: Sequence[tuple[tuple[int, ...], str]], skippable: bool = True
    ) -> None:
        """Report `count` bad records, given the `first` few as (position, message)."""
        if not (self.skip and skippable):
            way_out = "\nTo go on without such records, add --skip-bad." if skippable else ""
            raise DataError(first[0][1] + way_out)
        if (report := _current.get()) is not None:
            report.add(Report(Counter({(SKIPPED, self.reading): count}), list(first)))
