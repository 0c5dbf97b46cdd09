"""Plain mrjob steps after a pattern. They become steps of ours, and so run on every runner."""

import copy
from functools import partial
from typing import Any

import polars as pl

from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.job.mrjob_base import Job, MRJob, MRStep
from mrpatterns.core.job.plain_steps import PlainSteps
from mrpatterns.core.records.records import Records
from mrpatterns.errors import UsageError
from mrpatterns.formats.text import Text
from mrpatterns.formats.types.python import as_column

_PHASES = [f"{p}{s}" for p in ("mapper", "combiner", "reducer") for s in ("", "_init", "_final")]
_COMMANDS = [f"{p}{s}" for p in ("mapper", "combiner", "reducer") for s in ("_cmd", "_pre_filter")]
_INSTEAD = (
    "A pattern's hooks are its settings (`where`, `group_by`, ...), which may be methods, and "
    "`flow`. Load side data in a functools.cached_property. Plain steps can follow the pattern: "
    "return super().steps() + [MRStep(...)] from steps()."
)


class PatternStep(MRStep):  # type: ignore[misc]
    """Stands for the whole pattern in `steps()`."""

    def __init__(self) -> None:
        super().__init__(mapper=print)


def following_steps(job: Job) -> list[Any]:
    """The job's plain steps. Whatever else of mrjob's would be ignored is refused."""
    first, *steps = job.steps() or [None]
    if not isinstance(first, PatternStep) or any(type(step) is not MRStep for step in steps):
        raise UsageError("steps() must return super().steps() followed by plain MRSteps")
    for name in (*_COMMANDS, "mapper_raw"):
        if any(step[name] for step in steps):
            raise UsageError(f"a step that follows a pattern cannot have a {name}")
    used = [step[name] for step in steps for name in _PHASES]
    ignored = [*_PHASES, *_COMMANDS, "mapper_raw", "spark", "INPUT_PROTOCOL", "input_protocol"]
    ignored += ["HADOOP_INPUT_FORMAT", "hadoop_input_format", "PARTITIONER", "partitioner"]
    ignored += ["HADOOP_OUTPUT_FORMAT", "hadoop_output_format", "pick_protocols"]
    if not steps:
        ignored += ["INTERNAL_PROTOCOL", "internal_protocol", "OUTPUT_PROTOCOL", "output_protocol"]
        ignored += ["SORT_VALUES", "sort_values"]
    for name in ignored:
        if getattr(type(job), name) is not getattr(MRJob, name) and getattr(job, name) not in used:
            formats = "protocol" in name.lower() or "format" in name.lower()
            instead = "Set `format` and `output_format` instead." if formats else _INSTEAD
            raise UsageError(f"{type(job).__name__}.{name} would never be used. {instead}")
    return steps


def follow(job: Job, records: Records, steps: list[Any]) -> Flow:
    """The first plain step gets (None, record) pairs; the last writes by the output protocol."""
    tasks = PlainSteps(partial(copy.deepcopy, job), job.options.jobconf or {})
    return tasks.after(records.for_mrjob(), job, first=1).as_records("line", Text(lenient=True))


def as_pairs(job: Job, lines: pl.Series) -> pl.DataFrame:
    """What the last plain step yielded, as the columns `key` and `value`."""
    pairs = list(map(job.output_protocol().read, lines.cast(pl.Binary)))
    return pl.DataFrame(
        {
            name: as_column([pair[place] for pair in pairs], f"the last step's {name}s are")
            for place, name in enumerate(("key", "value"))
        }
    )
