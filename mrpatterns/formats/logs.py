"""Web server access logs, in the Common, Combined and W3C formats."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import polars as pl

from mrpatterns.formats.csv.delimited import Delimited
from mrpatterns.formats.layout import Layout
from mrpatterns.formats.lines import Reject, drop_bad, numbered_lines, without_blanks
from mrpatterns.formats.names import RECORD, ROW, fold

_WORD = r'[^ "\[][^ "]*'
# Host, identity, user, time, request, status and size, perhaps after a virtual host or proxies.
LOG_LINE = (
    rf'^(?:[^ ",]+, )*[^ "]+ (?:(?:{_WORD} )?{_WORD} (?:{_WORD}|"")|-(?: {_WORD})+) \[[^\]"]+\] '
    r'"(?:[^"\\]|\\.)*" (?:[0-9]{3}|-) (?:[0-9]+|-)(?: |$)'
)
# While a line is split at its quotes, these stand in for the ones that do not delimit a field.
_MASKS = {"\\\\": "\x1c", '\\"': "\x1d", ' "" [': " \x1e ["}
_UNMASKS = {"\x1c": "\\\\", "\x1d": '\\"', "\x1e": ""}


def _pieces(text: pl.Expr, separator: str, count: int) -> list[pl.Expr]:
    pieces = text.str.split_exact(separator, count - 1)
    return [pieces.struct.field(f"field_{index}") for index in range(count)]


def _fields(line: pl.Expr, agent: bool, forwarded: bool) -> dict[str, pl.Expr]:
    """Splitting is several times as fast as a regex with groups, and the line is known to fit."""
    client, request, result, referrer, *rest = _pieces(line, '"', 6 if agent else 4)
    who, time = _pieces(client, " [", 2)
    who = who.str.replace(r"(?:, [^ ,]+)+ ", " ") if forwarded else who  # the first is the client
    first, second, others = (who.str.splitn(" ", 3).struct[index] for index in (0, 1, 2))
    virtual = (second != "-") & others.str.contains(" ", literal=True)  # a user may have spaces
    _, status, size = _pieces(result, " ", 3)
    method, target = (request.str.splitn(" ", 2).struct[index] for index in (0, 1))
    url = _pieces(target, " HTTP/", 1)[0]
    return {
        "host": pl.when(virtual).then(second).otherwise(first),
        "user": pl.when(virtual).then(_pieces(others, " ", 2)[1]).otherwise(others),
        "time": time.str.strip_suffix("] "),
        "method": pl.when(target.is_not_null()).then(method),
        "url": url,
        "path": _pieces(url, "?", 1)[0],
        "query": url.str.splitn("?", 2).struct[1],
        "status": status,
        "referrer": referrer,
        "agent": rest[-1] if agent else pl.lit(None),
        "bytes": size,
    }


@dataclass(frozen=True)
class Log(Layout):
    columns: tuple[str, ...] = (
        *("host", "user", "time", "method", "url", "path", "query"),
        *("status", "referrer", "agent", "bytes"),
    )
    comment: str | None = None

    format = "log"
    extension = ".log"

    def read(
        self, data: bytes, lines: int, columns: Sequence[str], whole: bool, reject: Reject
    ) -> pl.DataFrame:
        frame = numbered_lines(data, reject)
        if self.comment or not frame[RECORD].str.contains(LOG_LINE).all():
            frame = without_blanks(frame, self.comment)
            cause = "this is not a line of a Common or Combined log (--parse reads other kinds)"
            frame = drop_bad(frame, ~frame[RECORD].str.contains(LOG_LINE), cause, reject)
        line = frame[RECORD]
        masked = columns and line.str.contains(r'\\"| "" \[' if b"\\" in data else r'"" \[').any()
        if masked:
            line = line.str.replace_many(_MASKS)
        wants_client = not {"host", "user"}.isdisjoint(columns)
        forwarded = wants_client and line.str.contains(r"^[^\[]*, ").any()
        if wants_client:
            cause = "this line has one field more than a Common log; name them with --parse"
            drop_bad(frame, line.str.contains(r"^[^ ]+ - - - \["), cause, reject, skippable=False)
        fields = _fields(pl.col(RECORD), "agent" in columns, forwarded)
        cells = line.to_frame().lazy().select(**{name: fields[name] for name in columns})
        if masked:
            cells = cells.select(pl.all().str.replace_many(_UNMASKS))
        cells = cells.select(pl.when(pl.all() != "").then(pl.all()))
        return frame[[ROW, RECORD] if whole else [ROW]].hstack(cells.collect().get_columns())

    def with_columns(self, columns: Sequence[str]) -> Layout:
        return Delimited(tuple(columns), "\t")


@dataclass(frozen=True)
class W3cLog(Delimited):
    """As IIS and CloudFront write it: a table whose columns a `#Fields:` line names."""

    extension = ".log"

    @classmethod
    def of(cls, lines: Sequence[str]) -> "W3cLog | None":
        directives = list(takewhile(lambda line: line.startswith("#"), lines))
        header = next((line.rstrip() for line in directives if line.startswith("#Fields:")), None)
        if header is None:
            return None
        delimiter = "\t" if "\t" in "".join(lines[len(directives) :][:1]) else " "
        return cls(tuple(header.split()[1:]), delimiter, False, "#", header_line=header)

    def read(
        self, data: bytes, lines: int, columns: Sequence[str], whole: bool, reject: Reject
    ) -> pl.DataFrame:
        for found in re.finditer(rb"(?m)^#Fields:(.*)", data) if b"#Fields:" in data else ():
            if fold(found[1].decode(errors="replace")) != fold(" ".join(self.columns)):
                cause = "the log's fields change here; split the file at this line"
                reject([data.count(b"\n", 0, found.start())], cause, skippable=False)
        return super().read(data, lines, columns, whole, reject)

    def header(self, required: bool) -> bytes:
        return f"#Fields: {' '.join(self.columns)}\n".encode()
