import json
import resource
from pathlib import Path

import duckdb
import polars as pl
import pytest
from commands import ALL_ON_THE_CLUSTER, REDUCERS, python, run

SALES = "store,year,price\nYork,2025,1.10\nBath,2026,25\nYork,2026,007\n"
ODD = ["../x", "a/b", "a%2Fb", "..", " ", "a=b", "é", "A", "a", "*", "NULL", "a\\b", "a+b", "x\ny"]
ODD += [None, "__HIVE_DEFAULT_PARTITION__"]
LONG = ["x" * 180, "x" * 300, "x" * 301, "日" * 100, "😀" * 100, "😀" * 101, "." * 300]


def files():
    return {str(path.parent): path.read_text() for path in Path("out").rglob("part-*")}


def keyed(write, values, name="k"):
    lines = (json.dumps({name: value, "n": n}) + "\n" for n, value in enumerate(values))
    return write("in.jsonl", "".join(lines))


def test_folders_nest_and_records_are_unchanged(write):
    assert run("partition", write("sales.csv", SALES), "--by=store,year", "-o", "out").out == ""
    assert files() == {
        "out/store=Bath/year=2026": "store,year,price\nBath,2026,25\n",
        "out/store=York/year=2025": "store,year,price\nYork,2025,1.10\n",
        "out/store=York/year=2026": "store,year,price\nYork,2026,007\n",
    }


def test_an_expression_makes_bins(write):
    assert run("partition", write("sales.csv", SALES), "--by=price > 10", "-o", "out").out == ""
    assert sorted(files()) == ["out/price_10=false", "out/price_10=true"]


def test_expressions_never_share_a_name(write):
    by = "--by=price > 10, price < 10"
    assert run("partition", write("sales.csv", SALES), by, "-o", "out").out == ""
    assert sorted(files())[0] == "out/price_10=false/price_10_key=true"


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_duckdb_reads_odd_values_back_from_the_folders(write, format):
    options = "--by=k", "--output-format", format, "-o", "out"
    assert run("partition", keyed(write, ODD), *options).out == ""
    reader = "json" if format == "jsonl" else format
    query = f"select k from read_{reader}('out/*/part-*', hive_partitioning=true) order by n"
    assert [value for (value,) in duckdb.sql(query).fetchall()] == ODD


@pytest.mark.parametrize("name", ["k", "_id", "_" + "😀" * 70])
def test_each_value_has_one_visible_folder_that_we_read_back(write, name):
    path = keyed(write, ODD + LONG, name)
    assert run("partition", path, "--by", name, "-o", "out").out == ""
    folders = [Path(folder) for folder in files()]
    assert len(folders) == len(ODD + LONG)
    assert {folder.parent.name for folder in folders} == {"out"}
    assert not [folder for folder in folders if folder.name.startswith(("_", "."))]
    assert run("sort", "out", "--by=n").out == Path(path).read_text()


@pytest.mark.slow
def test_ten_thousand_partitions_need_few_file_handles(write):
    path = write("in.csv", "k,n\n" + "".join(f"{n % 10_000},{n}\n" for n in range(20_000)))

    def few_handles():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    command = "-m", "mrpatterns.partition", path, "--by=k", "-o", "out"
    assert python(*command, preexec_fn=few_handles).out == ""
    assert {folder: sorted(text.split()) for folder, text in files().items()} == {
        f"out/k={n}": sorted(["k,n", f"{n},{n}", f"{n},{n + 10_000}"]) for n in range(10_000)
    }


@pytest.mark.parametrize(
    "options", [["--memory=64K"], ["-r", "local", REDUCERS(2), ALL_ON_THE_CLUSTER]]
)
def test_a_partition_is_one_file_however_large(write, options):
    values = ["hot" if n % 9 else f"k{n % 5}" for n in range(3000)]
    assert run("partition", keyed(write, values), "--by=k", "-o", "out", *options).out == ""
    parts = [pl.read_ndjson(path) for path in Path("out").rglob("part-*")]
    assert [part["k"].n_unique() for part in parts] == [1] * 6
    assert pl.concat(parts).sort("n")["k"].to_list() == values


def test_no_records_make_no_partitions(write):
    assert run("partition", write("in.csv", "k,n\n"), "--by=k", "-o", "out").out == ""
    assert [path.name for path in Path("out").iterdir()] == ["_SUCCESS"]


def test_the_folder_must_be_named(write):
    result = run("partition", write("sales.csv", SALES), "--by=store")
    assert (result.status, "with -o" in result.err) == (2, True)
