"""The engine for Hadoop Streaming jobs, whether Hadoop, EMR or this machine runs them."""

import itertools
import json
import math
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import polars as pl

from mrpatterns.core.flow.report import Report
from mrpatterns.core.flow.steps import InputBlocks, Kept
from mrpatterns.errors import PatternError
from mrpatterns.formats.detection.detector import Source
from mrpatterns.formats.files.finding import as_stream, is_uri
from mrpatterns.runners.cluster import bootstrap, notes, shipping
from mrpatterns.runners.cluster.engine import LEAST_SPLIT_SIZE, REDUCERS, Cluster
from mrpatterns.runners.cluster.job import ClusterJob, Placed
from mrpatterns.runners.cluster.run import ClusterRun
from mrpatterns.runners.cluster.task import TaskPlan, path_of, read_lines, write_lines
from mrpatterns.runners.filesystems import FileSystem
from mrpatterns.runners.folders import SUCCESS
from mrpatterns.runners.run import SPLIT_SIZE
from mrpatterns.runners.shuffle.pile import MB

COMMITTER = "mapred.output.committer.class"
_HEAP_MB = 512
_JAVA_FLAGS = (
    f"-Xmx{_HEAP_MB}m -XX:+UseSerialGC -XX:CompressedClassSpaceSize=64m "
    "-XX:ReservedCodeCacheSize=64m"
)


@dataclass(frozen=True)
class StreamingJob:
    inputs: list[str]
    output: str
    mapper: list[str]
    reducer: list[str] | None
    jobconf: dict[str, Any]
    files: dict[str, str]  # by their names in a task's folder
    archives: dict[str, str]
    side_output: bool


@dataclass(frozen=True)
class Outcome:
    failure: str | None = None  # what the cluster said, if the job failed
    noted: bool = True  # whether any task may have left a note


class StreamingRun(ClusterRun):
    """What differs between the places that run streaming jobs."""

    used_cluster_scratch = False
    ends_jobs_at_once = True  # when the launcher is interrupted
    input_room = 400_000  # the characters of a command line that may go to naming inputs

    def cluster_scratch(self) -> str:
        raise NotImplementedError

    def task_command(self) -> list[str]:
        raise NotImplementedError

    def submit(self, job: StreamingJob) -> Outcome:
        raise NotImplementedError

    def make_scratch(self, uri: str) -> None:
        self.file_system(uri).make_folder(uri)

    def place_packages(self, archive: str) -> str:
        """Where tasks are to get the archive of packages from."""
        return archive

    def make_engine(self) -> "Streaming":
        return Streaming(self)


class _Parts(Kept):
    """A folder of payloads, a line each."""

    on_cluster = True

    def __init__(self, system: FileSystem, folder: str) -> None:
        self.system, self.folder = system, folder

    @cached_property
    def size(self) -> int:
        return 2 * sum(self.system.list(self.folder).values())  # they are compressed

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return read_lines(as_stream(self.system.read_matching(f"{self.folder}/part-*")))


class Streaming(Cluster):
    run: StreamingRun

    def __init__(self, run: StreamingRun) -> None:
        super().__init__(run)
        self.system = run.file_system(run.cluster_scratch())
        self._numbers = itertools.count(1)
        self._uploaded: dict[str, str] = {}

    @cached_property
    def scratch(self) -> str:
        self.run.used_cluster_scratch = True
        self.run.make_scratch(self.run.cluster_scratch())
        return self.run.cluster_scratch()

    def upload(self, rows: Kept) -> Kept:
        local, uri = self._outbox()
        with open(local / "part-00000", "wb") as file:
            write_lines(rows, file)
        self._send(local, uri)
        stored = _Parts(self.system, uri)
        stored.ordered = True
        return stored

    def _outbox(self) -> tuple[Path, str]:
        """A local folder, and where it will be once sent."""
        name = f"upload-{next(self._numbers)}"
        local = Path(self.run.scratch(), name)
        local.mkdir()
        return local, f"{self.scratch}/{name}" if is_uri(self.scratch) else str(local)

    def _send(self, local: Path, uri: str) -> None:
        if is_uri(uri) and any(local.iterdir()):
            self.system.put(str(local), uri)

    def launch(
        self, job: ClusterJob, origins: Sequence[InputBlocks | Kept], folder: str | None
    ) -> tuple[Kept, Report]:
        name = f"job-{next(self._numbers)}"
        plan = TaskPlan(job, folder or f"{self.scratch}/{name}")
        inputs = self._inputs(plan, origins)
        notes_prefix = f"{self.scratch}/{name}"
        command = [*self.run.task_command(), shipping.BUNDLE]
        files, archives = self.run.side_files()
        files = files | {
            shipping.BUNDLE: self.run.bundle,
            "plan": self._plan_file(plan, notes_prefix),
        }
        if self.run.packages:
            archives = archives | {bootstrap.PACKAGES: self._packages}
        streaming = StreamingJob(
            inputs,
            plan.output,
            [*command, "map", "plan"],
            [*command, "reduce", "plan"] if job.shuffle else None,
            self._jobconf(
                plan, sum(o.sample.input.size or 0 for o in origins if isinstance(o, InputBlocks))
            ),
            files,
            archives,
            plan.side_output,
        )
        try:
            outcome = self.run.submit(streaming)
            said = b""
            if outcome.noted or outcome.failure:
                said = b"".join(self.system.read_matching(f"{notes_prefix}.*.note"))
            if outcome.failure:
                raise notes.cause_of_failure(said.decode().splitlines()) or PatternError(
                    outcome.failure
                )
        except BaseException as error:
            # Something else may have made the folder since the launch; EMR may not say so.
            ours = folder and is_uri(folder) and "already exists" not in str(error)
            if (
                folder
                and ours
                and not (isinstance(error, PatternError) or self.run.ends_jobs_at_once)
            ):
                self.run.progress.say(f"the job may still be writing, so {folder} is left as it is")
            elif folder and ours and not self.system.list(f"{folder}/{SUCCESS}"):
                self.system.remove(folder)
            raise
        return _Parts(self.system, plan.output), notes.combined_report(said.decode().splitlines())

    @cached_property
    def _packages(self) -> str:
        assert self.run.packages is not None
        return self.run.place_packages(self.run.packages)

    def _plan_file(self, plan: TaskPlan, notes_prefix: str) -> str:
        launcher: dict[str, Any] = {"polars": pl.__version__, "notes": notes_prefix}
        launcher |= {
            **bootstrap.this_node(),
            "ships": self.run.ships,
            "fs": self.run.file_system_flags,
        }
        # Hadoop cuts a -cmdenv value at its first space.
        launcher["cmdenv"] = {n: v for n, v in self.run.option("cmdenv").items() if " " in v}
        handle, path = tempfile.mkstemp(dir=self.run.scratch(), prefix="plan-")
        with open(handle, "wb") as file:
            file.write(json.dumps(launcher).encode() + b"\n" + self.run.pickled(plan))
        return path

    def _inputs(self, plan: TaskPlan, origins: Sequence[InputBlocks | Kept]) -> list[str]:
        """Fill in the plan's inputs, upload what is local, and return the job's input paths."""
        local, uploads = self._outbox()
        placed = {
            branch: [self._placed(source, local, uploads) for source in origin.sample.input.sources]
            for branch, origin in enumerate(origins)
            if isinstance(origin, InputBlocks)
        }
        nameable = _nameable(itertools.chain(*placed.values()), self.run.input_room)
        inputs: list[str] = []
        for branch, origin in enumerate(origins):
            if isinstance(origin, _Parts):
                inputs.append(origin.folder)
                plan.results.setdefault(path_of(origin.folder), []).append(branch)
                continue
            assert isinstance(origin, InputBlocks)
            allows = partial(_may_split, plan, nameable, branch)
            for group, split in self.assignments(origin, placed[branch], allows):
                if split:
                    ((source, uri),) = group
                    plan.splits.setdefault(path_of(uri), []).append((branch, source))
                else:
                    ticket = local / f"ticket-{len(plan.tickets)}"
                    ticket.write_text("fetch\n")
                    uri = f"{uploads}/{ticket.name}"
                    plan.tickets[path_of(uri)] = (branch, group)
                    uri = f"{uploads}/ticket-*" if is_uri(uploads) else uri
                inputs.append(uri)
        self._send(local, uploads)
        return list(dict.fromkeys(inputs))

    def _placed(self, source: Source, local: Path, uploads: str) -> tuple[Source, str]:
        """Where tasks will find a file. A local one is uploaded once, under a harmless name."""
        source, path = self.run.placed(source)
        if is_uri(uploads) and not is_uri(path) and path not in self._uploaded:
            name = f"input-{len(self._uploaded)}"
            (local / name).symlink_to(path)
            self._uploaded[path] = f"{uploads}/{name}"
        return source, self._uploaded.get(path, path)

    def _jobconf(self, plan: TaskPlan, size: int) -> dict[str, Any]:
        """Defaults, then the user's settings, then those that the result depends on."""
        container = math.ceil((self.memory // MB + 400 + _HEAP_MB + 256) / 256) * 256
        defaults: dict[str, Any] = {"stream.jobconf.truncate.limit": 20000}
        defaults["mapreduce.task.io.sort.mb"] = 100  # a site's own may not fit in our heap
        if size > 512 * MB and SPLIT_SIZE not in self.jobconf:
            # A task does one HDFS block in less time than its container takes to start.
            defaults[LEAST_SPLIT_SIZE] = min(size // 4, 512 * MB)
        for phase in ("map", "reduce"):
            defaults[f"mapreduce.{phase}.memory.mb"] = container
            defaults[f"mapreduce.{phase}.java.opts"] = _JAVA_FLAGS
        # Left to itself, Hadoop would end lines at a CR too, and so change quoted cells.
        required: dict[str, Any] = {"textinputformat.record.delimiter": "\n"}
        required[REDUCERS] = plan.job.reducers
        required["mapreduce.output.fileoutputformat.compress"] = "false"
        if plan.side_output:
            # EMR's direct committer would leave in _temporary what a task puts there.
            required[COMMITTER] = "org.apache.hadoop.mapred.FileOutputCommitter"
        if plan.job.ordered and not plan.job.shuffle:
            required[LEAST_SPLIT_SIZE] = 2**63 - 1
        return {**defaults, **self.jobconf, **required}


def _nameable(placed: Iterable[Placed], room: int) -> set[str]:
    """The largest files, as many as a command line can name. The others go by ticket."""
    sizes = {uri: source.file.size or 0 for source, uri in placed if source.splittable}
    largest = sorted(sizes, key=lambda uri: -sizes[uri])
    lengths = itertools.accumulate(len(f" -input {uri}") for uri in largest)
    return {uri for uri, length in zip(largest, lengths, strict=True) if length <= room}


def _may_split(plan: TaskPlan, nameable: set[str], branch: int, source: Source, uri: str) -> bool:
    """Hadoop reads a file once however often it is named, which suits only separate branches."""
    if uri not in nameable:
        return False
    for other_branch, other in plan.splits.get(path_of(uri), ()):
        if other_branch == branch or replace(other, number=source.number) != source:
            return False
    # It also takes commas and brackets in a path for syntax, and skips a hidden name.
    plain = r"[\w+.-]+://[\w.:-]*[\w./=-]*/[a-zA-Z0-9][\w.=-]*"
    return not is_uri(uri) or re.fullmatch(plain, uri, re.ASCII) is not None
