"""mrjob's own mappers, combiners and reducers, run on batches. A row is a `line` of a protocol."""

import shlex
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice, starmap
from typing import Any

import polars as pl

from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.flow.report import PULSE
from mrpatterns.core.flow.steps import Rows
from mrpatterns.core.flow.tracebacks import user_traceback
from mrpatterns.core.job.mrjob_base import import_mrjob
from mrpatterns.core.records.environment import INPUT_FILE, as_variables, in_environment
from mrpatterns.errors import HookError, PatternError, excerpt

Pairs = Iterable[tuple[Any, Any]]
Lines = Iterable[bytes]
REDUCERS = ("mapreduce.job.reduces", "mapred.reduce.tasks")
_JSON = import_mrjob("mrjob.protocol").JSONProtocol
_AS_THEY_ARE = {str, int, float}  # JSON gives these back unchanged


@dataclass(frozen=True)
class PlainSteps:
    """Each batch is a task, with a `new_job` of its own. `jobconf` is the command line's."""

    new_job: Callable[[], Any]
    jobconf: Mapping[str, Any]

    def after(self, flow: Flow, job: Any, first: int = 0) -> Flow:
        """`flow` has a `line` or a `record` in each row, and may have its `file`."""
        name = type(job).__name__
        for number, step in list(enumerate(job.steps()))[first:]:
            phases = step.description(number)
            if "mapper" in phases or number == first:
                about = f"the mapper of {name}'s steps()[{number}]"
                flow = flow.map(partial(self._map, number), about, python=True)
            if "reducer" in phases:
                settings = self._settings(job, step)
                is_single = any(str(settings.get(each)) == "1" for each in REDUCERS)
                flow = flow.step(
                    () if is_single else "key",
                    stream=partial(self._reduce, number),
                    order=["key", "line"] if job.sort_values() else "key",
                    about=f"the reducer of {name}'s steps()[{number}]",
                    python=True,
                )
        return flow

    def _settings(self, job: Any, step: Any) -> dict[str, Any]:
        return {**job.jobconf(), **self.jobconf, **(step["jobconf"] or {})}

    def _map(self, number: int, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        files = batch.get_column("file", default=pl.repeat(None, batch.height, eager=True))
        start, runs = 0, files.cast(pl.String).rle().struct.unnest().rows() or [(0, None)]
        for length, file in runs:
            with self._task(number, {INPUT_FILE: file} if file else {}) as task:
                yield from _frames(task.mapped(batch.slice(start, length)))
            start += length

    def _reduce(self, number: int, rows: Rows) -> Iterator[pl.DataFrame]:
        with self._task(number, {}) as task:
            yield from _frames(task.run("reducer", (line for f in rows for line in f["line"])))

    @contextmanager
    def _task(self, number: int, more: Mapping[str, str]) -> Iterator["_Task"]:
        task = _Task(self.new_job(), number)
        try:
            with in_environment(as_variables(self._settings(task.job, task.step) | dict(more))):
                yield task
        except PatternError:
            raise
        except Exception as error:
            where = f"\nsteps()[{number}] had last read this pair\n  {excerpt(task.latest)}"
            raise HookError(user_traceback(error) + where * bool(task.latest)) from error


class _Task:
    def __init__(self, job: Any, number: int) -> None:
        self.job, self.number, self.step = job, number, job.steps()[number]
        self.latest: Any = None
        self._phases = self.step.description(number)

    def mapped(self, batch: pl.DataFrame) -> Lines:
        """The mapper's lines, after the combiner if there is one."""
        has_mapper = "mapper" in self._phases
        if "record" in batch.columns:  # a pattern's
            given: Pairs = ((None, record) for record in batch["record"])
            pairs = self.job.map_pairs(self._noted(given), self.number)
            write = (
                self._protocols("mapper")[1] if has_mapper else self.job.internal_protocol().write
            )
        elif self._phases["mapper"]["type"] == "command":
            return self._combined(self.run("mapper", batch["line"].cast(pl.Binary)))
        else:
            pairs = self._pairs("mapper", batch["line"].cast(pl.Binary).to_list())
            write = self._protocols("mapper")[1]
        is_json = type(getattr(write, "__self__", None)) is _JSON
        if not (is_json and self._phases.get("combiner") == {"type": "script"}):
            return self._combined(starmap(write, pairs))
        return starmap(write, self.job.combine_pairs(_grouped(pairs), self.number))

    def _combined(self, lines: Lines) -> Lines:
        if "combiner" not in self._phases:
            return lines
        key = None if self.job.sort_values() else lambda line: line.partition(b"\t")[0]
        return self.run("combiner", sorted(lines, key=key))

    def run(self, phase: str, lines: Lines) -> Lines:
        if self._phases[phase]["type"] == "command":
            return _piped(self._phases[phase]["command"], lines)
        return starmap(self._protocols(phase)[1], self._pairs(phase, lines))

    def _pairs(self, phase: str, lines: Lines) -> Pairs:
        if command := self._phases[phase].get("pre_filter"):
            lines = _piped(command, lines, may_find_nothing=True)
        run = {"mapper": "map_pairs", "combiner": "combine_pairs", "reducer": "reduce_pairs"}[phase]
        given = self._noted(map(self._protocols(phase)[0], lines))
        pairs: Pairs = getattr(self.job, run)(given, self.number)
        return pairs

    def _protocols(self, phase: str) -> Any:
        return self.job.pick_protocols(self.number, phase)

    def _noted(self, pairs: Pairs) -> Pairs:
        for self.latest in pairs:
            PULSE.beats += 1
            yield self.latest


def _grouped(pairs: Pairs) -> Pairs:
    """As if written as JSON, sorted and read back, which for most pairs would change nothing."""
    protocol, plain, others = _JSON(), defaultdict(list), []
    for key, value in pairs:
        if type(key) is str and type(value) in _AS_THEY_ARE:
            plain[key].append(value)
        else:
            others.append(protocol.write(key, value))
    rest = []
    for key, value in map(protocol.read, sorted(others)):
        if type(key) is str:
            plain[key].append(value)
        else:
            rest.append((key, value))
    yield from ((key, value) for key, values in plain.items() for value in values)
    yield from rest


def _piped(command: str, lines: Lines, may_find_nothing: bool = False) -> Lines:
    given = b"".join(line + b"\n" for line in lines)
    done = subprocess.run(shlex.split(command), input=given, stdout=subprocess.PIPE, check=False)
    if done.returncode > may_find_nothing or done.returncode < 0:
        raise HookError(f"{command} ended with status {done.returncode}")
    return done.stdout.removesuffix(b"\n").split(b"\n") if done.stdout else []


def _frames(lines: Lines) -> Iterator[pl.DataFrame]:
    lines = iter(lines)
    while True:
        batch = list(islice(lines, 100_000))
        keys = [line.partition(b"\t")[0] for line in batch]
        yield pl.DataFrame({"key": keys, "line": batch}, dict.fromkeys(("key", "line"), pl.Binary))
        if not batch:
            return
