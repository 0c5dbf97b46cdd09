"""Joining two flows by key: each side's columns travel as one value, and are spread out again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from mrpatterns.core.flow.flow import Flow
from mrpatterns.core.flow.matching import Matching
from mrpatterns.errors import UsageError, suggestion
from mrpatterns.formats.types.columns import as_text


def join(
    left: Flow, right: Flow, on: Mapping[str, str], how: str, otherwise: Mapping[str, Any] | None
) -> Flow:
    if how not in ("inner", "left", "semi", "anti"):
        raise UsageError(f"join: {how!r} is not one of inner, left, semi, anti")
    if (how == "left") != (otherwise is not None):
        raise UsageError(
            "join: how='left' and `otherwise` go together. It gives each of the right side's "
            "columns its value where nothing matches, as in otherwise={'price': None}"
        )
    pairs = how in ("inner", "left")
    matched = Matching([f"key{index}" for index in range(len(on))], how).shuffled(
        left.map(partial(_packed, "left", list(on), True)),
        right.map(partial(_packed, "right", list(on.values()), pairs)),
    )
    theirs = right.form.types if pairs else {}
    types = {**{f"{name}_right": type for name, type in theirs.items()}, **theirs}
    types |= left.form.types
    rows = matched.map(partial(_spread, list(on.values()) if pairs else None, otherwise))
    return replace(rows, form=replace(left.form, types=types, columns_vary=True))


def _packed(side: str, keys: Sequence[str], whole: bool, batch: pl.DataFrame) -> pl.DataFrame:
    """Keys meet as text, as they do everywhere else, so that 7 matches "7"."""
    for name in set(keys) - set(batch.columns):
        raise UsageError(
            f"join: the {side} side has no column {name!r}.{suggestion(name, batch.columns)}"
        )
    rows = pl.DataFrame({f"key{index}": as_text(batch[name]) for index, name in enumerate(keys)})
    return rows.with_columns(batch.to_struct(side) if whole else pl.lit(True).alias(side))


def _spread(
    right_keys: Sequence[str] | None, otherwise: Mapping[str, Any] | None, pairs: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    """A reducer that got no row of a side does not know that side's columns."""
    if pairs["left"].dtype == pl.Null:
        return
    left = pairs["left"].struct.unnest()
    if right_keys is None:
        yield left
        return
    right = {}
    if pairs["right"].dtype != pl.Null:
        right = {c.name: c for c in pairs["right"].struct.unnest() if c.name not in right_keys}
    elif otherwise is None:
        return
    if otherwise is not None:
        for name in right.keys() - otherwise.keys():
            raise UsageError(f"join: `otherwise` has no value for the right side's {name!r}")
        lonely = pl.col("right").is_null()
        filled = {
            name: pl.when(lonely).then(pl.lit(value)).otherwise(pl.lit(right.get(name)))
            for name, value in otherwise.items()
        }
        right = pairs.with_columns(**filled).select(*filled).to_dict()
    taken = {*left.columns, *right}
    for name in [name for name in right if name in left.columns]:
        free = name
        while free in taken:
            free += "_right"
        taken.add(free)
        right[name] = right[name].alias(free)
    yield left.hstack(list(right.values()))
