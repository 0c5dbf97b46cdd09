"""Reducers get each key whole, or each range in order, however little memory there is."""

import io
import random
from collections import Counter
from datetime import datetime

import polars as pl
import pytest

from mrpatterns.core.flow.frames import size_of
from mrpatterns.core.flow.keys import Order
from mrpatterns.core.flow.steps import Map, Shuffle
from mrpatterns.runners.cluster.job import lines_of_split
from mrpatterns.runners.shuffle.buckets import by_hash
from mrpatterns.runners.shuffle.gathering import gathered, reducer_inputs
from mrpatterns.runners.shuffle.pile import Pile, Workspace

SHAPES = {
    "spread": lambda chance: chance.randrange(500),
    "one hot key": lambda chance: chance.randrange(500) if chance.random() < 0.4 else 7,
    "all but a few equal": lambda chance: chance.randrange(9) if chance.random() < 0.002 else 9,
    "missing": lambda chance: chance.choice([None, None, 1, 2]),
    "past a float": lambda chance: 2**62 + chance.randrange(40),
}


def inputs(shape, shuffle, memory):
    chance = random.Random(shape)
    rows = [(SHAPES[shape](chance), chance.choice("ab")) for _ in range(3000)]
    frames = pl.DataFrame(rows, {"key": pl.Int64, "text": pl.String}, orient="row").iter_slices(50)
    workspace = Workspace(memory, 2)
    found = [list(each) for each in reducer_inputs(gathered(frames, shuffle, workspace), shuffle)]
    assert max(frame.estimated_size() for each in found for frame in each) <= workspace.frame_limit
    return rows, found


@pytest.mark.parametrize("memory", [20_000, 10**9])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_key_reaches_one_reducer(shape, memory):
    rows, found = inputs(shape, Shuffle(("key",), Map(iter)), memory)
    assert Counter(row for each in found for frame in each for row in frame.rows()) == Counter(rows)
    keys = [set(pl.concat(each)["key"]) for each in found]
    assert sum(map(len, keys)) == len({key for key, _ in rows})
    assert all(len(own) == 1 for own, each in zip(keys, found, strict=True) if len(each) > 1)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_ranges_come_in_order(shape, descending):
    order = (Order("key", descending), Order("text"))
    rows, found = inputs(shape, Shuffle((), Map(iter), order=order, total=True), 20_000)
    sign = -1 if descending else 1
    rows.sort(key=lambda row: (row[0] is None, sign * (row[0] or 0), row[1]))
    assert [row for each in found for frame in each for row in frame.rows()] == rows


@pytest.mark.parametrize("data", [b"a\nbb\n\n\ncccccccc\nd", b"\n", b"one line\n"])
def test_splits_share_out_the_lines(data):
    for size in range(1, len(data) + 1):
        pieces = [
            lines_of_split(iter(io.BytesIO(data[start:])), start, size).read()
            for start in range(0, len(data), size)
        ]
        assert b"".join(pieces) == data
        assert all(piece.endswith(b"\n") for piece in list(filter(None, pieces))[:-1])


@pytest.mark.parametrize(
    ("values", "one", "other"),
    [
        (["a", "b", "c", "d"], pl.String, pl.Categorical),
        ([datetime(2026, 1, n) for n in range(1, 9)], pl.Datetime("ns"), pl.Datetime("us")),
        ([[1], [2, 3], [4], []], pl.List(pl.Int64), pl.List(pl.Float64)),
    ],
)
def test_equal_keys_meet_whatever_their_dtype(values, one, other):
    first, second = (pl.DataFrame({"key": values}).cast(dtype) for dtype in (one, other))
    assert by_hash(first, ["key"], 1000).to_list() == by_hash(second, ["key"], 1000).to_list()


def test_empty_frames_do_not_pile_up():
    pile = Pile(Workspace(10**9, 1))
    for _ in range(7):
        pile.add(pl.DataFrame({"nothing": [None], "number": [1]}).clear())
    assert max(pile.blank.n_chunks("all")) == 1


def test_nested_text_counts_towards_memory():
    rows = pl.DataFrame({"record": [{"a": "", "b": ["", ""]}] * 1000})
    assert size_of(rows) >= 3 * 16 * 1000
