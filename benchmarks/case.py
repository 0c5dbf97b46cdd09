"""What a case is, and the columns of the inputs that cases name."""

import shlex
from dataclasses import dataclass

SALES = "id bigint, day date, store string, customer bigint, price double, qty int, payment string"
EVENTS = (
    "event string, seen timestamp, device string, city string, kind string, delay double, "
    "bytes bigint, ok boolean, tags string, note string"
)
SCHEMAS = {
    **dict.fromkeys(("sales", "sales-files", "hot", "some-quoted", "revised"), SALES),
    "wide": SALES + "".join(f", x{n} int" for n in range(93)),
    "quoted": SALES + ", review string",
    "customers": "customer bigint, name string, city string",
    "edges": "source bigint, target bigint",
    **dict.fromkeys(("posts", "pages"), "id bigint, body string"),
    "orders": "id bigint, day date, customer bigint, items ITEMS",
    "prices": "store string, since date, rate double",
    "bands": "low bigint, high bigint, band string",
    **dict.fromkeys(("events", "events-later"), EVENTS),
    "devices": "device string, maker string, year int",
    "watched": "device string",
    "keys": "customer bigint",
    **dict.fromkeys(("text", "cyrillic", "access"), "line string"),
}


def columns_of(name):
    """The SQL type of each column of an input."""
    return dict(column.split(" ", 1) for column in SCHEMAS[name.split(".")[0]].split(", "))


@dataclass(frozen=True)
class Case:
    command: str  # {r} is the second input, and {out} a folder to write in
    input: str
    duckdb: str
    spark: str | None = None
    second: str | None = None
    mrjob: str | None = None  # a class in by_hand.py
    tool: str | None = None  # a shell command that reads {t}
    plan: str | None = None  # a function in plans.py, if not the one named after the pattern
    daft: str | None = None
    output: str = "csv"
    check: str = "same"  # or "ordered"; "about" if it is random; "rows" if peers give other columns

    @property
    def pattern(self):
        return self.command.split()[0]

    def option(self, flag):
        words = shlex.split(self.command)
        return words[words.index(flag) + 1]
