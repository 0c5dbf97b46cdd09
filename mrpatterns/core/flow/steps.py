"""What a runner is asked to run: steps of pure functions over frames, and where rows come from."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from mrpatterns.core.flow.frames import Combine, Frames, concat
from mrpatterns.core.flow.keys import Order
from mrpatterns.core.flow.lookup import side_by_side
from mrpatterns.core.flow.report import PULSE
from mrpatterns.errors import UsageError
from mrpatterns.formats.detection.sample import InputSample


class Rows:
    """A reducer's input: one frame with every row of some keys or, for a single key that has too
    many rows to hold at once, several frames. It can be read more than once.
    """

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    @property
    def fits(self) -> bool:
        """Whether it is one frame."""
        return True

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return iter([self._frame])

    def by_key(self, key: Sequence[str]) -> Iterator[pl.DataFrame]:
        """The frames, with each key's rows side by side and in their order."""
        return (side_by_side(frame, key) for frame in self)

    def aside(self, frame: pl.DataFrame) -> Callable[[], pl.DataFrame]:
        """Hold a frame for later, on disk if there is no room. The result gives it back."""
        return lambda: frame

    def fold(self, combine: Combine) -> pl.DataFrame:
        """`combine` of all the rows, applied a frame at a time."""
        result = None
        for frame in self:
            result = combine(frame if result is None else concat([result, frame]))
        assert result is not None
        return result


@dataclass(frozen=True)
class Map:
    """A function from one frame, block or `Rows` to frames, with its line for --explain."""

    function: Callable[[Any], Frames]
    about: str = ""
    python: bool = False  # it holds the interpreter's lock, so threads would not help


@dataclass(frozen=True)
class Shuffle:
    """How partials reach the reducers, and what these do with them."""

    key: tuple[str, ...]  # rows that agree in these columns meet
    reduce: Map  # of Rows
    combine: Combine | None = None
    order: tuple[Order, ...] = ()  # of the Rows
    total: bool = False  # each reducer takes a range of `order`, so their outputs are in order too
    optional: bool = False  # a sort that a cluster may leave out to save a job


@dataclass(frozen=True, eq=False)
class Step:
    """One round of MapReduce: the rows of some branches, and the shuffle that they go through."""

    branches: tuple["Branch", ...]
    shuffle: Shuffle


@dataclass(frozen=True, eq=False)
class InputBlocks:
    """An origin of rows: the blocks of an input."""

    sample: InputSample


class Kept:
    """An origin of rows: those that have been computed and stored."""

    on_cluster = False  # tasks can read them where they are
    ordered = False  # on a cluster: their parts, in the order of their names, are sorted

    @property
    def size(self) -> int:
        raise NotImplementedError

    def __iter__(self) -> Iterator[pl.DataFrame]:
        raise NotImplementedError


@dataclass(frozen=True)
class Constant(Kept):
    """Rows that the launcher holds."""

    frame: pl.DataFrame

    @property
    def size(self) -> int:
        return int(self.frame.estimated_size())

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return self.frame.iter_slices(100_000) if self.frame.height else iter([self.frame])


@dataclass(frozen=True)
class Branch:
    """Rows from one origin, and the maps that they then go through."""

    origin: InputBlocks | Step | Kept
    maps: tuple[Map, ...] = ()


def apply(maps: Sequence[Map], item: Any) -> Iterator[pl.DataFrame]:
    """Pass `item` through the maps, each of which gives a frame or any number of them."""
    if not maps:
        yield item
        return
    result = maps[0].function(item)
    several = isinstance(result, Iterable) and not isinstance(result, pl.DataFrame)
    for frame in result if several else [result]:
        if not isinstance(frame, pl.DataFrame):
            raise UsageError(
                "a map or reduce function must return a DataFrame, or yield them, "
                f"but one gave {type(frame).__name__}"
            )
        PULSE.beat()
        yield from apply(maps[1:], frame)


def inputs_behind(branches: Iterable[Branch]) -> Iterator[InputBlocks]:
    """Each input behind `branches`, as often as it would be read."""
    for branch in branches:
        if isinstance(branch.origin, InputBlocks):
            yield branch.origin
        elif isinstance(branch.origin, Step):
            yield from inputs_behind(branch.origin.branches)


def shared_steps(branches: Iterable[Branch]) -> set[Step]:
    """The steps behind `branches` whose result more than one branch reads."""
    readers: Counter[Step] = Counter()
    pending = list(branches)
    while pending:
        if isinstance(step := pending.pop().origin, Step):
            readers[step] += 1
            pending += step.branches if readers[step] == 1 else ()
    return {step for step, count in readers.items() if count > 1}


def unsorted(branches: Iterable[Branch], only_optional: bool = False) -> tuple[Branch, ...]:
    """The same rows without a closing sort, for where their order would be lost anyway."""
    result: list[Branch] = []
    for branch in branches:
        step = branch.origin
        if isinstance(step, Step) and step.shuffle.total and step.shuffle.optional >= only_optional:
            result += [Branch(inner.origin, inner.maps + branch.maps) for inner in step.branches]
        else:
            result.append(branch)
    return tuple(result)
