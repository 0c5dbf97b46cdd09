import json
import os
import sys
import uuid
from pathlib import Path

import pytest
from clusters import left_by


@pytest.fixture(autouse=True)
def owner(tmp_path_factory, monkeypatch):
    """Each test's jobs carry a name of its own, and must leave nothing under it on HDFS."""
    name, conf = f"t{uuid.uuid4().hex}", json.loads(Path(os.environ["MRJOB_CONF"]).read_text())
    conf["runners"]["hadoop"]["owner"] = name
    path = tmp_path_factory.mktemp("conf") / "mrjob.conf"
    path.write_text(json.dumps(conf))
    monkeypatch.setenv("MRJOB_CONF", str(path))
    yield name
    assert left_by(name) == []


@pytest.fixture
def imitation_of_aws(monkeypatch):
    """Fake credentials for moto, and EMR nodes that have the Python which runs these tests."""
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        monkeypatch.setenv(name, "fake")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setattr("mrpatterns.runners.cluster.emr.PYTHON", "{}.{}".format(*sys.version_info))
