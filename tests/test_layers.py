"""The layout that docs/architecture.md describes."""

import ast
import graphlib
import re
from collections import Counter
from pathlib import Path

import pytest

import mrpatterns
from mrpatterns import settings, toolkit

PACKAGE = Path(mrpatterns.__file__).parent
# Each may import those after it.
LAYERS = ["runners", "core.job", "core.records", "core.formulas", "core.flow", "formats", "errors"]
FILE_FORMATS = ("csv", "html", "jsonl", "logs", "parquet", "text", "output")
PUBLIC = {"": mrpatterns.__all__, "settings": settings.__all__, "toolkit": toolkit.__all__}
PATTERNS = {*mrpatterns.CATALOG, "measures"}


def name_of(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


MODULES = {name_of(path): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}


def imports(module):
    """(module, name) for each of our own, wherever in the file it is imported."""
    for node in ast.walk(MODULES[module]):
        if isinstance(node, ast.Import):
            assert not any(alias.name.startswith("mrpatterns.") for alias in node.names), module
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, module
            package, _, source = node.module.partition(".")
            for alias in node.names if package == "mrpatterns" else ():
                whole = f"{source}.{alias.name}".strip(".")
                yield (whole, None) if whole in MODULES else (source, alias.name)


def within(*folders):
    return [name for name in MODULES if f"{name}.".startswith(tuple(f"{f}." for f in folders))]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_below(layer):
    allowed = within(*LAYERS[LAYERS.index(layer) :])
    assert within(layer)
    assert [(m, s) for m in within(layer) for s, _ in imports(m) if s not in allowed] == []


def test_no_files_of_the_core_import_each_other():
    graph = {module: {source for source, _ in imports(module)} for module in within("core")}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) >= len(graph)


def test_flows_know_no_file_format():
    formats = within(*(f"formats.{name}" for name in FILE_FORMATS))
    assert [(m, s) for m in within("core.flow") for s, _ in imports(m) if s in formats] == []


def test_patterns_import_only_public_names_and_each_other():
    for module in within(*PATTERNS):
        for source, name in imports(module):
            assert source in within(*PATTERNS) or name in PUBLIC.get(source, ()), (module, name)


def test_whatever_a_pattern_may_use_is_documented():
    code = re.findall(r"`+([^`]+)`+", (PACKAGE.parent / "docs/python.md").read_text())
    shown = set(re.findall(r"\w+", " ".join(code)))
    classes = {entry[0] for entry in mrpatterns.CATALOG.values()}
    assert {*mrpatterns.__all__, *toolkit.__all__} - classes - shown == set()
    used = {
        node.attr
        for module in within(*PATTERNS)
        for node in ast.walk(MODULES[module])
        if isinstance(node, ast.Attribute) and not node.attr.startswith("__")
    }
    kernel = (mrpatterns.Flow, mrpatterns.Records, mrpatterns.Keys, mrpatterns.Rows, toolkit.Plan)
    assert {name for name in used if any(hasattr(cls, name) for cls in kernel)} - shown == set()


def test_no_folder_but_the_catalog_is_crowded():
    files = (path for path in PACKAGE.glob("*/**/*.py") if not path.name.startswith("__"))
    assert max(Counter(path.parent for path in files).values()) <= 17
