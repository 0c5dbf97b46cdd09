import re
from collections import Counter

import mmh3
import polars as pl
import pytest
from commands import run, table
from scipy import stats

from mrpatterns import Sample

NUMBERS = "id\n" + "".join(f"{n}\n" for n in range(2000))


@pytest.fixture
def unequal_splits(write):
    """2000 groups of the ids 0 to 9, in files that hold one, two and seven of each group."""
    for name, ids in {"a": [0], "b": [1, 2], "c": range(3, 10)}.items():
        rows = (f"{group},{id},{id}\n" for group in range(2000) for id in ids)
        write(f"in/{name}.csv", "g,id,weight\n" + "".join(rows))
    return "in"


def test_a_fraction_is_uniform_over_unequal_splits(unequal_splits):
    found = Sample.collect(unequal_splits, fraction=0.3, seed=1, memory="256K")
    assert stats.binomtest(found.height, 20_000, 0.3).pvalue > 0.001
    assert stats.chisquare(found["id"].value_counts()["count"]).pvalue > 0.001
    assert stats.chisquare((found["g"] // 100).value_counts()["count"]).pvalue > 0.001


def test_every_pair_is_as_likely_as_any_other(unequal_splits):
    found = Sample.collect(unequal_splits, n=2, group_by="g", seed=2, memory="1M")
    pairs = Counter(map(frozenset, found.group_by("g").agg("id")["id"].to_list()))
    assert (pairs.total(), len(pairs), set(map(len, pairs))) == (2000, 45, {2})
    assert stats.chisquare(list(pairs.values())).pvalue > 0.001


def test_n_overall_is_uniform_over_unequal_splits(unequal_splits):
    found = Sample.collect(unequal_splits, n=3000, seed=3, memory="2M")
    assert found.n_unique() == found.height == 3000
    assert stats.chisquare(found["id"].value_counts()["count"]).pvalue > 0.001


def test_draws_are_in_proportion_to_the_weight(unequal_splits):
    drawn = Counter(
        Sample.collect(unequal_splits, n=1, group_by="g", weight="weight", seed=4)["id"]
    )
    assert drawn[0] == 0
    expected = [2000 * id / 45 for id in range(1, 10)]
    assert stats.chisquare([drawn[id] for id in range(1, 10)], expected).pvalue > 0.001


def test_identical_lines_are_drawn_independently():
    kept = run("sample", "--fraction", 0.5, "--seed", 5, stdin="same\n" * 2000).lines
    assert stats.binomtest(len(kept), 2000, 0.5).pvalue > 0.001


def test_the_reported_seed_repeats_the_sample_and_another_does_not(write):
    path = write("a.csv", NUMBERS)
    first = run("sample", path, "-n", 20)
    seed = int(re.search(r"--seed (\d+)", first.err)[1])
    assert run("sample", path, "-n", 20, "--seed", seed, "--memory", "64K").out == first.out
    assert run("sample", path, "-n", 20, "--seed", seed + 1).out != first.out


@pytest.mark.parametrize(
    ("arguments", "kept"),
    [("--fraction 1", 3), ("--fraction 0", 0), ("-n 5", 3), ("-n 0", 0), ("-n 5 --key x", 3)],
)
def test_all_or_nothing(write, arguments, kept):
    lines = run("sample", write("a.csv", "x,y\n007,a\n7,a\n,a\n"), *arguments.split()).lines
    assert sorted(lines) == sorted(table("x,y", *[",a", "007,a", "7,a"][:kept]))


@pytest.mark.parametrize("arguments", ["--fraction 0.5", "-n 1", "-n 1 --key x", "-n 1 --weight x"])
@pytest.mark.parametrize("text", ["", "x\n"])
def test_no_records(write, arguments, text):
    assert run("sample", write("a.csv", text), *arguments.split()).out == text.replace("x", '"x"')


def drawn_by(key, seed=0):
    return mmh3.hash64(key, seed, signed=False)[0] / 2**64


def test_keys_are_drawn_by_mmh3_so_that_tables_still_join(data):
    chosen = {id for id in range(1, 413) if drawn_by(str(id)) < 0.2}
    for name in ("Invoice.csv", "InvoiceLine.csv"):
        path = data / "tables" / name
        header, *lines = path.read_text().splitlines()
        place = header.split(",").index("InvoiceId")
        expected = [line for line in lines if int(line.split(",")[place]) in chosen]
        assert run("sample", path, "--fraction", 0.2, "--key", "InvoiceId").lines[1:] == expected


def test_n_keys_of_each_group_with_all_their_records():
    frame = pl.DataFrame([{"g": n % 2, "id": n % 20, "n": n} for n in range(100)])
    ranked = sorted(range(20), key=lambda id: drawn_by(str(id), 9))
    chosen = [id for g in (0, 1) for id in [id for id in ranked if id % 2 == g][:3]]
    found = Sample.collect(frame, n=3, group_by="g", key="id", seed=9)
    assert found["n"].to_list() == [n for n in range(100) if n % 20 in chosen]


def test_a_missing_key_is_no_likelier_than_another(write):
    path = write("a.csv", "x,y\n,1\n")
    assert run("sample", path, "--fraction", 0.001, "--key", "x").lines == table("x,y")


def test_a_negative_weight_is_a_bad_record(write):
    command = ["sample", write("a.csv", "x,w\na,1\nb,-1\nc,NA\n"), "-n", 3, "--weight", "w"]
    stopped = run(*command)
    assert stopped.status == 1
    assert "b,-1" in stopped.err
    assert run(*command, "--skip-bad").lines == ["x,w", "a,1"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "either --fraction or -n"),
        ("-n 1 --fraction 0.5", "either --fraction or -n"),
        ("--fraction 1.5", "between 0 and 1"),
        ("-n -1", "whole number"),
        ("--fraction 0.5 --weight id", "--weight goes with -n"),
        ("-n 1 --weight id --key id", "not with --key"),
    ],
)
def test_refusals(arguments, message):
    result = run("sample", *arguments.split(), stdin=NUMBERS)
    assert result.status == 2
    assert message in result.err
