"""From a file's bytes to UTF-8 lines."""

import codecs
import io
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, cast

from mrpatterns.errors import DataError
from mrpatterns.formats.files.finding import as_stream
from mrpatterns.formats.pages import page_of

RECORD_LIMIT = 16 << 20
TOO_LONG = "the record is longer than 16 MB"
NOT_UTF8 = "this is not UTF-8 text; name the file's encoding, as in --encoding cp1252"
# As pyarrow names them. Its gzip also reads the bare zlib of Hadoop's default codec.
_CODECS = {".gz": "gzip", ".deflate": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_CHUNK = 1 << 20
# What may come between two JSON values.
_AT_TOP = re.compile(r"\s*(?:(?P<closed>\[\s*\])|(?P<more>\[)\s*|(?=\{))")
_IN_ARRAY = re.compile(r"\s*(?:(?P<closed>\])|(?P<more>,)\s*)")


def extensions(path: str) -> tuple[str, str]:
    """The extension that tells the format, and the one that tells the compression.

    >>> extensions("logs/May.CSV.gz")
    ('.csv', '.gz')
    """
    stem, last = os.path.splitext(path.lower())
    return (os.path.splitext(stem)[1], last) if last in _CODECS else (last, "")


@dataclass(frozen=True)
class Decoding:
    compression: str = ""
    encoding: str | None = None
    cr_lines: bool = False  # lines end in a lone CR
    array: bool = False  # one JSON array, or indented objects, to be read as JSON Lines
    document: str | None = None  # the whole file is one record, with this name
    page: str | None = None  # for a web page: "text" for what it shows, "bytes" to be parsed later

    @property
    def plain(self) -> bool:
        """Whether any byte range of the file can be read on its own."""
        return self == Decoding()

    @property
    def unit(self) -> str:
        """What each line that comes out was in the file."""
        return "" if self.document is not None else "record" if self.array else "line"

    @contextmanager
    def open(self, raw: IO[bytes], label: str) -> Iterator[IO[bytes]]:
        with raw:
            stream = raw
            if self.compression:
                stream = as_stream(_decompressed(stream, self.compression, label))
            if self.encoding:
                stream = as_stream(_transcoded(stream, self.encoding, label))
            if self.cr_lines:
                stream = as_stream(_cr_to_lf(stream))
            if self.array:
                stream = as_stream(_json_values(stream, label))
            if self.page == "text":
                text = page_of(self._whole(stream, label), label)["text"]
                stream = io.BytesIO(f"{text}\n".encode() if text else b"")
            if self.document is not None:
                content = self._whole(stream, label)
                # Latin-1 carries any bytes through JSON, for a page to name its own encoding.
                text = content.decode(
                    "latin-1" if self.page == "bytes" else "utf-8-sig", "surrogateescape"
                )
                line = json.dumps({"name": self.document, "text": text}, ensure_ascii=False) + "\n"
                stream = io.BytesIO(line.encode(errors="surrogateescape"))
            yield stream

    def _whole(self, stream: IO[bytes], label: str) -> bytes:
        content = stream.read(RECORD_LIMIT + 1)
        if len(content) > RECORD_LIMIT:
            raise DataError(f"{label}: the file is read as one record, and {TOO_LONG}")
        # After --encoding it is UTF-8, and a BOM overrules what a page says of itself.
        return codecs.BOM_UTF8 + content if self.encoding and self.page else content


def _decompressed(stream: IO[bytes], compression: str, label: str) -> Iterator[bytes]:
    if compression == ".gz":  # the commonest, which isal reads faster
        from isal import igzip

        stream = cast(IO[bytes], igzip.GzipFile(fileobj=stream))  # type: ignore[no-untyped-call]
    elif compression == ".bz2":  # pyarrow fails on the second of several members
        import bz2

        stream = bz2.BZ2File(stream)
    else:
        import pyarrow as pa

        stream = pa.CompressedInputStream(stream, _CODECS[compression])
    try:
        while chunk := stream.read(_CHUNK):
            yield chunk
    except Exception as error:  # each library has error classes of its own
        raise DataError(f"{label}: the archive is damaged or cut short ({error})") from None


def _transcoded(stream: IO[bytes], encoding: str, label: str) -> Iterator[bytes]:
    line = 1
    text = io.TextIOWrapper(stream, encoding, newline="")
    try:
        while chunk := text.read(_CHUNK):
            line += chunk.count("\n")
            yield chunk.encode()
    except UnicodeError as error:
        raise DataError(
            f"{label}, line {line} or after: this is not {encoding} text; "
            f"check --encoding ({error})"
        ) from None


def _cr_to_lf(stream: IO[bytes]) -> Iterator[bytes]:
    while chunk := stream.read(_CHUNK):
        yield chunk.replace(b"\r", b"\n")


def _json_values(stream: IO[bytes], label: str) -> Iterator[bytes]:
    """The elements of an array, or a run of objects, a line each, never holding them all."""
    reader = codecs.getreader("utf-8-sig")(stream, "surrogateescape")
    decode = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode
    text, position, line, in_array = "", 0, 1, False
    while True:
        more = reader.read(_CHUNK)
        line += text.count("\n", 0, position)
        text, position, values = text[position:] + more, 0, []
        try:
            while mark := (_IN_ARRAY if in_array else _AT_TOP).match(text, position):
                if mark["closed"]:
                    position, in_array = mark.end(), False
                    continue
                position, in_array = decode(text, mark.end())[1], bool(mark["more"])
                values.append(" ".join(map(str.strip, text[mark.end() : position].split("\n"))))
        except (ValueError, RecursionError):
            pass  # cut off by the end of the chunk, or else reported below
        yield "".join(value + "\n" for value in values).encode(errors="surrogateescape")
        if not more and not in_array and not text[position:].strip():
            return
        if not more or len(text) - position > RECORD_LIMIT:
            line += text.count("\n", 0, mark.end() if mark else position)
            raise DataError(
                f"{label}, line {line}: the JSON that starts here is broken, cut short, "
                "over 16 MB or nested too deep"
            )
