"""The reverse link graph: turn each link around, and group by where it led."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from mrpatterns import Flow, Pattern, Records, UsageError, key_sum
from mrpatterns.inverted_index.postings import as_lists, paged
from mrpatterns.reverse_links.links import links_of_pages, resolved_links
from mrpatterns.settings import Value, setting, value
from mrpatterns.toolkit import ColumnType, Field, InputOptions, as_json, key_order, starts_run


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
        yield from super().names_used()
        yield from ("source", "target")

    def reading(self, options: InputOptions) -> InputOptions:
        return replace(options, pages_only=True)

    def flow(self, records: Records) -> Flow:
        links, source_type, target_type = self._turned_round(records)
        sources = links.map(pl.DataFrame.drop_nulls).scan(
            "key",
            key_order("id", source_type),
            merge=_without_repeats,
            about="list each key's ids",
            total=key_sum(1),
            **paged(lambda rows: as_json(rows["id"], source_type)),
        )
        return as_lists(sources, target_type, "target", "count", "sources")

    def _turned_round(self, records: Records) -> tuple[Flow, ColumnType, ColumnType]:
        """The map: each link with its source as `id` and its target as `key`, and their types."""
        if records.has("links") and records.has("page") and self.target is None:
            links, resolve = records.read("page", "base", "links"), links_of_pages
        else:
            source, target = self._end(records, "source", 0), self._end(records, "target", 1)
            links, resolve = records.read(id=source, key=target), resolved_links  # type: ignore[assignment]
            if not self.base_url:
                source_type, target_type = records.json_types(source, target)
                return links, source_type, target_type
        links = links.map(partial(resolve, self.base_url), "resolve the links", python=True)
        return links, ColumnType(), ColumnType()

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


def _without_repeats(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(starts_run("key", "id"))  # they are sorted
