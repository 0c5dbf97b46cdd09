"""The plan: everything that is settled once, at launch, so that tasks decide nothing anew."""

import os
import random
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from mrpatterns.core.flow.flow import Flow, Form
from mrpatterns.core.flow.launch import Launch
from mrpatterns.core.flow.report import OURS
from mrpatterns.core.flow.steps import Branch, Constant
from mrpatterns.core.records.records import Records
from mrpatterns.errors import UsageError
from mrpatterns.formats.detection.inputs import Input
from mrpatterns.formats.detection.sample import InputSample
from mrpatterns.formats.files.finding import FileAccess
from mrpatterns.formats.options import InputOptions
from mrpatterns.formats.text import LINE, Text

ALWAYS_FITS = 64 << 20  # bytes; a process has this much room besides --memory
Closing = Callable[[dict[str, int]], str | None]


@dataclass(frozen=True, kw_only=True)
class Plan(Launch):
    """A pattern's view of its run, while `flow` describes the work. Tasks do not have it."""

    files: FileAccess
    output_folder: str | None  # where -o leads
    _samples: list[InputSample] = field(default_factory=list)
    _reasons: list[str] = field(default_factory=list)
    _closings: list[Closing] = field(default_factory=list)

    @property
    def samples(self) -> Sequence[InputSample]:
        """One for each input that has been opened."""
        return self._samples

    @property
    def has_shapeless_input(self) -> bool:
        return any(sample.shapeless for sample in self._samples)

    @property
    def reasons(self) -> Sequence[str]:
        return self._reasons

    def explain(self, reason: str) -> None:
        """Add a line to --explain."""
        self._reasons.append(reason)

    def afterwards(self, message: Closing) -> None:
        """When the job is done, say what `message` makes of the counters that `tally` added to."""
        self._closings.append(message)

    def counter(self, name: str) -> int:
        """What `tally` has added to it in the sub-jobs so far."""
        return self.engine.report.counters[OURS, name]

    def closing_messages(self, counters: dict[str, int]) -> list[str]:
        return list(filter(None, (message(counters) for message in self._closings)))

    def room(self, share: float = 1) -> int:
        """The bytes of side data that a task may hold: that share of --memory, or what any can."""
        return max(int(self.memory * share), ALWAYS_FITS)

    def reducers(self, size: int | None) -> int:
        """Over how many separate reducers a shuffle of `size` bytes would be spread."""
        return self.engine.reducers(size)

    def open(self, sources: Sequence[Any], options: InputOptions) -> Records:
        """The records of paths, frames or lists of dicts."""
        as_lines = options.format in ("text", "bytes", "documents")
        paths = [s if isinstance(s, str) else self._stored(s, as_lines) for s in sources]
        if not any(isinstance(source, str) for source in sources):
            # Whatever a class says about the layout of its files does not apply to a frame.
            options = replace(
                options, format=None, delimiter=None, header=None, columns=(), parse=None
            )
        input = Input(paths, options, self.files)
        for note in input.notes[:3]:
            self.say(note)
        if len(input.notes) > 3:
            self.say(f"({len(input.notes) - 3} more such notes about other files)")
        self._samples.append(InputSample(input))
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
        handle, path = tempfile.mkstemp(".parquet", "frame-", self.files.scratch())
        os.close(handle)
        if rows.width:
            rows.write_parquet(path, compression="lz4", statistics=False)
        return path

    def constant(self, frame: pl.DataFrame) -> Flow:
        """A flow of rows that are already at hand."""
        form = Form(Text().with_columns(()), summary=True)
        return Flow(self, (Branch(Constant(frame)),), form)

    def seed(self, given: int | None) -> int:
        """The user's seed, or else a new one, which is reported so that the run can be repeated."""
        if given is None:
            given = random.SystemRandom().randrange(10**9)
            self.say(f"drew a seed; to repeat this run, add --seed {given}")
        return given
