"""`join --asof` and `--range`."""

import polars as pl
import pytest
from commands import run
from tables import TINY, assert_same, sales, saved, sql

from mrpatterns import Join, Nest

CASES = [
    ("inner", True, 300, {}),
    ("left", False, 900, TINY),
    ("left", True, 900, TINY),
    ("left", True, 0, {}),
]
each_case = pytest.mark.parametrize(("how", "keyed", "rows", "options"), CASES)


@each_case
@pytest.mark.parametrize("op", [">=", ">", "<=", "<"])
def test_asof_agrees_with_brute_force(write, op, how, keyed, rows, options):
    left = sales(rows).select("id", "store", "day")
    right = sales(60, seed=1).select(n="id", shop="store", since="day")
    keys = {"left_on": "store", "right_on": "shop"} if keyed else {}
    found = Join.collect(
        saved(left, "a.csv"),
        right=saved(right, "b.csv"),
        asof=f"day {op} since",
        within="3d",
        how=how,
        **keys,
        **options,
    )
    query = (
        f"select * from l {how} join r on day {op} since and abs(day - since) <= 3 "
        f"{'and store = shop' * keyed} "
        "qualify row_number() over (partition by id order by abs(day - since), n) = 1"
    )
    assert_same(found, sql(query, l=left, r=right))


@each_case
@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_ranges_agree_with_duckdb(write, name, how, keyed, rows, options):
    left = sales(rows).select("id", "store", "price")
    wide = pl.when(pl.col("id") % 40 == 0).then(9).otherwise(pl.col("qty") // 4)
    right = sales(100, seed=1).select(n="id", shop="store", low=pl.col("qty") * 2)
    right = right.with_columns(high=sales(100, seed=2).select(wide).to_series() + pl.col("low"))
    keys = {"left_on": "store", "right_on": "shop"} if keyed else {}
    test = "price between low and high"
    found = Join.collect(saved(left, name), right=right, range=test, how=how, **keys, **options)
    query = f"select * from l {how} join r on {test} {'and store = shop' * keyed}"
    assert_same(found, sql(query, l=left, r=right))


def test_a_few_wide_ranges_among_many_narrow_ones():
    """As a cross join, this would be ninety billion pairs."""
    n = pl.int_range(300_000)
    ranges = pl.select(low=n, high=pl.when(n % 100_000 == 0).then(10**9).otherwise(n))
    found = Join.collect(pl.select(x=n), right=ranges, range="x between low and high", memory="16M")
    assert found.height == 300_000 + 299_999 + 199_999 + 99_999


def test_real_data(data):
    path = data / "tables/Invoice.csv"
    rows = pl.read_csv(path, try_parse_dates=True).select("CustomerId", "InvoiceDate", "InvoiceId")
    found = Join.collect(rows, right=rows, on="CustomerId", asof="InvoiceDate > InvoiceDate")
    query = (
        "select a.*, b.InvoiceDate, b.InvoiceId from t a asof join t b "
        "on a.CustomerId = b.CustomerId and a.InvoiceDate > b.InvoiceDate"
    )
    assert_same(found, sql(query, t=rows))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--asof=a = c"], "LEFT >= RIGHT"),
        (["--asof=a >= d"], "compares date with number"),
        (["--range=a between c and c", "--how=full"], "inner or a left"),
        (["--on=a", "--within=3"], "for --asof"),
    ],
)
def test_mistakes(write, options, message):
    result = run(
        "join", write("a.csv", "a\n1\n"), "--right", write("b.csv", "c,d\n1,2026-01-01\n"), *options
    )
    assert (result.status, message in result.err) == (2, True), result.err


@pytest.mark.parametrize("key", ["at", "price"])
def test_parquets_times_and_decimals_meet_their_text(write, key):
    write("a.csv", "at,price\n2025-01-01 10:00:00,0.1\n2025-01-02 00:00:00,2.50\n")
    rows = pl.read_csv("a.csv", try_parse_dates=True).cast({"price": pl.Decimal(9, 2)})
    assert Join.collect("a.csv", right=rows, on=key).height == 2
    assert Nest.collect(rows, child={"c": "a.csv"}, on=key)["c"].list.len().to_list() == [1, 1]


@pytest.mark.parametrize(("within", "count"), [("0.0000003", 1), ("0.0000001", 0), ("9" * 16, 1)])
def test_a_distance_between_numbers_keeps_its_digits(within, count):
    found = Join.collect([{"a": 2e-7}], right=[{"b": 0.0}], asof="a >= b", within=within)
    assert found.height == count
