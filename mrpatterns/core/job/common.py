"""The settings that every pattern takes, and those that several share."""

import codecs
import os
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, TypeVar

from mrpatterns.core.job.parsers import one_of, pair, size, switch, value
from mrpatterns.core.job.settings import Setting, setting
from mrpatterns.formats.detection.detector import FORMATS
from mrpatterns.formats.options import DECLARED_KINDS, InputOptions
from mrpatterns.formats.output.writing import OUTPUT_FORMATS
from mrpatterns.formats.parsed import groups_in

Value = Any  # a column name, SQL, a Polars expression or a function; or a list of them
Class = TypeVar("Class", bound=type)


def _character(given: Any) -> str:
    mark = {"\\t": "\t", "tab": "\t", "space": " "}.get(given, given)
    if len(mark) != 1 or not mark.isascii() or mark in '"\r\n':
        raise ValueError(f"{given!r} is not one ASCII character (other than a quote)")
    return str(mark)


def _encoding(given: Any) -> str | None:
    try:
        "".encode(given)
    except LookupError as error:
        raise ValueError(error) from None
    return None if codecs.lookup(given).name in ("utf-8", "utf-8-sig") else str(given)


def _regex(given: Any) -> str:
    groups_in(given)
    return str(given)


class CommonSettings:
    """The options of every pattern."""

    where: Value = setting(None, "keep only the records for which this is true", value, "CONDITION")
    format: str | None = setting(
        None, "the input's format, if its extension and first lines mislead", one_of(*FORMATS)
    )
    delimiter: str | None = setting(None, "what separates a table's cells", _character, "CHAR")
    quotes: bool | None = setting(None, "whether quotes may enclose a table's cells", switch)
    escape: str | None = setting(
        None, "what stands before a quote within a quoted cell", _character, "CHAR"
    )
    header: bool | None = setting(None, "whether a table's first row names its columns", switch)
    columns: Any = setting(None, "names for a table with no header", str, "A,B,C", commas=True)
    parse: str | None = setting(
        None, "make columns of the named groups of this, in each line", _regex, "REGEX"
    )
    comment: str | None = setting(None, "skip the lines that start with this", str, "TEXT")
    decimal_comma: bool | None = setting(None, "whether 1,234 is one and a bit", switch)
    date_format: str | None = setting(None, "how dates are spelled, as in %d/%m/%Y", str, "FORMAT")
    null: Any = setting(None, "a cell that means missing", str, "TOKEN", many=True)
    encoding: str | None = setting(None, "the text's encoding, if not UTF-8", _encoding, "NAME")
    type: Any = setting(
        None,
        "a column's type, if its first values mislead: text, number, decimal, date or timestamp",
        pair(one_of(*DECLARED_KINDS), "COLUMN=TYPE"),
        many=True,
    )
    skip_bad: bool = setting(False, "skip bad records and report them, instead of stopping")
    rejects: str | None = setting(
        None, "skip bad records, and keep them in this new folder", os.fspath, "FOLDER"
    )
    output_format: str | None = setting(
        None, "the output's format, if not the input's", one_of(*OUTPUT_FORMATS)
    )
    memory: int | None = setting(
        None, "memory to use before spilling to disk (default: a quarter of it all)", size, "SIZE"
    )
    packages: str | None = setting(
        None,
        "how a cluster's nodes get Polars and the rest: ship (the default on Hadoop), installed, "
        "or an archive of your own",
        str,
        "ship|installed|ARCHIVE",
    )
    ship: Any = setting(None, "another installed package that hooks need", str, "NAME", commas=True)
    explain: bool = setting(False, "show the steps, and run nothing")

    def input_options(self, prefix: str | None = None) -> InputOptions:
        """The options of the main input, or of the second input whose flags start --PREFIX-."""
        given = {name: getattr(self, name) for name in INPUT_SETTINGS}
        if prefix:
            own = {name: getattr(self, f"{prefix}_{name}") for name in _PER_INPUT}
            given = {name: given[name] for name in given if name not in _NOT_INHERITED}
            given |= {name: own[name] for name in own if own[name] not in (None, [])}
            given["prefix"] = f"--{prefix}-"
        given["type"] = dict(given["type"])
        return InputOptions(**given)


INPUT_SETTINGS = [
    field.name for field in fields(InputOptions) if field.name in vars(CommonSettings)
]
_PER_INPUT = [name for name in INPUT_SETTINGS if name != "skip_bad"]
_NOT_INHERITED = ("format", "delimiter", "quotes", "escape", "header", "columns", "parse")


def second_input(prefix: str) -> Callable[[Class], Class]:
    """Give a pattern --PREFIX-format, --PREFIX-columns and the rest, for `Pattern.open`."""

    def declare(cls: Class) -> Class:
        for name in ("where", *_PER_INPUT):
            original: Setting = vars(CommonSettings)[name]
            help = f"as {original.flags(name)[-1]}, for --{prefix}"
            setattr(cls, f"{prefix}_{name}", replace(original, help=help))
        return cls

    return declare


def group_by_setting(help: str) -> Any:
    return setting(None, help, value, "KEY", short="-g", commas=True)
