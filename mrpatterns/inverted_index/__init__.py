"""The inverted index: turn each document's words into each word's documents."""

from functools import partial

import polars as pl

from mrpatterns import Flow, Records, UsageError, key_sum, measures, tally
from mrpatterns.inverted_index.postings import as_lists, paged
from mrpatterns.settings import Value, setting, value
from mrpatterns.toolkit import (
    ColumnType,
    InputOptions,
    as_json,
    as_text,
    key_order,
    plural,
    starts_run,
)
from mrpatterns.wordcount.words import Tokenizer, WordPattern


class InvertedIndex(WordPattern):
    """For each term, the documents that hold it, sorted by id.

    A document is a file, or the records that share an --id, in each of which positions start from
    0. A list too long for one record continues in further records with the same term. An empty
    file is no document. Of a web page, only the text that it shows is indexed.
    """

    example = "posts.csv --id post_id --text body --tfidf"

    id: Value = setting(None, "what names a record's document (default: its file)", value)
    positions: bool = setting(False, "add where each term occurs, counting words from 0")
    tfidf: bool = setting(False, "add count × ln(all documents / documents with the term)")

    def reading(self, options: InputOptions) -> InputOptions:
        if self.text is not None or self.id is not None or options.format == "html":
            return options
        return options.as_prose("documents" if self.positions else "text")

    def flow(self, records: Records) -> Flow:
        text = self.text
        if text is None:
            if self.id is not None and not records.layout.open_ended:
                raise UsageError("with --id, name the column that holds the text with --text")
            text = "text" if records.layout.open_ended else "line"
        id = records.file if self.id is None else records.key(self.id)
        documents = records.read(id=id, text=records.key(text)).map(_with_ids)
        self.plan.afterwards(_report)
        tokenizer = self.tokenizer()
        terms = partial(_with_positions, tokenizer) if self.positions else tokenizer.counts
        rows = documents.map(terms, "count each document's terms", python=tokenizer.python)
        total = None
        if self.tfidf:
            ids = records.read(id=id).distinct("id")
            total = ids.aggregate(total=("id", measures.Count())).collect().item()
        (id_type,) = records.json_types(id)
        postings = rows.map(lambda batch: batch.rename({"word": "key"}).drop_nulls("key")).scan(
            "key",
            key_order("id", id.type),
            merge=_merged,
            about="list each key's ids",
            total=key_sum(1),
            **paged(partial(_entries, id_type, total)),
        )
        return as_lists(postings, ColumnType(), "term", "documents", "postings")


def _with_ids(documents: pl.DataFrame) -> pl.DataFrame:
    if missing := documents["id"].null_count():
        tally("records with no id", missing)
    return documents.drop_nulls("id")


def _report(counters: dict[str, int]) -> str | None:
    count = counters.get("records with no id")
    return f"left out {plural(count, 'record')} with no id" if count else None


def _with_positions(tokenizer: Tokenizer, batch: pl.DataFrame) -> pl.DataFrame:
    words = tokenizer.words(batch, positions=True).group_by("id", "word")
    return words.agg(count=pl.len().cast(pl.Int64), positions=pl.col("position").sort())


def _merged(rows: pl.DataFrame) -> pl.DataFrame:
    """A long document's counts come from several batches."""
    if rows.select(starts_run("key", "id").all()).item():
        return rows
    positions = [pl.col("positions").explode().sort()] if "positions" in rows.columns else []
    return rows.group_by("key", "id", maintain_order=True).agg(pl.col("count").sum(), *positions)


def _entries(id_type: ColumnType, documents: int | None, rows: pl.DataFrame) -> pl.Series:
    pieces: list[pl.Expr | pl.Series]
    pieces = [pl.lit('{"id":'), as_json(rows["id"], id_type), pl.lit(',"count":'), rows["count"]]
    if "positions" in rows.columns:
        pieces += [pl.lit(',"positions":'), as_text(rows["positions"])]
    if documents is not None:
        pieces += [pl.lit(',"tfidf":'), as_text(rows["count"] * (documents / rows["total"]).log())]
    return pl.select(pl.concat_str(*pieces, pl.lit("}"))).to_series()
