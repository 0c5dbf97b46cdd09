"""What a word is, for the patterns that count and index them."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from mrpatterns import Pattern
from mrpatterns.settings import Value, setting, value
from mrpatterns.toolkit import Repeats

_LETTER = r"[[\p{L}\p{M}\p{N}]--\p{Han}]"
_WORD = rf"\p{{Han}}\p{{M}}*|{_LETTER}+(?:'{_LETTER}+)*"
# Letters that normalising leaves alone in either case, so a run of them is a word as it is.
_PLAIN = "^[0-9A-Za-zÀ-ÖØ-öø-įĲ-ſΆΈ-ΊΌΎ-ΡΣ-ώЀ-џ]+$"
_PUNCTUATION = ',.;:!?"()“”'


def _word_list(given: Any) -> Any:
    return os.fspath(given) if isinstance(given, str | os.PathLike) else sorted(given)


class WordPattern(Pattern):
    """A pattern that takes words from each record's text.

    A word is a run of Unicode letters, marks and digits, with its inner apostrophes; each Han
    character is one. For other words, define `tokenize(self, text)` to return a list of them.
    """

    text: Value = setting(None, "the column that holds the text (default: plain lines)", value)
    stopwords: Any = setting(None, "a file of words to leave out", _word_list, "FILE")
    tokenize: Callable[[str], Iterable[str]] | None = None

    def tokenizer(self, lower: bool = True) -> "Tokenizer":
        tokenizer = Tokenizer(lower, self.tokenize)
        if isinstance(self.stopwords, str):
            lines = self.open(self.stopwords, format="text", encoding=self.encoding)
            listed = lines.read(text=lines.key("line")).collect(here=True)
        else:
            listed = pl.DataFrame({"text": self.stopwords or []}, {"text": pl.String})
        return replace(tokenizer, stopwords=tokenizer.words(listed)["word"].to_list())


@dataclass(frozen=True)
class Tokenizer:
    lower: bool = True
    custom: Callable[[str], Iterable[str]] | None = None
    stopwords: Sequence[str] = ()

    @property
    def python(self) -> bool:
        return self.custom is not None

    def words(self, rows: pl.DataFrame, positions: bool = False) -> pl.DataFrame:
        """A row for each `word` in each row's `text`, in order. Stopwords take up a `position`."""
        lists = rows.drop("text").with_columns(word=self._lists(rows["text"].fill_null("")))
        if positions:
            lists = lists.with_columns(position=pl.int_ranges(pl.col("word").list.len()))
        return self._wanted(lists.explode(["word", "position"] if positions else "word"))

    def counts(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Like `words`, but with a `count`. Equal rows are mostly merged, though not always."""
        others = rows.drop("text").columns
        if self.custom:
            return self.words(rows).group_by(*others, "word").agg(count=pl.len().cast(pl.Int64))
        # Splitting at spaces is cheap, and leaves far fewer distinct pieces to work on.
        pieces = rows.with_columns(pl.col("text").str.split(" ")).explode("text")
        distinct = Repeats(pieces[["text"]])
        words = self._piece_words(pieces["text"].gather(distinct.rows))
        if not others:
            return words.select("word", count=distinct.copies.gather(words["piece"]))
        same = Repeats(words[["word"]])
        lists = words.with_columns(number=same.places).group_by("piece").agg("number")
        place = pl.repeat(None, len(distinct.rows), dtype=pl.UInt32, eager=True)
        place.scatter(lists["piece"], pl.int_range(lists.height, dtype=pl.UInt32, eager=True))
        found = pieces.select(*others, word=lists["number"].gather(place.gather(distinct.places)))
        found = found.explode("word").drop_nulls("word")
        counted = (
            found.lazy().group_by(*others, "word").agg(count=pl.len().cast(pl.Int64)).collect()
        )
        return counted.with_columns(word=words["word"].gather(same.rows).gather(counted["word"]))

    def _piece_words(self, pieces: pl.Series) -> pl.DataFrame:
        """Each `word` with the number of its `piece`. Most pieces are one word and a comma."""
        bare = pieces.str.strip_chars(_PUNCTUATION)
        rows = pl.DataFrame(
            {"text": pieces, "word": bare.str.to_lowercase() if self.lower else bare}
        )
        rows, is_plain = rows.with_row_index("piece"), bare.str.contains(_PLAIN)
        plain = self._wanted(rows.filter(is_plain).drop("text"))
        return pl.concat([plain, self.words(rows.filter(~is_plain).drop("word"))])

    def _wanted(self, words: pl.DataFrame) -> pl.DataFrame:
        return words.remove(pl.col("word").is_in(self.stopwords)) if self.stopwords else words

    def _lists(self, texts: pl.Series) -> pl.Series:
        if self.custom:
            return pl.Series([list(self.custom(text)) for text in texts], dtype=pl.List(pl.String))
        tidy = texts.str.replace_all("’", "'", literal=True).str.normalize("NFC")
        words = tidy.str.extract_all(_WORD)
        if not self.lower:
            return words
        return words.list.eval(pl.element().str.to_lowercase().str.normalize("NFC"))
