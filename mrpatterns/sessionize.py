"""Sessions: a window over each key's records in time order, in which long pauses are counted."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from typing import Any

import polars as pl

from mrpatterns import Flow, Keys, Pattern, Records, UsageError, previous, running_sum
from mrpatterns.settings import Value, duration, setting, value
from mrpatterns.toolkit import Widening, starts_run

TIME = pl.col("time")


class Sessionize(Pattern):
    """Each record with the number of its `session`: a pause longer than --gap starts a new one.

    Sessions are numbered from 1 within each key. A record with no time is in none. A time that is a
    number counts seconds. Past --memory, records spill to disk.
    """

    example = "access.log --gap 10m --summary"

    key: Value = setting(None, "whose sessions (in a log: host)", value, "KEY", commas=True)
    time: Value = setting("time", "when each record happened", value)
    gap: timedelta = setting("30m", "the longest pause within a session", duration)
    summary: bool = setting(False, "a row for each session, in place of the records")

    def names_used(self) -> Iterator[str]:
        yield from super().names_used()
        yield "host"

    def flow(self, records: Records) -> Flow:
        if not self.key and records.layout.format != "log":
            raise UsageError("name whose sessions these are, with --key")
        keys, time = (
            records.groups(self.key or ["host"]),
            records.described(records.typed(self.time)),
        )
        if time.type.kind not in ("date", "number") and records.peek(time).count():
            raise UsageError(f"--time needs dates or numbers, but {time.label} is {time.type.kind}")
        columns: dict[str, Any] = {
            "before": previous("time"),
            "session": running_sum(partial(_starts, self.gap)),
        }
        if self.summary:
            rows = records.read(**keys, time=time).filter(TIME.is_not_null())
            sessions = rows.scan(
                keys, "time", ties_matter=False, finish=partial(_summed_up, keys), **columns
            )
            table = sessions.map(_with_length).sort(*keys.order, "session", optional=True)
            return table.as_table(keys.labels, keys.types)
        widening = Widening(records, ["session"])
        rows = widening.read(**keys, time=time)
        scanned = rows.scan(keys, ["time", "record"], ties_matter=False, **columns)
        numbered = scanned.select("record", session=pl.when(TIME.is_not_null()).then("session"))
        return widening.written(numbered, {"session": "session"}, {})


def _starts(gap: timedelta, rows: pl.DataFrame) -> pl.Series:
    pause = rows["time"] - rows["before"]
    return (pause > (gap if pause.dtype == pl.Duration else gap.total_seconds())).fill_null(True)


def _summed_up(keys: Keys, rows: pl.DataFrame) -> pl.DataFrame:
    """Of records, or of the parts of a session that have been summed up already."""
    if "records" not in rows.columns:
        rows = rows.with_columns(start=TIME, end=TIME, records=pl.lit(1, pl.Int64))
    firsts = rows.select(starts_run(*keys, "session")).to_series().arg_true()
    lasts, so_far = firsts.shift(-1, fill_value=rows.height) - 1, rows["records"].cum_sum()
    records = so_far.gather(lasts) - (so_far - rows["records"]).gather(firsts)
    return rows.select(*keys, "session", "start")[firsts].with_columns(
        rows["end"].gather(lasts), records
    )


def _with_length(sessions: pl.DataFrame) -> pl.DataFrame:
    length = sessions["end"] - sessions["start"]
    is_time = length.dtype == pl.Duration
    return sessions.with_columns(
        seconds=length.dt.total_seconds(fractional=True) if is_time else length
    )


if __name__ == "__main__":
    Sessionize.run()
