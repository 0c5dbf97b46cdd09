"""A group's values themselves, in order."""

from dataclasses import dataclass

import polars as pl

from mrpatterns.toolkit import Holistic


@dataclass(frozen=True)
class Listed(Holistic):
    """Each struct's first field, sorted by the others; with a `separator`, as one text."""

    descending: tuple[bool, ...]
    separator: str | None = None

    def of_all(self, values: pl.Expr) -> pl.Expr:
        keys = [values.struct[place + 1] for place in range(len(self.descending))]
        items = values.struct[0].sort_by(keys, descending=self.descending, nulls_last=True)
        whole = items.implode() if self.separator is None else items.str.join(self.separator)
        return pl.when(values.len() > 0).then(whole)
