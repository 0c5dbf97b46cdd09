"""A job's own files (FILES, DIRS, ARCHIVES, --files), placed where its hooks expect them."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping

from mrpatterns.core.job.mrjob_base import file_arguments, import_mrjob
from mrpatterns.core.job.pattern import Pattern
from mrpatterns.errors import UsageError
from mrpatterns.formats.files.finding import is_uri


def lay_out(files: Mapping[str, str], archives: Mapping[str, str], parent: str) -> str:
    """A new folder that looks like a task's."""
    folder = tempfile.mkdtemp(dir=parent)
    for name, path in files.items():
        if not os.path.exists(path):
            raise UsageError(f"{path}: no such file")
        os.symlink(os.path.abspath(path), os.path.join(folder, name))
    for name, path in archives.items():
        import_mrjob("mrjob.util").unarchive(path, os.path.join(folder, name))
    return folder


def _absolute(path: str) -> str:
    return path if is_uri(path) else os.path.join(os.getcwd(), path)


@contextlib.contextmanager
def among_side_files(
    job: Pattern, files: Mapping[str, str], archives: Mapping[str, str], scratch: Callable[[], str]
) -> Iterator[None]:
    """Change to such a folder, as mrjob's inline runner does, but only if there are any files."""
    for name, paths in (arguments := file_arguments(job, _absolute)).items():
        setattr(job.options, name, paths)
    files, archives = (
        {n: p for n, p in each.items() if not is_uri(p)} for each in (files, archives)
    )
    if not archives and all(path in arguments.values() for path in files.values()):
        yield
        return
    with contextlib.chdir(lay_out(files, archives, scratch())):
        yield
