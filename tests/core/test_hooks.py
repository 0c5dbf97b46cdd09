"""The user's own functions: what they are given, what they may use, and how they fail."""

import datetime
import functools
import json
import os
import threading
import time
from collections import Counter

import pytest
from commands import SPLIT_SIZE, python, run

from mrpatterns import Count, Filter, HookError, Stats, TopN

TABLE = "day,name,Unit Price,qty\n2026-03-02,mug,4.25,6\n2026-03-03,tea,,0\n"
RUNNERS = pytest.mark.parametrize("runner", ["inline", "local"])


def test_parameters_are_typed_columns(write):
    seen = []
    Filter.collect(
        write("a.csv", TABLE),
        where=lambda qty, unit_price, day: seen.append((day, unit_price, qty)),
    )
    assert seen == [(datetime.date(2026, 3, 2), 4.25, 6), (datetime.date(2026, 3, 3), None, 0)]
    assert type(seen[0][2]) is int


def test_record_is_the_row_as_a_dict(write):
    seen = []
    Filter.collect(write("a.csv", TABLE), where=lambda qty, record: seen.append((qty, record)))
    assert seen[1] == (
        0,
        {"day": datetime.date(2026, 3, 3), "name": "tea", "Unit Price": None, "qty": 0},
    )
    documents = [{"a": {"b": [1, 2.5]}, "c": "7"}, {"late": None}]
    path = write("a.jsonl", "\n".join(map(json.dumps, documents)))
    Filter.collect(path, where=lambda record: seen.append(record))
    assert seen[2:] == documents


def passed_on(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments)

    return wrapper


@pytest.mark.parametrize(
    "hook",
    [
        lambda qty: -qty,
        lambda self, qty, sign=-1: sign * qty,
        staticmethod(lambda qty: -qty),
        classmethod(lambda cls, qty: -qty),
        passed_on(lambda self, qty: -qty),
        passed_on(lambda qty: -qty),
        staticmethod(functools.partial(lambda sign, qty: sign * qty, -1)),
        functools.cache(lambda self, qty: -qty),
        functools.cache(lambda qty: -qty),
    ],
)
def test_kinds_of_callable(write, hook):
    job = type("Fewest", (TopN,), {"by": hook, "n": 1})
    assert job.collect(write("a.csv", TABLE))["qty"].to_list() == [0]


def test_values_that_no_column_can_hold(write):
    result = run(type("Mine", (TopN,), {"by": lambda qty: qty or "none"}), stdin=TABLE)
    assert result.status == 2 and "returns int and str, which no one column can hold" in result.err


FAILING = """
from mrpatterns import TopN

class Mine(TopN):
    def by(self, qty):
        print("looking at", qty)
        return 1 / qty

Mine.run()
"""


@RUNNERS
def test_an_error_shows_the_users_traceback_and_the_record(write, runner):
    result = python(write("job.py", FAILING), write("a.csv", TABLE), "-r", runner)
    assert (result.status, result.raw) == (1, b"")
    assert 'job.py", line 7, in by\n    return 1 / qty' in result.err
    assert "ZeroDivisionError" in result.err and "2026-03-03,tea,,0" in result.err
    assert result.err.count("File ") == result.err.count("Traceback") == 1


def test_an_error_is_raised_from_collect(write):
    with pytest.raises(HookError, match=r"(?s)ZeroDivisionError.*a.csv.*3.*2026-03-03,tea"):
        TopN.collect(write("a.csv", TABLE), by=lambda qty: 1 / qty)


def test_stop_iteration_loses_no_records(write):
    with pytest.raises(HookError, match=r"(?s)StopIteration.*2026-03-03,tea"):
        Filter.collect(write("a.csv", TABLE), where=lambda qty: next(iter(range(qty))))


@RUNNERS
def test_print_stays_out_of_the_result(write, runner):
    result = python(
        write("job.py", FAILING.replace("1 / qty", "qty")), write("a.csv", TABLE), "-r", runner
    )
    assert result.out == TABLE
    assert result.err.count("looking at 6") == 1


SIDE_FILES = """
import functools, json
from mrpatterns import Count, Filter, Pipeline, TopN
from units import boxes

@functools.cache
def cached_boxes(qty):
    return boxes(qty)

class Mine(Filter):
    FILES = ["rates.json"]

    @functools.cached_property
    def rates(self):
        with open("rates.json") as file:
            return json.load(file)

    def select(self, name, qty):
        return cached_boxes(qty) * self.rates[name]

class WithArgument(Mine):
    def configure_args(self):
        super().configure_args()
        self.add_file_arg("--banned")

    def where(self, name):
        with open(self.options.banned) as file:
            return name not in file.read().split()

class Chained(Pipeline):
    stages = [Mine, TopN.stage(n=1, by="name_qty")]
"""


@RUNNERS
@pytest.mark.parametrize(
    ("job", "arguments"), [("WithArgument", ["--banned", "banned.txt"]), ("Chained", [])]
)
def test_sibling_modules_and_side_files(write, runner, job, arguments):
    write("code/units.py", "def boxes(qty):\n    return qty // 2\n")
    write("code/rates.json", '{"mug": 10, "tea": 1}'), write("banned.txt", "tea\n")
    script = write("code/job.py", f"{SIDE_FILES}\n{job}.run()")
    assert python(script, write("a.csv", TABLE), *arguments, "-r", runner).lines == [
        "name_qty",
        "30",
    ]


def test_what_a_cached_property_holds_is_not_sent_to_tasks(write):
    class Mine(Count):
        @functools.cached_property
        def lock(self):
            return threading.Lock()

        def group_by(self, qty):
            with self.lock:
                return qty > 0

    found = Mine.collect(write("a.csv", TABLE), runner="local")
    assert sorted(found.rows()) == [(False, 1), (True, 1)]


class Slow(Stats):
    """Slow enough at first to be moved into worker processes."""

    measures = "sum"
    fail_at = None

    def group_by(self, n):
        return os.getpid()

    def value(self, n):
        time.sleep(0.3 * (n == 300))
        self.increment_counter("mine", "rows")
        if n == 19_999:
            print("the last")
        return n + 0 // (n != self.fail_at)


NUMBERS = "n\n" + "".join(f"{n}\n" for n in range(20_000))


def test_long_work_moves_into_processes(write, capfd):
    result = run(Slow, write("n.csv", NUMBERS), "--num-cores=2", SPLIT_SIZE(5000))
    sums = Counter({line.split(",")[0]: int(line.split(",")[2]) for line in result.lines[1:]})
    assert len(sums) == 3 and sums.total() == sum(range(20_000))
    assert "mine, rows: 20000" in result.err
    assert capfd.readouterr() == ("", "the last\n")


def test_an_error_in_a_worker_process(write):
    job = type("Failing", (Slow,), {"fail_at": 15_000})
    result = run(job, write("n.csv", NUMBERS), "--num-cores=2", SPLIT_SIZE(5000))
    assert result.status == 1 and "in value\n" in result.err
    assert "15002" in result.err and result.err.endswith("\n  15000")
