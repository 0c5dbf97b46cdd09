"""Seeded inputs of about a given size: python -m benchmarks.inputs NAME BYTES PATH."""

import functools
import gzip
import io
import sys
from pathlib import Path

import numpy as np
import polars as pl

chance = np.random.default_rng(1)


def pick(choices, rows):
    return pl.Series(choices).gather(chance.integers(0, len(choices), rows))


def zipf(choices, rows):
    """The nth choice comes about 1/n as often as the first."""
    return choices.gather((len(choices) ** chance.random(rows)).astype(np.int64) - 1)


@functools.cache
def vocabulary(letters):
    spelled = pick(list(letters), 200_000 * 9).reshape((-1, 9)).arr.join("")
    lengths = np.minimum(2 + np.log2(np.arange(1, 200_001)) // 2.5, 9).astype(np.int64)
    return spelled.str.head(pl.Series(lengths))


def sentences(rows, words=11, letters="etaoinshrdlucmfwypvbgk"):
    tokens = zipf(vocabulary(letters), rows * words)
    tokens = tokens.zip_with(pl.Series(chance.random(len(tokens)) > 0.1), tokens.str.to_titlecase())
    tokens += pick([""] * 17 + [",", ".", "?"], len(tokens))
    return tokens.reshape((rows, words)).arr.join(" ")


def customer_count(size):
    return max(size // 1000, 10)


def sales(start, rows, size):
    return pl.DataFrame(
        {
            "id": np.arange(start, start + rows),
            "day": pl.Series(chance.integers(19_000, 20_000, rows), dtype=pl.Int32).cast(pl.Date),
            "store": pick([f"Store {n}" for n in range(100)], rows),
            "customer": chance.integers(0, customer_count(size), rows),
            "price": chance.integers(1, 100_000, rows) / 100,
            "qty": chance.integers(1, 20, rows),
            "payment": pick(["Cash", "Visa", "Amex"], rows),
        }
    )


def hot(start, rows, size):
    is_hot = pl.Series(chance.random(rows) < 0.5)
    return sales(start, rows, size).with_columns(
        customer=pl.when(is_hot).then(7).otherwise("customer")
    )


def some_quoted(start, rows, size):
    return sales(start, rows, size).with_columns(payment=pick(["Cash", "Visa", "Amex, gold"], rows))


def revised(start, rows, size):
    """`sales` again, from the same draws, with one record in a hundred changed and a few gone."""
    id, qty = pl.col("id"), pl.col("qty")
    return sales(start, rows, size).with_columns(qty + (id % 100 == 0)).filter(id % 10_000 != 1)


def pages(start, rows, size):
    """One in ten is the page before it, with a word added."""
    body, is_copy = sentences(rows, 100), pl.Series(np.arange(rows) % 10 == 1)
    body = (body.shift() + " too").zip_with(is_copy, body)
    return pl.DataFrame({"id": np.arange(start, start + rows), "body": body})


def wide(start, rows, size):
    extra = {f"x{n}": chance.integers(0, 10_000, rows) for n in range(93)}
    return sales(start, rows, size).with_columns(**extra)


def quoted(start, rows, size):
    review = sentences(rows, 40) + ' said "so",\n' + sentences(rows, 40)
    return sales(start, rows, size).with_columns(review=review)


def orders(start, rows, size):
    items = pl.DataFrame(
        {"sku": zipf(vocabulary("abcdef"), 3 * rows), "qty": chance.integers(1, 9, 3 * rows)}
    )
    lists = items.to_struct().reshape((rows, 3)).arr.to_list()
    return sales(start, rows, size).select("id", "day", "customer", items=lists)


def log(start, rows, size):
    path = (
        "/" + zipf(vocabulary("abcdefgh").head(20_000), rows) + pick([".html", "/", ".png"], rows)
    )
    line = pl.format(
        '10.{}.{}.7 - - [17/May/2026:10:05:03 +0000] "GET {}{} HTTP/1.1" {} {} '
        '"https://example.org{}" "Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/{}.0"',
        *(pl.Series(chance.integers(0, 255, rows)) for _ in range(2)),
        path,
        pick(["", "", "", "?page=2", "?q=a+b"], rows),
        pick([200] * 8 + [304, 404], rows),
        pl.Series(chance.integers(100, 99_999, rows)),
        path.shuffle(1),
        pl.Series(chance.integers(100, 140, rows)),
    )
    return pl.select(line=line)


def edges(start, rows, size):
    pages = max(size // 200, 10)
    targets = (pages ** (chance.random(rows) ** 0.5)).astype(np.int64)
    return pl.DataFrame({"source": chance.integers(0, pages, rows), "target": targets})


@functools.cache
def devices(size):
    """Text keys of 16 hexadecimal digits, which a seed of their own makes the same in each file."""
    numbers = np.random.default_rng(2).integers(2**60, 2**63, max(size // 3000, 10))
    return pl.Series("device", [f"{number:x}" for number in numbers])


def events(start, rows, size):
    """Unlike `sales`: skewed text keys, timestamps, missing and negative numbers, and free text."""
    seconds = 1_750_000_000 + chance.integers(0, 30 * 86_400, rows)
    is_known = pl.Series(chance.random(rows) > 0.05)
    return pl.DataFrame(
        {
            "event": "e-" + pl.Series(np.arange(start, start + rows) * 7919 % 10**9).cast(str),
            "seen": pl.from_epoch(pl.Series(seconds)).dt.strftime("%F %T"),
            "device": zipf(devices(size), rows),
            "city": zipf(vocabulary("aeiouéñlmnrst").tail(3000).str.to_titlecase(), rows),
            "kind": zipf(
                pl.Series(["view", "click", "search", "cart", "buy", "rate", "quit"]), rows
            ),
            "delay": pl.Series(chance.normal(40, 60, rows).round(3)).set(~is_known, None),
            "bytes": chance.lognormal(8, 2, rows).astype(np.int64),
            "ok": chance.random(rows) < 0.9,
            "tags": zipf(vocabulary("abcdef").head(300), 3 * rows).reshape((rows, 3)).arr.join(";"),
            "note": sentences(rows, 6),
        }
    )


def events_later(start, rows, size):
    """`events` again, from the same draws, with one record in fifty changed and a few gone."""
    place = pl.int_range(pl.len())
    changed = events(start, rows, size).with_columns(pl.col("bytes") + (place % 50 == 0))
    return changed.filter(place % 1000 != 1)


MAKERS = {
    "events": events,
    "events-later": events_later,
    "sales": sales,
    "sales-files": sales,
    "revised": revised,
    "pages": pages,
    "hot": hot,
    "some-quoted": some_quoted,
    "wide": wide,
    "quoted": quoted,
    "orders": orders,
    "edges": edges,
    "access": log,
    "posts": lambda start, rows, _: pl.DataFrame(
        {"id": np.arange(start, start + rows), "body": sentences(rows, 100)}
    ),
    "text": lambda _, rows, __: sentences(rows).to_frame("line"),
    "cyrillic": lambda _, rows, __: sentences(rows, letters="оеаинтсрвлкмдпуяыьгз").to_frame(
        "line"
    ),
}


def encoded(frame, name, header):
    buffer = io.BytesIO()
    if name.endswith(".jsonl"):
        frame.write_ndjson(buffer)
    elif frame.columns == ["line"]:
        frame.write_csv(buffer, include_header=False, quote_style="never")
    else:
        frame.write_csv(buffer, include_header=header)
    return buffer.getvalue()


def write(name, size, path):
    ids = pl.int_range(customer_count(size), eager=True)
    if name == "customers.csv":
        city = pick([f"City {n}" for n in range(500)], len(ids))
        pl.DataFrame({"customer": ids, "name": "Name " + ids.cast(str), "city": city}).write_csv(
            path
        )
        return
    if name == "prices.csv":
        days = pl.int_range(18_990, 20_000, 3, dtype=pl.Int32, eager=True).cast(pl.Date)
        stores = pl.DataFrame({"store": [f"Store {n}" for n in range(100)]})
        rows = stores.join(days.to_frame("since"), how="cross")
        rows.with_columns(rate=chance.integers(1, 999, rows.height) / 100).write_csv(path)
        return
    if name == "bands.csv":
        low = ids.gather_every(10)
        pl.DataFrame({"low": low, "high": low + 9, "band": "b" + low.cast(str)}).write_csv(path)
        return
    if name == "devices.csv":
        known = devices(size).to_frame()
        maker = pick([f"Maker {n}, Inc." for n in range(40)], known.height)
        known.with_columns(maker=maker, year=chance.integers(2010, 2026, known.height)).write_csv(
            path
        )
        return
    if name == "watched.txt":
        devices(size).tail(-5).gather_every(7).to_frame().write_csv(path, include_header=False)
        return
    if name == "keys.txt":
        ids.gather_every(20).to_frame().write_csv(path, include_header=False)
        return
    make = MAKERS[name.split(".")[0]]
    # A Parquet file has the rows that so many bytes of text would.
    as_text = name.replace("orders.parquet", "orders.jsonl")
    original = {revised: sales, events_later: events}.get(make, make)
    row_size = len(encoded(original(size // 100, 1000, size), as_text, False)) / 1000
    pieces = min(5000, size // 1000) if name == "sales-files" else size // 20_000_000 + 1
    rows = max(int(size / pieces / row_size), 2)
    if name == "sales-files":
        path.mkdir()
        for n in range(pieces):
            make(n * rows, rows, size).write_csv(path / f"{n:04}.csv")
        return
    if name.endswith(".parquet"):
        frames = pl.concat(make(n * rows, rows, size) for n in range(pieces))
        frames.write_parquet(path, compression="snappy")
        return
    with gzip.open(path, "wb", 4) if name.endswith(".gz") else open(path, "wb") as file:
        for n in range(pieces):
            file.write(encoded(make(n * rows, rows, size), name, n == 0))


if __name__ == "__main__":
    target = Path(sys.argv[3])
    write(sys.argv[1], int(sys.argv[2]), draft := target.with_name("partial-" + target.name))
    draft.rename(target)
