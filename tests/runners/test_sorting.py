"""One frame's order, against Python's own sort."""

import math
from decimal import Decimal
from unittest import mock

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrpatterns.core.flow.keys import Order
from mrpatterns.runners.shuffle import sorting
from mrpatterns.runners.shuffle.sorting import in_order

PIECES = ["", "\0", "a", "b", "é", "\U0001f600", "a" * 7, "a" * 8, "https://example.org/"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
KINDS = [
    (pl.String, TEXTS),
    (pl.Binary, TEXTS.map(str.encode)),
    (pl.Float64, st.floats() | st.sampled_from([0.0, -0.0, 1.0, math.nextafter(1, 2), -math.nan])),
    (pl.Int64, st.integers(-(2**63), 2**63 - 1) | st.integers(-2, 2)),
    (pl.Int128, st.integers(-(2**70), 2**70)),
    (pl.UInt32, st.integers(0, 2**32 - 1)),
    (pl.Date, st.dates()),
    (pl.Datetime("us"), st.datetimes()),
    (pl.Boolean, st.booleans()),
    (pl.Null, st.none()),
]


@st.composite
def frames(draw):
    height, columns = draw(st.integers(2, 40)), []
    for dtype, values in draw(st.lists(st.sampled_from(KINDS), min_size=1, max_size=4)):
        few = draw(st.lists(values | st.none(), min_size=1, max_size=12))
        cells = draw(st.lists(st.sampled_from(few), min_size=height, max_size=height))
        columns.append(pl.Series(f"key{len(columns)}", cells, dtype))
    return pl.DataFrame(columns)


def comparable(value):
    return (True, 0) if value != value else (False, value)  # NaN is the largest float


@pytest.mark.parametrize("few_rows", [2, 1000])
@settings(max_examples=300, deadline=None, derandomize=True)
@given(frame=frames(), directions=st.lists(st.booleans(), min_size=4, max_size=4))
def test_any_keys_in_any_directions(few_rows, frame, directions):
    order = [*map(Order, frame.columns, directions), Order("index")]
    expected = list(range(frame.height))
    for name, descending in reversed(order[:-1]):
        values = frame[name].to_list()
        present = [row for row in expected if values[row] is not None]
        present.sort(key=lambda row, values=values: comparable(values[row]), reverse=descending)
        expected = present + [row for row in expected if values[row] is None]
    with mock.patch.object(sorting, "FEW_ROWS", few_rows):
        assert in_order(frame.with_row_index(), order)["index"].to_list() == expected
        untied = in_order(frame.with_row_index(), order[:-1]).drop("index")
        assert untied.equals(frame[expected])


@pytest.mark.parametrize("ascending", [[1.0, 2.0, float("nan")], [Decimal(1), Decimal("2.5")]])
def test_a_later_key_descends_as_a_first_one_would(ascending):
    rows = pl.DataFrame({"first": "same", "second": ascending}).with_row_index()
    found = in_order(rows, [Order("first"), Order("second", descending=True)])
    assert found["index"].to_list() == list(reversed(range(len(ascending))))
