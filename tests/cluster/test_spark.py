"""A script that starts Spark itself. test_patterns.py has the rest."""

import json
import os
from pathlib import Path

from clusters import get, new_folder, put
from commands import python, records, run

JOB = """
import helper
from mrpatterns import Count

class Parity(Count):
    FILES = ["names.txt"]

    def group_by(self, n):
        print("dbg")
        return open("names.txt").read().split()[helper.parity(n)]

if __name__ == "__main__":
    Parity.run()
"""


def test_a_subclass_reads_and_writes_hdfs_from_separate_executors(write):
    write("job.py", JOB)
    write("helper.py", "def parity(n):\n    return n % 2\n")
    write("names.txt", "even odd")
    source, folder = put(write("n.csv", "n\n1\n2\n3\n")), new_folder()
    master = "--spark-master=local-cluster[2,1,1024]"
    assert python("job.py", source, "-r", "spark", master, "-o", folder).out == ""
    get(folder, "out")
    lines = [line for part in Path("out").glob("part-*") for line in part.read_text().split()]
    assert sorted(lines) == ["even,1", "n,count", "odd,2"]
    assert Path("out/_SUCCESS").exists()


BY_SPARK = """
import json, sys
from pyspark.sql import SparkSession

spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
here = "file://" + sys.argv[1]
rows = spark.sql(
    "select 1 as n, concat('say ', chr(34), 'hi', chr(34), ', ok') as s, "
    "timestamp '9999-12-31 00:00:00' as t, 'München' as city"
)
rows.write.parquet(here + "/times")
rows.select("n", "s").write.csv(here + "/quotes", header=True)
rows.select("n", "city").write.partitionBy("city").json(here + "/keys", compression="deflate")
ours = [spark.read.csv(here + "/ours-csv", header=True), spark.read.parquet(here + "/ours-parquet")]
print(json.dumps([{str(row.n): row.city for row in each.collect()} for each in ours]))
"""


def test_spark_and_we_read_each_others_files(write):
    write("in.csv", "n,city\n1,München\n2,\n3,a/b\n")
    for format in ("csv", "parquet"):
        options = ["--by=city", "--output-format", format, "-o", f"ours-{format}"]
        assert run("partition", "in.csv", *options).out == ""
    settings = {"TZ": "UTC", "LC_ALL": "C.UTF-8", "SPARK_LOCAL_IP": "127.0.0.1"}
    read_back = python(write("by_spark.py", BY_SPARK), Path.cwd(), env=os.environ | settings)
    assert json.loads(read_back.lines[-1]) == [{"1": "München", "2": None, "3": "a/b"}] * 2
    assert records("filter", "times", "--select=t") == [{"t": "9999-12-31"}]
    assert "--escape" in run("filter", "quotes", "--select=s").err
    assert records("filter", "quotes", "--escape=\\") == [{"n": 1, "s": 'say "hi", ok'}]
    assert records("filter", "keys") == [{"n": 1, "city": "München"}]
