"""URL counts: counting, with the requested path as the key."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from mrpatterns import DataError, Flow, Keys, Records, Value
from mrpatterns.count import Count, count_rows
from mrpatterns.settings import setting

_QUERY = pl.col("cs-uri-query")
_W3C_URL = pl.concat_str(
    "cs-uri-stem", pl.when(_QUERY != "-").then(_QUERY), separator="?", ignore_nulls=True
)


class UrlCount(Count):
    """How often each URL of an access log, or of a table's `url` column, was requested.

    URLs are compared as written. A request with no URL counts under a missing one.
    """

    example = "access.log --where 'status = 404' --top 20"

    keep_query: bool = setting(False, "count /a?x=1 apart from /a")

    def names_used(self) -> Iterator[str]:
        yield from super().names_used()
        yield "url"

    def counted(self, records: Records) -> tuple[Flow, Keys]:
        url: Value = "url"
        if records.has("cs-uri-stem"):  # a W3C log
            url = _W3C_URL if self.keep_query and records.has("cs-uri-query") else "cs-uri-stem"
        elif records.layout.format == "log":
            url = "url" if self.keep_query else "path"
        else:
            if not records.layout.has_names and records.columns == ["line"]:
                url = "line"
                if not records.is_shapeless:
                    self.say("this is no access log or table, so each line is taken for a URL")
            url = "cs-uri" if records.has("cs-uri") else url
            url = url if self.keep_query else pl.col(url).str.split("?").list.first()
        keys = records.keys(self.group_by).plus("url", records.key(url))
        if records.columns == ["line"]:
            urls = records.read(**keys, line=records.key("line")).map(_only_urls)
        else:
            urls = records.read(**keys)
        return urls.map(partial(count_rows, keys), "count each URL"), keys


def _only_urls(lines: pl.DataFrame) -> pl.DataFrame:
    for line in lines["line"].filter(lines["line"].str.contains(r"\S+\s+\S+\s+\S+\s+\S")).head(1):
        raise DataError(
            "this line is no URL, nor of a Common, Combined or W3C log; "
            f"pick out its URL as in --parse '... (?P<url>\\S+) ...'\n  {line[:200]}"
        )
    return lines


if __name__ == "__main__":
    UrlCount.run()
