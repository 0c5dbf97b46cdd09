import json
import random
import re
import statistics
from datetime import date

import duckdb
import numpy as np
import polars as pl
import pytest
from commands import run

from mrpatterns import Keys, RecordAggregator, Stats
from mrpatterns.core.flow.aggregators import Aggregation
from mrpatterns.measures import Mean, Variance

SQL = {
    "count": "count(x)",
    "missing": "count(*) - count(x)",
    "sum": "sum(x)",
    "min": "min(x)",
    "max": "max(x)",
    "mean": "avg(x)",
    "variance": "var_samp(x)",
    "stddev": "stddev_samp(x)",
    "pvariance": "var_pop(x)",
    "pstddev": "stddev_pop(x)",
    "median": "median(x)",
    "p0": "quantile_cont(x, 0)",
    "p7": "quantile_cont(x, 0.07)",
    "p99.9": "quantile_cont(x, 0.999)",
    "p100": "quantile_cont(x, 1)",
    "distinct": "count(distinct x)",
}
DEFAULT = "column,count,missing,sum,min,max,mean,stddev"


def numbers(values):
    return "x\n" + "".join(f"{value}\n" for value in values)


@pytest.mark.parametrize(
    ("file", "column", "group"),
    [
        ("weather.csv", "wind_gust", "month"),
        ("planes.csv", "speed", "manufacturer"),
        ("Invoice.csv", "Total", "BillingState"),
    ],
)
def test_every_measure_agrees_with_duckdb(data, file, column, group):
    path = data / "tables" / file
    expected = duckdb.sql(
        f"select {group}, '{column}', {', '.join(SQL.values())} from (select *, {column} as x from "
        f"read_csv('{path}', nullstr=['NA', ''])) group by 1 order by 1"
    ).fetchall()
    found = Stats.collect(path, value=column, group_by=group, measures=list(SQL), memory="4M")
    assert found.rows() == [
        tuple(pytest.approx(x, rel=1e-12) if isinstance(x, float) else x for x in row)
        for row in expected
    ]


def test_the_known_wind_at_newark(data):
    path, measures = data / "tables/weather.csv", "count,mean,stddev,median"
    found = Stats.collect(path, value="wind_speed", where="origin = 'EWR'", measures=measures)
    known = ("wind_speed", 8702, 9.461072574121, 12.345754784740, 9.20624)
    assert found.rows() == [pytest.approx(known, abs=1e-12)]


@pytest.mark.parametrize(
    ("name", "mean", "stddev", "digits"),
    [
        ("Lew", -177.435, 277.332168044316, 13),
        ("Mavro", 2.001856, 0.000429123454003053, 13),
        ("NumAcc1", 10000002, 1, 13),
        ("NumAcc2", 1.2, 0.1, 13),
        ("NumAcc3", 1000000.2, 0.1, 8),
    ],
)
def test_nists_certified_digits_at_any_split(data, name, mean, stddev, digits):
    lines = re.findall(r"(?m)^ *(-?[\d.]+) *$", (data / f"nist/{name}.txt").read_text())
    certified = (pytest.approx(mean, 1e-14, 0), pytest.approx(stddev, 10**-digits, 0))
    found = run("stats", "--measures", "mean,stddev", "--memory", "64K", stdin="\n".join(lines))
    assert tuple(map(float, found.lines[1].split("\t")[1:])) == certified
    both = Aggregation(Keys([]), {"mean": ("x", Mean()), "stddev": ("x", Variance(root=True))})
    values = pl.DataFrame({"x": list(map(float, lines))})
    for size in (1, 2, 3, 7, 49, 500, 1001):
        splits = values.with_columns(split=pl.int_range(pl.len()) // size)
        states = Aggregation(Keys.named("split"), both.measures).prepare(splits)
        assert both.present(both.merge(states)).row(0) == certified


@pytest.mark.parametrize(
    ("text", "arguments", "expected"),
    [
        (
            "a,b,c\nx,1,2.5\ny,3,NA\n",
            "",
            f"{DEFAULT} b,2,0,4,1,3,2,{2**0.5} c,1,1,2.5,2.5,2.5,2.5,",
        ),
        (
            "g,x\n10,1\n9,2\n,3\n09,4\n",
            "-g g --measures sum",
            "g,column,sum 09,x,4 9,x,2 10,x,1 ,x,3",
        ),
        (
            "column,sum,x\na,b,1\n",
            "-g column,sum --measures sum",
            "column_,sum_,column,sum a,b,x,1",
        ),
        ("x\n", "--value x", f"{DEFAULT} x,0,0,,,,,"),
        ("g,x\n", "--value x -g g --measures median", '"g","column","median"'),
        (
            "x\nNA\nNA\n",
            "--value x --measures missing,sum,median,distinct",
            "column,missing,sum,median,distinct x,2,,,0",
        ),
        ("x\nNA\n", "--value x --measures median,distinct --approx", "column,median,distinct x,,0"),
        ("x\nb\na\n", "--value x", f"{DEFAULT} x,2,0,,a,b,,"),
        ("x\nb\na\nb\n", "--value x --measures distinct", "column,distinct x,2"),
        ("x\n1\n1.0\n-0.0\n0\n", "--measures distinct", "column,distinct x,2"),
        (
            "d,x\n2024-02-01,1\n2023-12-31,2\n",
            "--value d,x*2 --measures min",
            "column,min d,2023-12-31 x*2,2",
        ),
        (
            numbers([2**63 - 1] * 3),
            "--measures sum,max",
            f"column,sum,max x,{3 * (2**63 - 1)},{2**63 - 1}",
        ),
        (f"x,y\n{10**30},0.5\n1,1\n", "--measures sum", f"column,sum x,{10**30 + 1} y,1.5"),
        (numbers(range(8)), "--measures p0,p100", "column,p0,p100 x,0,7"),
    ],
)
def test_edge_cases(write, text, arguments, expected):
    assert run("stats", write("a.csv", text), *arguments.split()).lines == expected.split()


def test_empty_input():
    assert Stats.collect([], measures="count,mean,median,distinct").row(0)[1:] == (0, None, None, 0)


def test_a_percentile_that_falls_on_a_value_is_that_value():
    frame = pl.DataFrame([{"g": n, "x": x * x} for n in (100, 300, 700) for x in range(n + 1)])
    found = Stats.collect(frame, group_by="g", measures=[f"p{p}" for p in range(0, 101, 7)])
    expected = [(n, "x", *((n * p // 100) ** 2 for p in range(0, 101, 7))) for n in (100, 300, 700)]
    assert found.rows() == expected


@pytest.mark.parametrize(
    "values",
    [
        [-9 * 10**18, 0, 9 * 10**18],
        [10**18 + n for n in range(3000)],
        [10**25, 10**25 + 2],
        [*range(6000), 0.5, *range(100)],
    ],
    ids=["far apart", "large and close", "past 64 bits", "turning into decimals"],
)
def test_integers_agree_with_the_statistics_module(values):
    found = run(
        "stats", "--measures", "mean,stddev,median", "--memory", "64K", stdin=numbers(values)
    )
    expected = [statistics.mean(values), statistics.stdev(values), statistics.median(values)]
    assert list(map(float, found.lines[1].split(",")[1:])) == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("group", [[], ["g"]])
def test_exact_ranks_of_one_group_far_larger_than_memory(group):
    chance = random.Random(1)
    values = [chance.choice([7.0, chance.randrange(9000) / 4]) for _ in range(12_000)]
    frame, measures = pl.DataFrame({"g": "hot", "x": values}), "p0,p1,median,p90,p100,distinct"
    found = Stats.collect(frame, group_by=group, measures=measures, memory="64K")
    expected = [*np.percentile(values, [0, 1, 50, 90, 100]), len(set(values))]
    assert found.row(0)[-6:] == pytest.approx(expected, rel=1e-13)


def test_the_sketchs_own_bound_is_the_documented_one():
    datasketches = pytest.importorskip("datasketches", reason="no wheel for this Python")
    assert datasketches.kll_doubles_sketch.get_normalized_rank_error(800, False) < 0.0035


def test_approx_is_within_its_bounds():
    frame = pl.DataFrame({"x": np.random.default_rng(1).permutation(200_000)})
    found = Stats.collect(frame, measures="p1,median,p99,distinct", approx=True, memory="4M")
    *percentiles, distinct = found.row(0)[1:]
    # KLL draws its own random numbers, so its bound is doubled to make a false alarm rare.
    assert percentiles == pytest.approx([2000, 100_000, 198_000], abs=2 * 0.0035 * 200_000)
    assert distinct == pytest.approx(200_000, rel=0.021)


def test_json_logs_and_frames(data, write):
    path = write("a.jsonl", '{"a":{"x":1},"zip":"10"}\n{"a":{"x":2.5},"zip":"NA"}\n{}\n')
    found = run("stats", path, "--value", "a.x", "--measures", "missing,sum")
    assert json.loads(found.out) == {"column": "a.x", "missing": 1, "sum": 3.5}
    found = run("stats", path, "--value", "zip", "--type", "zip=text", "--measures", "min,max")
    assert json.loads(found.out) == {"column": "zip", "min": "10", "max": "NA"}
    days = pl.DataFrame({"day": [date(2024, 1, 2), None]})
    assert Stats.collect(days, value="day", measures="max").rows() == [("day", date(2024, 1, 2))]
    log = data / "logs/apache-combined.log"
    sizes = [line.split('"')[2].split()[1] for line in log.read_text().splitlines()]
    found = Stats.collect(log, value="bytes", measures="missing,sum")
    assert found.rows() == [("bytes", sizes.count("-"), sum(int(s) for s in sizes if s != "-"))]


def test_an_aggregator_of_ones_own(write):
    class Product(RecordAggregator):
        def plus(self, first, second):
            return first * second

    path = write("a.csv", "g,x\na,2\na,3\nb,NA\n")
    found = Stats.collect(path, group_by="g", measures=[Product(), ("middle", "median")])
    assert found.drop("column").to_dicts() == [
        {"g": "a", "product": 6, "middle": 2.5},
        {"g": "b", "product": None, "middle": None},
    ]


@pytest.mark.parametrize(
    ("text", "arguments", "status", "message"),
    [
        ("x\n1\n", "--measures mode", 2, "'mode' is not one of count"),
        ("x\n1\n", "--measures p101", 2, "'p101' is not"),
        ("x\na\n", "", 2, "no column looks numeric"),
        ("x\na\n", "--value x --measures mean", 1, "is not a number"),
        (numbers([10**38] * 2), "--measures sum", 1, "too many to keep exact"),
    ],
)
def test_refusals(write, text, arguments, status, message):
    result = run("stats", write("a.csv", text), *arguments.split())
    assert result.status == status
    assert message in result.err
