"""What every format can do."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import polars as pl

from mrpatterns.errors import DataError
from mrpatterns.formats.lines import Cause, Reject, count, join_lines
from mrpatterns.formats.names import ROW
from mrpatterns.formats.options import InputOptions
from mrpatterns.formats.paths import OBJECT
from mrpatterns.formats.types.columns import ColumnType

Types = Mapping[str, ColumnType]
Numbers = Mapping[str, pl.DataType]


@dataclass(frozen=True)
class Layout:
    """How the records of a file are written down."""

    columns: tuple[str, ...] = ()
    # Fields that only KEY=VALUE folders give an open-ended record, and whether each is an integer:
    folder_keys: tuple[tuple[str, bool], ...] = field(default=(), compare=False, kw_only=True)

    format: ClassVar[str]
    extension: ClassVar[str]
    open_ended: ClassVar[bool] = False  # a record may have fields that `columns` lacks
    multiline: ClassVar[bool] = False  # a record may span lines
    quotes_text: ClassVar[bool] = False  # the file says what is a string, whatever it looks like
    typed: ClassVar[bool] = False  # cells have dtypes of their own, and a record is a struct
    python: ClassVar[bool] = False  # reading holds the interpreter's lock

    def boundary(self, data: bytes) -> int:
        """Where the last whole record ends, in `data` that ends with a line."""
        return len(data)

    def read(
        self, data: Any, lines: int, columns: Sequence[str], whole: bool, reject: Reject
    ) -> pl.DataFrame:
        """ROW, the `columns` as text with null for missing, and RECORD if `whole`."""
        raise NotImplementedError

    def is_read_in_python(self, records: pl.Series) -> bool:
        """Whether taking cells from records like these holds the interpreter's lock."""
        return self.python

    def with_numbers(self, numbers: Numbers) -> "Layout":
        """A layout whose `read` may give these columns in these dtypes, where that is quicker."""
        return self

    def extremes(self, data: Any, lines: int, column: str) -> pl.Series | None:
        """Values between which all of a block's lie, if the file tells that without being read."""
        return None

    def cells(self, records: pl.Series, columns: Sequence[str]) -> pl.DataFrame:
        """The `columns` of records that `read` has already accepted."""
        data = join_lines(records)
        lines = count(data, b"\n") if self.multiline else len(records)
        return self.read(data, lines, columns, False, _refuse).drop(ROW)

    def objects(self, records: pl.Series) -> pl.Series:
        """Open-ended records as JSON objects."""
        return self.cells(records, [OBJECT]).to_series()

    def render(self, cells: pl.DataFrame, types: Types, partial: bool = False) -> pl.Series:
        """Each row as a record, or if `partial` as a piece for `splice`."""
        raise NotImplementedError

    def encode(self, cells: pl.DataFrame, types: Types) -> bytes:
        """The rows as a run of lines."""
        return join_lines(self.render(cells, types))

    def splice(self, first: pl.Series, second: pl.Series) -> pl.Series:
        """Records with the fields of `first` followed by those of `second`."""
        raise NotImplementedError

    def with_columns(self, columns: Sequence[str]) -> "Layout":
        """The layout for writing `columns` in this format, or else in the nearest that can."""
        raise NotImplementedError

    def as_written(self) -> "Layout":
        """The layout of the RECORD values that `read` gives."""
        return self

    @property
    def has_names(self) -> bool:
        """Whether the file itself names its columns."""
        return True

    @property
    def is_tabular(self) -> bool:
        """Whether a person would rather see its records as a table than as lines."""
        return self.format in ("csv", "tsv", "jsonl", "parquet")

    def dtype_of(self, column: str) -> pl.DataType:
        return pl.String()

    def never_blank(self, records: pl.Series) -> pl.Series:
        """New records, spelled so that none would be skipped as blank when it is read back."""
        return records

    def plainly_spelled(self, records: pl.Series) -> pl.Series | None:
        """The one spelling that equal records share; None if they all have it already."""
        return None

    def read_back(self) -> InputOptions:
        """The options that read what this layout wrote, with nothing left to guess."""
        return InputOptions(self.format)

    def header(self, required: bool) -> bytes:
        """The line to put above the records. `required` asks for one even if none was read."""
        return b""


def _refuse(rows: Iterable[int], cause: Cause, *, skippable: bool = True) -> None:
    """Only a job's own lines can be at fault, since an input's have been read once already."""
    said = cause(next(iter(rows))) if callable(cause) else cause
    raise DataError(f"a stage wrote a record that the next cannot read: {said}")
