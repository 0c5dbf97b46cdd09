"""From hierarchical back to flat: a record for each element of a list."""

from collections.abc import Iterator
from functools import partial

from mrpatterns import Flow, Pattern, Records, UsageError
from mrpatterns.settings import setting
from mrpatterns.toolkit import JsonLines
from mrpatterns.unnest.unnesting import Unnesting


class Unnest(Pattern):
    """A JSON record for each element of a list field, with its parent's other fields.

    An element's fields join its parent's. One that ever differs from a parent's field of the same
    name becomes FIELD_name. A parent with an empty or missing list gives no record, and is counted.
    """

    example = "orders.jsonl --field items"

    field: str | None = setting(None, "the list to take apart", str, "FIELD")

    def names_used(self) -> Iterator[str]:
        return iter([*super().names_used(), self.field or ""])

    def flow(self, records: Records) -> Flow:
        field = self.field and records.column_of(self.field)
        if not field:
            raise UsageError("name a list field, with --field")
        documents, unnesting = records.read_as_json(), Unnesting(field, records.bad_records())
        self.plan.afterwards(unnesting.report)
        # A pass of its own, so that a field has the same name in all the records.
        names = documents.map(unnesting.names, "find the names that clash", python=True).collect(
            counting=False
        )
        flattened = partial(unnesting.flattened, unnesting.renames(names))
        flat = documents.map(flattened, f"take {field} apart", python=True)
        return flat.as_records(layout=JsonLines())
