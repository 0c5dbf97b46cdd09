"""Tasks whose Python has only the packages that a job ships."""

import gzip
import importlib.util
import os
import subprocess

import duckdb
import pyarrow as pa
import pytest
from commands import ALL_ON_THE_CLUSTER, run
from nodes import python_with_shipped_packages

from mrpatterns.runners.cluster.shipping import COMPILED

QUOTED = 'name,n\n"a,b",1\n"a,b",2\nc,3\n'


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    return python_with_shipped_packages(tmp_path_factory.mktemp("node"))


@pytest.mark.slow
def test_a_node_reads_and_writes_every_kind_of_file(node, write):
    installed = ", ".join(filter(importlib.util.find_spec, COMPILED))
    subprocess.run([node, "-I", "-c", f"import {installed}"], check=True)
    on_the_node = ["-r", "local", f"--python-bin={node}", ALL_ON_THE_CLUSTER]
    write("in/plain.csv", QUOTED)
    write("in/a.csv.gz", gzip.compress(QUOTED.encode()))
    write("in/b.csv.zst", pa.compress(QUOTED.encode(), "zstd", asbytes=True))
    assert run("filter", "in", "--output-format=parquet", "-o", "out", *on_the_node).out == ""
    assert duckdb.sql("select count(*), sum(n) from 'out/*.parquet'").fetchall() == [(9, 18)]
    sketching = ["--measures=max,median", "--approx", "--output-format=csv"]
    assert run("stats", "out", *sketching, *on_the_node).lines[1] == "n,3,2"
    write("site/a.html", '<a href="b.html">b</a>')
    assert "a.html" in run("reverse_links", "site", *on_the_node).out


def test_a_package_that_tasks_cannot_import_is_one_message(write):
    write("broken/numpy.py", "raise ImportError('libblas.so: no such file')")
    broken = f"--cmdenv=PYTHONPATH={os.path.abspath('broken')}"
    found = run("count", write("a.csv", QUOTED), "-g", "name", "-r", "local", broken)
    assert (found.status, found.err) == (
        1,
        "tasks cannot import a package (libblas.so: no such file). "
        "Install it on the nodes, or see --packages and --ship",
    )
