"""Formulas that are easy to get wrong, as a user would type them."""

import json

import polars as pl
import pytest
from commands import SPLIT_SIZE, python, run

from mrpatterns import Count, Filter, Pipeline, Sort, UsageError

LONG = 2**53 + 1
DAYS = "s,e\n2024-01-01,2024-01-11\n2024-01-01,\n"
LISTS = (
    '{"p":[9,1],"o":[{"n":{"$numberLong":"2"}}]}\n{"p":[10,2,3],"o":[{"n":{"$numberLong":"10"}}]}\n'
)
MISFIT = "x,n\n1,1\n2,2\nunknown,3\n"


def lines(table, *arguments):
    header = [] if table.startswith("{") else ["--format=csv", "--header"]
    return run("filter", *arguments, *header, "--output-format=tsv", stdin=table).lines[1:]


@pytest.mark.parametrize(
    ("table", "formula", "expected"),
    [
        ("c\n301\n301\n301\n", "c / 100", ["3.01"] * 3),
        ("c\n301\n301\n301\n", "c / 100 = 3.01", ["true"] * 3),
        ("b\n6000000000\n5000000000\n", "b > 5*1024*1024*1024", ["true", "false"]),
        ("a\n1\n", "power(10,12)", ["1000000000000"]),
        ("a,b\n10,9\n2,10\n", "a > b and length(a) < 5", ["true", "false"]),
        ("a,b\n10,9\n", "concat(a,'=',a+b)", ["10=19"]),
        (
            "kind,zip,alt\nsummer,08888,1\n",
            "case when kind = 'summer' then zip else alt end",
            ["08888"],
        ),
        ("t\n9:05\n10:30\n", "(t) > '9:30'", ["false", "true"]),
        ("t,u\n9:05,10:30\n", "greatest(t, u) || ' ' || hour(t)", ["10:30 9"]),
        (DAYS, "coalesce(e,s) - s", ["10", "0"]),
        (DAYS, "(coalesce(e,s) + 1) - s > 5", ["true", "false"]),
        (DAYS, "s + interval '12 hours'", ["2024-01-01T12:00:00"] * 2),
        (LISTS, "p[1] + length(p)", ["11", "13"]),
        (LISTS, "o[1].n * 2", ["4", "20"]),
        (LISTS, "o[len(o)].n * 2", ["4", "20"]),
        (LISTS, "10 in p", ["false", "true"]),
        ('{"p":[{"$numberInt":"4"},{"$numberLong":"5"}]}\n', "list_sum(p)", ["9"]),
        ("a\n7\n", "log(2,8)", ["3"]),
        ("a\n7\n", "a + 1 || 'x'", ["8x"]),
        ("a\n3\n", "a * 0.1 = 0.3", ["true"]),
        (MISFIT, "coalesce(try_cast(x as double), -1)", ["1", "2", "-1"]),
        (MISFIT, "x is null", ["false"] * 3),
        (MISFIT, "x <> 'unknown' and x > 1", ["false", "true", "false"]),
        (MISFIT, "case when n < 3 then x * 2 else 0 end", ["2", "4", "0"]),
        (f"id\n0.5\n{LONG - 1}\n{LONG}\n", f"id = {LONG}", ["false", "false", "true"]),
        (f"id,x\n{LONG - 1},0.5\n{LONG},0.5\n", f"id = {LONG} and x > 0", ["false", "true"]),
        (f"id\n0.5\n{LONG}\n", "id + 2", ["2.5", str(LONG + 2)]),
        ('{"k":{"a.b":{"n":1},"a":{"b":{"n":5}}}}\n', 'k."a.b".n * 10 + k.a.b.n', ["15"]),
        ("t\n2024-07-01T12:00:00+02:00\n", "hour(t at time zone 'America/New_York')", ["6"]),
        ("order,interval,left\n1,2,3\n", "order + interval - left", ["0"]),
        ("n\n5\nNA\n7\n", "n = 'NA'", ["false", "true", "false"]),
        ("v\n1.9\n1.10\n1.1\n1.2.3\n", "v = '1.1'", ["false", "false", "true", "false"]),
        ("name,id\nAnn,7\n,8\nNA,9\n", "coalesce(name, id)", ["Ann", "8", "NA"]),
        ("phone\n+4412\n", "nullif(phone, '')", ["+4412"]),
        ("d,t\n2024-01-05,9:05\n", "d + t", ["2024-01-05T09:05:00"]),
        pytest.param("i\n599\n", " or ".join(f"i = {n}" for n in range(600)), ["true"], id="long"),
        ("price\n24.50\n", "price = '24.5'", ["true"]),
        ("a\n1\n", "cast(1250 as int) - round(1250, -2)", ["50"]),
    ],
)
def test_values(table, formula, expected):
    assert lines(table, f"--select={formula}") == expected


def test_list_elements_rank_as_numbers():
    assert json.loads(run("topn", "-n1", "--by=p[1]", stdin=LISTS).out)["p"][0] == 10


def test_a_hook_gets_truth_values(write):
    assert Count.collect(write("a.csv", "ok\ntrue\nfalse\n"), where=lambda ok: ok).item() == 1


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (pl.col("c") / 100, 3.01),
        (pl.col("c") / 100 == 3.01, True),
        (pl.lit(5) * 1024 * 1024 * 1024 + pl.col("c"), 5 * 2**30 + 301),
        (pl.col("big") * pl.col("big") // 7, (2**63 - 1) ** 2 // 7),
        (pl.sum_horizontal("big", "c"), 2**63 + 300),
        (-pl.col("c") % 100, 99),
        ((pl.col("c") > 40) & (pl.col("c").str.len_chars() == 3), True),
        (pl.concat_list("c").list.eval(pl.element() / 100).list.first(), 3.01),
        (pl.col("zip").is_in(["02134"]), True),
        (pl.col("zip").is_in([2134]), True),
        (pl.when(pl.col("c") > 1).then("zip").otherwise("c"), "02134"),
        (pl.col("day").is_between(pl.date(2024, 1, 1), pl.date(2025, 1, 1)), True),
        (pl.col("zip") + "x", "02134x"),
        (pl.col("day").str.head(2) + " " + pl.col("c"), "25 301"),
        (pl.struct("c", d="c").map_elements(lambda row: row["c"] + row["d"], pl.Int64), 602),
    ],
    ids=str,
)
def test_polars_expressions(write, formula, expected):
    path = write("a.csv", "c,big,zip,day\n" + f"301,{2**63 - 1},02134,25/03/2024\n" * 9)
    assert Filter.collect(path, select={"v": formula})["v"].to_list() == [expected] * 9


@pytest.mark.parametrize(
    ("formula", "usual", "odd", "type", "expected"),
    [
        ("a // 2", "7", "7.5", "decimal", "3.5"),
        ("concat(a + 1)", "7", "7.5", "decimal", "8.0"),
        ("a - date '2024-01-01'", "2024-01-03", "2024-01-03 12:00", "timestamp", "P2D"),
        ("a + 1", "2024-01-03", "2024-01-03 12:00", "timestamp", None),
    ],
)
def test_a_late_record_cannot_change_what_a_formula_means(formula, usual, odd, type, expected):
    rows = [f"{usual},padding to pass the sample\n"] * 12_000 + [f"{odd},x\n"]
    table, select = "a,b\n" + "".join(rows), f"--select={formula}"
    refused = run("filter", select, "--skip-bad", stdin=table)
    assert refused.status == 1 and f"line 12002: a is a {type}" in refused.err
    assert f"--type 'a={type}'" in refused.err
    if expected:
        assert lines(table, select, f"--type=a={type}")[0] == expected
        assert lines("a,b\n" + "".join(rows[::-1]), select)[1] == expected


def test_a_record_that_cannot_be_computed_is_bad():
    table = "a,b\n6,3\n1,0\n8,2\n"
    found = run("filter", "--select=a, a // b as q", stdin=table)
    assert found.err.startswith("stdin, line 3: a // b divides by zero")
    assert lines(table, "--select=a, a // b", "--skip-bad", SPLIT_SIZE(9)) == ["6\t2", "8\t4"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("lenght(s)", "unsupported function 'lenght'. Did you mean 'length'?"),
        ("n > 1 and upper(n * 2) = s", "at n * 2, it gives number, not text"),
        ("n + (d * 2)", "at d * 2, there is no date * integer"),
        ("substr(s)", "it is written substr(s, start, length?)"),
        ("regexp_matches(s, '(')", "unclosed group"),
        ("year(d) - sum(n) filter (where n > 1)", "only on its own record"),
        ("lag(n) over (rows 1 preceding)", "only on its own record"),
        ("d at time zone 'Mars'", "'Mars' is no time zone"),
        ("* exclude (nn)", "no column 'nn'. Did you mean 'n'?"),
        ("n.*", "needs an object"),
    ],
)
def test_refusals(formula, message):
    found = run("filter", f"--select={formula}", stdin="n,s,d\n1,a,2024-01-01\n")
    assert found.status == 2 and message in found.err


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
@pytest.mark.parametrize(
    ("select", "expected"),
    [
        ("* exclude (address, B)", {"a": 1}),
        ("* exclude (address) replace (a + b as b)", {"a": 1, "b": 3}),
        ("* exclude (address) rename (a as z), 0 as zero", {"z": 1, "b": 2, "zero": 0}),
        ("a, address.*", {"a": 1, "city": "York", "zip": "02134"}),
        ("address.* exclude (zip), address.zip", {"city": "York", "address.zip": "02134"}),
    ],
)
def test_stars(write, format, select, expected):
    rows = pl.DataFrame([{"a": 1, "b": 2, "address": {"city": "York", "zip": "02134"}}])
    (rows.write_ndjson if format == "jsonl" else rows.write_parquet)(f"a.{format}")
    found = run("filter", f"a.{format}", "--select", select, "--output-format=jsonl")
    assert json.loads(found.out) == expected


def test_keys_and_values_take_names():
    table = "day,n\n2024-01-05,1\n2024-01-09,2\n"
    found = run(
        "stats", "-g", "month(day) as m", "--value", "n * 2 as twice", "--measures=sum", stdin=table
    )
    assert found.lines == ["m,column,sum", "1,twice,6"]


def test_a_hooks_column_is_named_by_its_parameters(write):
    class Months(Count):
        def group_by(self, day):
            return day.month

    assert Months.collect(write("a.csv", "day\n2024-01-05\n")).columns == ["day", "count"]


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_the_file_is_a_column(write, runner):
    write("in/a.csv", "n\n1\n2\n")
    write("in/b c.csv", "n\n3\n")
    found = run("count", "in", "-g", "file", "--where", "file like '%.csv'", "-r", runner)
    assert found.lines == ["file,count", "in/a.csv,2", "in/b c.csv,1"]


def test_a_column_called_file_comes_first(write):
    late = write("a.jsonl", '{"n":1}\n' * 40_000 + '{"file":"mine"}\n')
    assert Count.collect(late, group_by="file").rows() == [(None, 40_000), ("mine", 1)]
    sorted_first = type("Job", (Pipeline,), {"stages": [Sort, Count.stage(group_by="file")]})
    with pytest.raises(UsageError, match="no column 'file'"):
        sorted_first.collect(write("a.csv", "n\n1\n"))


SPY = """
import sys
from mrpatterns import Count

def imported(n):
    return "sqlglot" in sys.modules

where, runner = sys.argv[1:]
print(*Count.collect("a.jsonl", where=where, group_by=imported, runner=runner)["imported"])
"""


@pytest.mark.parametrize(
    ("where", "runner", "imported"),
    [("o.ok", "inline", "False"), ("n > 0", "inline", "True"), ("n > 0", "local", "False")],
)
def test_only_the_launcher_imports_the_parser_and_only_for_a_formula(
    write, where, runner, imported
):
    write("a.jsonl", '{"n":1,"o":{"ok":true}}\n')
    assert python(write("spy.py", SPY), where, runner).out == imported + "\n"
