"""-r local: the task processes, shipped files and line shuffle of a cluster, on this machine."""

import contextlib
import math
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from mrpatterns.formats.files.finding import FileAccess
from mrpatterns.runners.cluster.engine import LEAST_SPLIT_SIZE, REDUCERS
from mrpatterns.runners.cluster.job import lines_of_split
from mrpatterns.runners.cluster.streaming import Outcome, StreamingJob, StreamingRun
from mrpatterns.runners.cluster.task import reducer_of
from mrpatterns.runners.filesystems import FileSystem
from mrpatterns.runners.folders import new_folder
from mrpatterns.runners.pool import ordered_map
from mrpatterns.runners.run import SPLIT_SIZE, Run
from mrpatterns.runners.shuffle.pile import MB
from mrpatterns.runners.side_files import lay_out


class _Task(NamedTuple):
    phase: str
    number: int
    path: str
    start: int
    length: int


class _Failed(Exception):
    pass


class LocalRun(StreamingRun):
    @property
    def least_reducers(self) -> int:  # type: ignore[override]
        return self.embedded.workspace.cores

    def file_system(self, uri: str) -> FileSystem:
        return FileSystem()

    def make_access(self) -> FileAccess:
        return Run.make_access(self)

    def cluster_scratch(self) -> str:
        return os.path.join(self.scratch(), "cluster")

    def submit(self, job: StreamingJob) -> Outcome:
        with tempfile.TemporaryDirectory(dir=self.scratch()) as folder:
            try:
                with (
                    new_folder(job.output) as draft,
                    contextlib.closing(_Job(self, job, folder, draft)) as running,
                ):
                    running.run()
            except _Failed as failure:
                return Outcome(str(failure))
        return Outcome()


class _Job:
    def __init__(self, run: LocalRun, job: StreamingJob, folder: str, draft: str) -> None:
        self._run, self._job, self._folder, self._draft = run, job, Path(folder), draft
        self._cores = run.embedded.workspace.cores
        self._directory = lay_out(job.files, job.archives, folder)
        self._processes: list[subprocess.Popen[bytes]] = []
        self._lock, self._closed = threading.Lock(), False
        self._failure = ""

    def run(self) -> None:
        reducers = self._job.jobconf[REDUCERS]
        shuffled = [self._folder / f"reducer-{number}" for number in range(reducers)]
        for output in self._outputs(list(self._splits())):
            if reducers:
                self._shuffle(output, shuffled)
        tasks = [
            _Task("reduce", number, str(path), 0, path.stat().st_size)
            for number, path in enumerate(shuffled)
            if path.exists()  # Hadoop discards the output of a reducer that has no input
        ]
        list(self._outputs(tasks))

    def _splits(self) -> Iterator[_Task]:
        jobconf = self._job.jobconf
        paths = [
            path
            for input in map(Path, self._job.inputs)
            for path in (sorted(input.glob("part-*")) if input.is_dir() else [input])
        ]
        even = math.ceil(sum(path.stat().st_size for path in paths) / self._cores)
        size = int(jobconf.get(SPLIT_SIZE, min(max(even, MB), 512 * MB)))
        size = max(size, int(jobconf.get(LEAST_SPLIT_SIZE, 1)))
        places = [(p, start) for p in paths for start in range(0, p.stat().st_size, size)]
        return (_Task("map", n, str(path), start, size) for n, (path, start) in enumerate(places))

    def _shuffle(self, output: Path, shuffled: Sequence[Path]) -> None:
        with open(output, "rb", MB) as lines:
            for line in lines:
                reducer = reducer_of(line[: line.index(b"\t")], len(shuffled))
                with open(shuffled[reducer], "ab") as file:
                    file.write(line)
        output.unlink()

    def _outputs(self, tasks: Sequence[_Task]) -> Iterator[Path]:
        for done, (output, said) in enumerate(ordered_map(self._attempt, tasks, self._cores)):
            if said:
                self._run.progress.say(said)
            self._run.progress.show(tasks[0].phase, done + 1, len(tasks))
            yield output

    def _attempt(self, task: _Task) -> tuple[Path, str]:
        """The task's output file, and what it printed."""
        job, name = self._job, f"{task.phase}-{task.number}"
        settings = {
            **job.jobconf,
            "mapreduce.task.attempt.id": name,
            "mapreduce.task.partition": task.number,
            "mapreduce.task.output.dir": self._draft,
            "mapreduce.map.input.file": "file:" + task.path,
            "mapreduce.map.input.start": task.start,
        }
        environment = {name.replace(".", "_"): str(value) for name, value in settings.items()}
        is_last = (task.phase == "reduce" or not job.reducer) and not job.side_output
        output = Path(self._draft, f"part-{task.number:05}") if is_last else self._folder / name
        with open(output, "wb") as stdout, tempfile.TemporaryFile() as stderr:
            with self._lock:
                if self._closed:
                    raise _Failed(self._failure)
                process = subprocess.Popen(
                    job.reducer or [] if task.phase == "reduce" else job.mapper,
                    stdin=subprocess.PIPE,
                    stdout=stdout,
                    stderr=stderr,
                    cwd=self._directory,
                    env=os.environ | environment | self._run.option("cmdenv"),
                )
                self._processes.append(process)
            assert process.stdin is not None
            with contextlib.suppress(BrokenPipeError), process.stdin as stdin:
                shutil.copyfileobj(self._lines(task), stdin, MB)
            status = process.wait()
            stderr.seek(0)
            lines = stderr.read().decode(errors="replace").splitlines()
        said = "\n".join(line for line in lines if not line.startswith("reporter:"))
        if status:
            failure = f"a {task.phase} task ended with status {status}\n{said[-2000:]}".strip()
            self._failure = self._failure or failure
            self.close()  # no need to wait for the tasks before this one
            raise _Failed(self._failure)
        return output, said

    def _lines(self, task: _Task) -> IO[bytes]:
        return lines_of_split(FileSystem().read([task.path], task.start), task.start, task.length)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for process in self._processes:
            process.kill()
            process.wait()
