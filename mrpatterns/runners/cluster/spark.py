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
import threading
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, cast

import polars as pl
import pyspark
from py4j.protocol import Py4JError  # type: ignore[import-untyped]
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

_FETCHED = 16 * MB  # at a time


class SparkRun(ClusterRun):
    _owns_context = False

    def file_system(self, uri: str) -> FileSystem:
        if not is_uri(uri):
            return FileSystem()
        hadoop = self.option("hadoop_bin") or ["hadoop"]
        return (
            S3() if uri.startswith("s3") else HadoopShell([*hadoop, "fs", *self.file_system_flags])
        )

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
        own = {k: v for k, v in self.option("jobconf").items() if k.startswith("spark.")}
        master = self.option("spark_master") or own.get("spark.master")
        if (master or "").startswith("local"):
            os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        os.environ.setdefault("SPARK_HOME", os.path.dirname(pyspark.__file__))
        settings = {"spark.ui.showConsoleProgress": "false"}
        settings["spark.log.level"] = "WARN" if self.job.options.verbose else "OFF"
        # Once Java is up, it knows what spark-submit and spark-defaults.conf say.
        pyspark.SparkContext._ensure_initialized(
            conf=pyspark.SparkConf().setAll([*(settings | own).items()])
        )
        master = master or pyspark.SparkConf().get("spark.master") or "local[*]"
        python = "python{}.{}".format(*sys.version_info)
        if master.startswith("local"):  # nothing outside this machine has any business with it
            settings |= dict.fromkeys(
                ("spark.driver.host", "spark.driver.bindAddress"), "127.0.0.1"
            )
            settings["spark.ui.enabled"], python = "false", sys.executable
        if self.packages:
            settings["spark.archives"] = f"{self.packages}#{bootstrap.PACKAGES}"
        given = self.option("task_python_bin") or self.option("python_bin")
        os.environ["PYSPARK_PYTHON"] = given[0] if given else python
        environment = bootstrap.FRUGAL | self.option("cmdenv")
        settings |= {f"spark.executorEnv.{name}": value for name, value in environment.items()}
        conf = pyspark.SparkConf().setAll([*(settings | own).items()])
        return pyspark.SparkContext(master, type(self.job).__name__, conf=conf)

    def close(self) -> None:
        super().close()
        if self._owns_context and "context" in vars(self):
            self.context.stop()


class _Payloads(Kept):
    """An RDD of payloads."""

    on_cluster = True

    def __init__(self, rdd: Any, sizes: Sequence[int]) -> None:
        self.rdd, self._sizes = rdd, sizes  # of its partitions

    @property
    def size(self) -> int:
        return 3 * sum(self._sizes)  # they are compressed

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """The driver's heap gets a whole partition at once, so large ones are cut up first."""
        try:
            if max(self._sizes, default=0) <= _FETCHED:
                yield from map(from_bytes, self.rdd.toLocalIterator())
                return
            firsts = [0, *accumulate(size // _FETCHED + 1 for size in self._sizes)]
            pieces = self.rdd.mapPartitionsWithIndex(partial(spark_task.cut_up, firsts, _FETCHED))
            for piece in pieces.partitionBy(firsts[-1], int).values().glom().toLocalIterator():
                yield from (from_bytes(payload) for _, payload in sorted(piece))
        except Py4JError as error:
            raise PatternError(
                f"Spark could not hand over the result: {str(error)[:2000]}"
            ) from None


class Spark(Cluster):
    run: SparkRun

    def upload(self, rows: Kept) -> Kept:
        items = list(payloads(rows))
        return _Payloads(self.run.context.parallelize(items, len(items)), list(map(len, items)))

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
                with self._watched():
                    stored = rdd.persist(pyspark.StorageLevel.DISK_ONLY)
                    sizes = stored.map(len).glom().map(sum).collect()
            except Exception as error:
                found = re.findall(spark_task.NOTE_MARK + r"([\w+/=]+)", str(error))
                cause = notes.cause_of_failure(base64.b64decode(note).decode() for note in found)
                raise cause or PatternError(f"the Spark job failed: {str(error)[:2000]}") from None
        return _Payloads(rdd, sizes), notes.combined_report(said.value)

    @contextlib.contextmanager
    def _watched(self) -> Iterator[None]:
        """Tell of the job's stages while it runs."""
        context, progress, title = self.run.context, self.run.progress, self.run.job_title
        progress.say(f"{title}: {context.applicationId} {context.uiWebUrl or ''}".rstrip())
        tracker, is_over = context.statusTracker(), threading.Event()

        def watch() -> None:
            while not is_over.wait(0.5):
                for stage in filter(
                    None, map(tracker.getStageInfo, tracker.getActiveStageIds()[:1])
                ):
                    done, total = stage.numCompletedTasks, stage.numTasks
                    progress.tell(
                        title, f"stage {stage.stageId}, {100 * done // max(total, 1)}%", done, total
                    )

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            is_over.set()
            watcher.join()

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
