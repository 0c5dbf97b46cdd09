"""Our runs joined to mrjob's runner classes. Every private name of those that we use is here."""

import contextlib
import functools
import importlib
import logging
import os
import re
import sys
import warnings
from typing import TYPE_CHECKING, Any

from mrpatterns.core.job.mrjob_base import import_mrjob
from mrpatterns.errors import UsageError

if TYPE_CHECKING:
    from mrpatterns.runners.cluster.streaming import StreamingJob

_PLACEHOLDER_STEP = {"type": "streaming", "mapper": {"type": "command", "command": "cat"}}

# mrjob.conf need not have a section for every runner.
logging.getLogger("mrjob.conf").addFilter(lambda record: "No configs" not in record.getMessage())


class _AnyRunner:
    """Supplies what `Run` leaves open, from mrjob's options and temporary folder."""

    _STEP_TYPES = frozenset({"streaming"})

    def __init__(self: Any, job: Any, **kwargs: Any) -> None:
        self.job = job
        # Tasks get the job itself in their plan, so mrjob has no script, inputs or steps to see to.
        kwargs |= {"steps": [_PLACEHOLDER_STEP], "mr_job_script": None, "output_dir": None}
        kwargs |= {"sort_values": None, "bootstrap_mrjob": False}
        kwargs.pop("mrjob_cls", None)
        kwargs["label"] = kwargs.get("label") or re.sub(r"\W", "_", type(job).__name__, flags=re.A)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # utcnow()
            super().__init__(**kwargs)

    def _get_local_tmp_dir(self: Any) -> str:
        folder: str = os.path.abspath(super()._get_local_tmp_dir())  # type: ignore[misc]
        os.chmod(folder, 0o700)
        self._local_tmp_dir = folder
        return folder

    def scratch(self) -> str:
        return self._get_local_tmp_dir()

    def option(self: Any, name: str) -> Any:
        return self._opts.get(name)

    def side_files(self: Any) -> tuple[dict[str, str], dict[str, str]]:
        with contextlib.chdir(self.placed_path(".")):
            self._create_dir_archives()
        files, archives = (
            {
                name: self.placed_path(path)
                for name, path in self._working_dir_mgr.name_to_path(kind).items()
            }
            for kind in ("file", "archive")
        )
        return files, archives

    def cleanup(self: Any, mode: Any = None) -> None:
        self.close()
        super().cleanup(mode)  # type: ignore[misc]


class _ProcessRunner(_AnyRunner):
    """For runners whose tasks are commands, which mrjob wraps in the user's --setup."""

    _streaming: "StreamingJob"

    def _default_python_bin(self: Any, local: bool = False) -> list[str]:
        on_this_machine = local or self.alias == "local"
        return [sys.executable if on_this_machine else "python{}.{}".format(*sys.version_info)]

    def task_command(self: Any) -> list[str]:
        """What comes before a task's script. This may add to the side files."""
        self._create_setup_wrapper_scripts()
        wrapper = self._setup_wrapper_script_path
        shell = [*self._sh_bin(), self._working_dir_mgr.name("file", wrapper)] if wrapper else []
        return [*shell, *self._task_python_bin()]

    def _describe(self: Any, streaming: "StreamingJob") -> None:
        """Make `streaming` the one step that mrjob knows of."""
        self._streaming = streaming
        commands = {"mapper": streaming.mapper, "reducer": streaming.reducer}
        phases = {n: {"type": "command", "command": c} for n, c in commands.items() if c}
        self._steps = [{"type": "streaming", "jobconf": streaming.jobconf, **phases}]

    def _step_input_uris(self, step_num: int) -> list[str]:
        return self._streaming.inputs

    def _step_output_uri(self, step_num: int) -> str:
        return self._streaming.output

    def _upload_args(self) -> list[str]:
        shipped = {"-files": self._streaming.files, "-archives": self._streaming.archives}
        lists = {f: ",".join(f"{u}#{n}" for n, u in named.items()) for f, named in shipped.items()}
        return [argument for flag, names in lists.items() if names for argument in (flag, names)]

    def _hadoop_streaming_jar_args(self: Any, step_num: int) -> list[str]:
        lazy = ["-lazyOutput"] if self._streaming.side_output else []
        return [*super()._hadoop_streaming_jar_args(step_num), *lazy]  # type: ignore[misc]

    def get_hadoop_version(self) -> str:
        return "3"  # it only chooses between the property names of Hadoop 1 and 2


class _Hadoop(_ProcessRunner):
    def hadoop_command(self: Any, streaming: "StreamingJob") -> list[str]:
        if not self.get_hadoop_streaming_jar():
            raise UsageError("cannot find Hadoop's streaming jar; set --hadoop-streaming-jar")
        self._describe(streaming)
        return list(self._args_for_streaming_step(0))

    def hadoop_path(self, path: str) -> str:
        return str(import_mrjob("mrjob.hadoop").fully_qualify_hdfs_path(path))

    def cluster_scratch(self: Any) -> str:
        return str(self._hadoop_tmp_dir)

    def _cleanup_hadoop_tmp(self: Any) -> None:
        self.remove_cluster_scratch()


class _Emr(_ProcessRunner):
    _step_ids: list[str]
    _keep_logs = False

    def __init__(self: Any, job: Any, **kwargs: Any) -> None:
        kwargs["bootstrap"] = [*self.bootstrap_commands(job), *(kwargs.get("bootstrap") or ())]
        super().__init__(job, **kwargs)

    @classmethod
    def _default_opts(cls: Any) -> dict[str, Any]:
        return {**super()._default_opts(), **cls.defaults()}  # type: ignore[misc]

    def cluster_scratch(self: Any) -> str:
        return str(self._cloud_tmp_dir).rstrip("/")

    def _cluster_kwargs(self: Any, persistent: bool = False) -> dict[str, Any]:
        request: dict[str, Any] = self.for_sub_jobs(super()._cluster_kwargs(persistent))  # type: ignore[misc]
        return request

    def run_step(self: Any, streaming: "StreamingJob") -> bool:
        """Start the cluster if need be, add the step and wait for it. True if it succeeded."""
        self._describe(streaming)
        if not self._step_ids:
            self._add_bootstrap_files_for_upload()
            self._add_master_node_setup_files_for_upload()
            self._add_job_files_for_upload()
            with contextlib.chdir(self.placed_path(".")):
                self._upload_local_files()
        self._step_ids = []
        self._launch_emr_job()
        self.progress.say(
            f"{self.job_title}: step {self._step_ids[-1]} of cluster {self._cluster_id}"
        )
        try:
            self._finish_run()
        except import_mrjob("mrjob.step").StepFailedException:
            self._keep_logs = True
            return False
        except BaseException:  # after Ctrl-C, a cluster that is not ours to end would go on
            steps = {"ClusterId": self._cluster_id, "StepIds": self._step_ids}
            with contextlib.suppress(Exception):  # the first error is the one to show
                client, name = self.make_emr_client(), streaming.jobconf["mapreduce.job.name"]
                killing = self.killing_step(name.rpartition(" ")[2])
                client.add_job_flow_steps(JobFlowId=self._cluster_id, Steps=[killing])
                client.cancel_steps(**steps)
            raise
        return True

    def _describe_cluster(self: Any) -> Any:
        """mrjob asks this at every look at a step that has not started."""
        cluster = super()._describe_cluster()  # type: ignore[misc]
        if self.job_title:
            self.progress.tell(
                self.job_title, f"cluster {cluster['Status']['State'].lower()}", 0, None
            )
        return cluster

    def _log_step_progress(self: Any) -> None:
        """And this at every look at one that runs. Percentages take mrjob's --ssh-tunnel."""
        self.progress.tell(self.job_title, "running", 0, None)
        super()._log_step_progress()  # type: ignore[misc]

    def statuses(self: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        client = self.make_emr_client()
        step = client.describe_step(ClusterId=self._cluster_id, StepId=self._step_ids[-1])["Step"]
        return self._describe_cluster()["Status"], step["Status"]

    def _cleanup_logs(self: Any) -> None:
        if self._cluster_id and not self._keep_logs:
            super()._cleanup_logs()  # type: ignore[misc]

    def _copy_files_to_wd_mirror(self) -> None:
        """Each step ships the side files itself."""


_RUNNERS = {
    # alias: our module and class, the adapter, mrjob's module and class, and further options
    "inline": ("run.Run", _AnyRunner, "runner.MRJobRunner", {"num_cores", "hadoop_version"}),
    "local": (
        "cluster.local.LocalRun",
        _ProcessRunner,
        "bin.MRJobBinRunner",
        {"num_cores", "sort_bin"},
    ),
    "hadoop": ("cluster.hadoop.HadoopRun", _Hadoop, "hadoop.HadoopJobRunner", set()),
    "emr": ("cluster.emr.EmrRun", _Emr, "emr.EMRJobRunner", set()),
    "spark": (
        "cluster.spark.SparkRun",
        _AnyRunner,
        "runner.MRJobRunner",
        {"python_bin", "task_python_bin", "spark_master", "spark_deploy_mode", "hadoop_bin"},
    ),
}


@functools.cache
def runner_class(alias: str) -> type:
    if alias not in _RUNNERS:
        raise UsageError(f"patterns run on {', '.join(_RUNNERS)}, but not on {alias}")
    ours, adapter, theirs, options = _RUNNERS[alias]
    (our_module, our_name), (their_module, their_name) = ours.rsplit(".", 1), theirs.split(".")
    try:
        base = getattr(import_mrjob(f"mrjob.{their_module}"), their_name)
        run = getattr(importlib.import_module(f"{__package__}.{our_module}"), our_name)
    except ModuleNotFoundError as error:
        raise UsageError(f"-r {alias} needs {error.name}: install mrpatterns[{alias}]") from None
    attributes = {"alias": alias, "OPT_NAMES": base.OPT_NAMES | options}
    return type(run.__name__, (adapter, run, base), attributes)
