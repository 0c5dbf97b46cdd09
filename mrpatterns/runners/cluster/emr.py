"""-r emr: the same streaming jobs, as steps of one EMR cluster."""

import itertools
import os
import shlex
import sys
import uuid
from dataclasses import replace
from functools import cached_property
from typing import Any

import boto3

from mrpatterns.errors import UsageError
from mrpatterns.formats.files.finding import is_uri
from mrpatterns.runners.cluster import shipping
from mrpatterns.runners.cluster.remote import unused_folder
from mrpatterns.runners.cluster.streaming import Outcome, Streaming, StreamingJob, StreamingRun
from mrpatterns.runners.filesystems import S3

RELEASE, PYTHON = "7.13.0", "3.11"
JOB_NAME = "mapreduce.job.name"
_IDLE_SECONDS = 15 * 60
_POLICY_TAG = {"Key": "for-use-with-amazon-emr-managed-policies", "Value": "true"}


class EmrRun(StreamingRun):
    fs: Any
    input_room = 6000  # all of a step's arguments must fit in 10,240 characters
    ends_jobs_at_once = False
    _numbers = itertools.count()

    def run_step(self, streaming: StreamingJob) -> bool:
        raise NotImplementedError

    def statuses(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The cluster's and its last step's, as EMR describes them."""
        raise NotImplementedError

    @staticmethod
    def defaults() -> dict[str, Any]:
        """In place of mrjob's, which date from 2020. Failures come by note, so logs can wait."""
        region = {"region": name} if (name := boto3.Session().region_name) else {}
        return {"image_version": RELEASE, "applications": ["Hadoop"], "read_logs": False, **region}

    @staticmethod
    def bootstrap_commands(job: Any) -> list[str]:
        """Each node installs the launcher's Python and its exact versions of our packages."""
        python = "python{}.{}".format(*sys.version_info)
        pins = [f"{name}=={d.version}" for name, d in shipping.distributions(job.ship).items()]
        commands = [f"sudo dnf install -y {python} {python}-pip"]
        if job.packages is None:
            commands += [f"sudo {python} -m pip install --only-binary=:all: {shlex.join(pins)}"]
        return [] if job.packages == "installed" else commands

    def make_engine(self) -> Streaming:
        own = "{}.{}".format(*sys.version_info)
        is_arranged = any(
            map(self.option, ("cluster_id", "image_id", "python_bin", "task_python_bin"))
        )
        if own != PYTHON and not is_arranged:
            raise UsageError(
                f"EMR's nodes have Python {PYTHON}, but this is {own}. Launch from {PYTHON}, "
                f"or put {own} there with --bootstrap and name it with --python-bin"
            )
        return super().make_engine()

    def killing_step(self, name: str) -> dict[str, Any]:
        """Cancelling a step only signals its client. This step ends the job of that name."""
        listed = f"yarn application -list | grep -F {shlex.quote(name)} | cut -f1"
        script = ["bash", "-c", f"{listed} | xargs -r -n1 yarn application -kill"]
        jar = {"Jar": "command-runner.jar", "Args": script}
        return {"Name": f"end {name}", "ActionOnFailure": "CONTINUE", "HadoopJarStep": jar}

    def for_sub_jobs(self, request: dict[str, Any]) -> dict[str, Any]:
        """The cluster waits between steps, and ends itself should the launcher die."""
        request["Instances"]["KeepJobFlowAliveWhenNoSteps"] = True
        request.setdefault("AutoTerminationPolicy", {"IdleTimeout": _IDLE_SECONDS})
        # AWS's current service policy requires this tag from the moment of creation.
        if _POLICY_TAG not in request.setdefault("Tags", []):
            request["Tags"].append(_POLICY_TAG)
        return request

    @cached_property
    def _s3(self) -> S3:
        return S3(self.fs.s3.make_s3_client(self.option("region")))

    def file_system(self, uri: str) -> S3:
        if not uri.startswith(("s3://", "s3a://", "s3n://")):
            raise UsageError(f"{uri}: on EMR, a folder for output and a remote input must be on S3")
        return self._s3

    def output_folder(self, name: str) -> str:
        return unused_folder(name, self.file_system(name))

    def make_scratch(self, uri: str) -> None:
        self.fs.mkdir(uri)  # which makes the bucket, if this is the account's first job

    def place_packages(self, archive: str) -> str:
        return self._uploaded(archive)

    def _uploaded(self, path: str) -> str:
        if is_uri(path):
            return path
        kind = ".tar.gz" if path.endswith(".tar.gz") else os.path.splitext(path)[1]
        name = f"{next(self._numbers)}{kind if kind[1:2].isalpha() else ''}"
        uri = f"{self.cluster_scratch()}/files/{name}"
        self._s3.put(path, uri)
        return uri

    def submit(self, job: StreamingJob) -> Outcome:
        files, archives = (
            {n: self._uploaded(p) for n, p in each.items()} for each in (job.files, job.archives)
        )
        jobconf = job.jobconf | {
            JOB_NAME: f"{job.jobconf.get(JOB_NAME, 'mrpatterns')} {uuid.uuid4()}"
        }
        if self.run_step(replace(job, files=files, archives=archives, jobconf=jobconf)):
            return Outcome()
        summary = f"the EMR step failed; its logs are under {self.option('cloud_log_dir')}"
        return Outcome("\n".join([summary, *_causes(*self.statuses())]))


def _causes(cluster: dict[str, Any], step: dict[str, Any]) -> list[str]:
    """A cluster that never started has no logs, so EMR's word is all there is."""
    causes = [step.get("FailureDetails", {}).get(part) for part in ("Reason", "Message")]
    if cluster["State"].startswith("TERMINAT"):
        causes.append(cluster.get("StateChangeReason", {}).get("Message"))
    return [cause for cause in causes if cause]
