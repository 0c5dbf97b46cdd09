"""What the runs that send a job to other processes have in common."""

import os
from dataclasses import replace
from functools import cached_property

from mrpatterns.core.job.mrjob_base import file_arguments
from mrpatterns.errors import UsageError
from mrpatterns.formats.detection.detector import Source
from mrpatterns.formats.files.finding import FileAccess, is_uri
from mrpatterns.runners.cluster import shipping
from mrpatterns.runners.cluster.remote import RemoteAccess
from mrpatterns.runners.filesystems import FileSystem
from mrpatterns.runners.run import Run


class ClusterRun(Run):
    default_packages = "installed"
    least_reducers = 1
    job_title = ""  # such as "job 2 of 5"

    def file_system(self, uri: str) -> FileSystem:
        raise NotImplementedError

    def make_access(self) -> FileAccess:
        return RemoteAccess(self.job.stdin, self.scratch, self.file_system)

    @property
    def file_system_flags(self) -> list[str]:
        """The user's settings that our own calls of `hadoop fs` need too."""
        jobconf = self.option("jobconf")
        return [f"-D{name}={jobconf[name]}" for name in jobconf if name.startswith(("fs.", "dfs."))]

    @cached_property
    def bundle(self) -> str:
        return shipping.bundle(self.job, self.scratch())

    @property
    def ships(self) -> bool:
        return (self.job.packages or self.default_packages) == "ship"

    @cached_property
    def packages(self) -> str | None:
        """The archive that tasks get their packages from, unless the nodes have them."""
        if self.ships:
            return shipping.packages_archive(self.job.ship)
        if self.job.packages in (None, "installed"):
            return None
        path = self.placed_path(self.job.packages)
        if not is_uri(path) and not os.path.isfile(path):
            raise UsageError(
                f"--packages: {self.job.packages} is not ship, installed or an archive"
            )
        return path

    def placed(self, source: Source) -> tuple[Source, str]:
        """A file with its size known, and its URI or absolute path. A pipe is copied to a file."""
        if is_uri(source.file.path):
            return source, source.file.path
        path = self.access.local_path(source.file)
        return replace(source, file=replace(source.file, size=os.path.getsize(path))), path

    def pickled(self, work: object) -> bytes:
        """`work` for a task, with the job itself in it if any hook is a method."""
        from mrpatterns.runners import pickling

        names = {path: name for name, path in self.side_files()[0].items()}
        self.job.task_files = file_arguments(
            self.job, lambda path: names[self.placed_path(path.split("#")[0])]
        )
        try:
            return bytes(pickling.dumps(work))
        except Exception as error:
            raise UsageError(
                f"the job cannot be sent to tasks: {error}. Open connections and files inside "
                "a functools.cached_property, so that each task makes its own"
            ) from None
        finally:
            self.job.task_files = {}
