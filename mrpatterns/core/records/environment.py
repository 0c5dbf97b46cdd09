"""The environment variables in which the user's code looks for its jobconf."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

INPUT_FILE = "mapreduce.map.input.file"


@contextmanager
def in_environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})


def as_variables(jobconf: Mapping[str, object]) -> dict[str, str]:
    return {name.replace(".", "_"): str(value) for name, value in jobconf.items()}
