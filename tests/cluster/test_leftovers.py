"""What Spark and EMR runs leave behind and say when they fail. These need only the extras."""

import os
import pickle
from pathlib import Path

import boto3
import moto
import pytest
from commands import run
from moto.emr.models import ElasticMapReduceBackend

from mrpatterns.runners.cluster import engine as cluster
from mrpatterns.runners.cluster.emr import _causes
from mrpatterns.runners.cluster.job import ClusterJob
from mrpatterns.runners.cluster.notes import Note
from mrpatterns.runners.cluster.spark_task import Work
from mrpatterns.runners.filesystems import S3


def test_a_spark_task_removes_its_copies_of_remote_files(write):

    work = Work(ClusterJob([[]], 1 << 28), None, S3())
    assert list(work.results("map", 0, [(0, (pickle.dumps(Copying()),))], Note("map 0"))) == []
    assert os.listdir() == []


class Copying:
    def blocks(self, size, note, folder):
        Path(folder, "copy").touch()
        return iter(())


@pytest.fixture
def s3(monkeypatch, imitation_of_aws):
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    with moto.mock_aws():
        client = boto3.client("s3")
        client.create_bucket(Bucket="bucket")
        yield client


def put(s3, *names):
    for name in names:
        s3.put_object(Bucket="bucket", Key=name, Body=b"" if name.endswith("/") else b"a\n")


def keys(s3, prefix=""):
    listing = s3.list_objects_v2(Bucket="bucket", Prefix=prefix)
    return [item["Key"] for item in listing.get("Contents", ())]


def test_no_mark_of_a_folder_is_left_for_hadoop_to_find(s3):
    marks = ["out/", "out/_temporary/1/", "out_$folder$"]
    put(s3, *marks, "out2/", "out2/kept")
    assert S3(s3).is_unused("s3://bucket/out") and keys(s3) == ["out2/", "out2/kept"]
    put(s3, *marks, "out/part-00000")
    assert not S3(s3).is_unused("s3://bucket/out")
    S3(s3).remove("s3://bucket/out")
    assert keys(s3) == ["out2/", "out2/kept"]


def test_an_emr_step_of_many_files_fits_and_its_failure_harms_nothing(s3, write, monkeypatch):

    put(s3, *(f"in/{'long' * 50}-{n}.txt" for n in range(120)))
    monkeypatch.setattr(cluster, "_FEW_FILES", 1000)  # as if each were large
    monkeypatch.setattr(cluster, "_GROUP_FILES", 1)
    add_steps, arguments = ElasticMapReduceBackend.add_job_flow_steps, []

    def fail(backend, *given, **keywords):
        (step,) = add_steps(backend, *given, **keywords)
        arguments.extend(step.args)
        put(s3, "out/_SUCCESS", "out/theirs")  # another job, while our cluster was starting
        step.state = "FAILED"
        return [step]

    monkeypatch.setattr(ElasticMapReduceBackend, "add_job_flow_steps", fail)
    found = run(
        *("filter", "s3://bucket/in", "-o", "s3://bucket/out", "-r", "emr", "--no-conf"),
        *("--cloud-tmp-dir=s3://bucket/tmp", "--check-cluster-every=0.01", "--region=us-east-1"),
        *("--cloud-fs-sync-secs=0", "--iam-instance-profile=node", "--iam-service-role=service"),
    )
    assert found.status == 1 and "the EMR step failed" in found.err
    assert sum(map(len, arguments)) < 10_240
    assert sum(argument.endswith("/ticket-*") for argument in arguments) == 1
    assert "mapred.output.committer.class=org.apache.hadoop.mapred.FileOutputCommitter" in arguments
    assert keys(s3, "out") == ["out/_SUCCESS", "out/theirs"]


def test_a_cluster_that_never_started_says_why():

    ended = {"State": "TERMINATED_WITH_ERRORS", "StateChangeReason": {"Message": "over quota"}}
    assert _causes(ended, {"State": "CANCELLED"}) == ["over quota"]
