"""The quicker ways through large blocks give what the careful way gives for small ones."""

import json
import statistics

import duckdb
import polars as pl
import pytest
from commands import SPLIT_SIZE, records, run

from mrpatterns import Count, Filter, Join, Pipeline, Stats
from mrpatterns.formats.parquet_file import ParquetFile


@pytest.mark.parametrize(
    "odd", [" 5", "5 ", "+5", "NA", "", "5.5", "1e3", "9007199254740993", "nan", "x", "0x10", "1_0"]
)
@pytest.mark.parametrize("usual", ["7", "7.25"])
def test_a_number_reads_alike_with_and_without_its_text(write, usual, odd):
    write("a.csv", "n,k\n" + f"{usual},a\n" * 6000 + f"{odd},b\n")
    options = ["a.csv", "--value=n", "-g", "k", "--measures=count,max"]
    quick, careful = run("stats", *options), run("stats", *options, "--null=none such")
    assert quick == careful
    assert quick.status == (odd in ("x", "0x10", "1_0"))


@pytest.mark.parametrize(
    "last",
    ['{"a":1.10,"b":null}', '{"b":"y","a":2}', '{"a":2,"b":"y, z"}', '{"a":2,"b":"y","c":[1]}'],
)
def test_flat_json_with_an_odd_last_line(write, last):
    lines = [*(f'{{"a":{n},"b":"x{n}"}}' for n in range(30_000)), last]
    write("a.jsonl", "\n".join(lines))
    expected = pl.DataFrame(list(map(json.loads, lines)), infer_schema_length=None)
    found = Filter.collect("a.jsonl", args=[SPLIT_SIZE(100_000)])
    assert found.to_dicts() == expected.to_dicts()


@pytest.mark.parametrize("broken", ['{"a":01,"b":"x"}', '{"a":1,"b":"x"', '{"a":1,"b":"x"}{}'])
def test_broken_json_among_flat_lines(write, broken):
    write("a.jsonl", '{"a":1,"b":"x"}\n' * 30_000 + broken + "\n")
    assert "line 30001: broken JSON" in run("count", "a.jsonl", "-g", "b").err


@pytest.mark.parametrize(
    ("condition", "most"),
    [
        ("id between 4100 and 4200", 0.2),
        ("id = 9999 and name <> 'x'", 0.2),
        ("2000 > id", 0.4),
        ("name >= 'n9000'", 0.3),
        ("day < '1970-02-01'", 0.2),
        ("id < 5 or id > 9990", 1),
        ("gaps is null", 1),
        ("gaps > 9000.5", 0.3),
    ],
)
def test_row_groups_that_cannot_match_are_not_read(write, monkeypatch, condition, most):
    id = pl.int_range(10_000, eager=True)
    rows = pl.DataFrame(
        {"id": id, "name": "n" + id.cast(str).str.zfill(4), "day": id.cast(pl.Date)}
    )
    rows = rows.with_columns(gaps=pl.when(pl.col("id") % 7 > 0).then(pl.col("id") + 0.5))
    rows.write_parquet("a.parquet", row_group_size=500)
    counts, read = [], ParquetFile.rows
    monkeypatch.setattr(ParquetFile, "rows", lambda *a: counts.append(a[-1]) or read(*a))
    found = Filter.collect("a.parquet", where=condition, args=[SPLIT_SIZE(10_000)])
    assert found.rows() == duckdb.sql(f"from 'a.parquet' where {condition}").fetchall()
    assert sum(n for n in counts if n <= 500) <= most * rows.height


@pytest.mark.parametrize("centre", [0, 1e3, 1e9])
def test_the_variance_of_a_large_batch(centre):
    values = [centre + n % 11 / 10 for n in range(60_000)]
    found = Stats.collect(pl.DataFrame({"v": values}), measures="variance")["variance"].item()
    assert found == pytest.approx(statistics.variance(values), rel=1e-11)


@pytest.mark.parametrize("strategy", ["replicated", "shuffle"])
@pytest.mark.parametrize("how", ["inner", "left"])
def test_a_stage_after_a_join_reads_only_what_it_uses(write, strategy, how):
    write("a.csv", 'k,note,n\n1,"a, b",2\n2,c,3\n9,d,4\n1,e,5\n')
    write("b.csv", "k,city,other\n1,Oslo,x\n2,,y\n,Rome,z\n")

    class Job(Pipeline):
        stages = (
            Join.stage(right="b.csv", on="k", how=how, strategy=strategy),
            Count.stage(group_by="city", where="n > 2"),
        )

    sql = f"select city, count(*) from 'a.csv' {how} join 'b.csv' using (k) where n > 2 group by 1"
    assert {tuple(row.values()) for row in records(Job, "a.csv")} == set(duckdb.sql(sql).fetchall())
    assert "right: 1 missing key" in run(Job, "a.csv").err
    assert "whole records" not in run(Job, "a.csv", "--explain").out.split("\njob\n")[1]


def test_parquet_from_a_column_that_proves_to_be_text(write):
    write("a.csv", "n\n" + "1.50\n" * 70_000 + "007\n")
    write("a.parquet", run("filter", "a.csv", "--output-format=parquet", SPLIT_SIZE(99_999)).raw)
    assert duckdb.sql("select distinct n from 'a.parquet' order by 1").fetchall() == [
        ("007",),
        ("1.50",),
    ]


def test_typed_lists_are_unnested_as_json_is(write):
    lists = [[{"a": 1, "b": 'x"'}, None], [], None, [{"a": None, "b": "é"}]]
    rows = pl.DataFrame({"id": [1, 2, 3, 4], "items": lists})
    rows.write_parquet("a.parquet")
    rows.write_ndjson("a.jsonl")
    typed, text = (run("unnest", name, "--field=items") for name in ("a.parquet", "a.jsonl"))
    assert typed == text
    assert len(typed.lines) == 3


@pytest.mark.parametrize(
    ("odd", "expected"),
    [
        ('[{"n":7}]', [{"n": 7}]),
        ('[{"n":7.5}]', [{"n": 7.5}]),
        ('[{"n":7,"more":"x"}]', [{"n": 7, "more": "x"}]),
        ('[{"n":{"$numberLong":"7"}}]', [{"n": 7}]),
        ('[{"n":true}]', '[{"n":true}]'),  # no one dtype holds it and the others
        ('[{"n":"7"}]', '[{"n":"7"}]'),
        ("null", None),
    ],
)
def test_a_late_list_that_is_unlike_the_first_loses_nothing(write, odd, expected):
    lines = '{"v":[{"n":1},{"n":2}]}\n' * 40_000 + f'{{"v":{odd}}}\n'
    found = Filter.collect(write("a.jsonl", lines))["v"]
    assert len(found) == 40_001 and found.to_list()[-1] == expected
