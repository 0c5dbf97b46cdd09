"""What is timed: our command, and the same question put to each peer.

In the SQL, `t` is the input and `r` the second one. `spark` and `daft` are given where their
dialects differ, and plans.py has the same questions for Polars. A peer with "" is not asked.
"""

from dataclasses import replace
from pathlib import Path

from benchmarks.case import Case, columns_of
from benchmarks.events import EVENT_CASES

STATS = "stats --value price -g store --measures count,sum,min,max,mean,stddev"
STATS_SQL = (
    "select store, 'price' a, count(price) b, sum(price) c, min(price) d, max(price) e, "
    "avg(price) f, stddev_samp(price) g from t group by store"
)
COUNT_SQL = "select {0}, count(*) n from t group by 1 order by n desc".format
JOIN = "join --right {r} --on customer"
JOIN_SQL = "select t.*, name, city from t join r on t.customer = r.customer"
# The generated words hold no apostrophes or Han, so the peers may use this cheaper pattern.
WORDS = {
    "duckdb": r"unnest(regexp_extract_all(lower({}), '[\p{{L}}\p{{N}}]+'))".format,
    "spark": r"explode(regexp_extract_all(lower({}), r'[\p{{L}}\p{{N}}]+', 0))".format,
}
SPLIT = {"duckdb": "unnest(string_split(line, ' '))", "spark": "explode(split(line, ' '))"}
WORD_COUNT = [
    f"select word, sum(n) n from (select {WORDS[peer]('piece')} word, n "
    f"from (select piece, count(*) n from (select {SPLIT[peer]} piece from t) "
    "group by 1)) group by 1 order by n desc"
    for peer in WORDS
]
INDEX = [
    f"select term, count(*) documents, {listed} postings from (select term, id, count(*) n from "
    f"(select id, {WORDS[peer]('body')} term from t) group by 1, 2) group by 1 order by 1"
    for peer, listed in (
        ("duckdb", "list_sort(list({'id': id, 'count': n}))"),
        ("spark", "sort_array(collect_list(named_struct('id', id, 'count', n)))"),
    )
]
NEST = (
    "select r.*, coalesce(sales, {}) sales from r left join "
    "(select customer, {} sales from t group by customer) using (customer) order by customer"
).format

PATTERNS = {
    "filter": Case(
        "filter --where 'price > 900 and qty < 10'",
        "sales.csv",
        "select * from t where price > 900 and qty < 10",
        mrjob="Filter",
    ),
    "topn": Case(
        "topn --by price",
        "sales.csv",
        "select * from t order by price desc, cast(id as string) limit 10",
        mrjob="TopN",
    ),
    "sample": Case(
        "sample --fraction 0.05 --seed 1",
        "sales.csv",
        "select * from t using sample 5% (bernoulli)",
        "select * from t tablesample (5 percent)",
        daft="",
        mrjob="Sample",
        check="about",
    ),
    "distinct": Case("distinct", "sales.csv", "select distinct * from t", mrjob="Distinct"),
    "bloom": Case(
        "bloom --key customer --keys {r} --error-rate 0.001",
        "sales.csv",
        "select * from t semi join r using (customer)",
        second="keys.txt",
        daft="select * from t where customer in (select customer from r)",
        mrjob="SemiJoin",
        check="about",
    ),
    "bloom_build": Case(
        "bloom_build --key customer --save {out}/_filter",
        "sales.csv",
        "select count(distinct customer) from t",
        mrjob="DistinctKeys",
    ),
    "grep": Case(
        "grep -e 'Firefox/13[0-9].*\"$|/ab[a-c]+\\.png'",
        "access.log",
        "select line from t where regexp_matches(line, 'Firefox/13[0-9].*\"$|/ab[a-c]+\\.png')",
        "select line from t where line rlike r'Firefox/13[0-9].*\"$|/ab[a-c]+\\.png'",
        daft="",
        mrjob="Grep",
        tool="rg 'Firefox/13[0-9].*\"$|/ab[a-c]+\\.png' {t}",
        output="lines",
    ),
    "count": Case("count -g store", "sales.csv", COUNT_SQL("store"), mrjob="Count"),
    "wordcount": Case("wordcount", "text.txt", *WORD_COUNT, daft="", mrjob="WordCount"),
    "urlcount": Case(
        "urlcount",
        "access.log",
        COUNT_SQL("split_part(split_part(line, ' ', 7), '?', 1)"),
        daft="",
        mrjob="UrlCount",
    ),
    "stats": Case(STATS, "sales.csv", STATS_SQL, mrjob="Stats"),
    "histogram": Case(
        "histogram --value price --width 50",
        "sales.csv",
        "select low, low + 50, count(*) from (select floor(price / 50) * 50 low from t) group by 1",
        mrjob="Histogram",
    ),
    "inverted_index": Case(
        "inverted_index --id id --text body",
        "posts.csv",
        *INDEX,
        daft="",
        mrjob="Index",
        output="json",
    ),
    "reverse_links": Case(
        "reverse_links",
        "edges.csv",
        *(
            f"select target, count(*) count, {listed} sources "
            "from (select distinct * from t) group by 1 order by 1"
            for listed in ("list_sort(list(source))", "sort_array(collect_list(source))")
        ),
        daft="",
        mrjob="ReverseLinks",
        output="json",
    ),
    "join": Case(JOIN, "sales.csv", JOIN_SQL, second="customers.csv", mrjob="Join"),
    "nest": Case(
        "nest {r} --child sales={t} --on customer --order-by id",
        "sales.csv",
        NEST("[]", "list_sort(list(t))"),
        NEST("array()", "sort_array(collect_list(struct(*)))"),
        second="customers.csv",
        daft="",
        mrjob="Nest",
        output="json",
    ),
    "unnest": Case(
        "unnest --field items",
        "orders.jsonl",
        "select id, day, customer, unnest(items, recursive := true) from t",
        "select id, day, customer, inline(items) from t",
        daft="",
        mrjob="Unnest",
        output="json",
    ),
    "sort": Case(
        "sort --by price",
        "sales.csv",
        "select * from t order by price",
        mrjob="Sort",
        tool="tail -n +2 {t} | LC_ALL=C sort -t, -k5,5n -S 5G",
        check="ordered",
    ),
    "partition": Case(
        "partition --by store -o {out}/parts",
        "sales.csv",
        "select * from t",
        daft="",
        mrjob="Partition",
    ),
}
SUMMARY = "count(*) as a, sum(price * qty) as b, max(day) as c, corr(price, qty) as d"
PAIRS = (
    "with b as (select distinct customer k, store i from t), n as (select i, count(*) n from b "
    "group by 1), p as (select x.i, y.i o, count(*) c from b x join b y on x.k = y.k and "
    "x.i <> y.i group by 1, 2) select p.i, o, c, c / n.n, c / n.n / m.n * "
    "(select count(distinct k) from b) from p join n on n.i = p.i join n m on m.i = o"
)
OVER = "over (partition by customer order by day)"
SESSIONS = (
    "select customer, s, min(day), max(day), count(*), 86400 * {0} from (select *, "
    f"sum(case when gap <= 30 then 0 else 1 end) {OVER} s from (select *, {{1}} gap from t)) "
    "group by 1, 2"
).format
CHANGED = (
    "select case when t.id is null then 'added' when r.id is null then 'removed' else 'changed' "
    "end, coalesce(t.id, r.id) from t full join r on t.id = r.id where "
    + " or ".join(f"t.{c} is distinct from r.{c}" for c in columns_of("sales"))
)
PATTERNS |= {
    "summarize": Case(
        f"summarize -g store --select '{SUMMARY}'",
        "sales.csv",
        f"select store, {SUMMARY} from t group by store",
        daft="",
    ),
    "profile": Case(
        "profile", "sales.csv", "from (summarize t)", "", plan="", daft="", check="rows"
    ),
    "cooccur": Case("cooccur --key customer --item store", "sales.csv", PAIRS, plan="", daft=""),
    "pivot": Case(
        "pivot -g store --on payment --select 'sum(price)'",
        "sales.csv",
        "from t pivot (sum(price) for payment in ('Amex', 'Cash', 'Visa') group by store)",
        "",
        daft="",
    ),
    "unpivot": Case(
        "unpivot --keep id,day,store,customer,payment",
        "sales.csv",
        "from (select * replace (qty::double as qty) from t) "
        "unpivot (value for name in (price, qty))",
        "",
        daft="",
    ),
    "window": Case(
        "window -g customer --order-by day --add 'rank() as r, sum(qty) as s'",
        "sales.csv",
        f"select *, rank() {OVER} r, sum(qty) {OVER} s from t",
        plan="",
        daft="",
    ),
    "sessionize": Case(
        "sessionize --key customer --time day --gap 30d --summary",
        "sales.csv",
        SESSIONS("(max(day) - min(day))", f"day - lag(day) {OVER}"),
        SESSIONS("datediff(max(day), min(day))", f"datediff(day, lag(day) {OVER})"),
        plan="",
        daft="",
    ),
    "diff": Case(
        "diff --right {r} --key id",
        "sales.csv",
        CHANGED,
        second="revised.csv",
        plan="",
        daft="",
        check="rows",
    ),
    "similar": Case(
        "similar --id id --text body", "pages.csv", "", "", plan="", daft="", check="about"
    ),
}
SHAPES = {
    "join, as of": Case(
        "join --right {r} --on store --asof 'day >= since'",
        "sales.csv",
        "select t.*, since, rate from t asof join r on t.store = r.store and day >= since",
        "select t.*, since, rate from t join (select *, lead(since, 1, date '9999-01-01') over "
        "(partition by store order by since) until from r) r on t.store = r.store "
        "and day >= since and day < until",
        second="prices.csv",
        plan="",
        daft="",
    ),
    "join, range": Case(
        "join --right {r} --range 'customer between low and high'",
        "sales.csv",
        "select * from t join r on customer between low and high",
        "",
        second="bands.csv",
        plan="",
        daft="",
    ),
    "stats, 100 columns": Case(STATS, "wide.csv", STATS_SQL),
    "stats, long quoted text": Case(STATS, "quoted.csv", STATS_SQL),
    "stats, some cells quoted": Case(STATS, "some-quoted.csv", STATS_SQL),
    "stats, gzip": Case(STATS, "sales.csv.gz", STATS_SQL),
    "stats, 5,000 files": Case(STATS, "sales-files", STATS_SQL),
    "stats, exact median": Case(
        "stats --value price -g store --measures median",
        "sales.csv",
        "select store, 'price', median(price) from t group by store",
        plan="median",
        daft="",
    ),
    "wordcount, Cyrillic": Case("wordcount", "cyrillic.txt", *WORD_COUNT, daft=""),
    "count, all keys distinct": Case("count -g id", "sales.csv", COUNT_SQL("id"), plan="count_ids"),
    "count, one hot key": Case(
        "count -g customer", "hot.csv", COUNT_SQL("customer"), plan="count_customers"
    ),
    "count by customer, Parquet": Case(
        "count -g customer --output-format csv",
        "sales.parquet",
        COUNT_SQL("customer"),
        plan="count_customers",
    ),
    "id between, Parquet": Case(
        "filter --where 'id between 1000 and 2000' --output-format csv",
        "sales.parquet",
        "select * from t where id between 1000 and 2000",
        plan="id_between",
    ),
    "filter, join, stats": Case(
        f"filter --where 'qty < 10' then {JOIN} then stats --value price -g city --measures sum",
        "sales.csv",
        "select city, 'price' a, sum(price) b from t join r on t.customer = r.customer "
        "where qty < 10 group by city",
        second="customers.csv",
        plan="sales_by_city",
    ),
    "distinct, count": Case(
        "distinct --key customer,payment then count -g payment",
        "sales.csv",
        "select payment, count(*) from (select distinct customer, payment from t) group by payment",
        plan="customers_by_payment",
    ),
    "join, one hot key": Case(
        JOIN + " --strategy shuffle", "hot.csv", JOIN_SQL, second="customers.csv"
    ),
}
FORMATS = {"CSV": "csv", "JSON Lines": "jsonl", "Parquet": "parquet"}
SUMMARIES = (
    "count",
    "stats",
    "histogram",
    "bloom_build",
    "summarize",
    "profile",
    "cooccur",
    "pivot",
    "sessionize",
    "diff",
)


def in_format(case, extension):
    """The same question of the same rows. Records stay in their format, and summaries are CSV."""
    input = Path(case.input).with_suffix("." + extension).name
    case = replace(case, input=input, mrjob=None, tool=None)
    if (case.pattern, extension) == ("topn", "parquet"):  # typed records tie by their values
        case = replace(case, duckdb="select * from t order by price desc, id limit 10", plan="top")
    if case.pattern in SUMMARIES:
        return replace(case, command=case.command + " --output-format csv")
    if case.output == "json":
        return replace(case, command=case.command + " --output-format jsonl")
    return replace(case, output=extension.replace("jsonl", "json"))


OTHER_FORMATS = {
    f"{name}, {title}": in_format(case, extension)
    for title, extension in FORMATS.items()
    for name, case in PATTERNS.items()
    if case.input.endswith((".csv", ".jsonl"))
    and extension != "csv"
    and not case.input.endswith(extension)
}
CONVERSIONS = {
    f"{source} to {target}": Case(
        f"filter --output-format {written}",
        f"sales.{read}",
        "select * from t",
        plan="everything",
        output=written.replace("jsonl", "json"),
    )
    for source, read in FORMATS.items()
    for target, written in FORMATS.items()
    if source != target
}
CASES = PATTERNS | SHAPES | OTHER_FORMATS | CONVERSIONS | EVENT_CASES
# A cross-section of the formats and the kinds of work, for --quick.
QUICK = [
    *("filter", "topn", "count", "stats", "histogram", "urlcount", "wordcount", "distinct"),
    *("join", "sort", "stats, long quoted text", "stats, JSON Lines", "stats, exact median"),
    *("count, all keys distinct", "unnest", "stats, Parquet", "count by customer, Parquet"),
    *("topn, Parquet", "id between, Parquet", "sort, Parquet", "join, Parquet"),
    *("CSV to Parquet", "JSON Lines to CSV", "filter, join, stats"),
]
