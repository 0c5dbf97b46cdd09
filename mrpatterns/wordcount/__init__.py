"""Word count: counting, with each word as a key."""

from functools import partial

import polars as pl

from mrpatterns import Flow, Keys, Records
from mrpatterns.count import Count, count_rows
from mrpatterns.settings import setting, whole_number
from mrpatterns.toolkit import InputOptions
from mrpatterns.wordcount.words import Tokenizer, WordPattern


class WordCount(WordPattern, Count):
    """How often each word occurs, commonest first.

    Words are lower-cased and in NFC. An n-gram lies within one line, or one record's --text.
    """

    example = "book.txt --top 20 --stopwords stop.txt"

    case_sensitive: bool = setting(False, "keep upper case")
    ngram: int = setting(1, "count runs of this many words", whole_number(1))

    def reading(self, options: InputOptions) -> InputOptions:
        return options.as_prose() if self.text is None else options

    def counted(self, records: Records) -> tuple[Flow, Keys]:
        groups, tokenizer = records.keys(self.group_by), self.tokenizer(not self.case_sensitive)
        keys = groups.plus("word")
        texts = records.read(**groups, text=records.key("line" if self.text is None else self.text))
        count = (
            tokenizer.counts if self.ngram == 1 else partial(_ngrams, tokenizer, self.ngram, keys)
        )
        return texts.map(count, "count each word", python=tokenizer.python), keys


def _ngrams(tokenizer: Tokenizer, n: int, keys: Keys, batch: pl.DataFrame) -> pl.DataFrame:
    words, record = tokenizer.words(batch.with_row_index("record")), pl.col("record")
    runs = pl.concat_str((pl.col("word").shift(-ahead) for ahead in range(n)), separator=" ")
    return count_rows(keys, words.with_columns(word=runs).filter(record == record.shift(1 - n)))
