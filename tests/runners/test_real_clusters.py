"""What a real cluster asks of a job and one machine does not, checked without a cluster."""

import os
import sys
import tarfile

import pytest
from commands import run

from mrpatterns import UsageError
from mrpatterns.runners.cluster import shipping
from mrpatterns.runners.cluster.streaming import StreamingRun
from mrpatterns.runners.filesystems import HadoopShell


@pytest.mark.parametrize("variable", ["mapreduce_job_user_name", "SPARK_USER"])
def test_a_task_reaches_hdfs_as_the_owner_of_its_job(monkeypatch, variable):
    monkeypatch.delenv("HADOOP_USER_NAME", raising=False)
    monkeypatch.setenv(variable, "ada")
    shell = HadoopShell([sys.executable, "-c", "import os; print(os.environ['HADOOP_USER_NAME'])"])
    assert b"".join(shell.read(["hdfs:///a"])) == b"ada\n"


def test_files_that_a_command_line_has_no_room_for_are_still_read(write, monkeypatch):
    names = [write(f"{n}.txt", "a\n" * n) for n in (1, 3, 2)]
    monkeypatch.setattr(StreamingRun, "input_room", len(os.path.abspath("3.txt")) + 10)
    assert run("count", *names, "-r", "local").lines[-1] == "6"


def test_a_shipped_package_keeps_its_tools_folder(write, monkeypatch):
    write("site/mine/tools/dates.py", "")
    write("site/mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n")
    write("site/mine-1.dist-info/RECORD", "mine/tools/dates.py,,\n")
    monkeypatch.syspath_prepend("site")
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath("cache"))
    monkeypatch.setattr(shipping, "COMPILED", ())
    with tarfile.open(shipping.packages_archive(["mine"])) as archive:
        assert archive.getnames() == ["mine/tools/dates.py"]


def test_a_package_of_condas_is_not_shipped(write, monkeypatch):
    write("site/blas-1.dist-info/METADATA", "Name: blas\nVersion: 1\n")
    write("site/blas-1.dist-info/INSTALLER", "conda\n")
    monkeypatch.syspath_prepend("site")
    with pytest.raises(UsageError, match=r"conda installed blas .* conda-pack"):
        shipping.packages_archive(["blas"])
