"""What a browser makes of a web page."""

import re
from typing import Any

from mrpatterns.errors import DataError

# XHTML may close these at once. To an HTML parser, all the rest of the page would be inside.
_SELF_CLOSED = rb"(?i)<(script|style|title|textarea|iframe|noscript|template)(\s[^<>]*)?/>"


def page_of(content: bytes, label: str, with_text: bool = True) -> dict[str, Any]:
    """Its title, visible text, base and links. It may declare its own encoding."""
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(re.sub(_SELF_CLOSED, rb"<\1\2></\1>", content), encoding=True)
    try:
        tree.raw_html.decode()
    except UnicodeDecodeError:
        raise DataError(f"{label}: it names no charset, and is not UTF-8; add --encoding") from None
    title, base = tree.css_first("title"), tree.css_first("base[href]")
    links = [(link.attributes["href"] or "").strip() for link in tree.css("a[href], area[href]")]
    text = None
    if with_text and tree.body:
        tree.strip_tags(["script", "style", "template"])
        text = " ".join(tree.body.text(separator=" ").split())
    return {
        "title": title.text().strip() if title else None,
        "text": text,
        "base": base.attributes["href"] if base else None,
        "links": links,
    }
