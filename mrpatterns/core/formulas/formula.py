"""A bound formula, and working it out for a batch.

The expression is made at launch, for values like the sample's. A batch with larger integers, with
cells that do not fit or with a decimal among integers gets one of its own, which gives the same
value for each record.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from mrpatterns.core.formulas import functions  # noqa: F401  (which fills the table)
from mrpatterns.core.formulas.conversions import as_decimal, coerced, plain, written
from mrpatterns.core.formulas.functions.logic import by_the_clock, to_rank
from mrpatterns.core.formulas.limits import limits_in
from mrpatterns.core.formulas.lowering import (
    FAULT,
    Lowering,
    Reading,
    Shape,
    blaming,
    reason,
    with_parts,
)
from mrpatterns.core.formulas.table import FUNCTIONS
from mrpatterns.core.formulas.tree import FATAL, FORMULA, SKIPPABLE, Column, FormulaError, Node
from mrpatterns.core.formulas.typed import NUMBERS, PARTS, Typed
from mrpatterns.formats.names import ROW
from mrpatterns.formats.types import numbers
from mrpatterns.formats.types.columns import ColumnType, Parsed, as_text, computable
from mrpatterns.formats.types.inference import native
from mrpatterns.formats.types.items import misfits, parse_as

_ROUNDED = "has more digits than a decimal holds, and other records make it a decimal; "
_ARITHMETIC = {
    "column",
    "literal",
    "and",
    "or",
    "not",
    "between",
    "+",
    "-",
    "*",
    "/",
    "<",
    "<=",
    ">",
    ">=",
}
Cells = Callable[[Column], pl.Series]


class Values(NamedTuple):
    """A formula's values, and for the records that have none, why."""

    values: pl.Series
    faults: pl.Series | None


@dataclass(frozen=True)
class _Lowered:
    exprs: Mapping[str, pl.Expr]  # the `value`, and perhaps its `fault` and its `spelling`
    parts: Mapping[str, pl.Expr]
    readings: Mapping[str, Reading]
    shapes: Mapping[str, Shape]
    choices: tuple[str, ...]
    type: ColumnType


class Formula:
    """`result` is "truth", "number", "any" to be ranked, or "key" or "cell" to be written.

    With `exact`, arithmetic on Parquet's decimals gives decimals.
    """

    def __init__(self, tree: Node, result: str, exact: bool = False) -> None:
        self._tree, self._result, self._is_exact = tree, result, exact or result == "cell"
        self.columns = list(
            dict.fromkeys(node.value for node in tree.walk() if node.op == "column")
        )
        self._usual = self._lower({})
        self._lowered: dict[Any, _Lowered] = {tuple(self._usual.shapes.items()): self._usual}
        self.type = self._usual.type
        self.python = any(map(_loops_in_python, tree.walk()))
        is_sure = result == "truth" and "fault" not in self._usual.exprs
        self._limits = list(limits_in(tree)) if is_sure else []
        self._tests: dict[int, Formula] = {}

    @property
    def needs(self) -> list[tuple[str, pl.DataType | None]]:
        """As `Field.needs`. Only a condition is sure never to write a cell out again."""
        kinds = [self._usual.readings[name] for name in self._usual.shapes]
        is_plain = self._result == "truth" and all(n.op in _ARITHMETIC for n in self._tree.walk())
        return [
            (column.name, column.type.plain_dtype if is_plain and kind == "number" else None)
            for column, kind in kinds
        ]

    def rules_out(self, extremes: Callable[[str], pl.Series | None]) -> bool:
        """Whether some part of the condition is false at both extremes, and so between them."""
        for place, (column, test) in enumerate(self._limits):
            if (ends := extremes(column.name)) is not None:
                if place not in self._tests:
                    self._tests[place] = Formula(test, "truth")
                values, faults = self._tests[place].evaluate(lambda _: ends, len(ends), {})
                if faults is None and not values.fill_null(True).any():
                    return True
        return False

    def _lower(self, shapes: Mapping[str, Shape]) -> _Lowered:
        lowering = Lowering(shapes)
        PARTS.set(lowering.parts)
        value = lowering.lower(self._tree)
        with blaming(self._tree):
            value, spelling = self._finished(value)
            exprs = {"value": value.expr, "fault": value.fault, "spelling": spelling}
            present = {name: expr for name, expr in exprs.items() if expr is not None}
            trial = lowering.blank.select(**present)
            dtype = trial.collect_schema()["value"]
            if not shapes and all(node.op != "polars" for node in self._tree.walk()):
                trial.collect()  # so that a broken regex or format is met at launch
        type = ColumnType("nested", json=True) if value.kind == "json" else native(dtype)
        needed, parts = lowering.needed_for(present.values())
        return _Lowered(present, parts, lowering.readings, needed, value.choices, type)

    def _finished(self, x: Typed) -> tuple[Typed, pl.Expr | None]:
        """The value as the result needs it, and the cell that it was, which may be a code."""
        has_decimals = self._is_exact and any(c.dtype == pl.Decimal for c in self.columns)
        if self._result == "number" and x.kind == "fixed" and has_decimals:
            return as_decimal(x), None
        if self._result in ("truth", "number"):
            return plain(coerced(x, self._result.replace("truth", "boolean"))), None
        if x.item and x.item.kind == "json":
            elements = x.expr.list.eval(pl.element().fill_null("null")).list.join(",")
            return Typed("[" + elements + "]", "json", x.fault, choices=x.choices), None
        if self._result == "any" and x.column and x.kind == "text" and x.column.clock:
            return by_the_clock(x), None
        if self._result == "any" and x.kind == "text":
            return to_rank(x), None
        if x.kind == "fixed" and has_decimals:
            return as_decimal(x), None
        if x.kind not in NUMBERS or not (x.reread and x.column and x.column.dtype == pl.String):
            return plain(x), None
        if self._result == "any":
            return (written(x) if x.column.is_code else plain(x)), None
        return plain(x), written(x).expr

    def evaluate(self, cells: Cells, height: int, cache: dict[Any, Parsed]) -> Values:
        """`cells` gives a column's cells, and `cache` keeps what has been parsed from them."""
        readings = self._usual.readings

        def parsed(name: str) -> Parsed:
            column, kind = readings[name]
            return parse_as(column, kind, cells(column), cache)

        inputs = {name: parsed(name) for name in self._usual.shapes}
        faults = {
            name + FAULT: _as_faults(misfits(*readings[name], cells(readings[name].column), bad))
            for name, (_, _, bad) in inputs.items()
            if bad is not None and bad.any()
        }
        rows = pl.int_range(height, dtype=pl.UInt32, eager=True)
        frame = pl.DataFrame({ROW: rows, **{n: p.values for n, p in inputs.items()}, **faults})
        narrow = {name: each.narrow for name, each in inputs.items() if each.narrow is not None}
        if not narrow or not height:
            return self._of(frame)
        # Rows are worked out apart, so that a decimal in one rounds no integer in another.
        is_narrow = pl.DataFrame({name: self._is_narrow(name, inputs[name]) for name in narrow})
        pieces = []
        for *flags, group in (
            is_narrow.with_columns(rows.alias(ROW)).group_by(*narrow).agg(ROW).iter_rows()
        ):
            exact = {name: narrow[name] for name, flag in zip(narrow, flags, strict=True) if flag}
            pieces.append(
                (pl.Series(group, dtype=pl.UInt32), self._of(frame.with_columns(**exact)[group]))
            )
        return self._together(pieces)

    def _is_narrow(self, name: str, parsed: Parsed) -> pl.Series:
        assert parsed.narrow is not None
        is_usual = _family(self._usual.shapes[name].dtype) == _family(parsed.narrow.dtype)
        return parsed.narrow.is_not_null() | (parsed.values.is_null() & is_usual)

    def _of(self, frame: pl.DataFrame) -> Values:
        shapes = {name: _shape(frame, name) for name in self._usual.shapes}
        if (key := tuple(shapes.items())) not in self._lowered:
            try:
                lowered = self._lower(shapes)
            except FormulaError:
                lowered = None
            if lowered is None or lowered.choices != self._usual.choices:
                return self._contradicted(frame, shapes)
            self._lowered[key] = lowered
        try:
            exprs, rows = (
                self._lowered[key].exprs,
                with_parts(frame.lazy(), self._lowered[key].parts),
            )
            found = rows.with_columns(**exprs).select(*exprs).collect()
        except pl.exceptions.PolarsError as error:  # only a Polars expression of the user's raises
            return self._failing(frame, error)
        is_exact = self._is_exact and found["value"].dtype == pl.Decimal
        values = found["value"] if is_exact else computable(found["value"])
        if "spelling" in found.columns:
            is_code = found["spelling"].str.contains(numbers.CODE + r"|^\+").fill_null(False)
            values = found["spelling"].zip_with(is_code, as_text(values))
        values = as_text(values) if self._result == "key" else values
        has_faults = "fault" in found.columns and found["fault"].count()
        return Values(values, found["fault"] if has_faults else None)

    def _contradicted(self, frame: pl.DataFrame, shapes: Mapping[str, Shape]) -> Values:
        """These rows would change what the formula means for all the others."""
        name = next(
            (n for n in shapes if _family(shapes[n].dtype) != _family(self._usual.shapes[n].dtype)),
            next(iter(shapes)),
        )
        label, family = self._usual.readings[name].column.label, _family(shapes[name].dtype)
        cause = (
            f"{label} is a {family} here, unlike in its first records, which changes the meaning "
            f"of {FORMULA}; add --type '{label}={family}'"
        )
        if family == "integer":
            cause = f"{label} has more digits than a decimal holds, but is one in {FORMULA}"
        faults = frame.select(pl.when(pl.col(name).is_not_null()).then(pl.lit(FATAL + cause)))
        if not faults.to_series().count():  # with no value in it, the dtype is of no account
            return self._of(
                frame.with_columns(pl.lit(None, self._usual.shapes[name].dtype).alias(name))
            )
        return Values(pl.repeat(None, frame.height, eager=True), faults.to_series())

    def _failing(self, frame: pl.DataFrame, error: Exception) -> Values:
        """Polars does not say which row it failed on, so halve them until it does."""
        if frame.height > 1:
            half = frame.height // 2
            start, found = 0, self._of(frame[:half])
            if found.faults is None:
                start, found = half, self._of(frame[half:])
        faults = pl.repeat(None, frame.height, dtype=pl.String, eager=True)
        if frame.height > 1 and found.faults is not None:
            faults.scatter(pl.int_range(start, start + len(found.faults), eager=True), found.faults)
        else:
            faults = faults.fill_null(f"{FATAL}{FORMULA}: {reason(error)}")
        return Values(pl.repeat(None, frame.height, eager=True), faults)

    def _together(self, pieces: list[tuple[pl.Series, Values]]) -> Values:
        has_doubles = any(each.values.dtype.is_float() for _, each in pieces)
        frames, is_rounded = [], False
        for rows, (values, faults) in pieces:
            frames.append(
                pl.DataFrame(
                    {
                        ROW: rows,
                        "value": values,
                        "fault": (
                            faults
                            if faults is not None
                            else pl.repeat(None, len(rows), dtype=pl.String, eager=True)
                        ),
                    }
                )
            )
            if (
                has_doubles
                and values.dtype.is_integer()
                and (long := values.cast(pl.Float64).abs() >= 2**53).any()
            ):
                is_rounded = True
                if self._result != "cell":
                    cause = pl.lit(f"{FATAL}{FORMULA} {_ROUNDED}cast it to a double or an integer")
                    frames[-1] = frames[-1].with_columns(
                        fault=pl.when(long).then(cause).otherwise("fault")
                    )
        if is_rounded and self._result == "cell":
            frames = [frame.with_columns(as_text(frame["value"])) for frame in frames]
        whole = pl.concat(frames, how="vertical_relaxed").sort(ROW)
        return Values(whole["value"], whole["fault"] if whole["fault"].count() else None)


def _as_faults(found: pl.DataFrame) -> pl.Series:
    mark = pl.when("skippable").then(pl.lit(SKIPPABLE)).otherwise(pl.lit(FATAL))
    return found.select(mark + pl.col("cause")).to_series()


def _loops_in_python(node: Node) -> bool:
    if node.op == "column":
        return bool(node.value.item_type and node.value.dtype == pl.String)
    if node.op == "polars":
        return bool(node.value["kind"] == "AnonymousFunction")
    return node.op in FUNCTIONS and FUNCTIONS[node.op].python


def _family(dtype: Any) -> str:
    """What a sample can only guess of a column."""
    if isinstance(dtype, pl.List):
        return _family(dtype.inner)
    if dtype.is_numeric():
        return "integer" if dtype.is_integer() else "decimal"
    return "timestamp" if dtype == pl.Datetime else str(dtype)


def _shape(frame: pl.DataFrame, name: str) -> Shape:
    values, bits = frame[name], 32
    while values.dtype == pl.List:
        values = values.explode()
    if values.dtype.is_integer():
        size = max(-int(values.min() or 0), int(values.max() or 0))  # type: ignore[arg-type]
        bits = next(bits for bits in (32, 63, 64, 128) if size <= 2 ** (bits - 1))
    return Shape(frame[name].dtype, bits, name + FAULT in frame.columns)
