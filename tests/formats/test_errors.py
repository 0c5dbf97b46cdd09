"""A bad record stops the job with one message that says where it is."""

import json

import pytest
from commands import ALL_ON_THE_CLUSTER, SPLIT_SIZE, run

UNCLOSED = (
    "a quote is never closed; if quotes are only text in this file, add --no-quotes, "
    "and if a backslash escapes them, --escape '\\'"
)
LOG = b'h - - [17/May/2015:10:05:03 +0000] "GET / HTTP/1.1" 200 5\n'
GOOD = {  # the lines above the records, and four lines of them
    "csv": (b"id,bytes\n", b'"a\nb",1\r\n\nc,2\n'),
    "tsv": (b"id\tbytes\n", b"a\t1\n" * 4),
    "jsonl": (b"\n", b'{"bytes":1}\n\n' * 2),
    "log": (LOG, LOG * 4),
}
BAD = [
    ("csv", b"x\n", "the row has 1 cell, not 2"),
    ("csv", b"x,1,2\n", "the row has 3 cells, not 2"),
    ("csv", b"x,abc\n", "'abc' in column bytes is not a number"),
    ("csv", b"\xff,1\n", "not UTF-8 text; name the file's encoding, as in --encoding"),
    ("tsv", b"x\n", "the row has 1 cell, not 2"),
    ("tsv", b"x\t$5\n", "--type 'bytes=text'"),
    ("tsv", b"\xff\t1\n", "not UTF-8 text"),
    ("jsonl", b'{"bytes":1\n', "broken JSON"),
    ("jsonl", b'{"bytes":1}{"bytes":2}\n', "broken JSON"),
    ("jsonl", b'{"bytes":NaN}\n', "broken JSON"),
    ("jsonl", b'{"a":"\\ud83d"}\n', "half of a surrogate pair"),
    ("jsonl", b"[1]\n", "not a JSON object"),
    ("jsonl", b'{"a":' + b"[" * 100 + b"]" * 100 + b"}\n", "more than 100 levels deep"),
    ("log", b"oops\n", "not a line of a Common or Combined log"),
]
SUM = ["--value", "bytes", "--measures", "count", "--output-format", "csv", SPLIT_SIZE(20_000)]


def with_line_20002(format, bad):
    above, good = GOOD[format]
    return above + good * 5000 + bad + good * 10


@pytest.mark.parametrize(("format", "bad", "cause"), BAD, ids=lambda value: str(value)[:20])
def test_a_bad_record_deep_in_a_file(write, format, bad, cause):
    path = write(f"a.{format}", with_line_20002(format, bad))
    stopped = run("stats", path, *SUM)
    assert (stopped.status, stopped.raw) == (1, b"")
    assert stopped.err.startswith(f"{path}, line 20002: ")
    assert cause in stopped.err
    assert ("--skip-bad" in stopped.err) == ("UTF-8" not in cause)  # which was only our guess

    skipped = run("stats", path, *SUM, "--skip-bad")
    good = {"csv": 10_020, "tsv": 20_040, "jsonl": 10_020, "log": 20_041}[format]
    assert skipped.out == f"column,count\nbytes,{good}\n"
    assert f"skipped 1 bad record:\n{path}, line 20002: " in skipped.err


@pytest.mark.parametrize("below", [b"", b"y,2\n", b'"y",2\n'])
def test_an_unclosed_quote_is_never_skipped_with_the_rows_below(write, below):
    write("a.csv", b"id,bytes\n" + b"a,1\n" * 20_000 + b'"x,1\n' + below)
    result = run("stats", "a.csv", *SUM, *(["--skip-bad"] if below else []))
    assert result.status == 1
    assert result.err.startswith("a.csv, line 20002: a quote is never closed")


def test_an_unclosed_quote_within_the_launch_sample():
    result = run("count", "--no-header", "-g", "c1", stdin='a,0,"x\n1"x')
    assert result.status == 1
    assert f'stdin, line 1: {UNCLOSED}\n  a,0,"x' in result.err


def test_a_short_row_and_a_long_one_do_not_cancel_out(write):
    result = run("count", write("a.csv", "a,b\n1,2\n3\n4,5,6\n"), "--skip-bad")
    assert result.out == "count\n1\n"
    assert "line 3: the row has 1 cell," in result.err
    assert "line 4: the row has 3 cells," in result.err


def test_many_bad_records_are_counted_and_the_first_few_shown(write):
    result = run("count", write("a.jsonl", '{"a":1}\n{"a":NaN}\n' * 20_000), "--skip-bad")
    assert result.out == '{"count":20000}\n'
    assert "skipped 20000 bad records" in result.err.replace(",", "")
    assert result.err.count("broken JSON") == 3


def test_the_right_one_of_several_small_files_is_named(write):
    result = run("count", write("a.csv", "a,b\n1,2\n"), write("b.csv", "Title\na,b\n1,2\n3\n"))
    assert "b.csv, line 4: the row has 1 cell" in result.err


def test_on_a_cluster_the_record_is_shown(write):
    write("a.tsv", with_line_20002("tsv", b"ragged\n"))
    result = run("count", "a.tsv", "-r", "local", ALL_ON_THE_CLUSTER, SPLIT_SIZE(50_000))
    assert result.status == 1
    assert "a.tsv: the row has 1 cell, not 2\n  ragged" in result.err


def test_an_element_of_an_array_is_named_by_its_number(write):
    write("a.json", json.dumps([{"n": 1}, {"n": 2}, {"n": "x"}], indent=2))
    assert run("stats", "a.json", "--value", "n").err.startswith(
        "a.json, record 3: 'x' in column n"
    )


@pytest.mark.parametrize(
    "end", ["", ",", ',\n{"a":', ",]", "] x", ",\n" + "[" * 5000], ids=lambda end: end[:9]
)
def test_a_broken_array(write, end):
    result = run("count", write("a.json", '[\n{"a":1},\n{"a":2}' + end))
    assert result.status == 1
    assert result.err.startswith(f"a.json, line {3 + end.count(chr(10))}: the JSON that starts")


def test_json_nested_to_the_limit_is_read(write):
    record = '{"a":' + "[" * 99 + '"[[["' + "]" * 99 + "}\n"
    assert run("filter", write("a.jsonl", record)).out == record


def test_a_record_may_have_16_mb(write):
    longest = "1," + "x" * ((16 << 20) - 2) + "\n"
    assert run("count", write("a.csv", f"a,b\n{longest}2,y\n")).out == "count\n2\n"
    write("a.csv", f"a,b\n2,y\n1{longest}3,z\n")
    assert run("count", "a.csv").err.startswith("a.csv, line 3: the record is longer than 16 MB")
    assert run("filter", "a.csv", "--skip-bad").out == "a,b\n2,y\n3,z\n"


def test_an_open_quote_is_given_up_on_after_16_mb(write):
    result = run("count", write("a.csv", 'a,b\n1,2\n3,"\n' + ("x" * 999 + "\n") * 40_000))
    assert result.err == f"a.csv, line 3: the record is longer than 16 MB, or {UNCLOSED}"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["b.csv"], "b.csv: no such file or folder"),
        (["*.tsv"], "*.tsv: no such file or folder"),
        (["a.csv", "--by", "prise"], "there is no column 'prise'. Did you mean 'price'?"),
        (["a.csv", "--by", "day", "--date-format", "%H"], "--date-format: "),
        (["a.csv", "a.jsonl"], "a.csv is csv but a.jsonl is jsonl"),
    ],
)
def test_bad_usage(write, arguments, message):
    write("a.csv", "day,price\n2020-01-01,1\n")
    write("a.jsonl", '{"price":1}\n')
    result = run("topn", *arguments)
    assert result.status == 2
    assert result.err.startswith(message)


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_the_way_past_a_quote_that_is_only_text(write, runner):
    rows = [*(f"film {n}\t{n}" for n in range(20_000)), '"Weird Al\t99999', "last\t88888"]
    films = write("films.tsv", "\n".join(["title\tvotes", *rows, ""]))
    assert f"films.tsv, line 20002: {UNCLOSED}" in run("topn", films, "--by=votes").err
    found = run("topn", films, "--by=votes", "-n2", "--no-quotes", "-r", runner)
    assert found.lines == ["title\tvotes", *rows[-2:]]


def test_quotes_can_be_insisted_on_where_the_first_rows_mislead():
    text = 'a\tb\n"Jaws" sequel\t1\n"x\ty"\t2\n'
    assert run("stats", "--format=tsv", "--value=b", stdin=text).status == 1
    found = run("stats", "--format=tsv", "--value=b", "--measures=sum", "--quotes", stdin=text)
    assert found.lines[1] == "b\t3"
