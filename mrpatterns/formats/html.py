"""Web pages. Each file is one record, with the page's name, title, text, base and links."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from mrpatterns.formats.jsonl import JsonLines
from mrpatterns.formats.layout import Layout
from mrpatterns.formats.lines import Reject, numbered_lines
from mrpatterns.formats.names import RECORD, ROW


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
        with_text = whole or "text" in columns
        pages = "".join(_page(json.loads(file), with_text) for file in files[RECORD]).encode()
        return super().read(pages, files.height, columns, whole, reject).with_columns(files[ROW])

    def as_written(self) -> Layout:
        return JsonLines(self.columns)


def _page(file: dict[str, str], with_text: bool) -> str:
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(file["text"])
    title, base = tree.css_first("title"), tree.css_first("base[href]")
    links = [(link.attributes["href"] or "").strip() for link in tree.css("a[href], area[href]")]
    text = None
    if with_text and tree.body:
        tree.strip_tags(["script", "style", "template"])
        text = " ".join(tree.body.text(separator=" ").split())
    page = {
        "page": file["name"],
        "title": title.text().strip() if title else None,
        "text": text,
        "base": base.attributes["href"] if base else None,
        "links": links,
    }
    return json.dumps(page, ensure_ascii=False) + "\n"
