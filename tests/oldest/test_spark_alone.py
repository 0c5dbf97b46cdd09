"""Spark with no Hadoop beside it. `make test-oldest` runs this on the oldest that we allow."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
from commands import python, run

JOB = """
import pyspark
from mrpatterns import Count

class Job(Count):
    def flow(self, records):
        self.counted_rows = super().flow(records).collect()
        self.say(f"on {pyspark.SparkContext.getOrCreate().master}")
        return self.plan.constant(self.counted_rows)

Job.run()
"""


def test_a_sort_that_is_larger_than_the_drivers_heap_could_take(write):
    ids = pl.int_range(1_500_000, eager=True)
    text = pl.concat_str(ids.hash(seed) for seed in range(8))
    pl.select(id=ids.shuffle(1), text=text).write_csv("a.csv")
    small = ["--jobconf=spark.driver.memory=480m", "--spark-master=local[2]"]
    found = python("-m", "mrpatterns.sort", "a.csv", "--by=id", "-r", "spark", *small)
    assert found.out == run("sort", "a.csv", "--by=id").out
    assert "job 1 of 1: local-" in found.err


def test_the_master_of_spark_submit_and_of_its_defaults(write):
    write("a.csv", "k\nx\nx\n")
    write("conf/spark-defaults.conf", "spark.master local[3]\n")
    env = os.environ | {
        "SPARK_CONF_DIR": str(Path("conf").resolve()),
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    job = [write("job.py", JOB), "a.csv", "-g", "k", "-r", "spark"]
    assert "on local[3]" in python(*job, env=env).err
    submit = shutil.which("spark-submit", path=os.path.dirname(sys.executable))
    env |= {"PYSPARK_PYTHON": sys.executable, "PYSPARK_DRIVER_PYTHON": sys.executable}
    done = subprocess.run(
        [submit, "--master", "local[5]", *job], env=env, capture_output=True, text=True
    )
    assert "on local[5]" in done.stdout + done.stderr and "x\t2" in done.stdout
