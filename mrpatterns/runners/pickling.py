"""Sending the user's classes and functions to other processes."""

import functools
import io
import linecache
import marshal
import sys
import types
from typing import Any

import cloudpickle

_Cached = type(functools.cache(print))


def dumps(work: object) -> bytes:
    """cloudpickle, made to cope with a script's caches, lazy imports and unknown annotations."""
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
        if sys.version_info >= (3, 14) and isinstance(item, types.FunctionType):
            import annotationlib

            try:
                annotationlib.get_annotations(item)
            except NameError:  # cloudpickle reads them, so they go as text
                as_text = annotationlib.Format.STRING
                item.__annotations__ = annotationlib.get_annotations(item, format=as_text)
        # These are pickled by name, and a task has no such name unless it can import it.
        if isinstance(item, _Cached) and _is_unimportable(item):
            return _cache, (item.__wrapped__, item.cache_parameters())
        return super().reducer_override(item)


def _is_unimportable(function: Any) -> bool:
    return function.__module__ == "__main__" or "<" in function.__qualname__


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
