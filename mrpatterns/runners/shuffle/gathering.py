"""Gathering partials within one process, and handing them to reducers in pieces that fit."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

import polars as pl

from mrpatterns.core.flow.frames import compact, concat, size_of
from mrpatterns.core.flow.keys import Order
from mrpatterns.core.flow.lookup import Repeats
from mrpatterns.core.flow.steps import Rows, Shuffle
from mrpatterns.formats.names import ROW
from mrpatterns.runners.pool import ordered_map
from mrpatterns.runners.shuffle import buckets
from mrpatterns.runners.shuffle.pile import Piece, Pile, SpillFile, Workspace
from mrpatterns.runners.shuffle.sorting import FEW_ROWS, in_order

_MOST_BUCKETS = 256


def gathered(partials: Iterable[pl.DataFrame], shuffle: Shuffle, workspace: Workspace) -> Pile:
    """The partials in a pile, combined on the way for as long as that shrinks them."""
    pile = Pile(workspace)
    pending: list[pl.DataFrame] = []
    size = uncombined = 0
    for frame in partials:
        if shuffle.combine is None or not frame.height or uncombined > 0:
            pile.add(frame)
            uncombined -= size_of(frame)
            continue
        pending.append(frame)
        size += size_of(frame)
        if size > workspace.frame_size or len(pending) >= 256:
            combined = compact(shuffle.combine(concat(pending)))
            pending, size = [combined], size_of(combined)
            if size > workspace.frame_size // 2:
                pile.add(pending.pop())
                size, uncombined = 0, 32 * workspace.frame_size
    for frame in pending:
        pile.add(frame)
    return pile


class PileRows(Rows):
    """A pile as a reducer's input, sorted when it is first read."""

    def __init__(self, pile: Pile, order: Sequence[Order]) -> None:
        self.pile, self.order, self.size = pile, order, pile.size
        self._whole: pl.DataFrame | None = None  # cached_property would make threads take turns

    @property
    def fits(self) -> bool:
        return self.pile.size <= self.pile.workspace.frame_limit or self.pile.height == 1

    def __iter__(self) -> Iterator[pl.DataFrame]:
        if self.fits:
            if self._whole is None:
                self._whole = in_order(self.pile.load(self.pile.pieces), self.order)
            return iter([self._whole])
        if self.order:
            frames = chain.from_iterable(_ranges(self.pile, self.order))
            self.pile, self.order = Pile.of(frames, self.pile.workspace), ()
        return self.pile.frames(self.pile.workspace.frame_size)

    def by_key(self, key: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Sorting by the key first leaves far fewer ties for the rest of the order to settle."""
        if not self.fits or not key:
            return iter(self)
        if self.pile.height < FEW_ROWS:
            return super().by_key(key)
        frame = self.pile.load(self.pile.pieces).rechunk()
        numbered = frame.with_columns(Repeats(frame[list(key)]).places.alias(ROW))
        return iter([in_order(numbered, [Order(ROW), *self.order]).drop(ROW)])

    def aside(self, frame: pl.DataFrame) -> Callable[[], pl.DataFrame]:
        if self.fits:
            return super().aside(frame)
        piece = Piece(compact(frame), self.pile)
        return lambda: piece.load()  # which holds the piece, and so its share of the memory

    def __reduce__(self) -> tuple[type, tuple[pl.DataFrame]]:
        (frame,) = self
        return Rows, (frame,)


def reducer_inputs(pile: Pile, shuffle: Shuffle) -> Iterator[PileRows]:
    """The pile, which this empties, as `Rows` for the step's reducer."""
    if not pile.pieces and pile.blank is None:
        return iter(())
    if shuffle.total:
        return _ranges(pile, shuffle.order)
    return (PileRows(part, shuffle.order) for part in _by_key(pile, shuffle.key))


def _bucket_count(pile: Pile, depth: int) -> int:
    """Into how many parts to split the pile. Parts well under the limit stay in the CPU's cache."""
    workspace = pile.workspace
    enough = (
        workspace.frame_limit if depth else min(workspace.frame_limit, workspace.frame_size // 2)
    )
    if pile.size <= enough or pile.height == 1:
        return 1
    return min(max(math.ceil(2 * pile.size / workspace.frame_size), 16 * depth, 4), _MOST_BUCKETS)


def _by_key(pile: Pile, key: Sequence[str], depth: int = 0) -> Iterator[Pile]:
    count = _bucket_count(pile, depth)
    if count == 1 or not key or _is_uniform(pile, key):
        yield pile
        return
    # Keys that differ only past a float's precision hash alike, so go by order in the end.
    order = [Order(name) for name in key]
    hot = _hot_key(pile, key)

    def bucket_of(frame: pl.DataFrame) -> pl.Series:
        hashed = buckets.by_hash(frame, key, count, seed=depth + 1)
        if hot is None:
            return hashed
        is_hot = pl.all_horizontal(
            pl.col(name).eq_missing(pl.lit(hot[name]).first()) for name in key
        )
        return frame.select(pl.when(is_hot).then(count).otherwise(hashed)).to_series()

    parts = _split(pile, bucket_of, count + 1) if depth < 3 else _split_by_order(pile, order, count)
    while parts:
        yield from _by_key(parts.pop(0), key, depth + 1)


def _hot_key(pile: Pile, key: Sequence[str]) -> pl.DataFrame | None:
    """A key with a large share of the rows. Hashing would move it again and again to isolate it."""
    largest = max(pile.pieces, key=lambda piece: piece.size)
    rows = pile.load([largest]).select(key).head(1000)
    if any(dtype.is_nested() or dtype == pl.Null for dtype in rows.dtypes):
        return None
    commonest = rows.group_by(key).len(ROW).sort(ROW, *key).tail(1)
    return commonest if commonest[ROW].item() > 100 else None


def _ranges(pile: Pile, order: Sequence[Order], depth: int = 0) -> Iterator[PileRows]:
    count = _bucket_count(pile, depth)
    if count == 1:
        yield PileRows(pile, order)
    elif _is_uniform(pile, [key.by for key in order]):
        yield PileRows(pile, ())
    else:
        parts = _split_by_order(pile, order, count)
        while parts:
            yield from _ranges(parts.pop(0), order, depth + 1)


def _is_uniform(pile: Pile, columns: Sequence[str]) -> bool:
    first = pile.load(pile.pieces[:1]).select(columns).head(1)
    for frame in pile:
        rows = frame.select(columns)
        if any(concat([first, some]).n_unique() > 1 for some in (rows.head(100), rows)):
            return False
    return True


def _split_by_order(pile: Pile, order: Sequence[Order], count: int) -> list[Pile]:
    """At least two piles, in order, of rows that are not all equal."""
    names = [key.by for key in order]
    chosen = pile.pieces[:: max(len(pile.pieces) // count, 1)]
    wanted = min(32 * count, pile.workspace.frame_size * pile.height // pile.size)
    share = min(wanted / sum(piece.height for piece in chosen), 1.0)
    sample = concat(
        compact(pile.load([piece]).select(names).sample(math.ceil(share * piece.height), seed=0))
        for piece in chosen
    )
    del chosen  # or else the split could not let go of these pieces as it goes
    bounds = buckets.boundaries(sample, order, count)
    parts = _split(pile, partial(buckets.by_range, order=order, bounds=bounds), count)
    if len(parts) == 1:  # nearly all the rows are equal, and the sample missed the others
        firsts = (in_order(frame.select(names), order).head(1) for frame in parts[0])
        bounds = in_order(concat(map(compact, firsts)), order).head(1)
        parts = _split(parts[0], partial(buckets.by_range, order=order, bounds=bounds), 2)
    return parts


def _split(pile: Pile, bucket_of: Callable[[pl.DataFrame], pl.Series], count: int) -> list[Pile]:
    """Move the rows into the non-empty ones of `count` piles."""
    workspace, spill_file = pile.workspace, SpillFile(pile.workspace.folder)
    # The parts of a frame share its text, so keeping some in memory would keep all of it.
    on_disk = not all(piece.in_memory for piece in pile.pieces)
    parts = [Pile(workspace, spill_file, on_disk) for _ in range(count)]

    def divide(run: list[Piece]) -> dict[int, Piece]:
        frame = pile.load(run)
        run.clear()
        divided = buckets.partitioned(frame, bucket_of(frame))
        return {bucket: Piece(part, parts[bucket]) for bucket, part in divided.items()}

    runs = pile.runs(workspace.frame_size, drain=True)
    for pieces in ordered_map(
        divide, runs, workspace.cores, lambda run: workspace.share(run[0].size)
    ):
        for bucket, piece in pieces.items():
            parts[bucket].pieces.append(piece)
    for part in parts:
        part.blank = pile.blank
    return [part for part in parts if part.pieces]
