"""Generated tables with ties and missing values, and comparing answers with DuckDB's."""

import random
from datetime import date, datetime, timedelta
from decimal import Decimal

import duckdb
import polars as pl
import pytest

TINY = {"memory": "64K"}  # so that a key's rows come in many frames


def sales(rows=300, seed=0):
    chance = random.Random(seed)

    def pick(choices):
        return [chance.choice([*choices, None]) for _ in range(rows)]

    days = [date(2026, 1, 1) + timedelta(n) for n in range(40)]
    columns = {
        "id": range(10_000, 10_000 + rows),
        "store": pick(["Bath", "Bath", "Bath", "York", "Hull"]),
        "item": pick(["mug", "cup", "pot", "pan", "jar"]),
        "day": pick(days),
        "qty": pick(range(-2, 9)),
        "price": pick([n / 4 for n in range(1, 60)]),
    }
    schema = [pl.Int64, pl.String, pl.String, pl.Date, pl.Int64, pl.Float64]
    return pl.DataFrame(
        {n: pl.Series(c, dtype=t) for (n, c), t in zip(columns.items(), schema, strict=True)}
    )


def saved(frame, name):
    {"csv": frame.write_csv, "jsonl": frame.write_ndjson, "parquet": frame.write_parquet}[
        name.rpartition(".")[2]
    ](name)
    return name


def sql(query, **tables):
    connection = duckdb.connect()
    for name, frame in tables.items():
        connection.register(name, frame.to_arrow())
    return connection.sql(query).fetchall()


def _plain(value):
    if isinstance(value, list):
        return str(list(map(_plain, value)))
    if isinstance(value, datetime | date):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, int | float | Decimal):
        return None if value != value else float(value)
    return value


def assert_same(found, expected, ordered=False):
    """Of a frame and DuckDB's rows. NaN is missing, and floats may differ in their last digits."""
    found, expected = (
        [list(map(_plain, row)) for row in rows] for rows in (found.rows(), expected)
    )
    if not ordered:
        for rows in (found, expected):
            rows.sort(key=lambda row: [f"{v:.7g}" if isinstance(v, float) else str(v) for v in row])
    assert len(found) == len(expected)
    for own, theirs in zip(found, expected, strict=True):
        assert own == [pytest.approx(v, 1e-9, 1e-12) if isinstance(v, float) else v for v in theirs]
