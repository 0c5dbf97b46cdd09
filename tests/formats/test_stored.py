"""Folders that release 0.1.0 wrote from fixtures/0.1.0/in.csv still open whole."""

import csv
from pathlib import Path

import pytest
from commands import records

STORED = Path(__file__).parent / "fixtures/0.1.0"


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("kind", ["output", "partition"])
def test_a_folder_of_the_first_release(kind, format):
    with open(STORED / "in.csv", encoding="utf-8") as file:
        rows = [
            row | {"city": row["city"] or None, "n": int(row["n"])} for row in csv.DictReader(file)
        ]
    assert records("sort", STORED / f"{kind}-{format}", "--by=n") == rows
