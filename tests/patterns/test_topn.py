import csv
import json

import duckdb
import polars as pl
import pytest
from commands import run, table

from mrpatterns import TopN

SALES = "store,price,qty\na,5,1\nb,7,2\na,7,3\nb,NA,4\n,9,1\na,1,20\n"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("-n 2 --by price", [",9,1", "a,7,3"]),
        ("-n 2 --by price --keep-ties", [",9,1", "a,7,3", "b,7,2"]),
        ("-n 2 --by price --smallest", ["a,1,20", "a,5,1"]),
        ("-n 1 --by price -g store", ["a,7,3", "b,7,2", ",9,1"]),
        ("-n 1 --by price -g store --keep-ties --smallest", ["a,1,20", "b,7,2", ",9,1"]),
        ("-n 2 --by price*qty", ["a,7,3", "a,1,20"]),
        ("-n 1 --by store", ["b,7,2"]),
        ("-n 0 --by price", []),
        ("-n 0 --by price --keep-ties", []),
        ("-n 99999999999999999999 --by price", [",9,1", "a,7,3", "b,7,2", "a,5,1", "a,1,20"]),
        ("--by price --where qty=4", []),
    ],
)
def test_options(write, arguments, expected):
    result = run("topn", write("a.csv", SALES), *arguments.split())
    assert result.lines == table("store,price,qty", *expected)


@pytest.mark.parametrize(
    ("text", "best", "chosen"),
    [
        (SALES, "a,1,20", "qty, the last numeric column"),
        ('"a b"\t3\n"c"\t12\n', '"c"\t12', "last numeric column"),
        ("took 3\nit took 12\nand then it took 4\n", "it took 12", "number"),
        ("short\nthe longest line\nmiddling\n", "the longest line", "length"),
    ],
)
def test_says_what_it_ranks_by_when_not_told(text, best, chosen):
    result = run("topn", "-n", 1, stdin=text)
    assert result.lines[-1] == best
    assert chosen in result.err


@pytest.mark.parametrize(("text", "expected"), [("", ""), ("x\n", '"x"\n'), ("x\nNA\n", '"x"\n')])
def test_nothing_to_rank(write, text, expected):
    assert run("topn", write("a.csv", text), "--by", "x", "--type", "x=number").out == expected


def test_integers_that_floats_cannot_tell_apart():
    numbers = "".join(f"{10**20 + n}\n" for n in (1, 3, 2))
    assert run("topn", "-n", 1, stdin=numbers).lines == [str(10**20 + 3)]


def test_ties_beyond_memory_among_integers_that_turn_into_decimals(write):
    rows = [f"{n},7" for n in range(6000)] + ["6000,6.5", "6001,7.0"]
    path = write("a.csv", "id,x\n" + "\n".join(rows))
    result = run("topn", path, "-n", 1, "--by", "x", "--keep-ties", "--memory", "64K")
    assert result.lines[1:] == sorted(set(rows) - {"6000,6.5"})


def test_rows_of_a_frame_with_lists():
    frame = pl.DataFrame({"rank": [1, 2, 2], "record": [[1], [3], [2]]})
    assert TopN.collect(frame, n=1, by="rank").rows() == [(2, [2])]


@pytest.mark.parametrize(
    ("file", "by", "type", "group"),
    [
        ("weather.csv", "wind_speed", "double", "origin"),
        ("weather.csv", "time_hour", "timestamp", "month"),
        ("planes.csv", "speed", "int", "engines"),
        ("Invoice.csv", "Total", "double", "BillingState"),
    ],
)
def test_agrees_with_duckdb(data, file, by, type, group):
    path = data / "tables" / file
    expected = duckdb.sql(
        f"from read_csv('{path}', all_varchar=true) where {by} <> 'NA' "
        f"qualify rank() over (partition by {group} order by {by}::{type} desc) <= 3"
    ).fetchall()
    found = run("topn", path, "-n", 3, "--by", by, "-g", group, "--keep-ties").lines[1:]
    assert sorted(csv.reader(found)) == sorted([cell or "" for cell in row] for row in expected)


def test_real_files_of_other_formats(data):
    def lines(name):
        return (data / name).read_text().splitlines()

    def size(line):
        return int(line.split('"')[2].split()[1].replace("-", "0"))

    for name, rank, *by in [
        ("tables/purchases.txt", lambda line: float(line.split("\t")[4])),
        ("logs/apache-combined.log", size),
        ("text/pride-and-prejudice.txt", len),
        ("mongo/grades.json", lambda line: json.loads(line)["class_id"], "--by", "class_id"),
    ]:
        expected = sorted(lines(name), key=lambda line: (-rank(line), line))[:10]
        assert run("topn", data / name, *by).lines == expected


def test_a_method_ranks(write):
    class BiggestOrders(TopN):
        n = 1
        group_by = "store"
        where = "price is not null and store is not null"

        def by(self, price, qty):
            return price * qty

    assert run(BiggestOrders, write("a.csv", SALES)).lines[1:] == ["a,7,3", "b,7,2"]


@pytest.mark.parametrize("keep_ties", [False, True])
def test_a_hook_may_rank_by_a_tuple(keep_ties):
    rows = [{"a": a, "b": b} for a, b in [(1, 9), (2, 1), (2, 3), (0, 0)]]
    best = TopN.collect(rows, n=2, by=lambda a, b: (a, b), keep_ties=keep_ties)
    assert best.rows() == [(2, 3), (2, 1)]
