"""Sending the user's classes and functions to other processes."""

import builtins
import functools
import io
import linecache
import marshal
import sys
import types
import typing
from typing import Any

import cloudpickle

_Cached = type(functools.cache(print))
_Alias: Any = getattr(typing, "TypeAliasType", ())  # from Python 3.12
_Sentinel: Any = getattr(builtins, "sentinel", ())  # from Python 3.15


def dumps(work: object) -> bytes:
    """cloudpickle, made to cope with a script's caches, lazy imports and annotations."""
    file = io.BytesIO()
    _Pickler(file).dump(work)
    return file.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, types.CodeType):  # a task's traceback should show the user's own lines
            return _code, (marshal.dumps(item), linecache.getlines(item.co_filename))
        if isinstance(item, functools.cached_property):  # in Python 3.11 it holds a lock
            return _cached_property, (item.func, item.attrname)
        if sys.version_info >= (3, 15) and isinstance(item, types.LazyImportType):
            return _same, (item.resolve(),)
        if isinstance(item, typing.ForwardRef):  # it holds all of its module's names
            return typing.ForwardRef, (item.__forward_arg__,)
        if isinstance(item, types.FunctionType):
            _settle_annotations(item)
        # These are pickled by name, and a task has no such name unless it can import it.
        if isinstance(item, _Cached) and _is_unimportable(item):
            return _cache, (item.__wrapped__, item.cache_parameters())
        if isinstance(item, _Alias) and _is_unimportable(item):
            return typing.ForwardRef, (item.__name__,)
        if isinstance(item, _Sentinel) and _is_unimportable(item):
            return type(item), (item.__name__,)
        return super().reducer_override(item)


def _is_unimportable(item: Any) -> bool:
    return item.__module__ == "__main__" or "<" in getattr(item, "__qualname__", "")


def _settle_annotations(function: types.FunctionType) -> None:
    """cloudpickle reads them, so any that name what only a type checker imports become text."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format, get_annotations

        try:
            get_annotations(function)
        except NameError:
            function.__annotations__ = get_annotations(function, format=Format.STRING)


def _same(item: Any) -> Any:
    return item


def _code(marshalled: bytes, lines: list[str]) -> types.CodeType:
    code: types.CodeType = marshal.loads(marshalled)
    linecache.cache[code.co_filename] = (0, None, lines, code.co_filename)
    return code


def _cached_property(function: Any, name: str) -> Any:
    found = functools.cached_property(function)
    found.attrname = name
    return found


def _cache(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
