"""Importing mrjob, and the private names of its job class that we depend on."""

import argparse
import importlib
import os
import re
import shlex
import shutil
import sys
import warnings
from collections.abc import Callable
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any

__all__ = [
    "Job",
    "MRJob",
    "MRStep",
    "as_flags",
    "file_arguments",
    "import_mrjob",
    "names_for_tasks",
]


def import_mrjob(name: str) -> Any:
    """Import one of mrjob's modules, which want `distutils` and `pipes`.

    Python 3.13 has neither, a cluster's nodes may lack the backports, and on 3.11 `distutils`
    drags in all of setuptools. mrjob needs three names from them, so it is lent those.
    """
    lent: dict[str, dict[str, Any]] = {
        "pipes": {"quote": shlex.quote},
        "distutils": {},
        "distutils.spawn": {"find_executable": shutil.which},
        "distutils.version": {"LooseVersion": lambda v: [int(n) for n in re.findall(r"\d+", v)]},
    }
    absent = [module for module in lent if module not in sys.modules]
    for module in absent:
        sys.modules[module] = ModuleType(module)
        vars(sys.modules[module]).update(lent[module])
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SyntaxWarning)
            return importlib.import_module(name)
    finally:
        for module in absent:
            del sys.modules[module]


if TYPE_CHECKING:
    from mrjob.job import MRJob
    from mrjob.step import MRStep
else:
    MRJob, MRStep = import_mrjob("mrjob.job").MRJob, import_mrjob("mrjob.step").MRStep


def parser_of(cls: Any) -> argparse.ArgumentParser:
    """A job class's options, without parsing any."""
    job = object.__new__(cls)
    job._passthru_arg_dests, job._file_arg_dests = set(), set()
    job.arg_parser = parser = argparse.ArgumentParser(add_help=False)
    job.configure_args()
    parser.set_defaults(_own=job._passthru_arg_dests | job._file_arg_dests)
    return parser


def as_flags(cls: Any, keywords: dict[str, Any]) -> list[str]:
    """Takes from `keywords` those that name a class's `add_passthru_arg` or `add_file_arg`."""
    parser, flags = parser_of(cls), []
    for name in [name for name in keywords if name in parser.get_default("_own")]:
        given = keywords.pop(name)
        actions = [action for action in parser._actions if action.dest == name]
        flag = actions[0].option_strings[0]
        if actions[0].nargs == 0:  # a switch, or one of several
            flags += [a.option_strings[0] for a in actions if a.const == given][:1]
        elif isinstance(given, list | tuple):
            is_repeated = isinstance(actions[0], argparse._AppendAction)
            flags += (
                [f"{flag}={each}" for each in given] if is_repeated else [flag, *map(str, given)]
            )
        elif given is not None:
            flags.append(f"{flag}={given}")
    return flags


def file_arguments(job: MRJob, rename: Callable[[str], str]) -> dict[str, Any]:
    """The job's `add_file_arg` options, with each path renamed."""
    given = {name: getattr(job.options, name) for name in sorted(job._file_arg_dests)}
    return {
        name: list(map(rename, paths)) if isinstance(paths, list) else rename(paths)
        for name, paths in given.items()
        if paths
    }


def names_for_tasks(job: MRJob) -> dict[str, str]:
    """For each of those paths, a name in a task's folder that no other stage's file has."""
    given = file_arguments(job, str).values()
    paths = (path for each in given for path in (each if isinstance(each, list) else [each]))
    return {path: f"{id(job):x}-{n}-{os.path.basename(path)}" for n, path in enumerate(paths)}


class Job(MRJob):  # type: ignore[misc]
    """An MRJob that runs on our runners, and that can be sent to tasks as it is."""

    task_files: dict[str, object] = {}
    _task_names: dict[str, str] | None = None

    def help(self) -> str:
        raise NotImplementedError

    def configure_args(self) -> None:
        super().configure_args()
        self._built_in_arguments = len(self.arg_parser._actions)

    @property
    def added_arguments(self) -> list[Any]:
        """The argparse actions that are not mrjob's own."""
        return list(self.arg_parser._actions[self._built_in_arguments :])

    @classmethod
    def takes_value(cls, flag: str) -> bool:
        """Whether `flag` is an option that the next word belongs to."""
        action = parser_of(cls)._option_string_actions.get(flag)
        return action is not None and action.nargs != 0

    @property
    def cats_output(self) -> bool:
        return bool(self._should_cat_output())

    def side_paths(self) -> list[str]:
        """As a stage: the files to send along. Its file options get the names that tasks see."""
        if self._task_names is None:
            self._task_names = names_for_tasks(self)
            self.options.__dict__.update(file_arguments(self, self._task_names.__getitem__))
        return [*self.files(), *map("#".join, self._task_names.items())]

    @classmethod
    def mr_job_script(cls) -> str:
        """mrjob looks for FILES beside this. A class typed at a prompt has no file."""
        return getattr(sys.modules.get(cls.__module__), "__file__", None) or ""

    def _print_help(self, options: Any) -> None:
        if options.runner or options.verbose:
            super()._print_help(options)
        else:
            print(self.help())

    def _runner_class(self) -> Any:
        # The one place where the core meets the runners.
        runners = importlib.import_module("mrpatterns.runners.mrjob_runners")
        return runners.runner_class(self.options.runner or "inline")

    def _runner_kwargs(self) -> dict[str, Any]:
        return {**super()._runner_kwargs(), "job": self}

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self) | dict.fromkeys(("_stdin", "_stdout", "_stderr", "arg_parser", "plan"))
        for name in vars(self):  # a task opens its own files and connections
            if isinstance(getattr(type(self), name, None), cached_property):
                del state[name]
        state["inputs"] = []  # they may be whole frames
        state["options"] = type(self.options)(**vars(self.options) | self.task_files)
        return state
