import duckdb
import polars as pl
import pytest
from commands import run

from mrpatterns import Filter

SALES = 'id,price,qty\n007,1.10,2\n"8",NA,1\n12345678901234567890,3,4\n'


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], SALES),
        (["--where", "qty < 3"], 'id,price,qty\n007,1.10,2\n"8",NA,1\n'),
        (["--where", "not price > 2"], "id,price,qty\n007,1.10,2\n"),
        (["--where", "qty > 9", "--select", "qty,id"], '"qty","id"\n'),
        (["--select", "price,id"], "price,id\n1.10,007\nNA,8\n3,12345678901234567890\n"),
        (["--select", "price * qty as total"], 'total\n2.2\n""\n12\n'),
        (["--select", "qty,qty", "--where", "qty = 1"], "qty,qty_\n1,1\n"),
        (["--select", "*,qty + 1 as key0", "--where", "qty = 1"], "id,price,qty,key0\n8,NA,1,2\n"),
    ],
)
def test_options(write, arguments, expected):
    assert run("filter", write("a.csv", SALES), *arguments).out == expected


def test_json_values_keep_their_spelling(write):
    path = write("a.jsonl", '{"a":{"b":1.10},"c":"7"}\n{"c":7}\n')
    assert run("filter", path, "--select", "a.b as b,c").lines == [
        '{"b":1.10,"c":"7"}',
        '{"b":null,"c":7}',
    ]


def test_empty_input():
    assert run("filter", "--where", "x > 1").out == ""


def test_a_frame():
    found = Filter.collect(pl.DataFrame({"x": [1, 2, None]}), where="x > 1", select="x * 2 as y")
    assert found.to_dicts() == [{"y": 4}]


def test_refuses_an_unknown_column(write):
    result = run("filter", write("a.csv", SALES), "--select", "prise")
    assert result.status == 2
    assert "price" in result.err


def test_agrees_with_duckdb_and_keeps_the_order(data):
    path, where = data / "tables/weather.csv", "wind_speed > 20 and origin <> 'JFK' or temp < 15"
    columns = "origin, hour, temp - dewp as spread"
    expected = duckdb.sql(f"select {columns} from read_csv('{path}', nullstr='NA') where {where}")
    found = Filter.collect(path, where=where, select=columns, memory="1M")
    assert found.rows() == expected.fetchall()


def test_log_lines_come_out_unchanged(data):
    path = data / "logs/apache-combined.log"
    expected = [line for line in path.read_text().splitlines() if line.split()[8] == "404"]
    assert run("filter", path, "--where", "status = 404").lines == expected
