"""Job chaining and chain folding: each pattern's result is the next one's input."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from inspect import isclass
from typing import Any

from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.formulas.wording import quoted
from mrpatterns.core.job.common import INPUT_SETTINGS
from mrpatterns.core.job.mrjob_base import MRJob
from mrpatterns.core.job.mrsteps import following_steps
from mrpatterns.core.job.pattern import Pattern, Stage
from mrpatterns.core.job.plain_job import PlainJob
from mrpatterns.core.records.records import Records
from mrpatterns.errors import UsageError
from mrpatterns.formats.options import DECLARED_KINDS, InputOptions


class Pipeline(Pattern):
    """Run the patterns in `stages` one after another, as one job.

    A stage is a pattern class or its `.stage(...)`; or a plain `MRJob` class, or `Stage(job,
    options)`. A map-only stage costs no step: it runs in its neighbour's mapper or reducer.
    """

    stages: Sequence[Stage | type[MRJob]] = ()

    @classmethod
    def of_jobs(cls, jobs: list[Pattern], **given: Any) -> "Pipeline":
        """A pipeline of patterns that have been given their options already."""
        pipeline = cls([], type=jobs[0].type, **given)
        for job in jobs:
            job.skip_bad, job.rejects = pipeline.skip_bad, None
        pipeline._jobs = _checked(jobs)
        return pipeline

    @cached_property
    def _jobs(self) -> list[Pattern]:
        if not self.stages:
            raise UsageError(f"{type(self).__name__} has no stages")
        for stage in self.stages:
            if not (isinstance(stage, Stage) or (isclass(stage) and issubclass(stage, MRJob))):
                raise UsageError(
                    f"a stage is a pattern class, a Stage or an MRJob class, not {stage!r:.80}"
                )
        stages = [stage if isinstance(stage, Stage) else Stage(stage, {}) for stage in self.stages]
        inherited = {"skip_bad": True} if self.skip_bad else {}
        return _checked(
            [
                cls(**{"args": [], **inherited, **own})
                if issubclass(cls, Pattern)
                else PlainJob(cls, **own)
                for cls, own in stages
            ]
        )

    def files(self) -> list[str]:
        return [*super().files(), *(path for job in self._jobs for path in job.side_paths())]

    def dirs(self) -> list[str]:
        return [*super().dirs(), *(path for job in self._jobs for path in job.dirs())]

    def archives(self) -> list[str]:
        return [*super().archives(), *(path for job in self._jobs for path in job.archives())]

    def names_used(self) -> Iterator[str]:
        yield from super().names_used()
        yield from (name for job in self._jobs for name in job.names_used())

    def reading(self, options: InputOptions) -> InputOptions:
        """What the pipeline leaves open about its input, the first stage may say."""
        first, unset = self._jobs[0], InputOptions()
        theirs = first.input_options()
        open_ = [
            name for name in INPUT_SETTINGS if getattr(options, name) in (getattr(unset, name), [])
        ]
        options = replace(options, **{name: getattr(theirs, name) for name in open_})
        return first.reading(replace(options, type={**theirs.type, **options.type}))

    def flow(self, records: Records) -> Flow | Records:
        self.output_format = self.output_format or self._jobs[-1].output_format
        result: Flow | Records = records
        for job in self._jobs:
            given = Records.of_flow(result, job.input_options())
            if job is not self._jobs[0]:
                _check_spellings(job, result, self.plan.samples[0].options)
                _check_types(job, given)
            result = job.applied_to(given)
        return result


def _checked(jobs: list[Pattern]) -> list[Pattern]:
    for job in jobs:
        if job.rejects:
            raise UsageError(f"{type(job).__name__} has rejects; give that to the pipeline")
        if following_steps(job):
            raise UsageError(f"{type(job).__name__} has plain steps; give them to the pipeline")
    return jobs


def _check_spellings(job: Pattern, earlier: Flow | Records, used: InputOptions) -> None:
    """A column that an earlier stage has read keeps that stage's idea of how values are spelled."""
    if isinstance(earlier, Flow) and not (earlier.form.unchanged or earlier.form.types):
        return
    wanted = job.reading(job.input_options())
    late = {
        "null": not set(wanted.null) <= set(used.null),
        "date_format": wanted.date_format not in (None, used.date_format),
        "decimal_comma": wanted.decimal_comma not in (None, used.decimal_comma),
    }
    for name in (name for name in late if late[name]):
        raise _too_late(job, name)


def _check_types(job: Pattern, records: Records) -> None:
    """A column keeps the type that it was first read as, so a later `type` may come too late."""
    for name, kind in dict(job.type).items():
        column = records.column_of(quoted(name))
        if (
            column
            and not records.is_shapeless
            and records.type_of(column).kind != DECLARED_KINDS[kind]
        ):
            raise _too_late(job, f"type for {name!r}")


def _too_late(job: Pattern, what: str) -> UsageError:
    return UsageError(
        f"{type(job).__name__}'s {what} comes too late; "
        "give it to the pipeline, or to its first stage"
    )
