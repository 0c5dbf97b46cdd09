"""Getting code to tasks: ours and the user's in a small zip, compiled packages in an archive."""

import ast
import hashlib
import importlib.machinery
import importlib.metadata
import importlib.util
import marshal
import os
import re
import site
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from mrpatterns.errors import UsageError

BUNDLE = "mrpatterns.zip"
COMPILED = (
    *("polars", "pyarrow", "numpy", "polars_hash", "bitarray", "datasketches", "isal", "msgspec"),
    *("selectolax", "ada_url"),
)
_PURE = ("mrpatterns", "mrjob", "cloudpickle")
_OPTIONAL = re.compile(r";.*\bextra\b")
_UNNEEDED = "mrjob/tools/"


def bundle(job: object, folder: str) -> str:
    """A zip that Python can run as a task, and that Spark can put on its path."""
    path = os.path.join(folder, BUNDLE)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("__main__.py", f"from {__package__}.bootstrap import main\nmain()\n")
        for name in (*_PURE, *_user_modules(job)):
            for inside, source in dict(_sources(name)).items():
                if inside.startswith(_UNNEEDED):
                    continue
                archive.write(source, inside)
                if name in _PURE and os.path.exists(importlib.util.cache_from_source(source)):
                    # Without these, every task would compile all that it imports from the zip.
                    code = importlib.machinery.SourceFileLoader(name, source).get_code(name)
                    unchecked = importlib.util.MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)
                    archive.writestr(inside + "c", unchecked + marshal.dumps(code))
    return path


def _spec(name: str) -> Any:
    with suppress(ImportError, ValueError):
        return importlib.util.find_spec(name)
    return None


def _sources(name: str) -> Iterator[tuple[str, str]]:
    """The Python files of a top-level module or package, with their paths in the zip."""
    spec = _spec(name)
    for folder in map(Path, spec.submodule_search_locations or ()):
        yield from (
            (f"{name}/{file.relative_to(folder)}", str(file)) for file in folder.rglob("*.py")
        )
    if spec.submodule_search_locations is None:
        yield f"{name}.py", spec.origin


def _user_modules(job: object) -> list[str]:
    """What the job's classes import, directly or not, that no installer put in place."""
    installed = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))
    found: dict[str, None] = {}

    def visit(names: Iterable[str]) -> None:
        for name in {name.partition(".")[0] for name in names} - {*_PURE, "__main__", ""}:
            spec = None if name in found or name in sys.stdlib_module_names else _spec(name)
            place = spec and (spec.origin or next(iter(spec.submodule_search_locations), None))
            is_source = place and (place.endswith(".py") or os.path.isdir(place))
            if place and is_source and not place.startswith(installed):
                found[name] = None
                for _, source in _sources(name):
                    visit(_imports(source))

    main = sys.modules["__main__"]
    visit(cls.__module__ for cls in type(job).__mro__)
    visit(_imports(main.__file__) if getattr(main, "__file__", None) else ())
    visit(
        str(getattr(item, "__module__", getattr(item, "__name__", "")))
        for item in vars(main).values()
    )
    settings = [item for v in vars(job).values() for item in (v if isinstance(v, list) else [v])]
    visit(str(getattr(item, "__module__", "")) for item in settings if callable(item))
    return list(found)


def _imports(path: Any) -> Iterator[str]:
    with suppress(OSError, SyntaxError, ValueError):
        for node in ast.walk(ast.parse(Path(path).read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module


def distributions(extra: Iterable[str]) -> dict[str, importlib.metadata.Distribution]:
    """The installed packages that tasks need, with all that those need in turn."""
    found: dict[str, importlib.metadata.Distribution] = {}
    pending = [(name, False) for name in COMPILED] + [(name, True) for name in extra]
    while pending:
        name, required = pending.pop()
        try:
            distribution = importlib.metadata.distribution(name)
        except importlib.metadata.PackageNotFoundError:
            if required:
                raise UsageError(f"--ship: {name} is not installed here") from None
            continue  # it is for another platform or Python
        if found.setdefault(distribution.name, distribution) is distribution:
            needs = [need for need in distribution.requires or () if not _OPTIONAL.search(need)]
            pending += [(re.split(r"[^\w.-]", need)[0], False) for need in needs]
    return dict(sorted(found.items()))


def packages_archive(extra: Iterable[str]) -> str:
    """This environment's own copies of those packages, packed once and then kept in a cache.

    They go whole, since no name shows what is unused: all of pyarrow links to Substrait.
    """
    from isal import igzip

    needed = distributions(extra).values()
    if by_conda := [
        each.name for each in needed if (each.read_text("INSTALLER") or "").strip() == "conda"
    ]:
        raise UsageError(
            f"conda installed {', '.join(by_conda)} here, whose libraries cannot be "
            "shipped. Pack the environment with conda-pack and add --packages ENV.tar.gz "
            "--python-bin packages/bin/python, or launch from an environment that pip filled"
        )
    files = [file for each in needed for file in each.files or () if file.parts[0] != ".."]
    contents = [(file.as_posix(), file.hash and file.hash.value) for file in files]
    identity = repr((contents, sys.version_info[:2], sysconfig.get_platform()))
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mrpatterns")
    path = cache / f"packages-{hashlib.sha256(identity.encode()).hexdigest()[:16]}.tar.gz"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            draft = Path(folder, path.name)
            # tar keeps the files' times, without which their compiled forms would count as stale.
            with igzip.open(draft, "wb") as packed, tarfile.open(fileobj=packed, mode="w|") as tar:  # type: ignore[no-untyped-call]
                tar.dereference = True
                for file in files:
                    if os.path.isfile(place := str(file.locate())):
                        tar.add(place, file.as_posix())
            draft.replace(path)
    return str(path)
