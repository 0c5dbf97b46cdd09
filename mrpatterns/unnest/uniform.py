"""Documents that all have the same fields, and a list of simple objects that do too.

One regex shows that. They can then be cut at the list's brackets and at `},{`, with no parser.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

_FIRST = 50
_SHORTEST_RUN = 2000  # documents on average; fewer are parsed in the time that a run takes to start
_MANY_FIELDS = 100  # where the regex would take longer to build than it saves
# The reader has checked the JSON. No text here has a bracket or a quote, so none looks like a cut.
_SCALAR = r'(?:"(?:[^"\\{}\[\]]|\\[^"])*"|[-+.0-9a-zE]+)'
_VALUE = rf"(?:{_SCALAR}|\[(?:{_SCALAR}(?:, ?{_SCALAR})*)?\])"
_OBJECT = rf"\{{(?:{_SCALAR}:{_SCALAR},?)*\}}"


@dataclass(frozen=True)
class Uniform:
    """`outer` are the documents' fields, `field` among them, and `inner` those of its elements."""

    field: str
    outer: list[str]
    inner: list[str]
    space: str  # after each comma and colon

    @classmethod
    def like(cls, documents: pl.Series, field: str) -> "Uniform | None":
        """The shape of the first that has elements, unless a name is both outer and inner."""
        has_objects = documents.head(_FIRST).str.contains("[{", literal=True)
        if not has_objects.any():
            return None
        first = json.loads(text := documents[has_objects.arg_true()[0]], parse_int=str)
        elements = first.get(field)
        if not (isinstance(elements, list) and elements and isinstance(elements[0], dict)):
            return None
        shape = cls(field, list(first), list(elements[0]), " " * (f'"{field}": ' in text))
        names = [*shape.outer, *shape.inner]
        are_plain = all(re.fullmatch(r"\w[\w -]*", name) for name in names) and shape.inner
        if not are_plain or len(set(names)) < len(names) or len(names) > _MANY_FIELDS:
            return None
        return shape if shape.fits(documents.head(_FIRST)).all() else None

    def fits(self, documents: pl.Series) -> pl.Series:
        return documents.str.contains(self._regex)

    @property
    def _regex(self) -> str:
        def members(values: dict[str, str]) -> str:
            each = (f'"{pl.escape_regex(name)}":{self.space}{values[name]}' for name in values)
            return r"\{" + f",{self.space}".join(each) + r"\}"

        element = members(dict.fromkeys(self.inner, _VALUE))
        listed = rf"\[(?:{element}(?:,{self.space}{element})*)?\]"
        value = _VALUE if self.space else f"(?:{_VALUE}|{_OBJECT})"
        return "^" + members(dict.fromkeys(self.outer, value) | {self.field: listed}) + "$"

    def taken_apart(self, documents: pl.Series) -> pl.DataFrame:
        """For each list that is not empty: its `elements`, without their braces, and the `opening`
        that each of them goes after.
        """
        if self.space:
            documents = documents.str.replace_many(self._respellings, leftmost=True)
        halves = documents.str.splitn(f'"{self.field}":[{{', 2).struct.unnest().drop_nulls()
        before, rest = halves
        elements, after = rest.str.splitn("}]", 2).struct.unnest()
        if self.field != self.outer[-1]:
            before += after.str.strip_prefix(",").str.strip_suffix("}") + ","
        return pl.DataFrame({"opening": before, "elements": elements.str.split("},{")})

    @property
    def _respellings(self) -> dict[str, str]:
        """What takes the spaces from between the members, and leaves those within the values."""
        names = [*self.outer, *self.inner]
        starts = {"{": "{", ", ": ",", "}, {": "},{"}
        return {f'{old}"{n}": ': f'{new}"{n}":' for old, new in starts.items() for n in names}


def runs(documents: pl.Series, field: str) -> Iterator[tuple[Uniform | None, pl.Series]]:
    """The documents in their order, in runs that are uniform and runs that are not."""
    shape = Uniform.like(documents, field)
    lengths = shape.fits(documents).rle().struct.unnest().rows() if shape else []
    if not lengths or len(lengths) > len(documents) // _SHORTEST_RUN + 3:
        lengths = [(len(documents), False)]
    start = 0
    for length, fits in lengths:
        yield shape if fits else None, documents.slice(start, length)
        start += length
