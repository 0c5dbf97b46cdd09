"""An answer never depends on how the input is split, or on how and when partials are combined."""

import json
import random
import statistics
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from commands import ALL_ON_THE_CLUSTER, REDUCERS, SPLIT_SIZE, run

import mrpatterns
from mrpatterns import Aggregator, Pattern, RecordAggregator, measures
from mrpatterns.testing import check_aggregator, check_pattern, collect_capriciously
from mrpatterns.toolkit import OfDistinct

ORDERED = {"ordered": True}
JOIN = {"right": "stores.csv", "on": "store"}
ALL_MEASURES = "count,missing,sum,min,max,mean,stddev,pvariance,median,p90,distinct"
SUMMARY = "count(distinct price), median(price), corr(price, qty), arg_max(id, qty), list(qty)"
WINDOWS = (
    "rank(), lag(price), sum(price), avg(price) over (rows between 2 preceding and 1 following)"
)
CASES = [
    ("filter", "sales.csv", {"where": "qty > 2", "select": "id, price * qty as total"}),
    ("topn", "sales.csv", {"n": 3, "by": "price", "group_by": "store", **ORDERED}),
    ("topn", "sales.csv", {"n": 2, "by": "qty", "keep_ties": True, "smallest": True, **ORDERED}),
    ("sample", "sales.csv", {"fraction": 0.5, "key": "price"}),
    ("sample", "sales.csv", {"n": 2, "key": "qty", "group_by": "store"}),
    ("distinct", "links.csv", {}),
    ("distinct", "sales.csv", {"key": "store,qty"}),
    ("bloom", "sales.csv", {"key": "id", "keys": "keys.txt", "error_rate": 0.3}),
    ("bloom", "sales.csv", {"key": "id", "keys": "keys.txt", "exact": True}),
    ("bloom_build", "sales.csv", {"key": "id", "save": "ids.bloom"}),
    ("grep", "sales.csv", {"pattern": "red|7$", "with_filename": True}),
    ("grep", "sales.csv", {"pattern": "red", "count": True}),
    ("count", "sales.csv", {}),
    ("count", "sales.csv", {"group_by": "store,qty", "top": 7, "min_count": 2, **ORDERED}),
    ("wordcount", "sales.csv", {}),
    ("wordcount", "sales.csv", {"text": "note", "ngram": 2}),
    ("urlcount", "access.log", {"group_by": "status"}),
    ("stats", "sales.csv", {"value": "price,qty", "group_by": "store", "measures": ALL_MEASURES}),
    ("stats", "sales.csv", {"value": "price", "measures": ALL_MEASURES}),
    ("histogram", "sales.csv", {"value": "price", "bins": 4, "group_by": "store"}),
    ("histogram", "sales.csv", {"value": "price", "width": 0.5}),
    ("inverted_index", "sales.csv", {"id": "qty", "text": "note", "positions": True}),
    ("inverted_index", "sales.csv", {"id": "id", "text": "note", "tfidf": True}),
    ("reverse_links", "links.csv", {}),
    ("join", "sales.csv", {**JOIN, "strategy": "shuffle", "how": "full"}),
    ("join", "sales.csv", {**JOIN, "strategy": "replicated", "how": "left"}),
    ("join", "sales.csv", {**JOIN, "strategy": "bloom"}),
    ("nest", "stores.csv", {"child": {"sales": "sales.csv"}, "on": "store", "skip_bad": True}),
    ("unnest", "orders.jsonl", {"field": "items"}),
    ("sort", "sales.csv", {"by": "note, price desc", **ORDERED}),
    ("summarize", "sales.csv", {"group_by": "store", "select": SUMMARY, "rollup": True}),
    ("summarize", "sales.csv", {"group_by": "qty", "order_by": "count desc", "top": 2, **ORDERED}),
    ("profile", "sales.csv", ORDERED),
    ("profile", "orders.jsonl", ORDERED),
    ("pivot", "sales.csv", {"group_by": "store", "on": "qty", "select": "avg(price)"}),
    ("unpivot", "sales.csv", {"keep": "id"}),
    ("cooccur", "sales.csv", {"key": "qty", "item": "store", "strategy": "stripes"}),
    ("cooccur", "sales.csv", {"window": 2, "text": "note"}),
    ("window", "sales.csv", {"group_by": "store", "order_by": "qty", "add": WINDOWS}),
    ("sessionize", "sales.csv", {"key": "store", "time": "id", "gap": 2}),
    ("diff", "sales.csv", {"right": "sales.csv", "right_where": "qty > 1", "key": "id"}),
    ("diff", "links.csv", {"right": "links.csv", "where": "target = 'b'"}),
    ("similar", "sales.csv", {"id": "id", "text": "note", "ngram": 2}),
    ("similar", "sales.csv", {"id": "id", "text": "note", "ngram": 2, "dedupe": True}),
    ("join", "sales.csv", {**JOIN, "right": "sales.csv", "asof": "price > qty"}),
    ("join", "sales.csv", {"right": "sales.csv", "range": "id between qty and price"}),
]


@pytest.fixture
def inputs(write):
    """Ties, missing values, a hot key, quoting, and integers that turn into decimals."""
    pick = random.Random(0).choice

    def lines(name, header, make):
        write(name, "".join(f"{line}\n" for line in [*header, *map(make, range(60))]))

    def sale(id):
        store = pick(["a", "a", "a", "b", "007", "7", ""])
        price = pick(["NA", 1, 2, 3, 10, *([2.5, 0.1] if id > 40 else [])])
        note = " ".join(pick(["red", "Red", "green", "blue"]) for _ in range(pick([0, 2, 4])))
        return f"{id},{store},{price},{pick(range(5))},{note}"

    def request(_):
        url = pick(["/", "/a", "/a?b", "/c"])
        return f'::1 - - [01/Jan/2024:00:00:00 +0000] "GET {url} HTTP/1.1" {pick([200, 404])} 5'

    lines("sales.csv", ["id,store,price,qty,note"], sale)
    lines("links.csv", ["source,target"], lambda n: pick(["a,b", "a,b", f"{n % 7},c", '"a",b']))
    lines("access.log", [], request)
    lines("keys.txt", [], lambda n: 3 * n)
    lines("orders.jsonl", [], lambda n: json.dumps({"id": n, "items": [{"id": 1}] * (n % 3)}))
    write("stores.csv", "store,city\na,Oslo\na,Bern\n7,Rome\nz,Kyiv\n,Lima\n")


def test_every_pattern_is_checked():
    assert {name for name, *_ in CASES} | {"partition"} == set(mrpatterns.CATALOG)


@pytest.mark.parametrize(("name", "input", "settings"), CASES, ids=[case[0] for case in CASES])
@pytest.mark.slow
def test_patterns(inputs, name, input, settings):
    pattern = getattr(mrpatterns, mrpatterns.CATALOG[name][0])
    assert check_pattern(pattern, input, rounds=3, **settings).height > 0


def test_partition_fills_the_same_folders(inputs):
    def folders(root):
        return Counter(
            (path.parent.name, line)
            for path in Path(root).glob("*/part-*")
            for line in path.read_text().splitlines()[1:]
        )

    cluster = ["-r", "local", SPLIT_SIZE(600), REDUCERS(2), ALL_ON_THE_CLUSTER]
    assert run("partition", "sales.csv", "--by", "store", "-o", "one").status == 0
    assert run("partition", "sales.csv", "--by", "store", "-o", "many", *cluster).status == 0
    assert folders("one") == folders("many")
    assert folders("many").total() == 60


@pytest.mark.parametrize("seed", range(3))
def test_what_is_drawn_at_random_keeps_its_size_and_repeats_no_record(inputs, seed):
    def ids(pattern, **settings):
        return sorted(collect_capriciously(pattern, "sales.csv", chance=seed, **settings)["id"])

    stratified = ids(mrpatterns.Sample, n=4, group_by="id % 3")
    assert Counter(id % 3 for id in set(stratified)) == {0: 4, 1: 4, 2: 4}
    assert len(set(ids(mrpatterns.Sample, n=9, weight="qty"))) == 9
    assert ids(mrpatterns.Sample, fraction=1) == list(range(60))
    assert ids(mrpatterns.Sort, random=True) == list(range(60))


class Range(Aggregator):
    def prepare(self, values):
        return {"low": values.min(), "high": values.max()}

    def merge(self, states):
        return {"low": states.low.min(), "high": states.high.max()}

    def present(self, state):
        return state.high - state.low


class Mode(RecordAggregator):
    def start(self, value):
        return Counter([value])

    def plus(self, first, second):
        return first + second

    def finish(self, counts):
        return min(counts, key=lambda value: (-counts[value], value))


REFERENCES = [
    (measures.Count(), len),
    (measures.Missing(), lambda values: 2),
    (measures.Sum(), sum),
    (measures.Min(), min),
    (measures.Max(), max),
    (measures.Mean(), statistics.mean),
    (measures.Variance(), statistics.variance),
    (measures.Variance(sample=False, root=True), statistics.pstdev),
    (measures.Percentile(50), statistics.median),
    # A sketch is exact for as long as it holds every value.
    (measures.ApproximatePercentile(50), statistics.median_low),
    (measures.ApproximateDistinct(), lambda values: len(set(values))),
    (Range(), lambda values: max(values) - min(values)),
    (Mode(), statistics.mode),
]


@pytest.mark.parametrize(
    ("aggregator", "reference"), REFERENCES, ids=[a.name for a, _ in REFERENCES]
)
@pytest.mark.parametrize(
    "values", [[3, -1, 4, 1, 5, 9, 2, 6, 5], [1e6 + n % 7 / 10 for n in range(15)]]
)
def test_aggregators(aggregator, reference, values):
    found = check_aggregator(aggregator, [None, *values, None], rounds=10)
    assert found == pytest.approx(reference(values), rel=1e-12)


OF_PAIRS = {
    measures.Covariance: (measures.Covariance(), statistics.covariance),
    measures.ArgBest: (measures.ArgBest(), lambda xs, ys: min(zip(ys, xs, strict=True))[1]),
    measures.Listed: (measures.Listed((True,)), lambda xs, ys: xs[::-1]),
}


@pytest.mark.parametrize(("aggregator", "reference"), OF_PAIRS.values())
def test_aggregators_of_pairs(aggregator, reference):
    xs, ys = [3.0, -1.0, 4.0, 1.0, 5.0], [1.0, 2.0, 4.0, 8.0, 9.0]
    pairs = [{"x": x, "y": y} for x, y in zip(xs, ys, strict=True)]
    assert check_aggregator(aggregator, [None, *pairs]) == pytest.approx(reference(xs, ys))


def test_every_aggregator_is_checked():
    ours = {c for c in vars(measures).values() if isinstance(c, type) and issubclass(c, Aggregator)}
    assert ours - {type(aggregator) for aggregator, _ in REFERENCES} == {
        Aggregator,
        OfDistinct,
        *OF_PAIRS,
    }


class MeanOfMeans(Aggregator):
    def prepare(self, values):
        return {"mean": values.mean()}

    def merge(self, states):
        return self.prepare(states.mean)

    def present(self, state):
        return state.mean


class First(RecordAggregator):
    def plus(self, first, second):
        return first


@pytest.mark.parametrize("aggregator", [MeanOfMeans(), First()])
@pytest.mark.parametrize("scale", [1, 1e-15])
def test_a_lawless_aggregator_is_caught(aggregator, scale):
    with pytest.raises(AssertionError, match="in one batch"):
        check_aggregator(aggregator, [scale * n for n in (1, 2, 4, 8, 16)])


class FirstOfEachBatch(Pattern):
    def flow(self, records):
        return records.read("id").map(lambda batch: batch.head(1))


class CountInTheCombiner(Pattern):
    def flow(self, records):
        return records.read("store").step(
            "store", combine=lambda rows: rows.group_by("store").agg(pl.len())
        )


class FirstToArrive(Pattern):
    def flow(self, records):
        return records.read("store", "id").step(
            "store", reduce=lambda rows: rows.unique("store", keep="first")
        )


@pytest.mark.parametrize("pattern", [FirstOfEachBatch, CountInTheCombiner, FirstToArrive])
def test_a_lawless_pattern_is_caught(inputs, pattern):
    with pytest.raises(AssertionError, match="but found"):
        check_pattern(pattern, "sales.csv")
