"""From what the user wrote for a value to the field that computes it."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

import polars as pl

from mrpatterns.core.formulas import date_formulas, sql
from mrpatterns.core.records.expressions import Expression, typed_expression
from mrpatterns.core.records.fields import Column, Field, JsonKey
from mrpatterns.core.records.hooks import Hook, RecordDict
from mrpatterns.errors import UsageError, suggestion
from mrpatterns.formats.detection.sample import RecordSample
from mrpatterns.formats.names import RECORD, inert
from mrpatterns.formats.text import LINE
from mrpatterns.formats.types.columns import ColumnType

_COMPUTES = r"\+|sum|\bin\s*\(\s*[-0-9]"  # Polars would do these on text too, and wrongly


def names_in(value: Any) -> Iterator[str]:
    """The columns that a value may be naming, before any input has been opened."""
    if isinstance(value, str):
        yield from (value, *sql.names_in(value))
    elif isinstance(value, pl.Expr):
        yield from value.meta.root_names()
    elif isinstance(value, tuple):
        yield from names_in(value[1])
    elif isinstance(value, list):
        yield from (name for item in value for name in names_in(item))
    elif callable(value):
        for name in inspect.signature(value).parameters:
            yield from (name, name.replace("_", " ")) if name != "record" else ()


class Values:
    """Resolves values against the columns of a sample."""

    def __init__(self, sample: RecordSample, now: datetime) -> None:
        self.sample, self.now = sample, now

    def column_of(self, value: Any) -> str | None:
        """The column that `value` is, if it is no more than that."""
        if isinstance(value, pl.Expr):
            return self._require(value.meta.output_name()) if value.meta.is_column() else None
        if not isinstance(value, str):
            return None
        if (column := self.sample.find(value, thorough=False)) is not None:
            return column
        if re.fullmatch(r'\s*(?:"[^"]*"|[^\W\d][\w$.]*)\s*', value) and sql.names_in(value):
            is_sql = value.lower().startswith("current_")
            name = sql.names_in(value)[0] if '"' in value else value.strip()
            return None if is_sql else self._require(name)
        return None

    def source_of(self, column: str) -> str:
        """In any format, `line` is the record itself unless a column has that name."""
        return RECORD if column == LINE and LINE not in self.sample.columns else column

    def field(self, value: Any, result: str) -> Field:
        """`result` is "key" (text as typed), "truth", "number" or "any"."""
        if value is None:
            raise UsageError("an option that the pattern needs has no value; --help lists them")
        if isinstance(value, tuple):
            return replace(self.field(value[1], result), label=value[0])
        column = self.column_of(value)
        if column is not None and result != "truth":
            type = self.sample.type_of(column, in_use=result != "key")
            kinds = {"key": type.as_kind("text"), "number": type.as_kind("number")}
            use = kinds.get(result) or self.sample.ranked_type(column)
            given = replace(use if result == "number" else type, json=False, key=result == "key")
            is_json = self.sample.layout.open_ended and self.source_of(column) != RECORD
            if result == "key" and is_json:
                decimals = type.kind == "number" and not (type.narrow or type.quoted)
                return JsonKey(column, given, [(column, use)], [RECORD], python=decimals)
            return Column(column, given, [(self.source_of(column), use)])
        if callable(value):
            return self._hook(value, result)
        if column is not None:
            value = sql.quoted(column)
        try:
            return self._expression(value, result)
        except UsageError as error:
            hint = " (it takes no alias or direction)" if _has_alias(value) else ""
            raise UsageError(f"cannot use {value!s}: {error}{hint}") from None

    def record_dict(self) -> RecordDict:
        if self.sample.layout.open_ended:
            return RecordDict(raw=[RECORD], python=True)
        columns = self.sample.columns
        types = [(name, self._for_python(name, in_use=False)) for name in columns]
        return RecordDict(raw=columns, python=True, types=types)

    def _require(self, name: str) -> str:
        column = self.sample.find(name)
        if column is None:
            known = self.sample.columns
            listed = ", ".join(known[:30]) + (", ..." if len(known) > 30 else "")
            raise UsageError(
                f"there is no column {name!r}.{suggestion(name, known)} The columns are: {listed}"
            )
        return column

    def _find(self, name: str, required: bool) -> str | None:
        return self._require(name) if required else self.sample.find(name, thorough=False)

    def _expression(self, value: str | pl.Expr, result: str) -> Field:
        times: dict[str, ColumnType] = {}
        if isinstance(value, str):
            resolved = sql.resolve(value, self._find, self.now)
            if any(self.sample.type_of(name).kind != "nested" for name in resolved.searched):
                raise UsageError(sql.NOT_PER_RECORD)
            for name in resolved.columns:
                self._check_comparisons(resolved.text, name)
            mentions, as_text = resolved.columns, resolved.as_text
            if not mentions:
                self._check_constant(value, result)
            types = {name: self.sample.type_of(name) for name in mentions}
            dates = {name: type for name, type in types.items() if type.kind == "date"}
            formula = date_formulas.with_typed_dates(resolved.text, dates)
            ranked = {n: self.sample.ranked_type(n) for n in types if sql.ranks(formula, n)}
            digits = max((type.clock for type in ranked.values()), default=0)
            times = {n: replace(type, clock=digits) for n, type in ranked.items() if type.clock}
            formula = date_formulas.with_sortable_times(formula, times)
            untyped = Expression(value.strip(), result=result, formula=formula)
        else:
            mentions, as_text = value.meta.root_names(), set()
            label = value.meta.output_name(raise_if_undetermined=False) or "value"
            untyped = Expression(label, python="python" in str(value), result=result, formula=value)
        columns = [self._require(name) for name in dict.fromkeys(mentions)]
        types = {name: times.get(name) or self._type_within(value, name) for name in columns}
        typed = [(self.source_of(n), type, self.sample.dtype_of(n)) for n, type in types.items()]
        as_text = {self.source_of(name) for name in as_text}
        untyped = replace(untyped, mentions=list(map(inert, mentions)))
        return typed_expression(untyped, typed, as_text, self._codes(untyped, columns))

    def _codes(self, untyped: Expression, columns: list[str]) -> set[str]:
        """The columns such as `02134` that should keep their zeros if the formula picks them."""
        text = str(untyped.formula).lower()
        if not re.search("coalesce|if|when|fill_null", text) or re.search(_COMPUTES, text):
            return set()
        widths = {name: self.sample.code_widths(name) for name in columns}
        ranks = untyped.result == "any" or re.search("[<>]|between|greatest|least|m(ax|in)_", text)
        if ranks and len(set().union(*widths.values())) > 1:
            return set()  # text would put 10 before 9
        return {name for name in columns if widths[name]}

    def _check_constant(self, text: str, result: str) -> None:
        for number in re.findall(r"'[^']*'|([0-9.]+)", text):
            if number and number in self.sample.columns:
                raise UsageError(f'for the column {number}, write "{number}" in double quotes')
        if text.strip().isdigit() and result in ("key", "any"):
            listed = ", ".join(self.sample.columns[:30])
            raise UsageError(f"columns go by name, not by position. The columns are: {listed}")

    def _check_comparisons(self, text: str, column: str) -> None:
        if (
            sql.ranks_against_quoted_number(text, column)
            and self.sample.type_of(column).kind == "number"
        ):
            raise UsageError(
                f"{column} holds numbers, but a number in quotes is text; drop the quotes, "
                f"or compare as text with --type '{column}=text'"
            )

    def _type_within(self, formula: str | pl.Expr, column: str) -> ColumnType:
        """`TRUE` and `False` are truth values, unless the formula spells one as text."""
        type = self.sample.type_of(column)
        if type.kind != "text" or type.quoted or re.search("(?i)['\"](true|false)", str(formula)):
            return type
        return type.as_kind("boolean") if self.sample.holds_truths(column) else type

    def _hook(self, function: Any, result: str) -> Hook:
        label = getattr(function, "__name__", "value").replace("<lambda>", "value")
        hook = Hook(label, python=True, result=result, function=function)
        uses = []
        for position, (name, parameter) in enumerate(
            inspect.signature(function).parameters.items()
        ):
            optional = parameter.default is not parameter.empty
            if name == "record":
                record = self.record_dict()
                hook = replace(hook, record=record, record_position=position, raw=record.raw)
            elif optional and self.sample.find(name, thorough=False) is None:
                break
            elif parameter.kind > parameter.POSITIONAL_OR_KEYWORD:
                raise UsageError(f"{label}(): each parameter must name a column, or be `record`")
            else:
                try:
                    column = self._require(name)
                except UsageError as error:
                    raise UsageError(f"{label}() has a parameter {name!r}, but {error}") from None
                uses.append((self.source_of(column), self._for_python(column)))
        return replace(hook, uses=uses)

    def _for_python(self, column: str, in_use: bool = True) -> ColumnType:
        """A JSON string stays a string, as does a code such as `007`; the month `07` does not."""
        type, widths = self.sample.type_of(column, in_use), self.sample.code_widths(column)
        is_code = len(widths) == 1 and min(widths) > 2
        return type.as_kind("text") if type.kind == "number" and (type.quoted or is_code) else type


def _has_alias(value: Any) -> bool:
    return isinstance(value, str) and bool(re.search(r"(?i)\s(as\s+\S+|asc|desc)\s*$", value))
