"""The MapReduce design patterns, as mrjob job classes."""

from __future__ import annotations

import importlib
import os

# Frames pass from thread to thread. With its default of four arenas a core, Polars' allocator would
# keep freed memory in each, and get fresh pages for the next frame. It reads this when imported.
if "narenas" not in (_given := os.environ.get("_RJEM_MALLOC_CONF", "")):
    os.environ["_RJEM_MALLOC_CONF"] = f"narenas:{(os.cpu_count() or 1) // 4 + 1},{_given}".strip(
        ","
    )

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
    "similar": ("Similar", "filtering", "near-duplicate documents, as pairs or removed"),
    "grep": ("Grep", "summarization", "the lines that match a regular expression"),
    "count": ("Count", "summarization", "how many records there are for each key"),
    "wordcount": ("WordCount", "summarization", "how often each word occurs"),
    "urlcount": ("UrlCount", "summarization", "how often each URL was requested"),
    "stats": ("Stats", "summarization", "sum, mean, spread and percentiles, by group"),
    "summarize": ("Summarize", "summarization", "SQL's GROUP BY: any aggregates, in one pass"),
    "profile": ("Profile", "summarization", "a first look: each column's type, gaps and range"),
    "cooccur": ("Cooccur", "summarization", "how often two items or words occur together"),
    "histogram": ("Histogram", "summarization", "how many values fall in each bin"),
    "inverted_index": ("InvertedIndex", "summarization", "the documents that each word is in"),
    "reverse_links": ("ReverseLinks", "summarization", "the pages that link to each page"),
    "join": ("Join", "structural", "pair the records of two inputs by key"),
    "nest": ("Nest", "structural", "put child records inside their parents, as documents"),
    "unnest": ("Unnest", "structural", "a record for each element of a list field"),
    "pivot": ("Pivot", "structural", "a table with a column for each value of a key"),
    "unpivot": ("Unpivot", "structural", "a row for each cell of a wide table"),
    "window": ("Window", "structural", "ranks, lags, and running or moving totals"),
    "sessionize": ("Sessionize", "structural", "split each key's records at long pauses"),
    "diff": ("Diff", "structural", "what was added, removed or changed between two inputs"),
    "sort": ("Sort", "structural", "put all the records in order, or shuffle them"),
    "partition": ("Partition", "structural", "a folder of records for each key"),
}

_MODULES = {"BloomFilter": "bloom_build", **{entry[0]: name for name, entry in CATALOG.items()}}

if TYPE_CHECKING:
    from mrpatterns.api import *  # noqa: F403
    from mrpatterns.bloom import Bloom as Bloom
    from mrpatterns.bloom_build import BloomBuild as BloomBuild
    from mrpatterns.bloom_build.bloom_filter import BloomFilter as BloomFilter
    from mrpatterns.cooccur import Cooccur as Cooccur
    from mrpatterns.count import Count as Count
    from mrpatterns.diff import Diff as Diff
    from mrpatterns.distinct import Distinct as Distinct
    from mrpatterns.filter import Filter as Filter
    from mrpatterns.grep import Grep as Grep
    from mrpatterns.histogram import Histogram as Histogram
    from mrpatterns.inverted_index import InvertedIndex as InvertedIndex
    from mrpatterns.join import Join as Join
    from mrpatterns.nest import Nest as Nest
    from mrpatterns.partition import Partition as Partition
    from mrpatterns.pivot import Pivot as Pivot
    from mrpatterns.profile import Profile as Profile
    from mrpatterns.reverse_links import ReverseLinks as ReverseLinks
    from mrpatterns.sample import Sample as Sample
    from mrpatterns.sessionize import Sessionize as Sessionize
    from mrpatterns.settings import *  # noqa: F403
    from mrpatterns.similar import Similar as Similar
    from mrpatterns.sort import Sort as Sort
    from mrpatterns.stats import Stats as Stats
    from mrpatterns.summarize import Summarize as Summarize
    from mrpatterns.topn import TopN as TopN
    from mrpatterns.unnest import Unnest as Unnest
    from mrpatterns.unpivot import Unpivot as Unpivot
    from mrpatterns.urlcount import UrlCount as UrlCount
    from mrpatterns.window import Window as Window
    from mrpatterns.wordcount import WordCount as WordCount


def __getattr__(name: str) -> object:
    # On demand: `python -m mrpatterns.topn` warns if its module was imported here first.
    if name in _MODULES:
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    modules = [importlib.import_module(f"{__name__}.{each}") for each in ("api", "settings")]
    names = {each: getattr(module, each) for module in modules for each in module.__all__}
    if name not in (*names, "__all__"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return names.get(name, sorted([*names, *_MODULES]))
