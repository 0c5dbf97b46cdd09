"""What the user said about an input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from mrpatterns.formats.names import fold

# What --type can say, and the kind that each is.
DECLARED_KINDS = {
    "text": "text",
    "number": "number",
    "decimal": "number",
    "date": "date",
    "timestamp": "date",
}


@dataclass(frozen=True)
class InputOptions:
    """The format settings of one input; None leaves the matter to the file itself."""

    format: str | None = None
    delimiter: str | None = None
    quotes: bool | None = None
    header: bool | None = None
    escape: str | None = None
    parse: str | None = None
    columns: Sequence[str] = ()
    comment: str | None = None
    decimal_comma: bool | None = None
    date_format: str | None = None
    null: Sequence[str] = ()
    encoding: str | None = None
    type: Mapping[str, str] = field(default_factory=dict)
    skip_bad: bool = False
    # What the rest of the command adds:
    named: frozenset[str] = frozenset()  # folded names that it uses, which give a header away
    prefix: str = "--"  # how this input's flags start, for messages
    visible_text: bool = False  # a web page is read as the text that it shows
    pages_only: bool = False  # among web pages, leave their images and style sheets alone

    def declared(self, column: str) -> str | None:
        """What --type says of the column."""
        return {fold(name): kind for name, kind in self.type.items()}.get(fold(column))

    def as_prose(self, format: str = "text") -> "InputOptions":
        """For reading every file as lines, or as "documents". Of a web page, that is its text."""
        return replace(self, format=format, visible_text=self.format != "text")
