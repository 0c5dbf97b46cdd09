"""Put one case to a peer: python -m benchmarks.peers PEER CASE DATA_FOLDER OUT_FOLDER."""

import csv
import os
import re
import sys
import time
from itertools import chain

from benchmarks.case import columns_of
from benchmarks.cases import CASES


def tables(case, folder):
    named = {"t": case.input, "r": case.second}
    return [(table, name, f"{folder}/{name}") for table, name in named.items() if name]


def duckdb(case, folder, out):
    import duckdb

    connection = duckdb.connect()
    connection.execute("set asof_loop_join_threshold = 0")  # it takes a CSV file for a small table
    if "order by" not in case.duckdb:
        connection.execute("set preserve_insertion_order = false")
    for table, name, path in tables(case, folder):
        items = "struct(sku text, qty int)[]"
        columns = {c: type.replace("ITEMS", items) for c, type in columns_of(name).items()}
        if name.endswith(".parquet"):
            source = f"read_parquet('{path}')"
        elif name.endswith(".jsonl"):
            source = f"read_ndjson('{path}', columns={columns})"
        else:
            is_table = name.count(".csv") or "." not in name
            dialect = "header=true" if is_table else "delim='\x01', quote='', header=false"
            path += "" if "." in name else "/*.csv"
            source = f"read_csv('{path}', columns={columns}, auto_detect=false, {dialect})"
        connection.execute(f"create view {table} as from {source}")
    how = {
        "csv": "format csv, header false",
        "lines": "header false, quote '', escape '', delimiter '\x01'",
        "json": "format json",
        "parquet": "format parquet",
    }[case.output]
    how += (
        f", partition_by {case.option('--by')}, write_partition_columns"
        if case.pattern == "partition"
        else ""
    )
    connection.execute(f"copy ({case.duckdb}) to '{out}/result' ({how})")


def polars(case, folder, out):
    import polars as pl

    from benchmarks import plans

    dtypes = {"bigint": pl.Int64, "int": pl.Int64, "double": pl.Float64, "date": pl.Date}
    dtypes |= {"string": pl.String, "ITEMS": pl.List(pl.Struct({"sku": str, "qty": int}))}
    inputs = {"r": None}
    for table, name, path in tables(case, folder):
        schema = {column: dtypes[type] for column, type in columns_of(name).items()}
        if name.endswith(".parquet"):
            inputs[table] = pl.scan_parquet(path)
        elif name.endswith(".jsonl"):
            inputs[table] = pl.scan_ndjson(path, schema=schema)
        elif "line" in schema:
            inputs[table] = pl.scan_lines(path)
        else:
            inputs[table] = pl.scan_csv(path, schema=schema, has_header=name != "keys.txt")
    result, path = getattr(plans, case.plan or case.pattern)(**inputs), f"{out}/result"
    if case.pattern == "partition":
        path = pl.PartitionBy(path, key="store")
    if case.output == "parquet":
        result.sink_parquet(path, compression="snappy", mkdir=True)
    elif case.output == "json":
        result.sink_ndjson(path, mkdir=True)
    else:
        quoting = "never" if case.output == "lines" else "necessary"
        result.sink_csv(path, include_header=False, quote_style=quoting, mkdir=True)


def daft(case, folder, out):
    os.environ.update(DO_NOT_TRACK="1", SCARF_NO_ANALYTICS="true", DAFT_ANALYTICS_ENABLED="0")
    os.environ.update(DAFT_PROGRESS_BAR="0")
    import daft

    inputs = {}
    for table, name, path in tables(case, folder):
        if name.endswith(".parquet"):
            inputs[table] = daft.read_parquet(path)
        elif name.endswith(".jsonl"):
            inputs[table] = daft.read_json(path)
        else:
            rows = daft.read_csv(path, has_headers=name != "keys.txt")
            names = zip(rows.column_names, columns_of(name), strict=True)
            inputs[table] = rows.select(*(daft.col(old).alias(new) for old, new in names))
    result = daft.sql(case.daft or case.duckdb, register_globals=False, **inputs)
    if case.output == "csv":
        result.write_csv(f"{out}/result", header=False)
    else:
        getattr(result, f"write_{case.output}")(f"{out}/result")


def _signatures(rows):
    from datasketch import LeanMinHash, MinHash

    words = (re.findall(r"\w+", body.lower()) for _, body in rows)
    sets = [{" ".join(w[at : at + 5]).encode() for at in range(len(w) - 4)} for w in words]
    return list(map(LeanMinHash, MinHash.bulk(sets, num_perm=70)))


def datasketch(case, folder, out):
    """With our own bands, and so our recall. Its signatures are made on all cores."""
    from multiprocessing import Pool

    from datasketch import MinHashLSH

    with open(f"{folder}/{case.input}") as file:
        _, *rows = csv.reader(file)

    def ngrams(place):
        words = re.findall(r"\w+", rows[place][1].lower())
        return {tuple(words[at : at + 5]) for at in range(len(words) - 4)}

    index = MinHashLSH(num_perm=70, params=(14, 5))
    with Pool() as pool, open(f"{out}/result", "w") as result:
        pieces = pool.imap(_signatures, (rows[at : at + 500] for at in range(0, len(rows), 500)))
        for place, signature in enumerate(chain.from_iterable(pieces)):
            for other in index.query(signature):
                a, b = ngrams(place), ngrams(other)
                if (similarity := len(a & b) / len(a | b)) >= 0.8:
                    print(rows[other][0], rows[place][0], similarity, sep=",", file=result)
            index.insert(place, signature, check_duplication=False)


def spark(case, folder, out):
    """Prints the seconds that the query took, once the session is up and has run another."""
    from pyspark.sql import SparkSession

    settings = {"driver.memory": "8g", "ui.enabled": "false", "ui.showConsoleProgress": "false"}
    settings |= {"sql.shuffle.partitions": "8", "driver.host": "127.0.0.1", "log.level": "OFF"}
    builder = SparkSession.builder.master("local[*]")
    session = builder.config(
        map={f"spark.{name}": value for name, value in settings.items()}
    ).getOrCreate()
    session.sql("select id % 3, count(*) from range(1000) group by 1").write.csv(f"{out}/_warm")
    start = time.perf_counter()
    for table, name, path in tables(case, folder):
        schema = ", ".join(map(" ".join, columns_of(name).items()))
        reader = session.read.schema(schema.replace("ITEMS", "array<struct<sku:string,qty:int>>"))
        if schema == "line string":
            frame = session.read.text(path).toDF("line")
        elif name.endswith(".parquet"):
            frame = session.read.parquet(path)
        elif name.endswith(".jsonl"):
            frame = reader.json(path)
        else:
            frame = reader.csv(
                path, header=name != "keys.txt", escape='"', multiLine=name == "quoted.csv"
            )
        frame.createOrReplaceTempView(table)
    result = session.sql(case.spark or case.duckdb)
    writer = result.write
    if case.pattern == "partition":
        writer = result.withColumn("folder", result.store).write.partitionBy("folder")
    writer = writer.format(case.output.replace("lines", "text"))
    writer.save(f"{out}/result")
    print(time.perf_counter() - start)


if __name__ == "__main__":
    globals()[sys.argv[1]](CASES[sys.argv[2]], *sys.argv[3:])
