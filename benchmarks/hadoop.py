"""Word count and stats on the test cluster, beside Java and plain mrjob."""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.cases import CASES
from benchmarks.timing import SIZES, answer, check, input_path, module, timed

HERE = Path(__file__).parent


def shell(*command):
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def commands(name, folder):
    case, source = CASES[name], f"hdfs:///{name}"
    pattern, *options = shlex.split(case.command)
    (examples,) = Path(os.environ["HADOOP_JARS"]).glob("hadoop-mapreduce-examples*.jar")
    java = [examples, "wordcount"] if name == "wordcount" else [f"{folder}/stats.jar", "Stats"]
    by_hand = [
        sys.executable,
        HERE / "by_hand.py",
        "--job",
        case.mrjob,
        f"--python-bin={sys.executable}",
    ]
    by_hand += [f"-Dmapreduce.{phase}.memory.mb=2048" for phase in ("map", "reduce")]
    by_hand += [f"-Dmapreduce.{phase}.java.opts=-Xmx512m" for phase in ("map", "reduce")]
    return {
        "ours": [*module(f"mrpatterns.{pattern}", source, *options), "-v", "-r", "hadoop", "-o"],
        "java": ["hadoop", "jar", *java, source],
        "mrjob": [*by_hand, source, "-r", "hadoop", "-o"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="1GB")
    size = parser.parse_args().size
    with tempfile.TemporaryDirectory() as folder:
        shell("javac", "-proc:none", "-d", f"{folder}/classes", HERE / "Stats.java")
        shell("jar", "cf", f"{folder}/stats.jar", "-C", f"{folder}/classes", ".")
        # The first job on a cluster also sends it the packages.
        shell(*module("mrpatterns.count", input_path("text.txt", "10KB"), "-r", "hadoop"))
        for name in ("wordcount", "stats"):
            shell("hadoop", "fs", "-put", input_path(CASES[name].input, size), f"/{name}")
            expected = None
            for who, command in commands(name, folder).items():
                result = f"hdfs:///{name}-{who}"
                figures, said = timed([*map(str, command), result], os.devnull)
                seconds = figures["seconds"]
                shuffled = re.findall(r"Reduce shuffle bytes=(\d+)", said)[-1]
                print(
                    f"{name:10}{who:6}{seconds:7.1f} s  {int(shuffled):>12,} bytes shuffled",
                    flush=True,
                )
                shell("hadoop", "fs", "-get", result, local := f"{folder}/{name}-{who}")
                found = answer(name, local, who == "ours")
                expected = expected or found
                if (name, who) == (
                    "wordcount",
                    "java",
                ):  # it splits at spaces, so only totals agree
                    check(name, who, [found[2]] * 2, [expected[2]])
                else:
                    check(name, who, found, expected)


if __name__ == "__main__":
    main()
