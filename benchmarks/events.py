"""Every pattern once more, with other options, on an input of another shape, beside DuckDB."""

from benchmarks.case import Case, columns_of


def case(command, sql, input="events.csv", **rest):
    return Case(command, input, sql, spark="", plan="", daft="", **rest)


WORDS = r"unnest(regexp_extract_all(lower(note), '[\p{L}\p{N}]+'))"
SUMMARY = (
    "count(distinct device) as a, avg(delay) as b, sum(bytes) filter (where ok) as c, "
    "max(epoch(seen)) as d"
)
PAIRS = (
    "with b as (select distinct device k, kind i from t), n as (select i, count(*) n from b "
    "group by 1), p as (select x.i, y.i o, count(*) c from b x join b y on x.k = y.k and "
    "x.i <> y.i group by 1, 2) select p.i, o, c, c / n.n, c / n.n / m.n * "
    "(select count(distinct k) from b) from p join n on n.i = p.i join n m on m.i = o"
)
BY_CITY = "over (partition by city order by seen, event)"
BY_DEVICE = "over (partition by device order by seen)"
SESSIONS = (
    "select device, s, min(seen), max(seen), count(*), epoch(max(seen) - min(seen)) from "
    f"(select *, sum(case when gap <= 1800 then 0 else 1 end) {BY_DEVICE} s from "
    f"(select *, epoch(seen - lag(seen) {BY_DEVICE}) gap from t)) group by 1, 2"
)
CHANGED = "select coalesce(t.event, r.event) from t full join r on t.event = r.event where " + (
    " or ".join(f"t.{c} is distinct from r.{c}" for c in columns_of("events"))
)
SLOW = "kind in ('buy', 'cart') and delay > 100 and hour(seen) < 12"
KINDS = "'buy', 'cart', 'click', 'rate', 'search', 'view'"
OTHERS = "event,seen,device,city,kind,ok,tags,note"

_CASES = [
    case(f'filter --where "{SLOW}"', f"from t where {SLOW}"),
    case(
        "topn -n 3 --by bytes --by event -g city",
        "from t qualify row_number() over (partition by city order by bytes desc, event desc) <= 3",
    ),
    case("sample -n 50000 --seed 1", "from t using sample 50000 rows", check="about"),
    case("distinct --key device,kind", "select distinct on (device, kind) * from t", check="rows"),
    case(
        "bloom --key device --keys {r} --error-rate 0.00001",
        "from t semi join r using (device)",
        second="watched.txt",
        check="about",
    ),
    case(
        "bloom_build --key event --save {out}/_filter",
        "select count(distinct event) from t",
        check="rows",
    ),
    case(
        "grep -i --fixed -e ab -e the",
        "from t where regexp_matches(line, '(?i)ab|the')",
        "text.txt",
        output="lines",
    ),
    case(
        "count -g 'seen::date' -g kind",
        "select seen::date, kind, count(*) n from t group by all order by n desc",
    ),
    case(
        "wordcount --text note",
        f"select word, count(*) n from (select {WORDS} word from t) group by 1 order by n desc",
    ),
    case(
        "urlcount --keep-query --where 'status = 404'",
        "select split_part(line, ' ', 7), count(*) n from t "
        "where split_part(line, ' ', 9) = '404' group by 1 order by n desc",
        "access.log",
    ),
    case(
        "stats --value delay -g device --measures count,mean,max",
        "select device, 'delay' a, count(delay), avg(delay), max(delay) from t group by 1",
    ),
    case(
        "histogram --value delay --width 10 -g kind",
        "with c as materialized (select kind, floor(delay / 10)::int * 10 low, count(*) n from t "
        "group by all) select kind, low, low + 10, coalesce(n, 0) from (select kind, "
        "unnest(range(min(low), max(low) + 10, 10)) low from c group by kind) "
        "left join c using (kind, low)",
    ),
    case(
        "inverted_index --id event --text note",
        "select term, count(*) documents, list_sort(list({'id': event, 'count': n})) postings from "
        f"(select term, event, count(*) n from (select event, {WORDS} term from t) group by all) "
        "group by 1 order by 1",
        output="json",
    ),
    case(
        "reverse_links --source device --target city",
        "select city target, count(*) count, list_sort(list(device)) sources "
        "from (select distinct device, city from t) group by 1 order by 1",
        output="json",
    ),
    case(
        "join --right {r} --on device --how left",
        "select t.*, maker, year from t left join r on t.device = r.device",
        second="devices.csv",
    ),
    case(
        "nest {r} --child events={t} --on device --order-by seen --child-where 'not ok'",
        "select r.*, coalesce(events, []) events from r left join (select device, "
        "list(t order by seen) events from t where not ok group by device) "
        "using (device) order by device",
        second="devices.csv",
        output="json",
    ),
    case(
        "unnest --field tags --split ';'",
        "select * replace (unnest(string_split(tags, ';')) as tags) from t",
    ),
    case("sort --by bytes", "from t order by bytes", check="ordered"),
    case("partition --by kind -o {out}/parts", "from t"),
    case(f"summarize -g city --select '{SUMMARY}'", f"select city, {SUMMARY} from t group by 1"),
    case("profile", "from (summarize t)", check="rows"),
    case("cooccur --key device --item kind", PAIRS),
    case(
        "pivot -g city --on kind --select 'avg(delay)'",
        f"from t pivot (avg(delay) for kind in ({KINDS}) group by city)",
    ),
    case(
        f"unpivot --keep {OTHERS}",
        "from (select * replace (bytes::double as bytes) from t) "
        "unpivot (value for name in (delay, bytes))",
    ),
    case(
        "window -g city --order-by seen --order-by event "
        "--add 'row_number() as r, lag(bytes) as before'",
        f"select *, row_number() {BY_CITY} r, lag(bytes) {BY_CITY} b from t",
    ),
    case("sessionize --key device --time seen --gap 30m --summary", SESSIONS, check="rows"),
    case("diff --right {r} --key event", CHANGED, second="events-later.csv", check="rows"),
    case("similar --id event --text note --threshold 0.9", "", check="about"),
]
EVENT_CASES = {f"{each.pattern}, events": each for each in _CASES}
