"""Output folders, which look finished only when they are."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from mrpatterns.errors import UsageError
from mrpatterns.formats.files.finding import is_uri
from mrpatterns.runners.filesystems import FileSystem

SUCCESS = "_SUCCESS"


def not_empty(folder: str) -> UsageError:
    return UsageError(f"{folder} is not an empty folder; remove it, or name another after -o")


def check_unused(folder: str) -> None:
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise not_empty(folder)


@contextmanager
def new_folder(folder: str, system: FileSystem | None = None) -> Iterator[str]:
    """Gives the place to write the parts in, and then adds `_SUCCESS`. On failure, none remain.

    On this machine it is hidden, and its files move up at the end. A URI needs its `system`.
    """
    if system and is_uri(folder):
        system.make_folder(folder)
        try:
            yield folder
            with system.filling(folder) as local:
                open(os.path.join(local, SUCCESS), "xb").close()
        except BaseException:
            system.remove(folder)
            raise
        return
    check_unused(folder)
    existed = os.path.isdir(folder)
    draft = os.path.join(folder, "_temporary")
    os.makedirs(draft)  # which fails if another run has just taken the folder
    try:
        yield draft
        for name in os.listdir(draft):
            os.rename(os.path.join(draft, name), os.path.join(folder, name))
        os.rmdir(draft)
        open(os.path.join(folder, SUCCESS), "xb").close()
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        if not existed and not os.listdir(folder):
            os.rmdir(folder)
        raise
