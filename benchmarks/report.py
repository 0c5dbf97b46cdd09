"""The figures as text. As a script, it rewrites the tables and the chart in docs/performance.md:

python -m benchmarks.report FIGURES.jsonl
"""

import json
import math
import re
import statistics
import sys
from pathlib import Path

from benchmarks.cases import CASES, PATTERNS

DOCS = Path(__file__).parents[1] / "docs"
TITLES = {
    "duckdb": "DuckDB",
    "polars": "Polars",
    "daft": "Daft",
    "spark": "PySpark",
    "mrjob": "mrjob",
    "tool": "rg, sort",
    **{name: f"by {name}" for name in ("hook", "collect", "then", "pipe")},
}


def ratio(found, who):
    return found[who]["seconds"] / found["command"]["seconds"] if who in found else None


def line(size, name, found):
    ours = found["command"]
    others = (f"{who} {ratio(found, who):.2f}x" for who in found if who != "command")
    main = f"main {ours['main share']:4.0%}  " if "main share" in ours else ""
    figures = f"{ours['seconds']:6.2f} s {ours['MB']:5.0f} MB  {main}"
    return f"{size:6}{name:28}{figures}" + "  ".join(others)


def table(runs, size, columns):
    """A row for each case: our time in its first run, and each ratio from a run of its own."""
    rows, ratios = [], {who: {} for who in columns}
    for name in CASES:
        own = [run for run in runs if (run["size"], run["case"]) == (size, name)]
        own = [run for run in own if run.keys() & set(columns)]
        for run in own:
            for who in run.keys() & set(columns):
                ratios[who][name] = ratio(run, who)
        if own:
            ours = own[0]["command"]
            cells = [f"{ratios[who][name]:.2f}" if name in ratios[who] else "" for who in columns]
            main = f"{ours['main share']:.0%}" if "main share" in ours else ""
            rows.append([name, f"{ours['seconds']:.2f}", f"{ours['MB']:.0f}", main, *cells])
    for title, names in (("the patterns above", PATTERNS), ("all above", CASES)):
        chosen = ([r for name, r in ratios[who].items() if name in names] for who in columns)
        means = [f"**{statistics.geometric_mean(each):.2f}**" if each else "" for each in chosen]
        if any(means) and rows[-1][4:] != means:
            rows.append([f"**geometric mean, {title}**", "", "", "", *means])
    heading = ["case", "seconds", "MB", "main thread", *(TITLES.get(who, who) for who in columns)]
    rule = ["---", *["--:"] * (len(heading) - 1)]
    return "\n".join("| " + " | ".join(row) + " |" for row in (heading, rule, *rows))


def chart(runs):
    """DuckDB's time over ours at 1 GB, on a log scale, so that wins and losses weigh alike."""
    ratios = {r["case"]: ratio(r, "duckdb") for r in runs if r["size"] == "1GB" and "duckdb" in r}
    middle, height = 450, 20 * len(ratios) + 40
    marks = [
        f'<rect width="680" height="{height}" fill="white"/>',
        f'<text x="{middle - 8}" y="18" text-anchor="end">DuckDB is faster</text>',
        f'<text x="{middle + 8}" y="18">mrpatterns is faster</text>',
    ]
    for row, (name, value) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        y, length = 30 + 20 * row, round(85 * math.log2(value))
        colour = "#2a7f62" if length >= 0 else "#b5533c"
        marks += [
            f'<text x="10" y="{y + 12}">{name}</text>',
            f'<rect x="{middle + min(length, 0)}" y="{y}" width="{max(abs(length), 1)}" '
            f'height="15" fill="{colour}"/>',
            f'<text x="{middle + max(length, 0) + 6}" y="{y + 12}">{value:.2f}x</text>',
        ]
    size = f'width="680" height="{height}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *marks, "</svg>\n"])


def main(path):
    runs = list(map(json.loads, Path(path).read_text().splitlines()))
    (DOCS / "performance.svg").write_text(chart(runs))

    def refreshed(marker):
        size, *columns = marker[1].split(", ")
        return f"<!-- figures: {marker[1]} -->\n{table(runs, size, columns)}\n<!-- end -->"

    page = DOCS / "performance.md"
    page.write_text(
        re.sub(r"(?s)<!-- figures: (.*?) -->.*?<!-- end -->", refreshed, page.read_text())
    )


if __name__ == "__main__":
    main(sys.argv[1])
