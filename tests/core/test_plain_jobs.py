"""Where a codebase of plain mrjob jobs meets the patterns. mrjob itself is the reference."""

import importlib
import io
import json
import sys
from functools import cached_property

import pytest
from commands import SPLIT_SIZE, python, records, run

from mrpatterns import Count, Filter, Pattern, Pipeline, Stage, TopN, UsageError, WordCount
from mrpatterns.core.job.mrjob_base import MRJob, import_mrjob
from mrpatterns.testing import check_pattern

protocols, compat = import_mrjob("mrjob.protocol"), import_mrjob("mrjob.compat")


def pipeline(*stages):
    return type("Job", (Pipeline,), {"stages": stages})


def example(module):
    found = vars(importlib.import_module(f"mrjob.examples.{module}")).values()
    return [c for c in found if isinstance(c, type) and issubclass(c, MRJob) and c is not MRJob][-1]


@pytest.mark.parametrize(
    ("module", "runner"),
    [
        *((m, "inline") for m in ("mr_word_freq_count", "mr_wc", "mr_next_word_stats")),
        *((m, "inline") for m in ("mr_count_lines_right", "mr_words_containing_u_freq_count")),
        ("mr_most_used_word", "inline"),
        ("mr_most_used_word", "local"),
    ],
)
@pytest.mark.slow
def test_mrjobs_own_examples(data, write, module, runner):
    text = (data / "text/pride-and-prejudice.txt").read_text()[:30_000]
    paths, job = [write("a.txt", text), write("b.txt", text[:999])], example(module)
    theirs = python(
        sys.modules[job.__module__].__file__, *paths, "-r", "local" if "_u_" in module else "inline"
    )
    ours = run(pipeline(job), *paths, "-r", runner, SPLIT_SIZE(9000))
    assert sorted(ours.lines) == sorted(theirs.lines) != []


class Priced(MRJob):
    INPUT_PROTOCOL = protocols.JSONValueProtocol

    def __init__(self, args):
        super().__init__(args)
        self.totals = {}

    def configure_args(self):
        super().configure_args()
        self.add_file_arg("--prices")
        self.add_passthru_arg("--factor", type=int, default=1)

    def mapper_init(self):
        with open(self.options.prices) as file:
            self.prices = json.load(file)

    def mapper(self, _, sale):
        self.increment_counter("sales", "seen")
        cost = self.options.factor * sale["qty"] * self.prices[sale["item"]]
        self.totals[sale["item"]] = self.totals.get(sale["item"], 0) + cost

    def mapper_final(self):
        yield from self.totals.items()

    def reducer(self, item, costs):
        yield item, {"total": sum(costs)}


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_a_plain_job_between_two_patterns(write, runner):
    write("a.csv", "item,qty\n" + "tea,1\nthé,2\nmug,0\n" * 100)
    prices = write("lists/p.json", '{"tea": 3, "thé": 5}')
    job = pipeline(
        Filter.stage(where="qty > 0"),
        Stage(Priced, {"prices": prices, "factor": 2}),
        Filter.stage(select="key, value.total as total"),
        TopN.stage(by="total"),
    )
    result = run(job, "a.csv", "-r", runner, SPLIT_SIZE(500), "--output-format=mrjob")
    assert result.lines == ['"th\\u00e9"\t2000', '"tea"\t600']
    assert "sales, seen: 200" in result.err


class ByFile(MRJob):
    def mapper(self, _, line):
        yield (compat.jobconf_from_env("map.input.file"), len(line)), 1

    def combiner(self, key, counts):
        yield key, sum(counts)

    reducer = combiner


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_the_input_file_is_the_records_own(write, runner):
    paths = [write("a.txt", "x\ny\n"), write("b.txt", "z\n")]
    assert sorted(run(pipeline(ByFile), *paths, "-r", runner).lines) == [
        '["a.txt", 1]\t2',
        '["b.txt", 1]\t1',
    ]
    hook = {"f": lambda line: compat.jobconf_from_env("mapreduce.map.input.file")}
    assert Count.collect(paths, group_by=hook, runner=runner).rows() == [("a.txt", 2), ("b.txt", 1)]


def test_a_plain_jobs_output_is_recognised(write):
    paths = [write("one", '"tea"\t2\n'), write("two", '"tea"\t1\n"say \\"hi\\" \\u00e9"\t1\n')]
    found = records("summarize", *paths, "-g", "key", "--select=sum(value) as n")
    assert found == [{"key": 'say "hi" é', "n": 1}, {"key": "tea", "n": 3}]
    assert records("filter", "--select=value.n as n", stdin='null\t{"n": 4}\n') == [{"n": 4}]
    assert (
        "line 2: the key or the value" in run("count", "--format=mrjob", stdin="1\t2\nx\t3\n").err
    )


def test_a_table_in_quotes_is_still_a_table():
    assert records("filter", stdin='"word"\t"n"\n"tea"\t2\n') == [{"word": "tea", "n": 2}]


@pytest.mark.parametrize("pattern", [Filter, WordCount])
def test_parse_output_gives_what_collect_does(write, pattern):
    path = write("a.csv", "code\n12E3\n744\n1.10\n" if pattern is Filter else "744\n")
    job = pattern([path])
    job.sandbox(stderr=io.BytesIO())
    with job.make_runner() as runner:
        runner.run()
        found = [record for _, record in job.parse_output(runner.cat_output())]
    assert found == pattern.collect(path).to_dicts()


def test_state_that_only_one_task_has_is_caught(write):
    class FirstSeen(Filter):
        @cached_property
        def seen(self):
            return set()

        def where(self, id):
            return id not in self.seen and not self.seen.add(id)

    with pytest.raises(AssertionError, match="but found"):
        check_pattern(FirstSeen, write("a.csv", "id,n\n" + "1,2\n" * 50))


def test_a_mistyped_key_is_a_usage_error():
    class Job(Pattern):
        def flow(self, records):
            return records.read("store").reduce_records("stor", lambda key, rows: [])

    with pytest.raises(UsageError, match="stor"):
        Job.collect([{"store": "a"}])


class Listed(Filter):
    def configure_args(self):
        super().configure_args()
        self.add_file_arg("--names")
        self.add_passthru_arg("--flip", action="store_true")

    def where(self, name):
        with open(self.options.names) as file:
            return (name in file.read().split()) != self.options.flip


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_mrjobs_options_are_keywords(write, runner):
    rows, names = [{"name": "ann"}, {"name": "bo"}], write("lists/names", "bo")
    assert Listed.collect(rows, names=names, runner=runner).item() == "bo"
    assert (
        pipeline(Listed.stage(names=names, flip=True)).collect(rows, runner=runner).item() == "ann"
    )


def test_a_part_with_a_single_pair_of_texts_is_no_header(write):
    write("out/part-00000", '"York"\t"north"\n')
    assert run("count", "out", "--output-format=csv").lines == ["count", "1"]
