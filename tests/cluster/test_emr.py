"""EMR, as moto imitates it in this process. Each submitted step is replayed on the test Hadoop."""

import itertools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import boto3
import polars as pl
import pytest
from botocore.exceptions import ResponseStreamingError
from botocore.response import StreamingBody
from botocore.validate import validate_parameters
from clusters import HDFS, get, put
from commands import REDUCERS, run
from moto import mock_aws
from moto.emr.models import ElasticMapReduceBackend

from mrpatterns import Count
from mrpatterns.runners.filesystems import S3

pytestmark = pytest.mark.xdist_group("emr")  # they share the folder that stands for the bucket
PYTHON = "python{}.{}".format(*sys.version_info)
EMR = [
    *("-r", "emr", "--no-conf", "--cloud-tmp-dir=s3://bucket/tmp", "--check-cluster-every=0.1"),
    *("--cloud-fs-sync-secs=0", "--iam-instance-profile=node", "--iam-service-role=service"),
]


def objects(s3):
    return [item["Key"] for item in s3.list_objects_v2(Bucket="bucket").get("Contents", [])]


def read(s3, key):
    return s3.get_object(Bucket="bucket", Key=key)["Body"].read()


def replay(s3, arguments):
    """Run a step's own arguments on Hadoop, which sees the bucket's files under the same URIs."""
    shutil.rmtree("s3", ignore_errors=True)
    for key in objects(s3):
        Path("s3", key).parent.mkdir(parents=True, exist_ok=True)
        Path("s3", key).write_bytes(read(s3, key))
    if HDFS.exists("/s3"):
        HDFS.rm("/s3", recursive=True)
    put("s3", "/s3")
    (jar,) = Path(os.environ["HADOOP_HOME"]).glob("hadoop-streaming*.jar")
    # This environment stands in for what the bootstrap action installs.
    arguments = [
        a.replace(PYTHON, sys.executable, 1) if a.startswith(PYTHON) else a for a in arguments
    ]
    done = subprocess.run(["hadoop", "jar", jar, *arguments], capture_output=True, check=False)
    print(done.stderr.decode()[-3000:])
    shutil.rmtree("s3")
    get("/s3", "s3")
    for path in filter(Path.is_file, Path("s3").rglob("[!.]*")):
        s3.upload_file(str(path), "bucket", str(path.relative_to("s3")))
    return done.returncode == 0


@pytest.fixture
def aws(monkeypatch, write, imitation_of_aws):
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-west-2")
    with mock_aws():
        s3, calls = boto3.client("s3"), []
        s3.create_bucket(
            Bucket="bucket", CreateBucketConfiguration={"LocationConstraint": "us-west-2"}
        )
        add_steps, make_call = (
            ElasticMapReduceBackend.add_job_flow_steps,
            type(s3).__mro__[1]._make_api_call,
        )

        def noted(client, operation, request):  # botocore then checks it against AWS's own model
            calls.append((operation, request))
            if operation == "RunJobFlow" and "BootstrapActions" in request:
                key = request["BootstrapActions"][0]["ScriptBootstrapAction"]["Path"]
                calls.append(("bootstrap", read(s3, key.removeprefix("s3://bucket/")).decode()))
            return make_call(client, operation, request)

        def run_steps(backend, *arguments, **keywords):
            (step,) = add_steps(backend, *arguments, **keywords)
            request = [r for operation, r in calls if operation == "AddJobFlowSteps"][-1]
            jar_step = request["Steps"][0]["HadoopJarStep"]
            assert (jar_step["Jar"], jar_step["Args"][0]) == (
                "command-runner.jar",
                "hadoop-streaming",
            )
            assert sum(map(len, jar_step["Args"])) < 10_240  # EMR's limit for a step
            step.state = "COMPLETED" if replay(s3, jar_step["Args"][1:]) else "FAILED"
            return [step]

        monkeypatch.setattr(type(s3).__mro__[1], "_make_api_call", noted)
        monkeypatch.setattr(ElasticMapReduceBackend, "add_job_flow_steps", run_steps)
        yield s3, calls


def test_a_sort_and_its_sampling_job_share_one_cluster(aws, data):
    s3, calls = aws
    source = data / "tables/weather.csv"
    s3.upload_file(str(source), "bucket", "in/weather.csv")
    arguments = ["--by", "temp desc"]
    found = run("sort", "s3://bucket/in/", *arguments, "-o", "s3://bucket/out", *EMR, REDUCERS(2))
    assert found.out == ""

    parts = ["out/part-00000.csv", "out/part-00001.csv"]
    assert objects(s3) == ["in/weather.csv", "out/_SUCCESS", *parts]
    rows = [line for part in parts for line in read(s3, part).decode().splitlines()[1:]]
    assert rows == run("sort", source, *arguments).lines[1:]

    changes = [name for name, _ in calls if "JobFlow" in name]
    assert changes == ["RunJobFlow", "AddJobFlowSteps", "AddJobFlowSteps", "TerminateJobFlows"]
    cluster, bootstrap = dict(calls)["RunJobFlow"], dict(calls)["bootstrap"]
    assert cluster["ReleaseLabel"] == "emr-7.13.0"
    assert cluster["Instances"]["KeepJobFlowAliveWhenNoSteps"]
    assert 60 <= cluster["AutoTerminationPolicy"]["IdleTimeout"] <= 604_800
    assert {"Key": "for-use-with-amazon-emr-managed-policies", "Value": "true"} in cluster["Tags"]
    assert f"sudo {PYTHON} -m pip install" in bootstrap and f"polars=={pl.__version__}" in bootstrap


def test_a_bad_record_ends_the_cluster_and_is_named(aws, write):
    s3, calls = aws
    found = run(
        "stats", write("a.csv", "id,n\n1,2\n2,abc\n"), "--value=n", *EMR, "-Dmapreduce.job.maps=1"
    )
    assert found.status == 1 and "a.csv, line 3: 'abc' in column n is not a number" in found.err
    assert "TerminateJobFlows" in dict(calls)
    assert objects(s3) == []


def test_a_used_output_folder_is_refused_before_any_cluster_starts(aws, write):
    s3, calls = aws
    s3.put_object(Bucket="bucket", Key="out/old", Body=b"kept")
    found = run("count", write("a.txt", "a\n"), "-o", "s3://bucket/out", *EMR)
    assert found.status == 2 and "not an empty folder" in found.err
    assert "RunJobFlow" not in dict(calls) and objects(s3) == ["out/old"]


def test_ctrl_c_cancels_the_step_and_spares_a_cluster_of_ones_own(aws, write, monkeypatch):
    mine = {"ReleaseLabel": "emr-7.13.0", "Applications": [{"Name": "Hadoop", "Version": "3.4.2"}]}
    mine["Instances"] = {"InstanceCount": 1, "KeepJobFlowAliveWhenNoSteps": True}
    emr, (s3, calls) = boto3.client("emr"), aws
    make_call = type(s3).__mro__[1]._make_api_call

    def interrupted(client, operation, request):
        if operation == "DescribeStep":
            raise KeyboardInterrupt
        if operation in ("AddJobFlowSteps", "CancelSteps"):  # moto cannot cancel
            calls.append((operation, request))
            validate_parameters(
                request, client.meta.service_model.operation_model(operation).input_shape
            )
            return {"StepIds": ["s-1"]}
        return make_call(client, operation, request)

    cluster = emr.run_job_flow(Name="mine", **mine)["JobFlowId"]
    monkeypatch.setattr(type(s3).__mro__[1], "_make_api_call", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run("count", write("a.txt", "a\n"), *EMR, f"--cluster-id={cluster}")
    first, last = (r["Steps"][0]["HadoopJarStep"] for name, r in calls if name == "AddJobFlowSteps")
    (name,) = re.findall(r"mapreduce.job.name=mrpatterns (\S+)", " ".join(first["Args"]))
    assert name in last["Args"][-1] and "yarn application -kill" in last["Args"][-1]
    assert dict(calls)["CancelSteps"] == {"ClusterId": cluster, "StepIds": ["s-1"]}
    assert "TerminateJobFlows" not in dict(calls)


def test_the_region_is_the_users(aws, monkeypatch):
    monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-west-1")
    with Count(EMR).make_runner() as runner:
        assert runner.make_emr_client().meta.region_name == "eu-west-1"


def test_a_python_that_the_nodes_lack_is_refused_before_any_cluster_starts(aws, write, monkeypatch):
    monkeypatch.setattr("mrpatterns.runners.cluster.emr.PYTHON", "3.0")
    assert "Launch from 3.0" in run("count", write("a.txt", "a\n"), *EMR).err
    assert "RunJobFlow" not in dict(aws[1])


def test_a_folder_is_listed_only_with_its_slash(aws):
    s3, calls = aws
    for key in ("team/a", "team2/b"):
        s3.put_object(Bucket="bucket", Key=key, Body=b"x")
    assert (
        S3(s3).list("s3://bucket/team")
        == S3(s3).list("s3://bucket/team/a")
        == {"s3://bucket/team/a": 1}
    )
    assert all(r["Prefix"].endswith("/") for name, r in calls if name == "ListObjectsV2")


def test_a_broken_read_resumes(aws, monkeypatch):
    (s3, _), content, reads = aws, os.urandom(3 << 20), itertools.count()
    s3.put_object(Bucket="bucket", Key="a", Body=content)
    read = StreamingBody.read

    def breaking(body, amt=None):
        if next(reads) % 2:
            raise ResponseStreamingError(error="reset")
        return read(body, amt)

    monkeypatch.setattr(StreamingBody, "read", breaking)
    assert b"".join(S3(s3).read(["s3://bucket/a"])) == content
