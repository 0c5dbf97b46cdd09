import csv
from collections import Counter
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from commands import run, table

from mrpatterns import Histogram


@pytest.mark.parametrize(
    ("values", "arguments", "expected"),
    [
        ("0 1 2 6", "--bins 3", "0,2,2 2,4,1 4,6,1"),
        ("-0.5 0 25", "--width 10", "-10,0,1 0,10,1 10,20,0 20,30,1"),
        ("0.3 0.29", "--width 0.1", "0.2,0.3,1 0.3,0.4,1"),
        ("5 5", "", "5,5,2"),
        ("0 1000000", "--width 1", "0,1,1 1000000,1000001,1"),
        ("", "", ""),
        ("NA", "", ""),
        ("NA", "--width 1", ""),
    ],
)
def test_bins(write, values, arguments, expected):
    path = write("a.csv", "\n".join(["x", *values.split()]))
    found = run("histogram", path, "--value", "x", *arguments.split())
    assert found.lines == table("low,high,count", *expected.split())


@pytest.mark.parametrize("start", ["0", "-30", "1000", "123456789012"])
@pytest.mark.parametrize("width", ["0.1", "0.07"])
def test_values_on_an_edge_fall_as_they_do_in_decimals(start, width):
    values, width = [Decimal(start) + Decimal(n) / 100 for n in range(300)], Decimal(width)
    lows = Counter(float((value / width).__floor__() * width) for value in values)
    found = Histogram.collect(pl.DataFrame({"x": map(float, values)}), width=float(width))
    assert found.select("low", "count").rows() == list(lows.items())


def test_groups_share_their_bins_and_what_is_left_out_is_told(write):
    path = write("a.csv", "count,x\na,0\nb,4\n,1\na,NA\na,inf\n")
    found = run("histogram", path, "-g", "count", "--bins", 2)
    assert (
        " ".join(found.lines)
        == "count_,low,high,count a,0,2,1 a,2,4,0 b,0,2,0 b,2,4,1 ,0,2,1 ,2,4,0"
    )
    assert "using x, the last numeric column" in found.err
    assert "2 missing or infinite values" in found.err


def test_bars_in_a_table():
    found = run("histogram", "--width", 1, "--output-format", "table", stdin="1\n1\n2\n")
    longer, shorter = (line.count("█") for line in found.lines if "█" in line)
    assert longer == pytest.approx(2 * shorter, abs=1)


@pytest.mark.parametrize(("column", "bins"), [("humid", 7), ("wind_dir", 36), ("wind_speed", 100)])
def test_agrees_with_numpy(data, column, bins):
    path = data / "tables/weather.csv"
    cells = (row[column] for row in csv.DictReader(path.read_text().splitlines()))
    counts, edges = np.histogram([float(cell) for cell in cells if cell != "NA"], bins)
    found = Histogram.collect(path, value=column, bins=bins, memory="4M")
    assert found["count"].to_list() == counts.tolist()
    assert [*found["low"], found["high"][-1]] == pytest.approx(edges, rel=1e-12)


@pytest.mark.parametrize(
    ("text", "arguments", "status", "message"),
    [
        ("1\n", "--bins 2 --width 1", 2, "either --bins or --width"),
        ("1\n", "--width 0", 2, "--width"),
        ("1\n", "--bins 0", 2, "--bins"),
        ("a\n", "", 2, "no column looks numeric"),
        ("1e30\n", "--width 1", 1, "too large for bins of width 1"),
        ("1.7e308\n", "--width 1e308", 1, "too large"),
    ],
)
def test_refusals(text, arguments, status, message):
    result = run("histogram", *arguments.split(), stdin=text)
    assert result.status == status
    assert message in result.err
