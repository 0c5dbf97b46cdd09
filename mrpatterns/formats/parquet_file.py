"""One Parquet file. pyarrow describes it; Polars, which is faster, reads the rows that it can."""

import base64
import inspect
import json
import uuid
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import polars as pl

from mrpatterns.errors import DataError
from mrpatterns.formats.names import frame_of

_KEYS = b"mrpatterns.folder_keys"
_KNOWN_TO_POLARS = {
    "NONE",
    "STRING",
    "INT",
    "DECIMAL",
    "DATE",
    "TIME",
    "TIMESTAMP",
    "UUID",
    "JSON",
    "ENUM",
    "FLOAT16",
    "UNKNOWN",
}


def key_metadata(rows: pl.DataFrame, kept: Sequence[str]) -> dict[str, str]:
    """What gives a file back the columns that are the same in all its rows, and were left out."""
    left_out = frame_of(column.head(1) for column in rows if column.name not in kept)
    stream = base64.b64encode(left_out.write_ipc_stream(None).getvalue()).decode()
    return {_KEYS.decode(): json.dumps({"columns": rows.columns, "values": stream})}


class ParquetFile:
    """`label` is its name in messages."""

    def __init__(self, path: str, label: str) -> None:
        from pyarrow import ArrowException, parquet

        self._path, self._label = path, label
        try:
            self.metadata = parquet.read_metadata(path)
        except (ArrowException, OSError) as error:
            raise DataError(f"{label}: this is not a whole Parquet file ({error})") from None
        leaves = [self.metadata.schema.column(n) for n in range(self.metadata.num_columns)]
        self._logical = {
            leaf.path: "INTERVAL" if leaf.converted_type == "INTERVAL" else leaf.logical_type.type
            for leaf in leaves
        }
        self._int96 = [leaf.path for leaf in leaves if leaf.physical_type == "INT96"]
        self._extra = self.metadata.metadata or {}

    @cached_property
    def _left_out(self) -> tuple[list[str], pl.DataFrame]:
        if _KEYS not in self._extra:
            return [], pl.DataFrame()
        stored = json.loads(self._extra[_KEYS])
        return stored["columns"], pl.read_ipc_stream(base64.b64decode(stored["values"]))

    @cached_property
    def _in_polars(self) -> pl.Schema | None:
        """None if Polars cannot make out the file."""
        if (
            self._starts[-1] != self.metadata.num_rows
            or set(self._logical.values()) - _KNOWN_TO_POLARS
        ):
            return None
        try:
            return self._scan().collect_schema()
        except pl.exceptions.PolarsError:
            return None

    def _scan(self, **options: Any) -> pl.LazyFrame:
        return pl.scan_parquet(self._path, glob=False, hive_partitioning=False, **options)

    def _arrow(self, unit: str) -> Any:
        from pyarrow import parquet

        options: dict[str, Any] = {"coerce_int96_timestamp_unit": unit}
        if "arrow_extensions_enabled" in inspect.signature(parquet.ParquetFile).parameters:
            options["arrow_extensions_enabled"] = False  # from pyarrow 21 on
        return parquet.ParquetFile(self._path, metadata=self.metadata, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return ParquetFile, (self._path, self._label)

    def columns(self) -> pl.DataFrame:
        """No rows, but each column in the dtype that `rows` gives."""
        return self.rows(None, 0, 0)

    @cached_property
    def _unit(self) -> str:
        """Hive's and Spark's INT96 times have more range and precision together than any dtype.

        They get microseconds, unless the first rows have finer digits.
        """
        return "ns" if self._int96 and self._has_finer_times(0, 10_000) else "us"

    def _has_finer_times(self, start: int, count: int) -> bool:
        if any(b"spark" in key for key in self._extra):  # it has only microseconds
            return False
        return any(
            (fine != coarse.cast(fine.dtype)).any()
            for coarse, fine in self._both_ways(start, count)
        )

    def _both_ways(self, start: int, count: int) -> list[tuple[pl.Series, pl.Series]]:
        """Each INT96 column in microseconds, and in nanoseconds where it fits those."""
        names = [
            name for name in self._int96 if name in self.metadata.schema.to_arrow_schema().names
        ]
        coarse, fine = (self._stored(names, start, count, unit) for unit in ("us", "ns"))
        fits = [coarse[name].dt.year().is_between(1678, 2261) for name in names]
        return [
            (coarse[n], fine[n].set(~fit.fill_null(False), None))
            for n, fit in zip(names, fits, strict=True)
        ]

    def rows(self, places: Sequence[int] | None, start: int, count: int) -> pl.DataFrame:
        """The columns at these places, or all."""
        order, constants = self._left_out
        names = order or list(self._in_polars or self.metadata.schema.to_arrow_schema().names)
        wanted = names if places is None else [names[place] for place in places]
        if count and set(wanted) & set(self._int96):
            self._check_times(start, count, self._unit)
        stored = self._stored(
            [name for name in wanted if name not in constants], start, count, self._unit
        )
        return frame_of(
            constants[name].new_from_index(0, count)
            if name in constants
            else self._plain(stored[name])
            for name in wanted
        )

    def extremes(self, place: int, start: int, count: int) -> pl.Series | None:
        """The smallest and largest value of each row group that has some of these rows."""
        schema, leaves = self._in_polars, list(self._logical)
        if schema is None or self._left_out[0] or len(leaves) != self.metadata.num_columns:
            return None
        name, dtype = list(schema.items())[place]
        is_exact = dtype.is_integer() or dtype in (pl.Float64, pl.String, pl.Date, pl.Datetime)
        if not is_exact or name in self._int96 or getattr(dtype, "time_unit", "") == "ns":
            return None
        groups = map(self.metadata.row_group, self._groups(start, count))
        found = [group.column(leaves.index(name)).statistics for group in groups]
        if not all(each is not None and each.has_min_max for each in found):
            return None
        try:
            return pl.Series([end for each in found for end in (each.min, each.max)], dtype=dtype)
        except (ValueError, OverflowError, TypeError):  # a year or a text that Python cannot hold
            return None

    @cached_property
    def _starts(self) -> list[int]:
        """The first row of each row group, and the end of the last."""
        groups = map(self.metadata.row_group, range(self.metadata.num_row_groups))
        return [0, *accumulate(group.num_rows for group in groups)]

    def _groups(self, start: int, count: int) -> range:
        stop = min(bisect_left(self._starts, start + count), len(self._starts) - 1)
        return range(bisect_right(self._starts, start) - 1, stop if count else 0)

    def _check_times(self, start: int, count: int, unit: str) -> None:
        is_lossy = (
            self._has_finer_times(start, count)
            if unit == "us"
            else any(
                fine.count() < coarse.count() for coarse, fine in self._both_ways(start, count)
            )
        )
        if is_lossy:
            raise DataError(
                f"{self._label}: its INT96 times have nanoseconds or far-off years that its first "
                "rows lack, and would lose them; write it again with 64-bit timestamps"
            )

    def _stored(self, names: Sequence[str], start: int, count: int, unit: str) -> pl.DataFrame:
        if not names:
            return pl.DataFrame()
        if (schema := self._in_polars) is not None:
            if not (count or self._int96):
                return frame_of(pl.Series(name, [], schema[name]) for name in names)
            options = {}
            if self._int96 and unit == "us":
                times = {path.partition(".")[0] for path in self._int96} | set(self._int96)
                coarse = {
                    n: _in_microseconds(dtype) if n in times else dtype
                    for n, dtype in schema.items()
                }
                options = {
                    "schema": coarse,
                    "cast_options": pl.ScanCastOptions(datetime_cast="nanosecond-downcast"),
                }
            places = {name: place for place, name in enumerate(schema)}
            try:
                chosen = (
                    self._scan(**options)
                    .slice(start, count)
                    .select(pl.nth([places[name] for name in names]))
                )
                return chosen.collect(engine="in-memory")
            except pl.exceptions.PolarsError:  # an encoding that it lacks, or damage
                pass
        return self._by_arrow(names, start, count, unit)

    def _by_arrow(self, names: Sequence[str], start: int, count: int, unit: str) -> pl.DataFrame:
        import pyarrow as pa

        file, groups = self._arrow(unit), list(self._groups(start, count))
        schema = pa.schema(file.schema_arrow.field(name) for name in names)
        batches, start = [], start - (self._starts[groups[0]] if groups else 0)
        try:
            for batch in file.iter_batches(row_groups=groups, columns=names) if groups else ():
                batches.append(batch.slice(min(start, len(batch)), count))
                start, count = max(start - len(batch), 0), count - len(batches[-1])
                if not count:
                    break
            return pl.DataFrame(pa.Table.from_batches(batches, schema))
        except (pa.ArrowException, OSError, pl.exceptions.PolarsError) as error:
            raise DataError(f"{self._label}: the Parquet file is damaged ({error})") from None

    def _plain(self, column: pl.Series) -> pl.Series:
        """A UUID or JSON as its text, and an interval as its months, days and milliseconds."""
        column = column.ext.storage() if column.dtype.is_extension() else column
        match self._logical.get(column.name) if column.dtype == pl.Binary else None:
            case "UUID":
                return pl.Series(
                    column.name,
                    [value and str(uuid.UUID(bytes=value)) for value in column],
                    pl.String,
                )
            case "JSON" | "ENUM":
                return column.cast(pl.String)
            case "INTERVAL":
                cell = pl.col("cell")
                parts = [
                    cell.bin.slice(4 * place, 4).bin.reinterpret(dtype=pl.UInt32).alias(name)
                    for place, name in enumerate(("months", "days", "milliseconds"))
                ]
                return (
                    column.to_frame("cell")
                    .select(pl.when(cell.is_not_null()).then(pl.struct(parts)))
                    .to_series()
                    .alias(column.name)
                )
        return column


def _in_microseconds(dtype: Any) -> Any:
    if isinstance(dtype, pl.List):
        return pl.List(_in_microseconds(dtype.inner))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _in_microseconds(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.Map):
        return pl.Map(_in_microseconds(dtype.key), _in_microseconds(dtype.value))
    return pl.Datetime("us", dtype.time_zone) if isinstance(dtype, pl.Datetime) else dtype
