"""A flow is a description of rows: where they come from, and the steps that they go through."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import polars as pl

from mrpatterns.core.flow import iteration, per_record
from mrpatterns.core.flow.aggregators import Aggregation, Aggregator
from mrpatterns.core.flow.frames import concat
from mrpatterns.core.flow.keys import Keys
from mrpatterns.core.flow.steps import (
    Branch,
    Combine,
    Frames,
    Map,
    Order,
    Rows,
    Shuffle,
    Step,
    unsorted,
)
from mrpatterns.errors import UsageError
from mrpatterns.formats.detection.sample import RecordSample
from mrpatterns.formats.layout import RECORD, ROW, Layout, Types
from mrpatterns.formats.names import frame_of
from mrpatterns.formats.output.writing import FOLDER

if TYPE_CHECKING:
    from mrpatterns.core.job.plan import Plan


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

    plan: "Plan"
    branches: tuple[Branch, ...]
    form: Form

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
        order: Sequence[Order] = (),
        about: str = "",
        python: bool = False,
    ) -> "Flow":
        """One round of MapReduce, in which the partials that agree in the `key` columns meet.

        `map` makes a partial of each batch. `combine` shrinks partials, and may run any number of
        times. `reduce` gets every row of some keys, once, in one frame; without it, the result is
        the combined partials. Where one key's rows may outgrow memory, give `stream` in its
        place, which gets them as `Rows`, sorted by `order`.
        """

        def reduce_whole(rows: Rows) -> Frames:
            whole = rows.fold(combine) if combine else concat(rows)
            return reduce(whole) if reduce else whole

        mapped = self.map(map, python=python) if map else self
        key = (key,) if isinstance(key, str) else tuple(key)
        reducer = Map(stream or reduce_whole, about, python)
        return mapped._shuffled(Shuffle(key, reducer, combine, tuple(order)))

    def sort(self, *order: Order | str, optional: bool = False, about: str = "") -> "Flow":
        """Total order. An `optional` one is left out where it would cost a cluster another job."""
        keys = [Order(item) if isinstance(item, str) else item for item in order]
        computed = {f"\x1forder{i}": key.by for i, key in enumerate(keys) if callable(key.by)}
        names = iter(computed)
        keys = [key._replace(by=next(names)) if callable(key.by) else key for key in keys]

        def with_keys(frame: pl.DataFrame) -> pl.DataFrame:
            return frame.hstack([by(frame).alias(name) for name, by in computed.items()])

        shuffle = Shuffle((), Map(iter, about), order=tuple(keys), total=True, optional=optional)
        if not computed:
            return self._shuffled(shuffle)
        return self.map(with_keys)._shuffled(shuffle).map(lambda frame: frame.drop(*computed))

    def _shuffled(self, shuffle: Shuffle) -> "Flow":
        return replace(self, branches=(Branch(Step(unsorted(self.branches), shuffle)),))

    def map_records(self, function: Callable[[dict[str, Any]], Iterable[dict[str, Any]]]) -> "Flow":
        """`function(row)` yields any number of rows; each is a dict."""
        # Dicts that were about to become a frame go straight to the function.
        branches = tuple(
            replace(branch, maps=branch.maps[:-1])
            if branch.maps and branch.maps[-1].function is per_record.dicts_as_rows
            else branch
            for branch in self.branches
        )
        rows = Flow(self.plan, branches, replace(self.form, columns_vary=True))
        return rows.map(per_record.mapper(function), "Python, a row at a time", python=True)

    def reduce_records(
        self, key: str | Sequence[str], function: Callable[[Any, Iterator[dict[str, Any]]], Any]
    ) -> "Flow":
        """`function(key, rows)` is called once for each key, and yields any number of rows."""
        names = [key] if isinstance(key, str) else list(key)
        return replace(self, form=replace(self.form, columns_vary=True)).step(
            names,
            stream=per_record.reducer(key, function),
            order=[Order(name) for name in names],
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
        return Flow(self.plan, self.branches + other.branches, form)

    def distinct(self, *columns: str) -> "Flow":
        """Each combination of these columns' values, once."""
        unique = pl.DataFrame.unique
        return self.select(*columns).step(columns, map=unique, combine=unique, about="drop repeats")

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
        from mrpatterns.core.flow import joining as flow_join  # it is built on this class

        if not isinstance(on, Mapping):
            on = {name: name for name in ([on] if isinstance(on, str) else on)}
        return flow_join.join(self, other, on, how, otherwise)

    def iterate(
        self,
        round: Callable[["Flow"], "Flow"],
        *,
        at_most: int | None = None,
        while_any: pl.Expr | None = None,
    ) -> "Flow":
        """Run `round` on these rows, then on its own result, until that no longer changes.

        With `while_any`, it goes on for as long as that is true of some row of the result. Each
        round is a sub-job, and runs now; `keep` any other flow that every round reads.
        """
        return iteration.iterate(self, round, at_most, while_any)

    def aggregate(self, key: Iterable[str] = (), **measures: tuple[str, Aggregator]) -> "Flow":
        """A row for each key, with every `name=(column, aggregator)` found in the same pass."""
        aggregation = Aggregation(Keys.named(key), measures)
        types = {name: type for name, type in self.form.types.items() if name not in measures}
        rows = replace(self, form=replace(self.form, types=types))
        if self.form.columns_vary and not aggregation.keys:  # as in SQL, always one row
            rows += self.plan.constant(
                pl.DataFrame({column: [] for column, _ in measures.values()})
            )
        return rows.step(
            aggregation.keys,
            map=aggregation.prepare,
            combine=aggregation.merge,
            reduce=aggregation.present,
            about="merge the states of each group, and present them",
            python=any(aggregator.python for _, aggregator in measures.values()),
        )

    def collect(self, *, here: bool = False, counting: bool = True) -> pl.DataFrame:
        """Run now, as a sub-job, for a small result. Later steps may use it as side data.

        With `here`, the launcher does the work itself, which suits a small input. Without
        `counting`, the counters stay as they were, since another pass will do the same work.
        Where no function ever gave a frame, the result has no columns.
        """
        engine = self.plan.here if here else self.plan.engine
        before = engine.report.counters.copy()
        rows = concat(list(engine.frames(self.branches)) or [pl.DataFrame()])
        if not counting:
            engine.report.counters = before
        return rows

    def keep(self) -> "Flow":
        """Run now and store the rows, so that using them again does not compute them again."""
        return replace(self, branches=(Branch(self.plan.engine.keep(self.branches)),))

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
            summary = layout.format == "parquet"
            form = replace(self.form, layout=layout, unchanged=True, summary=summary)
        else:
            default_layout = self.form.default_layout if layout.format == "parquet" else layout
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
                label = labels.get(column.name, column.name)
                while column.name in labels and label in taken:
                    label += "_"
                taken.add(label)
                columns.append(column.alias(label))
            return frame_of(columns)

        relabelled = {labels.get(name, name): type for name, type in (types or {}).items()}
        relabelled = {f"{label}_": type for label, type in relabelled.items()} | relabelled
        form = Form(
            default_layout or self.form.default_layout, None, relabelled, summary=summary, bars=bars
        )
        form = replace(form, columns_vary=self.form.columns_vary)
        return replace(self.map(labelled) if labels else self, form=form)
