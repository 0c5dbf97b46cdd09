"""An input: the files behind some paths, read as one run of records with one set of columns."""

import mimetypes
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import polars as pl

from mrpatterns.errors import DataError, UsageError
from mrpatterns.formats import jsontext
from mrpatterns.formats.csv.delimited import Delimited
from mrpatterns.formats.detection.detector import BY_EXTENSION, Detector, Source
from mrpatterns.formats.files import hive
from mrpatterns.formats.files.blocks import Block, at_least_one, coalesced
from mrpatterns.formats.files.chunks import Each
from mrpatterns.formats.files.decoding import TOO_LONG, extensions
from mrpatterns.formats.files.finding import File, FileAccess, is_uri
from mrpatterns.formats.jsonl import JsonLines
from mrpatterns.formats.layout import Layout, Numbers
from mrpatterns.formats.lines import Reject
from mrpatterns.formats.names import RECORD, ROW, fold, frame_of
from mrpatterns.formats.options import InputOptions
from mrpatterns.formats.parquet import Parquet
from mrpatterns.formats.paths import column_of
from mrpatterns.formats.text import Text


class Input:
    """Its `sources`, a file each, and the `layout` that their records are brought to."""

    def __init__(self, paths: Sequence[str], options: InputOptions, access: FileAccess) -> None:
        self.label = ", ".join("stdin" if path == "-" else path for path in paths)
        self.options, self.access = options, access
        files = [file for path in paths for file in access.find(path)]
        detector = Detector(access, options)
        pages = [file for file in files if _format_by_name(file) == "html"]
        if pages and options.visible_text:
            pages = [file for file in files if not _is_part_of_a_page(file)]
        if (
            pages
            and len(pages) < len(files)
            and (options.pages_only or options.visible_text or options.format == "html")
        ):
            detector.notes.append(f"left out {len(files) - len(pages)} files that are not HTML")
            files = pages
        access.prefetch(files)
        self.files = files
        described = (
            detector.describe(file, number, name)
            for number, (file, name) in enumerate(zip(files, self._names(), strict=True))
        )
        self.sources = [source for source in described if source]
        self.notes = detector.notes
        self.layout = self._with_folder_columns(self._common_layout())

    def _names(self) -> list[str]:
        """What each file is called as a record: a page by its place in the site."""
        if self.options.format == "documents":
            return [file.label for file in self.files]
        if not any("html" in (self.options.format, _format_by_name(file)) for file in self.files):
            return [""] * len(self.files)

        def absolute(path: str) -> str:
            return "/" + path if is_uri(path) else os.path.abspath(path)

        site = os.path.commonpath([absolute(file.root) for file in self.files])
        return [os.path.relpath(absolute(file.label), site) for file in self.files]

    def _common_layout(self) -> Layout:
        """The layout that all records are brought to. Columns match by name."""
        if any(source.layout.columns or source.layout.open_ended for source in self.sources):
            self.sources = [s for s in self.sources if s.layout.columns or s.layout.open_ended]
        if not self.sources:
            format = self.options.format or next(map(_format_by_name, self.files), None)
            if format in ("csv", "tsv"):
                return Delimited(tuple(self.options.columns), "," if format == "csv" else "\t")
            return JsonLines() if format == "jsonl" else Text()
        first = self.sources[0]
        spelling = {fold(name): name for name in reversed(first.layout.columns)}
        columns = dict.fromkeys(first.layout.columns)
        for index, source in enumerate(self.sources):
            if source.layout == first.layout:
                continue
            _check_alike(first, source, self.options.prefix)
            own = source.layout.columns
            names = [n if n in columns else spelling.setdefault(fold(n), n) for n in own]
            names = names if len(set(names)) == len(own) else list(own)
            columns.update(dict.fromkeys(names))
            self.sources[index] = replace(
                source, layout=replace(source.layout, columns=tuple(names))
            )
        layouts = {source.layout for source in self.sources}
        if isinstance(first.layout, Parquet):
            schemas = (each.schema for each in layouts if isinstance(each, Parquet))
            try:
                schema = pl.concat(map(pl.Schema.to_frame, schemas), how="diagonal_relaxed").schema
            except pl.exceptions.PolarsError as error:
                raise DataError(
                    f"{self.label}: its files' columns differ in type ({error})"
                ) from None
            return Parquet(tuple(columns), tuple(schema[name] for name in columns))
        if isinstance(first.layout, Delimited) and len(layouts) > 1:
            kept = first.layout.header_line if len(columns) == len(first.layout.columns) else None
            return replace(first.layout, columns=tuple(columns), quoted=True, header_line=kept)
        return first.layout

    def _with_folder_columns(self, layout: Layout) -> Layout:
        """Spark and pandas keep a partition's key only in the names of its KEY=VALUE folders."""
        if not (isinstance(layout, Delimited | Parquet) or layout.format == "jsonl"):
            return layout
        found = [hive.values_in(s.file.path.removeprefix(s.file.root)) for s in self.sources]
        # Our own parts have whole records. Their folders may be named after a formula.
        are_ours = all(re.search(r"/part-\d{5}(-1)*\.\w+$", s.file.path) for s in self.sources)
        for name in dict.fromkeys(name for values in found for name in values):
            is_wanted = not are_ours or fold(name) in self.options.named
            if not is_wanted or fold(name) in map(fold, layout.columns):
                continue
            texts = (values.get(name) or "0" for values in found)
            whole = all(re.fullmatch("0|-?[1-9][0-9]{0,17}", text) for text in texts)
            if isinstance(layout, Parquet):
                dtypes = (*layout.dtypes, pl.Int64() if whole else pl.String())
                layout = Parquet((*layout.columns, name), dtypes)
            elif isinstance(layout, Delimited):
                columns = (*layout.columns, name)
                layout = replace(layout, columns=columns, quoted=True, header_line=None)
            else:
                layout = replace(layout, folder_keys=(*layout.folder_keys, (name, whole)))
        return layout

    @property
    def size(self) -> int | None:
        """About how many bytes of records there are; None if one file is a pipe."""
        total = 0
        for source in self.sources:
            if source.file.size is None:
                return None
            packed = source.decoding.compression or isinstance(source.layout, Parquet)
            total += source.file.size * (5 if packed else 1)
        return total

    def blocks(self, size: int, each: Each = map) -> Iterator[Block]:
        blocks = (source.blocks(self.access, size, each) for source in self.sources)
        return at_least_one(coalesced(chain.from_iterable(blocks), size), self.layout)


def read_block(
    block: Block,
    common: Layout,
    columns: Sequence[str],
    whole: bool,
    reject: Reject,
    numbers: Numbers | None = None,
) -> pl.DataFrame:
    """A block's records as the input's `common` layout has them.

    A column that it lacks comes from its folders' names, or else is missing. Those of `numbers`
    may come as that dtype in place of text.
    """
    own, data, lines = block.layout, block.data, block.lines
    if block.oversized:
        reject([0], TOO_LONG)
        data, lines = b"", 0
    if common.folder_keys:
        records = _with_folder_keys(block, common, own.read(data, lines, [], True, reject))
        return records.hstack(own.cells(records[RECORD], columns).get_columns() if columns else [])
    rewritten = whole and own != common and isinstance(own, Delimited | Parquet)
    wanted = list(dict.fromkeys([*common.columns, *columns])) if rewritten else columns
    known = set(own.columns)
    present = [name for name in wanted if own.open_ended or column_of(name) in known]
    reading = own.with_numbers(numbers) if numbers and not rewritten else own
    frame = reading.read(data, lines, present, whole and not rewritten, reject)
    for name in wanted if len(present) < len(wanted) else ():
        if name not in frame.columns:
            cells = pl.Series(
                [hive.values_in(s.file).get(name) for s in block.spans], dtype=pl.String
            )
            if isinstance(common, Parquet) and cells.count():
                cells = cells.cast(common.dtype_of(name), strict=False)
            frame = frame.hstack([block.by_span(cells, frame[ROW]).alias(name)])
    if rewritten:
        texts = common.render(frame_of(frame[name] for name in common.columns), {})
        frame = frame_of([frame[ROW], *(frame[name] for name in columns), texts.alias(RECORD)])
    return frame


def _with_folder_keys(block: Block, common: Layout, frame: pl.DataFrame) -> pl.DataFrame:
    """JSON records, with each key of their folders that they lack."""
    records = frame[RECORD]
    for name, is_integer in common.folder_keys:
        values = pl.Series([hive.values_in(s.file).get(name) for s in block.spans], dtype=pl.String)
        cells = block.by_span(
            values.cast(pl.Int64, strict=False) if is_integer else values, frame[ROW]
        )
        lacks = pl.Series(
            [name not in each for each in jsontext.members(records.to_list())], dtype=pl.Boolean
        )
        added = common.splice(records, common.render(frame_of([cells.alias(name)]), {}))
        records = added.zip_with(lacks, records)
    return frame.with_columns(records.alias(RECORD))


def _format_by_name(file: File) -> str | None:
    return BY_EXTENSION.get(extensions(file.path)[0])


def _is_part_of_a_page(file: File) -> bool:
    kind = mimetypes.guess_type(file.path)[0] or ""
    return kind.startswith(("image/", "font/", "audio/", "video/")) or kind.endswith(
        ("css", "javascript")
    )


def _check_alike(first: Source, other: Source, flag: str) -> None:
    a, b = first.layout, other.layout
    if type(a) is not type(b):
        raise UsageError(
            f"{first.file.label} is {a.format} but {other.file.label} is {b.format}; "
            f"name files of one kind, or read them all alike with {flag}format"
        )
    if isinstance(a, Delimited) and set(map(fold, a.columns)).isdisjoint(map(fold, b.columns)):
        raise UsageError(
            f"{first.file.label} and {other.file.label} have no column in common, so one may lack "
            f"a header; if so, name the columns with {flag}columns"
        )
