import csv
import datetime
import gzip
import io
import json
import random
from collections import Counter

import duckdb
import polars as pl
import pytest
from commands import ALL_ON_THE_CLUSTER, REDUCERS, SPLIT_SIZE, run

from mrpatterns import Join, Pattern
from mrpatterns.core.flow import matching
from mrpatterns.core.job import plan
from mrpatterns.testing import check_pattern

SERVED = {
    "shuffle": ["inner", "left", "right", "full", "semi", "anti", "cross"],
    "replicated": ["inner", "left", "semi", "anti", "cross"],
    "bloom": ["inner", "left", "right", "semi", "anti"],
}
JOINS = [(how, strategy) for strategy, hows in SERVED.items() for how in hows]
ORDERS = "id,user,total\n1,ann,1.10\n2,bob,007\n3,,5\n4,ann,2\n"
USERS = 'user,id,city\nann,a,"York, UK"\ncat,c,Bath\n,n,Hull\n'


def table(payload, keys, pad=0):
    rows = [f"{a},{b},{payload}{number}{'.' * pad}\n" for number, (a, b) in enumerate(keys)]
    return f"a,b,{payload}\n" + "".join(rows)


def random_keys(chance):
    values = ["", "7", "007", "é", *map(str, range(chance.choice([1, 30])))]
    weights = [chance.choice([1, 1, 1, 30]) for _ in values]
    count = chance.choice([0, 1, 12, 40, 40])
    return [
        (a, chance.choice(["p", "p", "q", ""])) for a in chance.choices(values, weights, k=count)
    ]


def reference(how, on):
    """DuckDB's rows for left.csv and right.csv, and the line of counts that goes with them."""
    database = duckdb.connect(config={"threads": 1})
    for name, side in ("l", "left"), ("r", "right"):
        database.sql(f"create table {name} as from read_csv('{side}.csv', header=1, all_varchar=1)")
    using = f"using ({', '.join(on)})" if on else ""
    rows = Counter(database.sql(f"from l {how} join r {using}").fetchall())

    def counts(own, other):
        missing = " or ".join([f"{own}.{key} is null" for key in on] or ["false"])
        same = " and ".join([f"l.{key} = r.{key}" for key in on] or ["true"])
        kind = f"if({missing}, 'missing', exists(from {other} where {same})::text)"
        return Counter(
            dict(database.sql(f"select {kind}, count(*) from {own} group by 1").fetchall())
        )

    left, right = counts("l", "r"), counts("r", "l")
    report = (
        f"left: {left['true']} matched, {left['false']} unmatched, {left['missing']} missing key; "
        + "right: "
        + (f"{right['false']} unmatched, " if how in ("right", "full") else "")
        + f"{right['missing']} missing key"
    )
    return rows, report


def check_against_duckdb(how, on, *options):
    keys = ["--on", ",".join(on)] if on else []
    result = run("join", "left.csv", "--right", "right.csv", "--how", how, *keys, *options)
    rows, report = reference(how, on)
    found = list(csv.reader(io.StringIO(result.out)))[1:]
    assert Counter(tuple(cell or None for cell in row) for row in found) == rows
    assert report in result.err


@pytest.mark.parametrize(("how", "strategy"), JOINS)
def test_random_tables_join_as_in_duckdb(write, how, strategy):
    for seed in range(4):
        chance = random.Random(f"{how} {strategy} {seed}")
        write("left.csv", table("x", random_keys(chance)))
        write("right.csv", table("y", random_keys(chance)))
        on = [] if how == "cross" else chance.choice([["a"], ["a", "b"]])
        check_against_duckdb(how, on, "--strategy", strategy)


@pytest.mark.parametrize("how", SERVED["shuffle"][:-1])
@pytest.mark.parametrize(
    ("on_left", "on_right"), [(150, 2), (2, 150), (70, 70), (150, 0), (0, 150)]
)
@pytest.mark.slow
def test_a_key_with_more_rows_than_memory(write, how, on_left, on_right):
    cold = [("", "p")] * 50 + [(str(number), "p") for number in range(9)]
    write("left.csv", table("x", [("hot", "p")] * on_left + cold[:-3], pad=400))
    write("right.csv", table("y", [("hot", "p")] * on_right + cold[:50] + cold[53:], pad=400))
    check_against_duckdb(how, ["a"], "--strategy=shuffle", "--memory=64K")


@pytest.mark.parametrize(
    ("how", "strategy"),
    [*((how, "shuffle") for how in SERVED["shuffle"]), ("left", "bloom"), ("left", "replicated")],
)
@pytest.mark.slow
def test_hot_keys_on_several_reducers(write, how, strategy):
    both = [("both", "p")] * 12 + [("", "p")] * 15
    write("left.csv", table("x", [*both, *[("l", "p"), ("only l", "p")] * 20, ("r", "p"), (1, 1)]))
    write("right.csv", table("y", [*both, *[("r", "p"), ("only r", "p")] * 20, ("l", "p"), (2, 2)]))
    on = [] if how == "cross" else ["a"]
    settings = {"right": "right.csv", "on": on, "how": how, "strategy": strategy}
    found = check_pattern(Join, "left.csv", rounds=2, seed=len(how), **settings)
    assert Counter(found.rows()) == reference(how, on)[0]


@pytest.mark.parametrize(("on_left", "on_right"), [(4000, 2), (100, 90)])
@pytest.mark.slow
def test_a_hot_key_is_shared_among_the_reducers(write, tmp_path, on_left, on_right):
    cold = [(number, "p") for number in range(900)]
    write("left.csv", table("x", [("hot", "p")] * on_left + cold[9:]))
    write("right.csv", table("y", [("hot", "p")] * on_right + cold[:-9]))
    cluster = ["-r", "local", REDUCERS(3), SPLIT_SIZE(40_000), ALL_ON_THE_CLUSTER, "-o", "out"]
    result = run("join", "left.csv", "--right", "right.csv", "--on=a", "--how=full", *cluster)
    rows, report = reference("full", ["a"])
    parts = [pl.read_csv(path, infer_schema=False) for path in tmp_path.glob("out/part-*")]
    assert Counter(pl.concat(parts).rows()) == rows
    assert max(map(len, parts)) < rows.total() / 2
    assert report in result.err


def test_cells_keep_their_text_and_a_clashing_name_gets_a_suffix(write):
    sides = write("orders.csv", ORDERS), "--right", write("users.csv", USERS)
    header, *rows = run("join", *sides, "--on", "user", "--how", "full").lines
    assert header == "id,user,total,id_right,city"
    assert sorted(rows) == [
        ",,,n,Hull",
        ",cat,,c,Bath",
        '1,ann,1.10,a,"York, UK"',
        "2,bob,007,,",
        "3,,5,,",
        '4,ann,2,a,"York, UK"',
    ]


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("", "k,y\n1,p\n", "k,y\n1,p\n"),
        ("k,x\n1,a\n", "", "k,x\n1,a\n"),
        ("", "", ""),
        ("k\n1\n", 'k\n1\n""\n', 'k\n1\n""\n'),
    ],
)
def test_a_side_with_no_columns_to_add(write, left, right, expected):
    sides = write("left.csv", left), "--right", write("right.csv", right)
    assert run("join", *sides, "--on=k", "--how=full").out == expected


def test_an_unmatched_key_need_not_fit_the_left_sides_type(write):
    right = write("right.csv", "k,y\n1,p\n007,q\nx1,r\n")
    found = Join.collect(pl.DataFrame({"k": [1, 2]}), right=right, on="k", how="right")
    assert found.sort("y").rows() == [("1", "p"), ("007", "q"), ("x1", "r")]


def test_a_file_joins_itself(write):
    staff = write("staff.csv", "id,name,boss\n1,ann,\n2,bob,1\n3,cat,2\n")
    assert run("join", staff, "--right", staff, "--left-on=boss", "--right-on=id").lines == [
        "id,name,boss,id_right,name_right,boss_right",
        "2,bob,1,1,ann,",
        "3,cat,2,2,bob,1",
    ]


def save(frame, name):
    writers = {"csv": frame.write_csv, "jsonl": frame.write_ndjson, "parquet": frame.write_parquet}
    writers["tsv"] = lambda path: frame.write_csv(path, separator="\t")
    writers[name.rpartition(".")[2]](name)
    return name


FORMATS = ["csv", "tsv", "jsonl", "parquet"]


@pytest.mark.parametrize("right", FORMATS)
@pytest.mark.parametrize("left", FORMATS)
@pytest.mark.usefixtures("write")
def test_the_sides_may_differ_in_format(left, right):
    orders = save(pl.DataFrame({"k": [1, 2, None], "x": ["a,b", "c", "d"]}), f"left.{left}")
    users = save(pl.DataFrame({"y": [1.5, 2.5], "k": [1, 3], "z": ["e", None]}), f"right.{right}")
    result = run("join", orders, "--right", users, "--on=k", "--how=full", "--output-format=jsonl")
    found = [tuple(map(json.loads(line).get, "kxyz")) for line in result.lines]
    assert Counter(found) == Counter(
        [(1, "a,b", 1.5, "e"), (2, "c", None, None), (None, "d", None, None), (3, None, 2.5, None)]
    )


@pytest.mark.parametrize("how", ["left", "right"])
@pytest.mark.usefixtures("write")
def test_a_log_on_either_side(write, how):
    log = write("a.log", 'h1 - - [02/Mar/2026:10:00:00 +0000] "GET /a HTTP/1.1" 404 5\n')
    codes = write("codes.csv", "status,meaning\n404,lost\n200,fine\n")
    left, right = (codes, log) if how == "left" else (log, codes)
    found = Join.collect(left, right=right, on="status", how=how).sort("status")
    assert found["status", "meaning", "path"].rows() == [(200, "fine", None), (404, "lost", "/a")]


def test_weather_finds_its_airports(data):
    weather, airports = data / "tables/weather.csv", data / "tables/airports.csv"
    found = Join.collect(weather, right=airports, left_on="origin", right_on="faa")
    query = f"select name, hour from '{weather}' join '{airports}' on origin = faa"
    assert Counter(found["name", "hour"].rows()) == Counter(duckdb.sql(query).fetchall())


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ([], "replicated (the right side fits"),
        (["--how=full"], "shuffle (only a reducer"),
        (["--memory=64K"], "shuffle (the right side may not fit"),
    ],
)
def test_explain_says_why_a_strategy_was_chosen(write, options, reason):
    sides = write("orders.csv", ORDERS), "--right", write("users.csv", USERS + "x,y,z\n" * 999)
    assert f"strategy: {reason}" in run("join", *sides, "--on=user", "--explain", *options).out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["orders.csv", "--on=user"], "--right takes one path"),
        ([], "name the key"),
        (["--on=usr"], "user"),
        (["--on=user", "--how=cross"], "no key"),
        (["--left-on=user,id", "--right-on=user"], "same number"),
        (["--on=user", "--how=full", "--strategy=replicated"], "cannot do a full join"),
        (["--on=user", "--how=full", "--strategy=bloom"], "cannot do a full join"),
    ],
)
def test_refusals(write, options, message):
    write("orders.csv", ORDERS)
    left = [] if "orders.csv" in options else ["orders.csv"]
    result = run("join", *left, "--right", write("users.csv", USERS), *options)
    assert (result.status, result.raw) == (2, b"")
    assert message in result.err


@pytest.mark.parametrize(
    "keys",
    [
        [datetime.date(2026, 1, day) for day in (1, 2, 3)],
        [datetime.datetime(2026, 1, 1, hour, tzinfo=datetime.UTC) for hour in (1, 2, 3)],
        [datetime.timedelta(days) for days in (1, 2, 3)],
        [b"a", b"b", b"\xff"],
        [None, True, False],
        [[1], [2], [3]],
    ],
)
def test_an_unmatched_parquet_key_keeps_its_value(keys):
    left, right = pl.DataFrame({"k": keys[:2], "x": [1, 2]}), pl.DataFrame({"k": keys[1:]})
    found = Join.collect(left, right=right.with_columns(y=pl.Series([2, 3])), on="k", how="full")
    rows = [(keys[0], 1, None), (keys[1], 2, 2), (keys[2], None, 3)]
    assert found.sort("x", nulls_last=True).rows() == rows
    assert Join.collect(left, right=right, on="k", how="right").sort("x")["k"][0] is not None


def test_parquet_dates_meet_text(write):
    left = pl.DataFrame({"k": [datetime.date(2026, 1, 1)]})
    right = write("right.csv", "k,y\n2026-01-01,p\nnever,q\n")
    found = Join.collect(left, right=right, on="k", how="right")
    assert found.sort("y").rows() == [("2026-01-01", "p"), ("never", "q")]


def test_a_pair_of_empty_cells_is_still_a_record(write):
    sides = write("left.csv", "k,x\n1,a\n"), "--right", write("right.jsonl", '{"k":1}\n{}\n')
    assert sorted(run("join", *sides, "--on=k", "--how=right").lines[1:]) == ['"",', "1,a"]
    assert Join.collect("left.csv", right="right.jsonl", on="k", how="right").height == 2


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ([("hot", "")] * 60, [("hot", "." * 900), *((str(n), "") for n in range(99))]),
        ([("hot", "." * 900), *((str(n), "") for n in range(99))], [("hot", "")] * 60),
    ],
)
def test_a_long_record_in_many_pairs_comes_in_small_frames(write, monkeypatch, left, right):
    monkeypatch.setattr(matching, "FRAME_BYTES", 5000)
    write("left.csv", table("x", left))
    write("right.csv", table("y", right))
    sizes = []

    class Measured(Join):
        def flow(self, records):
            def measure(frame):
                sizes.append(frame.to_series().str.len_bytes().sum())
                return frame

            return super().flow(records).map(measure)

    assert len(run(Measured, "left.csv", "--right", "right.csv", "--on=a").lines) == 61
    assert max(sizes) < 7000
    check_against_duckdb("left", ["a"])


def test_a_compressed_side_that_proves_too_large_is_shuffled(write, monkeypatch):
    monkeypatch.setattr(plan, "ALWAYS_FITS", 0)
    right = gzip.compress(("k,y\n1,p\n" + f"2,{'.' * 2000}\n" * 200).encode())
    sides = write("left.csv", "k\n1\n"), "--right", write("right.csv.gz", right)
    result = run("join", *sides, "--on=k", "--memory=256K")
    assert result.lines == ["k,y", "1,p"]
    assert "both are shuffled" in result.err
    result = run("join", *sides, "--on=k", "--memory=256K", "--strategy=replicated")
    assert result.status == 2
    assert "will not fit" in result.err


def test_a_flows_renamed_column_gets_a_free_name_and_keeps_its_type(write):
    class Twice(Pattern):
        def flow(self, records):
            rows = records.read("k", "z")
            return rows.join(rows, "k").join(rows, "k")

    found = Twice.collect(write("a.csv", "k,z\n1,5\n"))
    assert found.columns == ["k", "z", "z_right", "z_right_right"]
    assert found["z_right"].item() == 5
