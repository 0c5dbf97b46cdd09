"""A Hadoop Streaming mapper or reducer. Its lines are `key TAB payload`, or just a payload."""

import base64
import os
import pickle
import posixpath
import re
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import IO

import polars as pl

from mrpatterns.core.flow.frames import from_bytes
from mrpatterns.core.flow.report import PULSE, reporting_to
from mrpatterns.errors import PatternError
from mrpatterns.formats.detection.detector import Source
from mrpatterns.runners.cluster import bootstrap
from mrpatterns.runners.cluster.job import (
    ClusterJob,
    Item,
    Placed,
    may_start_in_quotes,
    payloads,
    whole_files,
)
from mrpatterns.runners.cluster.notes import Note
from mrpatterns.runners.pool import end_with_parent

NOTED = "mrpatterns notes"


@dataclass
class TaskPlan:
    """A job, and what each of its input files stands for."""

    job: ClusterJob
    output: str
    splits: dict[str, list[tuple[int, Source]]] = field(default_factory=dict)  # come on stdin
    results: dict[str, list[int]] = field(default_factory=dict)  # folders of earlier jobs
    # Files that Hadoop would misread or that are too many, fetched by the task given this ticket:
    tickets: dict[str, tuple[int, list[Placed]]] = field(default_factory=dict)

    @property
    def side_output(self) -> bool:
        """Whether tasks write their own files, since Hadoop would alter bytes or choose names."""
        return self.job.output is not None or (self.job.ordered and not self.job.shuffle)


def path_of(uri: str) -> str:
    """What identifies a file however Hadoop qualifies it: all but an HDFS name node."""
    scheme, authority, path = re.fullmatch(r"(?s)(?:([\w+.-]+):(//[^/]*)?)?(.*)", uri).groups("")  # type: ignore[union-attr]
    return ("" if scheme in ("hdfs", "file") else authority[1:]) + posixpath.normpath(path)


def reducer_of(key: bytes, reducers: int) -> int:
    """Hadoop's default partitioner."""
    hash = 1
    for byte in key:
        hash = (31 * hash + byte) & 0x7FFFFFFF
    return hash % reducers


def key_for(reducer: int, reducers: int) -> bytes:
    """A key that Hadoop sends to this reducer, so that part numbers follow the sort order.

    >>> [reducer_of(key_for(reducer, 31), 31) for reducer in (0, 7, 30)]
    [0, 7, 30]
    """
    offset = (reducer - reducer_of(b"0000", reducers)) % reducers
    return bytes(48 + offset // 31**place % 31 for place in (3, 2, 1, 0))


def write_lines(frames: Iterable[pl.DataFrame], stream: IO[bytes]) -> None:
    stream.writelines(base64.b64encode(payload) + b"\n" for payload in payloads(frames))


def read_lines(stream: IO[bytes]) -> Iterator[pl.DataFrame]:
    return (from_bytes(base64.b64decode(line)) for line in stream if line.strip())


def _items(plan: TaskPlan, stdin: IO[bytes], note: Note) -> Iterator[Item]:
    path = path_of(os.environ["mapreduce_map_input_file"])
    size = plan.job.workspace().block_size
    if path in plan.splits:
        start = int(os.environ["mapreduce_map_input_start"])
        source = plan.splits[path][0][1]
        note.doubtful, lines = may_start_in_quotes(source, stdin, start)
        for block in source.split_blocks(lines, start, size):
            for branch, same in plan.splits[path]:
                yield branch, replace(block, spans=(replace(block.spans[0], number=same.number),))
    elif path in plan.tickets:
        if stdin.read():  # of the tasks that share a ticket's file, one gets its only line
            branch, files = plan.tickets[path]
            blocks = whole_files(files, bootstrap.file_system(files[0][1]), size, os.getcwd())
            yield from ((branch, block) for block in blocks)
    else:
        for frame in read_lines(stdin):
            yield from ((branch, frame) for branch in plan.results[posixpath.dirname(path)])


def _received(stdin: IO[bytes], number: int, reducers: int) -> Iterator[bytes]:
    for line in stdin:
        key, _, payload = line.partition(b"\t")
        if key != key_for(number, reducers):
            raise PatternError("patterns need Hadoop's default partitioner; remove the other one")
        yield base64.b64decode(payload)


def _write_side_files(plan: TaskPlan, number: int, frames: Iterator[pl.DataFrame]) -> None:
    """Into the attempt's own folder, which Hadoop commits only if the attempt succeeds."""
    inside = posixpath.relpath(
        path_of(os.environ["mapreduce_task_output_dir"]), path_of(plan.output)
    )
    if plan.job.ordered and not plan.job.shuffle:  # Hadoop numbers mappers by their splits' sizes
        number = int(os.environ["mapreduce_map_input_file"].rpartition("-")[2])
    with bootstrap.file_system(plan.output).filling(plan.output, ".") as local:
        os.makedirs(folder := os.path.abspath(os.path.join(local, inside)), exist_ok=True)
        if plan.job.output:
            plan.job.output.write_parts(frames, folder, number)
        else:
            with open(os.path.join(folder, f"part-{number:05}"), "wb") as file:
                write_lines(frames, file)


def _run(phase: str, plan: TaskPlan, stdin: IO[bytes], stdout: IO[bytes], note: Note) -> None:
    number, reducers = int(os.environ["mapreduce_task_partition"]), plan.job.reducers
    given = _items(plan, stdin, note) if phase == "map" else _received(stdin, number, reducers)
    write = partial(_write_side_files, plan, number) if plan.side_output else None
    for result in plan.job.task(phase, given, write):
        if isinstance(result, tuple):
            stdout.write(key_for(result[0], reducers) + b"\t")
        stdout.write(base64.b64encode(result[1] if isinstance(result, tuple) else result) + b"\n")


def _heartbeat() -> None:
    """Only while work goes on, so that Hadoop's timeout still ends a task whose hook hangs."""
    last = PULSE.reading
    while True:
        time.sleep(min(int(os.environ.get("mapreduce_task_timeout", 0)) / 4000 or 30, 30))
        if last != (last := PULSE.reading):
            print("reporter:status:working", file=sys.stderr, flush=True)


def main(phase: str, plan: bytes, notes: str) -> None:
    end_with_parent()
    threading.Thread(target=_heartbeat, daemon=True).start()
    note = Note(f"{phase} {os.environ['mapreduce_task_partition']}")
    with open(os.dup(1), "wb") as stdout, open(0, "rb", 1 << 20) as stdin:
        os.dup2(2, 1)  # so that a hook's print() cannot get into the shuffle
        try:
            with reporting_to(note.report):
                _run(phase, pickle.loads(plan), stdin, stdout, note)
        except Exception as error:
            bootstrap.leave_note(notes, note.failure(error))
            sys.exit(f"error: {error}")
    if not note.is_empty:
        bootstrap.leave_note(notes, note.success())
        print(f"reporter:counter:{NOTED},{NOTED},1", file=sys.stderr)
