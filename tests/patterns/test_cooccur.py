import re
from collections import Counter

import polars as pl
import pytest
from commands import SPLIT_SIZE
from tables import TINY, assert_same, sales, saved, sql

from mrpatterns import Cooccur

SELF_JOIN = """
with b as (select distinct {0} k, {1} i from t where {0} is not null and {1} is not null),
n as (select i, count(*) n from b group by 1),
p as (select x.i, y.i o, count(*) c from b x join b y on x.k = y.k and x.i <> y.i group by 1, 2)
select p.i, o, c, c / n.n, c / n.n / (m.n / (select count(distinct k) from b))
from p join n using (i) join n m on m.i = o where c >= {2} order by c desc, p.i, o
""".format
each_strategy = pytest.mark.parametrize("strategy", ["pairs", "stripes"])


@each_strategy
@pytest.mark.parametrize(("rows", "options"), [(150, {}), (0, {}), (2000, TINY)])
def test_baskets_agree_with_duckdb(write, strategy, rows, options):
    table = sales(rows)
    found = Cooccur.collect(
        saved(table, "a.csv"), key="day", item="item", strategy=strategy, **options
    )
    assert_same(found, sql(SELF_JOIN("day", "item", 0), t=table), ordered=True)


@each_strategy
def test_real_data(data, strategy):
    roles = pl.read_csv(data / "graph/actors.csv")
    found = Cooccur.collect(
        roles, key="person", item="movie", strategy=strategy, min_count=2, top=9
    )
    assert_same(found, sql(SELF_JOIN("person", "movie", 2), t=roles)[:9], ordered=True)


def test_one_huge_basket():
    rows = pl.select(item=pl.int_range(1100).cast(str)).with_columns(key=1)
    rows = pl.concat([rows, rows.head(2).with_columns(key=2)])
    found = Cooccur.collect(rows, key="key", item="item", min_count=2, memory="8M")
    assert found.select("item", "other", "count").rows() == [("0", "1", 2), ("1", "0", 2)]


@each_strategy
def test_words_near_each_other(write, strategy):
    lines = [" ".join("abcdefg"[n * k % 7] for k in range(n % 9)) for n in range(200)]
    pairs = Counter(
        (word, other)
        for words in (re.findall(r"\w", line) for line in lines)
        for at, word in enumerate(words)
        for other in words[max(at - 2, 0) : at + 3]
        if other != word
    )
    own = Counter(word for word, _ in pairs.elements())
    path = write("a.txt", "\n".join(lines))
    found = Cooccur.collect(path, window=2, strategy=strategy, args=[SPLIT_SIZE(300)])
    expected = [
        (a, b, n, n / own[a], n / own[a] / own[b] * own.total()) for (a, b), n in pairs.items()
    ]
    assert_same(found, expected)
