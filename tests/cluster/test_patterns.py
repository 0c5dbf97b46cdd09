"""Every pattern, on Hadoop and on Spark, against the default runner's answer."""

import os
import shlex
import sys
from pathlib import Path

import duckdb
import pytest
from clusters import JOB_RUNNER, YARN, check_like_default, get, new_folder, without_progress
from commands import ALL_ON_THE_CLUSTER, REDUCERS, SPLIT_SIZE, run

import mrpatterns

ORDERED = [
    "topn {}/tables/planes.csv --by speed -g engines -n 2",
    "topn {}/tables/purchases.txt",
    "topn {}/logs/apache-combined.log",
    "topn {}/text/pride-and-prejudice.txt",
    "topn {}/mongo/grades.json",
    "count {}/tables/weather.csv -g origin,month",
    "wordcount {}/text",
    "urlcount {}/logs/apache-combined.log --top 20",
    "stats {}/tables/weather.csv -g origin --value temp --measures count,mean,stddev,median",
    "histogram {}/tables/weather.csv --value temp --width 10 -g origin",
    "inverted_index {}/graph/movies.csv --id title --text tagline --positions",
    "reverse_links {}/html/libffi",
    "nest {0}/tables/Invoice.csv --child lines={0}/tables/InvoiceLine.csv --on InvoiceId",
    "sort {}/tables/weather.csv --by origin --by 'temp desc'",
    "summarize {}/tables/weather.csv -g origin --select 'median(temp), corr(temp, dewp)' --top 2",
    "profile {}/tables/planes.csv",
    "pivot {}/tables/weather.csv -g month --on origin --select 'max(temp)'",
    "cooccur {}/graph/actors.csv --key person --item movie",
    "diff {0}/tables/planes.csv --right {0}/tables/planes.csv --key tailnum --where 'year > 1970'",
    "sessionize {}/logs/apache-combined.log --summary",
    "similar {}/graph/movies.csv --id title --text title --ngram 1 --threshold 0.5",
    "bloom_build {}/tables/planes.csv --key tailnum --save planes.bloom",
]
UNORDERED = [
    "filter {}/tables/weather.csv --where 'temp > 90' --select 'origin, temp * 2 as twice'",
    "sample {}/tables/weather.csv --fraction 0.2 --key month,day",
    "distinct {}/tables/weather.csv --key origin,temp",
    "bloom {}/tables/weather.csv --key origin --keys keys.txt --exact",
    "grep {}/logs/apache-combined.log -e 'robots|sitemap' -i",
    "unpivot {}/tables/planes.csv --keep tailnum",
    "window {}/tables/weather.csv -g origin --order-by temp --add 'rank(), lag(dewp) as before'",
    "join {0}/tables/Invoice.csv --right {0}/tables/Invoice.csv --asof 'InvoiceDate > InvoiceDate'",
    "join {0}/tables/Invoice.csv --right {0}/tables/InvoiceLine.csv "
    "--range 'Total between InvoiceId and InvoiceId + 1'",
    "unnest {}/mongo/grades.json --field scores",
    "join {0}/tables/weather.csv --right {0}/tables/airports.csv --left-on origin --right-on faa",
    "join {0}/tables/airports.csv --right {0}/tables/weather.csv --left-on faa --right-on origin "
    "--how full",
    "join {0}/tables/InvoiceLine.csv --right {0}/tables/Invoice.csv --on InvoiceId "
    "--right-where 'Total > 15' --strategy bloom",
]


@pytest.fixture(scope="module")
def spark():
    """Two executor processes, shared by the tests as they would be by a program's jobs."""
    import pyspark

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    os.environ["SPARK_HOME"] = os.path.dirname(pyspark.__file__)
    conf = pyspark.SparkConf().set("spark.ui.enabled", "false")
    with pyspark.SparkContext("local-cluster[2,1,1024]", conf=conf):
        yield ["-r", "spark", REDUCERS(3), SPLIT_SIZE(700_000), ALL_ON_THE_CLUSTER]


@pytest.fixture(params=["hadoop", pytest.param("spark", marks=pytest.mark.xdist_group("spark"))])
def runner(request):
    if request.param == "spark":
        return request.getfixturevalue("spark")
    return YARN if os.environ.get("CLUSTER_ALL_ON_YARN") else JOB_RUNNER


def test_no_pattern_is_left_out():
    assert {case.split()[0] for case in ORDERED + UNORDERED} | {"partition"} == {
        *mrpatterns.CATALOG
    }


@pytest.mark.parametrize("case", ORDERED + UNORDERED, ids=lambda case: case.split()[0])
def test_same_answer(runner, case, data, write):
    write("keys.txt", "JFK\nLGA\n")
    arguments = [argument.format(data) for argument in shlex.split(case)]
    found, expected = check_like_default(runner, *arguments, ordered=case in ORDERED)
    assert without_progress(found.err) == expected.err or "copying this environment" in found.err


def test_partition_into_parquet(runner, data, write):
    source, on_hadoop = data / "tables/planes.csv", "hadoop" in runner
    folder = new_folder() if on_hadoop else "out"
    arguments = ["--by", "model", "--output-format", "parquet", "-o", folder]
    assert run("partition", source, *arguments, *runner).out == ""
    if on_hadoop:
        get(folder, "out")
    assert Path("out/_SUCCESS").exists()
    query = "select tailnum, model, seats from {} order by all".format
    expected = duckdb.sql(query(f"'{source}'")).fetchall()
    assert duckdb.sql(query("read_parquet('out/*/*.parquet')")).fetchall() == expected
    counted = run("count", folder, "-g", "engines", "--output-format", "csv", *runner)
    assert counted.out == run("count", source, "-g", "engines").out


def test_bytes_are_not_altered(runner, write):
    lines = [b"caf\xe9 it's $5", b"a\rb it's $5", b"it's $5\t", b"\tit's $5"]
    write("odd.txt", b"\n".join([*lines, b"other", b""]))
    found = run("grep", "odd.txt", "-e", r"it's \$5", *runner)
    assert sorted(found.raw.split(b"\n")) == sorted([*lines, b""])


def test_a_bad_record_is_the_cause_or_is_skipped(runner, write):
    write("bad.csv", "id,n\n1,2\n2,abc\n3,4\n")
    failed = run("stats", "bad.csv", "--value", "n", *runner)
    assert failed.status == 1
    assert "bad.csv" in failed.err and "'abc' in column n is not a number" in failed.err
    skipped = run("stats", "bad.csv", "--value", "n", "--measures", "sum", "--skip-bad", *runner)
    assert skipped.out == "column,sum\nn,6\n"
    assert "skipped 1 bad record" in skipped.err and "2,abc" in skipped.err


def test_quoted_newlines_that_the_sample_misses(runner, write):
    plain = "".join(f"{n},plain\n" for n in range(40_000))
    quoted = "".join(f'{n},"' + "a,b\r\n" * 20_000 + '"\n' for n in range(40_000, 40_020))
    write("late.csv", "id,text\n" + plain + quoted)
    found = run(
        "topn", "late.csv", "--by", "id", "-n", "20", "--smallest", "--where=id >= 40000", *runner
    )
    assert found.out == "id,text\n" + quoted
    assert "each file goes to a single task" in found.err
