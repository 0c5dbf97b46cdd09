import statistics
from decimal import Decimal
from fractions import Fraction

import polars as pl
import pytest
from commands import SPLIT_SIZE, run
from tables import TINY, assert_same, sales, saved, sql

from mrpatterns import RecordAggregator, Summarize, measures

AGGREGATES = [
    *("count(*)", "count(qty)", "count(distinct qty)", "count(distinct item)", "sum(distinct qty)"),
    *("sum(qty)", "sum(price * qty)", "avg(price)", "min(item)", "max(day)", "min(price)"),
    *("var_samp(price)", "var_pop(qty)", "stddev(qty)", "stddev_pop(price)", "median(qty)"),
    *("quantile_cont(price, 0.9)", "quantile_disc(price, 0.25)", "quantile_disc(qty, 0)"),
    *("corr(price, qty)", "covar_samp(qty, price)", "covar_pop(id, qty)", "arg_min(item, id)"),
    *("arg_max(price, id)", "count(*) filter (where qty > 3)", "avg(qty) filter (where qty > 99)"),
    *("sum(qty) / count(*)", "round(100 * avg(price), 3) - max(qty)", "bool_or(qty > 7)"),
    "string_agg(item, '|' order by id desc)",
    "string_agg(distinct item, ',' order by item)",
    "list(qty order by qty) filter (where qty is not null)",
]


@pytest.mark.parametrize(
    ("name", "keys", "options"),
    [
        ("a.csv", ["store"], {}),
        ("a.csv", [], {"args": [SPLIT_SIZE(9000)], **TINY}),
        ("a.parquet", ["store", "day"], {}),
        ("a.jsonl", ["qty"], {}),
    ],
)
def test_aggregates_agree_with_duckdb(write, name, keys, options):
    rows = sales(1200)
    found = Summarize.collect(saved(rows, name), group_by=keys, select=AGGREGATES, **options)
    order = f"group by all order by {', '.join(keys)}" if keys else ""
    assert_same(found, sql(f"select {', '.join(keys + AGGREGATES)} from t {order}", t=rows), True)


@pytest.mark.parametrize("rows", [0, 200])
def test_rollup(write, rows):
    table = sales(rows)
    select = "count(*), sum(qty), count(distinct day)"
    found = Summarize.collect(table, group_by="store,item", select=select, rollup=True)
    assert_same(found, sql(f"select store, item, {select} from t group by rollup (1, 2)", t=table))


def test_having_order_and_top_on_real_data(data):
    path = data / "tables/Invoice.csv"
    select = "sum(Total) as revenue, count(distinct CustomerId) as buyers"
    found = Summarize.collect(
        path,
        group_by="strftime(InvoiceDate, '%Y-%m') as month",
        select=select,
        having="buyers > 6 and count(*) < 99",
        order_by="round(revenue, 2) desc",
        top=10,
    )
    query = (
        f"select strftime(InvoiceDate, '%Y-%m') m, {select} from '{path}' group by 1 "
        "having buyers > 6 order by round(revenue, 2) desc, m limit 10"
    )
    assert found.columns == ["month", "revenue", "buyers"]
    assert_same(found, sql(query), ordered=True)


def test_correlation_far_from_zero(write):
    xs, ys = [1e9 + n % 7 / 8 for n in range(900)], [1e12 + n % 5 / 4 + n % 7 for n in range(900)]
    path = saved(pl.DataFrame({"x": xs, "y": ys}), "a.csv")
    found = Summarize.collect(path, select="corr(x, y)", args=[SPLIT_SIZE(2000)]).item()
    near_zero = ([float(Fraction(v) - Fraction(vs[0])) for v in vs] for vs in (xs, ys))
    assert found == pytest.approx(statistics.correlation(*near_zero), rel=1e-13)


def test_codes_stay_apart_and_keep_their_zeros():
    table = "zip,n\n02134,1.5\n02134,1.50\n10001,NA\n"
    select = "--select=count(distinct zip), count(distinct n), min(zip), count(n)"
    assert run("summarize", select, stdin=table).lines[1] == "2,1,02134,2"


def test_your_own_aggregators():
    class Product(RecordAggregator):
        def plus(self, first, second):
            return first * second

    class Job(Summarize):
        aggregators = {"product": Product()}
        select = {"twice": "2 * product(n)", "gaps": (lambda n: n, measures.Missing())}

    assert Job.collect([{"n": 2}, {"n": 3}, {"n": None}]).rows() == [(12, 1)]


def test_estimates_are_close():
    rows = pl.select(n=pl.int_range(100_000) // 2)
    distinct, median = Summarize.collect(
        rows, select="count(distinct n), median(n)", approx=True
    ).row(0)
    assert distinct == pytest.approx(50_000, rel=0.025)
    assert median == pytest.approx(25_000, rel=0.02)


@pytest.mark.parametrize(
    ("select", "message"),
    [
        ("a", "neither a key of -g nor within an aggregate"),
        ("sum(sum(a))", "only on its own record"),
        ("mode(a)", "there is no aggregate 'mode'"),
        ("sum(a, a)", "it is written sum(x)"),
        ("sum(a) over ()", "window pattern"),
        ("quantile_cont(a, 2)", "from 0 to 1"),
        ("sum(a) as x, max(a) as x", "two columns"),
    ],
)
def test_mistakes(select, message):
    result = run("summarize", "--select", select, stdin="a,b\n1,2\n")
    assert (result.status, message in result.err) == (2, True), result.err


def test_formulas_of_decimals_stay_exact():
    rows = pl.DataFrame({"price": [Decimal("0.10"), Decimal("0.20")], "qty": [3, 3]})
    select = "sum(price * qty) as r, sum(price) filter (where qty > 0)"
    found = Summarize.collect(rows, select=select, having="r >= 0.9")
    assert found.rows() == [(Decimal("0.9"), Decimal("0.3"))]


@pytest.mark.parametrize("offset", [0, 10**9])
def test_covariance_of_a_large_batch_with_gaps_and_flat_groups(offset):
    n = pl.int_range(40_000, eager=True)
    x, y = (n * 7919 % 1000) / 8 + offset, n * 31 % 97 + n * 7919 % 1000
    rows = pl.DataFrame({"g": n % 3, "x": x.set(n % 11 == 0, None), "y": y.set(n % 3 == 0, 5)})
    found = Summarize.collect(rows, group_by="g", select="covar_samp(x, y), corr(x, y)")
    for group, covariance, correlation in found.rows():
        _, xs, ys = rows.filter(g=group).drop_nulls()
        xs, ys = (xs - offset).to_list(), ys.to_list()
        assert covariance == pytest.approx(statistics.covariance(xs, ys), rel=1e-11)
        assert correlation == (pytest.approx(statistics.correlation(xs, ys)) if group else None)


def test_a_message_about_a_key_has_its_name(write):
    write("a.csv", "day,n\n2024-03-14,1\n")
    assert "cannot use day " in run("summarize", "a.csv", "-g", "day", "--having=day > 3").err
