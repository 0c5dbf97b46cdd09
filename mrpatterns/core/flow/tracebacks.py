"""Showing an exception from the user's own code, without our frames above it."""

import sys
import traceback
from types import TracebackType
from typing import Any

import polars as pl

from mrpatterns.errors import HookError, PatternError, UsageError

_LIBRARIES = {"mrpatterns", "mrjob", "polars", *sys.stdlib_module_names} - {"__main__"}


def _user_frames(error: BaseException) -> TracebackType | None:
    """The traceback from the first frame that is neither ours nor a library's."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").split(".")[0] in _LIBRARIES:
        frames = frames.tb_next
    return frames


def user_traceback(error: BaseException) -> str:
    frames = _user_frames(error) or error.__traceback__
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


def as_pattern_error(error: Any) -> Exception:
    """An exception from a step's own functions is shown with its traceback, like a hook's."""
    if isinstance(error, pl.exceptions.ColumnNotFoundError) and not _user_frames(error):
        return UsageError(f"a flow names a column that it lacks: {str(error).splitlines()[0]}")
    if isinstance(error, pl.exceptions.PanicException):
        return PatternError(f"Polars cannot handle something in this input: {error}")
    system = isinstance(error, OSError) and not _user_frames(error)
    known: Exception = error
    return known if isinstance(error, PatternError) or system else HookError(user_traceback(error))
