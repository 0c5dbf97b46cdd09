import polars as pl
import pytest
from commands import run, table

from mrpatterns import Distinct


@pytest.mark.parametrize(
    ("name", "text", "key", "expected"),
    [
        ("a.txt", "", [], []),
        ("a.txt", "b\n\na\nb\n\n", [], ["", "a", "b"]),
        ("a.csv", "x,y\n", [], ["x,y"]),
        ("a.csv", "x,y\n7,a\n007,a\n7,a\n7.0,a\n", [], ["007,a", "7,a", "7.0,a", "x,y"]),
        ("a.csv", 'x,y\na,1\n"a",1\n"a,b",1\n', [], ['"a",1', '"a,b",1', "x,y"]),
        ("a.csv", "x,y\n1,b\n1,a\n,d\n,c\n", ["x"], [",c", "1,a", "x,y"]),
        ("a.csv", "plain,record\n1,b\n1,a\n", ["plain"], ["1,a", "plain,record"]),
        ("a.csv", "x,y\nA,1\na,1\na,2\n", ["lower(x),y"], ["A,1", "a,2", "x,y"]),
        ("a.jsonl", '{"x":7}\n{"x":"7"}\n{}\n{"x":null}\n', ["x"], ['{"x":"7"}', '{"x":null}']),
    ],
)
def test_one_of_each(write, name, text, key, expected):
    found = run("distinct", write(name, text), *(f"--key={k}" for k in key))
    assert sorted(found.lines) == (table(*expected) if expected == ["x,y"] else expected)


def test_quoting_that_differs_between_batches_and_spills(write):
    plain = [f"{n}, x {n % 7}," for n in range(3000)]
    quoted = [f'"{n}", x {n % 7},""' for n in range(100)]
    path = write("a.csv", "\n".join(["a,b,c", *plain, *plain, *quoted]))
    found = run("distinct", path, "--memory", "64K").lines[1:]
    assert sorted(found) == sorted(quoted + plain[100:])


def test_rows_of_a_frame():
    frame = pl.DataFrame({"x": [1, 1, 1, None, None], "y": [[2], [1], [1], [], []]})
    assert Distinct.collect(frame).sort("x", "y").rows() == [(None, []), (1, [1]), (1, [2])]
    assert Distinct.collect(frame, key="x").sort("x").rows() == [(None, []), (1, [1])]


def test_agrees_with_a_set_on_real_files(data):
    for name in ("logs/apache-combined.log", "text/pride-and-prejudice.txt"):
        expected = sorted(set((data / name).read_text("utf-8-sig").splitlines()))
        assert sorted(run("distinct", data / name, "--memory", "1M").lines) == expected


def test_the_smallest_record_stands_for_its_key(data):
    path = data / "tables/planes.csv"
    backwards = sorted(path.read_text().splitlines()[1:], reverse=True)
    expected = {line.split(",")[3]: line for line in backwards}.values()
    assert sorted(run("distinct", path, "--key", "manufacturer").lines[1:]) == sorted(expected)
