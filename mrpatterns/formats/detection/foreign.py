"""Files that we do not read. Taken for text, they would give nothing, or nonsense."""

import os
import re

from mrpatterns.errors import DataError

_CODECS = {
    ".snappy": "Snappy",
    ".lz4": "LZ4",
    ".lzo": "LZO",
    ".lzo_deflate": "LZO",
    ".xz": "xz",
    ".br": "Brotli",
}
_FORMATS = {
    "ORC": rb"ORC(?s:.){0,200}[\x00-\x08]",
    "Avro": rb"Obj\x01",
    "a SequenceFile": rb"SEQ[\x01-\x06]",
    "an Arrow file": rb"ARROW1\0",
    "a SQLite database": rb"SQLite format 3\0",
}
_ARCHIVE = (
    rb"\x1f\x8b|PK\x03\x04|\xfd7zXZ|\x28\xb5\x2f\xfd|BZh[1-9]1AY&SY|x[\x9c\x01]|\x04\x22\x4d\x18"
    rb"|\xff\x06\0\0sNaPpY|\x82SNAPPY|\x89LZO"
)
_UNPACKED = "only files named .gz, .bz2, .zst or .deflate are unpacked"


def refuse_by_name(label: str) -> None:
    """Hadoop's block codecs leave no mark in a file, and some of its text shows through."""
    extension = os.path.splitext(label.lower())[1]
    if extension in _CODECS:
        raise DataError(
            f"{label} is compressed with {_CODECS[extension]}; {_UNPACKED}, so unpack it first, "
            "as with hadoop fs -text"
        )
    if extension in (".orc", ".avro"):
        raise _unread(label, "ORC" if extension == ".orc" else "Avro")


def refuse_by_content(head: bytes, label: str) -> None:
    for name, start in _FORMATS.items():
        if re.match(start, head):
            raise _unread(label, name)
    if re.match(_ARCHIVE, head):
        raise DataError(
            f"{label} is compressed, or an archive such as a spreadsheet; {_UNPACKED}, so unpack "
            "it first, or save it as CSV"
        )


def _unread(label: str, name: str) -> DataError:
    return DataError(f"{label} is {name}, which is not read; convert it to Parquet first")
