"""Frames as the bytes of one Parquet file."""

import io
import queue
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from typing import IO, Any, cast

import polars as pl
from polars.io.plugins import register_io_source

from mrpatterns.formats.names import frame_of
from mrpatterns.formats.parquet_file import key_metadata

_MOST_ROWS = 1 << 17  # in a row group


class _Drain(io.RawIOBase):
    """A file whose bytes are taken away as they come."""

    def __init__(self) -> None:
        self._pending: deque[bytes] = deque()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._pending.append(bytes(data))
        return len(data)

    def taken(self) -> Iterator[bytes]:
        while self._pending:
            yield self._pending.popleft()


def parquet_chunks(groups: Iterator[pl.DataFrame], folder_keys: Sequence[str]) -> Iterator[bytes]:
    """Polars' sink encodes and compresses on all cores, while this thread hands it the frames.

    pyarrow refuses a column that is also a folder's key, so such a column goes in the metadata.
    """
    first, drain = next(groups), _Drain()
    kept = [name for name in first.columns if name not in folder_keys] or first.columns
    waiting: queue.Queue[pl.DataFrame | None] = queue.Queue(1)

    def source(*_: Any) -> Iterator[pl.DataFrame]:
        while (rows := waiting.get()) is not None:
            yield rows

    def hand_over(rows: pl.DataFrame | None) -> None:
        while not sink.done():
            with suppress(queue.Full):
                return waiting.put(rows, timeout=0.1)

    schema = frame_of(first[name] for name in kept).schema
    with ThreadPoolExecutor(1) as thread:
        sink = thread.submit(
            register_io_source(source, schema=schema).sink_parquet,
            cast(IO[bytes], drain),
            compression="snappy",
            row_group_size=max(min(first.height, _MOST_ROWS), 1),
            metadata=key_metadata(first, kept) if kept != first.columns else None,
        )
        try:
            for rows in chain([first], groups):
                hand_over(frame_of(rows[name] for name in kept))
                yield from drain.taken()
        finally:
            hand_over(None)
        sink.result()
    yield from drain.taken()
