from datetime import datetime
from decimal import Decimal

import duckdb
import polars as pl
import pytest
from commands import run, table

from mrpatterns import Bloom

EVENTS = "user,left\nada,1\nbob,2\n,3\n007,4\n7,5\nada,6\n"


@pytest.mark.parametrize("exact", [[], ["--exact"]])
@pytest.mark.parametrize(
    ("keys", "key", "expected"),
    [
        ("ada\n7\nada\n", "user", ["ada,1", "7,5", "ada,6"]),
        ("\ufeffada\r\n\r\n007", "user", ["ada,1", "007,4", "ada,6"]),
        ("ada\t6\n\t3\n", "user,left", ["ada,6"]),
        ("BOB\n", "upper(user)", ["bob,2"]),
        ("", "user", []),
    ],
)
def test_keeps_the_records_of_the_keys(write, keys, key, expected, exact):
    found = run("bloom", write("a.csv", EVENTS), "--key", key, "--keys", write("k", keys), *exact)
    assert found.lines == table("user,left", *expected)


def test_a_filter_of_a_table_serves_for_json_lines_and_frames(write):
    run("bloom_build", write("a.csv", "id\n7\n9\n"), "--key", "id", "--save", "f")
    path = write("b.jsonl", '{"id":7}\n{"id":8}\n{"id":"9"}\n{}\n')
    assert run("bloom", path, "--key", "id", "--filter", "f").lines == ['{"id":7}', '{"id":"9"}']
    assert run("bloom", "--filter", "f", stdin="6\n7\n").lines == ["7"]
    assert run("bloom", "--filter", "f").lines == []
    assert Bloom.collect(pl.DataFrame({"id": [8, 9]}), key="id", filter="f").rows() == [(9,)]


def test_the_keys_may_be_a_frame():
    frame = pl.DataFrame({"a": [1, 1, 2], "b": ["x", "y", "x"]})
    assert Bloom.collect(frame, key="a,b", keys=frame[1:2], exact=True).rows() == [(1, "y")]


@pytest.mark.parametrize("memory", ["64K", "1G"])
def test_exact_removes_the_false_positives(write, memory):
    members = [str(n) for n in range(0, 12000, 2)]
    numbers, keys = write("a", "\n".join(map(str, range(12000)))), write("k", "\n".join(members))
    command = ["bloom", numbers, "--keys", keys, "--error-rate", 0.3, "--memory", memory]
    assert set(run(*command).lines) > set(members)
    assert sorted(run(*command, "--exact").lines) == sorted(members)


def test_exact_is_duckdbs_semi_join(data, write):
    path = data / "tables/planes.csv"
    planes = duckdb.read_csv(path, all_varchar=True)
    models = [model for (model,) in planes.filter("seats::int > 300").select("model").fetchall()]
    keys = write("k", "\n".join(models))
    run("bloom_build", keys, "--save", "f", "--error-rate", 0.5)
    found = run("bloom", path, "--key", "model", "--filter", "f", "--keys", keys, "--exact")
    expected = duckdb.sql(
        "from planes semi join (from planes where seats::int > 300) using (model)"
    )
    assert sorted(found.lines[1:]) == sorted(map(",".join, expected.fetchall()))


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("", 2, "give --keys or --filter"),
        ("--filter k --exact", 2, "--exact needs --keys"),
        ("--filter k --keys k", 2, "only with --exact"),
        ("--keys k --error-rate 0", 2, "between 0 and 1"),
        ("--filter k", 1, "k is not a Bloom filter"),
        ("--filter absent", 2, "absent"),
        ("--keys absent", 2, "absent"),
    ],
)
def test_refusals(write, arguments, status, message):
    result = run("bloom", write("k", "a\n"), *arguments.split())
    assert result.status == status
    assert message in result.err


def test_keys_in_a_csv_file_are_cells(write):
    people = write("people.csv", 'id,name\n1,Ann\n2,"B, ob"\n3,Cy\n')
    names = write("names.csv", 'name\nAnn\n"B, ob"\n')
    expected = ["id,name", "1,Ann", '2,"B, ob"']
    assert run("bloom", people, "--key=name", "--keys", names, "--exact").lines == expected
    assert run("bloom_build", names, "--save=names.bloom", "--error-rate=1e-6").status == 0
    assert run("bloom", people, "--key=name", "--filter=names.bloom").lines == expected
    assert "--keys has 2 columns" in run("bloom", people, "--key=id", "--keys", people).err


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("values", "listed"),
    [
        ([datetime(2024, 3, 14, 9, 30), datetime(2024, 3, 15)], "2024-03-14 09:30:00\n"),
        ([Decimal("1.50"), Decimal("2.25")], "1.5\n"),
    ],
)
def test_a_list_of_keys_meets_parquets_times_and_decimals_by_value(write, values, listed, exact):
    found = Bloom.collect(
        pl.DataFrame({"k": values}), key="k", keys=write("k.txt", listed), exact=exact
    )
    assert found["k"].to_list() == values[:1]
