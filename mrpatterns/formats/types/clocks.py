"""Times with no date, such as `9:05 pm` or a runner's `31:20.5`. They are text, out of order."""

import polars as pl

_CLOCK = r"(?i)^\s*([0-9]+)((?::[0-5][0-9]){1,2}(?:\.[0-9]+)?)\s*(?:([ap])\.?m\.?)?\s*$"


def digits(cells: pl.Series) -> int:
    """How long the part before the colon gets, if at least half the cells are times; else 0."""
    leads = cells.str.extract(_CLOCK).drop_nulls().str.len_bytes()
    return max(2, *leads.unique()) if 0 < cells.count() <= 2 * len(leads) else 0


def is_mixed(cells: pl.Series) -> bool:
    """Whether they have the likes of `4:13` beside `1:02:03`, where the 4 may be minutes."""
    parts = cells.str.extract_groups(_CLOCK).struct.unnest().drop_nulls("1")
    colons = parts["2"].str.count_matches(":")
    is_padded = (parts["1"].str.len_bytes() > 1).all()
    return colons.n_unique() > 1 and not is_padded and not parts["3"].count()


def sortable(cells: pl.Series, digits: int) -> pl.Series:
    """Spelled so that their order as text is their order in time.

    >>> sortable(pl.Series(["9:05", "12:30 am", "1:15:20 PM", "noon"]), 2).to_list()
    ['09:05', '00:30', '13:15:20', 'noon']
    """
    if cells.str.contains(f"^[0-9]{{{digits}}}:[0-9:.]*$").all():
        return cells
    return cells.to_frame("cell").select(in_order(pl.col("cell"), digits)).to_series()


def in_order(text: pl.Expr, digits: int | None = None) -> pl.Expr:
    """`sortable`, as an expression. With no `digits`, equal times also get equal text."""
    lead, rest, half = (text.str.extract(_CLOCK, group) for group in (1, 2, 3))
    lead = lead.cast(pl.Int64, strict=False)
    hours = pl.coalesce(lead % 12 + 12 * (half.str.to_lowercase() == "p"), lead)
    if digits is None:
        rest = rest.str.replace(r"(\.[0-9]*[1-9])0+$|\.0+$", "${1}").str.replace(
            "^(:..):00$", "${1}"
        )
    padded = hours.cast(pl.String).str.zfill(digits or 9)
    if digits:  # one that is longer than the sample's still has to come after them
        extra = padded.str.len_bytes().cast(pl.Int64) - digits
        padded = pl.when(extra > 0).then(pl.format(":{}{}", extra, padded)).otherwise(padded)
    return pl.coalesce(padded + rest, text)


def as_time(text: pl.Expr) -> pl.Expr:
    """The time of day; missing where the text is none."""
    spelled = in_order(text, 2)
    return pl.coalesce(spelled.str.to_time(format, strict=False) for format in ("%T%.f", "%R"))


def mixed_message(column: str) -> str:
    return (
        f"some times in {column} have two parts and some three, so 4:13 could be hours or "
        f"minutes; write them all alike, or rank them as text with --type '{column}=text'"
    )


def seconds_in(lengths: pl.Series) -> pl.Series:
    """From lengths of time as Polars spells them.

    >>> seconds_in(pl.Series(["PT9M", "-P1DT0.5S"])).to_list()
    [540.0, -86400.5]
    """
    text, units = lengths.cast(pl.String), {"D": 86400, "H": 3600, "M": 60, "S": 1}
    parts = [
        text.str.extract(f"([0-9.]+){u}").cast(pl.Float64).fill_null(0) * n
        for u, n in units.items()
    ]
    return sum(parts[1:], parts[0]) * (1 - 2 * text.str.starts_with("-").cast(pl.Int8))
