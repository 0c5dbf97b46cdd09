"""Checks for your own aggregators and patterns: the laws that keep an answer the same."""

import math
import pickle
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, repeat
from typing import Any

import polars as pl

from mrpatterns.core.flow.aggregators import Aggregation, Aggregator
from mrpatterns.core.flow.frames import concat, from_bytes, to_bytes
from mrpatterns.core.flow.keys import Keys
from mrpatterns.core.flow.report import Report, reporting_to
from mrpatterns.core.flow.steps import InputBlocks, Kept, Rows
from mrpatterns.core.job.pattern import Pattern
from mrpatterns.formats.types.python import as_series
from mrpatterns.runners.cluster.engine import DRIVER_BYTES, REDUCERS, Cluster
from mrpatterns.runners.cluster.job import ClusterJob, payloads


def check_aggregator(
    aggregator: Aggregator, values: Sequence[Any], *, rounds: int = 25, seed: int = 0
) -> Any:
    """Raise AssertionError unless the answer for `values` is the same however they are divided,
    ordered and merged, with empty batches among them. Returns that answer.
    """
    chance, batch = random.Random(seed), as_series(list(values)).to_frame("value")
    aggregation = Aggregation(Keys([]), {"answer": ("value", aggregator)})
    expected = aggregation.reduce(Rows(aggregation.prepare(batch))).rows()
    for _ in range(rounds):
        shuffled = batch.sample(fraction=1.0, shuffle=True, seed=chance.randrange(2**32))
        cuts = sorted(chance.randint(0, batch.height) for _ in range(chance.randint(1, 8)))
        pieces = [shuffled[a:b] for a, b in zip([0, *cuts], [*cuts, batch.height], strict=True)]
        states = list(map(aggregation.prepare, pieces))
        if aggregation.combine:
            states = _combined_at_random(states, aggregation.combine, chance)
        found = aggregation.reduce(Rows(concat(states))).rows()
        if not _same(found, expected, _size(batch)):
            batches = [piece["value"].to_list() for piece in pieces]
            raise AssertionError(
                f"{expected[0]} in one batch, but {found[0]} from {batches!s:.500}"
            )
    return expected[0][0]


def check_pattern(
    pattern: type[Pattern],
    /,
    *inputs: Any,
    ordered: bool = False,
    rounds: int = 5,
    seed: int = 0,
    **settings: Any,
) -> pl.DataFrame:
    """Raise AssertionError unless `pattern.collect(*inputs, **settings)` gives the same rows on a
    capricious cluster, in the same order if `ordered`. Returns those rows. Keep the inputs small.

    `seed` is the check's own; a pattern that has such a setting takes it from a subclass.
    """
    expected = pattern.collect(*inputs, args=["--quiet"], **settings)
    for round in range(rounds):
        found = collect_capriciously(pattern, *inputs, chance=seed * rounds + round, **settings)
        rows = [
            frame.rows() if ordered else sorted(frame.rows(), key=_key)
            for frame in (expected, found)
        ]
        if expected.columns != found.columns or not _same(
            rows[0], rows[1], min(_size(expected), 1)
        ):
            raise AssertionError(f"round {round}: expected {expected}\nbut found {found}")
    return expected


def collect_capriciously(
    pattern: type[Pattern], /, *inputs: Any, chance: int = 0, **settings: Any
) -> pl.DataFrame:
    """As `pattern.collect`, with the freedoms of a cluster drawn from `chance`: any split size,
    reducer count and memory, and partials that arrive in any order, combined any number of times.
    """
    generator = random.Random(chance)
    jobconf = {REDUCERS: generator.randint(1, 5), DRIVER_BYTES: 0}
    arguments = [f"--jobconf={name}={value}" for name, value in jobconf.items()]
    job = pattern(["--quiet", "--no-conf", "--runner=local", *arguments], **settings)
    job.read_from(*inputs)
    with job.make_runner() as run:
        run.make_engine = lambda: _Capricious(run, generator)
        found: pl.DataFrame = run.collect()
        return found


def _key(row: tuple[Any, ...]) -> list[str]:
    return [f"{cell:.9g}" if isinstance(cell, int | float) else repr(cell) for cell in row]


def _size(frame: pl.DataFrame) -> float:
    """Of the largest finite number in it. Rounding errors are small beside this."""
    numbers = (x for column in frame if column.dtype.is_numeric() for x in column.drop_nulls())
    return float(max((abs(number) for number in numbers if math.isfinite(number)), default=0))


def _same(first: Any, second: Any, size: float) -> bool:
    if isinstance(first, dict) and isinstance(second, dict):
        return _same(sorted(first.items()), sorted(second.items()), size)
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(_same, first, second, repeat(size)))
    if {type(first), type(second)} in ({float}, {float, int}):
        close = math.isclose(first, second, rel_tol=1e-12, abs_tol=1e-12 * size)
        return close or (math.isnan(first) and math.isnan(second))
    return bool(first == second)


def _combined_at_random(
    partials: list[pl.DataFrame], combine: Any, chance: random.Random
) -> list[pl.DataFrame]:
    for _ in range(chance.randint(0, 4) if combine and partials else 0):
        chance.shuffle(partials)
        some = chance.randint(1, len(partials))
        partials = [combine(concat(partials[:some])), *partials[some:]]
    chance.shuffle(partials)
    return partials


class _Frames(Kept):
    on_cluster = True

    def __init__(self, stored: Iterator[bytes]) -> None:
        self._payloads = list(stored)

    @property
    def size(self) -> int:
        return sum(map(len, self._payloads))

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(from_bytes, self._payloads)


class _Capricious(Cluster):
    """A cluster's own stages, run in this process with every freedom that a cluster has."""

    def __init__(self, run: Any, chance: random.Random) -> None:
        super().__init__(run)
        self._chance = chance

    def upload(self, rows: Kept) -> Kept:
        return _Frames(payloads(rows))

    def launch(
        self, job: ClusterJob, origins: Sequence[InputBlocks | Kept], folder: str | None
    ) -> tuple[Kept, Report]:
        chance, tasks = self._chance, []
        for branch, origin in enumerate(origins):
            size = (
                (origin.sample.input.size or 0) if isinstance(origin, InputBlocks) else origin.size
            )
            block = max(size // chance.choice([1, 3, 12]), 1)
            items = origin.sample.input.blocks(block) if isinstance(origin, InputBlocks) else origin
            tasks += [[(branch, item)] for item in items]
        job = replace(job, memory=max(size * chance.choice([1, 4, 1000]), 400))
        copy = partial(pickle.loads, self.run.pickled(job))  # each task gets its own
        with reporting_to(Report()) as report:
            if job.shuffle is None:
                return _Frames(p for task in tasks for p in copy().task("map", task, None)), report
            received = defaultdict(list)
            for reducer, payload in (
                each for task in tasks for each in copy().task("map", task, None)
            ):
                received[reducer].append(from_bytes(payload))
            combine = job.shuffle.combine and copy().shuffle.combine
            inputs = (_combined_at_random(received[n], combine, chance) for n in sorted(received))
            results = (copy().task("reduce", map(to_bytes, some), None) for some in inputs)
            return _Frames(chain.from_iterable(results)), report
