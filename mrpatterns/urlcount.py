"""URL counts: counting, with the requested path as the key."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from mrpatterns import Flow, Keys, Records, Value
from mrpatterns.count import Count, count_rows
from mrpatterns.settings import setting


class UrlCount(Count):
    """How often each URL of an access log, or of a table's `url` column, was requested.

    URLs are compared as written. A request with no URL counts under a missing one.
    """

    example = "access.log --where 'status = 404' --top 20"

    keep_query: bool = setting(False, "count /a?x=1 apart from /a")

    def names_used(self) -> Iterator[str]:
        return iter([*super().names_used(), "url"])

    def counted(self, records: Records) -> tuple[Flow, Keys]:
        url: Value = "url"
        if records.layout.format == "text" and not records.is_shapeless:
            self.say("this is no access log or table, so each line is taken for a URL")
            url = "line"
        if not self.keep_query:
            url = (
                "path"
                if records.layout.format == "log"
                else pl.col(url).str.split("?").list.first()
            )
        keys = records.keys(self.group_by).plus("url", records.key(url))
        return records.read(**keys).map(partial(count_rows, keys), "count each URL"), keys


if __name__ == "__main__":
    UrlCount.run()
