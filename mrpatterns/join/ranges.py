"""The reducer of a range join. It takes time in step with its rows and the pairs that it finds."""

from collections.abc import Callable, Iterator, Sequence

import polars as pl

from mrpatterns import Rows
from mrpatterns.toolkit import FRAME_BYTES, concat, sizes_of, sliced

Found = Iterator[tuple[pl.DataFrame, int]]  # pairs, and how many left rows they are the first of


def within_ranges(keys: Sequence[str], rows: Rows) -> Found:
    """Rows come in the order of `at`. A range stays open until a point lies beyond its `high`."""
    still_open: list[Callable[[], pl.DataFrame]] = []
    for frame in rows.by_key(keys):
        frame = frame.with_columns(group=pl.struct(keys).rle_id() if rows.fits and keys else 0)
        ranges = frame.filter("is_right").select("group", "at", "high", "right")
        points = frame.remove(pl.col("is_right")).select(*keys, "group", "at", "left")
        placed = points.drop_nulls("at")
        still_open += [rows.aside(ranges)] if ranges.height else []
        is_matched = pl.repeat(False, placed.height, eager=True)
        earlier, still_open = (still_open, []) if placed.height else ([], still_open)
        for load in earlier:
            ranges = load()
            for pairs in _pairs(placed, ranges):
                before = is_matched.sum()
                is_matched.scatter(pairs["point"].unique().sort(), True)
                yield pairs, int(is_matched.sum()) - int(before)
            if not rows.fits:
                reaching = ranges.filter(ranges["high"] >= placed["at"][-1:])
                if reaching.height:
                    still_open.append(
                        load if reaching.height == ranges.height else rows.aside(reaching)
                    )
        lonely = concat([placed.filter(~is_matched), points.filter(pl.col("at").is_null())])
        yield lonely.with_columns(right=pl.lit(None, frame["right"].dtype)), 0


def _pairs(points: pl.DataFrame, ranges: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """The points in a range are side by side, so two searches find them all."""
    values = concat(each.to_frame("v") for each in (points["at"], ranges["at"], ranges["high"]))[
        "v"
    ]
    own, low, high = (
        values.slice(start, length)
        for start, length in (
            (0, points.height),
            (points.height, ranges.height),
            (-ranges.height, None),
        )
    )
    marks = own.unique().sort()

    def code(rows: pl.DataFrame, places: pl.Series) -> pl.Series:
        """Numbers in the order of the group and then of the value."""
        return rows["group"].cast(pl.Int64) * (len(marks) + 1) + places

    codes = code(points, marks.search_sorted(own, "left"))
    first = codes.search_sorted(code(ranges, marks.search_sorted(low, "left")), "left")
    stop = codes.search_sorted(code(ranges, marks.search_sorted(high, "right")), "left")
    spans = (
        pl.DataFrame({"first": first, "stop": stop}).with_row_index("range").filter(first < stop)
    )
    widths = sizes_of(points["left"]), sizes_of(ranges["right"])
    for some in sliced(spans, spans["stop"] - spans["first"], FRAME_BYTES // 16):
        pairs = some.select("range", point=pl.int_ranges("first", "stop", dtype=pl.UInt32))
        pairs = pairs.explode("point").drop_nulls()
        costs = widths[0].gather(pairs["point"]) + widths[1].gather(pairs["range"])
        for few in sliced(pairs, costs):
            right = ranges["right"].gather(few["range"])
            yield points[few["point"]].with_columns(right, few["point"])
