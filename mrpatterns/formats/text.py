"""Plain text, a record a line."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from mrpatterns.formats.csv.delimited import Delimited
from mrpatterns.formats.layout import Layout
from mrpatterns.formats.lines import Reject, byte_lines, numbered_lines, split_lines
from mrpatterns.formats.names import RECORD, ROW

LINE = "line"


@dataclass(frozen=True)
class Text(Layout):
    columns: tuple[str, ...] = (LINE,)
    comment: str | None = None
    lenient: bool = False  # invalid bytes read as U+FFFD, and stay as they were in the record

    format = "text"
    extension = ".txt"

    @property
    def has_names(self) -> bool:
        return False

    def read(
        self, data: bytes, lines: int, columns: Sequence[str], whole: bool, reject: Reject
    ) -> pl.DataFrame:
        if self.lenient:
            frame = _lenient_lines(data)
        else:
            frame = numbered_lines(data, reject).with_columns(pl.col(RECORD).alias(LINE))
        if self.comment:
            frame = frame.remove(pl.col(LINE).str.starts_with(self.comment))
        return frame[[ROW, *columns, RECORD] if whole else [ROW, *columns]]

    def with_columns(self, columns: Sequence[str]) -> Layout:
        return Delimited(tuple(columns), "\t")


def _lenient_lines(data: bytes) -> pl.DataFrame:
    try:
        records = lines = split_lines(data)
    except pl.exceptions.ComputeError:
        records, lines = byte_lines(data), split_lines(data.decode(errors="replace").encode())
    return pl.DataFrame({RECORD: records, LINE: lines}).with_row_index(ROW)
