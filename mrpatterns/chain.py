"""`then` on a command line: the patterns on either side of it become one pipeline."""

import os
from collections.abc import Sequence
from typing import Any

import mrpatterns
from mrpatterns import Pattern, Pipeline, UsageError
from mrpatterns.errors import suggestion

# These settings are about the whole job, whichever stage they stand in.
_OF_THE_JOB = ("output_format", "memory", "packages", "ship", "explain", "skip_bad", "rejects")


def chained(first: type[Pattern], arguments: Sequence[str]) -> Pattern:
    stages = [pattern(own) for pattern, own in _commands(first, arguments)]
    if len(stages) == 1:
        return stages[0]
    for stage in stages[1:]:
        for path in stage.options.args:
            raise UsageError(
                f"{path}: a pattern after `then` reads the result before it, not a file"
            )
    for stage in stages[:-1]:
        if stage.options.output_dir or stage.options.setting_output_format:
            raise UsageError("only the last result is written; put -o and --output-format there")
    given = {name: each for s in stages for name in _OF_THE_JOB if (each := getattr(s, name))}
    chain = Pipeline.of_jobs(stages, **given)
    defaults = vars(chain.options).copy()
    for stage in stages:  # mrjob's own options, such as -r and -o
        for name, value in vars(stage.options).items():
            if not name.startswith("setting_") and value != defaults.get(name, value):
                setattr(chain.options, name, _merged(getattr(chain.options, name), value))
    chain.inputs = stages[0].inputs
    return chain


def _merged(earlier: Any, later: Any) -> Any:
    if isinstance(earlier, dict):
        return earlier | later
    return earlier + later if isinstance(earlier, list) else later


def _commands(first: type[Pattern], words: Sequence[str]) -> list[tuple[type[Pattern], list[str]]]:
    """A `then` that is an option's value, or the name of a file, divides nothing."""
    commands: list[tuple[type[Pattern], list[str]]] = [(first, [])]
    pending = list(words)
    while pending:
        word, (pattern, own) = pending.pop(0), commands[-1]
        is_value = word == "then" and own and pattern.takes_value(own[-1])
        name = pending[0].replace("-", "_") if pending else ""
        if word != "then" or is_value or "--" in own:
            own.append(word)
        elif name in mrpatterns.CATALOG:
            commands.append((getattr(mrpatterns, mrpatterns.CATALOG[name][0]), []))
            del pending[0]
        elif os.path.exists(word):
            own.append(word)
        else:
            raise UsageError(
                f"`then` needs a pattern after it.{suggestion(name, mrpatterns.CATALOG)}"
            )
    return commands
