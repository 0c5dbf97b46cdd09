"""What the tasks of one cluster job do. A job is made at launch, and each task gets a copy."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import IO, Any

import polars as pl

from mrpatterns.core.flow.frames import from_bytes, size_of, to_bytes
from mrpatterns.core.flow.steps import Map, Shuffle
from mrpatterns.errors import PatternError
from mrpatterns.formats.csv.delimited import Delimited
from mrpatterns.formats.detection.detector import Source
from mrpatterns.formats.files.blocks import Block, at_least_one, coalesced
from mrpatterns.formats.files.decoding import RECORD_LIMIT
from mrpatterns.formats.files.finding import FileAccess, as_stream, is_uri
from mrpatterns.formats.output.writing import Output
from mrpatterns.runners.cluster.remote import copies
from mrpatterns.runners.embedded import mapped, mapped_ahead
from mrpatterns.runners.filesystems import FileSystem
from mrpatterns.runners.pool import ordered_map
from mrpatterns.runners.shuffle import buckets
from mrpatterns.runners.shuffle.gathering import gathered, reducer_inputs
from mrpatterns.runners.shuffle.pile import MB, Pile, Workspace

Item = tuple[int, Any]  # a block or a frame, and the number of the branch that it feeds
Placed = tuple[Source, str]  # a file, and the path or URI at which tasks find it


@dataclass(frozen=True)
class ClusterJob:
    """One pass of mappers and, if there is a shuffle, one of reducers."""

    feeds: Sequence[Sequence[Map]]  # the maps of each branch
    memory: int
    shuffle: Shuffle | None = None  # None for a map-only job
    after: Sequence[Map] = ()  # maps fused into the reducer
    reducers: int = 0
    bounds: pl.DataFrame | None = None  # between the reducers of a total order
    output: Output | None = None  # if the result is the user's part files
    ordered: bool = False  # the parts must come out in the order of those that go in
    fingerprint: list[int] = field(default_factory=buckets.hash_fingerprint)

    def workspace(self) -> Workspace:
        return Workspace(self.memory, 1, ".")

    def task(
        self,
        phase: str,
        given: Iterable[Any],
        write: Callable[[Iterator[pl.DataFrame]], None] | None,
    ) -> Iterator[Any]:
        """One task, from a mapper's items or a reducer's payloads.

        It gives (reducer, payload) pairs if a shuffle follows, and otherwise payloads, unless
        there is a `write` to take its frames.
        """
        if phase == "map" and self.shuffle:
            yield from self._partials(given)
            return
        frames = self._map(given) if phase == "map" else self._reduce(given)
        if write:
            write(frames)
        else:
            yield from payloads(frames)

    def _map(self, items: Iterable[Item]) -> Iterator[pl.DataFrame]:
        """One thread maps while this one reads on, so that whatever feeds us is not held up."""
        limit = self.workspace().frame_limit
        made = ordered_map(lambda item: mapped_ahead(self.feeds[item[0]], limit, item[1]), items, 1)
        return chain.from_iterable(made)

    def _partials(self, items: Iterable[Item]) -> Iterator[tuple[int, bytes]]:
        """A mapper's output, as (reducer, payload): combined here, and in few large payloads."""
        shuffle, workspace = self.shuffle, self.workspace()
        assert shuffle is not None
        if self.fingerprint != buckets.hash_fingerprint():
            raise PatternError("this node's Polars hashes differently; install the same build")
        frames = self._map(items)
        if shuffle.combine:
            inputs = reducer_inputs(gathered(frames, shuffle, workspace), shuffle)
            frames = (
                shuffle.combine(frame) for rows in inputs for frame in rows.pile.frames(64 * MB)
            )
        for frame in _regrouped(frames, workspace):
            if frame.is_empty():  # so that even with no rows at all, one reducer runs
                yield 0, to_bytes(frame)
                continue
            if self.bounds is None:
                destinations = buckets.by_hash(frame, shuffle.key, self.reducers)
            else:
                destinations = buckets.by_range(frame, shuffle.order, self.bounds)
            for reducer, part in buckets.partitioned(frame, destinations).items():
                yield from ((reducer, payload) for payload in payloads([part]))

    def _reduce(self, received: Iterable[bytes]) -> Iterator[pl.DataFrame]:
        assert self.shuffle is not None
        pile = gathered(map(from_bytes, received), self.shuffle, self.workspace())
        for rows in reducer_inputs(pile, self.shuffle):
            yield from mapped((self.shuffle.reduce, *self.after), rows)


def _regrouped(frames: Iterable[pl.DataFrame], workspace: Workspace) -> Iterator[pl.DataFrame]:
    pile = Pile(workspace)
    for frame in frames:
        pile.add(frame)
        if pile.size >= workspace.frame_size:
            yield pile.load(pile.pieces)
            pile.pieces = []
    yield from pile.frames(workspace.frame_limit)
    if pile.pieces and pile.blank is not None:
        yield pile.blank


def payloads(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    """Compressed Arrow, a few megabytes at a time: Hadoop holds each whole, several times over."""
    for frame in frames:
        rows = max(4 * MB * frame.height // max(size_of(frame), 1), 1)
        for piece in frame.iter_slices(rows) if frame.height else [frame]:
            yield to_bytes(piece, "lz4")


def whole_files(
    placed: Sequence[Placed], system: FileSystem, size: int, folder: str
) -> Iterator[Block]:
    """Remote files are copied to `folder`, and must stay there until their blocks are mapped."""
    access = FileAccess(io.BytesIO(), os.getcwd)
    files = [replace(source.file, path=uri) for source, uri in placed]
    paths = copies(files, system, folder) if is_uri(files[0].path) else (f.path for f in files)

    def blocks() -> Iterator[Block]:
        for (source, _), path in zip(placed, paths, strict=True):
            access.use_copy(source.file, path)
            yield from source.blocks(access, size)

    return at_least_one(coalesced(blocks(), size), placed[0][0].layout)


def may_start_in_quotes(source: Source, lines: IO[bytes], start: int) -> tuple[bool, IO[bytes]]:
    """Whether a split's first line might be within a cell, and the same lines again.

    It is not if no quote comes for longer than any record, or if the first can only open a cell.
    """
    if not (start and isinstance(layout := source.layout, Delimited) and layout.quoted):
        return False, lines
    head = lines.read(RECORD_LIMIT + 1)
    first, ends = head.find(b'"'), (layout.delimiter + "\n").encode()
    opens = (
        first >= 0
        and head[max(first - 1, 0) : first] in ends
        and head[first + 1 : first + 2] not in ends + b'\r" '
    )
    is_sure = opens or (first < 0 and len(head) > RECORD_LIMIT)
    return not is_sure, as_stream(chain([head], iter(partial(lines.read, MB), b"")))


def lines_of_split(chunks: Iterator[bytes], start: int, length: int) -> IO[bytes]:
    """The lines that Hadoop would give a split, from the file's bytes onward from `start`."""

    def lines() -> Iterator[bytes]:
        stream, left = as_stream(chunks), length
        while start and (piece := stream.readline(RECORD_LIMIT)):  # the split before has this line
            left -= len(piece)
            if piece.endswith(b"\n"):
                break
        while left > 0 and (chunk := stream.read(min(left, MB))):
            left -= len(chunk)
            yield chunk
        while left == 0 and (rest := stream.readline(MB)):
            yield rest
            left -= rest.endswith(b"\n")

    return as_stream(lines())
