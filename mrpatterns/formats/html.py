"""Web pages. Each file is one record, with the page's name, title, text, base and links."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from mrpatterns.errors import DataError
from mrpatterns.formats.files.decoding import NOT_UTF8
from mrpatterns.formats.jsonl import JsonLines
from mrpatterns.formats.layout import Layout
from mrpatterns.formats.lines import Reject, numbered_lines
from mrpatterns.formats.names import ROW
from mrpatterns.formats.pages import page_of
from mrpatterns.formats.paths import OBJECT, column_of


@dataclass(frozen=True)
class Html(JsonLines):
    """Reads the lines that `Decoding.document` makes of whole files."""

    columns: tuple[str, ...] = ("page", "title", "text", "base", "links")

    format = "html"
    python = True

    def read(
        self, data: bytes, lines: int, columns: Sequence[str], whole: bool, reject: Reject
    ) -> pl.DataFrame:
        files = numbered_lines(data, reject)
        with_text = whole or OBJECT in columns or "text" in map(column_of, columns)
        pages = []
        for row, file in files.iter_rows():
            name, content = json.loads(file).values()
            try:
                page = page_of(content.encode("latin-1"), name, with_text)
            except DataError:
                reject([row], NOT_UTF8)
            else:
                pages.append((row, json.dumps({"page": name, **page}, ensure_ascii=False) + "\n"))
        found = super().read(
            "".join(text for _, text in pages).encode(), len(pages), columns, whole, reject
        )
        return found.with_columns(pl.Series(ROW, [row for row, _ in pages], pl.UInt32))

    def as_written(self) -> Layout:
        return JsonLines(self.columns)
