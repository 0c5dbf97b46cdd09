"""A pattern through Python: python -m benchmarks.interfaces hook|collect COLUMN PATTERN ARGS..."""

import sys

import mrpatterns

# Each passes every record, so that the answer stays the command's own.
HOOKS = {
    "price": lambda price: price > 0,
    "line": lambda line: len(line) > 0,
    "id": lambda id: id >= 0,
    "customer": lambda customer: customer >= 0,
    "bytes": lambda bytes: bytes >= 0,
    "year": lambda year: year > 0,
    "source": lambda source: source >= 0,
}
FILTERS = {
    "price": lambda price, qty: price > 900 and qty < 10,
    "bytes": lambda kind, delay, seen: (
        kind in ("buy", "cart") and (delay or 0) > 100 and seen.hour < 12
    ),
}

if __name__ == "__main__":
    interface, column, name, *sys.argv[1:] = sys.argv[1:]
    pattern = getattr(mrpatterns, mrpatterns.CATALOG[name][0])
    if (interface, name) == ("hook", "filter"):
        del sys.argv[2:]  # the case's --where would override the hook, which states it instead
        type("Hooked", (pattern,), {"where": FILTERS[column]}).run()
    elif interface == "hook":
        type("Hooked", (pattern,), {"where": HOOKS[column]}).run()
    else:
        job = pattern(sys.argv[1:])
        rows = pattern.collect(job.inputs, args=sys.argv[1:])
        # A list that continues in further records counts as one row.
        print(rows["term"].n_unique() if name == "inverted_index" else rows.height)
