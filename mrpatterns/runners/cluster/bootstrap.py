"""A streaming task's first moments, on a node that may have nothing but some Python.

It checks that the node can run the job, and otherwise leaves the launcher a note saying why.
"""

from __future__ import annotations

import json
import os
import platform
import sys
import tempfile
from typing import Any

from mrpatterns.runners.filesystems import FileSystem, HadoopShell

PACKAGES = "packages"  # where the archive of packages is unpacked, if one was shipped
# YARN counts threads' stacks and allocators' reservations against a container's virtual memory.
FRUGAL = {
    **dict.fromkeys(("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}
_FS_FLAGS: list[str] = []  # the user's, from the plan


def this_node() -> dict[str, str]:
    return {
        "Python": "{}.{}".format(*sys.version_info),
        "platform": f"{sys.platform} {platform.machine()}",
    }


def file_system(uri: str) -> FileSystem:
    return HadoopShell.in_container(uri, _FS_FLAGS) if "://" in uri else FileSystem()


def leave_note(prefix: str, note: str) -> None:
    attempt = os.environ["mapreduce_task_attempt_id"]
    with tempfile.NamedTemporaryFile("w", dir=".", prefix="note") as file:
        print(note, file=file, flush=True)
        file_system(prefix).put(os.path.abspath(file.name), f"{prefix}.{attempt}.note")


def _unfit(launcher: dict[str, Any]) -> str | None:
    node = this_node()
    if node["Python"] != launcher["Python"]:
        return (
            f"tasks run Python {node['Python']}, but the job was launched from Python "
            f"{launcher['Python']}. Set --python-bin to a matching one, or launch from theirs"
        )
    if launcher["ships"] and node["platform"] != launcher["platform"]:
        return (
            f"the nodes are {node['platform']}, but the packages shipped from here are for "
            f"{launcher['platform']}. Install them there and add --packages installed, or give "
            "--packages an archive built for the nodes"
        )
    try:
        import polars
    except (ImportError, OSError) as error:
        return f"tasks cannot import Polars ({error}). Install it on the nodes, or see --packages"
    if polars.__version__ != launcher["polars"]:
        return (
            f"the nodes have Polars {polars.__version__}, but the job was launched with "
            f"{launcher['polars']}. Install the same, or add --packages ship"
        )
    return None


def main() -> None:
    phase, plan_file = sys.argv[1:]
    for name, value in FRUGAL.items():
        os.environ.setdefault(name, value)
    sys.path.insert(1, os.path.abspath(PACKAGES))
    sys.path.append(os.getcwd())  # for modules among the job's side files
    with open(plan_file, "rb") as file:
        launcher, plan = json.loads(file.readline()), file.read()
    os.environ.update(launcher.get("cmdenv", {}))
    _FS_FLAGS.extend(launcher.get("fs", ()))
    problem = _unfit(launcher)
    if problem:
        leave_note(launcher["notes"], json.dumps({"task": "", "kind": "", "error": problem}))
        sys.exit(problem)
    from mrpatterns.runners.cluster import task

    task.main(phase, plan, launcher["notes"])
