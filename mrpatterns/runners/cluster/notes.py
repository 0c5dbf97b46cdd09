"""How a cluster's task tells the launcher of its counters, its bad records or its failure.

Task logs are often out of the launcher's reach, and Hadoop's counters are few and short.
"""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from mrpatterns.core.flow.report import Report
from mrpatterns.core.flow.tracebacks import as_pattern_error
from mrpatterns.errors import DataError, HookError, PatternError, UsageError
from mrpatterns.formats.files.blocks import SplitInsideRecord

_ERRORS = {kind.__name__: kind for kind in (DataError, HookError, UsageError, SplitInsideRecord)}


class Doubtful(PatternError):
    """A failure in a split that may have begun inside a record, so may be no fault of the data."""

    def __init__(self, error: PatternError) -> None:
        self.error = error


@dataclass
class Note:
    task: str
    report: Report = field(default_factory=Report)
    doubtful: bool = False

    @property
    def is_empty(self) -> bool:
        return not any(self.report.counters.values())

    def success(self) -> str:
        counters = [[*key, count] for key, count in self.report.counters.items()]
        bad = {"examples": self.report.examples, "rejects": self.report.rejects}
        return json.dumps({"task": self.task, "counters": counters, **bad})

    def failure(self, error: Exception) -> str:
        if isinstance(error, ImportError):
            way_out = "Install it on the nodes, or see --packages and --ship"
            error = PatternError(f"tasks cannot import a package ({error}). {way_out}")
        error = as_pattern_error(error)
        said = {"error": str(error), "kind": type(error).__name__, "doubtful": self.doubtful}
        return json.dumps({"task": self.task, **said})


def combined_report(notes: Iterable[str]) -> Report:
    """Each task counts once, however many attempts it took."""
    latest = {note["task"]: note for note in map(json.loads, notes) if "error" not in note}
    report = Report()
    for note in latest.values():
        counters = Counter({(group, name): count for group, name, count in note["counters"]})
        examples = [(tuple(place), text) for place, text in note["examples"]]
        report.add(Report(counters, examples, note["rejects"]))
    return report


def cause_of_failure(notes: Iterable[str]) -> PatternError | None:
    failures = [note for note in map(json.loads, notes) if "error" in note]
    if not failures:
        return None
    note = min(failures, key=lambda n: (n.get("doubtful", False), n["kind"] != "SplitInsideRecord"))
    error = _ERRORS.get(note["kind"], PatternError)(note["error"])
    return (
        Doubtful(error) if note.get("doubtful") and type(error) is not SplitInsideRecord else error
    )
