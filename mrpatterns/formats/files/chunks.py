"""Reading a stream in large runs of whole lines; a file's, on several threads at once."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, NamedTuple

from mrpatterns.formats.files.decoding import RECORD_LIMIT
from mrpatterns.formats.lines import count

Each = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]  # `map`, perhaps on threads


class Chunk(NamedTuple):
    """It ends within a line only where that line is too long, or the stream ends."""

    data: bytes
    lines: int
    stored: tuple[str, int] | None = None  # the file's path, and the offset in it


def chunks_of(stream: IO[bytes], size: int, each: Each) -> Iterator[Chunk]:
    if not isinstance(stream, io.BufferedReader) or not stream.seekable():
        while data := stream.read(size):
            data += b"" if data.endswith(b"\n") else stream.readline(RECORD_LIMIT + 2)
            yield Chunk(data, count(data, b"\n"))
        return

    def read(piece: range) -> Chunk:
        data = os.pread(stream.fileno(), len(piece), piece.start)
        return Chunk(data, count(data, b"\n"), (path, piece.start) if path else None)

    is_shared = each is not map and os.fstat(stream.fileno()).st_size > size
    path = os.path.realpath(stream.name) if is_shared else ""  # /dev/fd/3 is this process's alone
    path = path if os.path.isfile(path) else ""
    yield from (each if is_shared else map)(read, _pieces(stream, size))


def _pieces(file: IO[bytes], size: int) -> Iterator[range]:
    """Only the ends of the pieces are looked at here."""
    start = file.tell()
    while os.pread(file.fileno(), 1, start):
        file.seek(start + size - 1)
        stop = start + size + len(file.readline(RECORD_LIMIT + 3)[1:])
        yield range(start, stop)
        start = stop
