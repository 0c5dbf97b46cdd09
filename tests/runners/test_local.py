"""-r local, and what it shares with the clusters."""

import json
import os
import pty
import subprocess
import sys

import pytest
from commands import REDUCERS, SPLIT_SIZE, python, run

from mrpatterns.runners.cluster import bootstrap


@pytest.mark.parametrize(
    "name",
    [
        "tables/weather.csv",
        "tables/purchases.txt",
        "logs",
        "text/die-verwandlung.txt",
        "mongo/grades.json",
    ],
)
def test_topn_is_the_same_as_on_the_default_runner(data, name):
    found, expected = run("topn", data / name, "-r", "local"), run("topn", data / name)
    assert len(expected.lines) >= 10
    assert (found.out, found.err) == (expected.out, expected.err)


def test_real_names_are_not_globs_and_hidden_files_are_left_out(write):
    for name in ("in/b[1].txt", "in/b1.txt", "in/_log", "in/.crc"):
        write(name, f"{name}\n")
    assert run("filter", "in/b[1].txt", "in", "-r", "local").lines == [
        "in/b[1].txt",
        "in/b1.txt",
        "in/b[1].txt",
    ]


def test_stdin_and_several_reducers():
    found = run("count", "-g", "k", "-r", "local", REDUCERS(3), stdin="k\na\nb\na\n")
    assert found.out == "k,count\na,2\nb,1\n"


def test_a_bad_record_in_a_later_split_is_reported_as_itself(write):
    write("a.csv", "a,b\n" + "1,2\n" * 100 + "1,2,3\n")
    found = run("count", "a.csv", "-r", "local", SPLIT_SIZE(250))
    assert found.status == 1
    assert found.err.startswith("a.csv: the row has 3 cells, not 2\n  1,2,3")


def test_setup_and_cmdenv_reach_the_tasks(write):
    script = "import os\nfrom mrpatterns import Filter\nclass Job(Filter):\n"
    script += (
        "    def where(self, line):\n        return line in (os.environ['A'], os.environ['B'])\n"
    )
    write("job.py", script + "Job.run()\n")
    options = ["--setup", "export A=x", "--cmdenv", "B=y z"]
    assert (
        python("job.py", write("a.txt", "w\nx\ny z\n"), "-r", "local", *options).out == "x\ny z\n"
    )


@pytest.mark.parametrize(
    ("launcher", "message"),
    [
        ({"Python": "3.99"}, "launched from Python 3.99. Set --python-bin"),
        ({"platform": "darwin arm64"}, "packages shipped from here are for darwin arm64"),
        ({"polars": "0.1"}, "launched with 0.1. Install the same"),
    ],
)
def test_an_unfit_node_leaves_a_note_that_says_what_to_do(write, launcher, message):
    expected = bootstrap.this_node() | {"ships": True, "notes": os.path.abspath("job"), **launcher}
    write("plan", json.dumps(expected) + "\n")
    start = "from mrpatterns.runners.cluster.bootstrap import main; main()"
    found = python("-c", start, "map", "plan", env=os.environ | {"mapreduce_task_attempt_id": "a"})
    with open("job.a.note") as note:
        assert found.status == 1 and message in json.load(note)["error"]


def test_a_terminal_gets_progress_and_a_table(write):
    script = "import time\nfrom mrpatterns import Count\nclass Job(Count):\n"
    script += "    def where(self, line):\n        return time.sleep(0.01) or True\nJob.run()\n"
    write("job.py", script)
    ours, theirs = pty.openpty()
    command = [
        sys.executable,
        "job.py",
        write("a.txt", "a\n" * 100),
        "--num-cores=1",
        SPLIT_SIZE(20),
    ]
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run(command, stdout=theirs, stderr=theirs, env=environment, check=True)
    os.write(theirs, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(ours, 1 << 16)
    assert b"map" in shown and b"%" in shown
    assert shown.decode().endswith("count\r\n─────\r\n  100\r\nend")
