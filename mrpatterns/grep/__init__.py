"""Distributed grep: filtering, with a regular expression as the test."""

from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from mrpatterns import Flow, Keys, Pattern, Records, UsageError
from mrpatterns.grep import ere
from mrpatterns.settings import setting
from mrpatterns.toolkit import InputOptions, Text, as_text


class Grep(Pattern):
    """The lines that match any of the patterns, as grep -E would find them.

    On one machine they keep their order. A line with invalid bytes is searched too, and comes out
    as it was. CRLF ends a line as LF does. The exit status is 0 whether or not any line matches.
    With --count and --with-filename, every file is listed.
    """

    example = "logs/ -e 'timeout|refused' -i --with-filename"

    pattern: Any = setting(None, "a regular expression", str, "REGEX", short="-e", many=True)
    ignore_case: bool = setting(False, "match upper and lower case alike", short="-i")
    fixed: bool = setting(False, "take the patterns as plain text")
    invert: bool = setting(False, "keep the lines that match none")
    count: bool = setting(False, "print how many lines there are, not the lines")
    with_filename: bool = setting(False, "start each line with its file's name and a colon")

    def reading(self, options: InputOptions) -> InputOptions:
        if not self.pattern:
            raise UsageError("give a pattern, with -e")
        return replace(options, format="bytes")

    def flow(self, records: Records) -> Flow:
        regex = ere.any_of(self.pattern, self.fixed, self.ignore_case)
        matches = pl.col("line").str.contains(regex) != self.invert
        files = Keys([records.file], ["file"]) if self.with_filename else Keys([])
        lines = records.read(**files, line=records.key("line"), record=records.whole)
        if self.count:
            lines = self._counts(
                records, files, lines.select(*files, record=matches.cast(pl.Int64))
            )
        else:
            lines = lines.map(lambda batch: batch.filter(matches), "keep the lines that match")
        if self.with_filename:
            lines = lines.map(_with_filename)
        return lines.as_records(layout=Text() if self.count or self.with_filename else None)

    def _counts(self, records: Records, files: Keys, ones: Flow) -> Flow:
        """The sum of `record` for each file, even one that has no lines."""
        total = partial(files.aggregate, record=pl.col("record").sum())
        if files and not records.is_computed:
            zeros = pl.DataFrame({"file": records.files, "record": 0})
            ones += self.plan.constant(zeros.cast({"file": pl.String, "record": pl.Int64}))
        return ones.step(
            map=total, combine=total, reduce=lambda r: r.sort(pl.all()).cast(pl.String)
        )


def _with_filename(lines: pl.DataFrame) -> pl.DataFrame:
    text = lines["record"] if lines["record"].dtype == pl.Binary else as_text(lines["record"])
    return ((lines["file"] + ":").cast(text.dtype) + text).to_frame("record")
