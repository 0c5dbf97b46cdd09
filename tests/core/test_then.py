"""`then`, and the options that end or name a job's output."""

import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from commands import SPLIT_SIZE, python, records, run
from tables import assert_same, sales, saved, sql

from mrpatterns import Count, TopN, Unnest


def command(line, *more):
    return python("-m", "mrpatterns", *line.split(), *more)


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_one_job_with_options_from_any_stage(write, runner):
    rows = sales()
    saved(rows, "a.csv")
    line = f"filter a.csv -r {runner} --where qty>2 then count -g store then sort --by count"
    assert command(line, "-o", "out.parquet").out == ""
    expected = sql("select store, count(*) from t where qty > 2 group by 1 order by 2", t=rows)
    assert_same(pl.read_parquet("out.parquet/part-*.parquet"), expected, ordered=True)


def test_a_file_or_a_value_called_then(write):
    write("then", "then,count\nx,1\n")
    assert command("count then").out == "count\n1\n"
    assert command("filter then then count -g then").out == "then,count\nx,1\n"
    assert command("grep ./then -e then then count --format text").status == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("filter a.csv then cuont", "Did you mean 'count'"),
        ("filter then count a.csv", "not a file"),
        ("filter a.csv -o x then count", "only the last result"),
    ],
)
def test_mistakes(write, line, message):
    assert message in command(line).err


def test_a_limit_stops_an_endless_input():
    line = f"yes a,b | {sys.executable} -m mrpatterns filter --format text --limit 3"
    assert subprocess.run(line, shell=True, capture_output=True, timeout=60).stdout == b"a,b\n" * 3


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_a_limit_gives_the_first_that_pass(write, runner):
    rows = sales()
    options = ["--where=qty > 5", "--select=id", "--limit=30", SPLIT_SIZE(500), "-r", runner]
    found = records("filter", saved(rows, "a.csv"), *options)
    assert found == rows.filter(pl.col("qty") > 5).select("id").head(30).to_dicts()


def test_an_extension_leaves_a_matching_format_alone(write):
    assert run("filter", write("a.csv", "a;b\n1;2\n"), "-o", "out.csv").out == ""
    assert Path("out.csv/part-00000.csv").read_text() == "a;b\n1;2\n"


def test_tie_breaks():
    rows = sales()
    found = TopN.collect(rows, n=40, by=["qty", "day asc", "id"])
    query = "from t where qty is not null order by qty desc, day nulls last, id desc limit 40"
    assert_same(found, sql(query, t=rows), ordered=True)


def test_heavy_hitters_are_found_within_their_bound(write):
    n = pl.int_range(200_000)
    rows = pl.select(k=pl.when(n % 10 < 3).then(n % 10 // 2).otherwise(n))
    result = run(
        "count", saved(rows, "a.csv"), "-g", "k", "--top=2", "--approx", SPLIT_SIZE(200_000)
    )
    bound = int(result.err.split()[-3])
    exact = Count.collect(rows, group_by="k", top=2).rows()
    assert exact == [(0, 40_000), (1, 20_000)] and 0 < bound <= 20
    for line, (key, count) in zip(result.lines[1:], exact, strict=True):
        assert count - bound <= int(line.removeprefix(f"{key},")) <= count


def test_a_split_cell_stays_in_its_table():
    result = run("unnest", "--field=tags", "--split=|", stdin="tags,n\na| b,007\n,1\n|c,2\n")
    assert result.lines == ["tags,n", "a,007", "b,007", "c,2"]
    assert "left out 1 record" in result.err
    assert Unnest.collect([{"n": "1;2"}], field="n", split=";")["n"].to_list() == [1, 2]
