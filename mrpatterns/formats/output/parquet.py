"""Frames as the bytes of one Parquet file."""

import io
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import polars as pl

from mrpatterns.formats.names import frame_of
from mrpatterns.formats.parquet_file import key_metadata


class _Drain(io.RawIOBase):
    """A file whose bytes are taken away as they come."""

    def __init__(self) -> None:
        self._pending: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._pending.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        pending, self._pending = self._pending, []
        return b"".join(pending)


def parquet_chunks(groups: Iterator[pl.DataFrame], folder_keys: Sequence[str]) -> Iterator[bytes]:
    """A row group for each frame.

    pyarrow refuses a column that is also a folder's key, so such a column goes in the metadata.
    """
    from pyarrow import parquet

    first, drain = next(groups), _Drain()
    kept = [name for name in first.columns if name not in folder_keys] or first.columns
    schema = frame_of(first[name] for name in kept).clear().to_arrow().schema
    with parquet.ParquetWriter(drain, schema) as writer:
        for rows in chain([first], groups):
            writer.write_table(frame_of(rows[name] for name in kept).to_arrow())
            yield drain.take()
        if kept != first.columns:
            writer.add_key_value_metadata(key_metadata(first, kept))
    yield drain.take()
