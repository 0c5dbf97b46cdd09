"""Each case as one lazy Polars plan that checks nothing: the floor for a design built on Polars."""

import polars as pl

price, qty, line = map(pl.col, ("price", "qty", "line"))
WORD = r"[\p{L}\p{N}]+"


def everything(t, r):
    return t


partition = everything


def filter(t, r):
    return t.filter(price > 900, qty < 10)


def id_between(t, r):
    return t.filter(pl.col("id").is_between(1000, 2000))


def topn(t, r):
    return t.top_k(10, by=[price, pl.col("id").cast(pl.String)], reverse=[False, True])


def top(t, r):
    return t.top_k(10, by=[price, "id"], reverse=[False, True])


def sample(t, r):
    return t.filter(pl.col("id").hash(1) % 20 == 0)


def distinct(t, r):
    return t.unique()


def bloom(t, r):
    return t.join(r, "customer", "semi")


def bloom_build(t, r):
    return t.select(pl.col("customer").n_unique())


def grep(t, r):
    return t.filter(line.str.contains(r'Firefox/13[0-9].*"$|/ab[a-c]+\.png'))


def counted(rows, key):
    return rows.group_by(key).len().sort("len", descending=True)


def count(t, r):
    return counted(t, "store")


def count_ids(t, r):
    return counted(t, "id")


def count_customers(t, r):
    return counted(t, "customer")


def wordcount(t, r):
    pieces = t.select(line.str.split(" ")).explode("line").group_by("line").len()
    words = pieces.with_columns(line.str.to_lowercase().str.extract_all(WORD)).explode("line")
    return words.drop_nulls().group_by("line").sum().sort("len", descending=True)


def urlcount(t, r):
    return counted(t, line.str.split(" ").list.get(6).str.split("?").list.first())


def measured(rows, key, *measures):
    found = rows.group_by(key).agg(getattr(price, name)().alias(name) for name in measures)
    return found.select(key, pl.lit("price"), *measures)


def stats(t, r):
    return measured(t, "store", "count", "sum", "min", "max", "mean", "std")


def median(t, r):
    return measured(t, "store", "median")


def summarize(t, r):
    total, latest = (price * qty).sum(), pl.col("day").max()
    return t.group_by("store").agg(a=pl.len(), b=total, c=latest, d=pl.corr(price, qty))


def pivot(t, r):
    sums = t.group_by("store", "payment").agg(price.sum())
    return sums.pivot("payment", ["Amex", "Cash", "Visa"], index="store", values="price")


def unpivot(t, r):
    return t.unpivot(["price", "qty"], index=["id", "day", "store", "customer", "payment"])


def histogram(t, r):
    bins = t.group_by(low=(price / 50).floor() * 50).len()
    return bins.select("low", (pl.col("low") + 50).alias("high"), "len")


def inverted_index(t, r):
    terms = t.select("id", term=pl.col("body").str.to_lowercase().str.extract_all(WORD))
    counts = terms.explode("term").group_by("term", "id").len("count")
    postings = pl.struct("id", "count").sort()
    return counts.group_by("term").agg(documents=pl.len(), postings=postings).sort("term")


def reverse_links(t, r):
    sources = pl.col("source").sort()
    return t.unique().group_by("target").agg(count=pl.len(), sources=sources).sort("target")


def join(t, r):
    return t.join(r, "customer")


def nest(t, r):
    sales = t.group_by("customer").agg(sales=pl.struct(t.collect_schema().names()).sort_by("id"))
    return r.join(sales, "customer", "left").sort("customer")


def unnest(t, r):
    return t.explode("items").unnest("items")


def sort(t, r):
    return t.sort("price")


def sales_by_city(t, r):
    return measured(t.filter(qty < 10).join(r, "customer"), "city", "sum")


def customers_by_payment(t, r):
    return t.select("customer", "payment").unique().group_by("payment").len()
