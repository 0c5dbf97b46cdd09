"""The reverse link graph: turn each link around, and group by where it led."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.job.common import Value
from mrpatterns.core.job.pattern import Pattern
from mrpatterns.core.job.settings import setting, value
from mrpatterns.core.records.fields import Field
from mrpatterns.core.records.records import Records
from mrpatterns.errors import UsageError
from mrpatterns.formats.options import InputOptions
from mrpatterns.formats.types.columns import ColumnType, as_json
from mrpatterns.inverted_index.postings import Postings
from mrpatterns.reverse_links.links import links_of_pages, resolved_links


class ReverseLinks(Pattern):
    """For each page, the distinct pages that link to it, sorted.

    Reads an edge list, a table or a folder of HTML. A list too long for one record continues in
    further records with the same target.
    """

    example = "site/ --base-url https://example.org/"

    source: Value = setting(None, "where a link is (default: `source`, or the first column)", value)
    target: Value = setting(None, "where it leads (default: `target`, or the second column)", value)
    base_url: str | None = setting(None, "the address that relative links start from", str, "URL")

    def names_used(self) -> Iterator[str]:
        return iter([*super().names_used(), "source", "target"])

    def reading(self, options: InputOptions) -> InputOptions:
        return replace(options, pages_only=True)

    def flow(self, records: Records) -> Flow:
        source_type = target_type = ColumnType()
        if records.has("links") and records.has("page") and self.target is None:
            pages = records.read("page", "base", "links")
            links = pages.map(
                partial(links_of_pages, self.base_url), "resolve the links", python=True
            )
        else:
            source, target = self._end(records, "source", 0), self._end(records, "target", 1)
            links = records.read(id=source, key=target)
            if self.base_url:
                links = links.map(
                    partial(resolved_links, self.base_url), "resolve the links", python=True
                )
            else:
                source_type, target_type = source.type, target.type
        labels = ("target", "count", "sources")
        postings = Postings(
            labels, target_type, source_type, _distinct, lambda r: as_json(r["id"], source_type)
        )
        return postings.of(links)

    def _end(self, records: Records, name: str, position: int) -> Field:
        given = getattr(self, name)
        if given is not None or records.has(name) or records.is_shapeless:
            return records.key(name if given is None else given)
        if len(records.columns) < 2 or records.layout.format == "log":
            raise UsageError(
                "name the two ends of a link with --source and --target, "
                "or what separates them, as in --delimiter space"
            )
        if len(records.columns) > 2:
            self.say(f"taking {records.columns[position]} as the {name}; --{name} chooses another")
        return records.key(records.columns[position])


def _distinct(rows: pl.DataFrame) -> pl.DataFrame:
    new = [pl.col(name).ne_missing(pl.col(name).shift()) for name in ("key", "id")]
    return rows.filter(pl.any_horizontal(new))  # they are sorted
