"""-r spark: the same stages on Spark, whose tasks are given files and byte ranges to read.

mrjob's own harness is not used: it skips steps whose settings differ, and alters bytes.
"""

import atexit
import base64
import contextlib
import math
import os
import re
import shutil
import sys
import tarfile
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, cast

import polars as pl
import pyspark
from pyspark.accumulators import AddingAccumulatorParam

from mrpatterns.core.flow.frames import from_bytes
from mrpatterns.core.flow.report import Report
from mrpatterns.core.flow.steps import InputBlocks, Kept
from mrpatterns.errors import PatternError, UsageError
from mrpatterns.formats.files.finding import is_uri
from mrpatterns.runners.cluster import bootstrap, notes, spark_task
from mrpatterns.runners.cluster.engine import Cluster
from mrpatterns.runners.cluster.job import ClusterJob, payloads
from mrpatterns.runners.cluster.remote import unused_folder
from mrpatterns.runners.cluster.run import ClusterRun
from mrpatterns.runners.cluster.spark_task import Split
from mrpatterns.runners.filesystems import S3, FileSystem, HadoopShell
from mrpatterns.runners.folders import new_folder
from mrpatterns.runners.run import SPLIT_SIZE
from mrpatterns.runners.shuffle.pile import MB
from mrpatterns.runners.side_files import lay_out


class SparkRun(ClusterRun):
    _owns_context = False

    def file_system(self, uri: str) -> FileSystem:
        if not is_uri(uri):
            return FileSystem()
        hadoop = self.option("hadoop_bin") or ["hadoop"]
        return S3() if uri.startswith("s3") else HadoopShell([*hadoop, "fs"])

    def output_folder(self, name: str) -> str:
        if is_uri(name) and not name.startswith("file://"):
            return unused_folder(name, self.file_system(name))
        return super().output_folder(name)

    def make_engine(self) -> "Spark":
        if self.option("spark_deploy_mode") == "cluster":
            raise UsageError("a pattern drives Spark from this process; use the client deploy mode")
        if self.option("setup") or self.ships:
            raise UsageError("on Spark, give --packages a packed environment, not --setup or ship")
        return Spark(self)

    @cached_property
    def context(self) -> Any:
        """The program's own SparkContext if it has one; otherwise a new one, for this run."""
        self._owns_context = pyspark.SparkContext._active_spark_context is None
        context = self._new_context() if self._owns_context else pyspark.SparkContext.getOrCreate()
        # A context that outlives the run still serves its files, and takes none of a name twice.
        folder = tempfile.mkdtemp(dir=self.scratch() if self._owns_context else None)
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        unique = os.path.join(folder, self.task_folder)
        for path in (
            shutil.copy(self.bundle, unique + ".zip"),
            *map(self.placed_path, self.option("py_files")),
        ):
            context.addPyFile(path)
        with tarfile.open(unique + ".tar", "w", dereference=True) as archive:
            archive.add(lay_out(*self.side_files(), self.scratch()), "files")
        context.addArchive(f"{unique}.tar#{self.task_folder}")
        return context

    @cached_property
    def task_folder(self) -> str:
        return f"mrpatterns-{uuid.uuid4().hex}"

    def _new_context(self) -> Any:
        master = self.option("spark_master") or "local[*]"
        python = "python{}.{}".format(*sys.version_info)
        settings = {"spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF"}
        if master.startswith("local"):  # nothing outside this machine has any business with it
            os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
            os.environ.setdefault("SPARK_HOME", os.path.dirname(pyspark.__file__))
            settings["spark.ui.enabled"], python = "false", sys.executable
        if self.packages:
            settings["spark.archives"] = f"{self.packages}#{bootstrap.PACKAGES}"
        given = self.option("task_python_bin") or self.option("python_bin")
        os.environ["PYSPARK_PYTHON"] = given[0] if given else python
        environment = bootstrap.FRUGAL | self.option("cmdenv")
        settings |= {f"spark.executorEnv.{name}": value for name, value in environment.items()}
        settings |= {k: v for k, v in self.option("jobconf").items() if k.startswith("spark.")}
        conf = pyspark.SparkConf().setAll(list(settings.items()))
        return pyspark.SparkContext(master, type(self.job).__name__, conf=conf)

    def close(self) -> None:
        super().close()
        if self._owns_context and "context" in vars(self):
            self.context.stop()


class _Payloads(Kept):
    """An RDD of payloads."""

    on_cluster = True

    def __init__(self, rdd: Any, size: int) -> None:
        self.rdd, self._size = rdd, size

    @property
    def size(self) -> int:
        return 3 * self._size  # they are compressed

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(from_bytes, self.rdd.toLocalIterator())


class Spark(Cluster):
    run: SparkRun

    def upload(self, rows: Kept) -> Kept:
        items = list(payloads(rows))
        return _Payloads(self.run.context.parallelize(items, len(items)), sum(map(len, items)))

    def launch(
        self, job: ClusterJob, origins: Sequence[InputBlocks | Kept], folder: str | None
    ) -> tuple[Kept, Report]:
        context = self.run.context
        said = context.accumulator((), AddingAccumulatorParam(cast(Any, ())))
        system = self.run.file_system(folder or "")
        with new_folder(folder, system) if folder else contextlib.nullcontext() as target:
            work = spark_task.Work(job, target, system)
            shipped = context.broadcast(self.run.pickled(work))
            task = partial(spark_task.run, shipped, self.run.task_folder, said)
            rdd = context.union([self._items(*numbered) for numbered in enumerate(origins)])
            rdd = rdd.mapPartitionsWithIndex(partial(task, "map"))
            if job.shuffle:
                rdd = rdd.partitionBy(job.reducers, int).values()
                rdd = rdd.mapPartitionsWithIndex(partial(task, "reduce"))
            try:
                size = rdd.persist(pyspark.StorageLevel.DISK_ONLY).map(len).sum()
            except Exception as error:
                found = re.findall(spark_task.NOTE_MARK + r"([\w+/=]+)", str(error))
                cause = notes.cause_of_failure(base64.b64decode(note).decode() for note in found)
                raise cause or PatternError(f"the Spark job failed: {str(error)[:2000]}") from None
        return _Payloads(rdd, size), notes.combined_report(said.value)

    def _items(self, branch: int, origin: InputBlocks | Kept) -> Any:
        """An RDD of (branch, payload or split)."""
        if isinstance(origin, _Payloads):
            return origin.rdd.map(lambda payload: (branch, payload))
        assert isinstance(origin, InputBlocks)
        placed = [self.run.placed(source) for source in origin.sample.input.sources]
        even = math.ceil(
            sum(s.file.size or 0 for s, _ in placed) / self.run.context.defaultParallelism
        )
        size = int(self.jobconf.get(SPLIT_SIZE, min(max(even, MB), 256 * MB)))
        splits = []
        for files, split in self.assignments(
            origin, placed, lambda _, uri: self.run.file_system(uri).seeks
        ):
            whole = Split(files, self.run.file_system(files[0][1]))
            starts = range(0, files[0][0].file.size or 0, size)
            splits += (
                [replace(whole, start=start, length=size) for start in starts] if split else [whole]
            )
        pickles = [(branch, (self.run.pickled(split),)) for split in splits]
        return self.run.context.parallelize(pickles, len(pickles))
