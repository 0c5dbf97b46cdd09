"""Where a link on a page leads."""

import json
import posixpath
from collections.abc import Iterable
from urllib.parse import quote, unquote, urldefrag, urljoin, urlsplit

import ada_url
import polars as pl

_NOT_PAGES = ("javascript:", "mailto:", "tel:", "data:")


def address(page: str, site: str | None) -> str:
    """A page's own address: its path within the folder, under the `site` URL if there is one."""
    return urljoin(site if site.endswith("/") else site + "/", "./" + quote(page)) if site else page


def resolve(base: str, link: str) -> str | None:
    """The page that `link` names, without its fragment; None if it names no page.

    >>> resolve("docs/a.html", "../b%20c.html#top"), resolve("https://x.org/a/", "b?q=1")
    ('b c.html', 'https://x.org/a/b?q=1')
    """
    try:
        link = urldefrag(link).url
        parts = urlsplit(link)
        if link.lower().startswith(_NOT_PAGES):
            return None
        if parts.scheme or parts.netloc or urlsplit(base).netloc:
            absolute = base if urlsplit(base).scheme else None
            if absolute or parts.scheme:
                return str(ada_url.URL(link, absolute).href)  # as a browser spells it
            return str(ada_url.URL("https:" + urljoin(base, link)).href).removeprefix("https:")
    except ValueError:  # such as an unclosed [ in a host name
        return link
    # Unlike urljoin, this keeps a link that leaves the folder apart from one within it.
    path = posixpath.join(posixpath.dirname(base), unquote(parts.path)) if parts.path else base
    folder = "/" if posixpath.basename(path) in ("", ".", "..") else ""
    return (posixpath.normpath(path.lstrip("/")) + folder) + (parts.query and "?" + parts.query)


def links_of_pages(site: str | None, pages: pl.DataFrame) -> pl.DataFrame:
    """From a `page`, its `base` and its `links` to rows with a source `id` and a target `key`."""
    pairs = []
    for page, base, links in pages.iter_rows():
        source = address(page, site)
        source = (site and resolve(source, source)) or source
        start = (base and resolve(source, base)) or source
        pairs += [(source, resolve(start, link)) for link in set(json.loads(links))]
    return _frame(pairs)


def resolved_links(site: str, links: pl.DataFrame) -> pl.DataFrame:
    """Each source `id` as it is seen from the site, and each target `key` from its source."""
    sources = ((resolve(site, source), target) for source, target in links.drop_nulls().iter_rows())
    return _frame((source, source and resolve(source, target)) for source, target in sources)


def _frame(pairs: Iterable[tuple[str | None, str | None]]) -> pl.DataFrame:
    return pl.DataFrame(list(set(pairs)), {"id": pl.String, "key": pl.String}, orient="row")
