"""A flow is a description of rows: where they come from, and the steps that they go through."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any

import polars as pl

from mrpatterns.core.flow import iteration, joining, per_record
from mrpatterns.core.flow.aggregators import Aggregation, Aggregator, by_distinct_column
from mrpatterns.core.flow.frames import (
    SORT_KEY,
    Combine,
    Frames,
    concat,
    repeats,
    without_sort_keys,
)
from mrpatterns.core.flow.hashing import row_hashes
from mrpatterns.core.flow.keys import Keys, Order, Orders, as_orders
from mrpatterns.core.flow.launch import Launch
from mrpatterns.core.flow.lookup import unique
from mrpatterns.core.flow.scans import Scan, ScanColumn
from mrpatterns.core.flow.steps import Branch, Constant, Map, Rows, Shuffle, Step, unsorted
from mrpatterns.errors import UsageError, plural
from mrpatterns.formats.detection.sample import RecordSample
from mrpatterns.formats.layout import Layout, Types
from mrpatterns.formats.names import FOLDER, RECORD, ROW, frame_of, free_name

_FEW_ROWS = 100_000


@dataclass(frozen=True)
class Form:
    """What a flow's rows are, as far as writing them or reading them again goes."""

    default_layout: Layout  # the format that they are written in by default
    layout: Layout | None = None  # set if the rows are whole records, in the column RECORD
    types: Types = field(default_factory=dict)  # of the columns that are text as typed
    sample: RecordSample | None = None  # of the input that they were read from
    unchanged: bool = False  # they are records of that input
    summary: bool = False  # to be aligned on a terminal
    bars: str | None = None
    columns_vary: bool = False  # frames may differ in their columns, or there may be no frame


@dataclass(frozen=True)
class Flow:
    """Nothing runs until the job returns the flow, or calls `collect` or `keep`."""

    launch: Launch
    branches: tuple[Branch, ...]
    form: Form
    # Branches that are whole records, and a cheaper way to only some of their columns:
    _narrower: tuple[tuple[Branch, ...], Callable[[Sequence[str]], "Flow"]] | None = None

    def narrowable(self, narrow: Callable[[Sequence[str]], "Flow"]) -> "Flow":
        """These records, but a next stage that uses only some columns reads `narrow(columns)`."""
        return replace(self, _narrower=(self.branches, narrow))

    def narrowed(self, columns: Sequence[str]) -> "Flow | None":
        """Typed records of only these columns, if there is a cheaper way to those."""
        branches, narrow = self._narrower or ((), None)
        if narrow is None or branches is not self.branches or self.launch.keeps_rejects:
            return None
        with self.launch.here.report.uncounted():  # what it reads at launch has been counted
            return narrow(columns)

    def map(
        self, function: Callable[[pl.DataFrame], Frames], about: str = "", *, python: bool = False
    ) -> "Flow":
        """Apply `function` to every batch: any slice of the rows, empty ones too, in any order.

        `about` is its line in --explain. `python` says that it loops in Python, so that it gets
        processes rather than threads.
        """
        added = Map(function, about, python)
        branches = tuple(replace(branch, maps=(*branch.maps, added)) for branch in self.branches)
        return replace(self, branches=branches)

    def select(self, *columns: str | pl.Expr, **named: str | pl.Expr) -> "Flow":
        """Polars' `select` on every batch, so each value must depend on its own row alone."""
        sources = {name: name for name in columns if isinstance(name, str)}
        sources |= {name: source for name, source in named.items() if isinstance(source, str)}
        known = self.form.types
        types = {name: known[source] for name, source in sources.items() if source in known}

        def selected(batch: pl.DataFrame) -> pl.DataFrame:
            # Constants alone would give one row, however many the batch has.
            rows = batch.select(pl.int_range(pl.len()).alias(ROW), *columns, **named)
            return rows.drop(ROW)

        return replace(self.map(selected), form=replace(self.form, types=types))

    def filter(self, condition: pl.Expr) -> "Flow":
        """The rows for which `condition` is true."""
        if not isinstance(condition, pl.Expr):
            raise UsageError(f"a flow's filter takes a Polars expression, not {condition!r}")
        return self.map(lambda batch: batch.filter(condition), "keep some rows")

    def step(
        self,
        key: Iterable[str] = (),
        *,
        map: Callable[[pl.DataFrame], Frames] | None = None,
        combine: Combine | None = None,
        reduce: Callable[[pl.DataFrame], Frames] | None = None,
        stream: Callable[[Rows], Frames] | None = None,
        order: Orders = (),
        about: str = "",
        python: bool = False,
    ) -> "Flow":
        """One round of MapReduce, in which the partials that agree in the `key` columns meet.

        `map` makes a partial of each batch. `combine` shrinks partials, and may run any number of
        times. `reduce` gets every row of some keys, once, in one frame; without it, the result is
        the combined partials. Where one key's rows may outgrow memory, give `stream` in its
        place, which gets them as `Rows`, sorted by `order`; `scan` is the easier way.
        """

        def reduce_whole(rows: Rows) -> Frames:
            whole = without_sort_keys(rows.fold(combine) if combine else concat(rows))
            return reduce(whole) if reduce else whole

        mapped = self.map(map, python=python) if map else self
        reducer = Map(stream or reduce_whole, about, python)
        return mapped._shuffled(Shuffle(_names(key), reducer, combine, as_orders(order)))

    def sort(self, *order: Order | str, optional: bool = False, about: str = "") -> "Flow":
        """Total order. An `optional` one is left out where it would cost a cluster another job."""
        keys = as_orders(order)
        return self._shuffled(Shuffle((), Map(iter, about), None, keys, True, optional))

    def first(self, count: int, *order: Order | str) -> "Flow":
        """The first rows in `order`, by one small shuffle: each batch sends only its own first."""
        if count > _FEW_ROWS:
            return self.sort(*order).head(count)
        keys = as_orders(order)

        def firsts(rows: pl.DataFrame) -> pl.DataFrame:
            by = {
                str(n): rows[k.by] if isinstance(k.by, str) else k.by(rows)
                for n, k in enumerate(keys)
            }
            ranks, reverse = pl.DataFrame(by).with_row_index(ROW), [k.descending for k in keys]
            best = ranks.lazy().sort(*by, descending=reverse, nulls_last=True).head(count)
            return rows[best.collect()[ROW]]

        return self.step((), map=firsts, combine=firsts, about=f"keep the first {count}")

    def scan(
        self,
        key: Iterable[str],
        order: Orders,
        *,
        combine: Combine | None = None,
        merge: Combine | None = None,
        finish: Combine | None = None,
        ties_matter: bool = True,
        about: str = "walk through each key's rows in order",
        **columns: ScanColumn,
    ) -> "Flow":
        """Go through each key's rows in `order`, adding `columns`, however many rows a key has.

        A column is `previous`, `running_sum`, `running_max`, `key_sum`, or an expression or
        function of one row; it may use those before it. Rows that tie come in an arbitrary order
        that is the same on every runner, a cost that `ties_matter=False` saves. `merge` makes one
        row of those that tie, keeping the order. `finish` does the same for any neighbours, once
        they have their columns. `combine` is as in `step`.
        """
        order = [*as_orders(order), *[Order(row_hashes)] * (ties_matter and not merge)]
        scan = Scan(_names(key), columns, merge, finish)
        rows = self._without_types(columns)
        return rows.step(key, combine=combine, stream=scan.reduce, order=order, about=about)

    def _shuffled(self, shuffle: Shuffle) -> "Flow":
        """A sort key that is a function travels as a column."""
        names = [
            f"{SORT_KEY}{n}" if callable(by) else by for n, (by, _) in enumerate(shuffle.order)
        ]
        keys = list(zip(names, shuffle.order, strict=True))
        computed, combine = {n: key.by for n, key in keys if callable(key.by)}, shuffle.combine
        if not computed:
            return replace(self, branches=(Branch(Step(unsorted(self.branches), shuffle)),))

        def with_keys(frame: pl.DataFrame) -> pl.DataFrame:
            return frame.hstack([by(frame).alias(name) for name, by in computed.items()])

        shuffle = replace(shuffle, order=tuple(key._replace(by=name) for name, key in keys))
        if combine:
            shuffle = replace(shuffle, combine=lambda f: with_keys(combine(without_sort_keys(f))))
        return self.map(with_keys)._shuffled(shuffle).map(without_sort_keys)

    def _without_types(self, columns: Iterable[str]) -> "Flow":
        """For columns that are about to be replaced, and so will not be text as typed."""
        types = {name: type for name, type in self.form.types.items() if name not in columns}
        return replace(self, form=replace(self.form, types=types))

    def map_records(self, function: Callable[[dict[str, Any]], Iterable[dict[str, Any]]]) -> "Flow":
        """`function(row)` yields any number of rows; each is a dict."""
        # Dicts that were about to become a frame go straight to the function.
        branches = tuple(
            replace(branch, maps=branch.maps[:-1])
            if branch.maps and branch.maps[-1].function is per_record.dicts_as_rows
            else branch
            for branch in self.branches
        )
        rows = Flow(self.launch, branches, replace(self.form, columns_vary=True))
        return rows.map(per_record.mapper(function), "Python, a row at a time", python=True)

    def reduce_records(
        self,
        key: str | Sequence[str],
        function: Callable[[Any, Iterator[dict[str, Any]]], Any],
        order: Orders = (),
    ) -> "Flow":
        """`function(key, rows)` is called once for each key, and yields any number of rows.

        `rows` is an iterator, in `order` if there is one, with ties as in `scan`.
        """
        ties = [Order(row_hashes)] if order else []
        return replace(self, form=replace(self.form, columns_vary=True)).step(
            key,
            stream=per_record.reducer(key, function),
            order=[*_names(key), *as_orders(order), *ties],
            about="Python, a key at a time",
            python=True,
        )

    def __add__(self, other: "Flow") -> "Flow":
        """The rows of both flows. In a step, their columns match by name."""
        types, columns_vary = (
            {**other.form.types, **self.form.types},
            self.form.columns_vary or other.form.columns_vary,
        )
        form = replace(self.form, types=types, columns_vary=columns_vary)
        return Flow(self.launch, self.branches + other.branches, form)

    def distinct(self, *columns: str) -> "Flow":
        """Each combination of these columns' values, once."""
        return self.select(*columns).step(
            columns,
            map=lambda batch: unique(batch) if repeats(batch) else batch,
            combine=unique,
            about="drop repeats",
        )

    def join(
        self,
        other: "Flow",
        on: str | Sequence[str] | Mapping[str, str],
        how: str = "inner",
        otherwise: Mapping[str, Any] | None = None,
    ) -> "Flow":
        """A reduce-side join: inner, left, semi or anti. A dict for `on` pairs up unlike names.

        Keys match as text, and a missing one matches nothing. A column of `other` whose name is
        taken gets `_right`. For a left join, `otherwise` has each one's value where none matches.
        """
        pairs = on if isinstance(on, Mapping) else {name: name for name in _names(on)}
        join = joining.FlowJoin(pairs, how, otherwise)
        sides = self.map(partial(join.packed, "left")) + other.map(partial(join.packed, "right"))
        matched = sides.step(
            join.matching.keys, stream=join.matching.reduce, about="match the two sides"
        )
        types = join.types(self.form.types, other.form.types)
        form = replace(self.form, types=types, columns_vary=True)
        return replace(matched.map(join.spread), form=form)

    def iterate(
        self,
        round: Callable[["Flow"], "Flow"],
        *,
        at_most: int | None = None,
        while_any: pl.Expr | None = None,
    ) -> "Flow":
        """Run `round` on these rows, then on its own result, until that stays the same.

        With `while_any`, it goes on for as long as that is true of some row of the result. Each
        round is a sub-job, and runs now; `keep` any other flow that every round reads.
        """
        state, before, explaining = self, None, self.launch.explaining
        watch = partial(iteration.watch, while_any)
        for number in itertools.count(1) if at_most is None else range(1, at_most + 1):
            if not isinstance(result := round(state), Flow):
                raise UsageError(f"iterate: a round must return a flow, not {result!r:.80}")
            state = result.map(watch, "note whether another round is needed").keep()
            after = iteration.watched(self.launch.engine.report)
            is_done = after == before if while_any is None else not after[0]
            if number == 3 if explaining else is_done:  # a sample may never settle
                return state
            before = after
        if not explaining:
            self.launch.say(f"stopped at the limit of {plural(at_most or 0, 'round')}")
        return state

    def aggregate(self, key: Iterable[str] = (), **measures: tuple[str, Aggregator]) -> "Flow":
        """A row for each key, with every `name=(column, aggregator)` found in the same pass."""
        keys, rows = Keys.named(key), self._without_types(measures)
        if self.form.columns_vary and not keys:  # as in SQL, always one row
            nothing = pl.DataFrame({column: [] for column, _ in measures.values()})
            rows = replace(rows, branches=(*rows.branches, Branch(Constant(nothing))))
        sets = by_distinct_column(measures)
        rows = rows.keep() if len(sets) > 1 else rows  # so that the input is read only once
        whole = Aggregation(
            keys, {name: each for own in sets.values() for name, each in own.items()}
        )
        partials = [
            (rows if column is None else rows.distinct(*dict.fromkeys([*keys, column]))).map(
                Aggregation(keys, own, len(sets) > 1).prepare, python=whole.python
            )
            for column, own in sets.items()
        ]
        found = reduce(Flow.__add__, partials).step(
            keys,
            combine=whole.combine,
            stream=whole.reduce,
            about="merge the states of each group, and present them",
            python=whole.python,
        )
        return replace(found.map(lambda frame: frame[[*keys, *measures]]), form=rows.form)

    def collect(self, *, here: bool = False, counting: bool = True) -> pl.DataFrame:
        """Run now, as a sub-job, for a small result. Later steps may use it as side data.

        With `here`, the launcher does the work itself, which suits a small input. Without
        `counting`, the counters stay as they were, since another pass will do the same work.
        Where no function ever gave a frame, the result has no columns.
        """
        return concat(list(self.batches(here=here, counting=counting)) or [pl.DataFrame()])

    def batches(self, *, here: bool = False, counting: bool = True) -> Iterator[pl.DataFrame]:
        """As `collect`, but a frame at a time."""
        engine = self.launch.here if here else self.launch.engine
        with nullcontext() if counting else engine.report.uncounted():
            yield from engine.frames(self.branches)

    def keep(self) -> "Flow":
        """Run now and store the rows, so that using them again does not compute them again."""
        return replace(self, branches=(Branch(self.launch.engine.keep(self.branches)),))

    def head(self, limit: int) -> "Flow":
        """Run now until there are this many rows, and store those."""
        return replace(self, branches=(Branch(self.launch.engine.head(self.branches, limit)),))

    def as_records(
        self, column: str = "record", layout: Layout | None = None, types: Types | None = None
    ) -> "Flow":
        """The result is the whole records in `column`: the input's, or new ones in `layout`."""

        def records(frame: pl.DataFrame) -> pl.DataFrame:
            folder = [frame[FOLDER]] if FOLDER in frame.columns else []
            return pl.DataFrame([frame[column].alias(RECORD), *folder])

        if layout is None:
            assert self.form.sample is not None
            layout = self.form.sample.layout
            # Rows of typed cells, such as a summary's, have no text of their own for a terminal.
            summary = layout.typed
            form = replace(self.form, layout=layout, unchanged=True, summary=summary)
        else:
            default_layout = self.form.default_layout if layout.typed else layout
            form = Form(default_layout, layout, types or {})
        return replace(self.map(records), form=form)

    def as_table(
        self,
        labels: Mapping[str, str] | None = None,
        types: Types | None = None,
        *,
        summary: bool = True,
        default_layout: Layout | None = None,
        bars: str | None = None,
    ) -> "Flow":
        """The result is the flow's columns, some under `labels`, and with `types` for its text.

        A label that is taken gets an underscore.
        """
        labels = dict(labels or {})

        def labelled(frame: pl.DataFrame) -> pl.DataFrame:
            taken = {name for name in frame.columns if name not in labels}
            columns = []
            for column in frame:
                if column.name in labels:
                    column = column.alias(
                        free_name(labels[column.name], taken.__contains__, "{name}_")
                    )
                taken.add(column.name)
                columns.append(column)
            return frame_of(columns)

        relabelled = {labels.get(name, name): type for name, type in (types or {}).items()}
        relabelled = {f"{label}_": type for label, type in relabelled.items()} | relabelled
        form = Form(
            default_layout or self.form.default_layout, None, relabelled, summary=summary, bars=bars
        )
        form = replace(form, columns_vary=self.form.columns_vary)
        return replace(self.map(labelled) if labels else self, form=form)


def _names(columns: Iterable[str]) -> tuple[str, ...]:
    return (columns,) if isinstance(columns, str) else tuple(columns)
