"""The ways in which the tests reach Hadoop, and what they compare its answers with."""

import getpass
import math
import re
import tempfile
import uuid
from pathlib import Path

from commands import ALL_ON_THE_CLUSTER, REDUCERS, run
from fsspec.implementations.webhdfs import WebHDFS
from nodes import python_with_shipped_packages

UNPACKED = tempfile.TemporaryDirectory()  # once, where the local job runner would for every job
YARN = ["-r", "hadoop", REDUCERS(2)]  # bare nodes, with YARN's memory checks on
# HDFS and Streaming as they are, but in one JVM: a third of the time, for breadth.
JOB_RUNNER = [
    *("-r", "hadoop", REDUCERS(3), ALL_ON_THE_CLUSTER, "--jobconf=mapreduce.framework.name=local"),
    *("--packages=installed", f"--python-bin={python_with_shipped_packages(UNPACKED.name)}"),
]


# For the tests' own questions, which the `hadoop` command would start a JVM for.
HDFS = WebHDFS("localhost", 9870, user=getpass.getuser())
HDFS.session.trust_env = False  # no proxy


def path_of(uri):
    return uri.removeprefix("hdfs://")


def new_folder():
    return f"hdfs:///test-{uuid.uuid4().hex[:8]}"


def put(path, uri=None):
    """A file or folder, copied to a new place on HDFS."""
    uri, path = uri or new_folder(), Path(path)
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        HDFS.pipe_file(str(Path(path_of(uri), file.relative_to(path))), file.read_bytes())
    return uri


def get(uri, folder):
    """A folder, copied from HDFS."""
    for name in HDFS.find(path_of(uri)):
        file = Path(folder, Path(name).relative_to(path_of(uri)))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(HDFS.cat_file(name))


def left_by(owner):
    """The scratch folders of that owner's jobs."""
    scratch = f"/user/{getpass.getuser()}/tmp/mrjob"
    return [name for name in HDFS.ls(scratch) if owner in name] if HDFS.exists(scratch) else []


def assert_same(found, expected, ordered=True):
    """The same lines, with decimals equal to 12 digits."""
    found, expected = (lines if ordered else sorted(lines) for lines in (found, expected))
    assert len(found) == len(expected)
    for line, wanted in zip(found, expected, strict=True):
        if line != wanted:
            pieces = (re.split(r"(\d+\.\d{9,})", text) for text in (line, wanted))
            for index, (a, b) in enumerate(zip(*pieces, strict=True)):
                assert math.isclose(float(a), float(b), rel_tol=1e-12) if index % 2 else a == b


def without_progress(said):
    return re.sub(r"(?m)^job \d+ of \d+: .*\n", "", said)


def jobs_in(result):
    return len(set(re.findall(r"(?m)^job (\d+) of", result.err)))


def check_like_default(runner, pattern, *arguments, ordered=True):
    expected, found = run(pattern, *arguments), run(pattern, *arguments, *runner)
    assert len(expected.lines) > 1
    assert_same(found.lines, expected.lines, ordered)
    return found, expected
