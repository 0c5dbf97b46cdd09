"""HDFS and YARN, with nodes whose Python has no packages."""

import gzip
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from clusters import (
    HDFS,
    JOB_RUNNER,
    YARN,
    get,
    jobs_in,
    left_by,
    new_folder,
    path_of,
    put,
    without_progress,
)
from commands import ALL_ON_THE_CLUSTER, REDUCERS, python, run

RECIPES = Path(__file__).parents[2] / "recipes"
# The launcher finishes a small result itself, as it does for users.
UNFORCED = [option for option in JOB_RUNNER if option not in (ALL_ON_THE_CLUSTER, REDUCERS(3))]
pytestmark = pytest.mark.usefixtures("write")


def node_python():
    return Path(shutil.which("hadoop")).parents[1] / "python/bin/python"


def test_the_nodes_are_bare():
    assert subprocess.run([node_python(), "-c", "import polars"], check=False).returncode == 1


def test_topn_of_a_file_on_hdfs_across_splits(data):
    source, arguments = data / "tables/weather.csv", ["--by", "wind_speed", "-g", "origin"]
    found = run("topn", put(source), *arguments, *YARN)
    assert found.out == run("topn", source, *arguments).out
    assert re.search(r"job 1 of 1: application_\d+_\d+ http://", found.err)
    assert "job 1 of 1: map 100%, reduce 100%" in found.err


def test_sort_writes_parts_that_are_in_order_by_name(write):
    numbers = list(range(1, 41))
    random.Random(1).shuffle(numbers)
    write("numbers.txt", "".join(f"{n}\n" for n in numbers))
    folder = new_folder()
    assert run("sort", "numbers.txt", "-o", folder, "-r", "hadoop", REDUCERS(4)).out == ""
    get(folder, "out")
    parts = [part.read_text().split() for part in sorted(Path("out").glob("part-*"))]
    assert len(parts) == 4
    assert [int(n) for part in parts for n in part] == list(range(1, 41))
    assert Path("out/_SUCCESS").exists()
    again = run("sort", "numbers.txt", "-o", folder, *YARN)
    assert again.status == 2 and "not an empty folder" in again.err


@pytest.mark.parametrize("place", ["{}", "{}/new/er/"])
def test_a_small_result_is_written_by_the_launcher(write, place):
    folder = place.format(new_folder()[7:])  # with no scheme, and in the root or far from it
    assert run("topn", write("n.txt", "1\n3\n2\n"), "-n2", "-o", folder, *UNFORCED).out == ""
    get(folder, "out")
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == ["_SUCCESS", "part-00000.txt"]
    assert Path("out/part-00000.txt").read_text() == "3\n2\n"


def test_a_bloom_filter_is_kept_on_hdfs(write):
    uri, keys = new_folder() + ".bloom", write("keys.txt", "a\nb\n")
    assert run("bloom_build", keys, "--save", uri, *UNFORCED).status == 0
    assert run("bloom", write("seen.txt", "b\nc\n"), "--filter", uri, *UNFORCED).out == "b\n"


def test_awkward_files(write):
    """Nested folders, many small files, odd names, quotes, gzip members, and empty files."""
    table = b'carrier,n\nAA,1\n"AA",2\n'
    for number in range(60):
        write(f"in/2026/{number % 3}/{number}.csv", table)
    for name in ("sp ace.csv", "a,b.csv", "b[1].csv", "b1.csv", "é{x}.csv"):
        write(f"in/{name}", table)
    write("in/two.csv.gz", gzip.compress(table) + gzip.compress(b"UA,3\n"))
    write("in/empty.csv.gz", b"")
    write("in/empty.csv", b"")
    write("in/_ignored", b"junk")
    assert run("count", put("in"), "-g", "carrier", *YARN).out == "carrier,count\nAA,132\nUA,1\n"


def test_a_subclass_with_a_sibling_module_a_side_file_and_a_counter(write):
    write("sales.csv", "store,price,qty,payment\nA,2,3,Visa\nA,9,9,Cash\nB,5,1,Visa\nA,1,1,Visa\n")
    write("helper.py", "def times(a, b):\n    return a * b\n")
    write("bonus.txt", "1")
    write(
        "biggest.py",
        """
import functools
import helper
from mrpatterns import TopN

class BiggestOrders(TopN):
    FILES = ["bonus.txt"]
    n = 1
    group_by = "store"
    where = "payment <> 'Cash'"

    @functools.cached_property
    def bonus(self):
        return int(open("bonus.txt").read())

    def by(self, price, qty):
        print("dbg")
        self.increment_counter("orders", "ranked")
        return helper.times(price, qty) + self.bonus

if __name__ == "__main__":
    BiggestOrders.run()
""",
    )
    found = python("biggest.py", "sales.csv", *YARN)
    assert found.out == "store,price,qty,payment\nA,2,3,Visa\nB,5,1,Visa\n"
    assert found.err.splitlines()[-1] == "orders, ranked: 3"


def test_a_hooks_exception_reaches_the_terminal(write):
    write("n.csv", "id,n\n1,4\n2,0\n")
    write(
        "job.py",
        "from mrpatterns import TopN\nclass Job(TopN):\n"
        "    def by(self, n):\n        return 1 / n\nJob.run()\n",
    )
    found = python("job.py", "n.csv", "-o", folder := new_folder(), *YARN)
    assert found.status == 1
    assert 'job.py", line 4, in by' in found.err and "ZeroDivisionError" in found.err
    assert "2,0" in found.err
    assert not HDFS.exists(path_of(folder))


UNLUCKY = """
import os, signal, sys
from mrpatterns import Sample

def die_once(rows):
    attempt = os.environ["mapreduce_task_attempt_id"]
    open(os.path.join({folder!r}, attempt), "w").close()
    if rows.height and attempt.endswith("_000000_0") and {armed}:
        os.kill(os.getpid(), signal.SIGKILL)
    return rows

class Unlucky(Sample):
    def flow(self, records):
        rows = records.read("origin", draw=records.random(7), record=records.whole)
        drawn = rows.map(lambda batch: die_once(batch.filter(batch["draw"] < 0.1)))
        return drawn.step("record", reduce=die_once).as_records()

Unlucky.run()
"""


def test_killed_and_speculative_attempts_change_nothing(data, write, tmp_path):
    source, attempts = put(data / "tables/weather.csv"), tmp_path / "attempts"
    attempts.mkdir()
    write("calm.py", UNLUCKY.format(folder=str(tmp_path), armed=False))
    write("unlucky.py", UNLUCKY.format(folder=str(attempts), armed=True))
    stalling = "case $mapreduce_task_attempt_id in *_m_000001_0) sleep 300;; esac"
    write("slow", f'#!/bin/sh\n{stalling}\nexec {node_python()} "$@"\n')
    Path("slow").chmod(0o755)
    settings = ["map.maxattempts=2", "reduce.maxattempts=2", "map.speculative=true"]
    settings += ["reduce.speculative=true", "job.speculative.retry-after-speculate=1000"]
    trouble = [f"--python-bin={tmp_path}/slow", *(f"--jobconf=mapreduce.{s}" for s in settings)]
    found = python("unlucky.py", source, *YARN, *trouble, timeout=280)
    calm = python("calm.py", source, *YARN)
    assert 2300 < len(calm.lines) < 2900
    assert sorted(found.lines) == sorted(calm.lines)
    ran = {name.name[-10:] for name in attempts.iterdir()}
    assert {"m_000000_0", "r_000000_0"} <= ran
    # On a busy machine, a speculative attempt that lost the race may have used up a number.
    assert {"m_000000", "r_000000", "m_000001"} <= {name[:-2] for name in ran if name[-1] != "0"}
    assert "m_000001_0" not in ran


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--packages=installed"], "tasks cannot import Polars"),
        (
            ["--python-bin=/nowhere/python3", "-Dmapreduce.map.maxattempts=2"],
            "the nodes cannot run /nowhere/python3",
        ),
    ],
)
def test_a_node_that_cannot_run_the_job_says_what_to_do(write, options, message):
    found = run("count", write("a.txt", "a\n"), *YARN, *options, "--jobconf=mapreduce.job.maps=1")
    assert found.status == 1
    assert message in found.err and len(without_progress(found.err).splitlines()) == 1


def test_a_packed_environment_of_ones_own(write):
    from mrpatterns.runners.cluster.shipping import packages_archive

    shutil.copy(packages_archive([]), "mine.tar.gz")
    found = run("filter", write("a.txt", "a\n"), *YARN, "--packages=mine.tar.gz")
    assert found.out == "a\n"


def test_empty_input_needs_no_job(write):
    HDFS.mkdir(path_of(folder := new_folder()))
    assert run("count", write("empty.txt", ""), folder, *YARN).lines == ["count", "0"]
    assert run("count", write("header.csv", "a,b\n"), *JOB_RUNNER).lines == ["count", "0"]


def test_a_missing_input_is_named():
    found = run("count", "hdfs:///no/such", *YARN)
    assert (found.status, found.err) == (2, "hdfs:///no/such: no such file or folder")


def test_a_truncated_archive_is_an_error(write):
    lines = "".join(f"{random.Random(n).random()}\n" for n in range(150_000))
    found = run("count", write("cut.gz", gzip.compress(lines.encode())[:-1000]), *JOB_RUNNER)
    assert found.status == 1 and "cut.gz: the archive is damaged or cut short" in found.err


def test_one_file_on_both_sides_and_ties(write):
    uri = put(write("people.csv", "id,boss,score\n1,,5\n2,1,5\n3,1,5\n4,2,5\n5,2,5\n"))
    joining = ["--right", uri, "--left-on=boss", "--right-on=id", "--strategy=shuffle"]
    found = run("join", uri, "--format=csv", "--right-format=csv", *joining, *JOB_RUNNER)
    assert sorted(found.lines[1:]) == ["2,1,5,1,,5", "3,1,5,1,,5", "4,2,5,2,1,5", "5,2,5,2,1,5"]
    assert run("topn", uri, "-n3", "--by=score", *JOB_RUNNER).lines[1:] == [
        "1,,5",
        "2,1,5",
        "3,1,5",
    ]


def test_sorted_output_stays_sorted_through_a_change_of_format(data):
    folder, arguments = new_folder(), [data / "mongo/grades.json", "--by=class_id desc"]
    arguments.append("--output-format=csv")
    assert run("sort", *arguments, "-o", folder, *JOB_RUNNER).out == ""
    get(folder, "out")
    assert len(list(Path("out").glob("part-*"))) > 1
    assert run("filter", "out").out == run("sort", *arguments).out


@pytest.mark.parametrize(
    "command",
    [
        "broken_links.py data/access.log",
        "category_products.py data/products.csv --tree data/categories.csv --root kitchen",
    ],
    ids=["a pipeline", "an iteration"],
)
def test_recipes(command):
    script, *arguments = command.split()
    arguments = [RECIPES / item if item.startswith("data/") else item for item in arguments]
    found = python(RECIPES / script, *arguments, *JOB_RUNNER, REDUCERS(1))
    expected = (RECIPES / "expected" / script).with_suffix(".txt").read_text()
    assert sorted(found.lines) == sorted(expected.splitlines())


def test_scratch_stays_on_hdfs_only_on_request(write, owner):
    assert run("count", write("a.txt", "a\n"), *JOB_RUNNER, "--cleanup=LOCAL_TMP").lines == [
        "count",
        "1",
    ]
    (scratch,) = left_by(owner)
    HDFS.rm(scratch, recursive=True)


@pytest.mark.parametrize(
    "command", ["count -g a --top 1", "stats -g a --value n --measures median"]
)
def test_a_small_answer_takes_one_job(write, command):
    name, *options = command.split()
    found = run(name, write("a.csv", "a,n\nx,1\nx,2\ny,4\n"), *options, *UNFORCED)
    assert (found.out, jobs_in(found)) == (run(name, "a.csv", *options).out, 1)


def test_a_bad_record_in_a_later_split_fails_in_the_first_job(write):
    write("a.csv", "a,n\n" + '"x",1\n' * 300_000 + '"y",abc\n')
    splits = "--jobconf=dfs.blocksize=1048576"
    found = run("stats", "a.csv", "--value=n", splits, *UNFORCED)
    assert "'abc' in column n" in found.err and "a.csv, line" not in found.err
    assert jobs_in(found) == 1


def test_the_reducers_that_were_asked_for_write_the_parts(write):
    table, folder = "a\n" + "".join(f"{n}\n" for n in range(99)), new_folder()
    options = ["-g", "a", "--order-by=a", "-o", folder, REDUCERS(3), *UNFORCED]
    assert run("summarize", write("a.csv", table), *options).out == ""
    assert len([name for name in HDFS.ls(path_of(folder)) if "part-" in name]) == 3


def test_file_system_settings_reach_our_own_calls(write):
    uri = put(write("a.txt", "a\n")).replace("hdfs://", "viewfs://table/linked", 1)
    link = "--jobconf=fs.viewfs.mounttable.table.link./linked=hdfs://localhost:8020/"
    assert run("count", uri, link, *UNFORCED).lines == ["count", "1"]


def test_a_hook_that_hangs_is_ended_by_hadoops_timeout(write):
    hook = "import time\nfrom mrpatterns import Count\nclass Job(Count):\n"
    write("job.py", hook + "    def where(self, line):\n        time.sleep(900)\nJob.run()\n")
    settings = ["task.timeout=6000", "task.timeout.check-interval-ms=1000", "map.maxattempts=1"]
    options = [f"--jobconf=mapreduce.{each}" for each in (*settings, "job.maps=1")]
    found = python("job.py", write("a.txt", "a\n"), *YARN, *options, timeout=240)
    assert found.status == 1 and "Hadoop job failed" in found.err
