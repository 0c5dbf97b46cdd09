"""A summary of a tool's output, to compare with another's: answers.py CASE FOLDER HAS_HEADER."""

import json
import sys
from pathlib import Path

import polars as pl

from benchmarks.case import columns_of
from benchmarks.cases import CASES


def with_list_lengths(rows):
    """Our lists of over 4 MB continue in further records, which count here as one."""
    schema = rows.collect_schema()
    lists = [name for name, dtype in schema.items() if dtype.is_nested()]
    if not lists:
        return rows
    rows = rows.with_columns(pl.col(lists).list.len().cast(pl.Int64))
    return rows.group_by(pl.exclude(lists)).sum().select(schema.names())


def summary(case, folder, header):
    """The rows, and a total for each column: of its numbers, its lengths or its text's hashes."""
    files = sorted(
        path
        for path in Path(folder).rglob("*")
        if path.is_file()
        and path.stat().st_size
        and not any(part[0] in "._" for part in path.relative_to(folder).parts)
    )
    if not files:
        return [0]
    if case.output == "json":
        rows = with_list_lengths(pl.scan_ndjson(files, infer_schema_length=1000))
    elif case.output == "parquet":
        rows = pl.scan_parquet(files, glob=False, hive_partitioning=False)
        if case.pattern == "partition":  # some writers leave the key to the folders' names
            rows = rows.drop("store", strict=False)
        rows = rows.cast(pl.String)
    elif case.output == "lines":
        rows = pl.scan_lines(files)
    else:
        with open(files[0]) as file:
            separator = "\t" if "\t" in file.readline().rstrip() else ","
        options = {"has_header": header, "separator": separator, "infer_schema": False}
        rows = pl.scan_csv(files, glob=False, **options)
        rows = rows.with_columns(pl.last().str.strip_suffix("\t"))  # Hadoop adds one
    totals = [pl.len()]
    for column in map(pl.col, rows.collect_schema()):
        number = column.cast(pl.Float64, strict=False)
        totals.append(pl.coalesce(number, column.hash() % 1000).sum())
    if case.check == "ordered":
        name = case.option("--by")
        key = pl.nth(list(columns_of(case.input)).index(name))
        totals.append((key.cast(pl.Float64).diff() < 0).sum())
    found = rows.select(total.alias(str(n)) for n, total in enumerate(totals)).collect().row(0)
    return found if found[0] else [0]


if __name__ == "__main__":
    print(json.dumps(summary(CASES[sys.argv[1]], sys.argv[2], sys.argv[3] == "True")))
