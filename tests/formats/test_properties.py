"""What we write we read back, and how a file is cut changes nothing."""

import csv
import io
import json

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from mrpatterns.formats.csv.delimited import Delimited
from mrpatterns.formats.detection.inputs import Input, read_block
from mrpatterns.formats.files.blocks import SplitInsideRecord
from mrpatterns.formats.files.finding import FileAccess
from mrpatterns.formats.jsonl import JsonLines
from mrpatterns.formats.jsontext import PLAIN_OBJECT
from mrpatterns.formats.names import RECORD, ROW
from mrpatterns.formats.options import InputOptions
from mrpatterns.formats.output.writing import Output
from mrpatterns.formats.parquet import Parquet
from mrpatterns.runners.cluster.job import lines_of_split

quick = settings(derandomize=True, database=None, deadline=None, max_examples=50)
PIECES = [*'ab7,;|\t"\\ \n\r#é😀\0\ufeff{[', "\r\n", "x^"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join)
tables = st.integers(1, 3).flatmap(
    lambda width: st.lists(st.tuples(*[st.none() | texts] * width), min_size=1, max_size=6)
)
sizes = st.integers(1, 60)


def opened(data, scratch=None, **options):
    return Input(["-"], InputOptions(**options), FileAccess(io.BytesIO(data), lambda: scratch))


def refuse(rows, cause, skippable=True):
    pytest.fail(cause)


def cells_of(input, blocks, columns):
    frames = (read_block(block, input.layout, columns, True, refuse) for block in blocks)
    return [row for frame in frames for row in frame.drop(ROW, RECORD).rows()]


def in_splits(input, data, size):
    """The blocks that a cluster's tasks would make of the file."""
    for start in range(0, len(data), size):
        lines = lines_of_split(iter([data[start:]]), start, size)
        yield from input.sources[0].split_blocks(lines, start, size)


def assert_any_cut_gives(expected, columns, data, size, **options):
    input = opened(data, **options)
    assert cells_of(input, input.blocks(size), columns) == expected
    if not input.sources[0].splittable:
        return
    try:
        blocks = list(in_splits(input, data, size))
    except SplitInsideRecord:
        breaks = any("\n" in (cell or "") for row in expected for cell in row)
        assert breaks or size < len(b"".join(data.splitlines(keepends=True)[:1]))
    else:
        assert cells_of(input, blocks, columns) == expected


@pytest.mark.parametrize("layout", [Delimited(), Delimited(delimiter="\t"), JsonLines()], ids=repr)
@quick
@given(rows=tables)
@example(rows=[(" ", None), (None, None)])
def test_what_we_write_we_read_back(layout, rows):
    names = list("abc"[: len(rows[0])])
    frame = pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")
    input = opened(b"".join(Output(layout).chunks([frame])), format=layout.format, header=True)
    assert cells_of(input, input.blocks(1000), names) == rows


@settings(quick, max_examples=20)
@given(rows=tables)
def test_parquet_that_we_write_we_read_back(tmp_path_factory, rows):
    names = list("abc"[: len(rows[0])])
    frame = pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")
    data = b"".join(Output(Parquet()).chunks([frame]))
    assert [tuple(row.values()) for row in parquet.read_table(io.BytesIO(data)).to_pylist()] == rows
    input = opened(data, tmp_path_factory.mktemp("copy"))
    assert cells_of(input, input.blocks(10), names) == rows


@quick
@given(tables, sizes, st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_a_table_cut_anywhere_reads_as_pythons_csv_does(rows, size, delimiter, end, last_end):
    def written(row):  # the writer quotes only the line ends of its own terminator
        line = io.StringIO()
        csv.writer(line, delimiter=delimiter).writerow(row)
        return line.getvalue()[:-2]

    names = list("abc"[: len(rows[0])])
    lines = [line for line in map(written, [names, *rows]) if line.strip(delimiter + " \t")]
    text = end.join(lines) + end * last_end
    _, *read = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    expected = [tuple(cell or None for cell in row) for row in read]
    assert_any_cut_gives(
        expected, names, text.encode(), size, delimiter=delimiter, header=True, quotes=True
    )


@quick
@given(st.lists(st.sampled_from(["x", '5"', 'x""y', '"\n"', '""', '"a,"""']), min_size=2), sizes)
def test_stray_quotes_cut_anywhere_read_as_pythons_csv_does(cells, size):
    text = "a,b\n" + "".join(f"{a},{b}\n" for a, b in zip(cells[::2], cells[1::2], strict=False))
    _, *read = csv.reader(io.StringIO(text))
    expected = [tuple(cell or None for cell in row) for row in read]
    assert_any_cut_gives(expected, ["a", "b"], text.encode(), size, delimiter=",", header=True)


@quick
@given(
    st.lists(st.tuples(texts, texts), min_size=1, max_size=6), sizes, st.booleans(), st.booleans()
)
def test_json_cut_anywhere_reads_as_pythons_json_does(rows, size, ascii, array):
    objects = [{"a": a, "b": {a: [], "c": c}} for a, c in rows]
    lines = "\n".join(json.dumps(each, ensure_ascii=ascii) for each in objects)
    text = json.dumps(objects, ensure_ascii=ascii, indent=1) if array else lines
    assert_any_cut_gives(rows, ["a", "b.c"], text.encode(), size, format="jsonl")


@settings(quick, max_examples=200)
@given(st.lists(st.from_regex(PLAIN_OBJECT.replace("$", r"\Z")), min_size=1, max_size=2))
def test_json_that_passes_unparsed_can_be_parsed_later(documents):
    assert all(isinstance(json.loads(document), dict) for document in documents)
    assert JsonLines().cells(pl.Series(documents), ["a"]).height == len(documents)


@pytest.mark.parametrize(
    "bad", ['{"a":1,}', '{"a":01}', '{"a":[1 2]}', '{"a":"\\x"}', '{"a":1}{"a":2}']
)
def test_json_is_checked_though_no_field_is_wanted(bad):
    good = ['{"a":[{"b":1.5}],"c":"é\\n"}', '{"a":[[[1e3]]]}'] * 30_000
    data, rejected = "\n".join([*good, bad, "{}", ""]).encode(), []
    found = JsonLines().read(data, len(good) + 2, [], True, lambda rows, _: rejected.extend(rows))
    assert (rejected, found[RECORD].to_list()) == ([len(good)], [*good, "{}"])
