"""A plain `MRJob` class as a stage of a pipeline."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.flow.report import tally
from mrpatterns.core.job.mrjob_base import MRJob, MRStep, as_flags, import_mrjob, names_for_tasks
from mrpatterns.core.job.pattern import Pattern
from mrpatterns.core.job.plain_steps import PlainSteps
from mrpatterns.core.records.records import Records
from mrpatterns.core.records.results import as_lines
from mrpatterns.errors import UsageError
from mrpatterns.formats.jsonl import JsonLines
from mrpatterns.formats.layout import Layout
from mrpatterns.formats.mrjob import MrJobLines
from mrpatterns.formats.options import InputOptions
from mrpatterns.formats.text import Text


class PlainJob(Pattern):
    """It reads the lines that a pipe would bring, and its own are the next stage's records."""

    def __init__(self, plain: type[MRJob], args: Sequence[str] = (), **given: Any) -> None:
        super().__init__([])
        self._arguments = [*as_flags(plain, given), *args]
        for name in given:
            raise UsageError(f"{plain.__name__} has no option {name!r}")
        self._job = job = plain(self._arguments)
        for step in job.steps():
            if type(step) is not MRStep or step["mapper_raw"]:
                raise UsageError(
                    f"{plain.__name__} has mapper_raw, or a Jar or Spark step, so is no stage"
                )
        if job.hadoop_input_format() or job.hadoop_output_format() or job.partitioner():
            raise UsageError(
                f"{plain.__name__} needs Hadoop's own formats or partitioner, so is no stage"
            )

    def _side(self, kind: str) -> list[str]:
        is_plain = getattr(type(self._job), kind) is getattr(MRJob, kind)
        found = (
            [] if is_plain and not getattr(self._job, kind.upper()) else getattr(self._job, kind)()
        )
        return [found] if isinstance(found, str) else list(found)

    def side_paths(self) -> list[str]:
        return [*self._side("files"), *map("#".join, names_for_tasks(self._job).items())]

    def dirs(self) -> list[str]:
        return self._side("dirs")

    def archives(self) -> list[str]:
        return self._side("archives")

    def reading(self, options: InputOptions) -> InputOptions:
        return replace(options, format=options.format or "bytes")

    def flow(self, records: Records) -> Flow:
        job = self._job
        if records.is_computed or not isinstance(records.layout, Text):
            lines = as_lines(records, _format_of(job.input_protocol()))
        else:
            lines = records.read(line=records.whole, file=records.file)
        names = names_for_tasks(job)
        arguments = [_renamed(word, names) for word in self._arguments]
        tasks = PlainSteps(partial(_new_job, type(job), arguments), job.options.jobconf or {})
        written = tasks.after(lines, job)
        layouts: dict[str | None, Layout] = {"mrjob": MrJobLines(), "jsonl": JsonLines()}
        if layout := layouts.get(_format_of(job.output_protocol())):
            return written.select(pl.col("line").cast(pl.String)).as_records("line", layout)
        return written.as_records("line", Text(lenient=True))


def _renamed(word: str, names: dict[str, str]) -> str:
    flag, mark, path = word.partition("=")
    return names.get(word) or (flag + mark + names[path] if path in names else word)


def _format_of(protocol: Any) -> str | None:
    known = import_mrjob("mrjob.protocol")
    if isinstance(protocol, known.JSONProtocol | known.StandardJSONProtocol):
        return "mrjob"
    return (
        "jsonl"
        if isinstance(protocol, known.JSONValueProtocol | known.StandardJSONValueProtocol)
        else None
    )


def _new_job(plain: type[MRJob], arguments: list[str]) -> MRJob:
    job = plain(list(arguments))
    job.increment_counter = lambda group, counter, amount=1: tally(str(counter), amount, str(group))
    job.set_status = lambda message: None
    return job
