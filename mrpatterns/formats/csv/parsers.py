"""The two libraries that split CSV into cells.

Polars' reader is the faster, but it loses rows around stray quotes and accepts ragged ones. So it
gets only blocks that are shown to be regular; pyarrow reads all the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from mrpatterns.formats.layout import Numbers


@dataclass(frozen=True)
class Parser:
    columns: tuple[str, ...]
    delimiter: str
    quoted: bool

    def _positions(self, columns: Sequence[str]) -> dict[str, str]:
        """The parsers know columns by position, since a name may mean something to them."""
        return {self._places[name]: name for name in columns}

    @cached_property
    def _places(self) -> dict[str, str]:
        return {name: str(place) for place, name in enumerate(self.columns)}

    def with_polars(self, data: bytes, columns: Sequence[str], numbers: Numbers) -> pl.DataFrame:
        wanted, quote = self._positions(columns), '"' if self.quoted and b'"' in data else None
        schema = {place: numbers.get(name, pl.String()) for name, place in self._places.items()}
        scan = pl.scan_csv(
            data,
            has_header=False,
            schema=schema,
            separator=self.delimiter,
            quote_char=quote,
            null_values=quote and "",
        )
        cells = scan.select(list(wanted)).collect(engine="in-memory")
        if any(column.dtype.is_float() and (column.abs() >= 2**53).any() for column in cells):
            raise pl.exceptions.ComputeError("a float may have rounded an integer")
        return cells.rename(wanted)

    def with_arrow(self, data: bytes, columns: Sequence[str], ragged: list[Any]) -> pl.DataFrame:
        """The cells of the rows that have the right number of them; the others go to `ragged`."""
        import pyarrow as pa
        from pyarrow import csv

        if not data:
            return pl.DataFrame(schema=dict.fromkeys(columns, pl.String))

        def note(row: Any) -> str:
            ragged.append(row)
            return "skip"

        wanted = self._positions(columns)
        parsed = list(wanted) or ["0"]
        table = csv.read_csv(
            pa.py_buffer(b"\n" + data if data.startswith(b"\xef\xbb\xbf") else data),
            csv.ReadOptions(
                column_names=[str(position) for position in range(len(self.columns))],
                use_threads=False,
                block_size=len(data) + 2,
            ),
            csv.ParseOptions(
                delimiter=self.delimiter,
                quote_char='"' if self.quoted else False,
                newlines_in_values=True,
                invalid_row_handler=note,
            ),
            csv.ConvertOptions(
                include_columns=parsed,
                column_types=dict.fromkeys(parsed, pa.string()),
                check_utf8=False,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        return pl.DataFrame(table).rename(wanted) if wanted else pl.DataFrame()
