"""Joining, measuring and storing frames, the same way wherever they travel."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

import polars as pl

from mrpatterns.errors import UsageError

Frames = pl.DataFrame | Iterable[pl.DataFrame]
Combine = Callable[[pl.DataFrame], pl.DataFrame]
SORT_KEY = "\x1forder"  # starts the name of a column that only a shuffle needs
FRAME_BYTES = 16 << 20  # for work that multiplies rows or columns, the most to make at once


def concat(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """One frame. Columns match by name, and integers give way to decimals."""
    frames = list(frames)
    filled = [frame for frame in frames if frame.height] or frames
    schemas = [frame.schema for frame in filled]
    if all(schema == schemas[0] for schema in schemas):
        result = filled[0] if len(filled) == 1 else pl.concat(filled)
    else:
        result = pl.concat(filled, how="diagonal_relaxed")
        for name, dtype in result.schema.items():
            others = {f[name].dtype for f in filled if name in f and f[name].count()} - {dtype}
            if dtype == pl.String and others:
                raise UsageError(f"{name} is text for some records and {others.pop()} for others")
    for empty in (frame for frame in frames if not frame.height):
        if absent := [column for column in empty if column.name not in result]:
            result = result.hstack(
                [column.extend_constant(None, result.height) for column in absent]
            )
    return result if result.height else result.rechunk()  # empty chunks would pile up in a loop


def sliced(
    frame: pl.DataFrame, costs: pl.Series, limit: int = FRAME_BYTES
) -> Iterator[pl.DataFrame]:
    """Runs of rows whose `costs` add up to about `limit`, for work that multiplies rows."""
    start = 0
    for length in (
        (costs.cast(pl.Int64).cum_sum() // limit).rle().struct.field("len") if len(costs) else [0]
    ):
        yield frame.slice(start, length)
        start += length


def rows_at_once(cells: int) -> int:
    """How many rows of so many cells make a frame of `FRAME_BYTES`."""
    return FRAME_BYTES // (16 * (cells + 1)) + 1


def starts_run(*columns: str) -> pl.Expr:
    """Whether a row is the first, or differs in these columns from the one before."""
    changes = (pl.col(name).ne_missing(pl.col(name).shift()) for name in columns)
    return pl.any_horizontal(pl.int_range(pl.len()) == 0, *changes)


def repeats(frame: pl.DataFrame) -> bool:
    """Whether the first rows repeat so much that it pays to work on the distinct ones."""
    first = frame.head(4000)
    return first.n_unique() < 0.9 * first.height if first.height else False


def amount(size: float) -> str:
    """
    >>> amount(999), amount(3 << 20)
    ('999 bytes', '3.0 MB')
    """
    for unit in ("bytes", "KB", "MB", "GB", "TB"):  # noqa: B007
        if size < 1024:
            break
        size /= 1024
    return f"{size:.0f} bytes" if unit == "bytes" else f"{size:.1f} {unit}"


def size_of(frame: pl.DataFrame) -> int:
    """Bytes in memory. Polars leaves out the 16 that point at each string."""
    return sum(map(_size_of, frame))


def _size_of(column: pl.Series) -> int:
    if column.dtype == pl.Struct:  # a slice of one would count the text of the whole
        return sum(map(_size_of, column.struct.unnest())) + len(column) // 8
    return int(column.estimated_size()) + 16 * _strings_in(column)


def _strings_in(column: pl.Series) -> int:
    dtype = column.dtype
    if isinstance(dtype, pl.Struct):
        return sum(map(_strings_in, column.struct.unnest()))
    if isinstance(dtype, pl.List | pl.Array):
        return _strings_in(column.explode())
    return len(column) if isinstance(dtype, pl.String | pl.Binary) else 0


def sizes_of(values: pl.Series) -> pl.Series:
    """About how many bytes each value takes."""
    if values.dtype == pl.String:
        return values.str.len_bytes().fill_null(0).cast(pl.Int64) + 16
    if values.dtype == pl.Binary:
        return values.bin.size().fill_null(0).cast(pl.Int64) + 16
    if values.dtype == pl.Struct:
        return sum(
            map(sizes_of, values.struct.unnest()), pl.zeros(len(values), pl.Int64, eager=True)
        )
    if values.dtype == pl.List:
        lengths = values.list.len().fill_null(0).cast(pl.Int64)
        return lengths * (int(values.estimated_size()) // max(int(lengths.sum()), 1)) + 8
    average = int(values.estimated_size()) // max(len(values), 1)
    return pl.repeat(average, len(values), dtype=pl.Int64, eager=True)


def compact(frame: pl.DataFrame) -> pl.DataFrame:
    """A copy that holds only its own text. A filtered frame keeps its whole block alive."""
    if any(dtype.is_nested() or dtype == pl.Binary for dtype in frame.dtypes):
        return from_bytes(to_bytes(frame))
    return frame.with_columns(pl.col(pl.String) + "") if pl.String in frame.dtypes else frame


def to_bytes(
    frame: pl.DataFrame, compression: Literal["uncompressed", "lz4"] = "uncompressed"
) -> bytes:
    stream = frame.write_ipc_stream(
        None, compression=compression, compat_level=pl.CompatLevel.oldest()
    )
    return stream.getvalue()


def from_bytes(data: bytes) -> pl.DataFrame:
    return pl.read_ipc_stream(data)


def without_sort_keys(frame: pl.DataFrame) -> pl.DataFrame:
    """Without the columns that were computed only to order its rows."""
    return frame.drop(name for name in frame.columns if name.startswith(SORT_KEY))


def if_within(limit: int, frames: Iterator[pl.DataFrame]) -> list[pl.DataFrame] | None:
    """The frames, unless there are several and they take more than `limit` bytes."""
    held: list[pl.DataFrame] = []
    size = 0
    for frame in frames:
        if (size := size + size_of(frame)) > limit and held:
            return None
        held.append(frame)
    return held
