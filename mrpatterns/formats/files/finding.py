"""Finding the files that a path stands for, and opening them."""

import glob
import io
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

from mrpatterns.errors import DataError, UsageError

STDIN = "-"
_TABLES = {
    "a Delta": "_delta_log(?:/|$)",
    "an Iceberg": r"metadata/[^/]*\.metadata\.json",
    "a Hudi": r"\.hoodie(?:/|$)",
}


@dataclass(frozen=True)
class File:
    path: str  # as the user would write it: a local path, a URI or "-"
    size: int | None  # None for a pipe
    root: str = ""  # the folder that the user named, or else the file's own

    @property
    def label(self) -> str:
        return "stdin" if self.path == STDIN else os.fsencode(self.path).decode(errors="replace")


def is_uri(path: str) -> bool:
    return re.match(r"[a-zA-Z][a-zA-Z0-9+.-]+://", path) is not None


def is_hidden(relative_path: str) -> bool:
    """Spark's rule, which leaves out `_SUCCESS` and checksum files, but not `_day=1`."""
    names = relative_path.split("/")
    return any(name.startswith(".") or (name.startswith("_") and "=" not in name) for name in names)


def check_folder(folder: str, paths: Iterable[str]) -> None:
    """Refuse a folder whose files are not simply its data. `paths` include the hidden ones."""
    paths = list(paths)
    for name, mark in _TABLES.items():
        if any(re.search(f"(?:^|/){mark}", path) for path in paths):
            raise DataError(
                f"{folder} is {name} table, whose files include deleted rows; "
                "export it as plain Parquet first"
            )
    found = (re.match(r"(|.*?/)_temporary(?:/|$)", path) for path in paths)
    for parent in sorted({match[1] for match in found if match}):
        if parent + "_SUCCESS" not in paths:
            raise DataError(
                f"{folder.rstrip('/')}/{parent}_temporary is left by a job that did not finish, "
                "or is still running"
            )


def as_stream(chunks: Iterator[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Chunks(chunks))


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._pending = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        pending = self._pending or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(pending))
        buffer[:size], self._pending = pending[:size], pending[size:]
        return size


class _Pipe:
    """A stream that can be read again from its start, until told that no one will."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._kept = tempfile.SpooledTemporaryFile(4 << 20)  # noqa: SIM115
        self.keeping = True

    def chunks(self) -> Iterator[bytes]:
        position = 0
        while True:
            self._kept.seek(position)
            chunk = self._kept.read(1 << 20)
            if not chunk:
                chunk = self._stream.read(1 << 18)
                if self.keeping:
                    self._kept.write(chunk)
            if not chunk:
                return
            position += len(chunk)
            yield chunk

    def close(self) -> None:
        self._kept.close()


class FileAccess:
    """One run's way to the user's files and pipes. A cluster's runner extends it to URIs."""

    def __init__(self, stdin: IO[bytes], scratch: Callable[[], str]) -> None:
        self.scratch = scratch
        self._stdin = stdin
        self._directory = os.getcwd()  # a job with side files runs in a folder of its own
        self._pipes: dict[str, _Pipe] = {}
        self._copies: dict[str, str] = {}

    def find(self, path: str) -> list[File]:
        """The files of a file name, folder or glob, in name order. A real name is never a glob."""
        if path == STDIN:
            return [File(STDIN, None)]
        path = path.removeprefix("file://")
        if is_uri(path):
            raise UsageError(f"{path} needs a runner that reaches it: -r hadoop, emr or spark")
        found = [path]
        if not os.path.exists(self.absolute(path)):
            found = self._matches(path)
        if not found:
            raise UsageError(f"{path}: no such file or folder")
        if found != [path]:
            found = [match for match in found if not is_hidden(os.path.basename(match))]
        # A recursive glob matches a folder and also what it holds.
        files = {file.path: file for match in found for file in self._files_of(match)}
        return list(files.values())

    def absolute(self, path: str) -> str:
        return os.path.join(self._directory, path)

    def _matches(self, pattern: str) -> list[str]:
        """Python's glob passes over a folder that it may not list, so try each on the way."""
        levels = pattern.split("/")
        for depth in (depth for depth, level in enumerate(levels) if glob.has_magic(level)):
            above = "/".join([*levels[: depth + (levels[depth] == "**")], ""])
            for folder in glob.glob(above, root_dir=self._directory, recursive=True):
                self._names_in(folder)
        return sorted(glob.glob(pattern, root_dir=self._directory, recursive=True))

    def _names_in(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(self.absolute(folder)))
        except OSError as error:
            raise UsageError(f"{folder}: {error.strerror}") from None

    def _files_of(self, path: str) -> list[File]:
        found = list(self._walk(path, None))
        check_folder(path, (p.removeprefix(path).lstrip("/") for p, _ in found if p != path))
        return [file for _, file in found if file]

    def _walk(self, path: str, root: str | None) -> Iterator[tuple[str, File | None]]:
        """Each path, with its file unless it is hidden."""
        try:
            status = os.stat(self.absolute(path))
        except OSError as error:  # a link to nowhere, say
            raise UsageError(f"{path}: {error.strerror}") from None
        if not stat.S_ISDIR(status.st_mode):
            size = status.st_size if stat.S_ISREG(status.st_mode) else None
            yield path, File(path, size, root or os.path.dirname(path))
            return
        for name in self._names_in(path):
            inner = os.path.join(path, name)
            yield from [(inner, None)] if is_hidden(name) else self._walk(inner, root or path)

    def use_copy(self, file: File, copy: str) -> None:
        """From now on, read `file` from a copy on this machine."""
        self._copies[file.path] = copy

    def prefetch(self, files: Sequence[File]) -> None:
        """A hint that the start of each file is about to be read."""

    def open(self, file: File) -> IO[bytes]:
        if file.path in self._copies:
            return open(self._copies[file.path], "rb")
        if file.size is not None:
            return open(self.absolute(file.path), "rb")
        if file.path not in self._pipes:
            stream = self._stdin if file.path == STDIN else open(self.absolute(file.path), "rb")  # noqa: SIM115
            self._pipes[file.path] = _Pipe(stream)
        return as_stream(self._pipes[file.path].chunks())

    def last_pass(self, file: File) -> None:
        """Nothing will read `file` after the next time, so a pipe need not be kept."""
        if file.path in self._pipes:
            self._pipes[file.path].keeping = False

    def is_at_hand(self, file: File) -> bool:
        return not is_uri(file.path) or file.path in self._copies

    def local_path(self, file: File) -> str:
        """A regular file on this machine with the same bytes."""
        if file.size is not None and not is_uri(file.path) and file.path not in self._copies:
            return self.absolute(file.path)
        if file.path not in self._copies:
            handle, copy = tempfile.mkstemp(dir=self.scratch())
            self.last_pass(file)
            with self.open(file) as source, open(handle, "wb") as target:
                shutil.copyfileobj(source, target, 1 << 20)
            self.use_copy(file, copy)
        return self._copies[file.path]

    def contents(self, path: str) -> bytes:
        """A small file, whole."""
        files = self.find(path)
        if len(files) != 1:
            raise UsageError(f"{path} must be a single file")
        with self.open(files[0]) as stream:
            return stream.read()

    def existing_file(self, path: str) -> str | None:
        """Before writing to `path`: the file that is there now, on this machine, if any."""
        if not is_uri(path) and not os.path.isdir(os.path.dirname(self.absolute(path))):
            raise UsageError(f"{os.path.dirname(path)}: no such folder")
        return self.absolute(path) if os.path.lexists(self.absolute(path)) else None

    def save(self, path: str, write: Callable[[str], None]) -> None:
        """Make the file `path`, with a function that writes to a path on this machine."""
        if is_uri(path):
            self.find(path)  # which says what runner it needs
        write(self.absolute(path))

    def close(self) -> None:
        for pipe in self._pipes.values():
            pipe.close()
