"""From structured to hierarchical: parents and children meet by key, and leave as one document."""

from collections.abc import Sequence
from typing import Any

from mrpatterns import Flow, Pattern, Records, UsageError
from mrpatterns.nest.nesting import Nesting, tagged
from mrpatterns.settings import Value, pair, second_input, setting, source, value
from mrpatterns.toolkit import JsonLines


@second_input("child")
class Nest(Pattern):
    """Each parent as a JSON document, with a list of its children from each --child.

    A parent with none gets []. A child with no parent is a bad record, and so is a document over
    16 MB. Children are in the order of --order-by, then of their text.
    """

    example = "orders.csv --child lines=lines.csv --on order_id --order-by line_no"

    child: Any = setting(
        None, "a list to add, and its records", pair(source, "NAME=PATH"), many=True
    )
    on: Value = setting(None, "the parent's key", value, "KEY", commas=True)
    child_on: Value = setting(
        None, "the children's key, if not --on; NAME=KEY is for one list", value, "KEY", commas=True
    )
    order_by: Value = setting(
        None, "the order in a list; NAME=KEY is for one list", value, "'KEY [desc]'", commas=True
    )

    def flow(self, records: Records) -> Flow:
        if not self.child or not self.on:
            raise UsageError("name the children with --child NAME=PATH, and the key with --on")
        for name in dict(self.child).keys() & records.all_columns():
            raise UsageError(f"the parents already have a field {name!r}; rename the list")
        sides = {name: self._side(name) for name in dict(self.child)}
        keys = records.keys_to_meet(self.on, *sides.values())
        rows, orders = tagged(records.read_as_json(**keys), None), {}
        for name, (children, on) in sides.items():
            own = children.keys_to_meet(on, (records, self.on), *sides.values())
            by = children.sort_keys(self._for_list(name, self.order_by), name=f"{name} ")
            rows += tagged(children.read_as_json(**own, **by), name)
            orders[name] = by.order
        nesting = Nesting(list(keys), orders, records.bad_records())
        documents = rows.step(keys, stream=nesting.reduce, about="put children in their parents")
        return documents.sort(*keys.order, "record", optional=True).as_records(layout=JsonLines())

    def _side(self, name: str) -> tuple[Records, Sequence[Any]]:
        """One list's records, and their key."""
        on = self._for_list(name, self.child_on) or self.on
        if len(on) != len(self.on):
            raise UsageError("--on and --child-on need the same number of keys")
        return self.open([path for own, path in self.child if own == name], "child"), on

    def _for_list(self, name: str, items: Sequence[Any]) -> list[Any]:
        """The items meant for one list or, if there are none, those meant for all."""
        owned = [self._with_owner(item) for item in items]
        own, common = ([item for owner, item in owned if owner == whose] for whose in (name, None))
        return own or common

    def _with_owner(self, item: Any) -> tuple[str | None, Any]:
        if isinstance(item, str):
            owner, _, key = item.partition("=")
            return (owner, key) if key and owner in dict(self.child) else (None, item)
        return item if isinstance(item, tuple) else (None, item)
