"""Files as other programs write them, and ours as they read them. Spark's are in tests/cluster."""

import datetime
import io
import os
import zlib
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest
from commands import records, run
from pyarrow import dataset, orc, parquet

RUNNERS = ["--runner=inline", "--runner=local"]


def by_duckdb(query, path="a.parquet"):
    duckdb.sql(f"copy ({query}) to '{path}'")
    return path


def column(name, *arguments):
    return [row[name] for row in records(*arguments)]


def test_int96_times_far_off(write):
    times = [datetime.datetime(9999, 12, 31), datetime.datetime(1, 1, 2, 3, 4, 5)]
    parquet.write_table(pa.table({"t": times}), "a.parquet", use_deprecated_int96_timestamps=True)
    assert column("t", "sort", "a.parquet", "--by=t") == ["0001-01-02T03:04:05", "9999-12-31"]


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_times_that_differ_in_nanoseconds(write, format):
    times = [f"2020-01-01T00:00:00.00000000{digit}" for digit in (2, 1, 3)]
    write("a.csv", "k,t\n" + "".join(f"{k},{t}\n" for k, t in zip("abc", times, strict=True)))
    typed = pa.array(times).cast(pa.timestamp("ns"))
    parquet.write_table(pa.table({"k": list("abc"), "t": typed}), "a.parquet")
    assert column("t", "sort", f"a.{format}", "--by=t") == sorted(times)
    assert sorted(column("t", "count", f"a.{format}", "-g=t")) == sorted(times)


@pytest.mark.parametrize("cell", ['say \\"hi\\", ok', 'say \\"hi\\"'])
def test_quotes_after_backslashes(write, cell):
    path = write("a.csv", f'id,text,n\n1,"{cell}",5\n')
    assert "--escape" in run("filter", path, "--select=text", "--skip-bad").err
    assert column("text", "filter", path, "--escape=\\") == [cell.replace("\\", "")]


@pytest.mark.parametrize("runner", RUNNERS)
def test_hadoops_compressed_parts(write, runner):
    write("out/part-00000.deflate", zlib.compress(b"tea\ncoffee\n"))
    assert run("grep", "-e", "tea", "out", runner).lines == ["tea"]
    for extension, name in {"snappy": "Snappy", "lz4": "LZ4"}.items():
        path = write(f"part-00000.{extension}", b"\0\0\0\4\0\0\0\6\4\x0ctea\n")
        assert name in run("grep", "-e", "tea", path, runner).err


@pytest.mark.parametrize("runner", RUNNERS)
def test_orc_and_avro_are_refused_by_name(write, runner):
    import polars as pl

    orc.write_table(pa.table({"a": ["tea"]}), "part-0")
    pl.DataFrame({"a": ["tea"]}).write_avro("part-1")
    assert "is ORC" in run("grep", "-e", "tea", "part-0", runner).err
    assert "is Avro" in run("count", "part-1", runner).err


@pytest.mark.parametrize(
    ("log", "name"),
    [("_delta_log/00000000000000000000.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")],
)
def test_a_table_with_a_log_is_refused(write, log, name):
    write(f"t/{log}", "{}")
    by_duckdb("select 1 a", "t/a.parquet")
    assert name in run("count", "t").err


def test_a_job_that_did_not_finish(write):
    write("out/_temporary/0/part-00000", "a\n")
    assert "did not finish" in run("count", "out").err


def test_folder_keys_as_spark_reads_them(write):
    write("t/_day=1/a.csv", "k,v\na,5\n")
    write("j/year=2024/a.json", '{"v":5}\n')
    assert records("filter", "t") == [{"k": "a", "v": 5, "_day": 1}]
    assert records("filter", "j") == [{"v": 5, "year": 2024}]


def test_duckdb_and_pyarrow_read_our_partitions(write):
    path = by_duckdb("from (values ('München', 1), ('a/b c', 2), (null, 3)) t(city, v)")
    assert run("partition", path, "--by=city", "-o", "out").status == 0
    expected = [("München", 1), ("a/b c", 2), (None, 3)]
    assert duckdb.sql("select city, v from 'out/*/*.parquet' order by v").fetchall() == expected
    table = dataset.dataset("out", partitioning="hive").to_table().sort_by("v")
    assert [(row["city"], row["v"]) for row in table.to_pylist()] == expected
    assert [tuple(row.values()) for row in records("sort", "out", "--by=v")] == expected


def test_an_empty_key_comes_back_empty(write):
    path = by_duckdb("from (values ('', 1), (null, 2)) t(city, v)")
    assert run("partition", path, "--by=city", "-o", "out").status == 0
    assert column("city", "sort", "out", "--by=v") == ["", None]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("map {1: 'a'}", {"1": "a"}),
        ("interval '1 month 2 days'", {"months": 1, "days": 2, "milliseconds": 0}),
        ("'00000000-0000-0000-0000-00000000002a'::uuid", "00000000-0000-0000-0000-00000000002a"),
        ("'infinity'::date", "infinity"),
        ("['\\x01'::blob]", ["01"]),
    ],
)
def test_parquets_rarer_types(write, value, expected):
    assert records("distinct", by_duckdb(f"select 1 n, {value} v")) == [{"n": 1, "v": expected}]


@pytest.mark.slow
def test_real_parquet_files(data):
    read = 0
    for path in sorted((data / "parquet").rglob("*.parquet")):
        counted = run("count", path, "--output-format=csv")
        for command in ("filter", "distinct"):
            for format in ("csv", "jsonl", "parquet"):
                found = run(command, path, f"--output-format={format}")
                assert found.status == 0 or path.name in found.err, (path.name, found.err)
        if not counted.status:
            metadata = parquet.read_metadata(path)
            groups = map(metadata.row_group, range(metadata.num_row_groups))
            assert int(counted.lines[1]) == sum(group.num_rows for group in groups)
            read += 1
    assert read > 10


def test_decimals_are_summed_exactly(write):
    path = by_duckdb("select 1234567890123456.01::decimal(18,2) v from range(3)")
    found = run("stats", path, "--measures=sum", "--output-format=csv")
    assert Decimal(found.lines[1].split(",")[1]) == Decimal("3703703670370368.03")


def test_a_full_join_of_parquet_with_json(write):
    right = write("r.jsonl", '{"k":"b","w":2}\n{"k":null,"w":3}\n')
    found = records(
        "join", by_duckdb("select 'a' k, 1 v"), "--right", right, "--on=k", "--how=full"
    )
    assert {(row["k"], row["w"]) for row in found} == {("a", None), ("b", 2), (None, 3)}


def test_a_second_key_among_missing_values(write):
    os.mkdir("t")
    for name, rows in enumerate(["(4, null), (1, null)", "(3, null), (2, null)", "(5, 2.5e20)"]):
        by_duckdb(f"select id, v::double v from (values {rows}) t(id, v)", f"t/{name}.parquet")
    assert column("id", "sort", "t", "--by=v desc", "--by=id") == [5, 1, 2, 3, 4]


def test_one_object_that_spans_lines(write):
    path = write("a.json", '{"a":1,\n "b":[{"c":2},\n{"c":3}]}\n')
    assert records("filter", path) == [{"a": 1, "b": [{"c": 2}, {"c": 3}]}]
    assert len(records("unnest", path, "--field=b")) == 2


def test_the_last_of_a_repeated_field_counts(write):
    path = write("a.jsonl", '{"s":1,"s":5}\n')
    assert column("sum", "stats", path) == column("s", "filter", path, "--select=s") == [5]


def test_json_that_differs_only_in_spelling(write):
    assert (
        len(records("distinct", write("a.jsonl", '{"a":1,"b":"é"}\n{ "b": "\\u00e9", "a":1 }')))
        == 1
    )


def test_truths_in_a_list_do_not_become_numbers(write):
    written = run("filter", write("a.jsonl", '{"l":[1.5,true]}\n'), "--output-format=parquet").raw
    assert parquet.read_table(io.BytesIO(written)).to_pylist() == [{"l": "[1.5,true]"}]


REQUEST = '[10/Oct/2000:13:55:36 -0700] "GET /a HTTP/1.0" 200 5\n'


def test_the_client_of_a_log_line(write):
    path = write("a.log", f"192.0.2.1, 198.51.100.7 - - {REQUEST}")
    assert column("host", "count", path, "-g=host") == ["192.0.2.1"]
    assert "--parse" in run("count", write("b.log", f"example.net - - - {REQUEST}"), "-g=host").err


def test_urls_in_other_logs(write):
    w3c = write("u.log", "#Version: 1.0\n#Fields: date cs-uri-stem sc-status\n2020-01-01 /a 200\n")
    assert records("urlcount", w3c) == [{"url": "/a", "count": 1}]
    line = (
        '2015-05-13T23:39:43Z lb 192.0.2.1:28 10.0.0.1:80 200 "GET http://a.example/x HTTP/1.1"\n'
    )
    elb = write("elb.log", line)
    assert "--parse" in run("urlcount", elb).err
    assert column("count", "urlcount", elb, r'--parse="\w+ (?P<url>\S+)') == [1]


def test_pages_as_a_browser_reads_them(write):
    write("site/a.html", '<meta charset="iso-8859-1"><p>Café'.encode("latin-1"))
    write("site/b.xhtml", '<html><head><script src="a.js"/></head><body>Tea</body></html>')
    assert column("text", "sort", "site", "--by=page") == ["Café", "Tea"]


def test_three_spellings_of_one_address(write):
    targets = ["https://Example.com", "https://example.com:443/", "https://example.com/x/../"]
    write("site/a.html", "".join(f'<a href="{target}">x</a>' for target in targets))
    assert column("target", "reverse_links", "site") == ["https://example.com/"]


@pytest.mark.parametrize("runner", RUNNERS)
def test_stack_exchanges_xml(write, runner):
    rows = '  <row Id="1" Score="10" Body="a &amp; b&#xA;" />\n  <row Id="2" Score="9" />\n'
    path = write("Posts.xml", f'\ufeff<?xml version="1.0"?>\n<posts>\n{rows}</posts>')
    assert column("Body", "topn", path, "-n=1", "--by=Score", runner) == ["a & b\n"]
    assert records("count", path, runner) == [{"count": 2}]


@pytest.mark.parametrize("runner", RUNNERS)
def test_rejects_are_kept_once_each_with_their_cause(write, runner):
    path = write("a.csv", "k,v\na,1\nb\nb\nc,x\nd,2\ne,3\n")
    assert run("histogram", path, "--value=v", "--rejects=bad", runner).status == 0
    found = records("sort", "bad", "--by=line")
    assert [(row["file"], row["line"], row["record"]) for row in found] == [
        (path, 3, "b"),
        (path, 4, "b"),
        (path, 5, "c,x"),
    ]
    assert found[0]["cause"] == "the row has 1 cell, not 2"
    assert run("count", path, "--rejects=bad", runner).status == 2  # it would overwrite them


def test_an_empty_file_has_a_count_too(write):
    found = run(
        "grep", "-e", "a", write("a.txt", "a\n"), write("b.txt", ""), "--count", "--with-filename"
    )
    assert found.lines[-1].startswith("b.txt") and found.lines[-1].endswith("0")


def test_a_glob_does_not_skip_a_folder_that_it_cannot_read(write, monkeypatch):
    write("t/a/1.csv", "k,v\na,1\n")
    write("t/b/1.csv", "k,v\na,1\n")
    listed = os.listdir

    def listdir(path):  # permissions mean nothing to root
        if str(path).rstrip("/").endswith("t/b"):
            raise PermissionError(13, "Permission denied", path)
        return listed(path)

    monkeypatch.setattr(os, "listdir", listdir)
    found = run("count", "t/*/*.csv")
    assert found.status and "t/b" in found.err
