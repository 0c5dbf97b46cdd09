"""Values computed by SQL or by a Polars expression."""

import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, product
from typing import Any

import polars as pl

from mrpatterns.core.formulas.sql import NOT_PER_RECORD
from mrpatterns.core.records.block import ParsedBlock
from mrpatterns.core.records.fields import Computed
from mrpatterns.errors import DataError, UsageError
from mrpatterns.formats import jsontext
from mrpatterns.formats.names import ROW
from mrpatterns.formats.types.columns import ColumnType, computable
from mrpatterns.formats.types.inference import native

_ARITHMETIC = re.compile(r"(?i)[-+*^]|pow|mul|sum|abs")
_NARROW = (pl.Int8, pl.Int16, pl.Int32, pl.UInt8, pl.UInt16, pl.UInt32)


@dataclass(frozen=True, eq=False)
class Expression(Computed):
    formula: str | pl.Expr = ""
    mentions: Sequence[str] = ()  # the formula's columns, with repeats; the first of each is a use

    def compute(
        self, block: ParsedBlock, cells: pl.DataFrame, inputs: list[pl.Series]
    ) -> pl.Series:
        frame = self._frame(cells[ROW], inputs)
        try:
            values = self._exactly(frame, block)
        except pl.exceptions.PolarsError as error:
            row = self._first_failure(frame)
            raise DataError(block.describe(row, f"{self.label}: {_reason(error)}")) from None
        return values.fill_null(False) if self.result == "truth" else computable(values)

    def _frame(self, rows: pl.Series, inputs: Sequence[pl.Series]) -> pl.DataFrame:
        columns = [rows]
        for name, (_, type), values in zip(
            dict.fromkeys(self.mentions), self.uses, inputs, strict=True
        ):
            is_json_array = type.kind == "nested" and values.dtype == pl.String
            columns.append((jsontext.elements(values) if is_json_array else values).alias(name))
        return pl.DataFrame(columns)

    def evaluate(self, frame: pl.DataFrame) -> pl.Series:
        # ROW makes a constant as long as the block, and an aggregate an error.
        if isinstance(self.formula, str):
            query = f'select "{ROW}", ({self.formula}\n) as "{ROW}s" from self'
            return frame.lazy().sql(query).collect().to_series(1)
        return frame.select(ROW, self.formula.alias(ROW + "s")).to_series(1)

    def _exactly(self, frame: pl.DataFrame, block: ParsedBlock) -> pl.Series:
        """Integers wrap silently, so bound what the formula can reach and widen them to suit."""
        integers = [name for name in frame.columns[1:] if frame[name].dtype.is_integer()]
        text = str(self.formula)
        if not integers or frame.is_empty() or not _ARITHMETIC.search(text):
            return self.evaluate(frame)
        peak = {name: int(frame[name].cast(pl.Float64).abs().max() or 0) for name in integers}  # type: ignore[arg-type]
        factors = [
            *(peak.get(name, 0) for name in self.mentions),
            *map(int, re.findall(r"\d+", text)),
        ]
        reach = math.inf if re.search(r"(?i)\^|pow", text) else math.prod(f + 1 for f in factors)
        if reach < 2**63:
            return self.evaluate(frame)
        values = self.evaluate(frame.cast(dict.fromkeys(integers, pl.Int128)))
        if reach < 2**127 or values.dtype.is_float():
            return values
        rough = self.evaluate(frame.cast(dict.fromkeys(integers, pl.Float64)))
        if not values.dtype.is_integer():  # a comparison, say, of numbers that may have wrapped
            return rough if max(peak.values()) < 2**53 else values
        if (wrapped := (rough.abs() >= 2.0**127).arg_true()).len():
            cause = f"{self.label} has more than 38 digits, too many to compute exactly"
            block.reject([frame[ROW][wrapped[0]]], cause, skippable=False)
        return values

    def _first_failure(self, frame: pl.DataFrame) -> int:
        while frame.height > 1:
            half = frame.height // 2
            try:
                self.evaluate(frame[:half])
                frame = frame[half:]
            except pl.exceptions.PolarsError:
                frame = frame[:half]
        return int(frame[ROW][0])


def typed_expression(
    untyped: Expression,
    columns: Sequence[tuple[str, ColumnType, pl.DataType]],
    as_text: set[str],
    codes: set[str],
) -> Expression:
    """Choose the type to read each column as: its own if the formula allows, else the other.

    So `zip like '0%'` reads digits as text, and `code > 5` reads a column of mixed text as numbers.
    The `codes` are tried as text first.
    """
    choices = [list(_readings(type, name in as_text)) for name, type, _ in columns]
    first = [each[-1 if c[0] in codes else 0] for c, each in zip(columns, choices, strict=True)]
    failure: Exception | None = None
    for types in chain([first] if codes else [], islice(product(*choices), 256)):
        uses = [(name, type) for (name, _, _), type in zip(columns, types, strict=True)]
        candidate = replace(untyped, uses=uses)
        blanks = [
            t.parse(pl.Series([], dtype=c[2])).values for c, t in zip(columns, types, strict=True)
        ]
        frame = candidate._frame(pl.Series(ROW, [], pl.UInt32), blanks)
        try:
            _check_per_record(candidate.formula, frame.schema)
            candidate = replace(candidate, formula=_widened(candidate.formula, frame.lazy()))
            dtype = candidate.evaluate(frame).dtype
        except pl.exceptions.PolarsError as error:
            failure = failure or error
            continue
        if types is first and pl.String() in _compared_with_numbers(candidate.formula, frame):
            continue  # `zip = 2134` would look for that text
        demoted = {
            name
            for name, (_, own, _), type in zip(frame.columns[1:], columns, types, strict=True)
            if own.kind != type.kind == "text"
        }
        if demoted and any(len(pair & demoted) == 1 for pair in _ranked_pairs(candidate.formula)):
            failure = failure or UsageError("it ranks values of different types")
            continue  # in `code > n`, it is `code` that has to change
        if untyped.result == "truth" and dtype != pl.Boolean:
            failure = failure or UsageError(f"it gives {native(dtype).kind}, not true or false")
        elif untyped.result == "number" and not dtype.is_numeric():
            failure = failure or UsageError(f"it gives {native(dtype).kind}, not a number")
        else:
            _check_times(candidate.formula, frame)
            return replace(candidate, type=native(dtype))
    reason = _reason(failure)
    raise UsageError(NOT_PER_RECORD if "GROUP BY" in reason else reason)


def _check_times(formula: str | pl.Expr, frame: pl.DataFrame) -> None:
    """Refuse the likes of `day > 2025-01-01`, which is a subtraction."""
    dtypes = frame.dtypes, _compared_with_numbers(formula, frame)
    if all(any(dtype.is_temporal() for dtype in each) for each in dtypes):
        raise UsageError(
            "it compares a date or a length of time with a number; write a date in quotes, "
            "as in '2024-03-14', and a length of time as in interval '2 hours'"
        )


def _compared_with_numbers(formula: str | pl.Expr, frame: pl.DataFrame) -> Iterator[pl.DataType]:
    """The dtypes on both sides of each comparison that has a number on one."""

    def dtype_of(part: pl.Expr) -> Any:
        try:
            dtype = frame.lazy().select(part).collect_schema().dtypes()[0]
        except pl.exceptions.PolarsError:  # it makes sense only within the whole
            return pl.Null()
        return dtype.inner if isinstance(dtype, pl.List) else dtype

    for whole in _parts(formula):
        dtypes = list(map(dtype_of, whole.meta.pop())) if dtype_of(whole) == pl.Boolean else []
        if any(dtype.is_numeric() for dtype in dtypes):
            yield from dtypes


def _ranked_pairs(formula: str | pl.Expr) -> Iterator[set[str]]:
    """Columns that stand on the two sides of a `<` or a `>`."""
    for whole in _parts(formula):
        columns = {side.meta.output_name() for side in whole.meta.pop() if side.meta.is_column()}
        if len(columns) > 1 and re.search(r"\) [<>]=? \(|\.is_between\(", str(whole)):
            yield columns


def _parts(formula: str | pl.Expr) -> Iterator[pl.Expr]:
    try:
        pending = [pl.sql_expr(formula) if isinstance(formula, str) else formula]
    except pl.exceptions.PolarsError:  # some SQL can be parsed only as part of a query
        return
    while pending:
        yield (whole := pending.pop())
        pending += whole.meta.pop()


def _widened(formula: str | pl.Expr, frame: pl.LazyFrame) -> str | pl.Expr:
    """A month has 8 bits and a length no sign, so arithmetic on them would wrap; SQL's does not."""
    if isinstance(formula, str) or not _ARITHMETIC.search(str(formula)):
        return formula
    casts = {_as_json(part): _as_json(part.cast(pl.Int64)) for part in _narrow(formula, frame)}
    if not casts:
        return formula
    # Polars cannot replace a part of an expression, but a part's JSON lies within the whole's.
    text = _as_json(formula)
    for part in sorted(casts, key=len, reverse=True):
        text = text.replace(part, casts[part])
    return pl.Expr.deserialize(io.StringIO(text), format="json")


def _as_json(formula: pl.Expr) -> str:
    return formula.meta.serialize(format="json")


def _narrow(formula: pl.Expr, frame: pl.LazyFrame) -> Iterator[pl.Expr]:
    """The parts of a formula that give integers of fewer than 64 bits."""
    for part in formula.meta.pop():
        if part.meta.root_names():
            yield from _narrow(part, frame)
            if frame.select(part).collect_schema().dtypes()[0] in _NARROW:
                yield part


def _readings(type: ColumnType, as_text: bool) -> Iterator[ColumnType]:
    own = [] if as_text else [type]
    if own and type.kind == "date" and type.narrow:
        own.append(replace(type, narrow=False))  # to be compared with a time of day
    others = ("text", "number", "date") if type.kind == "text" else ("text",)
    yield from dict.fromkeys([*own, *(type.as_kind(kind) for kind in others)])  # type: ignore[arg-type]


def _check_per_record(formula: str | pl.Expr, schema: Mapping[str, pl.DataType]) -> None:
    if isinstance(formula, pl.Expr):
        meta = formula.meta
        if not meta.is_row_separable(schema=schema) or not (
            meta.is_length_preserving(schema=schema) or not meta.root_names()
        ):
            raise UsageError(NOT_PER_RECORD)


def _reason(error: Exception | None) -> str:
    reason = re.sub(r"^sql parser error: | at Line: .*", "", str(error).strip().splitlines()[0])
    return reason.replace("Expected: ), found:", "unexpected").replace(", found: )", "")
