"""MinHash and banding: similar documents tend to share a bucket, so only those are compared."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from mrpatterns import Flow, Order, Records, Rows
from mrpatterns.settings import Value, number_between, setting, value, whole_number
from mrpatterns.similar.checking import Checking
from mrpatterns.similar.components import components
from mrpatterns.similar.minhash import Banding, ngram_sets
from mrpatterns.toolkit import ColumnType, InputOptions, as_text, key_order, murmur
from mrpatterns.wordcount.words import Tokenizer, WordPattern

NODE, OTHER = pl.col("node"), pl.col("other")
_TAG = 33  # a node is an id, and then a mark and 32 digits that tell its record from any other


class Similar(WordPattern):
    """The pairs of records whose sets of word n-grams are alike, with their exact Jaccard index.

    No pair is false, and a pair at the threshold is found over 99 times in 100. A record with no
    words is like no other. --dedupe keeps the smallest id of each connected group.
    """

    example = "posts.csv --id id --text body --threshold 0.7"

    id: Value = setting(None, "what names a record (default: its text)", value)
    threshold: float = setting(0.8, "the least similarity of a pair", number_between(0.05, 1, True))
    ngram: int = setting(5, "compare runs of this many words", whole_number(1))
    dedupe: bool = setting(False, "write the records, with one of each group of similar ones")

    def reading(self, options: InputOptions) -> InputOptions:
        return options.as_prose() if self.text is None and self.id is None else options

    def flow(self, records: Records) -> Flow:
        text = records.key("line" if self.text is None else self.text)
        id = text if self.id is None else records.key(self.id)
        tokenizer, banding = self.tokenizer(), Banding.for_threshold(self.threshold)
        self.plan.explain(f"MinHash: {banding.bands} bands of {banding.rows} rows")
        rows = records.read(id=id, text=text, record=records.whole)
        described = partial(_described, tokenizer, self.ngram, banding, self.dedupe)
        documents = rows.map(
            described, "find each record's buckets", python=tokenizer.python
        ).keep()

        checking = Checking(self.threshold, spanning=self.dedupe)
        pairs = _candidates(documents).step(
            "bucket", stream=checking.reduce, about="check each pair"
        )
        if self.dedupe:
            surplus = components(pairs).select("node", is_surplus=pl.lit(True))
            own = documents.select(
                "node", "record", is_blank=pl.col("set").is_null(), is_surplus=pl.lit(False)
            )
            return (
                (own + surplus)
                .step("node", stream=_survivors, about="keep one of each")
                .as_records()
            )
        named = pairs.map(partial(_in_order, id.type)).distinct("node", "other", "similarity")
        table = named.select("similarity", id=NODE.str.head(-_TAG), other=OTHER.str.head(-_TAG))
        order = [*key_order("id", id.type), *key_order("other", id.type), Order("similarity")]
        table = table.sort(*order, optional=True).select("id", "other", "similarity")
        return table.as_table(types={"id": id.type, "other": id.type})


def _described(
    tokenizer: Tokenizer, n: int, banding: Banding, whole: bool, rows: pl.DataFrame
) -> pl.DataFrame:
    """Each record's `node`, a `short` hash of that, its `set` of n-grams and its `buckets`."""
    words = tokenizer.words(rows.select("text").with_row_index("row")).drop_nulls("word")
    sets = ngram_sets(words, n)
    sets = sets.with_columns(buckets=banding.buckets(sets["set"]))
    record = (
        rows["record"].bin.encode("hex") if rows["record"].dtype == pl.Binary else rows["record"]
    )
    halves = murmur(as_text(record).fill_null(""))
    digits = (
        pl.Series([halves.tobytes()])
        .bin.encode("hex")
        .str.extract_all(".{32}")
        .explode()
        .head(rows.height)
    )
    found = rows.with_row_index("row").with_columns(
        node=rows["id"].fill_null("") + "\x01" + digits, short=pl.Series(halves[:, 0].copy())
    )
    return found.join(sets, "row", "left").select(
        "node", "short", "set", "buckets", *["record"] * whole
    )


def _candidates(documents: Flow) -> Flow:
    """The documents that share a bucket. Buckets that have the same members become one."""
    members = documents.map(
        lambda d: d.select("short", bucket="buckets").explode("bucket").drop_nulls()
    )
    crowded = members.step("bucket", stream=_crowded, about="find the buckets with several members")
    wanted = crowded.distinct("short", "bucket")
    found = documents.select("short", "node", "set").join(wanted, "short")
    return found.select("bucket", "node", "set")


def _crowded(rows: Rows) -> Iterator[pl.DataFrame]:
    """Each bucket gets a new name, the sum of its members' hashes."""

    def summed(frame: pl.DataFrame) -> pl.DataFrame:
        return frame.group_by("bucket").agg(pl.col("short").sum())

    if rows.fits:
        (frame,) = rows
        frame = frame.filter(frame["bucket"].is_duplicated())
        yield frame.select("short", bucket=pl.col("short").sum().over("bucket"))
    else:
        name = rows.fold(summed)["short"]
        yield from (frame.select("short", bucket=pl.lit(name).first()) for frame in rows)


def _in_order(type: ColumnType, pairs: pl.DataFrame) -> pl.DataFrame:
    """The smaller id first: by value where ids have one."""
    first, second = (type.parse(pairs[end].str.head(-_TAG)).values for end in ("node", "other"))
    by_text = pairs["node"] > pairs["other"]
    swapped = pl.lit((first > second).zip_with((first != second).fill_null(False), by_text))
    return pairs.with_columns(
        node=pl.when(swapped).then(OTHER).otherwise(NODE),
        other=pl.when(swapped).then(NODE).otherwise(OTHER),
    )


def _survivors(rows: Rows) -> Iterator[pl.DataFrame]:
    """One copy of each record that is not surplus, and every copy of one with no words."""
    marks = rows.fold(lambda frame: frame.filter("is_surplus").select("node", "is_surplus"))
    is_waiting = True  # several frames are all of one node
    for frame in (frame for frame in rows if "record" in frame.columns):
        own = frame.remove(pl.col("is_surplus")).join(marks, "node", "anti")
        yield own.filter(pl.col("is_blank") | (NODE.is_first_distinct() & is_waiting))
        is_waiting = is_waiting and own.is_empty()
