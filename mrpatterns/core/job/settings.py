"""A setting is declared once; that gives the flag, the attribute, the keyword and the docs row."""

import argparse
import difflib
import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar, overload

from mrpatterns.core.job.parsers import Parser, switch, value
from mrpatterns.core.records.signatures import parameters_of
from mrpatterns.errors import UsageError, suggestion

T = TypeVar("T")
_PROPERTIES = (property, cached_property)


@dataclass(frozen=True)
class Setting:
    """One option of a pattern, as `setting` declares it."""

    default: Any
    help: str
    parse: Parser
    metavar: str | None
    short: str | None
    many: bool
    commas: bool

    def flags(self, name: str) -> list[str]:
        long = "-" + name if len(name) == 1 else "--" + name.replace("_", "-")
        return [self.short, long] if self.short else [long]

    def add_to(self, parser: Any, name: str) -> None:
        help = self.help.replace("%", "%%")
        if self.default not in (None, False):
            help += f" (default: {self.default})"
        how: dict[str, Any] = {
            "action": "append" if self.many else _Once if self.parse is value else "store",
            "metavar": self.metavar,
        }
        if self.parse is switch:
            how = {"action": argparse.BooleanOptionalAction}
        # The prefix keeps a setting from taking over one of mrjob's own options.
        parser.add_argument(*self.flags(name), dest=f"setting_{name}", help=help, **how)

    def resolve(self, name: str, given: Any) -> Any:
        """The checked value of a flag, a keyword or an attribute."""
        try:
            if not self.many:
                return None if given is None else self.parse(given)
            if isinstance(given, Mapping):
                given = list(given.items())
            if not isinstance(given, list | tuple) or _is_rows(given):
                given = [] if given is None else [given]
            if self.commas:
                given = [piece for item in given for piece in split_commas(item)]
            return [self.parse(item) for item in given]
        except (ValueError, TypeError) as error:
            raise UsageError(f"{self.flags(name)[-1]}: {error}") from None


class _Once(argparse.Action):
    """A second --where reads as a further condition, so it must not replace the first."""

    def __call__(self, parser: Any, options: Any, given: Any, flag: str | None = None) -> None:
        if getattr(options, self.dest) not in (None, given):
            hint = "; join the conditions with `and`" if self.dest.endswith("where") else ""
            raise UsageError(f"{flag} can be given only once here{hint}")
        setattr(options, self.dest, given)


@overload
def setting(
    default: Any,
    help: str,
    parse: Callable[[Any], T],
    metavar: str | None = None,
    *,
    short: str | None = None,
    many: Literal[True],
    commas: bool = False,
) -> list[T]: ...
@overload
def setting(
    default: Any,
    help: str,
    parse: Callable[[Any], T],
    metavar: str | None = None,
    *,
    short: str | None = None,
    commas: Literal[True],
) -> list[T]: ...
@overload
def setting(
    default: None,
    help: str,
    parse: Callable[[Any], T],
    metavar: str | None = None,
    *,
    short: str | None = None,
) -> T | None: ...
@overload
def setting(
    default: Any,
    help: str,
    parse: Callable[[Any], T],
    metavar: str | None = None,
    *,
    short: str | None = None,
) -> T: ...
@overload
def setting(
    default: None, help: str, *, metavar: str | None = None, short: str | None = None
) -> str | None: ...
@overload
def setting(
    default: T, help: str, *, metavar: str | None = None, short: str | None = None
) -> T: ...
@overload
def setting(
    default: Any,
    help: str,
    *,
    metavar: str | None = None,
    short: str | None = None,
    many: bool = False,
    commas: bool = False,
) -> Any: ...
def setting(
    default: Any,
    help: str,
    parse: Parser | None = None,
    metavar: str | None = None,
    *,
    short: str | None = None,
    many: bool = False,
    commas: bool = False,
) -> Any:
    """Declare a setting as a class attribute; on an instance, the attribute is its value.

    `parse` checks a value and raises ValueError; by default it goes by the type of `default`.
    With `many` the flag repeats and the value is a list; `commas` also splits each at commas.
    """
    by_type: dict[type, Parser] = {bool: switch, int: int, float: float}
    parse = parse or by_type.get(type(default), str)
    metavar = metavar or getattr(parse, "metavar", "VALUE")
    return Setting(default, help, parse, metavar, short, many or commas, commas)


def _is_rows(given: Sequence[Any]) -> bool:
    return bool(given) and isinstance(given[0], Mapping)


def split_commas(item: Any) -> Iterator[Any]:
    """Text split at the commas outside brackets and quotes.

    >>> list(split_commas("store, round(price, 1), 'a,b'"))
    ['store', 'round(price, 1)', "'a,b'"]
    """
    if not isinstance(item, str):
        yield item
        return
    depth = start = 0
    for mark in re.finditer(r"""(?<!\w)'[^']*'|"[^"]*"|[][(),]""", item):
        depth += (mark[0] in "([") - (mark[0] in ")]")
        if mark[0] == "," and depth == 0:
            yield item[start : mark.start()].strip()
            start = mark.end()
    yield item[start:].strip()


def declared(cls: type) -> dict[str, Setting]:
    """A class's settings, its own first, whether or not a subclass has given them values."""
    found: dict[str, Setting] = {}
    for base in cls.__mro__:
        for name, attribute in vars(base).items():
            if isinstance(attribute, Setting):
                found.setdefault(name, attribute)
    return found


def apply(job: object, given: Mapping[str, Any]) -> None:
    """Set each setting on `job`: from `given`, else the class's attribute, else the default."""
    settings = declared(type(job))
    for name in given.keys() - settings.keys():
        raise UsageError(
            f"{type(job).__name__} has no setting {name!r}.{suggestion(name, settings)}"
        )
    _refuse_near_misses(type(job), settings)
    written = {name: inspect.getattr_static(job, name) for name in settings} | dict(given)
    # Properties come last, so that they can be worked out from the other settings.
    for name in sorted(settings, key=lambda name: isinstance(written[name], _PROPERTIES)):
        declaration, found = settings[name], written[name]
        if isinstance(found, Setting):
            found = found.default
        elif name not in given and not _lacks_self(found):
            found = getattr(job, name)
        vars(job)[name] = declaration.resolve(name, found)


def _lacks_self(attribute: Any) -> bool:
    """`by = lambda price: ...` names a column first, and must not be bound."""
    if isinstance(attribute, (staticmethod, *_PROPERTIES)) or not _function_of(attribute):
        return False
    return next(iter(parameters_of(attribute)), None) != "self"


def _refuse_near_misses(cls: type, settings: Mapping[str, Setting]) -> None:
    ours = [base for base in cls.__mro__ if base.__module__.startswith(("mrpatterns.", "mrjob."))]
    theirs = [vars(base) for base in cls.__mro__[:-1] if base not in ours]
    members = (item for names in theirs for item in names.values())
    functions = [function for function in map(_function_of, members) if function]
    used = {name for function in functions for name in _names_in(function.__code__)}
    for name in {name for names in theirs for name in names} - used - settings.keys():
        if name.startswith("_") or any(hasattr(base, name) for base in ours):
            continue
        if near := difflib.get_close_matches(name.lower(), settings, n=1, cutoff=0.8):
            raise UsageError(f"{cls.__name__}.{name} is not a setting. Did you mean {near[0]!r}?")


def _function_of(member: Any) -> Any:
    if isinstance(member, _PROPERTIES):
        member = member.fget if isinstance(member, property) else member.func
    member = inspect.unwrap(member) if callable(member) else None
    return member if inspect.isfunction(member) else None


def _names_in(code: Any) -> Iterator[str]:
    yield from code.co_names
    for constant in filter(inspect.iscode, code.co_consts):
        yield from _names_in(constant)
