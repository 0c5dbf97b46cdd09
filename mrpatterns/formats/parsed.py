"""--parse: lines of any shape, whose columns are the named groups of a regular expression."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from mrpatterns.formats.csv.delimited import Delimited
from mrpatterns.formats.layout import Layout
from mrpatterns.formats.lines import Reject, drop_bad, numbered_lines, without_blanks
from mrpatterns.formats.names import RECORD, ROW


def groups_in(regex: str) -> tuple[str, ...]:
    """
    >>> groups_in(r"(?P<level>\\w+) (\\d+) (?<message>.*)")
    ('level', 'message')
    """
    try:
        groups = pl.Series([""]).str.extract_groups(regex).struct.fields
    except pl.exceptions.PolarsError as error:
        reasons = [line for line in str(error).splitlines() if line.startswith("error: ")]
        raise ValueError((reasons or [str(error)])[0].removeprefix("error: ")) from None
    if names := tuple(name for name in groups if not name.isdigit()):
        return names
    raise ValueError("it has no named group, such as (?P<level>\\w+)")


@dataclass(frozen=True)
class ParsedLines(Layout):
    regex: str = ""
    comment: str | None = None

    format = "text"
    extension = ".log"

    def read(
        self, data: bytes, lines: int, columns: Sequence[str], whole: bool, reject: Reject
    ) -> pl.DataFrame:
        frame = without_blanks(numbered_lines(data, reject), self.comment)
        misses = ~frame[RECORD].str.contains(self.regex)
        frame = drop_bad(frame, misses, "the line does not match --parse", reject)
        kept = frame[[ROW, RECORD] if whole else [ROW]]
        if not columns:
            return kept
        cells = frame[RECORD].str.extract_groups(self.regex).struct.unnest().select(columns)
        return kept.hstack(cells.select(pl.when(pl.all() != "").then(pl.all())))

    def with_columns(self, columns: Sequence[str]) -> Layout:
        return Delimited(tuple(columns), "\t")
