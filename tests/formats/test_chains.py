"""Two patterns give the same through a pipe, a file or a folder as in a pipeline."""

import json
import re
import shlex

import pytest
from commands import run

import mrpatterns
from mrpatterns import Pipeline

TABLES = {
    "one column": 'a\nLeeds\n"York, North"\nLeeds\n',
    "all text": "a,b\nLeeds,red\nYork,a\nLeeds,red\nb,blue\n",
    "no rows": "a,b\n",
    "decimal commas": "a;b\nLeeds;2,25\nYork;1.234,5\nYork;0,125\n",
    "numbers as names": '"a","2020"\nLeeds,2021\nYork,2019\n',
    "spaces and marks": 'a,b\n# one, two\n" x",y;z\nplain,|\n',
}
FIRSTS = [
    "filter",
    "filter --select a",
    "filter --where \"a = 'none'\"",
    "filter --select 'a, length(a) / 8 + 1 as w'",
    "distinct",
    "sort --by a",
    "topn -n 2 --by a",
    "sample --fraction 1",
    "count -g a",
    "count",
    "stats --value 'length(a) / 8 + 1 as w' --measures min,max",
    "wordcount --text a",
]
SECONDS = ["count", "distinct", "filter", "sample -n 99", "stats --measures sum"]


def stage(command):
    name, *arguments = shlex.split(command)
    return getattr(mrpatterns, mrpatterns.CATALOG[name][0]).stage(args=arguments)


def answer(pattern, *arguments, **options):
    """Rows in any order, with numbers however they are spelled; None if it is refused."""
    result = run(pattern, *arguments, "--output-format=jsonl", **options)
    if result.status:
        return None
    rows = map(json.loads, result.lines)
    return sorted([(name, _plain(value)) for name, value in row.items()] for row in rows)


def _plain(value):
    return str(float(value)) if isinstance(value, int | float) else str(value)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("first", FIRSTS)
@pytest.mark.slow
def test_a_pair_of_patterns(write, table, first):
    path = write("in.csv", TABLES[table])
    name, *options = shlex.split(first)
    piped = run(name, path, *options).out
    saved = write("between.csv", piped)
    assert run(name, path, *options, "-o", "between").out == ""
    for second in SECONDS:

        class Both(Pipeline):
            stages = (stage(first), stage(second))

        expected, (name, *options) = answer(Both, path), shlex.split(second)
        assert expected is not None or name == "stats"
        if name == "stats" and not re.search(r"\n.*\d", piped) and expected is not None:
            # No cell shows which columns are numbers, which only a pipeline still knows.
            assert "--value" in run(name, *options, stdin=piped).err
            continue
        assert answer(name, *options, stdin=piped) == expected, second
        assert answer(name, saved, *options) == expected, second
        assert answer(name, "between", *options) == expected, second
