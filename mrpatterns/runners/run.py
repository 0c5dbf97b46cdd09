"""One run of a job, on any runner: make the plan, have the engine run it, deliver the result."""

import contextlib
import os
import stat
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import IO, Any

import polars as pl

from mrpatterns.core.flow.explain import describe
from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.flow.launch import Engine
from mrpatterns.core.flow.report import OURS
from mrpatterns.core.flow.tracebacks import as_pattern_error
from mrpatterns.core.job.pattern import Pattern
from mrpatterns.core.job.plan import Plan
from mrpatterns.core.records import results
from mrpatterns.core.records.environment import as_variables, in_environment
from mrpatterns.core.records.records import Records
from mrpatterns.errors import UsageError, plural
from mrpatterns.formats.detection.detector import BY_EXTENSION
from mrpatterns.formats.files.finding import FileAccess, is_uri
from mrpatterns.formats.output.terminal import printable
from mrpatterns.formats.output.writing import OUTPUT_FORMATS, Output
from mrpatterns.runners.embedded import Embedded, Rehearsal
from mrpatterns.runners.folders import check_unused
from mrpatterns.runners.pool import available_cores
from mrpatterns.runners.progress import Progress
from mrpatterns.runners.rejects import Rejects
from mrpatterns.runners.shuffle.pile import Workspace, default_memory
from mrpatterns.runners.side_files import among_side_files

SPLIT_SIZE = "mapreduce.input.fileinputformat.split.maxsize"


class Run:
    """The default runner. The others replace how it reaches files, and its engine.

    `mrjob_runners` joins each to its mrjob runner class, which supplies the methods left open here.
    """

    job: Pattern
    alias: str
    _result: tuple[Flow, Output] | None = None

    def scratch(self) -> str:
        """A private local folder, removed when the run ends."""
        raise NotImplementedError

    def option(self, name: str) -> Any:
        """One of mrjob's options, from the command line or mrjob.conf."""
        raise NotImplementedError

    def side_files(self) -> tuple[dict[str, str], dict[str, str]]:
        """The paths of the job's files and archives, by their names in a task's folder."""
        raise NotImplementedError

    def make_access(self) -> FileAccess:
        return FileAccess(self.job.stdin, self.scratch)

    def make_engine(self) -> Engine:
        return self.embedded

    def output_folder(self, name: str) -> str:
        """Where -o leads, after checking that nothing is there to be mixed in or lost."""
        folder = self.access.absolute(name.removeprefix("file://"))
        check_unused(folder)
        return folder

    def placed_path(self, path: str) -> str:
        """A path of the user's that still holds after a change of directory."""
        return path if is_uri(path) else self.access.absolute(path)

    @contextlib.contextmanager
    def _like_a_task(self) -> Iterator[None]:
        """Hooks run in this process too, and expect a task's files and environment."""
        with (
            in_environment(as_variables(self.option("jobconf")) | self.option("cmdenv")),
            among_side_files(self.job, *self.side_files(), self.scratch),
        ):
            yield

    @cached_property
    def access(self) -> FileAccess:
        return self.make_access()

    @cached_property
    def progress(self) -> Progress:
        return Progress(self.job.stderr, self.job.options.quiet)

    @cached_property
    def embedded(self) -> Embedded:
        cores = self.option("num_cores") or available_cores()
        memory = self.job.memory or default_memory()
        workspace = Workspace(memory, cores, self.option("local_tmp_dir"))
        workspace.block_size = int(self.option("jobconf").get(SPLIT_SIZE, workspace.block_size))
        return Embedded(workspace, self.progress)

    @cached_property
    def plan(self) -> Plan:
        engine, name, explaining = self.make_engine(), self.job.options.output_dir, self.job.explain
        self._rehearsal = Rehearsal(self.embedded.workspace, engine)
        engines = (self._rehearsal, self._rehearsal) if explaining else (engine, self.embedded)
        return Plan(
            engines[0],
            engines[1],
            self._rehearsal.unlisted,
            self.progress.say,
            explaining,
            self.job.rejects is not None,
            files=self.access,
            output_folder=self.output_folder(name) if name else None,
        )

    @contextlib.contextmanager
    def _running(self) -> Iterator[Flow | Records]:
        plan = self.plan  # before any change of directory
        rejects = None
        if self.job.rejects is not None and not plan.explaining:
            rejects, folder = Rejects(self.embedded.workspace), self.output_folder(self.job.rejects)
            if folder == plan.output_folder:
                raise UsageError("--rejects needs a folder of its own, not that of -o")
            plan.engine.report.spool = rejects.add
        with contextlib.closing(self.progress), self._like_a_task():
            yield self.job.result(plan)
            if rejects:
                rejects.save(plan, folder)
        if not self.plan.explaining:
            self._report()

    def _report(self) -> None:
        report = self.plan.engine.report
        groups = report.by_group()
        for message in self.plan.closing_messages(groups.get(OURS, {})):
            self.progress.say(message)
        for group, counters in groups.items():
            for name, count in counters.items() if group != OURS else ():
                self.progress.say(f"{group}, {name}: {count}")
        if report.skipped:
            self.progress.say(f"skipped {plural(report.skipped, 'bad record')}:")
            for _, example in report.examples:
                self.progress.say(example)

    def _prepared(self, flow: Flow | Records, terminal: bool = False) -> tuple[Flow, Output]:
        flow, output = results.for_output(
            flow, self.job.output_format or self._format_by_name(flow), terminal
        )
        self.embedded.last_run = True
        self.job.written_as = output.read_back()
        return flow, output

    def _format_by_name(self, result: Flow | Records) -> str | None:
        """The format whose extension -o ends in, unless the result has that one anyway."""
        format = BY_EXTENSION.get(
            os.path.splitext((self.plan.output_folder or "").rstrip("/"))[1].lower()
        )
        form = results.as_flow(result).form
        usual = form.default_layout.with_columns(())
        usual = form.layout if form.layout and not form.layout.typed else usual
        is_other = format != usual.format
        return format if is_other and format in OUTPUT_FORMATS else None

    def run_to(self, stdout: IO[bytes]) -> None:
        """The command line's run: the result goes to `stdout` as it comes, or else to -o."""
        if self.option("num_cores"):
            os.environ.setdefault("POLARS_MAX_THREADS", str(self.option("num_cores")))
        terminal = stdout.isatty() and not self.job.options.output_dir
        try:
            with contextlib.redirect_stdout(sys.stderr), self._running() as flow:
                self._refuse_own_output(stdout)
                flow, output = self._prepared(flow, terminal)
                output = replace(output, window=_width_of(stdout)) if terminal else output
                if self.plan.explaining:
                    stdout.write(printable(self._explanation(flow)).encode())
                    return
                if self.plan.output_folder:
                    flow = flow.keep() if self.job.cats_output else flow
                    self.plan.engine.save(flow.branches, output, self.plan.output_folder)
                if self.job.cats_output:
                    self._write(output.chunks(flow.batches(), each=self.embedded.each), stdout)
                elif not self.plan.output_folder:
                    flow.keep()
        except (Exception, pl.exceptions.PanicException) as error:
            raise as_pattern_error(error) from None

    def _refuse_own_output(self, stdout: IO[bytes]) -> None:
        """`job a >> a` would read on for ever, and `job a > a` finds its input emptied."""
        with contextlib.suppress(OSError):  # a buffer, or a file on a cluster
            written = os.fstat(stdout.fileno())
            for file in (file for sample in self.plan.samples for file in sample.input.files):
                if stat.S_ISREG(written.st_mode) and os.path.samestat(written, os.stat(file.path)):
                    raise UsageError(f"{file.label} is also where the output goes")

    def _write(self, chunks: Iterator[bytes], stdout: IO[bytes]) -> None:
        terminal = stdout.isatty()
        for chunk in chunks:
            if terminal or not stdout.seekable():  # a pipe's reader may print at any moment
                self.progress.close()
            if terminal:
                chunk = printable(chunk.decode(errors="backslashreplace")).encode()
            unwritten = memoryview(chunk)
            while unwritten:  # under `python -u`, a write may take only some
                unwritten = unwritten[stdout.write(unwritten) :]
        stdout.flush()

    def _explanation(self, flow: Flow) -> str:
        lines = [f"{type(self.job).__name__}, on the {self.alias} runner", *self.plan.reasons]
        sub_jobs = self._rehearsal.sub_jobs
        for steps in dict.fromkeys(map(tuple, sub_jobs)):
            lines += ["sub-job" + (", repeated" if sub_jobs.count(list(steps)) > 1 else ""), *steps]
        return "\n".join([*lines, "job", *describe(flow.branches, self.plan.memory), ""])

    def collect(self) -> pl.DataFrame:
        with self._running() as flow:
            if self.plan.explaining:
                return pl.DataFrame({"plan": self._explanation(results.as_flow(flow)).splitlines()})
            return results.as_frame(flow)

    def close(self) -> None:
        self._result = None
        if "access" in vars(self):
            self.access.close()

    # mrjob's own interface

    def run(self) -> None:
        if self._result:
            raise ValueError("Job already ran!")
        with self._running() as flow:
            flow, output = self._prepared(flow)
            self._result = flow.keep(), output
            for first in islice(self._result[0].batches(), int(not output.whole)):
                self.job.written_as = output.read_back(first)
            if self.plan.output_folder and not self.plan.explaining:
                self.plan.engine.save(self._result[0].branches, output, self.plan.output_folder)

    def cat_output(self) -> Iterator[bytes]:
        if not self._result:
            raise ValueError("Run the job before streaming output")
        flow, output = self._result
        return output.chunks(flow.batches())

    def get_output_dir(self) -> str | None:
        if not self._result or self.plan.output_folder:
            return self.plan.output_folder if self._result else None
        if not os.path.isdir(folder := os.path.join(self.scratch(), "output")):
            self.embedded.save(self._result[0].branches, self._result[1], folder)
        return folder

    def counters(self) -> list[dict[str, dict[str, int]]]:
        """One entry, for the whole job."""
        return [self.plan.engine.report.by_group()]


def _width_of(terminal: IO[bytes]) -> int:
    with contextlib.suppress(OSError):
        return os.get_terminal_size(terminal.fileno()).columns or 80
    return 80
