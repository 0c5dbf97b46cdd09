"""Frames held in memory while there is room, and on disk after that."""

import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import polars as pl

from mrpatterns.core.flow.frames import concat, from_bytes, size_of, to_bytes
from mrpatterns.core.flow.report import PULSE
from mrpatterns.core.flow.steps import Kept

MB = 1 << 20


def default_memory() -> int:
    """A quarter of what the machine has, or the container if that is less."""
    available = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for limit in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            available = min(available, int(Path("/sys/fs/cgroup", limit).read_text()))
    return available // 4


def reuse_freed_buffers() -> None:
    """Having freed a buffer this large, glibc keeps smaller ones for reuse. Otherwise it hands
    each block's memory back to the system, and every page of the next one is a fault.
    """
    bytes(31 * MB)


class Workspace:
    """The cores, memory and disk of one process, and the sizes that follow from them."""

    def __init__(self, memory: int, cores: int, folder: str | None = None) -> None:
        # Frames being worked on get half, and some of what a process is allowed beyond --memory.
        # Sorting or joining one takes a dozen times its size, with what the allocator holds on to.
        working = memory // 2 + 120 * MB
        self.memory, self.folder = memory, folder
        self.cores = min(cores, working // (12 * 4 * MB))
        self.frame_limit = min(working // (12 * self.cores), memory // 4)
        self.frame_size = min(self.frame_limit, 32 * MB)
        self.block_size = min(self.frame_limit // 4, 16 * MB)
        self.has_room_to_spare = self.frame_limit > self.frame_size  # to read and write ahead
        self._room = memory * 2 // 5  # for piles
        self._lock = threading.RLock()
        reuse_freed_buffers()

    def share(self, size: int) -> float:
        """How much of the memory for frames at work this takes, if one row makes it too large."""
        return size / (self.cores * self.frame_limit) if size > self.frame_limit else 0

    def reserve(self, size: int) -> bool:
        with self._lock:
            granted = size <= self._room
            self._room -= size * granted
        return granted

    def release(self, size: int) -> None:
        with self._lock:
            self._room += size


class SpillFile:
    """A file with no name: private, and gone when the process is, however that ends."""

    def __init__(self, folder: str | None) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._descriptor: int | None = None
        self._end = 0

    def write(self, frame: pl.DataFrame) -> Callable[[], pl.DataFrame]:
        """Returns the function that reads the frame back."""
        data = memoryview(to_bytes(frame))
        with self._lock:
            if self._descriptor is None:
                with tempfile.TemporaryFile(dir=self._folder) as file:
                    self._descriptor = os.dup(file.fileno())
                weakref.finalize(self, os.close, self._descriptor)
            start, size = self._end, len(data)
            self._end += size
        while data:
            data = data[os.pwrite(self._descriptor, data, start + size - len(data)) :]
        return lambda: from_bytes(os.pread(self._descriptor, size, start))  # type: ignore[arg-type]


class Piece:
    """One frame of a pile."""

    def __init__(self, frame: pl.DataFrame, pile: "Pile") -> None:
        self.size, self.height = size_of(frame), frame.height
        self.in_memory = not pile.on_disk and pile.workspace.reserve(self.size)
        if self.in_memory:
            self.load: Callable[[], pl.DataFrame] = lambda: frame
            weakref.finalize(self, pile.workspace.release, self.size).atexit = False
        else:
            self.load = pile.spill_file.write(frame)


class Pile(Kept):
    """Frames in the order they were added."""

    def __init__(
        self, workspace: Workspace, spill_file: SpillFile | None = None, on_disk: bool = False
    ) -> None:
        self.workspace, self.on_disk = workspace, on_disk
        self.spill_file = spill_file or SpillFile(workspace.folder)
        self.pieces: list[Piece] = []
        self.blank: pl.DataFrame | None = None  # no rows, but the columns of the empty frames

    @classmethod
    def of(cls, frames: Iterable[pl.DataFrame], workspace: Workspace) -> "Pile":
        pile = cls(workspace)
        for frame in frames:
            pile.add(frame)
        return pile

    def add(self, frame: pl.DataFrame) -> None:
        PULSE.beat()
        if frame.height:
            self.pieces.append(Piece(frame, self))
        else:
            self.blank = concat([frame.clear()] if self.blank is None else [self.blank, frame])

    @property
    def size(self) -> int:
        return sum(piece.size for piece in self.pieces)

    @property
    def height(self) -> int:
        return sum(piece.height for piece in self.pieces)

    def runs(self, size: int, drain: bool = False) -> Iterator[list[Piece]]:
        """Pieces, about `size` bytes at a time. `drain` lets go of each as it is handed over."""
        pending = self.pieces[::-1]
        if drain:
            self.pieces = []
        while pending:
            run = [pending.pop()]
            total = run[0].size
            while pending and total + pending[-1].size <= size:
                run.append(pending.pop())
                total += run[-1].size
            yield run

    def load(self, run: list[Piece]) -> pl.DataFrame:
        PULSE.beat()
        return concat(
            [*(piece.load() for piece in run), *([] if self.blank is None else [self.blank])]
        )

    def frames(self, size: int) -> Iterator[pl.DataFrame]:
        """No frame at all only if none was ever added."""
        if not self.pieces and self.blank is not None:
            yield self.blank
        yield from map(self.load, self.runs(size))

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return self.frames(self.workspace.block_size)
