import polars as pl
import pytest
from commands import run
from tables import TINY, assert_same, sales, saved, sql

from mrpatterns import Diff

FORMATS = [
    ("a.csv", "b.csv", TINY),
    ("a.csv", "b.parquet", {}),
    ("a.jsonl", "b.csv", {}),
    ("a.parquet", "b.parquet", {}),
]
each_pair = pytest.mark.parametrize(("first", "second", "options"), FORMATS)


def exports():
    old, other = sales(600), sales(600, seed=1)
    changes = {
        name: pl.when(pl.col("id") % n == 0).then(other[name]).otherwise(name)
        for name, n in (("price", 7), ("item", 5), ("day", 35))
    }
    return old[20:], old.with_columns(**changes)[:590].reverse()


@each_pair
def test_by_key(write, first, second, options):
    old, new = exports()
    found = Diff.collect(saved(old, first), right=saved(new, second), key="id", **options)
    changed = [
        f"select 'changed', id, '{c}' from o join n using (id) where o.{c} is distinct from n.{c}"
        for c in old.columns
    ]
    alone = "select '{}', id, null from {} anti join {} using (id)".format
    query = " union all ".join([*changed, alone("added", "n", "o"), alone("removed", "o", "n")])
    assert found.columns == ["change", "id", "column", "old", "new"]
    assert_same(found["change", "id", "column"], sql(query, o=old, n=new))


@each_pair
def test_as_multisets(write, first, second, options):
    old, new = (rows.drop("id", "day", "price").drop_nulls("qty") for rows in exports())
    found = Diff.collect(saved(old, first), right=saved(new, second), **options)
    surplus = "select '{}', * from (from {} except all from {})".format
    query = f"{surplus('added', 'n', 'o')} union all {surplus('removed', 'o', 'n')}"
    assert_same(found, sql(query, o=old, n=new))


def test_cells_compare_by_value_and_columns_by_name(write):
    write(
        "a.csv",
        "k,n,zip,long,when\n1,1.50,007,0.12345678901234567890,2026-01-02\n"
        "2,1e3,1,1,2026-01-02\n3,1,1,1,\n",
    )
    write(
        "b.csv",
        "ZIP,k,n,long,when\n7,1,1.5,0.12345678901234567891,2026-01-02 00:00\n"
        "1,2.0,1000,1,2026-01-02\n",
    )
    result = run("diff", "a.csv", "--right=b.csv", "--key=k")
    assert result.lines[1:] == [
        "changed,1,zip,007,7",
        "changed,1,long,0.12345678901234567890,0.12345678901234567891",
        "removed,3,,,",
    ]
    assert result.err == "0 added, 1 removed, 1 changed\n"


def test_real_data_is_the_same_in_another_format(data, write):
    path = data / "tables/Invoice.csv"
    write("b.parquet", run("filter", path, "--output-format=parquet").raw)
    for key in ([], ["--key=InvoiceId"]):
        assert run("diff", path, "--right=b.parquet", *key).err == "0 added, 0 removed, 0 changed\n"


@pytest.mark.parametrize("key", [[], ["--key=k"]])
def test_an_empty_side(write, key):
    result = run("diff", write("a.csv", ""), "--right", write("b.csv", "k,v\n1,2\n"), *key)
    assert (len(result.lines), result.err) == (2, "1 added, 0 removed, 0 changed\n")


def test_a_key_that_repeats(write):
    result = run(
        "diff",
        write("a.csv", "k,v\n1,2\n"),
        "--right",
        write("b.csv", "k,v\n1,2\n1,2\n"),
        "--key=k",
    )
    assert (result.status, "new side has several records with k = 1" in result.err) == (1, True)


def test_objects_compare_by_content(write):
    write("a.jsonl", '{"k":1,"v":{"a":["caf\\u00e9"],"b":1.0}}\n{"k":2,"v":{"a":[],"b":1}}\n')
    write("b.jsonl", '{"k":1,"v":{"b":1, "a":["café"],"c":null}}\n{"k":2,"v":{"a":[],"b":"1"}}\n')
    assert Diff.collect("a.jsonl", right="b.jsonl", key="k")["k"].to_list() == [2]


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("key", [["--key=id"], []])
def test_a_first_pass_over_hashes_changes_no_answer(write, extension, key):
    old = sales(6000)
    new = old.with_columns(pl.col("qty") + (pl.col("id") % 90 == 0))
    new = pl.concat([new[5:], *([] if key else [new[100:103], new[100:101]])]).reverse()
    command = ["diff", saved(old[:-4], f"a.{extension}"), "--right", saved(new, f"b.{extension}")]
    command += [*key, "--output-format=csv"]
    assert "cancel equal hashes" in run(*command, "--memory=1M", "--explain").out
    assert "cancel equal hashes" not in run(*command, "--explain").out
    whole = run(*command)
    assert len(whole.lines) > 60
    assert run(*command, "--memory=1M") == whole


@pytest.mark.parametrize(("old", "new"), [(2, 0), (2, 2), (1, 2)])
def test_a_repeated_key_is_found_among_unchanged_records(write, old, new):
    rows = "k,v\n" + "".join(f"{n},x\n" for n in range(9000))
    write("a.csv", rows + "9999,y\n" * old)
    write("b.csv", rows + "9999,y\n" * new)
    result = run("diff", "a.csv", "--right=b.csv", "--key=k", "--memory=1M")
    assert (result.status, "several records with k = 9999" in result.err) == (1, True)
