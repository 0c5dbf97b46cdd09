"""Writing results: to a stream, or as the part files of a folder."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, groupby

import polars as pl

from mrpatterns.formats.csv.delimited import Delimited
from mrpatterns.formats.files import hive
from mrpatterns.formats.files.chunks import Each
from mrpatterns.formats.jsonl import JsonLines
from mrpatterns.formats.layout import Layout, Types
from mrpatterns.formats.lines import join_lines
from mrpatterns.formats.mrjob import MrJobOutput
from mrpatterns.formats.names import FOLDER, RECORD
from mrpatterns.formats.options import InputOptions
from mrpatterns.formats.output.headers import headed
from mrpatterns.formats.output.parquet import parquet_chunks
from mrpatterns.formats.output.terminal import AlignedTable
from mrpatterns.formats.parquet import Parquet
from mrpatterns.formats.types.columns import ColumnType

OUTPUT_FORMATS: dict[str, Layout | None] = {
    "csv": Delimited(),
    "tsv": Delimited(delimiter="\t"),
    "jsonl": JsonLines(),
    "parquet": Parquet(),
    "mrjob": MrJobOutput(),
    "table": None,
}
_ROW_GROUP_BYTES = 16 << 20


def is_written_as(layout: Layout, format: str | None) -> bool:
    """Whether whole records in `layout` can go out unchanged, when `format` is asked for."""
    if layout.typed or format is None:
        return not layout.typed
    if format == "mrjob":
        return layout.format == format
    return layout.format == format and layout.with_columns(()) == OUTPUT_FORMATS[format]


@dataclass(frozen=True)
class Output:
    """How result frames become bytes. With no frame there are no columns, so no bytes either."""

    layout: Layout | None  # None for an aligned table
    whole: bool = False  # the frames hold RECORD, already in the layout; otherwise cells
    types: Types = field(default_factory=dict)
    bars: str | None = None
    window: int | None = None  # a terminal's width

    def chunks(
        self, frames: Iterable[pl.DataFrame], part: bool = False, folder: str = "", each: Each = map
    ) -> Iterator[bytes]:
        """A `part` has to describe itself, so it gets a header even if the input had none."""
        frames = iter(frames)
        if (first := next(frames, None)) is None:
            return
        frames = chain([first], frames)
        if self.layout is None:
            yield from self._table(frames)
        elif isinstance(self.layout, Parquet):
            yield from parquet_chunks(
                _gathered(frames, _ROW_GROUP_BYTES), list(hive.values_in(folder + "/"))
            )
        elif self.whole:
            yield from headed(self.layout, each(join_lines, (f[RECORD] for f in frames)), part)
        else:
            layout = self.layout.with_columns(first.columns)
            lines = each(partial(layout.encode, types=self.types), filter(len, frames))
            yield from headed(layout, lines, part)

    def read_back(self, first: pl.DataFrame | None = None) -> InputOptions:
        """The options that read this output. Its `first` frame tells which columns are text."""
        if self.layout is None:
            return InputOptions()
        options = (self.layout if self.whole else self.layout.with_columns(["any"])).read_back()
        strings = [] if first is None else [c.name for c in first if c.dtype == pl.String]
        types = {name: self.types.get(name, ColumnType()) for name in strings}
        texts = [n for n, t in types.items() if not t.json and (t.kind == "text" or t.quoted)]
        return replace(options, type=dict.fromkeys(texts, "text"))

    def _table(self, frames: Iterator[pl.DataFrame]) -> Iterator[bytes]:
        table = None
        for rows in _gathered(frames, 1 << 20):
            if table is None:
                table = AlignedTable(rows, self.types, self.bars, self.window)
                yield table.heading().encode()
            yield table.lines(rows).encode()

    def write_parts(
        self, frames: Iterable[pl.DataFrame], folder: str, number: int, each: Each = map
    ) -> None:
        """Part `number`, in each subfolder that the rows name; a subfolder's rows are adjacent."""
        name = f"part-{number:05}{self.layout.extension if self.layout else '.txt'}"
        for subfolder, pieces in groupby(_by_folder(frames), key=lambda piece: piece[0]):
            path = os.path.normpath(os.path.join(folder, subfolder, name))
            os.makedirs(os.path.dirname(path), exist_ok=True)
            while os.path.exists(path):  # on some disks, the keys `a` and `A` share a folder
                path = "-1".join(os.path.splitext(path))
            with open(path, "xb") as file:
                file.writelines(self.chunks((rows for _, rows in pieces), True, subfolder, each))


def _by_folder(frames: Iterable[pl.DataFrame]) -> Iterator[tuple[str, pl.DataFrame]]:
    for frame in frames:
        if FOLDER not in frame.columns:
            yield "", frame
            continue
        start, rows = 0, frame.drop(FOLDER)
        for length, folder in frame[FOLDER].rle().struct.unnest().iter_rows():
            yield folder, rows.slice(start, length)
            start += length


def _gathered(frames: Iterator[pl.DataFrame], size: int) -> Iterator[pl.DataFrame]:
    """Small frames joined into ones of about `size` bytes."""
    for first in frames:
        held, total = [first], first.estimated_size()
        while total < size and (frame := next(frames, None)) is not None:
            held.append(frame)
            total += frame.estimated_size()
        yield pl.concat(
            [frame for frame in held if frame.height] or [first], how="vertical_relaxed"
        )
