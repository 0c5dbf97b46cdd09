"""Inputs and output folders that are on a cluster's file system."""

import os
import re
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from typing import IO

from mrpatterns.core.flow.report import PULSE
from mrpatterns.errors import DataError, UsageError
from mrpatterns.formats.files.finding import (
    File,
    FileAccess,
    as_stream,
    check_folder,
    is_hidden,
    is_uri,
)
from mrpatterns.runners.filesystems import CHUNK, GLOB_CHARACTERS, FileSystem, escaped, parent_of
from mrpatterns.runners.folders import not_empty
from mrpatterns.runners.pool import ordered_map

FileSystems = Callable[[str], FileSystem]


def copies(files: Sequence[File], system: FileSystem, folder: str) -> Iterator[str]:
    """A local copy of each file in turn, all from one read."""
    stream = as_stream(system.read([file.path for file in files]))
    for file in files:
        handle, path = tempfile.mkstemp(dir=folder)
        with open(handle, "wb") as copy:
            left = file.size or 0
            while chunk := stream.read(min(left, CHUNK)):
                left -= copy.write(chunk)
                PULSE.beat()
        if left or (file is files[-1] and stream.read(1)):
            raise DataError(f"{file.label}, or a file beside it, changed while the job was running")
        yield path


def unused_folder(uri: str, system: FileSystem) -> str:
    if re.search(GLOB_CHARACTERS + "|,", uri):
        raise UsageError(
            f"{uri}: on a cluster, an output folder's name cannot hold , or glob characters"
        )
    if not system.is_unused(uri.rstrip("/")):
        raise not_empty(uri)
    return uri.rstrip("/")


class RemoteAccess(FileAccess):
    def __init__(self, stdin: IO[bytes], scratch: Callable[[], str], systems: FileSystems) -> None:
        super().__init__(stdin, scratch)
        self.systems = systems
        self._heads: dict[str, str] = {}

    def find(self, path: str) -> list[File]:
        if not is_uri(path) or path.startswith("file://"):
            return super().find(path)
        system, path = self.systems(path), path.rstrip("/")
        sizes = system.list(escaped(path))
        is_glob = not sizes and escaped(path) != path
        if is_glob:
            sizes = system.list(path)
        if not sizes and not system.is_folder(path):
            raise UsageError(f"{path}: no such file or folder")
        depth = path.count("/") + 1
        within = ["/".join(uri.split("/")[depth:]) for uri in sizes]
        if not sizes and system.is_folder(f"{path}/_temporary"):  # a listing has only files
            within.append("_temporary")
        check_folder(path, within)
        files = []
        for uri in sorted(sizes, key=lambda uri: uri.split("/")):
            names = uri.split("/")
            if not is_hidden("/".join(names[depth - is_glob :])):
                files.append(File(uri, sizes[uri], "/".join(names[: min(depth, len(names) - 1)])))
        return files

    def prefetch(self, files: Sequence[File]) -> None:
        """Small files whole and all at once; of large ones, just the start."""
        remote = [file for file in files if file.size and not self.is_at_hand(file)]
        for scheme in {file.path.split(":")[0] for file in remote}:
            small = [
                f for f in remote if (f.size or 0) <= CHUNK and f.path.startswith(scheme + ":")
            ]
            if small:
                fetched = copies(small, self.systems(small[0].path), self.scratch())
                for file, copy in zip(small, fetched, strict=True):
                    self.use_copy(file, copy)
        large = [file for file in remote if not self.is_at_hand(file)]
        self._heads.update(
            zip((f.path for f in large), ordered_map(self._head, large, 8), strict=True)
        )

    def existing_file(self, path: str) -> str | None:
        if not is_uri(path):
            return super().existing_file(path)
        found = self.systems(path).list(escaped(path))
        return next((self.local_path(File(uri, size)) for uri, size in found.items()), None)

    def save(self, path: str, write: Callable[[str], None]) -> None:
        local = os.path.join(tempfile.mkdtemp(dir=self.scratch()), "file") if is_uri(path) else path
        super().save(local, write)
        if is_uri(path):
            self.systems(path).make_folder(parent_of(path))
            self.systems(path).put(local, path)

    def _head(self, file: File) -> str:
        handle, path = tempfile.mkstemp(dir=self.scratch())
        chunks = self.systems(file.path).read([file.path])
        assert isinstance(chunks, Generator)
        with open(handle, "wb") as head, closing(chunks):
            head.write(next(chunks, b""))
        return path

    def open(self, file: File) -> IO[bytes]:
        return super().open(file) if self.is_at_hand(file) else as_stream(self._chunks(file))

    def _chunks(self, file: File) -> Iterator[bytes]:
        head = self._heads.get(file.path)
        yield from FileSystem().read([head] if head else [])
        yield from self.systems(file.path).read([file.path], os.path.getsize(head) if head else 0)
