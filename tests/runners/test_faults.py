"""When things go wrong: a prompt end, the right status, and nothing left behind."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from commands import SPLIT_SIZE, python, run

SLOW = """
import os, time
from mrpatterns import Filter

class Slow(Filter):
    def where(self, n):
        if n % 100 == 0:
            open(os.path.join(os.environ["MARKS"], str(os.getpid())), "w").close()
            time.sleep(0.1)
        return True

if __name__ == "__main__":
    Slow.run()
"""
NUMBERS = "n\n" + "".join(f"{n}\n" for n in range(100_000))


@pytest.fixture
def temporary(write, monkeypatch, tmp_path):
    for name in ("tmp", "marks"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setenv("MARKS", str(tmp_path / "marks"))
    write("slow.py", SLOW)
    write("n.csv", NUMBERS)
    return tmp_path / "tmp"


def started(*options):
    """A slow job, and the processes that it has set to work."""
    command = [sys.executable, "slow.py", "n.csv", "-o", "out", "--num-cores=2", *options]
    job = subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True)
    deadline = time.monotonic() + 60
    while len(workers := {int(name) for name in os.listdir("marks")} - {job.pid}) < 2:
        assert time.monotonic() < deadline and job.poll() is None
        time.sleep(0.05)
    return job, workers


RUNNERS = [[SPLIT_SIZE(2000)], ["-r", "local", SPLIT_SIZE(300_000)]]


@pytest.mark.parametrize("runner", RUNNERS, ids=["default", "local"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal(temporary, runner, number):
    job, workers = started(*runner)
    (os.killpg if number == signal.SIGINT else os.kill)(job.pid, number)  # Ctrl-C goes to them all
    _, said = job.communicate(timeout=20)  # the whole job would take a minute
    assert (job.returncode, said) == (128 + number, b"")
    assert not os.path.exists("out") and os.listdir(temporary) == []
    for worker in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(worker, 0)


@pytest.mark.parametrize("runner", RUNNERS, ids=["default", "local"])
def test_workers_end_when_the_job_is_killed_outright(temporary, runner):
    job, _ = started(*runner)
    job.kill()
    job.communicate(timeout=10)  # its workers hold stderr open for as long as they live


@pytest.mark.parametrize("runner", RUNNERS, ids=["default", "local"])
def test_a_killed_worker(temporary, runner):
    job, workers = started(*runner)
    os.kill(max(workers), signal.SIGKILL)
    _, said = job.communicate(timeout=20)
    assert job.returncode == 1 and b"ended with status -9" in said and b"Traceback" not in said
    assert not os.path.exists("out") and os.listdir(temporary) == []


def small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


@pytest.mark.parametrize(
    "command", ["filter n.csv -o out", "sort n.csv --memory 64K", "filter n.csv -o out -r local"]
)
def test_no_room_for_a_file(temporary, command):
    found = python("-m", "mrpatterns", *command.split(), preexec_fn=small_disk)
    assert found.status == 1 and "File too large" in found.err and "Traceback" not in found.err
    assert found.raw == b"" and not os.path.exists("out") and os.listdir(temporary) == []


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_no_room_for_stdout(temporary):
    with open("/dev/full", "wb") as full:
        command = [sys.executable, "-m", "mrpatterns.filter", "n.csv"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, done.stderr) == (1, b"error: No space left on device\n")


def test_a_closed_pipe_ends_even_an_endless_job(temporary):
    command = f"yes | {sys.executable} -m mrpatterns.grep -e y | head -n 1; echo ${{PIPESTATUS[1]}}"
    done = subprocess.run(["bash", "-c", command], capture_output=True, timeout=60, check=True)
    assert (done.stdout, done.stderr) == (b"y\n141\n", b"")
    assert os.listdir(temporary) == []


@pytest.mark.parametrize("runner", ["inline", "local"])
@pytest.mark.parametrize("target", ["in", "in/a.txt"])
def test_input_is_never_overwritten(write, runner, target):
    write("in/a.txt", "a\n")
    found = run("sort", "in", "-o", target, "-r", runner)
    assert found.status == 2 and "not an empty folder" in found.err
    assert os.listdir("in") == ["a.txt"] and Path("in/a.txt").read_text() == "a\n"


def test_output_redirected_onto_the_input_is_refused(write):
    write("a.txt", "a\n")
    with open("a.txt", "ab") as appending:
        command = [sys.executable, "-m", "mrpatterns.filter", "a.txt"]
        done = subprocess.run(command, stdout=appending, stderr=subprocess.PIPE, check=False)
    assert done.returncode == 2 and b"a.txt is also where the output goes" in done.stderr
    assert Path("a.txt").read_text() == "a\n"


def test_a_late_bad_record_leaves_no_output_folder(write):
    write("n.csv", NUMBERS + "1,2\n")
    assert run("filter", "n.csv", "-o", "out", SPLIT_SIZE(50_000)).status == 1
    assert not os.path.exists("out")


def test_scratch_and_spill_files_are_private(write):
    import polars as pl

    from mrpatterns import Count
    from mrpatterns.runners.shuffle.pile import SpillFile

    with Count([]).make_runner() as runner:
        assert os.stat(runner.scratch()).st_mode & 0o077 == 0
    spill = SpillFile(".")
    assert spill.write(pl.DataFrame({"a": [1]}))().item() == 1
    status = os.fstat(spill._descriptor)
    assert (status.st_mode & 0o077, status.st_nlink) == (0, 0)
