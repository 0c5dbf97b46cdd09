"""Which line ends of a CSV block lie outside quotes, and so end a record.

Quotes come in runs. A run of even length changes nothing. An odd run at the start of a field
flips between outside and inside. An odd run anywhere else leaves us outside for certain: it either
closes a field or is a stray, as in `5" disk`. So the state at any byte is the parity of the flips
since the last such reset, which takes no loop over the bytes.
"""

import re
from functools import reduce
from operator import ior
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

UNCLOSED = (
    "a quote is never closed; if quotes are only text in this file, add --no-quotes, and if a "
    "backslash escapes them, --escape '\\'"
)
_LF, _CR, _QUOTE = b'\n\r"'


class Quoting:
    """The quotes of `data`, which starts outside them."""

    def __init__(self, data: bytes, delimiter: str, quoted: bool = True) -> None:
        import numpy as np

        self._data, self._bytes = data, np.frombuffer(data, np.uint8)
        self._is_separator = np.isin(np.arange(256), (ord(delimiter), _LF, _CR))
        marks = positions(data, b'\n"' if quoted else b"\n")
        is_quote = self._bytes[marks] == _QUOTE
        self.line_ends, quotes = marks[~is_quote], marks[is_quote]
        firsts = np.flatnonzero(np.diff(quotes, prepend=-2) > 1)
        self._starts, lengths = quotes[firsts], np.diff(firsts, append=len(quotes))
        self._stops, is_odd = self._starts + lengths, lengths % 2 == 1
        self._begins_field = (self._starts == 0) | self._is_separator[self._bytes[self._starts - 1]]
        flipped = np.cumsum(is_odd & self._begins_field)
        at_reset = np.maximum.accumulate(np.where(is_odd & ~self._begins_field, flipped, 0))
        self._inside = np.append(False, (flipped - at_reset) % 2 == 1)  # after so many runs

    def record_ends(self) -> "NDArray[np.int64]":
        """The positions of the LF, or lone CR, that ends each record."""
        import numpy as np

        ends = self.line_ends
        if b"\r" in self._data:
            returns = positions(self._data[:-1], b"\r")
            ends = np.sort(np.append(ends, returns[self._bytes[returns + 1] != _LF]))
        return np.asarray(ends[~self._inside[np.searchsorted(self._starts, ends)]])

    def all_close_well(self) -> bool:
        """Whether every quoted field ends right at its closing quote."""
        closes = (self._inside[:-1] | self._begins_field) & ~self._inside[1:]
        return bool(self._is_separator[self._bytes.take(self._stops[closes], mode="clip")].all())


def positions(data: bytes, wanted: bytes) -> "NDArray[np.int64]":
    """Where any of the `wanted` bytes is, found in pieces that stay in the processor's cache."""
    import numpy as np

    values, step = np.frombuffer(data, np.uint8), 1 << 18
    return np.concatenate(
        [
            at + np.flatnonzero(reduce(ior, (values[at : at + step] == byte for byte in wanted)))
            for at in range(0, len(data) + 1, step)
        ]
    )


def last_record_end(data: bytes, delimiter: str) -> int:
    """The length of the whole records in `data`, found by looking back no further than needed."""
    last_quote = data.rfind(b'"')
    if last_quote < 0:
        return len(data)
    reset = re.compile(b'[^"\r\n%s]"[^"]' % re.escape(delimiter.encode()))
    if last_quote and reset.match(data, last_quote - 1):
        return len(data)
    found = reset.search(data, max(last_quote - (1 << 16), 0))
    for start in (found.end() - 1, 0) if found else (0,):
        ends = start + Quoting(data[start:], delimiter).record_ends()
        if line_end := next((end + 1 for end in ends[::-1] if data[end] == _LF), 0):
            return int(line_end)
    return 0


def mute_comments(data: bytes, delimiter: str, comment: str) -> bytes:
    """The same length of data, with no quotes in its comment lines, where they open nothing."""
    pieces, start = [], 0
    for line in re.finditer(b'(?m)^%s[^\n"]*".*' % re.escape(comment.encode()), data):
        above = data[start : line.start()]
        if last_record_end(above, delimiter) == len(above):  # or else it is within a cell
            pieces += [above, line[0].replace(b'"', b" ")]
            start = line.end()
    return b"".join([*pieces, data[start:]])


def well_quoted(delimiter: str) -> str:
    """A regex for a record whose quoted fields all end at a delimiter."""
    mark = f"\\x{ord(delimiter):02x}"
    field = f'(?:"(?:[^"]|"")*" *|[^"{mark}][^{mark}]*|)'
    return f"^{field}(?:{mark}{field})*$"


def without_escapes(data: bytes, delimiter: str, escape: str) -> bytes:
    r"""Quoted cells as standard CSV has them. Outside quotes, the escape is only itself.

    >>> without_escapes(rb'a\b,"say \"hi\" \\"', ",", "\\")
    b'a\\b,"say ""hi"" \\"'
    """
    mark, sign = (re.escape(each.encode()) for each in (delimiter, escape))
    cell = rb'(?<![^%s\n])"(?:[^"%s]++|%s(?s:.)|"")*+"' % (mark, sign, sign)

    def respelled(found: re.Match[bytes]) -> bytes:
        return re.sub(rb'%s(?:(")|(%s))' % (sign, sign), rb"\1\1\2", found[0])

    return re.sub(cell, respelled, data) if escape.encode() in data else data


def without_padding(records: pl.Series, delimiter: str) -> pl.Series:
    """Without the spaces at the start of each cell."""
    mark = f"\\x{ord(delimiter):02x}"
    return records.str.replace_all(f'(^|{mark}) *("(?:[^"]|"")*"|[^{mark}]*)', "${1}${2}")
