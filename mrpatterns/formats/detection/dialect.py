"""Finding a table in the first lines of a file: its delimiter, its header and what lies above."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from mrpatterns.errors import DataError, UsageError, excerpt
from mrpatterns.formats.csv.delimited import Delimited
from mrpatterns.formats.csv.quoting import UNCLOSED, last_record_end, well_quoted, without_escapes
from mrpatterns.formats.names import fold, free_name
from mrpatterns.formats.options import InputOptions
from mrpatterns.formats.types.kinds import commonest_kind, kind_of

_ROWS = 60
_CUT_HEAD = 1 << 14  # lines with more characters than this may be only the start of their file
_QUOTED = '"(?:[^"]|"")*"'
_LOG_TIME = r"[^,]*\d\d:\d\d:\d\d,\d{3}[ \]]"  # log4j's and Python's, whose comma is no delimiter


@dataclass(frozen=True)
class Row:
    cells: list[str]
    line: int  # lines above it
    end: int  # lines up to its end

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


class Dialect:
    """The first lines of a file, read with one delimiter."""

    def __init__(
        self,
        lines: Sequence[str],
        delimiter: str,
        options: InputOptions,
        has_extension: bool = False,
        after_bom: bool = False,
    ) -> None:
        if options.escape:
            lines = [
                without_escapes(line.encode(), delimiter, options.escape).decode() for line in lines
            ]
        self.lines, self.delimiter, self.options = lines, delimiter, options
        self.has_extension = has_extension  # .csv or .tsv, which promises a header
        self.after_bom, self.spaced = after_bom, self._is_spaced()
        self.doubtful_header: Row | None = None
        if options.quotes is None:
            self.quoted = delimiter != "\t" or self._quotes_are_regular()
        else:
            self.quoted = options.quotes
        rows = self._below_comments(self._rows(self.quoted))[:_ROWS]
        self.titles = self._titles(rows)
        self.rows = rows[len(self.titles) :]
        self.width = len(self.rows[0].cells) if self.rows else 0
        fitting = sum(len(row.cells) == self.width for row in self.rows)
        self.regularity = fitting / max(len(self.rows), 1)

    def _is_spaced(self) -> bool:
        """Whether a space follows every delimiter in most of the rows."""
        bare = (re.sub(r'"[^"]*"', "x", line.rstrip()) for line in self.lines[:_ROWS])
        rows = [row for row in bare if self.delimiter in row and not row.startswith("#")]
        spaced = [
            not re.search(f"{re.escape(self.delimiter)}[^ ]", row) and f"{self.delimiter} " in row
            for row in rows
        ]
        return self.delimiter not in " \t" and 2 * sum(spaced) > len(spaced)

    def _rows(self, quoted: bool) -> list[Row]:
        """The first rows that hold anything."""
        rows: list[Row] = []
        start = plain = 0

        def feed() -> Iterator[str]:
            for number, line in enumerate(self.lines):
                if number == start and line.startswith(self.options.comment or ()):
                    line = ""
                elif number == start and not plain and line.startswith(("# ", "##")):
                    line = line if self._is_well_quoted(line) else line.replace('"', "")
                yield line

        csv.field_size_limit(max(csv.field_size_limit(), 1 << 25))
        reader = csv.reader(
            feed(),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
        )
        self.unreadable_line = None
        try:
            for cells in reader:
                row, start = Row(cells, start, reader.line_num), reader.line_num
                if row.filled or (self.options.header is False and '"' in self.lines[row.line]):
                    rows.append(row)
                    plain += not self.lines[row.line].startswith("#")
                if plain == _ROWS:
                    break
        except csv.Error:  # a lone CR; the rows so far will do
            self.unreadable_line = reader.line_num
        return rows

    def _text(self, row: Row) -> str:
        return "".join(self.lines[row.line : row.end]).rstrip("\r\n")

    def _is_well_quoted(self, text: str) -> bool:
        text = re.sub(f"(?<={re.escape(self.delimiter)}) +", "", text) if self.spaced else text
        return '"' not in text or bool(re.match(well_quoted(self.delimiter), text.rstrip("\r\n")))

    @property
    def _is_cut(self) -> bool:
        return sum(map(len, self.lines)) > _CUT_HEAD

    def _is_whole(self, row: Row) -> bool:
        """Whether the row closes its quotes, and not with those of a later one."""
        text = self._text(row)
        if "\n" in text:
            return self._is_well_quoted(text)
        return (
            self._is_well_quoted(text) or last_record_end(f"{text}\n".encode(), self.delimiter) > 0
        )

    def _quotes_are_regular(self) -> bool:
        cut_at = len(self.lines) if self._is_cut else None
        rows = (row for row in self._rows(True) if row.end != cut_at)
        texts = (text for text in map(self._text, rows) if not text.startswith("# "))
        return all(map(self._is_well_quoted, texts))

    def _below_comments(self, rows: list[Row]) -> list[Row]:
        """A row such as `#ff0000,red` or `# of items,price` that fits the table belongs to it."""
        table = [row for row in rows if not self.lines[row.line].startswith("#")]
        for index, row in enumerate(rows):
            line = self.lines[row.line]
            fits = not table or len(row.cells) == len(table[0].cells)
            if not line.startswith(("# ", "##")):
                if fits or not line.startswith("#"):
                    return rows[index:]
            elif fits and rows[index + 1 : index + 2] == table[:1] and self._heads(row, table):
                return rows[index:]
        return []

    def _heads(self, row: Row, table: Sequence[Row]) -> bool:
        """Whether the last line to start with `#` is the table's header, and not a comment."""
        if self.options.header is False:
            return False
        if table and self._is_header(table[0], table[1:]):
            return self._is_named(row) and not self._is_named(table[0])
        if len(row.cells) < 2:
            return self._heads_one_column(row, table)
        if self.has_extension and self.delimiter == "\t":
            return True
        # Edge lists have their column names in a comment, and prose has spaces after its commas.
        tight = self.delimiter not in "\t " and not any(c.startswith(" ") for c in row.cells)
        return tight or self._is_named(row)

    def _heads_one_column(self, row: Row, table: Sequence[Row]) -> bool:
        """Above words, `# name` is a name. More than that could be a remark."""
        if self._is_named(row) or not (self.has_extension and table) or self.options.header:
            return self._is_named(row)
        if len(row.cells[0].split()) > 2 and not self.options.columns:
            self.doubtful_header = row
        return len(row.cells[0].split()) <= 2

    def _titles(self, rows: list[Row]) -> list[Row]:
        """Lone cells above a recognised header."""
        count = next((index for index, row in enumerate(rows) if row.filled > 1), 0)
        if not count or self.options.header is False or self._is_named(rows[0]):
            return []
        if len(rows[0].cells) == 2 and not rows[0].cells[0]:
            return []  # `,price`: a header whose index column has no name
        cannot_head = self.options.header and len(rows[0].cells) < len(rows[count].cells)
        recognised = cannot_head or self._is_header(rows[count], rows[count + 1 :])
        return rows[:count] if recognised else []

    def _is_named(self, row: Row) -> bool:
        names = [fold(cell) for cell in row.cells]
        if self.options.columns:
            return names == list(map(fold, self.options.columns))
        return names == numbered(len(names)) or not self.options.named.isdisjoint(names)

    def _kinds(self, row: Row, below: Sequence[Row]) -> set[tuple[str | None, str | None]]:
        """What each cell of `row` looks like, with what the column under it looks like."""
        table = [other.cells for other in below if len(other.cells) == len(row.cells)]
        return {
            (
                None if cell in self.options.null else kind_of(cell),
                commonest_kind([cell for cell in column[:20] if cell not in self.options.null]),
            )
            for cell, *column in zip(row.cells, *table, strict=True)
        }

    def _is_header(self, row: Row, below: Sequence[Row]) -> bool:
        return self._is_named(row) or self._is_text_above_values(row, below)

    def _is_text_above_values(self, row: Row, below: Sequence[Row]) -> bool:
        return bool({("text", "number"), ("text", "date")} & self._kinds(row, below))

    @property
    def is_named(self) -> bool:
        return bool(self.rows) and self._is_named(self.rows[0])

    @property
    def shows_header(self) -> bool:
        return bool(self.rows) and (self.is_evident or self._is_header(self.rows[0], self.rows[1:]))

    @property
    def quotes_its_first_row(self) -> bool:
        if not self.rows or self.rows[0].line or self.options.header is False:
            return False
        between = re.escape(self.delimiter) + " " * self.spaced
        return bool(re.fullmatch(f"{_QUOTED}(?:{between}{_QUOTED})*", self._text(self.rows[0])))

    @cached_property
    def is_evident(self) -> bool:
        """Whether only the first row is all in quotes, as we write a doubtful header."""
        if not self.quotes_its_first_row:
            return False
        texts = [self._text(row) for row in self.rows[1:]]
        if self.width == 1:  # or else the lines of a story that starts with speech
            is_speech = self.rows[0].cells[0].endswith((".", "!", "?", ","))
            is_prose = any(
                re.search('[,;|\t"]', text) and not re.fullmatch(_QUOTED, text) for text in texts
            )
            if is_prose or (is_speech and not self.after_bom):
                return False
        needless = re.compile(r'"[^",;|\t\r\n]*[^",;|\s][^",;|\t\r\n]*"')
        cells = (cell for text in texts for cell in re.findall(_QUOTED, text))
        return self.after_bom or not any(map(needless.fullmatch, cells))

    def is_convincing(self) -> bool:
        """Whether lines with no extension to vouch for them are a table, not prose."""
        if self.delimiter == " ":  # spaces delimit only an edge list
            return self.regularity == 1 and all(c.isdigit() for r in self.rows for c in r.cells)
        if self.is_named or self.is_evident or (self.shows_header and self.regularity > 0.5):
            return True
        if self.width < 2 or self.regularity < 0.9:
            return False
        if self.delimiter == "\t":
            return any(row.cells[0].strip() for row in self.rows)
        if self.spaced or all(re.match(_LOG_TIME, self._text(row)) for row in self.rows):
            return False
        later = [cell for row in self.rows for cell in row.cells[1:] if kind_of(cell) != "number"]
        return 2 * sum(cell.startswith(" ") or not cell for cell in later) <= len(later)

    def layout(self, label: str, is_guess: bool, notes: list[str]) -> tuple[Delimited, int]:
        """The table's layout, and the number of lines above its first record.

        `is_guess` says that nothing but these lines makes the file a table.
        """
        options, flag = self.options, self.options.prefix
        if not self.rows and self.unreadable_line:
            raise DataError(
                f"{label}, line {self.unreadable_line}: some lines end in CR and some in LF; "
                "save the file with one kind of line end"
            )
        if not self.rows and self._is_cut:
            raise DataError(f"{label}: its first {len(self.lines)} lines are blank or comments")
        if not self.rows:
            return Delimited(tuple(options.columns), self.delimiter), len(self.lines)
        if row := self.doubtful_header:
            raise UsageError(
                f"{label}, line {row.line + 1}: this could be a comment or the header; say which "
                f"with {flag}comment '#' or {flag}columns NAME\n  {excerpt(self._text(row))}"
            )
        first = self.rows[0]
        text = self._text(first)
        header = options.header
        if header is None and options.columns:
            header = self.shows_header
            if header and not self.is_named:
                notes.append(
                    f"{label}: skipped a header, since it is text above numbers or dates "
                    f"(--no-{flag[2:]}header keeps it): {excerpt(text, 60)}"
                )
        elif header is None:
            header = self.shows_header or self.has_extension
            reads_as_data = {("number", "number"), ("date", "date")}
            if (
                not self.shows_header
                and header
                and reads_as_data & self._kinds(first, self.rows[1:])
            ):
                raise UsageError(
                    f"{label}: the first row reads as data, but may be a header; say which with "
                    f"{flag}header or --no-{flag[2:]}header\n  {excerpt(text)}"
                )
            if not header:
                notes.append(
                    f"{label} shows no header, so its columns are c1 to c{self.width} "
                    f"({flag}header or {flag}columns says otherwise)"
                )
        if options.columns and len(options.columns) != self.width:
            raise UsageError(
                f"{flag}columns has {len(options.columns)} names, "
                f"but {label} has {self.width} columns"
            )
        if header and self.quoted and not self._is_whole(first):
            raise DataError(f"{label}, line {first.line + 1}: {UNCLOSED}")
        for title in self.titles:
            shown = excerpt(self.lines[title.line].strip(), 60)
            notes.append(f"{label}: skipped the title on line {title.line + 1}: {shown}")
        names = options.columns or (_distinct(first.cells) if header else numbered(self.width))
        guesses = {"table"} if is_guess and not header else set()
        if self.delimiter == "\t" and options.quotes is None and not self.is_evident:
            is_seen = any(re.search('(?:^|\t)"', self._text(row)) for row in self.rows)
            guesses.add("quotes" if is_seen else "quotes, if any")
        layout = Delimited(
            tuple(names),
            self.delimiter,
            self.quoted,
            options.comment,
            options.escape,
            self.spaced,
            frozenset(guesses),
            named=list(names) != numbered(self.width),
            header_line=text if header and not options.columns else None,
            header_is_no_data=self.is_evident or self._is_text_above_values(first, self.rows[1:]),
        )
        return layout, first.end if header else first.line


def numbered(width: int) -> list[str]:
    return [f"c{position + 1}" for position in range(width)]


def _distinct(cells: Sequence[str]) -> list[str]:
    """Column names from a header, which may leave some out or repeat them."""
    names: dict[str, None] = {}
    for cell, default in zip(cells, numbered(len(cells)), strict=True):
        names[free_name(cell.strip() or default, names.__contains__, "{stem}_{n}")] = None
    return list(names)


def best_dialect(
    lines: Sequence[str],
    options: InputOptions,
    usual: str | None,
    has_extension: bool = False,
    after_bom: bool = False,
) -> Dialect | None:
    """The likeliest reading. `usual` is the delimiter of a file that is known to be a table."""

    def with_mark(mark: str) -> Dialect:
        return Dialect(lines, mark, options, has_extension, after_bom)

    if options.delimiter:
        return with_mark(options.delimiter)
    if lines and (quoted := re.match(f"{_QUOTED}([\t;|,]?)", "".join(lines[:5]))):
        evident = with_mark(quoted[1] or usual or ",")
        if evident.is_evident:
            return evident
    # In a tie the comma comes last: it also turns up in numbers and in prose.
    text = "".join(lines)
    marks = [mark for mark in ("\t;|," if usual else "\t;|, ") if mark in text]
    tables = [table for mark in marks if (table := with_mark(mark)).width > 1]
    if not usual:
        tables = [table for table in tables if table.is_convincing()]
    # A lone column of values such as `a|b` is not a title above a table.
    tables = [t for t in tables if t.delimiter == usual or t.shows_header or not t.titles]
    if tables:
        return max(tables, key=lambda table: (table.regularity, not table.titles))
    table = with_mark(usual or ",")
    if usual:
        return table
    if table.regularity < 1:
        table = with_mark("\t")
    return table if table.width == 1 and table.shows_header else None
