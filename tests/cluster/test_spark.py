"""A script that starts Spark itself. test_patterns.py has the rest."""

from pathlib import Path

from clusters import get, new_folder, put
from commands import python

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
    assert sorted(lines) == ["even,1", "group_by,count", "odd,2"]
    assert Path("out/_SUCCESS").exists()
