"""Joining two flows by key: each side's columns travel as one value, and are spread out again."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from mrpatterns.core.flow.matching import Matching
from mrpatterns.errors import UsageError, suggestion
from mrpatterns.formats.layout import Types
from mrpatterns.formats.names import right_names
from mrpatterns.formats.types.columns import as_text


class FlowJoin:
    """The maps on either side of the shuffle in `Flow.join`, which describes the arguments."""

    def __init__(self, on: Mapping[str, str], how: str, otherwise: Mapping[str, Any] | None):
        if how not in ("inner", "left", "semi", "anti"):
            raise UsageError(f"join: {how!r} is not one of inner, left, semi, anti")
        if (how == "left") != (otherwise is not None):
            raise UsageError(
                "join: how='left' and `otherwise` go together. It gives each of the right side's "
                "columns its value where nothing matches, as in otherwise={'price': None}"
            )
        self._on, self._otherwise = {"left": list(on), "right": list(on.values())}, otherwise
        self.matching = Matching([f"key{index}" for index in range(len(on))], how)

    def types(self, left: Types, right: Types) -> Types:
        added = [name for name in right if name not in self._on["right"]]
        names = right_names(left, added) if self.matching.makes_pairs else {}
        # The left may also have columns of no known type, which take a name all the same.
        maybe = {f"{name}_right": right[name] for name in names.values()}
        return {**maybe, **{new: right[old] for new, old in names.items()}, **left}

    def packed(self, side: str, batch: pl.DataFrame) -> pl.DataFrame:
        """Keys meet as text, as they do everywhere else, so that 7 matches "7"."""
        for name in set(self._on[side]) - set(batch.columns):
            raise UsageError(
                f"join: the {side} side has no column {name!r}.{suggestion(name, batch.columns)}"
            )
        keys = [as_text(batch[name]) for name in self._on[side]]
        whole = side == "left" or self.matching.makes_pairs
        rows = pl.DataFrame(dict(zip(self.matching.keys, keys, strict=True)))
        rows = rows.with_columns(batch.to_struct(side) if whole else pl.lit(True).alias(side))
        return self.matching.needed(side, rows)

    def spread(self, pairs: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """A reducer that got no row of a side does not know that side's columns."""
        if pairs["left"].dtype == pl.Null:
            return
        left, right = pairs["left"].struct.unnest(), {}
        if self.matching.makes_pairs and pairs["right"].dtype != pl.Null:
            right = pairs["right"].struct.unnest().drop(self._on["right"]).to_dict()
        elif self.matching.how == "inner":
            return
        if self._otherwise is not None:
            for name in right.keys() - self._otherwise.keys():
                raise UsageError(f"join: `otherwise` has no value for the right side's {name!r}")
            lonely = pl.col("right").is_null()
            filled = {
                name: pl.when(lonely).then(pl.lit(value)).otherwise(pl.lit(right.get(name)))
                for name, value in self._otherwise.items()
            }
            right = pairs.with_columns(**filled).select(*filled).to_dict()
        names = right_names(left.columns, list(right))
        yield left.hstack([right[old].alias(new) for new, old in names.items()])
