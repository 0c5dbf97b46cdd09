"""Job merging: many small summaries of every column, all found in one reading of the input."""

import pickle
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

import polars as pl

from mrpatterns import Flow, Keys, Pattern, Records, tally
from mrpatterns.measures import ApproximateDistinct
from mrpatterns.profile.column import COMMONEST, ColumnProfile
from mrpatterns.profile.fields import EACH, UNKNOWN, Profiles, of_json, of_objects, of_typed
from mrpatterns.settings import Value, setting, value
from mrpatterns.toolkit import CODE, ColumnType, Field, InputOptions, as_text

_COUNTS = dict.fromkeys(("count", "missing", "misfits", "distinct"), pl.Int64)
_RESULT = {"column": pl.String, "type": pl.String, **_COUNTS, "min": pl.String, "max": pl.String}
_RESULT |= {"mean": pl.Float64, "commonest": pl.String}


class Profile(Pattern):
    """A first look at a file: a row for each column, with its type, its gaps and its range.

    `misfits` counts the values that are not of the column's type; they never stop the job, and a
    broken record is skipped and reported. Estimates are named on stderr.
    """

    example = "sales.csv"

    value: Value = setting(None, "what to look at (default: every column)", value, commas=True)

    def reading(self, options: InputOptions) -> InputOptions:
        return replace(options, skip_bad=True)

    def flow(self, records: Records) -> Flow:
        columns = records.selection(self.value) if self.value else None
        counter = f"records {self.plan.number()}"
        if columns is None and records.layout.open_ended:
            types = {name: _guess(records, records.cell(name)) for name in records.columns}
            rows, first = records.read_as_json(), list(types)
            describe = partial(_of_documents, types)
        else:
            columns = columns or Keys(list(map(records.cell, records.columns)))
            types = {columns.labels[key]: _guess(records, columns[key]) for key in columns}
            rows, first = records.read(**columns), list(types)
            describe = partial(_of_columns, columns, types)

        def states(batch: pl.DataFrame) -> pl.DataFrame:
            tally(counter, batch.height)
            return _packed(describe(batch))

        profiles = rows.map(states, "profile each column", python=records.layout.open_ended).step(
            "column", combine=_merged, reduce=_presented, about="merge each column's profiles"
        )
        table = _finished(profiles.collect(), self.plan.counter(counter), first)
        self._name_the_estimates(table)
        layout = None if records.layout.typed else rows.form.default_layout  # it is for reading
        return self.plan.constant(table).as_table(default_layout=layout)

    def _name_the_estimates(self, table: pl.DataFrame) -> None:
        for figure, least in (("distinct", ApproximateDistinct.KEPT), ("commonest", COMMONEST + 1)):
            names = table.filter(pl.col("distinct") >= least)["column"]
            if len(names):
                listed = ", ".join(names[:20]) + ", ..." * (len(names) > 20)
                self.say(f"{figure} is an estimate for {listed}")


def _guess(records: Records, field: Field) -> ColumnType:
    """A column that the sample shows nothing of, or only JSON's own kinds, may yet be numbers."""
    type = replace(field.type, json=False, claims=())
    first = as_text(records.peek(field), field.type).drop_nulls()
    if type.kind == "number" and (type.quoted or first.str.contains(CODE).any()):
        return type.as_kind("text")  # codes, such as 02134
    if len(first) and not type.quoted and first.str.to_lowercase().is_in(["true", "false"]).all():
        return type.as_kind("boolean")
    is_blank = type.kind == "text" and not type.quoted and first.is_empty()
    if is_blank or (records.layout.open_ended and type.kind in ("nested", "boolean")):
        return replace(UNKNOWN, nulls=type.nulls)
    return type


def _of_documents(types: Mapping[str, ColumnType], batch: pl.DataFrame) -> Profiles:
    return of_objects("", batch["record"], types)


def _of_columns(columns: Keys, types: Mapping[str, ColumnType], batch: pl.DataFrame) -> Profiles:
    for key, name in columns.labels.items():
        if columns.types[key].json:
            yield from of_json(name, batch[key].alias("cell").fill_null("null"), types)
        else:
            yield from of_typed(name, batch[key], types[name])


def _packed(profiles: Iterable[tuple[str, ColumnProfile]]) -> pl.DataFrame:
    rows = [(name, pickle.dumps(profile)) for name, profile in profiles]
    return pl.DataFrame(rows, {"column": pl.String, "state": pl.Binary}, orient="row")


def _merged(states: pl.DataFrame) -> pl.DataFrame:
    parts = defaultdict(list)
    for name, state in states.iter_rows():
        parts[name].append(pickle.loads(state))
    return _packed((name, ColumnProfile.merged(own)) for name, own in parts.items())


def _presented(states: pl.DataFrame) -> pl.DataFrame:
    rows = [{"column": n, **pickle.loads(state).presented()} for n, state in states.iter_rows()]
    return pl.DataFrame(rows, _RESULT)


def _finished(table: pl.DataFrame, records: int, first: list[str]) -> pl.DataFrame:
    """The sample's columns in their order, each with its parts after it, and then the others."""
    places = {name: place for place, name in enumerate(first)}
    cells = dict(table.select("column", pl.col("count") + pl.col("missing")).iter_rows())

    def rank(name: str) -> tuple[int, str]:
        top = name.partition(".")[0].partition(EACH)[0]
        return places.get(name, places.get(top, len(places))), name

    def possible(name: str) -> int:
        """A field may be absent from a record, or from an element of the list that it is in."""
        parent = name[: name.rfind(EACH) + len(EACH)] if EACH in name else ""
        return records if name in places else int(cells.get(parent, records))

    names = table["column"].to_list()
    table = table.with_columns(
        missing=pl.Series(map(possible, names), dtype=pl.Int64) - table["count"]
    )
    return table[sorted(range(len(names)), key=lambda row: rank(names[row]))]
