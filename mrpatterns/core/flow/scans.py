"""Ordered scans: the reducer that adds columns to each key's rows, in order."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import call

import polars as pl

from mrpatterns.core.flow.frames import Combine, concat, size_of, without_sort_keys
from mrpatterns.core.flow.scan_columns import Pieces, Runs, Scanned, at_end, key_sum, values_of
from mrpatterns.core.flow.steps import Rows

ScanColumn = Scanned | pl.Expr | Callable[[pl.DataFrame], pl.Series]


@dataclass(frozen=True)
class Scan:
    """The reducer behind `Flow.scan`, which describes these fields."""

    key: Sequence[str]
    columns: Mapping[str, ScanColumn]
    merge: Combine | None
    finish: Combine | None

    def reduce(self, rows: Rows) -> Iterator[pl.DataFrame]:
        columns = {
            name: how if isinstance(how, Scanned) else _OfOneRow(how)
            for name, how in self.columns.items()
        }
        if rows.fits:
            (frame,) = self._merged(rows.by_key(self.key))
            runs = Runs(frame, self.key)
            for name, how in columns.items():
                frame = frame.with_columns(how.whole(name, frame, runs).alias(name))
            return _merged([frame], self.finish)
        frames: Pieces = partial(self._merged, rows)
        rereading = [name for name, how in columns.items() if isinstance(how, at_end | key_sum)]
        for name, how in columns.items():
            if name in rereading[1:]:  # or else each would work out all the earlier columns again
                frames = partial(map, call, list(map(rows.aside, frames())))
            frames = how.in_pieces(name, frames)
        return _merged(frames(), self.finish)

    def _merged(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        return _merged(map(without_sort_keys, frames), self.merge)


class _OfOneRow(Scanned):
    def column(self, values: pl.Series, runs: Runs) -> pl.Series:
        return values

    def in_pieces(self, name: str, frames: Pieces) -> Pieces:
        return lambda: (frame.with_columns(values_of(frame, name, self.of)) for frame in frames())


def _merged(frames: Iterable[pl.DataFrame], merge: Combine | None) -> Iterator[pl.DataFrame]:
    """Rows that belong together may go on in the next frame, so a frame's last row waits for it."""
    if merge is None:
        yield from frames
        return
    held: list[pl.DataFrame] = []
    for frame in map(merge, frames):
        held.append(frame)
        # A row that grows with every frame would be copied each time, so let it double first.
        if len(held) > 1 and sum(map(size_of, held[1:])) >= size_of(held[0].tail(1)):
            yield from [held[0].head(-1)] * (held[0].height > 1)
            held = [merge(concat([held[0].tail(1), *held[1:]]))]
    if held:
        yield merge(concat(held)) if len(held) > 1 else held[0]
