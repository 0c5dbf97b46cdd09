"""The default runner's engine: files read in place, on all cores, with partials kept as frames."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import polars as pl

from mrpatterns.core.flow import steps
from mrpatterns.core.flow.explain import describe
from mrpatterns.core.flow.frames import compact, size_of
from mrpatterns.core.flow.launch import Engine
from mrpatterns.core.flow.report import Report, reporting_to
from mrpatterns.core.flow.steps import Branch, InputBlocks, Map, Step
from mrpatterns.formats.files.blocks import Block
from mrpatterns.formats.output.writing import Output
from mrpatterns.runners.folders import new_folder
from mrpatterns.runners.pool import Processes, ordered_map
from mrpatterns.runners.progress import Progress
from mrpatterns.runners.shuffle.gathering import PileRows, gathered, reducer_inputs
from mrpatterns.runners.shuffle.pile import MB, Pile, Workspace

_PROCESS_START = 0.25  # seconds; Python work that takes less is done before processes would be up


def mapped(maps: Sequence[Map], item: Any) -> Iterator[pl.DataFrame]:
    """The frames that `item` becomes. A small one is copied, so that its block can be freed."""
    size = item.size if isinstance(item, Block | PileRows) else 0
    for frame in steps.apply(maps, item):
        yield compact(frame) if 2 * size_of(frame) < size else frame


def mapped_ahead(maps: Sequence[Map], limit: int, item: Any) -> Iterable[pl.DataFrame]:
    """`mapped`, with the first `limit` bytes made now and the rest only when asked for."""
    frames, made = mapped(maps, item), []
    for frame in frames:
        made.append(frame)
        if (limit := limit - size_of(frame)) < 0:
            return chain(made, frames)
    return made


def set_aside(frames: Iterable[pl.DataFrame], workspace: Workspace) -> Iterator[pl.DataFrame]:
    """All the frames, made now. Those past a frame's limit wait on disk."""
    held, room, rest = [], workspace.frame_limit, Pile(workspace, on_disk=True)
    for frame in frames:
        if room > 0:
            held.append(frame)
            room -= size_of(frame)
        else:
            rest.add(frame)
    return chain(held, (piece.load() for piece in rest.pieces))


class Embedded:
    """The engine that runs steps in this process, on all its cores."""

    def __init__(self, workspace: Workspace, progress: Progress) -> None:
        self.workspace, self.progress = workspace, progress
        self.report, self.memory = Report(), workspace.memory
        self.last_run = False  # no sub-job follows, so a pipe need not be kept for reading again

    def reducers(self, size: int | None) -> int:
        return 1

    def frames(self, branches: Sequence[Branch]) -> Iterator[pl.DataFrame]:
        return self._pass(branches, None)

    def head(self, branches: Sequence[Branch], limit: int) -> Pile:
        return Pile.of(self._pass(branches, limit), self.workspace)

    def _pass(self, branches: Sequence[Branch], limit: int | None) -> Iterator[pl.DataFrame]:
        if self.last_run:
            inputs = [origin.sample.input for origin in steps.inputs_behind(branches)]
            readings = Counter(file for input in inputs for file in input.files)
            for file in (file for file, count in readings.items() if count == 1):
                inputs[0].access.last_pass(file)
        report = Report(spool=self.report.spool)
        frames = self._frames(branches, report, dict.fromkeys(steps.shared_steps(branches)))
        with closing(frames):  # type: ignore[type-var]
            while True:
                with reporting_to(report):
                    frame = next(frames, None)
                if frame is None:
                    break
                yield frame if limit is None else frame.head(limit)
                if limit is not None and (limit := limit - frame.height) <= 0:
                    break
        self.report.add_pass(report)

    def each(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """`map` on all cores, for reading and writing. It keeps one item a core ahead."""
        cores = self.workspace.cores
        if not self.workspace.has_room_to_spare:
            return map(function, items)
        return ordered_map(function, items, cores, lambda _: 1 / cores)

    def keep(self, branches: Sequence[Branch]) -> Pile:
        return Pile.of(self.frames(branches), self.workspace)

    def save(self, branches: Sequence[Branch], output: Output, folder: str) -> None:
        with new_folder(folder) as draft:
            output.write_parts(self.frames(branches), draft, 0, self.each)

    def _frames(
        self, branches: Sequence[Branch], report: Report, shared: dict[Step, Pile | None]
    ) -> Iterator[pl.DataFrame]:
        """A `shared` step runs for the first branch that reads it, and is kept for the others."""
        for branch in branches:
            origin, maps = branch.origin, branch.maps
            items: Iterable[Any]
            if isinstance(origin, InputBlocks):
                items = self._blocks(origin, any(map.python for map in maps))
            elif isinstance(origin, Step) and origin in shared:
                alone = Branch(replace(origin))  # a copy, which is not shared
                items = shared[origin] = shared[origin] or Pile.of(
                    self._frames([alone], report, shared), self.workspace
                )
            elif isinstance(origin, Step):
                partials = self._frames(origin.branches, report, shared)
                pile = gathered(partials, origin.shuffle, self.workspace)
                items = self._counted(reducer_inputs(pile, origin.shuffle), "reduce", pile.size)
                maps = (origin.shuffle.reduce, *maps)
            else:
                items = origin
            if any(map.python for map in maps):
                yield from self._in_processes(maps, iter(items), report)
            else:
                work = partial(mapped_ahead, maps, self.workspace.frame_limit)
                yield from chain.from_iterable(
                    ordered_map(work, items, self.workspace.cores, self._share)
                )

    def _share(self, item: Any) -> float:
        return self.workspace.share(item.size if isinstance(item, PileRows) and item.fits else 0)

    def _blocks(self, origin: InputBlocks, python: bool) -> Iterator[Block]:
        input = origin.sample.input
        largest = 2 * MB if python else 16 * MB if input.layout.typed else 8 * MB
        size = min(self.workspace.block_size, largest)
        exact = all(source.splittable for source in input.sources)
        return self._counted(input.blocks(size, self.each), "map", input.size if exact else None)

    def _counted(self, items: Iterable[Any], phase: str, total: int | None) -> Iterator[Any]:
        done = 0
        self.progress.show(phase, done, total)
        for item in items:
            self.progress.show(phase, done, total)
            done += item.size
            yield item

    def _in_processes(
        self, maps: Sequence[Map], items: Iterator[Any], report: Report
    ) -> Iterator[pl.DataFrame]:
        """Python work starts here, and moves to processes once it has proved long enough."""
        from mrpatterns.runners import pickling

        spent, function = 0.0, None
        for item in items:
            if spent > _PROCESS_START and self.workspace.cores > 1:
                try:
                    function = pickling.dumps(partial(steps.apply, maps))
                    items = chain([item], items)
                    break
                except Exception as error:  # it holds a lock or a connection, say
                    self.progress.say(f"using one core: the job cannot be copied ({error})")
                    spent = float("-inf")
            start = time.perf_counter()
            yield from mapped(maps, item)
            spent += time.perf_counter() - start
        if function is None:
            return
        with closing(Processes(function, self.workspace.cores, report)) as processes:

            def work(item: Any) -> Iterable[pl.DataFrame]:
                too_large = isinstance(item, PileRows) and not item.fits
                return (
                    mapped(maps, item) if too_large else set_aside(processes(item), self.workspace)
                )

            yield from chain.from_iterable(ordered_map(work, items, self.workspace.cores))


class Rehearsal(Embedded):
    """Runs flows on the samples of their inputs, to learn the shape of their results."""

    def __init__(self, workspace: Workspace, real: Engine) -> None:
        super().__init__(workspace, Progress(None, quiet=True))
        self.sub_jobs: list[list[str]] = []
        self.memory, self._real = real.memory, real

    def reducers(self, size: int | None) -> int:
        return self._real.reducers(size)

    def frames(self, branches: Sequence[Branch]) -> Iterator[pl.DataFrame]:
        self.sub_jobs.append(describe(branches, self.memory))
        return self.unlisted(branches)

    def unlisted(self, branches: Sequence[Branch]) -> Iterator[pl.DataFrame]:
        """The frames of a trial, which is no sub-job and so not for --explain."""
        return super().frames(branches)

    def _blocks(self, origin: InputBlocks, python: bool) -> Iterator[Block]:
        return iter(origin.sample.blocks)
