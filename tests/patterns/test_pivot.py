"""`pivot`, and `unpivot`, which undoes it."""

import polars as pl
import pytest
from commands import run
from tables import TINY, assert_same, sales, saved, sql

from mrpatterns import Pivot, Unpivot


@pytest.mark.parametrize("select", ["count(*)", "sum(price * qty)", "median(qty)", "max(day)"])
@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_pivot_agrees_with_duckdb(write, name, select):
    rows = sales().drop_nulls("qty")
    found = Pivot.collect(saved(rows, name), group_by="store,item", on="qty", select=select, **TINY)
    values = list(range(-2, 9))
    assert found.columns == ["store", "item", *map(str, values)]
    query = f"pivot t on qty in {tuple(values)} using {select} group by store, item order by 1, 2"
    assert_same(found, sql(query, t=rows), ordered=True)


def test_real_data(data):
    path = data / "tables/weather.csv"
    found = Pivot.collect(path, group_by="month", on="origin", select="avg(temp)")
    query = f"pivot read_csv('{path}', nullstr='NA') on origin using avg(temp) group by month"
    assert_same(found, sql(query))


def test_columns_that_are_missing_or_would_clash():
    table = "k,v\na,k\na,\na,K\n"
    assert run("pivot", "-g", "k", "--on=v", stdin=table).lines == ["k,K_2,k_3,NULL", "a,1,1,1"]


def test_too_many_columns_are_refused_before_the_end():
    table = "a,b\n" + "".join(f"x,{n}\n" for n in range(200_000)) + "a broken row\n"
    result = run("pivot", "-g", "a", "--on=b", "--memory=4M", stdin=table)
    assert "b has more than 10,000 values" in result.err


def test_ten_thousand_columns():
    assert Pivot.collect(pl.select(n=pl.int_range(10_000)), on="n").shape == (1, 10_000)


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.jsonl"])
def test_unpivot_agrees_with_duckdb(write, name):
    rows = sales().select("id", "store", "qty", "price")
    found = Unpivot.collect(saved(rows, name), keep="id,store")
    assert found.columns == ["id", "store", "name", "value"]
    assert_same(found, sql("unpivot t on qty, price", t=rows))


def test_unpivot_keeps_each_cell_as_written():
    table = 'id,a,b\n1,007,"x, y"\n2,,1.50\n'
    assert run("unpivot", "--keep=id", stdin=table).lines[1:] == [
        "1,a,007",
        '1,b,"x, y"',
        "2,b,1.50",
    ]
