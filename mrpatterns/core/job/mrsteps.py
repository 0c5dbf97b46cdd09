"""Plain mrjob steps after a pattern. They become steps of ours, and so run on every runner."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import polars as pl

from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.flow.keys import Order
from mrpatterns.core.flow.steps import Rows
from mrpatterns.core.flow.tracebacks import user_traceback
from mrpatterns.core.job.mrjob_base import Job, MRJob, MRStep
from mrpatterns.core.records.records import Records
from mrpatterns.errors import HookError, PatternError, UsageError, excerpt
from mrpatterns.formats.text import Text
from mrpatterns.formats.types.python import as_column

Pairs = Iterable[tuple[Any, Any]]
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
    flow = records.for_mrjob()
    for number, step in enumerate(steps, start=1):
        reduces = step.has_explicit_reducer
        is_last = number == len(steps)
        mapper = partial(_map, job, number, step.has_explicit_combiner, is_last and not reduces)
        flow = flow.map(mapper, f"the mapper of steps()[{number}]", python=True)
        if reduces:
            settings = {**job.jobconf(), **(job.options.jobconf or {}), **(step["jobconf"] or {})}
            single = str(settings.get("mapreduce.job.reduces")) == "1"
            flow = flow.step(
                () if single else "key",
                stream=partial(_reduce, job, number, is_last),
                order=[Order("key"), *([Order("line")] if job.sort_values() else [])],
                about=f"the reducer of steps()[{number}]",
                python=True,
            )
    return flow.as_records("line", Text(lenient=True))


def as_pairs(job: Job, lines: pl.Series) -> pl.DataFrame:
    """What the last plain step yielded, as the columns `key` and `value`."""
    pairs = list(map(job.output_protocol().read, lines.cast(pl.Binary)))
    return pl.DataFrame(
        {
            name: as_column([pair[place] for pair in pairs], f"the last step's {name}s are")
            for place, name in enumerate(("key", "value"))
        }
    )


def _pairs(job: Job, frames: Iterable[pl.DataFrame]) -> Pairs:
    read = job.internal_protocol().read
    for frame in frames:
        if "record" in frame.columns:
            yield from ((None, record) for record in frame["record"])
        else:
            yield from map(read, frame["line"])


def _frames(job: Job, pairs: Pairs, final: bool) -> Iterator[pl.DataFrame]:
    write = (job.output_protocol() if final else job.internal_protocol()).write
    lines = (write(key, value) for key, value in pairs)
    while True:
        batch = list(islice(lines, 100_000))
        keys = [line.partition(b"\t")[0] for line in batch]
        yield pl.DataFrame({"key": keys, "line": batch}, dict.fromkeys(("key", "line"), pl.Binary))
        if not batch:
            return


def _phase(job: Job, phase: str, number: int, frames: Iterable[pl.DataFrame]) -> Pairs:
    # mrjob gives each task a job of its own, and our tasks take turns within one process.
    own: Any = object.__new__(type(job))
    own.__dict__.update(vars(job))
    latest = None

    def noted() -> Pairs:
        nonlocal latest
        for latest in _pairs(job, frames):  # noqa: UP028
            yield latest

    try:
        yield from getattr(own, f"{phase}_pairs")(noted(), number)
    except PatternError:
        raise
    except Exception as error:
        where = (
            f"\nsteps()[{number}] had last read this pair\n  {excerpt(latest)}" if latest else ""
        )
        raise HookError(user_traceback(error) + where) from error


def _map(
    job: Job, number: int, combines: bool, final: bool, batch: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    pairs = _phase(job, "map", number, [batch])
    if combines:
        partials = (frame.sort("key") for frame in _frames(job, pairs, False))
        pairs = _phase(job, "combine", number, partials)
    return _frames(job, pairs, final)


def _reduce(job: Job, number: int, final: bool, rows: Rows) -> Iterator[pl.DataFrame]:
    return _frames(job, _phase(job, "reduce", number, rows), final)
