"""The base class of every pattern."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import polars as pl

from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.flow.report import tally
from mrpatterns.core.job import command_line, mrsteps, parsers, settings
from mrpatterns.core.job.common import CommonSettings
from mrpatterns.core.job.mrjob_base import Job, as_flags
from mrpatterns.core.job.plan import Plan
from mrpatterns.core.records import results
from mrpatterns.core.records.records import Records
from mrpatterns.core.records.values import names_in
from mrpatterns.errors import UsageError
from mrpatterns.formats.names import fold
from mrpatterns.formats.options import InputOptions


class Stage(NamedTuple):
    """A pattern or a plain job, with its options, as one stage of a `Pipeline`."""

    pattern: type[Any]
    settings: dict[str, Any]


class Pattern(Job, CommonSettings):
    """A MapReduce job whose work is a flow of steps over batches of records.

    A subclass declares its settings with `setting`, and overrides `flow`. On its own, this class
    passes the records through.
    """

    example = "INPUT"  # the arguments that --help leads with
    plan: Plan  # set at launch; tasks do not have it

    def flow(self, records: Records) -> Flow | Records:
        """Describe the work. This runs once, at launch; the functions it names run in tasks."""
        return records

    def __init__(self, args: Sequence[str] | None = None, **given: Any) -> None:
        """`args` is a command line. A flag overrides a keyword, and a keyword an attribute."""
        if given.keys() - settings.declared(type(self)).keys():
            args = [*as_flags(type(self), given), *(sys.argv[1:] if args is None else args)]
        super().__init__(None if args is None else list(args))
        flags = {
            name.removeprefix("setting_"): value
            for name, value in vars(self.options).items()
            if name.startswith("setting_") and value is not None
        }
        settings.apply(self, given | flags)
        self.skip_bad = self.skip_bad or self.rejects is not None
        self.inputs: list[Any] = list(self.options.args) or ["-"]
        self.written_as = InputOptions()  # how `parse_output` is to read the last run's output

    @classmethod
    def run(cls) -> None:
        """Run from the command line, and exit with the run's status."""
        command_line.main(cls)

    @classmethod
    def collect(
        cls, *inputs: Any, runner: str | None = None, args: Sequence[str] = (), **given: Any
    ) -> pl.DataFrame:
        """Run on paths, a Polars or pandas frame or a list of dicts, and return the result.

        The keywords are settings, and `args` takes any other command-line options.
        """
        job = cls([*args, *(["--runner", runner] if runner else [])], **given)
        job.read_from(*inputs)
        with job.make_runner() as running:
            frame: pl.DataFrame = running.collect()
        if mrsteps.following_steps(job) and not job.explain:
            return mrsteps.as_pairs(job, frame.to_series())
        return frame

    def read_from(self, *inputs: Any) -> None:
        """Take these paths, frames or lists of dicts in place of the command line's inputs."""
        if not inputs:
            raise UsageError("there is no input")
        self.inputs = [parsers.source(item) for source in inputs for item in _listed(source)]

    @classmethod
    def stage(cls, **given: Any) -> Stage:
        return Stage(cls, given)

    def open(self, sources: Any, prefix: str | None = None, **options: Any) -> Records:
        """Another input. `prefix` picks the settings declared with `second_input`."""
        given = self.input_options(prefix) if prefix else InputOptions(skip_bad=self.skip_bad)
        given = replace(given, **{"named": self._named(), **options})
        records = self.plan.open([parsers.source(item) for item in _listed(sources)], given)
        return records.where(getattr(self, f"{prefix}_where") if prefix else None)

    def has_redeclared(self, pattern: type, name: str) -> bool:
        """Whether a subclass has a setting of its own under the name of one of `pattern`'s."""
        return settings.declared(type(self))[name] is not settings.declared(pattern)[name]

    def say(self, message: str) -> None:
        """Tell the user, on stderr, of something that was chosen for them."""
        self.plan.say(message)

    def reading(self, options: InputOptions) -> InputOptions:
        """How to read the main input, given what the user asked for."""
        return options

    def names_used(self) -> Iterator[str]:
        """The columns that the command names; a first row that has one of them is a header."""
        yield from dict(self.type)
        for name, declaration in settings.declared(type(self)).items():
            if declaration.parse is parsers.value:
                yield from names_in(getattr(self, name))

    def _named(self) -> frozenset[str]:
        return frozenset(map(fold, self.names_used()))

    def result(self, plan: Plan) -> Flow | Records:
        """The whole job, from its inputs to its last plain mrjob step."""
        steps = mrsteps.following_steps(self)
        options = self.reading(replace(self.input_options(), named=self._named()))
        records = plan.open(self.inputs, options)
        result = self.applied_to(records)
        for name in dict(self.type):
            if not any(sample.find(name) for sample in plan.samples):
                records.column_of(f'"{name}"')
        if steps:
            return mrsteps.follow(self, Records.of_flow(result, self.input_options()), steps)
        return result

    def applied_to(self, records: Records) -> Flow | Records:
        """This pattern's result for `records`, which is how one pattern builds on another."""
        self.plan = cast(Plan, records.launch)
        result = self.flow(records.where(self.where))
        if not isinstance(result, Flow | Records):
            raise UsageError(f"{type(self).__name__}.flow() must return a flow, not {result!r:.80}")
        return result

    # mrjob's own interface

    def configure_args(self) -> None:
        super().configure_args()
        command_line.add_settings(self.arg_parser, type(self))

    def load_args(self, args: list[str]) -> None:
        super().load_args(args)
        command_line.check_inputs(args, self.options.args, type(self))

    def help(self) -> str:
        return command_line.help(type(self), self.added_arguments)

    def steps(self) -> list[Any]:
        return [mrsteps.PatternStep()]

    def run_job(self) -> None:
        command_line.set_up_logging(self.options.verbose, self.options.quiet)
        with self.make_runner() as running:
            running.run_to(self.stdout)

    def increment_counter(self, group: str, counter: str, amount: int = 1) -> None:
        if not isinstance(amount, int):
            raise TypeError(f"amount must be an integer, not {amount!r}")
        tally(str(counter), amount, str(group))

    def set_status(self, msg: str) -> None:
        """Tasks keep themselves alive, so there is nothing for this to do."""

    def parse_output(self, chunks: Iterable[bytes]) -> Iterator[tuple[Any, Any]]:
        """(None, record) pairs, or whatever the last plain step yielded."""
        if mrsteps.following_steps(self):
            yield from super().parse_output(chunks)
            return
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "output")
            with open(path, "wb") as file:
                file.writelines(chunks)
            with Pattern(["--no-conf", "--quiet", "--num-cores=1"]).make_runner() as running:
                records = running.plan.open([path], self.written_as)
                yield from ((None, record) for record in results.as_dicts(records))


def _listed(source: Any) -> list[Any]:
    is_paths = isinstance(source, list | tuple) and source and not isinstance(source[0], dict)
    return list(source) if is_paths else [source]
