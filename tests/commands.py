"""Running a pattern as a user would, and getting back what they would see."""

import io
import json
import subprocess
import sys
from typing import NamedTuple

import mrpatterns

SPLIT_SIZE = "--jobconf=mapreduce.input.fileinputformat.split.maxsize={}".format
REDUCERS = "--jobconf=mapreduce.job.reduces={}".format
ALL_ON_THE_CLUSTER = "--jobconf=mrpatterns.driver.bytes=0"


class Result(NamedTuple):
    status: int
    raw: bytes
    err: str

    @property
    def out(self):
        assert self.status == 0, self.err
        return self.raw.decode()

    @property
    def lines(self):
        return self.out.split("\n")[:-1]


def _bytes(text):
    return text.encode() if isinstance(text, str) else text


def run(pattern, *arguments, stdin=b""):
    """In this process, which is quick. `pattern` is a command's name or a class."""
    if isinstance(pattern, str):
        pattern = getattr(mrpatterns, mrpatterns.CATALOG[pattern][0])
    stdout, stderr = io.BytesIO(), io.BytesIO()
    try:
        job = pattern(list(map(str, arguments)))
        job.sandbox(io.BytesIO(_bytes(stdin)), stdout, stderr).run_job()
    except mrpatterns.PatternError as error:
        return Result(error.status, stdout.getvalue(), stderr.getvalue().decode() + str(error))
    return Result(0, stdout.getvalue(), stderr.getvalue().decode())


def python(*arguments, stdin=b"", **options):
    """In a process of its own: python("-m", "mrpatterns.topn", ...) or python("job.py", ...)."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, input=_bytes(stdin), capture_output=True, check=False, **options)
    return Result(done.returncode, done.stdout, done.stderr.decode(errors="replace"))


def table(header, *rows, delimiter=","):
    """The lines of a table. With no rows to show that it is one, its header is in quotes."""
    return [header, *rows] if rows else [delimiter.join(f'"{n}"' for n in header.split(delimiter))]


def records(pattern, *arguments, **options):
    """The result as a list of dicts."""
    lines = run(pattern, *arguments, "--output-format=jsonl", **options).lines
    return list(map(json.loads, lines))
