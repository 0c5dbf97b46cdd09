"""Blocks with quotes are proved regular by bits, and then split by Polars."""

import csv
import io
import random
import re

import pytest
from commands import records, run
from hypothesis import given
from hypothesis import strategies as st

from mrpatterns.formats.csv.regular import record_ends

CELL = r'(?:"(?:[^"]|"")*"|[^",\n]*)'
PIECES = ["a", "b" * 61, ",", ",", "\n", '"', '""', '"x,\ny"', 'a,"b"\n', '"",\n']


@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_the_proof_agrees_with_a_regex(pieces):
    text = "".join(pieces) + "\n"
    found, record = record_ends(text.encode(), ",", 2), f"{CELL},{CELL}\n"
    if re.fullmatch(f"(?:{record})+", text):
        assert found[1].tolist() == [each.end() - 1 for each in re.finditer(record, text)]
    else:
        assert found is None


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_against_the_standard_library(write, end, quoting):
    chance, parts = random.Random(1), ["a", "é", ",", '"', end, " ", "w" * 70]
    rows = [
        [str(n), *("".join(chance.choices(parts, k=chance.randrange(4))) for _ in "ab")]
        for n in range(12_000)
    ]
    text = io.StringIO()
    csv.writer(text, lineterminator=end, quoting=quoting).writerows([["n", "a", "b"], *rows])
    write("t.csv", text.getvalue())
    expected = [{"n": int(n), "a": a or None, "b": b or None} for n, a, b in rows]
    assert records("filter", "t.csv") == expected
    assert run("stats", "t.csv", "--value=n", "--measures=sum").lines[1] == "n,71994000"


@pytest.mark.parametrize(
    ("line", "cause"),
    [(b'x,"a"', "not a number"), (b'1,"\xff"', "not UTF-8"), (b'1,"a",b\n"2"', "has 3 cells")],
)
def test_a_bad_record_below_cells_that_span_lines_is_placed(write, line, cause):
    write("t.csv", b"n,text\n" + b'1,"a\nb"\n' * 40_000 + line + b"\n")
    result = run("stats", "t.csv", "--value=n")
    assert (result.status, "line 80002:" in result.err, cause in result.err) == (1, True, True)
