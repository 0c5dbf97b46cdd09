"""Every function in the table, against DuckDB or, where it has none, a known value."""

import math
import re
from datetime import date, datetime, time

import duckdb
import polars as pl
import pytest

from mrpatterns import Filter
from mrpatterns.core.formulas.functions import FUNCTIONS

ROW = pl.DataFrame(
    [
        {
            **{
                "n": 6,
                "m": -4,
                "x": 0.5,
                "s": " Héllo, World ",
                "t": datetime(2024, 2, 29, 13, 5, 9, 250000),
            },
            **{"p": [3, None, 1, 3], "v": [1.0, 2.0], "j": '{"a": {"b": ["x", 2]}}'},
        }
    ]
)
AS_IN_DUCKDB = """
    if(n > 1, 1, 2); coalesce(null, n); ifnull(null, n); nullif(n, 6); greatest(n, m); least(n, m)
    try(n // 0); typeof(s); mod(m, 3); pow(x, 2); abs(m); sign(m); trunc(x); floor(x); ceiling(x)
    sqrt(n); cbrt(n); exp(x); ln(n); log10(1000 + 0 * n); log2(n + 2); log(n); log(2, n); degrees(x)
    radians(n); pi() * n; sin(x); cos(x); tan(x); cot(x); asin(x); acos(x); atan(x); atan2(n, m)
    isnan(x); isinf(n / 0); xor(n, 3); bit_count(m); ~n; n ^ 2; round(x * 2.71, 1)
    (x * 2.555)::decimal(9, 2)::double; concat(s, null, n); concat_ws('-', s, null, n); lcase(s)
    ucase(s); strlen(s); bit_length(s); reverse(s); trim(s); ltrim(s); rtrim(s, ' d')
    trim(leading ' H' from s); left(s, m); right(s, 3); prefix(s, ' H'); suffix(s, 'd')
    chr(233 + 0 * n::int); unicode(trim(s)); md5(s); sha256(s); nfc_normalize(s)
    substring(s from 3 for 2); instr(s, 'l'); position('W' in s); replace(s, 'l', 'L')
    split_part(s, ',', -1); repeat(s, 2); lpad(s, 20, 'ab'); rpad(s, 3, 'x')
    format('{} {:.2f}', n, x); printf('%03d %s', n, s); s like '%l!%' escape '!'; s ~ 'W.r'
    regexp_matches(s, 'world', 'i'); regexp_full_match(s, 'H.*'); regexp_extract(s, '(W)(o)', 2)
    regexp_replace(s, 'l+', '$\\0'); regexp_extract_all(s, 'l+'); s[3]; date_part('dow', t)
    datepart('doy', t); year(t); quarter(t); month(t); weekofyear(t); dayofmonth(t); weekday(t)
    isodow(t); dayofyear(t); isoyear(t); decade(t); century(t); millennium(t); hour(t); minute(t)
    second(t); millisecond(t); microsecond(t); dayname(t); monthname(t); last_day(t); epoch(t)
    epoch_ms(n); datetrunc('hour', t); time_bucket(interval '15 minutes', t)
    datediff('year', t, date '2030-01-01'); make_date(2024, n, 1)
    timezone('Asia/Tokyo', t)::timestamp; strftime(t, '%a %-d %b %y %I%p %g'); try_strptime(s, '%Y')
    strptime('05/2024', '%m/%Y'); date(t); t::time; to_timestamp(x)::timestamp
    t + interval '1 year' * n; t - interval '1.5 days'; hour(t - date '2024-02-01')
    t::date + time '10:00'; list_value(n, m); len(p); char_length(s); array_length(p)
    list_extract(p, -1); list_slice(p, 2, 3); list_has(p, 1); contains(p, 2); 2 = any(p)
    list_reverse(p); list_sort(p); list_sort(list_distinct(p)); list_unique(p); list_min(p)
    list_max(p); list_sum(p); list_avg(p); list_dot_product(v, v); p::text[]
    array_to_string(p, '+'); str_split(s, ','); range(n); generate_series(n, m, -5)
    j ->> '$.a.b[0]'; list_apply(p, lambda e: e / 2); list_filter(p, lambda e: e > 1)
    json_extract(j, '$.a.b[1]')::int; json_extract_string(j, 'z'); (j -> 'a' -> 'b') ->> 0
"""
OURS_ALONE = {
    "div(7.5, 2) + div(m, 3)": 2,
    "log1p(x)": math.log1p(0.5),
    "erf(x)": math.erf(0.5),
    "erfc(x)": math.erfc(0.5),
    "sind(30) + cosd(60) + tand(45) + cotd(45)": 3.0,
    "asind(x) + acosd(x) + atand(1) + atan2d(1, 1)": 180.0,
    "bit_and(n, 3) + bitor(n, 1) + bitnot(n)": 2,
    "initcap('ab cD')": "Ab Cd",
    "normalize(s, NFD)": " He\u0301llo, World ",
    "to_char(t, 'YYYY-MM-DD HH24:MI')": "2024-02-29 13:05",
    "to_date('05/01/2024', 'DD/MM/YYYY')": date(2024, 1, 5),
    "time('10:30:00')": time(10, 30),
    "datetime('2024-01-05 10:00:00')": datetime(2024, 1, 5, 10),
    "now() >= current_date and current_time = now()::time": True,
    "array_get(p, 1) + array_lower(p) + array_upper(p) + cardinality(p)": 11,
    "array_to_string(p, '', '?')": "3?13",
    "(n > 1) xor (m > 1)": True,
    "n <=> null": False,
}
# What release 0.1.0 had, through Polars' own SQL.
RELEASED = """
    abs acos acosd array_apply array_contains array_dot_product array_filter array_get
    array_inner_product array_length array_lower array_mean array_reverse array_sum
    array_to_string array_transform array_unique array_upper asin asind atan atan2 atan2d atand
    bit_and bit_count bit_length bit_not bit_or bit_xor bitand bitnot bitor bitxor cardinality
    cbrt ceil ceiling char_length character_length chr coalesce concat concat_ws cos cosd cot cotd
    current_date current_time current_timestamp date date_diff date_part date_trunc datediff
    datetime day dayofmonth dayofweek dayofyear degrees div ends_with erf erfc exp floor format
    generate_series greatest hour if ifnull initcap json_extract_path json_extract_path_text least
    left length list_apply list_filter list_transform ln localtime localtimestamp log log10 log1p
    log2 lower lpad ltrim make_date minute mod month normalize now nullif octet_length pi pow
    power printf quarter radians range regexp_extract regexp_like regexp_matches regexp_replace
    regexp_substr repeat replace reverse right round rpad rtrim second sign sin sind split_part
    sqrt starts_with strftime string_to_array strpos strptime substr substring tan tand time
    timestamp to_char to_date to_timestamp trim trunc truncate try_strptime typeof upper week xor
    year
"""
CASES = [case.strip() for case in re.split("[;\n]", AS_IN_DUCKDB) if case.strip()]


@pytest.fixture(scope="module")
def ours():
    def value(formula):
        return Filter.collect(ROW, select={"v": formula})["v"].to_list()[0]

    return value


def approximately(value):
    return pytest.approx(value, rel=1e-14) if isinstance(value, float) else value


@pytest.mark.parametrize("formula", CASES)
def test_as_in_duckdb(ours, formula):
    with duckdb.connect() as database:
        database.sql("set timezone = 'UTC'")
        database.register("given", ROW)
        ((expected,),) = database.sql(f"select {formula} from given").fetchall()
    assert ours(formula) == approximately(expected)


@pytest.mark.parametrize("formula", OURS_ALONE)
def test_those_that_duckdb_lacks(ours, formula):
    assert ours(formula) == approximately(OURS_ALONE[formula])


def test_no_function_is_untried_and_none_has_gone():
    tried = set(re.findall(r"\w+", " ".join([*CASES, *OURS_ALONE])))
    assert {
        f.names[0] for f in FUNCTIONS.values() if f.about and tried.isdisjoint(f.names)
    } == set()
    assert set(RELEASED.split()) - set(FUNCTIONS) == set()
