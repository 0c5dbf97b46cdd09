"""Generated formulas mean what they mean to DuckDB. FORMULAS sets how many are tried."""

import math
import os
import re

import duckdb
import polars as pl
import pytest
from commands import SPLIT_SIZE
from generator import formulas, table

from mrpatterns import DataError, Filter, PatternError

COUNT, AT_ONCE = int(os.environ.get("FORMULAS", 360)), 20
FORMATS = ("csv", "jsonl", "parquet")


def written(rows, format, folder):
    path = str(folder / f"rows.{format}")
    if format == "csv":
        rows.drop("p", "q").write_csv(path)
    else:
        (rows.write_ndjson if format == "jsonl" else rows.write_parquet)(path)
    return path


def by_duckdb(rows, text):
    """A value for each row, or None if some row is an error."""
    with duckdb.connect() as database:
        database.sql("set timezone = 'UTC'")
        try:
            return [value for (value,) in database.sql(f"select {text} from rows").fetchall()]
        except (
            duckdb.InvalidInputException,
            duckdb.OutOfRangeException,
            duckdb.ConversionException,
        ):
            return None


def agree(ours, theirs):
    if isinstance(theirs, float):  # a result of NaN is missing
        return (
            ours is None
            if math.isnan(theirs)
            else ours is not None and math.isclose(float(ours), theirs, rel_tol=1e-14)
        )
    if isinstance(theirs, int) and isinstance(ours, str):
        return ours == str(theirs)  # integers that pass 64 bits, or keep a code's zeros
    return ours == theirs


def fails_somewhere(rows, formula):
    """DuckDB leaves out a part that a constant null makes needless, and its error with it."""
    parts = (fails_somewhere(rows, part) for part in formula.parts)
    return by_duckdb(rows, formula.duckdb) is None or any(parts)


def difference(rows, path, formula):
    expected = by_duckdb(rows, formula.duckdb)
    try:
        found = Filter.collect(path, select={"v": formula.ours})["v"].to_list()
    except DataError as error:
        return None if fails_somewhere(rows, formula) else str(error)
    except (PatternError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        return str(error)
    if expected is None:  # it also stops at errors in parts that the answer does not need
        expected = by_duckdb(rows, f"try({formula.duckdb})")
        pairs = [(a, b) for a, b in zip(found, expected or found, strict=True) if b is not None]
    else:
        pairs = zip(found, expected, strict=True)
    return next((f"{a!r}, not {b!r}" for a, b in pairs if not agree(a, b)), None)


def smallest_difference(rows, path, formula):
    if found := difference(rows, path, formula):
        within = (smallest_difference(rows, path, part) for part in formula.parts)
        return next(filter(None, within), (formula.ours, found))
    return None


@pytest.mark.parametrize("seed", range(COUNT // AT_ONCE))
@pytest.mark.slow
def test_values(seed, tmp_path):
    rows, format = table(seed), FORMATS[seed % 3]
    path = written(rows, format, tmp_path)
    tried = formulas(seed, AT_ONCE, lists=format != "csv")
    differences = list(filter(None, (smallest_difference(rows, path, f) for f in tried)))
    assert not differences, "\n".join(f"{text}\n  => {found}" for text, found in differences)


def outcome(path, text, *args):
    try:
        return Filter.collect(path, select={"v": f"try({text})"}, args=args)["v"].to_list()
    except DataError:
        return "an error"


@pytest.mark.parametrize("seed", range(1000, 1006))
@pytest.mark.slow
def test_what_cannot_matter(seed, tmp_path):
    """Brackets, spacing, the columns' names, the words in a string, and the size of a batch."""
    rows, format = table(seed), FORMATS[seed % 3]
    words = ["sum", "interval", "when", "a + b", "pow", "if", "end", "now()", "date", "*"]
    names = {
        name: f"{words[n % len(words)]}{' ' * (n // len(words))}{'x' * (n // len(words))}"
        for n, name in enumerate(rows.columns)
    }
    (tmp_path / "renamed").mkdir()
    path = written(rows, format, tmp_path)
    other = (
        rows.rename(names).with_columns(p=None, q=None) if format == "csv" else rows.rename(names)
    )
    renamed = written(
        other.drop(names["p"], names["q"]) if format == "csv" else other,
        format,
        tmp_path / "renamed",
    )
    lists = format != "csv"
    twins = zip(
        formulas(seed, 5, lists), formulas(seed, 5, lists, lambda n: f'"{names[n]}"'), strict=True
    )
    for formula, twin in twins:
        expected = outcome(path, formula.ours)
        pieces = re.split(r"('(?:[^']|'')*')", formula.ours)

        def outside_strings(change):
            return "".join(p if n % 2 else change(p) for n, p in enumerate(pieces))  # noqa: B023

        spaced = outside_strings(lambda p: p.replace("(", "(\n  ").replace(",", " , "))
        fewer_brackets = outside_strings(
            lambda p: re.sub(r"(?<![\w)])\((\w+)\)(?! day| month)", r"\1", p)
        )
        worded = f"case when 'sum(a) + interval pow' = 'true' then null else {formula.ours} end"
        for text in (spaced, fewer_brackets, worded):
            assert outcome(path, text) == expected, text
        assert outcome(renamed, twin.ours) == expected, twin.ours
        assert outcome(path, formula.ours, SPLIT_SIZE(200)) == expected, formula.ours
