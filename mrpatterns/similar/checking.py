"""The reducer that works out the exact similarity of the documents in a bucket."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from mrpatterns import Rows
from mrpatterns.toolkit import sliced

Held = list[Callable[[], pl.DataFrame]]
_AT_ONCE = 1 << 20  # n-grams


@dataclass(frozen=True)
class Checking:
    """Rows have a `bucket`, a `node` and a `set`. Each that it gives is a similar pair of nodes.

    With `spanning`, it gives only enough pairs to connect the same nodes: a row that has been
    reached is compared with no other that has. So many copies of one page take a single round.
    """

    threshold: float
    spanning: bool

    def reduce(self, rows: Rows) -> Iterator[pl.DataFrame]:
        remaining: Held = []
        for frame in rows:
            remaining.append(rows.aside(frame.select("bucket", "node", "set")))
        yield pl.DataFrame(schema={"node": pl.String, "other": pl.String, "similarity": pl.Float64})
        while remaining:
            first = remaining[0]()
            is_seed = first["bucket"].is_first_distinct()
            frontier = [rows.aside(first.filter(is_seed))]
            remaining[:1] = [rows.aside(first.filter(~is_seed))] * (not is_seed.all())
            while frontier and remaining:
                reached: Held = []
                unreached: Held = []
                for load in remaining:
                    others = load()
                    for seeds in frontier:
                        found = []
                        for pairs in self._pairs(seeds(), others):
                            found.append(pairs["b"])
                            yield pairs.drop("b")
                        if self.spanning and (places := pl.concat(found).unique()).len():
                            reached.append(rows.aside(others[places]))
                            others = others.filter(~pl.int_range(pl.len()).is_in(places.implode()))
                            load = rows.aside(others)
                    unreached += [load] * bool(others.height)
                frontier, remaining = reached, unreached

    def _pairs(self, seeds: pl.DataFrame, others: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """The similar ones among each seed and each other row of its bucket."""
        sizes = seeds["set"].list.len(), others["set"].list.len()
        theirs = others.select("bucket").with_row_index("b")
        own = (
            seeds.select("bucket")
            .with_row_index("a")
            .join(theirs.group_by("bucket").len(), "bucket")
        )
        for some in sliced(own, own["len"], _AT_ONCE):
            pairs = some.join(theirs, "bucket")
            a, b = sizes[0].gather(pairs["a"]), sizes[1].gather(pairs["b"])
            for few in sliced(pairs, a + b, _AT_ONCE):
                yield self._similar(seeds, others, few)

    def _similar(
        self, seeds: pl.DataFrame, others: pl.DataFrame, pairs: pl.DataFrame
    ) -> pl.DataFrame:
        first, second = seeds["set"].gather(pairs["a"]), others["set"].gather(pairs["b"])
        shared = first.list.set_intersection(second).list.len()
        found = pl.DataFrame(
            {
                "node": seeds["node"].gather(pairs["a"]),
                "other": others["node"].gather(pairs["b"]),
                "similarity": shared / (first.list.len() + second.list.len() - shared),
                "b": pairs["b"],
            }
        )
        return found.filter(pl.col("similarity") >= self.threshold)
