"""Where records come from and go to: archives, Parquet, folders, globs and pipes."""

import bz2
import gzip
import io
import os
import zlib
from datetime import date
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
from commands import SPLIT_SIZE, python, run
from pyarrow import parquet

SALES = "store,price\nOslo,2\nRome,10\nOslo,3\n"
COUNTS = "store,count\nOslo,2\nRome,1\n"
PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "deflate": zlib.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.mark.parametrize("extension", PACKERS)
class TestArchives:
    def test_every_member_is_read(self, write, extension):
        members = (PACKERS[extension](piece.encode()) for piece in (SALES[:15], "", SALES[15:]))
        path = write(f"a.CSV.{extension}", b"".join(members))
        assert run("count", path, "-g", "store").out == COUNTS

    @pytest.mark.parametrize("kept", [3, 30, -1])
    def test_a_truncated_one_is_an_error_even_with_skip_bad(self, write, extension, kept):
        whole = PACKERS[extension](SALES.encode())
        result = run("count", write(f"a.csv.{extension}", whole + whole[:kept]), "--skip-bad")
        assert result.status == 1
        assert result.err.startswith(f"a.csv.{extension}: the archive is damaged or cut short")

    def test_an_empty_one_has_no_records(self, write, extension):
        files = write(f"a.{extension}", PACKERS[extension](b"")), write(f"b.{extension}", b"")
        assert run("count", *files).out == "count\n0\n"


def test_a_folder_leaves_out_hidden_files(write):
    for name in ("in/a.csv", "in/deep/b.csv", "in/_SUCCESS", "in/.a.csv.crc", "in/_tmp/c.csv"):
        write(name, SALES)
    assert run("count", "in").out == "count\n6\n"
    assert run("count", "in/*").out == "count\n6\n"
    assert run("count", "in/**/b.csv").out == "count\n3\n"


def test_a_real_name_is_never_a_glob(write):
    write("b1.csv", SALES)
    assert run("count", write("b[1].csv", "n\n1\n")).out == "count\n1\n"


def test_a_link_to_nowhere_is_named(write):
    write("in/a.csv", SALES)
    os.symlink("gone", "in/b.csv")
    assert run("count", "in") == (2, b"", "in/b.csv: No such file or directory")


def test_stdin_among_files(write):
    assert run("count", write("a.csv", SALES), "-", "-g", "store", stdin=SALES).lines[1] == "Oslo,4"


def test_stdin_longer_than_the_sample():
    assert run("count", "-g", "n", stdin="n\n" + "1\n" * 3_000_000).lines[1] == "1,3000000"


@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl", "parquet"])
class TestWhatOnePatternWritesTheNextReads:
    def test_through_a_pipe(self, format):
        counts = run("count", "-g", "store", "--output-format", format, stdin=SALES).raw
        best = run("topn", "-n", 1, "--by", "count", "--output-format", "csv", stdin=counts)
        assert best.out == "store,count\nOslo,2\n"

    def test_through_a_folder(self, write, format):
        write("a.csv", SALES)
        assert (
            run("filter", "a.csv", "-o", "out", "--output-format", format, SPLIT_SIZE(8)).out == ""
        )
        assert {f"part-00000.{format}", "_SUCCESS"} <= set(os.listdir("out"))
        assert run("filter", "out", "--output-format", "csv").out == SALES


def test_the_parts_of_a_table_with_no_header_describe_themselves(write):
    assert run("filter", write("edges", "1\t2\n3\t4\n"), "-o", "out").out == ""
    assert run("filter", "out", "--select", "c2").out == "c2\n2\n4\n"


TYPED = pa.table(
    {
        "id": ["007", "7", None],
        "n": [2**62, 2**62, 5],
        "day": [date(2020, 1, 3), None, date(2020, 1, 2)],
        "tags": [["a"], [], None],
    }
)


def test_parquet_keeps_its_types(write):
    parquet.write_table(TYPED, write("a.parquet", ""), row_group_size=2)
    written = parquet.read_table(io.BytesIO(run("filter", "a.parquet").raw))
    assert written.to_pylist() == TYPED.to_pylist()
    total = run("stats", "a.parquet", "--value", "n", "--measures", "sum", "--output-format", "csv")
    assert total.lines[1] == f"n,{2**63 + 5}"
    first = run("topn", "a.parquet", "-n", 1, "--by", "day", "--output-format", "jsonl")
    assert first.out == f'{{"id":"007","n":{2**62},"day":"2020-01-03","tags":["a"]}}\n'


def test_parquet_files_match_by_name(write):
    parquet.write_table(pa.table({"a": [1], "b": ["x"]}), write("in/1.parquet", ""))
    parquet.write_table(pa.table({"B": ["y"], "a": [2.5], "c": [True]}), "in/2.parquet")
    assert run("filter", "in", "--output-format", "csv").out == "a,b,c\n1,x,\n2.5,y,true\n"


def test_text_is_typed_in_parquet_only_where_nothing_is_lost():
    result = run("filter", "--output-format", "parquet", stdin="zip,n,day\n007,1,2020-01-03\n")
    rows = parquet.read_table(io.BytesIO(result.raw)).to_pylist()
    assert rows == [{"zip": "007", "n": 1, "day": date(2020, 1, 3)}]


def test_a_truncated_parquet_file(write):
    parquet.write_table(TYPED, write("a.parquet", ""))
    result = run("count", write("a.parquet", Path("a.parquet").read_bytes()[:-9]))
    assert result.status == 1
    assert result.err.startswith("a.parquet: this is not a whole Parquet file")


def test_a_small_plain_file_needs_no_heavy_imports(write):
    write("a.csv", SALES)
    result = python("-X", "importtime", "-m", "mrpatterns.topn", "a.csv", "-n", 1, "--by", "price")
    assert result.out == "store,price\nRome,10\n"
    imported = {line.split("|")[-1].strip() for line in result.err.splitlines()}
    assert imported & {"polars", "pyarrow", "numpy"} == {"polars"}


@pytest.mark.parametrize("runner", ["inline", "local"])
@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_key_that_is_only_in_folder_names(write, format, runner):
    rows = "from (values (10, 'a/b', 1), (9, 'c', 2), (9, null, 3)) t(month, city, v)"
    duckdb.sql(f"copy ({rows}) to 'sales' (format {format}, partition_by (month, city))")
    by = ["--by=month,city", "--output-format=csv", "-r", runner]
    assert run("sort", "sales", *by).lines == ["v,month,city", "2,9,c", "3,9,", "1,10,a/b"]
    assert run("filter", "sales", "--output-format=csv").lines[0] == "v,month,city"
