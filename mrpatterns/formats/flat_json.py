"""JSON Lines that are a table in disguise: the same fields in every line, each a simple value.

One regex shows that, and that the JSON is sound. Polars can then split the lines at their commas,
on threads and at quicker than a JSON parser.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

_VALUE = r'(?:"[^",\\\x00-\x1f]*"|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?|true|false|null)'
_MEMBER = re.compile(rf'([{{ ]?("[^",\\\x00-\x1f]*"): ?){_VALUE}')
_FEW_LINES, _MANY_FIELDS = 1000, 200  # where the regex would take longer to build than it saves


@dataclass(frozen=True)
class FlatShape:
    """Each field's name, with the text that comes between a comma and its value."""

    prefixes: dict[str, str]

    @classmethod
    def of(cls, lines: pl.Series) -> "FlatShape | None":
        """The shape that all the lines have, if they are flat."""
        if len(lines) < _FEW_LINES or not lines[0].endswith("}"):
            return None
        members = list(map(_MEMBER.fullmatch, lines[0][:-1].split(",", _MANY_FIELDS)))
        prefixes = {json.loads(found[2]): found[1] for found in members if found}
        opens = [prefix.startswith("{") for prefix in prefixes.values()]
        if opens != [True] + [False] * (len(members) - 1):
            return None
        regex = "^" + ",".join(pl.escape_regex(p) + _VALUE for p in prefixes.values()) + r"\}$"
        is_flat = all(some.str.contains(regex).all() for some in (lines.head(50), lines))
        return cls(prefixes) if is_flat else None

    def members(self, data: bytes, names: Sequence[str]) -> list[pl.Series]:
        """The JSON text of these fields in the lines of `data`, with null as missing."""
        places = {name: str(place) for place, name in enumerate(self.prefixes)}
        schema = dict.fromkeys(places.values(), pl.String)
        scan = pl.scan_csv(data, has_header=False, schema=schema, quote_char=None)
        pieces = scan.select(places[name] for name in dict.fromkeys(names))
        cells = pieces.collect(engine="in-memory") if names else pl.DataFrame()

        def member(name: str) -> pl.Series:
            text = cells[places[name]].str.strip_prefix(self.prefixes[name])
            text = text.str.strip_suffix("}") if name == next(reversed(places)) else text
            return text.set(is_null, None) if (is_null := text == "null").any() else text

        return list(map(member, names))
