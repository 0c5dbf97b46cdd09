"""A process stays within --memory plus 400 MB, on input that would take far more to hold."""

import sys

import polars as pl
import pytest
from commands import python

ROWS, MEMORY = 1_500_000, 20
# A child starts with its parent's peak, so a small process of its own does the measuring.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"
)


only_linux = pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss has other units there")


@only_linux
@pytest.mark.parametrize(
    "command", ["sort --by text", "distinct", "join --right right.csv --on key --strategy shuffle"]
)
@pytest.mark.slow
def test_ten_times_the_memory(write, command):
    ids = pl.int_range(ROWS, eager=True)
    text = ids.hash().cast(pl.String).str.pad_end(130, "x")
    pl.DataFrame({"key": ids * (ids % 2), "text": text}).write_csv("left.csv")  # half on one key
    pl.DataFrame({"key": ids, "other": ids}).write_csv("right.csv")
    name, *options = command.split()
    assert peak(name, "left.csv", *options) < MEMORY + 400
    assert pl.scan_csv("out/part-*").select(pl.col("text").n_unique()).collect().item() == ROWS


@only_linux
@pytest.mark.parametrize(
    "command",
    [
        "summarize -g half --select median(key),count(distinct(text))",
        "profile",
        "unpivot --keep key",
        "window --order-by key --add sum(key),lead(key)",
        "diff --right a.csv --key text --where half=0",
    ],
)
@pytest.mark.slow
def test_ten_times_the_memory_in_summaries_and_windows(write, command):
    ids = pl.int_range(ROWS, eager=True)
    text = ids.hash().cast(pl.String).str.pad_end(130, "x")
    pl.DataFrame({"key": ids, "half": ids % 2, "text": text}).write_csv("a.csv")
    name, *options = command.split()
    assert peak(name, "a.csv", *options) < MEMORY + 400


def peak(*arguments):
    job = ["-m", "mrpatterns", *arguments, f"--memory={MEMORY}M", "--num-cores=2", "-o", "out"]
    return int(python("-c", PEAK, sys.executable, *job).out)


@only_linux
@pytest.mark.parametrize("command", ["inverted_index --id id --text word", "reverse_links"])
@pytest.mark.slow
def test_one_term_in_every_record(write, command):
    ids = pl.int_range(3_000_000, eager=True)
    pl.DataFrame({"id": ids}).with_columns(word=pl.lit("tea")).write_csv("a.csv")
    name, *options = command.split()
    assert peak(name, "a.csv", *options) < MEMORY + 400


@only_linux
@pytest.mark.slow
def test_json_with_a_thousand_rare_fields(write):
    write("a.jsonl", "".join(f'{{"field{n % 1000}":{n}}}\n' for n in range(40_000)))
    assert peak("filter", "a.jsonl", "--output-format=csv") < MEMORY + 400


@only_linux
@pytest.mark.slow
def test_parquet_that_is_small_until_it_is_decoded(write):
    texts = pl.Series([letter * 10_000 for letter in "abc"])
    rows = pl.DataFrame({"text": texts.gather(pl.int_range(60_000, eager=True) % 3)})
    rows.write_parquet("a.parquet")
    assert peak("filter", "a.parquet", "--output-format=csv") < MEMORY + 400
