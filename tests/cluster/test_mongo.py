"""The order recipes, on what a real `mongoexport` writes, against the server's own answers."""

import json
import os
import random
import socket
import subprocess
import time
from pathlib import Path

import pytest
from commands import python

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PROGRAMS = CACHE / "mrpatterns-tests/mongo/bin"
RECIPES = Path(__file__).parents[2] / "recipes"

pytestmark = pytest.mark.xdist_group("mongo")  # they share a server
VIEWS = {
    "orders_by_customer": [{"$group": {"_id": "$cust_id", "sum": {"$sum": "$price"}}}],
    "orders_by_sku": [
        {"$match": {"status": "A"}},
        {"$unwind": "$items"},
        {
            "$group": {
                "_id": "$items.sku",
                "sum": {"$sum": "$items.qty"},
                "mean": {"$avg": "$items.qty"},
            }
        },
    ],
}


def orders():
    chance = random.Random(0)
    for _ in range(2000):
        items = [
            {
                "sku": f"sku{chance.randrange(40)}",
                "qty": chance.randint(1, 9),
                "price": chance.choice([2.5, 10, 0.99]),
            }
            for _ in range(chance.randrange(4))
        ]
        yield {
            "cust_id": f"c{chance.randrange(100)}",
            "ord_date": {"$date": "2026-03-01T00:00:00Z"},
            "status": chance.choice("AAD"),
            "price": sum(item["qty"] * item["price"] for item in items),
            "items": items,
        }


@pytest.fixture(scope="module")
def tool(tmp_path_factory):
    """Runs one of MongoDB's tools against a server that holds the orders and the views."""
    assert (PROGRAMS / "mongod").exists(), "run tests/cluster/install-mongo first"
    folder = tmp_path_factory.mktemp("mongo")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def call(name, *arguments, stdin=None):
        command = [PROGRAMS / name, "--quiet", f"--host=127.0.0.1:{port}", *arguments]
        return subprocess.check_output(command, input=stdin, text=True, timeout=120)

    log = folder / "log"
    options = [f"--dbpath={folder}", f"--logpath={log}", f"--port={port}", "--nounixsocket"]
    with subprocess.Popen([PROGRAMS / "mongod", "--bind_ip=127.0.0.1", *options]) as server:
        try:
            deadline = time.monotonic() + 120
            while not (log.exists() and "Waiting for connections" in log.read_text()):
                assert server.poll() is None and time.monotonic() < deadline, f"see {log}"
                time.sleep(0.2)
            documents = "\n".join(map(json.dumps, orders()))
            call("mongoimport", "--db=shop", "--collection=orders", stdin=documents)
            # The server computes a view, and restoring its definition needs no driver or shell.
            (folder / "dump/shop").mkdir(parents=True)
            for name, pipeline in VIEWS.items():
                view = {"options": {"viewOn": "orders", "pipeline": pipeline}, "type": "view"}
                (folder / f"dump/shop/{name}.metadata.json").write_text(json.dumps(view))
            call("mongorestore", folder / "dump")
            yield call
        finally:
            server.terminate()


@pytest.mark.parametrize(
    ("format", "runner"), [("relaxed", "inline"), ("canonical", "inline"), ("relaxed", "local")]
)
@pytest.mark.parametrize(
    ("name", "key", "groups"),
    [("orders_by_customer", "cust_id", 100), ("orders_by_sku", "sku", 40)],
)
def test_against_the_server(tool, name, key, groups, format, runner):
    answers = map(json.loads, tool("mongoexport", "--db=shop", f"--collection={name}").splitlines())
    expected = {answer.pop("_id"): pytest.approx(answer, rel=1e-12) for answer in answers}
    export = tool("mongoexport", "--db=shop", "--collection=orders", f"--jsonFormat={format}")
    rows = map(json.loads, python(RECIPES / f"{name}.py", "-r", runner, stdin=export).lines)
    found = {row[key]: {m: row[m] for m in ("sum", "mean") if m in row} for row in rows}
    assert len(found) == groups and found == expected
