import duckdb
import polars as pl
import pytest
from commands import run, table

from mrpatterns import Count

SALES = "id,count\n7,a\n007,a\n7,b\n,b\n,b\n7,b\n"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", "count 6"),
        ("-g id", "id,count 7,3 ,2 007,1"),
        ("-g count", "count_,count b,4 a,2"),
        ("-g id,count --top 3", "id,count_,count 7,b,2 ,b,2 007,a,1"),
        ("-g id --min-count 2", "id,count 7,3 ,2"),
        ("-g id --top 0", "id,count"),
        ("--top 1", "count 6"),
        ("--where id>9", "count 0"),
        ("--where id>9 -g id", "id,count"),
    ],
)
def test_options(write, arguments, expected):
    assert run("count", write("a.csv", SALES), *arguments.split()).lines == table(*expected.split())


@pytest.mark.parametrize(("name", "text"), [("a.txt", ""), ("a.csv", ""), ("a.csv", "x,y\n")])
def test_no_records_count_as_0(write, name, text):
    assert run("count", write(name, text)).lines == ["count", "0"]


def test_json_and_frames(write):
    path = write("a.jsonl", '{"a":{"b":1}}\n{"a":{"b":1}}\n{}\n')
    assert run("count", path, "-g", "a.b").lines == [
        '{"a.b":1,"count":2}',
        '{"a.b":null,"count":1}',
    ]
    assert Count.collect(pl.DataFrame({"x": [2, 1, 2]}), group_by="x").rows() == [(2, 2), (1, 1)]


@pytest.mark.parametrize("keys", ["origin, month", "time_hour"])
def test_agrees_with_duckdb_when_it_spills(data, keys):
    path = data / "tables/weather.csv"
    expected = duckdb.sql(
        f"select {keys}, count(*) as n from read_csv('{path}', all_varchar=true) "
        f"group by all order by n desc, {keys}"
    ).fetchall()
    found = run("count", path, "-g", keys, "--memory", "1M").lines[1:]
    assert found == [",".join(map(str, row)) for row in expected]
