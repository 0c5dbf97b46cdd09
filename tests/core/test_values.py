"""A value taken from a record: a column, SQL or a Polars expression."""

import csv
import io
import json
from datetime import UTC, datetime

import polars as pl
import pytest
from commands import SPLIT_SIZE, run

from mrpatterns import Filter, TopN

LARGEST = 2**63 - 1


def values(expression, table, *options):
    result = run(
        "filter", f"--select={expression}", "--format=csv", "--header", *options, stdin=table
    )
    return [cell for (cell,) in csv.reader(result.lines[1:])]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("a + 1", LARGEST + 1),
        ("a * b", LARGEST * 3),
        ("a * a", LARGEST**2),
        ("-a - b", -LARGEST - 3),
        ("abs(least)", 2**63),
        ("pow(b, 50)", 3**50),
        ("cast(b as int) * 2000000000", 6_000_000_000),
        ("length(a) * 4000000000 * 4000000000", 19 * 4_000_000_000**2),
        ("long + 1", 10**20 + 1),
        ("b / 2", 1.5),
        ("a * a * a > 0", "true"),
    ],
)
def test_integers_are_exact_and_never_wrap(expression, expected):
    table = f"a,b,least,long\n{LARGEST},3,{-(2**63)},{10**20}\n"
    assert values(expression, table) == [str(expected)]


def test_an_integer_too_long_to_compute_is_an_error():
    result = run("filter", "--select", "a * a * a", stdin=f"a\n1\n{LARGEST}\n")
    assert result.status == 1
    assert result.err.startswith("stdin, line 3: a * a * a has more than 38 digits")


def test_a_polars_expression_does_not_wrap_either(write):
    write("a.csv", f"a,b\n{LARGEST},2\n1,1\n")
    assert TopN.collect("a.csv", n=1, by=pl.col("a") * pl.col("b"))["b"].to_list() == [2]


def test_a_late_decimal_does_not_round_the_integers_near_it():
    table = "n\n" + "0\n" * 200_000 + f"{2**53}\n0.5\n"
    assert values("n + 1", table, "--where", "n > 0", SPLIT_SIZE(10**6))[1:] == ["1.5"]
    assert values("n + 1 > n", table, "--where", "n > 0") == ["true", "true"]


@pytest.mark.parametrize(
    "expression",
    [
        *("sum(a)", "a - avg(a)", "count(*)", "first(a)", "rank() over (order by a)", "random()"),
        *("a in (select 1)", "a = any(b)", "a > all(b)", "a < some(b)"),
    ],
)
def test_sql_that_depends_on_other_records_is_refused(expression):
    result = run("topn", "--by", expression, stdin="a,b\n1,2\n")
    assert result.status == 2
    assert "may depend only on its own record" in result.err


@pytest.mark.parametrize(
    "expression",
    [pl.col("a").sum(), pl.col("a").rank(), pl.col("a").shift(), pl.col("a") - pl.col("a").mean()],
    ids=str,
)
def test_so_is_a_polars_expression(write, expression):
    with pytest.raises(ValueError, match="may depend only on its own record"):
        TopN.collect(write("a.csv", "a\n1\n"), by=expression)


def test_any_searches_a_records_own_array():
    tagged = '{"tags":["x","y"]}\n'
    assert run("filter", "--where", "'x' = any(tags)", stdin=tagged + '{"tags":[]}\n').out == tagged


def test_now_is_one_moment_in_every_batch(write):
    write("a.csv", "a\n" + "1\n" * 50)
    before = datetime.now(UTC).replace(tzinfo=None)
    (moment,) = set(run("filter", "a.csv", "--select", "now()", SPLIT_SIZE(10)).lines[1:])
    assert before <= datetime.fromisoformat(moment) <= datetime.now(UTC).replace(tzinfo=None)


@pytest.mark.parametrize(
    ("option", "expression", "cause"),
    [
        ("--by", "a +", "Expected: an expression"),
        ("--by", "(a", "a bracket is never closed"),
        ("--by", "a) from self union select (1", "closes a bracket that it did not open"),
        ("--by", "nope(a)", "unsupported function 'nope'"),
        ("--where", "a desc", "it takes no alias or direction"),
        ("--by", "a as b", "it takes no alias or direction"),
        ("--where", "a = 'x", "a quote is never closed"),
        ("--where", "a + 1", "it gives number, not true or false"),
        ("--where", "z > 1", "there is no column 'z'"),
    ],
)
def test_a_bad_expression_is_refused_at_launch(option, expression, cause):
    result = run("topn", option, expression, stdin="a\n1\n")
    assert result.status == 2
    assert result.err.startswith(f"cannot use {expression}: ")
    assert cause in result.err


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("zip = 7", ["007", "7"]),
        ("zip = '007'", ["007"]),
        ("zip like '0%'", ["007"]),
        ("zip || 'x' = '007x'", ["007"]),
        ("n is null", ["7", "8"]),
        ("n <> 1", []),
        ("day > '2020-02-01'", ["7"]),
        ("user = 'ann' and end > 1 and date = 'd'", ["8"]),
    ],
)
def test_conditions(condition, kept):
    table = (
        "zip,n,day,user,end,date\n007,1,31 Jan 2020,ann,1,d\n7,NA,1 Mar 2020,bob,2,d\n8,,,ann,3,d\n"
    )
    assert values("zip", table, "--where", condition) == kept


@pytest.mark.parametrize(
    ("condition", "kept"),
    [("paid", "12"), ("paid = true", "12"), ("not paid", "3"), ("paid = 'TRUE'", "1")],
)
def test_truth_values_in_a_table(condition, kept):
    assert values("n", "n,paid\n1,TRUE\n2,True\n3,false\n4,\n", "--where", condition) == list(kept)


def test_keys_are_text_as_typed_and_only_empty_is_missing():
    result = run("count", "-g", "k", "--null", "?", stdin="k,n\n007,1\n7,1\nNA,1\n,1\n?,1\n")
    assert sorted(result.lines[1:]) == [",2", "007,1", "7,1", "NA,1"]


def test_a_misfit_is_bad_only_where_its_type_matters():
    table = "n\n1\n2\nabc\n"
    assert run("count", "-g", "n", stdin=table).lines[1:] == ["1,1", "2,1", "abc,1"]
    assert "--type 'n=text'" in run("topn", "--by", "n", stdin=table).err
    assert run("topn", "-n", 1, "--by", "n", "--type", "n=text", stdin=table).out == '"n"\nabc\n'


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("name", ["*", "^a$", 'a"b', "it's", "user", "select", "a.b", "a + 1"])
def test_a_columns_name_is_only_a_name(write, format, name):
    rows = [{"a": 9, name: 1}, {"a": 8, name: 2}]
    frame = pl.DataFrame(rows)
    file = io.BytesIO()
    {"csv": frame.write_csv, "jsonl": frame.write_ndjson, "parquet": frame.write_parquet}[format](
        file
    )
    path = write(f"a.{format}", file.getvalue())

    def result(pattern, *options):
        return list(map(json.loads, run(pattern, path, *options, "--output-format=jsonl").lines))

    quoted = '"' + name.replace('"', '""') + '"'
    assert result("topn", "-n", 1, "--by", name) == rows[1:]
    assert result("filter", "--where", f"{quoted} * 2 = 2") == rows[:1]
    assert result("count", "-g", name) == [{name: 1, "count": 1}, {name: 2, "count": 1}]


def test_a_cell_is_never_evaluated(write):
    cells = ["1 + 1", "__import__('os').abort()", "$(touch x)", "') or (1 = 1"]
    write("a.csv", "a\n" + "\n".join(cells))
    assert Filter.collect("a.csv", where="a <> '2'")["a"].to_list() == cells
