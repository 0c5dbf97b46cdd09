"""Ordered scans, against DuckDB's window functions."""

import random
from itertools import pairwise

import duckdb
import polars as pl
import pytest
from commands import run

from mrpatterns import Order, Pattern, UsageError, key_sum, previous, running_max, running_sum
from mrpatterns.testing import check_pattern

TIME = pl.col("t")


def visits(count, users=("hot",) * 8 + ("a", "b", None)):
    chance = random.Random(count)
    times = chance.sample(range(40 * count), count)
    rows = [(chance.choice(users), t, chance.choice([1, 5, -3, None])) for t in times]
    return pl.DataFrame(rows, {"u": pl.String, "t": pl.Int64, "v": pl.Int64}, orient="row")


class Sessions(Pattern):
    def flow(self, records):
        return (
            records.read("u", t="t", v="v")
            .scan(
                "u",
                "t",
                before=previous("t"),
                session=running_sum((TIME - pl.col("before") > 60).fill_null(True)),
                sessions=key_sum(pl.col("before").is_null() | (TIME - pl.col("before") > 60)),
                halves=running_sum(pl.col("v") / 2),
                best=running_max("v"),
                n=key_sum(1),
            )
            .sort("t")
        )


WINDOWS = """
    select u, t, v, before, sum(new) over w, sum(new) over whole, sum(coalesce(v, 0) / 2) over w,
        max(v) over w, count(*) over whole
    from (select *, lag(t) over (partition by u order by t) as before,
        coalesce(t - before > 60, true)::int as new from rows)
    window w as (partition by u order by t), whole as (partition by u) order by t
"""


@pytest.mark.parametrize("memory", ["64K", "1G"])
@pytest.mark.parametrize("count", [0, 1, 12_000])
def test_a_key_may_outgrow_memory(count, memory):
    rows = visits(count)
    assert Sessions.collect(rows, memory=memory).rows() == duckdb.sql(WINDOWS).fetchall()


def test_any_cluster_gives_the_same():
    rows = visits(300)
    assert check_pattern(Sessions, rows, ordered=True).rows() == duckdb.sql(WINDOWS).fetchall()


def test_ties_come_in_the_same_order_everywhere():
    class Numbered(Pattern):
        def flow(self, records):
            return records.read(t="t", v="v").scan((), "v", n=running_sum(1))

    found = check_pattern(Numbered, visits(300)).sort("n")
    assert found["v"].to_list() == found["v"].sort(nulls_last=True).to_list()


def test_an_expression_may_not_look_at_other_rows():
    class Careless(Pattern):
        def flow(self, records):
            return records.read("u", t="t").scan("u", "t", pause=TIME.diff())

    with pytest.raises(UsageError, match="pause looks at other rows"):
        Careless.collect(visits(5))


@pytest.mark.parametrize("order", ["t", ["t"], Order("t", descending=True)])
def test_reduce_records_in_order(order):
    class Longest(Pattern):
        def pause(self, user, rows):
            rows = list(rows)
            assert list(rows[0]) == ["u", "t"]
            yield {"u": user, "pause": max(b["t"] - a["t"] for a, b in pairwise(rows))}

        def flow(self, records):
            return records.read("u", t="t").reduce_records("u", self.pause, order=order)

    rows, way = visits(6000), "desc" if isinstance(order, Order) else ""
    pauses = f"select u, t - lag(t) over (partition by u order by t {way}) p from rows"
    expected = duckdb.sql(f"select u, max(p) from ({pauses}) group by u").fetchall()
    assert rows.height and set(Longest.collect(rows, memory="64K").rows()) == set(expected)


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_a_step_that_two_branches_share_runs_once(write, runner):
    class Twice(Pattern):
        def reduce(self, rows):
            self.increment_counter("rows", "reduced", rows.height)
            return rows

        def flow(self, records):
            shared = records.read(n="n").step("n", reduce=self.reduce)
            return (shared + shared.select(n=-pl.col("n"))).sort("n")

    found = run(Twice, write("a.csv", "n\n1\n2\n"), "-r", runner)
    assert (found.lines, found.err) == (["n", "-2", "-1", "1", "2"], "rows, reduced: 2\n")


def test_a_flows_join_renames_columns_as_the_pattern_does(write):
    class Both(Pattern):
        def flow(self, records):
            return records.read("k", v="v").join(records.read("k", V="v"), "k")

    left, right = write("a.csv", "k,v\n1,5\n"), write("b.csv", "k,V\n1,5\n")
    assert run(Both, left).lines == run("join", left, "--right", right, "--on=k").lines
