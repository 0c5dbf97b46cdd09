"""From what the user wrote for a value to the field that computes it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from itertools import takewhile
from typing import Any

import polars as pl

from mrpatterns.core.formulas import wording
from mrpatterns.core.formulas.tree import Column as Mentioned
from mrpatterns.core.formulas.tree import FormulaError, Node, path_in
from mrpatterns.core.records.block import label_of
from mrpatterns.core.records.expressions import Expression
from mrpatterns.core.records.fields import Column, Field
from mrpatterns.core.records.hooks import Hook, RecordDict
from mrpatterns.core.records.signatures import parameters_of
from mrpatterns.errors import UsageError, excerpt, suggestion
from mrpatterns.formats import paths
from mrpatterns.formats.detection.sample import RecordSample
from mrpatterns.formats.names import FILE, RECORD, fold
from mrpatterns.formats.paths import OBJECT
from mrpatterns.formats.text import LINE

# A hook that is called after its option, or nothing at all, is labelled by its parameters.
_NO_LABELS = ("<lambda>", "group_by", "by", "select", "on")


def names_in(value: Any) -> Iterator[str]:
    """The columns that a value may be naming, before any input has been opened."""
    if isinstance(value, str):
        yield from wording.names_in(value)
    elif isinstance(value, pl.Expr):
        yield from value.meta.root_names()
    elif isinstance(value, tuple):
        yield from names_in(value[1])
    elif isinstance(value, list):
        yield from (name for item in value for name in names_in(item))
    elif callable(value):
        for name in parameters_of(value):
            yield from (name, name.replace("_", " ")) if name != "record" else ()


class Values:
    """Resolves values against the columns of a sample."""

    def __init__(self, sample: RecordSample, now: datetime, has_files: bool) -> None:
        self.sample, self.now, self._has_files = sample, now, has_files

    def column_of(self, value: Any) -> str | None:
        """The column that `value` is, or its path within one, if it is no more than that."""
        if isinstance(value, pl.Expr):
            return self._require(value.meta.output_name()) if value.meta.is_column() else None
        if (
            isinstance(value, str)
            and (column := self.sample.find(value, thorough=False)) is not None
        ):
            return column
        if not isinstance(value, str | Node):
            return None
        with _explained(value):
            path = path_in(wording.tree_of(value) if isinstance(value, str) else value)
        name, used = self._along(path) if path else (None, 0)
        return name if path and used == len(path) else None

    def source_of(self, column: str) -> str:
        """In any format, `line` is the record itself unless a column has that name."""
        return RECORD if column == LINE and LINE not in self.sample.columns else column

    def field(self, value: Any, result: str, exact: bool = False) -> Field:
        """`result` is "key" (text as typed), "truth", "number", "any", or "cell" to be written."""
        if value is None:
            raise UsageError("an option that the pattern needs has no value; --help lists them")
        if isinstance(value, tuple):
            return replace(self.field(value[1], result, exact), label=value[0])
        if callable(value):
            return self._hook(value, result.replace("cell", "any"))
        column = self.column_of(value)
        if column is None or result == "truth":
            return self._formula(value, column, result, exact)
        type, label = self.sample.type_of(column, in_use=result != "key"), label_of(column)
        kinds = {"key": type.as_kind("text"), "number": type.as_kind("number")}
        use = kinds.get(result) or self.sample.ranked_type(column)
        use = replace(use, exact=True) if exact and self.sample.layout.typed else use
        given = replace(use if result == "number" else type, json=False, key=result == "key")
        if result == "key" and type.kind == "text":  # so that times are listed by the clock
            given = replace(given, clock=abs(self.sample.clock_digits(column, in_use=False)))
        return Column(label, given, [(self.source_of(column), use)])

    def computed(self, value: Any, result: str) -> Field:
        """As `field`, but a lone column too is read as a formula would read it."""
        if isinstance(value, str | Node) and (column := self.column_of(value)) is not None:
            return self._formula(value, column, result, exact=True)
        return self.field(value, result, exact=True)

    def record_dict(self) -> RecordDict:
        if self.sample.layout.open_ended:
            return RecordDict(raw=[OBJECT], python=True)
        columns = self.sample.columns
        types = [(name, self.sample.type_for_python(name, in_use=False)) for name in columns]
        return RecordDict(raw=columns, python=True, types=types)

    def _require(self, name: str) -> str:
        column = self.sample.find(name)
        if column is None and fold(name) == "file" and self._has_files:
            return FILE
        if column is None:
            known = self.sample.columns
            listed = ", ".join(known[:30]) + (", ..." if len(known) > 30 else "")
            hint = "" if self.sample.layout.has_names else ". --parse REGEX makes columns of a line"
            raise UsageError(
                f"there is no column {name!r}.{suggestion(name, known)} "
                f"The columns are: {listed}{hint}"
            )
        return FILE if fold(name) == "file" and self.sample.shapeless else column

    def _along(self, path: Sequence[str | int]) -> tuple[str, int]:
        """The column or path that the most of these steps lead to, and how many that is."""
        words = list(takewhile(lambda step: isinstance(step, str), path))
        for used in range(len(words), 1, -1):  # a name may have dots of its own
            plain = not any("." in str(word) for word in words[:used])
            if plain and (
                name := self.sample.find(".".join(map(str, words[:used])), thorough=False)
            ):
                break
        else:
            whole = ".".join(map(str, words))
            found = self.sample.find(str(words[0]), thorough=False)
            is_late = (
                len(words) > 1
                and not any("." in str(w) for w in words)
                and not self.sample.layout.typed
            )
            name, used = (
                (self._require(whole), len(words))
                if is_late or (not found and len(words) > 1 and not self.sample.layout.open_ended)
                else (self._require(str(words[0])), 1)
            )
        for step in path[used:]:
            if self.source_of(name) in (RECORD, FILE) or self.sample.type_of(name).kind != "nested":
                break
            name += paths.key_step(step) if isinstance(step, str) else paths.index_step(step)
            if isinstance(step, str) and not self.sample.shows(name):
                raise UsageError(f"there is no column {paths.shown(name)!r}")
            used += 1
        return name, used

    def _mentioned(self, path: Sequence[str | int]) -> tuple[Mentioned, int]:
        name, used = self._along(path)
        sample, type = self.sample, self.sample.type_of(name)
        if type.kind == "text" and not type.quoted and sample.holds_truths(name):
            type = type.as_kind("boolean")
        type = replace(type, exact=True) if sample.dtype_of(name) == pl.Decimal else type
        dtype, is_code = sample.dtype_of(name), len(sample.code_widths(name)) == 1
        zoned = bool(
            getattr(dtype, "time_zone", None) or re.search("%#?z|Z|UTC|GMT", type.date_format or "")
        )
        clock = max(min(sample.clock_digits(name), 1), -1)
        described = (self.source_of(name), label_of(name), type, dtype, sample.item_type(name))
        return Mentioned(
            *described,
            is_code,
            sample.has_words(name),
            clock,
            sample.checked_type(name).claims,
            zoned,
        ), used

    def _formula(
        self, value: str | Node | pl.Expr, column: str | None, result: str, exact: bool
    ) -> Field:
        from mrpatterns.core.formulas import binding, formula, polars_calls

        with _explained(value):
            if isinstance(value, pl.Expr):
                tree = polars_calls.tree_of(value)
                label = value.meta.output_name(raise_if_undetermined=False) or "value"
            else:
                label, is_name = str(value).strip(), column and self.sample.find(str(value), False)
                tree = (
                    value
                    if isinstance(value, Node)
                    else Node("name", value=(value,))
                    if is_name
                    else wording.tree_of(value)
                )
                self._check_constant(tree, result)
            compiled = formula.Formula(
                binding.bound(tree, self._mentioned, self.now), result, exact
            )
        raw = [column.name for column in compiled.columns]
        return Expression(
            label, compiled.type, raw=raw, python=compiled.python, formula=compiled, text=label
        )

    def _check_constant(self, tree: Node, result: str) -> None:
        """A formula of numbers alone was probably meant to name a column."""
        if any(node.op == "name" for node in tree.walk()):
            return
        for node in tree.walk():
            if (
                node.op == "literal"
                and not isinstance(node.value, str)
                and str(node) in self.sample.columns
            ):
                raise UsageError(f'for the column {node}, write "{node}" in double quotes')
        if tree.op == "literal" and type(tree.value) is int and result in ("key", "any"):
            listed = ", ".join(self.sample.columns[:30])
            raise UsageError(f"columns go by name, not by position. The columns are: {listed}")

    def _hook(self, function: Any, result: str) -> Hook:
        label = getattr(function, "__name__", "value").replace("<lambda>", "value")
        hook = Hook(label, python=True, result=result, function=function, name=label)
        uses, names = [], []
        for position, (name, parameter) in enumerate(parameters_of(function).items()):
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
                uses.append((self.source_of(column), self.sample.type_for_python(column)))
                names.append(name)
        if names and getattr(function, "__name__", "") in _NO_LABELS:
            label = "_".join(names)
        return replace(hook, uses=uses, label="key" if label == "group_by" else label)


@contextmanager
def _explained(value: Any) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise UsageError(f"cannot use {excerpt(value)}: it is nested too deep") from None
    except UsageError as error:
        part = str(error.part) if isinstance(error, FormulaError) and error.part else ""
        is_whole = "".join(part.split()) == "".join(str(value).split()) or isinstance(
            value, pl.Expr
        )
        place = "" if is_whole or not part else f"at {excerpt(part, 80)}, "
        raise UsageError(f"cannot use {value!s}: {place}{error}") from None
