"""The launch sample of an input: which columns it has, and of what type."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from typing import cast

import polars as pl

from mrpatterns.errors import UsageError
from mrpatterns.formats import jsontext
from mrpatterns.formats.detection.inputs import Input, read_block
from mrpatterns.formats.files.blocks import Block, at_least_one, coalesced
from mrpatterns.formats.jsonl import field_names
from mrpatterns.formats.layout import Layout, Types
from mrpatterns.formats.lines import join_lines
from mrpatterns.formats.names import FILE, RECORD, fold, unnamed
from mrpatterns.formats.options import DECLARED_KINDS, InputOptions
from mrpatterns.formats.paths import EACH, column_of, shown
from mrpatterns.formats.text import LINE
from mrpatterns.formats.types import clocks, numbers
from mrpatterns.formats.types.claims import FEW, ClocksAgree, HasNoCodes, IsText
from mrpatterns.formats.types.columns import ColumnType, as_text
from mrpatterns.formats.types.inference import infer, is_settled, native
from mrpatterns.formats.types.kinds import Kind, kind_of

_BYTES, _FILES, _VALUES = 1 << 18, 8, 5000


class RecordSample:
    """Some records, from which columns and types are told. Each type is worked out on demand."""

    def __init__(self, layout: Layout, options: InputOptions, known: Types | None = None) -> None:
        self.layout, self.options = layout, options
        self._types = dict(known or {})
        self._texts: dict[str, pl.Series] = {}

    @cached_property
    def records(self) -> pl.Series:
        raise NotImplementedError

    @cached_property
    def columns(self) -> list[str]:
        known = self.layout.columns
        return list(known) if known or not self.layout.open_ended else field_names(self.objects)

    @cached_property
    def is_read_in_python(self) -> bool:
        return self.layout.is_read_in_python(self.records)

    @property
    def shapeless(self) -> bool:
        """Whether the input is empty and has no header, so that no column name can be wrong."""
        return self.records.is_empty() and self.columns in ([], [LINE])

    @property
    def is_as_stored(self) -> bool:
        """Whether these are an input's own records, whose types and values no option changes."""
        return False

    def find(self, name: str, thorough: bool = True) -> str | None:
        """The column that the user means by `name`. `thorough` looks beyond the sample."""
        if name in self.columns:
            return name
        for spelling in (fold(name), fold(name.replace("_", " "))):
            for column in self.columns:
                if fold(column) == spelling:
                    return column
        if self.layout.open_ended:
            if name.partition(".")[0] in self.columns and self._cells(name).count():
                return name
            if thorough and any(cells.count() for cells in self.read_on(name)):
                return name
        return name if name == LINE or (thorough and self.shapeless) else None

    def read_on(self, column: str) -> Iterator[pl.Series]:
        """The column's cells throughout the input."""
        return iter(())

    def _cells(self, column: str) -> pl.Series:
        if column == FILE:
            return pl.Series(["file"])
        if column == LINE and column not in self.columns:
            return as_text(self.records)
        if self.records.is_empty() and not self.layout.typed:
            return pl.Series([], dtype=pl.String)
        if self.layout.open_ended:
            return jsontext.decoded(jsontext.compact(self._json(column)))
        if column in self.columns:
            return unnamed(self._table[column])
        return unnamed(self.layout.cells(self.records, [column]).to_series())

    @cached_property
    def objects(self) -> pl.Series:
        """Open-ended records as JSON objects."""
        return unnamed(self.layout.objects(self.records))

    def _json(self, column: str) -> pl.Series:
        """The JSON text of a field. All those at the top are found at once."""
        if column not in self._texts:
            names = self.columns if column in self.columns else [column]
            found = jsontext.member_columns(join_lines(self.objects), len(self.objects), names)
            self._texts |= {text.name: unnamed(text) for text in found}
        return self._texts[column]

    @cached_property
    def _table(self) -> pl.DataFrame:
        return self.layout.cells(self.records, self.columns)

    def is_blank(self, column: str) -> bool:
        """Whether the column has shown only missing values so far."""
        cells = as_text(self._cells(column)).drop_nulls().str.strip_chars()
        return cells.is_in([*numbers.NO_NUMBER, *self.options.null]).all()

    def holds_truths(self, column: str) -> bool:
        """Whether the column is text that has shown nothing but true and false, in any case."""
        cells = self._cells(column).drop_nulls()
        if cells.dtype != pl.String or cells.is_empty():
            return False
        return cells.str.to_lowercase().is_in(["true", "false", *self.options.null]).all()

    def has_words(self, column: str) -> bool:
        """Whether any cell is present, but is neither a number nor a date."""
        cells = self._cells(column)
        if cells.dtype != pl.String:
            return False
        distinct = (
            self.type_of(column).without_nulls(cells).drop_nulls().unique(maintain_order=True)
        )
        return any(kind_of(cell) == "text" for cell in distinct.head(300))

    def code_widths(self, column: str) -> set[int]:
        """The lengths of the cells, if they pass for numbers but some are codes, like 02134."""
        cells = self._cells(column).drop_nulls()
        if cells.dtype != pl.String or self._declared(column):
            return set()
        if not cells.str.contains(numbers.CODE).any() or self.type_of(column).kind != "number":
            return set()
        return set(cells.filter(~cells.is_in(numbers.NO_NUMBER)).str.len_chars())

    def ranked_type(self, column: str) -> ColumnType:
        """The type by which to put the column in order, which for times is not plain text."""
        if (digits := self.clock_digits(column)) < 0:
            raise UsageError(clocks.mixed_message(shown(column)))
        return replace(self.checked_type(column), clock=digits)

    def checked_type(self, column: str) -> ColumnType:
        """The type, with the claims that ranking a column of text rests on."""
        type, cells = self.type_of(column), self._cells(column)
        if type.kind != "text" or self._declared(column) or self.layout.typed or column == FILE:
            return type
        distinct = type.without_nulls(cells).drop_nulls().unique(maintain_order=True)
        if self.clock_digits(column) > 0:
            shapes = distinct.filter(distinct.str.replace_all("[0-9]", "0").is_first_distinct())
            times = sorted(shapes, key=lambda cell: ":" not in cell)
            return replace(type, claims=(ClocksAgree(shown(column), tuple(times)),))
        few = len(distinct) <= FEW
        return replace(type, claims=(IsText(shown(column), tuple(distinct)),)) if few else type

    def type_for_python(self, column: str, in_use: bool = True) -> ColumnType:
        """A JSON string stays a string, as does a code such as `007`; the month `07` does not."""
        type, widths = self.type_of(column, in_use), self.code_widths(column)
        if type.kind == "text" and not type.quoted and self.holds_truths(column):
            return type.as_kind("boolean")
        if type.kind != "number":
            return self.checked_type(column) if in_use else type
        if type.quoted or (len(widths) == 1 and min(widths) > 2):
            return type.as_kind("text")
        is_guess = not self._declared(column) and max(widths, default=0) < 3
        return replace(type, claims=(HasNoCodes(shown(column)),)) if is_guess else type

    def clock_digits(self, column: str, in_use: bool = True) -> int:
        """As `clocks.digits`, but negative if 4:13 could mean two things there."""
        type = self.type_of(column, in_use)
        if type.kind != "text" or self._declared(column):
            return 0
        cells = type.without_nulls(as_text(self._cells(column)))
        return -digits if (digits := clocks.digits(cells)) and clocks.is_mixed(cells) else digits

    def item_type(self, column: str) -> ColumnType | None:
        """The type of the elements, if the column holds lists."""
        cells = self._cells(column)
        if self.type_of(column).kind != "nested" or cells.dtype == pl.Struct:
            return None
        if (
            cells.dtype == pl.String
            and cells.str.starts_with("{").sum() > cells.str.starts_with("[").sum()
        ):
            return None
        found = self.type_of(column + EACH, in_use=False)
        return found.as_kind("text") if found.quoted and found.kind == "number" else found

    def shows(self, path: str) -> bool:
        """Whether any record has a value at the end of this path."""
        if self.layout.typed:
            return self.dtype_of(path) != pl.Null
        return any(cells.count() for cells in chain([self._cells(path)], self.read_on(path)))

    def dtype_of(self, column: str) -> pl.DataType:
        """How the column's cells arrive: as text, unless the format has types of its own."""
        return self._cells(column).dtype

    def type_of(self, column: str, in_use: bool = True) -> ColumnType:
        """For a column `in_use`, this reads on while it has shown nothing, or only ambiguity."""
        if column == FILE:
            return ColumnType(quoted=True)
        if column not in self._types or self.dtype_of(column) != pl.String:
            found, settled = self._infer(column, self.read_on(column) if in_use else ())
            if not (settled or in_use):
                return found
            self._types[column] = found
        return self._types[column]

    def _declared(self, column: str) -> Kind | None:
        """What --type says of the column."""
        kind = self.options.declared(shown(column))
        return cast(Kind | None, DECLARED_KINDS.get(kind or ""))

    def _infer(self, column: str, more: Iterable[pl.Series]) -> tuple[ColumnType, bool]:
        options, cells, kind = self.options, self._cells(column), self._declared(column)
        if cells.dtype != pl.String and kind is None:
            return native(cells.dtype), True
        blank = ColumnType(kind or "text", nulls=tuple(options.null), quoted=kind == "text")
        if kind == "text":
            return blank, True
        if self.layout.typed and kind is None:
            return replace(blank, quoted=True), True
        if options.decimal_comma and self._is_bare_json(column):
            options = replace(options, decimal_comma=False)
        found = None
        for batch in chain([cells], map(unnamed, more)):
            values = as_text(batch).drop_nulls().unique(maintain_order=True).head(_VALUES).to_list()
            latest = infer(values, options, kind)
            if latest and options.declared(shown(column)) in ("decimal", "timestamp"):
                latest = replace(latest, narrow=False)
            if latest and latest.kind == "number" and not latest.decimal and latest.doubtful == ",":
                # Among semicolons, 1.500 is as likely to be in the thousands.
                if (delimiter := getattr(self.layout, "delimiter", "")) == ";":
                    latest = replace(latest, decimal=self._decimal_mark, doubtful=",.")
                elif not latest.narrow and (delimiter != "," or not is_settled(latest, values)):
                    latest = replace(latest, decimal=self._decimal_mark)
            if latest and is_settled(latest, values) and (found is None or _decides(latest)):
                return self._as_in_json(column, latest, values, kind), True
            found = found or latest
        return found or blank, False

    @cached_property
    def _decimal_mark(self) -> str | None:
        """What the other columns show, for one whose own numbers could be read either way."""
        if self.layout.format not in ("csv", "tsv"):
            return None
        cells = pl.concat(map(unnamed, self._table.head(200))).drop_nulls().str.strip_chars()
        return numbers.decimal_mark(cells.filter(cells.str.contains("^[-+0-9][0-9]*[.,]")))

    def written(self, column: str) -> pl.Series:
        """The first values of a JSON field, as JSON text."""
        written = self._json(column).drop_nulls().head(500)
        return written.filter(written != "null")

    def _is_bare_json(self, column: str) -> bool:
        return self.layout.open_ended and not self.written(column).str.starts_with('"').any()

    def _as_in_json(
        self, column: str, found: ColumnType, values: Sequence[str], declared: Kind | None
    ) -> ColumnType:
        """JSON says itself what is a string, a truth value or nested."""
        if declared or not self.layout.quotes_text:
            return found
        written = self.written(column)
        if found.kind == "text" and set(values) <= {"true", "false"}:
            found = found.as_kind("boolean")
        # A field that only reading on has found has no JSON text to go by, just its cells.
        shown = jsontext.unwrapped(written) if len(written) else pl.Series(values, dtype=pl.String)
        if found.kind == "text" and shown.str.contains(r"^[\[{]").any():
            return found.as_kind("nested")
        return replace(found, quoted=len(written) > 0 and written.str.starts_with('"').all())


def _decides(type: ColumnType) -> bool:
    return type.decimal is not None or type.day_first is not None


class InputSample(RecordSample):
    """The start of an input's first few files."""

    def __init__(self, input: Input) -> None:
        self.input = input
        sources = input.sources[: 1 if input.layout.typed else _FILES]
        firsts = (islice(source.blocks(input.access, _BYTES), 1) for source in sources)
        blocks = coalesced(chain.from_iterable(firsts), _BYTES)
        self.blocks = list(at_least_one(blocks, input.layout))
        super().__init__(input.layout.as_written(), input.options)

    @cached_property
    def records(self) -> pl.Series:
        parts = [self._read(block, [], True)[RECORD].head(_VALUES) for block in self.blocks]
        return pl.concat([part.clear().cast(pl.String) if _raw(part) else part for part in parts])

    @property
    def is_as_stored(self) -> bool:
        return not (self.options.type or self.options.null)

    def _read(self, block: Block, columns: Sequence[str], whole: bool) -> pl.DataFrame:
        # Bad records are the run's to report, once, in the order of the input.
        return read_block(block, self.input.layout, columns, whole, lambda *_, **__: None)

    def read_on(self, column: str) -> Iterator[pl.Series]:
        if column_of(column) in self.columns or self.layout.open_ended:
            for block in self.input.blocks(4 << 20):
                yield self._read(block, [column], False)[column]


def _raw(records: pl.Series) -> bool:
    return records.dtype == pl.Binary
