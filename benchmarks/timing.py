"""Timing one command. This process stays small, since a child inherits its peak memory."""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.cases import CASES

DATA = Path(os.environ.get("BENCH_DATA", Path(__file__).parent / "data")).absolute()
SIZES = {"10KB": 10**4, "100MB": 10**8, "300MB": 3 * 10**8, "1GB": 10**9}


class Failure(Exception):
    """A command failed, or gave another answer."""


def module(name, *arguments):
    return [sys.executable, "-m", name, *map(str, arguments)]


def input_path(name, size):
    path = DATA / size / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(module("benchmarks.inputs", name, SIZES[size], path), check=True)
    # Into the page cache, or whoever runs first would wait for the disk.
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    subprocess.run(["cat", *files], stdout=subprocess.DEVNULL, check=True)
    return path


def timed(command, stdout):
    """Its figures, and what it said on stderr. `MB` is the peak of its largest process."""
    with open(stdout, "wb") as out, tempfile.TemporaryFile() as err:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        seconds = time.perf_counter() - start
        main = Path(f"/proc/{process.pid}/task/{process.pid}/schedstat").read_text().split()[0]
        _, status, usage = os.wait4(process.pid, 0)
        err.seek(0)
        said = err.read().decode(errors="replace")
    if status:
        raise Failure(f"{command} failed:\n{said[-3000:]}")
    cpu = {"cpu": usage.ru_utime + usage.ru_stime, "main thread": int(main) / 1e9}
    return {"seconds": seconds, "MB": usage.ru_maxrss / 1024, **cpu}, said


def answer(name, folder, header):
    command = module("benchmarks.answers", name, folder, header)
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def check(name, who, found, expected):
    if CASES[name].check == "about":
        agree = abs(found[0] - expected[0]) <= 0.03 * expected[0] + 6 * math.sqrt(expected[0] + 1)
    else:
        pairs = zip(found, expected, strict=False)
        agree = found[0] == expected[0]
        agree = agree and all(math.isclose(a, b, rel_tol=1e-9) for a, b in pairs)
    if not agree:
        raise Failure(f"{name}: {who} gives {found}, but our command gives {expected}")
