"""The plan: everything that is settled once, at launch, so that tasks decide nothing anew."""

import itertools
import os
import random
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Protocol

import polars as pl

from mrpatterns.core.flow.flow import Flow, Form
from mrpatterns.core.flow.report import Report
from mrpatterns.core.flow.steps import Branch, Constant, Kept
from mrpatterns.core.records.records import Records
from mrpatterns.errors import UsageError
from mrpatterns.formats.delimited import Delimited
from mrpatterns.formats.detection.inputs import Input
from mrpatterns.formats.detection.sample import InputSample
from mrpatterns.formats.files.finding import Files
from mrpatterns.formats.options import InputOptions
from mrpatterns.formats.output.writing import Output
from mrpatterns.formats.text import LINE


class Engine(Protocol):
    """What a runner does for a plan."""

    report: Report
    memory: int  # what one of its processes may use

    def frames(self, branches: Sequence[Branch]) -> Iterator[pl.DataFrame]:
        """The rows, brought to this process; in order, if the last step is a sort."""

    def keep(self, branches: Sequence[Branch]) -> Kept:
        """The rows, stored wherever the next step can best read them."""

    def save(self, branches: Sequence[Branch], output: Output, folder: str) -> None:
        """Write part files, and then `_SUCCESS`."""

    def reducers(self, size: int | None) -> int:
        """Over how many separate reducers a shuffle of `size` bytes would be spread."""


class Plan:
    def __init__(
        self, store: Files, engines: tuple[Engine, Engine, Engine], say: Callable[[str], None]
    ) -> None:
        # The runner's own, this process's, and one that runs flows on the samples of their inputs:
        self.engine, self.here, self.rehearsal = engines
        self.store, self.memory, self.say = store, self.engine.memory, say
        self.now = datetime.now(UTC).replace(tzinfo=None)
        self.numbers = itertools.count()
        self.samples: list[InputSample] = []
        self.reasons: list[str] = []  # for --explain
        self.afterwards: list[
            Callable[[dict[str, int]], str | None]
        ] = []  # messages made of counters
        self.output_folder: str | None = None

    @property
    def explaining(self) -> bool:
        return self.engine is self.rehearsal

    def rehearse(self, branches: Sequence[Branch]) -> Iterator[pl.DataFrame]:
        """The rows that the inputs' samples give. That is no sub-job, and --explain omits it."""
        frames = self.rehearsal.frames(branches)
        self.rehearsal.sub_jobs.pop()  # type: ignore[attr-defined]
        return frames

    def open(self, sources: Sequence[Any], options: InputOptions) -> Records:
        """The records of paths, frames or lists of dicts."""
        as_lines = options.format in ("text", "bytes", "documents")
        paths = [s if isinstance(s, str) else self._stored(s, as_lines) for s in sources]
        if not any(isinstance(source, str) for source in sources):
            # Whatever a class says about the layout of its files does not apply to a frame.
            options = replace(options, format=None, delimiter=None, header=None, columns=())
        input = Input(paths, options, self.store)
        for note in input.notes[:3]:
            self.say(note)
        if len(input.notes) > 3:
            self.say(f"({len(input.notes) - 3} more such notes about other files)")
        self.samples.append(InputSample(input))
        return Records.of_input(self, self.samples[-1])

    def _stored(self, rows: Any, as_lines: bool) -> str:
        """Rows in memory become a Parquet file, which every runner can read."""
        if isinstance(rows, pl.LazyFrame):
            rows = rows.collect()
        elif type(rows).__module__.startswith("pandas"):
            named = [name for name in rows.index.names if name is not None and name not in rows]
            rows = pl.from_pandas(rows.reset_index(named) if named else rows)
        elif isinstance(rows, list) and all(isinstance(row, dict) for row in rows):
            try:
                # Not strict, so that integers may join decimals within lists too.
                rows = pl.DataFrame(rows, infer_schema_length=None, strict=False)
            except (pl.exceptions.PolarsError, TypeError) as error:
                raise UsageError(f"the input's dicts do not make a table: {error}") from None
        if not isinstance(rows, pl.DataFrame):
            raise UsageError(f"an input is a path, a frame or a list of dicts, not {rows!r:.80}")
        if as_lines and rows.width and LINE not in rows.columns:
            if rows.width > 1:
                raise UsageError(f"this input is read as lines: give it one column, or a {LINE!r}")
            rows = rows.rename({rows.columns[0]: LINE})
        handle, path = tempfile.mkstemp(".parquet", "frame-", self.store.scratch())
        os.close(handle)
        if rows.width:
            rows.write_parquet(path, compression="lz4", statistics=False)
        return path

    def constant(self, frame: pl.DataFrame) -> Flow:
        """A flow of rows that are already at hand."""
        form = Form(Delimited(delimiter="\t"), summary=True)
        return Flow(self, (Branch(Constant(frame)),), form)

    def seed(self, given: int | None) -> int:
        """The user's seed, or else a new one, which is reported so that the run can be repeated."""
        if given is None:
            given = random.SystemRandom().randrange(10**9)
            self.say(f"drew a seed; to repeat this run, add --seed {given}")
        return given
