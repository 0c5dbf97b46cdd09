"""-r hadoop: Hadoop Streaming, through the `hadoop` command."""

import logging
import os
import re
import subprocess
import tempfile
from collections import deque
from dataclasses import replace
from functools import cached_property
from typing import Any

from mrpatterns.formats.files.finding import is_uri
from mrpatterns.runners.cluster.remote import unused_folder
from mrpatterns.runners.cluster.streaming import Outcome, StreamingJob, StreamingRun
from mrpatterns.runners.cluster.task import NOTED
from mrpatterns.runners.filesystems import HadoopShell, parent_of

log = logging.getLogger("mrjob.hadoop")  # so that -v shows it with mrjob's own


class HadoopRun(StreamingRun):
    default_packages = "ship"
    get_hadoop_bin: Any

    def hadoop_command(self, streaming: StreamingJob) -> list[str]:
        raise NotImplementedError

    def hadoop_path(self, path: str) -> str:
        raise NotImplementedError

    @cached_property
    def _shell(self) -> HadoopShell:
        return HadoopShell([*self.get_hadoop_bin(), "fs", *self.file_system_flags])

    def file_system(self, uri: str) -> HadoopShell:
        return self._shell

    def output_folder(self, name: str) -> str:
        """As in mrjob, a path with no scheme is on HDFS."""
        return unused_folder(self.hadoop_path(name), self._shell)

    def place_packages(self, archive: str) -> str:
        """Ours stays on HDFS between jobs, where YARN then keeps it unpacked on each node."""
        if not self.ships:
            return archive
        uri = f"{parent_of(self.cluster_scratch())}mrpatterns-{os.path.basename(archive)}"
        if not self._shell.list(uri):
            self.progress.say(f"copying this environment's packages to {uri}, for later jobs too")
            self._shell.put(archive, f"{self.cluster_scratch()}/packages")
            self._shell.move(f"{self.cluster_scratch()}/packages", uri)
        return uri

    def submit(self, job: StreamingJob) -> Outcome:
        job = replace(job, files=self._linked(job.files), archives=self._linked(job.archives))
        command = self.hadoop_command(job)
        log.debug("> %s", command)
        said: deque[str] = deque(maxlen=400)
        job_id, address = None, ""
        with subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            cwd=self.placed_path("."),
        ) as client:
            try:
                for line in client.stdout or ():
                    log.info("  %s", line.rstrip())
                    said.append(line.rstrip())
                    if found := re.search(r"Running job: (job_\d\w+)", line):
                        job_id = found[1]
                        name = job_id.replace("job_", "application_")
                        self.progress.say(f"{self.job_title}: {name} {address}".rstrip())
                    elif found := re.search(r"url to track the job: (\S+)", line):
                        address = found[1]
                    elif found := re.search(r" map (\d+)% reduce (\d+)%", line):
                        done = int(found[1]) + int(found[2])
                        state = f"map {found[1]}%" + f", reduce {found[2]}%" * bool(job.reducer)
                        self.progress.tell(self.job_title, state, done, 200 if job.reducer else 100)
            except BaseException:  # Ctrl-C must not leave the job running on the cluster
                client.kill()
                if job_id:
                    kill = [*self.get_hadoop_bin(), "job", "-kill", job_id]
                    subprocess.run(kill, capture_output=True, check=False)
                raise
        text = "\n".join(said)
        if client.returncode:
            return Outcome(_why(text, job))
        return Outcome(noted=NOTED in text or "Counters:" not in text)

    def _linked(self, files: dict[str, str]) -> dict[str, str]:
        """Hadoop uploads local files itself, with no further JVM, if their paths are plain."""
        folder, linked = tempfile.mkdtemp(dir=self.scratch()), {}
        for index, (name, path) in enumerate(files.items()):
            kind = re.search(r"(\.tar)?\.[a-z]+$|$", path)[0]  # type: ignore[index]
            linked[name] = path if is_uri(path) else f"file://{folder}/{index}{kind}"
            if not is_uri(path):
                os.symlink(os.path.abspath(path), f"{folder}/{index}{kind}")
        return linked

    def remove_cluster_scratch(self) -> None:
        if self.used_cluster_scratch:
            self._shell.remove(self.cluster_scratch())


def _why(client_log: str, job: StreamingJob) -> str:
    """For a failure that left no note: Python did not start, or Hadoop ended the task."""
    python = job.mapper[-4]
    way_out = "Set --python-bin to where they keep that version of Python"
    if re.search(r"Cannot run program|failed with code 127", client_log):
        return f"the nodes cannot run {python}. {way_out}"
    telling = re.findall(r"(?m)^(?!\t).*(?:Error|ERROR|Exception|FAILED|[Kk]illing).*", client_log)
    lines = ["the Hadoop job failed (-v shows its log):", *telling[:8]]
    if "Task failed" in client_log and "Status : FAILED" not in client_log:
        lines.append(f"Hadoop gave no cause. Can the nodes run {python}? {way_out}")
    return "\n".join(lines)
