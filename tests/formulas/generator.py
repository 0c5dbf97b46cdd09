"""Random typed formulas, each in our words and in DuckDB's, and a table to try them on.

The two texts differ only where docs/functions.md lists a difference from DuckDB.
"""

import random
from datetime import date, datetime, timedelta
from typing import NamedTuple

import polars as pl

ROWS = 24
WORDS = ["summer", "a", "Ab c", "é%ß_", "it's", "if(x)", "a,b,,c", " pad ", "interval", "1 + 1"]
COLUMNS = {
    "int": ["i", "j", "big"],
    "small": ["j"],
    "float": ["x", "y"],
    "text": ["s", "w", "zip"],
    "date": ["d", "e"],
    "stamp": ["ts"],
    "bool": ["ok"],
    "clock": ["t"],
    "ints": ["p"],
    "texts": ["q"],
}
# DuckDB needs 128 bits to be asked for, has no clock text, and is strict about argument types.
IN_DUCKDB = {"i": "i::hugeint", "big": "big::hugeint", "t": "t::time"}


def table(seed):
    chance = random.Random(seed)

    def column(make, dtype):
        values = [make() if row < 3 or chance.random() > 0.15 else None for row in range(ROWS)]
        return pl.Series(values, dtype=dtype)

    def day():
        return date(2023, 12, 25) + timedelta(
            chance.choice([0, 6, 37, 66, 97, chance.randrange(900)])
        )

    def several(make):
        return [make() if chance.random() > 0.1 else None for _ in range(chance.randrange(5))]

    limits = [2**31 - 1, -(2**31), 2**32, 2**53 + 1, 2**63 - 1, -(2**63), 10**18, 7]
    rows = pl.DataFrame(
        {
            "i": column(
                lambda: chance.choice([0, 1, 301, -7, chance.randrange(-999, 10**5)]), pl.Int64
            ),
            "j": column(lambda: chance.randrange(-4, 7), pl.Int64),
            "big": column(lambda: chance.choice(limits), pl.Int64),
            "x": column(lambda: chance.choice([3.01, 0.1, -2.5, 0.5, 1e-3, 24.5]), pl.Float64),
            "y": column(lambda: round(chance.uniform(-1000, 1000), 2) + 0.001, pl.Float64),
            "s": column(lambda: chance.choice(WORDS), pl.String),
            "w": column(lambda: chance.choice(["a", "b", ",", "Ab", "mm", "c"]), pl.String),
            "zip": column(lambda: chance.choice(["02134", "00501", "08888"]), pl.String),
            "d": column(day, pl.Date),
            "e": column(day, pl.Date),
            "ts": column(
                lambda: datetime(2024, 3, 30) + timedelta(seconds=chance.randrange(10**6) / 4),
                pl.Datetime("us"),
            ),
            "ok": column(lambda: chance.random() < 0.5, pl.Boolean),
            "t": column(
                lambda: f"{chance.randrange(7, 13)}:{chance.choice(['05', '30'])}", pl.String
            ),
            "p": column(lambda: several(lambda: chance.randrange(-2, 12)), pl.List(pl.Int64)),
            "q": column(lambda: several(lambda: chance.choice(WORDS)), pl.List(pl.String)),
        }
    )
    return rows.with_columns(pl.col("p").fill_null([10, 9]).alias("p"))


# For each type, its forms: ours, and after a tab DuckDB's if that differs. {type} is an operand.
FORMS = {
    "int": [
        *("{int} + {int}", "{int} - {int}", "{int} * {int}", "-{int}", "abs({int})"),
        *("{int} // {int}", "{int} % {int}", "{small}", "{date} - {date}", "sign({float})"),
        *("length({text})", "strpos({text}, {text})", "octet_length({text})\tstrlen({0})"),
        *("year({date})", "month({stamp})", "dayofweek({date})", "week({date})", "hour({stamp})"),
        *("extract(millisecond from {stamp})", "dayofyear({stamp})", "epoch_ms({stamp})"),
        *("date_diff('day', {stamp}, {stamp})", "date_diff('month', {date}, {date})"),
        *("date_diff('week', {date}, {date})", "date_diff('hour', {date}, {stamp})"),
        *(
            "cast({float} as int)\ttrunc({0})::hugeint",
            "cast({bool} as int)",
            "zip + 1\tzip::hugeint + 1",
        ),
        *(
            "try_cast({text} as bigint)"
            "\ttry(split_part({0}, '.', 1)::hugeint * ({0}::double is not null)::int)",
            "power({small}, 3)\tpower({0}, 3)::hugeint",
        ),
        *("len({ints})", "{ints}[{small}]", "list_sum({ints})", "list_max({ints})", "len({texts})"),
        *("{small} & {small}", "{small} | {small}", "minute({clock})", "list_unique({ints})"),
    ],
    "small": ["{small} + {small}", "{small} - 1", "length({text}) % 5", "quarter({date})"],
    "float": [
        *("{float} + {float}", "{float} - {int}", "{float} * {float}", "{int} / {int}"),
        *("{float} / {int}", "{float} / {float}", "{int} / 100", "{float} % {float}", "-{float}"),
        *("{float} // {float}", "({small} * 0.1)::double", "({small} + 0.25 - 0.1)::double"),
        *(
            "floor({float})",
            "ceil({float})",
            "trunc({float})",
            "abs({float})",
            "sqrt(abs({float}))",
        ),
        *("round({float})\tround_even({0}, 0)", "epoch({stamp})", "epoch({stamp} - {stamp})"),
        *("cast({int} as double)", "try_cast({text} as double)", "list_avg({ints})"),
    ],
    "text": [
        *("{text} || {text}", "{int} || {text}", "concat({text}, {int}, {date})", "upper({text})"),
        *("concat_ws({text}, {text}, {small})", "lower({text})", "trim({text})", "reverse({text})"),
        *("rtrim({text}, {text})", "substr({text}, {small})", "substr({text}, {small}, {small})"),
        *("left({text}, {small})", "right({text}, {small})", "{text}[{small}:{small}]"),
        *("replace({text}, {text}, {text})", "split_part({text}, {text}, {small})", "md5({text})"),
        *("lpad({text}, {small}, 'xy')\tlpad({0}, ({1})::int, 'xy')", "repeat({text}, {small})"),
        *(
            "cast({int} as text)",
            "cast({small} / 8 as text)",
            "cast({stamp} + interval 1 hour as text)",
        ),
        *(
            "cast({small} * 1.50 as text)",
            "dayname({date})",
            "monthname({stamp})",
            "{texts}[{small}]",
        ),
        *("strftime({stamp}, '%Y/%m/%d %H.%f')", "regexp_extract({text}, '(\\w)\\w', 1)"),
        *("regexp_replace({text}, '([a-c])', '<\\1$>', 'g')", "array_to_string({texts}, '-')"),
    ],
    "bool": [
        *("{bool} and {bool}", "{bool} or {bool}", "not {bool}", "{int} < {int}", "{int} = {int}"),
        *("{float} >= {int}", "{float} = {float}", "{text} < {text}", "{text} <> {text}"),
        *("{date} <= {stamp}", "{date} = {date}", "{date} > '2024-03-01'", "{small} * 0.1 = 0.3"),
        *("{int} between {small} and {int}", "{int} in (1, 301, {small})", "{small} not in (1, 2)"),
        *(
            "{text} in ('a', 'summer')",
            "{text} like '%a_%'",
            "{text} ilike {text}",
            "{int} is null",
        ),
        *("{text} is not null", "{float} is distinct from {float}", "{bool} is true"),
        *("{clock} > '9:30'", "{clock} <= {clock}", "starts_with({text}, {text})"),
        *("contains({text}, {text})", "regexp_matches({text}, '^[a-m]\\w')", "{ints} = {ints}"),
        *(
            "list_contains({ints}, {small})",
            "{text} = any({texts})",
            "{stamp} - {stamp} > interval '30 hours'",
        ),
    ],
    "date": [
        *(
            "{date} + {small}\t{0} + ({1})::int",
            "{date} - {small}\t{0} - ({1})::int",
            "last_day({date})",
        ),
        *(
            "cast({stamp} as date)",
            "make_date(2024, {small}, 29)",
            "time_bucket(interval '7 days', {date})",
        ),
        "time_bucket(interval '5 months', {date})",
    ],
    "stamp": [
        *(
            "{date} + interval '12 hours'",
            "{stamp} - interval '1 month 2 days'",
            "{date} + interval ({small}) month",
        ),
        *(
            "{stamp} + interval ({small}) day",
            "date_trunc('week', {stamp})",
            "date_trunc('quarter', {date})",
        ),
        *(
            "time_bucket(interval '7 hours', {stamp})",
            "cast({date} as timestamp)",
            "{stamp} + ({stamp} - {date})",
        ),
        "{stamp} at time zone 'Europe/Paris' at time zone 'Asia/Kolkata'",
        "strptime(strftime({stamp}, '%d.%m.%Y %H'), '%d.%m.%Y %H')",
    ],
    "clock": [],
    "ints": [
        *(
            "[{small}, {small}]",
            "{ints}[{small}:{small}]",
            "list_sort({ints})",
            "list_reverse({ints})",
        ),
        *(
            "{ints} || {ints}",
            "list_transform({ints}, lambda v: v * 2)",
            "list_filter({ints}, lambda v: v > 2)",
        ),
    ],
    "texts": ["string_split({text}, ',')", "[{text}, 'z']", "list_sort({texts})"],
}
CHOICES = [
    "case when {bool} then {T} else {T} end",
    "case when {bool} then {T} end",
    "coalesce({T}, {T})",
    "if({bool}, {T}, {T})",
]
ORDERED = [
    "nullif({T}, {T})",
    "greatest({T}, {T})",
    "least({T}, {T})",
    "case {small} when 1 then {T} when 2 then {T} end",
]
LITERALS = {
    "int": ["0", "100", "1024", "2147483647", "9223372036854775807", "3"],
    "small": ["0", "1", "2", "3", "(-2)"],
    "float": ["1e2", "25e-1", "1e-1"],
    "text": ["'summer'", "'a'", "','", "'when 1 + 1'", "''", "'%m%'"],
    "date": ["date '2024-02-29'"],
    "stamp": ["timestamp '2024-03-31 02:30:00'"],
    "bool": ["true", "false"],
}


class Formula(NamedTuple):
    ours: str
    duckdb: str
    depth: int
    parts: tuple = ()


def formula(chance, type, depth, lists, name=str):
    """`depth` levels along one path, and any number along the others. `name` spells a column."""
    own = [form for form in FORMS[type] if lists or not ("{ints}" in form or "{texts}" in form)]
    generic = CHOICES + ORDERED * (type not in ("clock", "ints", "texts"))
    if not depth:
        if type in LITERALS and chance.random() < 0.25:
            text = chance.choice(LITERALS[type])
            return Formula(text, f"{text}::hugeint" if type == "int" else text, 0)
        column = chance.choice(COLUMNS[type])
        if column == "zip":  # alone it is a number too, which is one of the differences
            return Formula(f"({name('zip')} || '')", "zip", 0)
        return Formula(name(column), IN_DUCKDB.get(column, column), 0)
    form = chance.choice(own if own and chance.random() < 0.8 else generic).replace(
        "{T}", f"{{{type}}}"
    )
    ours, _, theirs = form.partition("\t")
    ours = ours.replace("zip", name("zip"))
    kinds = [piece.partition("}")[0] for piece in ours.split("{")[1:]]
    deepest = chance.randrange(len(kinds) or 1)
    parts = [
        formula(
            chance, kind, depth - 1 if place == deepest else chance.randrange(depth), lists, name
        )
        for place, kind in enumerate(kinds)
    ]
    for place, kind in enumerate(kinds):
        ours = ours.replace(f"{{{kind}}}", f"{{{place}}}", 1)
    texts = [
        f"({template.format(*(f'({getattr(part, side)})' for part in parts))})"
        for template, side in ((ours, "ours"), (theirs or ours, "duckdb"))
    ]
    widest = {"int": "::hugeint", "small": "::bigint"}.get(type, "")
    return Formula(
        texts[0], texts[1] + widest, 1 + max((p.depth for p in parts), default=0), tuple(parts)
    )


def formulas(seed, count, lists, name=str):
    chance = random.Random(seed)
    types = [type for type in FORMS if FORMS[type] and (lists or type not in ("ints", "texts"))]
    while count:
        found = formula(chance, chance.choice(types), chance.choice([4, 4, 5]), lists, name)
        if found.depth >= 4:
            count -= 1
            yield found
