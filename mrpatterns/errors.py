"""What a job can end with. Each message is written for the user, and printed with no traceback."""

import difflib
from collections.abc import Iterable


class PatternError(Exception):
    """A run that failed."""

    status = 1


class UsageError(PatternError, ValueError):
    """The command or the class asks for something that cannot be done."""

    status = 2


class DataError(PatternError):
    """The input cannot be read as it stands."""


class HookError(PatternError):
    """The user's own code raised; the message holds its traceback."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence naming the nearest of `known`, or nothing when none is near.

    >>> suggestion("prise", ["price", "qty"])
    " Did you mean 'price'?"
    """
    by_case = {candidate.casefold(): candidate for candidate in known}
    near = difflib.get_close_matches(name.casefold(), by_case, n=1)
    return f" Did you mean {by_case[near[0]]!r}?" if near else ""


def plural(count: int, noun: str) -> str:
    """
    >>> plural(1, "cell"), plural(0, "bad record")
    ('1 cell', '0 bad records')
    """
    return f"{count} {noun}" + ("" if count == 1 else "s")


def excerpt(text: object, limit: int = 200) -> str:
    """The start of a record or a value, on one line, for a message."""
    shown = text.decode(errors="backslashreplace") if isinstance(text, bytes) else str(text)
    return shown[:limit].replace("\n", "\\n") + ("..." if len(shown) > limit else "")
