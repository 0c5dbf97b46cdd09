"""The keys that rows are grouped or sorted by. With none, all the rows are one group."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from mrpatterns.formats.names import unnamed
from mrpatterns.formats.types.clocks import seconds_in
from mrpatterns.formats.types.columns import ColumnType


class Order(NamedTuple):
    """One key of a sort: a column, or a function from a frame to one. Missing values come last."""

    by: Any
    descending: bool = False


Orders = Order | str | Sequence[Order | str]


def as_orders(order: Orders) -> tuple[Order, ...]:
    keys = [order] if isinstance(order, Order | str) else order
    return tuple(key if isinstance(key, Order) else Order(key) for key in keys)


@dataclass(frozen=True)
class Labelled:
    """A column as a result shows it."""

    label: str = ""
    type: ColumnType = field(default_factory=ColumnType)


class Keys:
    """Some columns of a flow, called key0, key1, ... so that no name of the user's can clash.

    `records.read(**keys)` reads them, and iterating gives those names.
    """

    def __init__(self, fields: Sequence[Labelled], names: Sequence[str] | None = None) -> None:
        names = names or [f"key{index}" for index in range(len(fields))]
        self._fields = dict(zip(names, fields, strict=True))
        self.labels = {name: field.label for name, field in self._fields.items()}
        self.types = {name: field.type for name, field in self._fields.items()}

    @classmethod
    def named(cls, columns: Iterable[str]) -> "Keys":
        """Keys that are already columns of a flow."""
        names = [columns] if isinstance(columns, str) else list(columns)
        return cls([Labelled(name) for name in names], names)

    def plus(self, name: str, field: Labelled | None = None) -> "Keys":
        """These keys and one of the pattern's own, which keeps its name in the result too."""
        more = Keys([*self._fields.values(), field or Labelled()], [*self, name])
        del more.labels[name]
        return more

    def keys(self) -> list[str]:
        return list(self._fields)

    def __getitem__(self, name: str) -> Any:
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    @property
    def order(self) -> list[Order]:
        return [key for name, type in self.types.items() for key in key_order(name, type)]

    def aggregate(self, frame: pl.DataFrame, **aggregates: pl.Expr) -> pl.DataFrame:
        """A row for each group, with its keys and `aggregates`."""
        if not self:
            return frame.select(**aggregates)
        return frame.lazy().group_by(*self).agg(**aggregates).collect()

    def over(self, aggregate: pl.Expr) -> pl.Expr:
        """`aggregate` of each row's group."""
        return aggregate.over(*self) if self else aggregate


class SortKeys(Keys):
    """Typed values to sort by, each with its direction."""

    def __init__(self, keys: Sequence[tuple[Labelled, bool]], prefix: str = "rank") -> None:
        super().__init__([key for key, _ in keys], [f"{prefix}{n}" for n in range(len(keys))])
        self._order = [Order(name, key[1]) for name, key in zip(self, keys, strict=True)]

    @property
    def order(self) -> list[Order]:
        return self._order


def key_order(name: str, type: ColumnType) -> list[Order]:
    """For a column of keys: by value if they have one, and then by text, as `007` is not `7`."""
    has_values = type.kind in ("number", "date") or type.clock
    return [*[Order(partial(_sort_value, name, type))] * bool(has_values), Order(name)]


def _sort_value(name: str, type: ColumnType, frame: pl.DataFrame) -> pl.Series:
    if type.is_length:
        return seconds_in(unnamed(frame[name]))
    values = type.parse(frame[name]).values
    dtypes = {"number": pl.Float64(), "date": pl.Datetime("us")}
    return values.cast(dtypes.get(type.kind, pl.String()))
