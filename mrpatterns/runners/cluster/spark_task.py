"""What a Spark executor does with one partition."""

import base64
import contextlib
import os
import pickle
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl
from pyspark import SparkFiles

from mrpatterns.core.flow.frames import from_bytes
from mrpatterns.core.flow.report import reporting_to
from mrpatterns.formats.files.blocks import Block
from mrpatterns.runners.cluster.job import (
    ClusterJob,
    Item,
    Placed,
    lines_of_split,
    may_start_in_quotes,
    whole_files,
)
from mrpatterns.runners.cluster.notes import Note
from mrpatterns.runners.filesystems import FileSystem

NOTE_MARK = "mrpatterns-note:"


@dataclass(frozen=True)
class Split:
    """A byte range of one file or, with no length, several whole files."""

    files: Sequence[Placed]
    system: FileSystem
    start: int = 0
    length: int | None = None

    def blocks(self, size: int, note: Note, folder: str) -> Iterator[Block]:
        if self.length is None:
            return whole_files(self.files, self.system, size, folder)
        ((source, uri),) = self.files
        lines = lines_of_split(self.system.read([uri], self.start), self.start, self.length)
        note.doubtful, lines = may_start_in_quotes(source, lines, self.start)
        return source.split_blocks(lines, self.start, size)


@dataclass(frozen=True)
class Work:
    """A job, and the folder that its parts go to, if any."""

    job: ClusterJob
    folder: str | None
    system: FileSystem

    def results(self, phase: str, number: int, given: Iterable[Any], note: Note) -> Iterator[Any]:
        # An executor outlives its tasks, so their copies of remote files would fill its disk.
        with tempfile.TemporaryDirectory(dir=os.getcwd()) as copies:
            items = self._items(given, note, copies) if phase == "map" else given
            write = partial(self._write, number) if self.job.output else None
            yield from self.job.task(phase, items, write)

    def _write(self, number: int, frames: Iterator[pl.DataFrame]) -> None:
        """Every attempt at a task writes the same bytes, so it does not matter which is last."""
        assert self.job.output and self.folder
        with self.system.filling(self.folder) as local:
            self.job.output.write_parts(frames, local, number)

    def _items(self, given: Iterable[Any], note: Note, folder: str) -> Iterator[Item]:
        size = self.job.workspace().block_size
        for branch, item in given:
            if isinstance(item, bytes):
                yield branch, from_bytes(item)
            else:
                blocks = pickle.loads(item[0]).blocks(size, note, folder)
                yield from ((branch, block) for block in blocks)


def cut_up(
    firsts: Sequence[int], size: int, number: int, payloads: Iterable[bytes]
) -> Iterator[Any]:
    """A partition's payloads, each with the number of its piece and with its place."""
    done = 0
    for payload in payloads:
        yield firsts[number] + done // size, (done, payload)
        done += len(payload)


def _anchor_imports() -> None:
    """Spark puts what it ships on the path by relative names, and we change directory."""
    sys.path[:] = dict.fromkeys(map(os.path.abspath, sys.path))
    for module in list(sys.modules.values()):
        folders = getattr(module, "__dict__", {}).get("__path__")
        if isinstance(folders, list):
            folders[:] = map(os.path.abspath, folders)


def run(
    work: Any, folder: str, notes: Any, phase: str, number: int, given: Iterable[Any]
) -> Iterator[Any]:
    note = Note(f"{phase} {number}")
    _anchor_imports()
    try:
        with (
            contextlib.chdir(os.path.join(SparkFiles.get(folder), "files")),
            contextlib.redirect_stdout(sys.stderr),
            reporting_to(note.report),
        ):
            yield from pickle.loads(work.value).results(phase, number, given, note)
    except Exception as error:
        encoded = base64.b64encode(note.failure(error).encode()).decode()
        raise RuntimeError(NOTE_MARK + encoded) from None
    if not note.is_empty:
        notes.add((note.success(),))
