"""From hierarchical back to flat: a record for each element of a list."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from mrpatterns import Flow, Pattern, Records, UsageError
from mrpatterns.settings import setting
from mrpatterns.toolkit import JsonLines
from mrpatterns.unnest.splitting import split_apart
from mrpatterns.unnest.uniform import runs
from mrpatterns.unnest.unnesting import Unnesting


class Unnest(Pattern):
    """A JSON record for each element of a list field, with its parent's other fields.

    An element's fields join its parent's. One that ever differs from a parent's field of the same
    name becomes FIELD_name. A parent with an empty or missing list gives no record, and is counted.
    With --split, each record is repeated with one part of the cell in its place.
    """

    example = "orders.jsonl --field items"

    field: str | None = setting(None, "the list to take apart", str, "FIELD")
    split: str | None = setting(None, "the field is text, with this between its parts", str, "SEP")

    def names_used(self) -> Iterator[str]:
        yield from super().names_used()
        yield self.field or ""

    def flow(self, records: Records) -> Flow:
        field = self.field and records.column_of(self.field)
        if not field:
            raise UsageError("name a list field, with --field")
        unnesting = Unnesting(field, records.bad_records())
        self.plan.afterwards(unnesting.report)
        if self.split is not None:
            return split_apart(records, field, self.split)
        others = {name: name for name in records.columns if name != field}
        if others and field in records.columns and _adds_new_names(records, field):
            rows = records.read_as(JsonLines(), others, elements=records.cell(field))
            flat = rows.map(unnesting.spliced, f"take {field} apart")
            return flat.as_records(layout=JsonLines())
        documents = records.read_as_json()
        python = not _is_uniform(records, field)
        # A pass of its own, so that a field has the same name in all the records.
        names = documents.map(unnesting.names, "find the names that clash", python=python).collect(
            counting=False
        )
        flattened = partial(unnesting.flattened, unnesting.renames(names))
        flat = documents.map(flattened, f"take {field} apart", python=python)
        return flat.as_records(layout=JsonLines())


def _is_uniform(records: Records, field: str) -> bool:
    """Whether the sample's documents need no parser, and so no processes."""
    if records.layout.format != "jsonl":
        return False
    return all(shape for shape, _ in runs(records.peek(records.whole, 5000), field))


def _adds_new_names(records: Records, field: str) -> bool:
    """Whether a schema shows a list of objects, none of whose fields a parent has."""
    dtype = records.fixed_dtype(field) if records.layout.typed else None
    if not (isinstance(dtype, pl.List) and isinstance(dtype.inner, pl.Struct)):
        return False
    return not any(each.name in records.columns or "$" in each.name for each in dtype.inner.fields)
