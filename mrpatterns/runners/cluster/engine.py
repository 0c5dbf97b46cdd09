"""Turning a flow into a series of cluster jobs, whatever it is that runs them."""

import math
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import polars as pl

from mrpatterns.core.flow import steps
from mrpatterns.core.flow.frames import concat, size_of
from mrpatterns.core.flow.keys import Order
from mrpatterns.core.flow.report import Report
from mrpatterns.core.flow.steps import Branch, InputBlocks, Kept, Map, Shuffle, Step
from mrpatterns.formats.detection.detector import Source
from mrpatterns.formats.files.blocks import SplitInsideRecord
from mrpatterns.formats.files.finding import is_uri
from mrpatterns.formats.output.writing import Output
from mrpatterns.runners.cluster.job import ClusterJob, Placed
from mrpatterns.runners.cluster.notes import Doubtful
from mrpatterns.runners.cluster.run import ClusterRun
from mrpatterns.runners.folders import new_folder
from mrpatterns.runners.shuffle import buckets
from mrpatterns.runners.shuffle.pile import MB

REDUCERS = "mapreduce.job.reduces"
LEAST_SPLIT_SIZE = "mapreduce.input.fileinputformat.split.minsize"
DRIVER_BYTES = "mrpatterns.driver.bytes"  # the launcher finishes a result this small itself
TASK_MEMORY = 768 * MB
_GROUP_BYTES, _GROUP_FILES, _FEW_FILES = 256 * MB, 2000, 4


class Cluster:
    """An engine. A subclass says how one job is launched, and how files get to it."""

    def __init__(self, run: ClusterRun) -> None:
        self.run, self.driver, self.jobconf = run, run.embedded, run.option("jobconf")
        self.report, self.memory = self.driver.report, run.job.memory or TASK_MEMORY
        self._results: WeakKeyDictionary[Step, Kept] = WeakKeyDictionary()
        self._unsplit: set[InputBlocks] = set()
        self._started = self._foreseen = 0  # jobs

    def _launch(
        self, job: ClusterJob, origins: Sequence[InputBlocks | Kept], folder: str | None
    ) -> tuple[Kept, Report]:
        self._started += 1
        self.run.job_title = f"job {self._started} of {max(self._started, self._foreseen)}"
        return self.launch(job, origins, folder)

    def launch(
        self, job: ClusterJob, origins: Sequence[InputBlocks | Kept], folder: str | None
    ) -> tuple[Kept, Report]:
        """Run one job, whose parts go to `folder` if there is one; or raise why it failed."""
        raise NotImplementedError

    def upload(self, rows: Kept) -> Kept:
        raise NotImplementedError

    def assignments(
        self, origin: InputBlocks, placed: Sequence[Placed], allows: Callable[[Source, str], bool]
    ) -> Iterator[tuple[list[Placed], bool]]:
        """The files in order, as (files, whether to split). Those read whole go in groups.

        Compressed files are among those, and small ones if there are many, and any whose records
        are known to span lines.
        """
        spanning = origin.sample.layout.multiline and (
            any(origin.sample is other.sample for other in self._unsplit)
            or origin.sample.records.str.contains("\n", literal=True).any()
        )
        group: list[Placed] = []
        size = 0
        for source, uri in placed:
            worth_it = len(placed) <= _FEW_FILES or (source.file.size or 0) > 32 * MB
            split = source.splittable and worth_it and not spanning and allows(source, uri)
            full = size > _GROUP_BYTES or len(group) == _GROUP_FILES
            if group and (split or full or _scheme(uri) != _scheme(group[0][1])):
                yield group, False
                group, size = [], 0
            if split:
                yield [(source, uri)], True
            else:
                group.append((source, uri))
                size += (source.file.size or 0) * (1 if source.splittable else 5)
        if group:
            yield group, False

    def reducers(self, size: int | None) -> int:
        wanted = max(math.ceil((size or 0) / (1024 * MB)), self.run.least_reducers)
        return min(max(int(self.jobconf.get(REDUCERS, min(wanted, 2000))), 1), 2**16)

    def frames(self, branches: Sequence[Branch]) -> Iterator[pl.DataFrame]:
        branches, here = self._finishing(branches, streaming=True)
        return self.driver.frames(branches) if here else iter(self._job(branches))

    def keep(self, branches: Sequence[Branch]) -> Kept:
        branches, here = self._finishing(branches, streaming=True)
        return self.driver.keep(branches) if here else self._job(branches)

    def head(self, branches: Sequence[Branch], limit: int) -> Kept:
        """The launcher reads an input itself, since tasks could not tell when to stop."""
        if not all(isinstance(branch.origin, InputBlocks) for branch in branches):
            branches = [Branch(self.keep(branches))]
        return self.driver.head(branches, limit)

    def save(self, branches: Sequence[Branch], output: Output, folder: str) -> None:
        branches, here = self._finishing(
            steps.unsorted(branches, only_optional=True), streaming=False
        )
        if not here:
            self._job(branches, output, folder)
        elif not is_uri(folder):
            self.driver.save(branches, output, folder)
        else:
            system = self.run.file_system(folder)
            with new_folder(folder, system), system.filling(folder, self.run.scratch()) as local:
                output.write_parts(self.driver.frames(branches), local, 0)

    def _finishing(
        self, branches: Sequence[Branch], streaming: bool
    ) -> tuple[Sequence[Branch], bool]:
        """The last piece of work, and whether it is too little to be worth a job of its own."""
        self._foreseen = max(
            self._foreseen, self._started + len(_jobs_behind(branches, self._results))
        )
        if all(not origin.sample.input.sources for origin in steps.inputs_behind(branches)) and any(
            steps.inputs_behind(branches)
        ):
            return branches, True
        inputs, step = branches, branches[0].origin
        if len(branches) == 1 and isinstance(step, Step) and _may_be_small(step):
            inputs = step.branches
            if any(isinstance(branch.origin, Step) for branch in inputs):
                inputs = (Branch(self.keep(inputs)),)
                branches = [replace(branches[0], origin=replace(step, branches=inputs))]
            if (
                streaming
                and step.shuffle.optional
                and len(inputs) == 1
                and not any(steps.inputs_behind(inputs))
            ):
                return branches, True
        if any(isinstance(branch.origin, InputBlocks | Step) for branch in inputs):
            return branches, False
        if streaming and len(branches) == 1 and inputs is branches and not branches[0].maps:
            return branches, True
        least = 16 * MB if streaming or REDUCERS not in self.jobconf else 0  # parts were asked for
        return branches, self._size(inputs) < int(self.jobconf.get(DRIVER_BYTES, least))

    def _size(self, branches: Sequence[Branch]) -> int:
        origins: list[Any] = [branch.origin for branch in branches]
        return sum(
            (o.sample.input.size or 0) if isinstance(o, InputBlocks) else o.size for o in origins
        )

    def _job(
        self, branches: Sequence[Branch], output: Output | None = None, folder: str | None = None
    ) -> Kept:
        step = branches[0].origin
        if len(branches) > 1 or not isinstance(step, Step) or step in self._results:
            inputs = [self._ready(branch) for branch in branches]
            job = ClusterJob([branch.maps for branch in inputs], self.memory, output=output)
            ordered = len(inputs) == 1 and getattr(inputs[0].origin, "ordered", False)
        else:
            inputs, shuffle = [self._ready(branch) for branch in step.branches], step.shuffle
            reducers = self.reducers(self._size(inputs)) if shuffle.key or shuffle.total else 1
            bounds = self._bounds(inputs, shuffle, reducers) if shuffle.total else None
            feeds, ordered = [branch.maps for branch in inputs], shuffle.total
            job = ClusterJob(
                feeds, self.memory, shuffle, branches[0].maps, reducers, bounds, output
            )
        stored, report = self._verified(replace(job, ordered=ordered), inputs, folder)
        self.report.add_pass(report)
        stored.ordered = ordered
        return stored

    def _ready(self, branch: Branch) -> Branch:
        """The branch, starting from something that tasks can read."""
        origin = branch.origin
        if isinstance(origin, InputBlocks) and not origin.sample.input.sources:
            return Branch(self.upload(self.driver.keep([branch])))
        if isinstance(origin, Step):
            if origin not in self._results:
                self._results[origin] = self.keep([Branch(origin)])
            origin = self._results[origin]
        if isinstance(origin, Kept) and not origin.on_cluster:
            origin = self.upload(origin)
        return replace(branch, origin=origin)

    def _bounds(
        self, inputs: Sequence[Branch], shuffle: Shuffle, reducers: int
    ) -> pl.DataFrame | None:
        """Sample the sort keys in a job of its own, to give each reducer an equal range."""
        if reducers == 1:
            return None
        self._foreseen += 1
        stride = max(self._size(inputs) // (200 * reducers), 1)
        sampling = Map(partial(_sample, shuffle.order, stride))
        job = ClusterJob([(*branch.maps, sampling) for branch in inputs], self.memory)
        sample = list(self._verified(job, inputs, None)[0])
        return buckets.boundaries(concat(sample), shuffle.order, reducers) if sample else None

    def _verified(
        self, job: ClusterJob, inputs: Sequence[Branch], folder: str | None
    ) -> tuple[Kept, Report]:
        """Each task assumes that its split starts outside quotes, and checks that it ends so.

        If all the checks pass, every boundary is proved by induction. If one fails, the job runs
        again with those files unsplit.
        """
        origins: list[Any] = [branch.origin for branch in inputs]
        try:
            try:
                return self._launch(job, origins, folder)
            except Doubtful as doubtful:
                only_checking = ClusterJob([[Map(lambda _: ())] for _ in inputs], self.memory)
                with suppress(Doubtful):
                    self._launch(only_checking, origins, None)
                raise doubtful.error from None
        except SplitInsideRecord:
            self.driver.progress.say("some records span lines, so each file goes to a single task")
            self._unsplit.update(steps.inputs_behind(inputs))
            return self._launch(job, origins, folder)


def _may_be_small(step: Step) -> bool:
    """Whether it sorts, or takes all of one step's result to one reducer."""
    (first, *others), shuffle = step.branches, step.shuffle
    return shuffle.total or (
        not shuffle.key and not others and not isinstance(first.origin, InputBlocks)
    )


def _jobs_behind(branches: Sequence[Branch], known: Container[Step]) -> set[Step]:
    """The steps that are sure to need a job."""
    found: set[Step] = set()
    for step in (branch.origin for branch in branches):
        if isinstance(step, Step) and step not in known:
            is_first = not any(isinstance(branch.origin, Step | Kept) for branch in step.branches)
            found |= _jobs_behind(step.branches, known)
            found |= {step} if is_first or not _may_be_small(step) else set()
    return found


def _scheme(uri: str) -> str:
    return uri.partition(":")[0] if is_uri(uri) else ""


def _sample(order: Sequence[Order], stride: int, frame: pl.DataFrame) -> pl.DataFrame:
    wanted = min(math.ceil(size_of(frame) / stride), frame.height)
    rows = frame.select(key.by for key in order).sample(wanted, seed=0)
    return rows.with_columns(pl.col(pl.String).str.head(256))  # a boundary need not be a real row
