"""The keys that records are grouped by. With none, all the records are one group."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import polars as pl

from mrpatterns.core.flow.steps import Order
from mrpatterns.core.records.fields import Field
from mrpatterns.formats.types.columns import ColumnType


class Keys:
    """In a flow the keys are the columns key0, key1, ..., so no name of the user's can clash.

    `records.read(**keys)` reads them, and iterating gives those names.
    """

    def __init__(self, fields: Sequence[Field], names: Sequence[str] | None = None) -> None:
        names = names or [f"key{index}" for index in range(len(fields))]
        self._fields = dict(zip(names, fields, strict=True))
        self.labels = {name: field.label for name, field in self._fields.items()}
        self.types = {name: field.type for name, field in self._fields.items()}

    @classmethod
    def named(cls, columns: Iterable[str]) -> "Keys":
        """Keys that are already columns of a flow."""
        names = [columns] if isinstance(columns, str) else list(columns)
        return cls([Field(name) for name in names], names)

    def plus(self, name: str, field: Field) -> "Keys":
        """These keys and one of the pattern's own, which keeps its name in the result too."""
        more = Keys([*self._fields.values(), field], [*self, name])
        del more.labels[name]
        return more

    def keys(self) -> list[str]:
        return list(self._fields)

    def __getitem__(self, name: str) -> Field:
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    @property
    def order(self) -> list[Order]:
        """Numbers as numbers and dates as dates, then by text: `007` stays apart from `7`."""
        order = []
        for name, type in self.types.items():
            if type.kind in ("number", "date"):
                order.append(Order(partial(sort_value, name, type)))
            order.append(Order(name))
        return order

    def aggregate(self, frame: pl.DataFrame, **aggregates: pl.Expr) -> pl.DataFrame:
        """A row for each group, with its keys and `aggregates`."""
        if not self:
            return frame.select(**aggregates)
        return frame.lazy().group_by(*self).agg(**aggregates).collect()

    def over(self, aggregate: pl.Expr) -> pl.Expr:
        """`aggregate` of each row's group."""
        return aggregate.over(*self) if self else aggregate


def sort_value(name: str, type: ColumnType, frame: pl.DataFrame) -> pl.Series:
    """The value of a key that is kept as text; missing where the text is not of the type."""
    values = type.parse(frame[name]).values
    return values.cast(pl.Float64 if type.kind == "number" else pl.Datetime("us"))
