"""The MapReduce design patterns, as mrjob job classes."""

from __future__ import annotations

import importlib

TYPE_CHECKING = False  # `typing` itself is slow to import, and the bare command needs none of it

# name: (class, family, what it does). Each is the module mrpatterns.NAME.
CATALOG = {
    "filter": (
        "Filter",
        "filtering",
        "keep the records that pass a test, or some of their columns",
    ),
    "topn": ("TopN", "filtering", "the best n records, overall or in each group"),
    "sample": ("Sample", "filtering", "a random fraction of the records, or exactly n"),
    "distinct": ("Distinct", "filtering", "one copy of each record, or one record for each key"),
    "bloom": ("Bloom", "filtering", "keep the records whose key is in a large set"),
    "bloom_build": ("BloomBuild", "filtering", "build a Bloom filter and save it"),
    "grep": ("Grep", "summarization", "the lines that match a regular expression"),
    "count": ("Count", "summarization", "how many records there are for each key"),
    "wordcount": ("WordCount", "summarization", "how often each word occurs"),
    "urlcount": ("UrlCount", "summarization", "how often each URL was requested"),
    "stats": ("Stats", "summarization", "sum, mean, spread and percentiles, by group"),
    "histogram": ("Histogram", "summarization", "how many values fall in each bin"),
    "inverted_index": ("InvertedIndex", "summarization", "the documents that each word is in"),
    "reverse_links": ("ReverseLinks", "summarization", "the pages that link to each page"),
    "join": ("Join", "structural", "pair the records of two inputs by key"),
    "nest": ("Nest", "structural", "put child records inside their parents, as documents"),
    "unnest": ("Unnest", "structural", "a record for each element of a list field"),
    "sort": ("Sort", "structural", "put all the records in order, or shuffle them"),
    "partition": ("Partition", "structural", "a folder of records for each key"),
}

_MODULES = {
    **{entry[0]: name for name, entry in CATALOG.items()},
    "Aggregator": "core.flow.aggregators",
    "RecordAggregator": "core.flow.aggregators",
    "BloomFilter": "bloom_build.bloom_filter",
    "DataError": "errors",
    "HookError": "errors",
    "PatternError": "errors",
    "UsageError": "errors",
    "Flow": "core.flow.flow",
    "Keys": "core.flow.keys",
    "Order": "core.flow.steps",
    "Rows": "core.flow.steps",
    "Pattern": "core.job.pattern",
    "Pipeline": "core.job.pipeline",
    "Records": "core.records.records",
    "setting": "core.job.settings",
    "tally": "core.flow.report",
    "Then": "core.flow.aggregators",
    "Stage": "core.job.pattern",
    "group_by_setting": "core.job.common",
    "second_input": "core.job.common",
    "number_between": "core.job.settings",
    "one_of": "core.job.settings",
    "source": "core.job.settings",
    "value": "core.job.settings",
    "whole_number": "core.job.settings",
}
__all__ = sorted(_MODULES)

if TYPE_CHECKING:
    from mrpatterns.bloom import Bloom as Bloom
    from mrpatterns.bloom_build import BloomBuild as BloomBuild
    from mrpatterns.bloom_build.bloom_filter import BloomFilter as BloomFilter
    from mrpatterns.core.flow.aggregators import Aggregator as Aggregator
    from mrpatterns.core.flow.aggregators import RecordAggregator as RecordAggregator
    from mrpatterns.core.flow.aggregators import Then as Then
    from mrpatterns.core.flow.flow import Flow as Flow
    from mrpatterns.core.flow.keys import Keys as Keys
    from mrpatterns.core.flow.report import tally as tally
    from mrpatterns.core.flow.steps import Order as Order
    from mrpatterns.core.flow.steps import Rows as Rows
    from mrpatterns.core.job.common import group_by_setting as group_by_setting
    from mrpatterns.core.job.common import second_input as second_input
    from mrpatterns.core.job.pattern import Pattern as Pattern
    from mrpatterns.core.job.pattern import Stage as Stage
    from mrpatterns.core.job.pipeline import Pipeline as Pipeline
    from mrpatterns.core.job.settings import number_between as number_between
    from mrpatterns.core.job.settings import one_of as one_of
    from mrpatterns.core.job.settings import setting as setting
    from mrpatterns.core.job.settings import source as source
    from mrpatterns.core.job.settings import value as value
    from mrpatterns.core.job.settings import whole_number as whole_number
    from mrpatterns.core.records.records import Records as Records
    from mrpatterns.count import Count as Count
    from mrpatterns.distinct import Distinct as Distinct
    from mrpatterns.errors import DataError as DataError
    from mrpatterns.errors import HookError as HookError
    from mrpatterns.errors import PatternError as PatternError
    from mrpatterns.errors import UsageError as UsageError
    from mrpatterns.filter import Filter as Filter
    from mrpatterns.grep import Grep as Grep
    from mrpatterns.histogram import Histogram as Histogram
    from mrpatterns.inverted_index import InvertedIndex as InvertedIndex
    from mrpatterns.join import Join as Join
    from mrpatterns.nest import Nest as Nest
    from mrpatterns.partition import Partition as Partition
    from mrpatterns.reverse_links import ReverseLinks as ReverseLinks
    from mrpatterns.sample import Sample as Sample
    from mrpatterns.sort import Sort as Sort
    from mrpatterns.stats import Stats as Stats
    from mrpatterns.topn import TopN as TopN
    from mrpatterns.unnest import Unnest as Unnest
    from mrpatterns.urlcount import UrlCount as UrlCount
    from mrpatterns.wordcount import WordCount as WordCount


def __getattr__(name: str) -> object:
    # On demand: `python -m mrpatterns.topn` warns if its module was imported here first.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
