import random

import duckdb
import polars as pl
import pytest
from commands import ALL_ON_THE_CLUSTER, REDUCERS, SPLIT_SIZE, run

from mrpatterns import Sort
from mrpatterns.testing import check_pattern

TYPES = {"n": "double", "day": "date", "word": "text", "same": "bigint", "id": "bigint"}


@pytest.fixture
def rows(write):
    chance, lines = random.Random(1), ["n,day,word,same,id"]
    for number in range(1500):
        n = chance.choice(["", chance.randint(-50, 50), round(chance.uniform(-9, 9), 2)])
        day = chance.choice(["", f"2026-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"])
        word = chance.choice(["", "a", "B", "é", "ab", "日本", "z"])
        same = 5 if number % 50 else chance.randint(0, 10)
        lines.append(f"{n},{day},{word},{same},{number}")
    return write("rows.csv", "\n".join(lines) + "\n")


def ids_by_duckdb(by):
    line = "concat_ws(',', " + ", ".join(f"coalesce(text.{name}, '')" for name in TYPES) + ")"
    typed = ", ".join(f"text.{name}::{type} as {name}" for name, type in TYPES.items())
    table = f"select {typed}, {line} as line from read_csv('rows.csv', all_varchar=1) as text"
    return [id for (id,) in duckdb.sql(f"select id from ({table}) order by {by}, line").fetchall()]


@pytest.mark.parametrize("memory", ["64K", "1G"])
@pytest.mark.parametrize(
    "by", ["n", "n desc", "day desc, n", "word, day desc", "same desc", "abs(n) desc, word desc"]
)
def test_the_order_is_duckdbs(rows, by, memory):
    lines = run("sort", rows, "--by", by, "--memory", memory).lines
    assert [int(line.rpartition(",")[2]) for line in lines[1:]] == ids_by_duckdb(by)


@pytest.mark.parametrize("by", ["n desc, word", "same", "day"])
def test_any_cluster_gives_that_order(rows, by):
    found = check_pattern(Sort, rows, ordered=True, rounds=2, by=by)
    assert found["id"].to_list() == ids_by_duckdb(by)


def test_parts_are_in_order_and_even_when_most_keys_are_equal(rows, tmp_path):
    cluster = ["-r", "local", REDUCERS(3), SPLIT_SIZE(20_000), ALL_ON_THE_CLUSTER]
    assert run("sort", rows, "--by", "same", "-o", "out", *cluster).status == 0
    parts = [pl.read_csv(path)["id"] for path in sorted(tmp_path.glob("out/part-*"))]
    assert pl.concat(parts).to_list() == ids_by_duckdb("same")
    assert max(map(len, parts)) < 750


@pytest.mark.parametrize(
    ("options", "given", "expected"),
    [
        ([], "pear\nApple\n\napple\n", "\nApple\napple\npear\n"),
        ([], "10\n9\n-1.5\n", "-1.5\n9\n10\n"),
        (["--reverse"], "a\nc\nb\n", "c\nb\na\n"),
        (["--by=n", "--reverse"], "n,s\n1,a\n,b\n02,c\n", "n,s\n02,c\n1,a\n,b\n"),
        (
            ["--by=a.b"],
            '{"a":{"b":10}}\n{}\n{"a":{"b":9}}\n',
            '{"a":{"b":9}}\n{"a":{"b":10}}\n{}\n',
        ),
        (
            ["--by=n"],
            "n\n9007199254740993\n+9007199254740994\n",
            "n\n9007199254740993\n+9007199254740994\n",
        ),
        (["--by=n", "--format=csv"], "n,s\n", '"n","s"\n'),
        ([], "", ""),
    ],
)
def test_small_cases(options, given, expected):
    assert run("sort", *options, stdin=given).out == expected


def test_a_column_called_record_is_a_key_like_any_other():
    assert run("sort", "--by=record", stdin="a,record\nx,2\ny,1\n").out == "a,record\ny,1\nx,2\n"


def test_a_seed_repeats_a_shuffle_that_loses_nothing(write):
    lines = [f"line {number % 100}" for number in range(1000)]
    path = write("lines.txt", "\n".join(lines))
    first, again, other = (run("sort", path, "--random", "--seed", n).lines for n in (1, 1, 2))
    assert first == again != other
    assert sorted(first) == sorted(lines)
    assert len(set(first[:100])) > 50  # equal records are not shuffled as one


@pytest.mark.parametrize("options", [["--random", "--by=n"], ["--seed=1"]])
def test_options_that_would_do_nothing_are_refused(options):
    result = run("sort", *options, stdin="n\n1\n")
    assert (result.status, "--random" in result.err) == (2, True)
