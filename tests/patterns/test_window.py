"""`window`, and its preset `sessionize`."""

import re

import polars as pl
import pytest
from commands import records, run
from tables import TINY, assert_same, sales, saved, sql

from mrpatterns import Sessionize, Window

# With ties, these depend on the order among them, which DuckDB is told as `id`.
BY_ROW = [
    *("row_number()", "ntile(7)", "lag(price)", "lag(item, 3, 'none')", "lead(day, 2)"),
    *("lead(qty, 400, -1)", "first_value(qty)", "lag(qty, 0)"),
    *(f"{f}(qty) over (rows 6 preceding)" for f in ("sum", "min", "avg", "count", "first_value")),
    *(
        f"{f} over (rows between 300 preceding and 5 following)"
        for f in ("max(item)", "sum(price)")
    ),
    "last_value(item) over (rows between current row and 2 following)",
    "sum(price) over (rows unbounded preceding)",
    "min(day) over (rows between unbounded preceding and 3 following)",
]
BY_PEERS = [
    *("rank()", "dense_rank()", "count(*)", "sum(qty)", "avg(price)", "min(item)", "max(price)"),
    *("last_value(day)", "sum(qty) filter (where price > 5)"),
]
WHOLE = ["sum(price) over ()", "count(*) over ()", "max(item) over ()"]


def in_full(call, keys):
    partition = f"partition by {', '.join(keys)}" if keys else ""
    function, _, frame = call.removesuffix(")" if " over " in call else "").partition(" over (")
    order = "" if call in WHOLE else "order by day desc nulls last" + ", id" * (call in BY_ROW)
    return f"{function} over ({partition} {order} {frame})"


@pytest.mark.parametrize(
    ("name", "keys", "rows", "options"),
    [
        ("a.csv", ["store"], 6000, {}),
        ("a.csv", [], 450, TINY),
        ("a.parquet", ["store"], 200, TINY),
        ("a.jsonl", ["store", "item"], 200, {}),
        ("a.csv", ["store"], 0, {}),
    ],
)
def test_functions_agree_with_duckdb(write, name, keys, rows, options):
    table, calls = sales(rows), BY_ROW + BY_PEERS + WHOLE
    add = {f"w{n}": call for n, call in enumerate(calls)}
    found = Window.collect(
        saved(table, name), group_by=keys, order_by="day desc", add=add, **options
    )
    query = f"select *, {', '.join(in_full(call, keys) for call in calls)} from t"
    assert_same(found, sql(query, t=table))


def test_ties_that_span_many_frames():
    rows = pl.select(id=pl.int_range(3000), step=pl.int_range(3000) // 1100)
    found = Window.collect(rows, order_by="step", add="sum(id), rank()", **TINY)
    assert_same(
        found,
        sql("select *, sum(id) over w, rank() over w from t window w as (order by step)", t=rows),
    )


def test_a_formula_around_calls_leaves_the_record_as_it_was():
    table = 'month,"sum"\n2,"1.50"\n1,01\n'
    add = "--add=round(100 * (sum / lag(sum) - 1)) as growth"
    assert run("window", "--order-by=month", add, stdin=table).lines[1:] == ["1,01,", '2,"1.50",50']


def test_a_huge_value_leaves_no_trace_in_a_moving_sum():
    rows = pl.DataFrame({"n": range(4), "x": [1e30, 0.25, 0.5, 1]})
    found = Window.collect(rows, order_by="n", add="sum(x) over (rows 1 preceding) as s")
    assert found["s"].to_list()[2:] == [0.75, 1.5]


@pytest.mark.parametrize(
    ("add", "message"),
    [
        ("median(a)", "the window functions are"),
        ("sum(a) over (order by b)", "--order-by"),
        ("sum(a) over (range 2 preceding)", "counts rows"),
        ("lag(a, b)", "whole number"),
        ("rank() as A", "already a column"),
    ],
)
def test_mistakes(add, message):
    result = run("window", "--add", add, stdin="a,b\n1,2\n")
    assert (result.status, message in result.err) == (2, True), result.err


SESSIONS = """
select * exclude (is_new), sum(is_new::int) over (partition by {0} order by {1}) as session from (
  select *, coalesce({1} - lag({1}) over (partition by {0} order by {1}) > {2}, true) is_new from t)
""".format


@pytest.mark.parametrize("options", [{}, TINY])
def test_sessions_agree_with_duckdb(write, options):
    rows = sales(1500).select("id", "store", at=pl.col("id") * 7919 % 3001)
    given = {"key": "store", "time": "at", "gap": "4s", **options}
    query = SESSIONS("store", '"at"', 4)
    assert_same(Sessionize.collect(saved(rows, "a.csv"), **given), sql(query, t=rows))
    summary = (
        'select store, session, min("at") a, max("at") b, count(*), b - a from ({}) group by all'
    )
    found = Sessionize.collect("a.csv", summary=True, **given)
    assert_same(found, sql(summary.format(query) + " order by 1, 2", t=rows), ordered=True)


def test_a_real_log_needs_no_options(data):
    path = data / "logs/apache-combined.log"
    lines = re.findall(r"(?m)^(\S+) .*?\[(.*?) ", path.read_text())
    rows = pl.DataFrame(lines, ["host", "t"], orient="row")
    rows = rows.with_columns(pl.col("t").str.to_datetime("%d/%b/%Y:%T"))
    query = (
        "select host, session, min(t) a, max(t) b, count(*), epoch(b - a) from ({}) group by all"
    )
    found = Sessionize.collect(path, summary=True)
    assert found.columns == ["host", "session", "start", "end", "records", "seconds"]
    assert_same(found, sql(query.format(SESSIONS("host", "t", "interval 30 minute")), t=rows))


def test_a_record_with_no_time_is_in_no_session():
    found = records(
        "sessionize", "--key=k", "--gap=1d", stdin="k,time\na,2026-01-01\na,\na,2026-01-03\n"
    )
    assert [row["session"] for row in found] == [1, 2, None]
