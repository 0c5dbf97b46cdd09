"""Values that a float, a narrow integer or a change of format could silently alter."""

import io
import json
import random
from datetime import date
from decimal import Decimal

import polars as pl
import pytest
from commands import run

from mrpatterns import Count, Filter, Nest, Sort, TopN
from mrpatterns.testing import check_pattern

LONG = [sign * (base + i) for sign in (1, -1) for base in (2**53, 10**20 - 2) for i in range(4)]


@pytest.mark.parametrize("decimal_at", [0, 6000], ids=["in the sample", "after it"])
@pytest.mark.slow
def test_long_integers_rank_exactly_among_decimals(write, decimal_at):
    cells = [*map(str, LONG), *["1"] * 6000]
    random.Random(0).shuffle(cells)
    cells.insert(decimal_at, "0.5")
    path = write("a.csv", "a\n" + "\n".join(cells) + "\n")
    rising = sorted(cells, key=Decimal)
    assert check_pattern(Sort, path, by="a desc", ordered=True)["a"].to_list() == rising[::-1]
    for n, ties in ((1, False), (6, True)):
        best = check_pattern(TopN, path, by="a", n=n, keep_ties=ties, ordered=True)
        assert list(map(str, best["a"])) == rising[::-1][:n]
    assert run("topn", path, "-n", 6, "--smallest").lines[1:] == rising[:6]


def test_children_are_ordered_exactly(write):
    path = write("c.csv", f"k,a\n1,{2**53}\n1,{2**53 + 1}\n1,0.5\n")
    parents = write("p.csv", "k\n1\n")
    found = run(Nest, parents, "--child", f"c={path}", "--on", "k", "--order-by", "a desc")
    assert [child["a"] for child in json.loads(found.out)["c"]] == [2**53 + 1, 2**53, 0.5]


@pytest.mark.parametrize(("cell", "in_json"), [("1", "1"), ("2020-03-14", "2020-03-14")])
def test_the_key_na_is_not_the_missing_key(write, cell, in_json):
    path = write("a.csv", f"i,t\n{cell},a\nNA,a\n,a\n")
    lines = run("count", path, "-g", "i", "--output-format", "jsonl").lines
    assert {json.loads(line)["i"] for line in lines} == {in_json, "NA", None}
    assert set(Count.collect(path, group_by="i")["i"]) == {cell, "NA", None}
    index = json.loads(run("inverted_index", path, "--id", "i", "--text", "t").out)
    assert [posting["id"] for posting in index["postings"]] == [in_json, "NA"]


@pytest.mark.parametrize("value", [[{"p": 1.5}, {"p": 2}], [1, 1.5], {"a": [2, 0.5]}])
def test_nested_integers_and_decimals_share_a_column(write, value):
    path = write("a.jsonl", json.dumps({"l": value}) + "\n")
    assert Filter.collect(path).rows() == [(value,)]
    assert Filter.collect([{"l": value}]).rows() == [(value,)]
    assert Filter.collect(path, select={"v": lambda record: record["l"]}).rows() == [(value,)]


def test_a_long_json_integer_is_not_rounded_to_join_decimals(write):
    path = write("a.jsonl", '{"a":0.5}\n{"a":9007199254740993}\n')
    assert Filter.collect(path)["a"].to_list() == ["0.5", "9007199254740993"]


def test_a_field_with_no_name_keeps_it(write):
    from pyarrow import parquet

    path = write("a.jsonl", '{"a":1,"":2}\n')
    written = run("filter", path, "--output-format", "parquet").raw
    assert parquet.read_table(io.BytesIO(written)).to_pylist() == [{"a": 1, "": 2}]
    assert Filter.collect(path).to_dicts() == [{"a": 1, "": 2}]


DAY, WORD = pl.col("day").dt, pl.col("word").str


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (DAY.month() * 100 + DAY.day(), 1231),
        (DAY.month() * DAY.day() * DAY.month(), 12 * 31 * 12),
        (DAY.month().pow(3), 12**3),
        (WORD.len_chars() - 5, -3),
        (WORD.len_chars().map_elements(lambda n: n, pl.Int8) * 100, 200),
        (pl.date(DAY.year() + 1, DAY.month(), 1), date(2021, 12, 1)),
    ],
)
def test_narrow_integers_do_not_wrap(write, formula, expected):
    path = write("a.csv", "day,word\n2020-12-31,ab\n")
    assert Filter.collect(path, select={"x": formula}).item() == expected


def test_a_list_that_first_appears_after_the_sample_is_a_list(write):
    path = write("a.jsonl", '{"n":1}\n' * 40_000 + '{"n":-1,"tags":[{"tag":"late"}]}\n')
    found = Count.collect(path, where="n < 0", group_by=lambda tags: tags[0]["tag"])
    assert found.rows() == [("late", 1)]


def test_keys_that_are_equal_as_numbers_stay_apart(write):
    path = write("a.csv", "version\n1.1\n1.10\n")
    assert Count.collect(path, group_by="version").rows() == [("1.1", 1), ("1.10", 1)]


@pytest.mark.parametrize("where", ["a > '10'", "'10' <= a", "a BETWEEN '10' and '99'"])
def test_numbers_are_ranked_as_text_only_on_request(write, where):
    path = write("a.csv", "a\n9\n11\n")
    refused = run("filter", path, "--where", where)
    assert (refused.status, "drop the quotes" in refused.err) == (2, True)
    assert run("filter", path, "--where", where, "--type", "a=text").lines == ["a", "9", "11"]
    assert run("filter", path, "--where", "a <> '9'").lines == ["a", "11"]
