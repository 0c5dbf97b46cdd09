import io
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from commands import run

from mrpatterns import (
    Count,
    Distinct,
    Filter,
    Grep,
    Histogram,
    InvertedIndex,
    Join,
    Nest,
    Partition,
    Pattern,
    Pipeline,
    ReverseLinks,
    Sample,
    Sort,
    Stats,
    TopN,
    Unnest,
    UsageError,
    WordCount,
)
from mrpatterns.testing import check_pattern

SALES = str(Path(__file__).parents[2] / "patterns/data/sales.csv")
SHOPS = "store,region\nLeeds,north\nYork,north\nBath,south\n"


def chain(*stages):
    return type("Chain", (Pipeline,), {"stages": stages})


def sql(query):
    return duckdb.sql(query.replace("SALES", f"'{SALES}'")).fetchall()


BY_STORE = Stats.stage(group_by="store", value="price * qty", measures="sum,median")
WITH_SHOPS = Join.stage(right="shops.csv", on="store")
CASES = {
    "filters": (
        [
            Filter.stage(where="qty > 1"),
            Filter.stage(select="item, price * 2 as twice"),
            Filter.stage(where=lambda twice: twice > 10),
        ],
        "select item, price * 2 from SALES where qty > 1 and price > 5",
    ),
    "a count of counts": (
        [Count.stage(group_by="item"), Count.stage(group_by="count")],
        "select n, count(*) from (select count(*) n from SALES group by item) group by 1",
    ),
    "after stats": (
        [BY_STORE, TopN.stage(n=2, by="sum"), Filter.stage(select="store, sum - median")],
        """select store, sum(price * qty) - median(price * qty) from SALES
           group by 1 order by sum(price * qty) desc limit 2""",
    ),
    "dates as keys": (
        [Count.stage(group_by="day"), Filter.stage(where=lambda day: day.weekday() > 2)],
        "select day, count(*) from SALES where isodow(day) > 3 group by 1",
    ),
    "after a histogram": (
        [
            Histogram.stage(value="qty", width=5),
            Filter.stage(where="low >= 5", select="high,count"),
        ],
        "select qty // 5 * 5 + 5, count(*) from SALES where qty >= 5 group by 1",
    ),
    "after a join": (
        [
            WITH_SHOPS,
            Stats.stage(group_by="region", value="qty", measures="sum"),
            Filter.stage(select="region,sum"),
        ],
        "select region, sum(qty) from SALES join 'shops.csv' using (store) group by 1",
    ),
    "a join after a summary": (
        [
            Count.stage(group_by="store"),
            Join.stage(right="shops.csv", on="store", strategy="shuffle"),
        ],
        "select store, count(*), region from SALES join 'shops.csv' using (store) group by all",
    ),
    "after a nest": (
        [
            Nest.stage(child={"shop": "shops.csv"}, on="store"),
            Count.stage(group_by=lambda shop: shop[0]["region"]),
        ],
        "select region, count(*) from SALES join 'shops.csv' using (store) group by 1",
    ),
    "there and back": (
        [
            Count.stage(group_by="store"),
            Nest.stage(child={"sales": SALES}, on="store"),
            Unnest.stage(field="sales"),
            Filter.stage(select="item,count"),
        ],
        "select item, count(*) over (partition by store) from SALES",
    ),
    "after an index": (
        [
            InvertedIndex.stage(id="store", text="item"),
            Unnest.stage(field="postings"),
            Count.stage(group_by="id"),
        ],
        "select store, count(distinct item) from SALES group by 1",
    ),
    "after links": (
        [
            ReverseLinks.stage(source="store", target="item"),
            Filter.stage(where="count > 1", select="target"),
        ],
        "select item from SALES group by 1 having count(distinct store) > 1",
    ),
    "lines, then words": (
        [Grep.stage(pattern="Cash"), WordCount, Filter.stage(where="word = 'cash'")],
        "select 'cash', count(*) from SALES where payment = 'Cash'",
    ),
    "a sample, distinct and sorted": (
        [
            Filter.stage(select="store"),
            Sample.stage(fraction=1.0, seed=1),
            Distinct,
            Sort.stage(by="store"),
        ],
        "select distinct store from SALES",
    ),
    "a pipeline as a stage": (
        [chain(Filter.stage(where="qty > 1"), Count.stage(group_by="store")), Count],
        "select count(distinct store) from SALES where qty > 1",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_against_sql(write, name):
    write("shops.csv", SHOPS)
    stages, query = CASES[name]
    found = sorted(check_pattern(chain(*stages), SALES, rounds=2).rows())
    assert found == [pytest.approx(row) for row in sorted(sql(query))]


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("source", ["filtered", "header", "empty"])
def test_with_no_rows(write, name, source):
    write("shops.csv", SHOPS)
    path = {
        "filtered": SALES,
        "header": write("header.csv", Path(SALES).read_text().split()[0]),
        "empty": write("empty.csv", ""),
    }[source]
    # With no parents, the children of a nest are orphans, and so bad records.
    found = chain(*CASES[name][0]).collect(path, where="line = ''", skip_bad=True)
    assert found.rows() == ([(0,)] if name == "a pipeline as a stage" else [])


def test_map_only_stages_cost_no_step():
    job = chain(
        Filter.stage(where="qty > 1"),
        Count.stage(group_by="store"),
        Filter.stage(where="count > 1"),
        Stats.stage(value="count"),
    )
    lines = run(job, SALES, "--explain").lines
    kinds = [
        line.split()[0] for line in lines if line.startswith(("  step", "    shuffle", "sub-job"))
    ]
    first_shuffle = next(n for n, line in enumerate(lines) if "shuffle" in line)
    assert "keep where qty > 1" in "".join(lines[:first_shuffle])
    assert "keep where count > 1" in "".join(lines[first_shuffle:])
    assert "sub-job" not in kinds and not any("map only" in line for line in lines)
    assert (
        len(
            run(chain(Filter, Filter.stage(select="qty"), Filter), SALES, "--explain").out.split(
                "step"
            )
        )
        == 2
    )


def test_order_outlasts_later_filters():
    job = chain(Sort.stage(by="qty desc, item"), Filter.stage(select="item", where="qty < 12"))
    assert check_pattern(job, SALES, ordered=True).rows() == sql(
        "select item from SALES where qty < 12 order by qty desc, item"
    )


def test_records_pass_through_unchanged():
    job = chain(Filter.stage(where="n > 1"), Sort.stage(by="n"), TopN.stage(by="n"))
    assert run(job, stdin='id,n\n"007",1.10\nx,1\n').out == 'id,n\n"007",1.10\n'


def test_a_column_that_the_sample_never_reaches(write):
    rows = "".join(f'{{"n":{n}}}\n' for n in range(40_000)) + '{"n":-1,"tag":"late"}\n'

    class Counting(Filter):
        def where(self, n):
            self.increment_counter("mine", "rows")
            return n < 0

    job = chain(Counting, Count.stage(group_by="tag"))
    result = run(job, write("a.jsonl", rows))
    assert result.lines == ['{"tag":"late","count":1}']
    assert "mine, rows: 40001" in result.err


def test_the_first_stage_says_how_to_read_and_the_last_how_to_write():
    job = chain(
        Filter.stage(columns="a,b", delimiter="|"), Count.stage(group_by="b", output_format="jsonl")
    )
    assert run(job, stdin="x|y\nz|y\n").lines == ['{"b":"y","count":2}']


def test_partition_as_the_last_stage(write):
    assert (
        run(
            chain(Count.stage(group_by="store,item"), Partition.stage(by="store")),
            SALES,
            "-o",
            "out",
        ).status
        == 0
    )
    assert sorted(
        duckdb.sql("select store, sum(count) from 'out/*/*.csv' group by 1").fetchall()
    ) == sorted(sql("select store, count(*) from SALES group by 1"))


def test_after_a_stage_that_gives_no_frame():
    class Nothing(Pattern):
        def flow(self, records):
            return records.dicts().map_records(lambda record: ())

    assert chain(Nothing, TopN.stage(by="n")).collect(SALES).is_empty()
    assert chain(Nothing, Count).collect(SALES).item() == 0


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ([], "has no stages"),
        ([Filter, TopN.stage(by="qty", type={"qty": "text"})], "comes too late"),
        ([Count([])], "a stage is a pattern class"),
        ([Count.stage(groupby="store")], "Did you mean 'group_by'"),
        ([Count.stage(group_by="store"), TopN.stage(by="cuont")], "Did you mean 'count'"),
    ],
)
def test_mistakes(stages, message):
    with pytest.raises(UsageError, match=message):
        chain(*stages).collect(SALES)


def test_on_a_terminal_summaries_and_records_are_aligned():
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    def shown(*stages):
        job = chain(*stages)([]).sandbox(io.BytesIO(b"name,n\nx,1\n"), Terminal(), io.BytesIO())
        job.run_job()
        return job.stdout.getvalue().decode().splitlines()[0]

    assert shown(TopN.stage(by="n")) == "name  n"
    assert shown(Count.stage(group_by="name"), TopN.stage(by="count")) == "name  count"


def test_shell_pipes_need_no_format_flags():
    commands = [f"filter {SALES} --where 'qty > 1'", "count -g store", "topn -n 1 --by count"]
    script = " | ".join(f"{sys.executable} -m mrpatterns.{command}" for command in commands)
    store, count = sql(
        "select store, count(*) from SALES where qty > 1 group by 1 order by 2 desc"
    )[0]
    assert (
        subprocess.check_output(script, shell=True, text=True) == f"store,count\n{store},{count}\n"
    )


def test_each_join_reports_its_own_counts(write):
    job = chain(
        Join.stage(right=write("b.csv", "k\n1\n2\n"), on="k"),
        Join.stage(right=write("c.csv", "k\n1\n"), on="k"),
    )
    err = run(job, write("a.csv", "k\n1\n2\n3\n")).err
    assert "left: 2 matched, 1 unmatched" in err
    assert "left: 1 matched, 1 unmatched" in err


def test_a_bloom_join_sees_the_sample_that_it_joins(write):
    keys = write("keys.csv", "k\n" + "".join(f"{number}\n" for number in range(400)))
    job = chain(
        Count.stage(group_by="k"),
        Sample.stage(fraction=0.5, seed=1),
        Join.stage(right=keys, on="k", how="anti", strategy="bloom"),
    )
    assert [job.collect(keys).height for _ in range(3)] == [0, 0, 0]


def test_the_pipelines_types_add_to_the_first_stages(write):
    job = chain(Sort.stage(by="z", type={"z": "text"}))
    assert run(job, write("a.csv", "k,z\n1,9\n2,10\n"), "--type=k=text").lines[1] == "2,10"


@pytest.mark.parametrize("first", [Filter, Count.stage(group_by="v")])
def test_a_null_token_after_the_first_stage_is_refused(write, first):
    job = chain(first, Filter.stage(where="v is null", null="X"))
    assert "null comes too late" in run(job, write("a.csv", "k,v\n1,X\n2,b\n")).err
    assert len(run(job, "a.csv", "--null=X").lines) == 2


def test_a_seed_repeats_a_sample_of_rows_that_come_in_no_fixed_order():
    class Some(Pipeline):
        stages = [Distinct.stage(), Sample.stage(fraction=0.3, seed=1)]

    rows = [{"n": n % 500} for n in range(2000)]
    first, *others = (sorted(Some.collect(rows)["n"]) for _ in range(4))
    assert 100 < len(first) < 200
    assert others == [first] * 3
