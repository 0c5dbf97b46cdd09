"""A pattern as a command: its flags, its help, its messages and its exit status."""

import argparse
import atexit
import gc
import importlib
import inspect
import logging
import os
import shlex
import signal
import sys
import threading
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from mrpatterns.core.job import settings
from mrpatterns.core.job.common import CommonSettings
from mrpatterns.errors import PatternError, UsageError
from mrpatterns.formats.output.terminal import printable

_RUNNING = """running:
  -r RUNNER        inline (the default: this machine, all cores), local, hadoop, emr or spark
  -o FOLDER        write part files to a new folder, instead of to stdout
  -q               say nothing but errors
  --num-cores N    use this many cores
  then PATTERN     give the result to another pattern, within the same job
  --help -v        mrjob's other options; with -r RUNNER, that runner's"""


def add_settings(parser: argparse.ArgumentParser, pattern: type) -> None:
    parser.allow_abbrev = False  # or else a mistyped --sort would set mrjob's --sort-bin
    parser.error = _refuse  # type: ignore[method-assign]
    for name, declaration in settings.declared(pattern).items():
        declaration.add_to(parser, name)


def _refuse(message: str) -> NoReturn:
    raise UsageError(f"{message} (--help lists the options)")


def check_inputs(arguments: Sequence[str], inputs: Sequence[str], pattern: type) -> None:
    """After `--right *.csv`, all but the first file would silently join the left side."""
    for name, declaration in settings.declared(pattern).items():
        if not (declaration.many and (declaration.metavar or "").endswith("PATH")):
            continue
        flag = declaration.flags(name)[-1]
        for index, argument in enumerate(arguments):
            after = index + (2 if argument == flag else 1)
            is_flag = argument == flag or argument.startswith(flag + "=")
            if is_flag and arguments[after : after + 1] and arguments[after] in inputs:
                raise UsageError(
                    f"{flag} takes one path, but {arguments[after]} follows it. Repeat the flag or "
                    f"quote the glob, and put the main inputs before {flag}"
                )


def program(pattern: type) -> str:
    """The command as it was typed, or else as it would be."""
    python, *typed = sys.orig_argv[: len(sys.orig_argv) - len(sys.argv) + 1]
    if not pattern.__module__.startswith("mrpatterns.") or any(
        "mrpatterns" in word.rpartition("/")[2] for word in typed
    ):
        if typed and os.path.basename(typed[0]) == "mrpatterns":
            return shlex.join(["mrpatterns", *typed[1:]])
        return shlex.join([os.path.basename(python), *typed])
    return f"python -m {pattern.__module__}"


def help(pattern: Any, actions: Iterable[argparse.Action]) -> str:
    """The example and the pattern's own options first; mrjob's 149 only on request."""
    command = program(pattern)
    formatter = argparse.HelpFormatter(command, max_help_position=30)
    actions = list(actions)
    common = [a for a in actions if a.dest.removeprefix("setting_") in vars(CommonSettings)]
    own = [action for action in actions if action not in common]
    for title, section in (("options", own), ("for every pattern", common)):
        formatter.start_section(title)
        formatter.add_arguments(section)
        formatter.end_section()
    summary = inspect.getdoc(pattern) or ""
    return (
        f"{summary.splitlines()[0]}\n\n  {command} {pattern.example}\n\n"
        f"usage: {command} [options] [INPUT ...]\n"
        "An INPUT is a file, a folder or a quoted glob; with none, stdin is read.\n\n"
        f"{formatter.format_help()}\n{_RUNNING}"
    )


def set_up_logging(verbose: bool, quiet: bool) -> None:
    """mrjob narrates every upload; that is for -v."""
    logger = logging.getLogger("mrjob")
    logger.handlers = [logging.StreamHandler(sys.stderr)]
    logger.setLevel(logging.DEBUG if verbose else logging.ERROR if quiet else logging.WARNING)


def main(pattern: Any) -> None:
    """Exit with 0 when done, 1 for bad data or a failed run, 2 for bad usage, 128 + a signal."""
    if threading.current_thread() is threading.main_thread():
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            # Polars puts a handler of its own underneath, which lets a blocked read go on waiting.
            signal.signal(signal.SIGINT, signal.default_int_handler)
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, lambda number, _: sys.exit(128 + number))
    # Looking for cycles among the modules, now and at exit, would be a tenth of a small job.
    gc.freeze()
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        job = pattern() if "then" not in sys.argv else _chained(pattern)
        if job.is_task():
            raise UsageError("a pattern starts its own tasks; --mapper and --reducer do not apply")
        job.run_job()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        _abandon_stdout()
        sys.exit(128 + signal.SIGPIPE)
    except PatternError as error:
        _fail(str(error), error.status)
    except OSError as error:
        _abandon_stdout()
        cause = error.strerror or str(error)
        _fail(f"{error.filename}: {cause}" if error.filename else cause, 1)


def _chained(pattern: Any) -> Any:
    return importlib.import_module("mrpatterns.chain").chained(pattern, sys.argv[1:])


def _abandon_stdout() -> None:
    """Or else Python would try to flush it once more on the way out, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _fail(message: str, status: int) -> NoReturn:
    shown = message if message.startswith("Traceback") else f"error: {message}"
    print(printable(shown), file=sys.stderr)
    sys.exit(status)
