"""What a person sees, on a real pseudo-terminal."""

import contextlib
import os
import pty
import re
import subprocess
import sys
import termios
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent


def on_a_terminal(line, columns=40):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    env = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}", "TERM": "xterm"}
    with subprocess.Popen(["bash", "-c", line], stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 1 << 16):
                shown += piece
    os.close(ours)
    return shown.decode().replace("\r\n", "\n")


def test_records_are_a_table_that_fits(write):
    write("a.csv", "n,note,b,c,d,e,f\n1.2345678," + ",".join(["word " * 20] * 6) + "\n")
    lines = on_a_terminal("mrpatterns filter a.csv").splitlines()
    assert max(map(len, lines)) <= 40
    assert re.fullmatch(r"1\.2345678  word word.*…  word.*…  …", lines[2])


def test_a_mean_is_rounded_only_there(write):
    write("a.csv", "n\n1\n1\n2\n")
    assert on_a_terminal("mrpatterns stats a.csv --measures mean").split()[-1] == "1.33333"
    assert "1.3333333333333333" in on_a_terminal("mrpatterns stats a.csv --measures mean | cat")


def test_parquet_is_not_dumped(write):
    write("a.csv", "n\n1\n")
    assert "not for a terminal" in on_a_terminal("mrpatterns filter a.csv --output-format parquet")


def test_a_bar_shows_while_stdin_is_read_and_is_gone_before_the_output():
    slow = "(seq 300000; sleep 2.5) | mrpatterns count --format text | head"
    before, _, after = on_a_terminal(slow).rpartition("\x1b[2K")
    assert "map" in before and after == "count\n300000\n"


@pytest.mark.parametrize(
    "command", ["mrpatterns join", "python -m mrpatterns join", "python -m mrpatterns.join"]
)
def test_help_shows_the_command_as_typed(command):
    assert f"usage: {command} [options]" in on_a_terminal(f"{command} --help", 200)


def test_completion():
    ask = (
        "COMP_WORDS=(mrpatterns topn --sma); COMP_CWORD=2; _shtab_mrpatterns; echo ${COMPREPLY[*]}"
    )
    assert (
        on_a_terminal(f'eval "$(mrpatterns --completion bash)"; {ask}').split()[-1] == "--smallest"
    )
