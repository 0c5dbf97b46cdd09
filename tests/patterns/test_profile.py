import polars as pl
import pytest
from commands import SPLIT_SIZE, records, run
from tables import assert_same, sales, saved, sql

from mrpatterns import Profile


def by_duckdb(source, column, is_number, **tables):
    mean = f"avg({column})" if is_number else "null"
    query = (
        f"select count({column}), count(*) - count({column}), count(distinct {column}), {mean}, "
        f"min({column})::text, max({column})::text from {source}"
    )
    return sql(query, **tables)[0]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.jsonl"])
def test_generated_tables(write, name):
    rows = sales(900)
    found = Profile.collect(saved(rows, name), args=[SPLIT_SIZE(5000)])
    assert found["type"].to_list() == ["integer", "text", "text", "date", "integer", "decimal"]
    expected = [by_duckdb("t", c, rows[c].dtype.is_numeric(), t=rows) for c in rows.columns]
    assert_same(found["count", "missing", "distinct", "mean", "min", "max"], expected, ordered=True)
    assert found["commonest"][1] == "Bath"


def test_real_data(data):
    path = data / "tables/planes.csv"
    found = Profile.collect(path)
    source = f"read_csv('{path}', nullstr='NA')"
    expected = [by_duckdb(source, c, t == "integer") for c, t in found["column", "type"].rows()]
    assert_same(found["count", "missing", "distinct", "mean", "min", "max"], expected, ordered=True)


def test_dirty_cells_are_counted_and_stop_nothing():
    table = "n,day,late\n" + "1,2026-01-02,\n" * 30_000 + "x,soon,5\n3,NA,7\nbroken\n"
    n, day, late = records("profile", stdin=table)
    assert (n["type"], n["count"], n["misfits"], n["max"]) == ("integer", 30_002, 1, "3")
    assert (day["type"], day["missing"], day["misfits"]) == ("date", 1, 1)
    assert (late["type"], late["mean"]) == ("integer", 6)
    assert "skipped 1 bad record" in run("profile", stdin=table).err


def test_nested_fields_and_late_ones():
    lines = '{"a":{"b":1},"c":[{"d":"x"},{}]}\n' * 20_000 + '{"a":7,"e":true}\n'
    found = {
        r["column"]: (r["type"], r["count"], r["missing"], r["misfits"])
        for r in records("profile", stdin=lines)
    }
    assert found == {
        "a": ("object", 20_001, 0, 1),
        "a.b": ("integer", 20_000, 1, 0),
        "c": ("list", 20_000, 1, 0),
        "c[]": ("object", 40_000, 0, 0),
        "c[].d": ("text", 20_000, 20_000, 0),
        "e": ("boolean", 1, 20_000, 0),
    }


def test_estimates_are_named_and_close(write):
    ids = pl.int_range(300_000)
    path = saved(pl.select(id=pl.when(ids % 50 == 0).then(7).otherwise(ids), few=ids % 3), "a.csv")
    assert "distinct is an estimate for id\n" in run("profile", path).err
    first = records("profile", path, SPLIT_SIZE(500_000))[0]
    assert first["distinct"] == pytest.approx(294_000, rel=0.025)
    assert first["commonest"] == "7"


def test_codes_are_text_and_truths_are_boolean():
    found = records("profile", stdin="zip,ok\n02134,true\n10001,False\n")
    assert [(row["type"], row["mean"]) for row in found] == [("text", None), ("boolean", None)]
