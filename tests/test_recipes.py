"""Each recipe gives its recorded output on its sample, and agrees with an independent reference."""

import csv
import gzip
import importlib
import json
import math
import random
import re
import shlex
import zlib
from collections import Counter, defaultdict
from pathlib import Path

import duckdb
import networkx as nx
import numpy as np
import polars as pl
import pytest
from commands import SPLIT_SIZE, python, run
from scipy import linalg
from scipy.cluster.vq import kmeans2

from mrpatterns.testing import check_aggregator, check_pattern

RECIPES = Path(__file__).parent.parent / "recipes"
DATA = RECIPES / "data"
NAMES = sorted(path.stem for path in RECIPES.glob("*.py") if path.stem != "graph")
IN_PIECES = [SPLIT_SIZE(20_000)]


@pytest.fixture(autouse=True)
def among_the_recipes(monkeypatch):
    monkeypatch.syspath_prepend(RECIPES)
    monkeypatch.chdir(RECIPES)


def recipe(name):
    classes = {key.lower(): item for key, item in vars(importlib.import_module(name)).items()}
    return classes[name.replace("_", "")]


def command(name):
    (line,) = re.findall(r"(?m)^\$ python (.*)", (RECIPES / f"{name}.py").read_text())
    return shlex.split(line)


def assert_as_recorded(name, output):
    """Sums of floats may differ in their last digits."""

    def rounded(text):
        return re.sub(r"\d+\.\d{9,}", lambda number: f"{float(number[0]):.9g}", text)

    expected = (RECIPES / "expected" / f"{name}.txt").read_text()
    assert rounded(output) == rounded(expected)


def assert_rows(frame, expected):
    assert expected and frame.height == len(expected)
    for found, row in zip(frame.rows(), expected, strict=True):
        assert found == pytest.approx(tuple(row))


def sql(query):
    return duckdb.sql(query).fetchall()


@pytest.mark.parametrize("name", NAMES)
def test_sample(name):
    assert_as_recorded(name, run(recipe(name), *command(name)[1:]).out)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.slow
def test_sample_as_a_script_on_the_local_runner(name):
    assert_as_recorded(name, python(*command(name), "-r", "local").out)


def test_the_index_has_every_command():
    index = (RECIPES / "README.md").read_text()
    assert [name for name in NAMES if shlex.join(command(name)) not in index] == []


@pytest.fixture(params=["sample", "real"])
def purchases(request):
    if request.param == "sample":
        return DATA / "purchases.txt"
    return request.getfixturevalue("data") / "tables/purchases.txt"


def test_retail(purchases):
    table = f"read_csv('{purchases}', header=false, names=[day, hour, store, item, cost, paid])"
    assert_rows(
        recipe("sales_by_store").collect(purchases).drop("column"),
        sql(f"select store, count(*), sum(cost) from {table} group by 1 order by 1"),
    )
    assert_rows(
        recipe("sales_by_weekday").collect(purchases).drop("column"),
        sql(
            f"""select isodow(day) || ' ' || dayname(day), avg(cost)
                from {table} group by 1 order by 1"""
        ),
    )


def test_group_by():
    assert_rows(
        check_pattern(recipe("enrolment"), "data/enrolments.csv"),
        sql("""select course, count(*) from 'data/enrolments.csv'
               where status = 'enrolled' group by 1 order by 2 desc"""),
    )
    assert_rows(
        check_pattern(recipe("contacts_by_age"), "data/people.csv", ordered=True),
        sql("select age, avg(contacts) from 'data/people.csv' group by 1 order by 1"),
    )


def test_orders():
    assert_rows(
        recipe("orders_by_customer").collect("data/orders.json").drop("column"),
        sql("select cust_id, sum(price) from 'data/orders.json' group by 1 order by 1"),
    )
    assert_rows(
        check_pattern(recipe("orders_by_sku"), "data/orders.json").drop("column"),
        sql("""select item.sku, sum(item.qty), avg(item.qty)
               from (select unnest(items) item from 'data/orders.json' where status = 'A')
               group by 1 order by 1"""),
    )


def test_title_words(tmp_path):
    chance, words = random.Random(1), [f"Word{n}" for n in range(60)] + ["page", "Zürich"]
    titles = ["_".join(chance.sample(words, chance.randint(1, 4))) for _ in range(1200)]
    path = tmp_path / "titles.gz"
    path.write_bytes(gzip.compress("\n".join(["page_title", *titles]).encode()))
    counts = Counter(word for title in titles for word in title.lower().split("_"))
    expected = {word: count for word, count in counts.items() if count >= 50}
    assert 0 < len(expected) < len(counts)
    assert dict(recipe("title_words").collect(path).rows()) == expected


def test_word_records(data):
    book = data / "text/pride-and-prejudice.txt"
    words = sorted(set(re.findall("[a-z]+", book.read_text(encoding="utf-8").lower())))
    richest = max(words, key=lambda word: len(re.findall("[aeiou]", word)) / len(word))
    found = recipe("word_records").collect(book, args=[SPLIT_SIZE(200_000)])
    assert found.rows() == [(max(words, key=len), words[-1], richest)]


def test_the_custom_aggregator_keeps_the_laws():
    best = importlib.import_module("word_records").Best(len)
    assert check_aggregator(best, ["pear", "fig", None, "lime", "kiwi"]) == "kiwi"


def test_forum_threads():
    threads = recipe("forum_threads").collect("data/posts.csv")
    found = [
        (id, [answer["id"] for answer in answers])
        for id, answers in threads["id", "answers"].rows()
    ]
    assert found == sql("""
        select q.id, coalesce(list(a.id order by a.score desc) filter (a.id is not null), [])
        from 'data/posts.csv' q left join 'data/posts.csv' a on a.parent_id = q.id
        where q.kind = 'question' group by 1 order by 1""")


def test_forum_tags():
    assert recipe("forum_tags").collect("data/posts.csv").rows() == sql("""
        select tag, count(*) from (select unnest(split(tags, ' ')) tag from 'data/posts.csv')
        group by 1 order by 2 desc, 1""")


@pytest.mark.parametrize("query", ["sort file", "Stable", "sort reducer", "absent"])
def test_forum_search(query):
    with open("data/posts.csv") as file:
        posts = {int(p["id"]): re.findall(r"\w+", p["body"].lower()) for p in csv.DictReader(file)}
    terms = query.lower().split()
    holders = {term: sum(term in words for words in posts.values()) for term in terms}
    expected = {
        id: sum(words.count(term) * math.log(len(posts) / holders[term]) for term in terms)
        for id, words in posts.items()
        if set(terms) <= set(words)
    }
    found = recipe("forum_search").collect("data/posts.csv", query=query)
    assert dict(found.rows()) == pytest.approx(expected)


def test_broken_links(data):
    log, referrers = data / "logs/apache-combined.log", defaultdict(set)
    for path, referrer in re.findall(r'"\w+ ([^ ?]+)\S* HTTP\S*" 404 \S+ "(.*?)"', log.read_text()):
        if referrer != "-":
            referrers[path].add(referrer)
    found = recipe("broken_links").collect(log).rows()
    assert [count for _, count, _ in found] == sorted(map(len, referrers.values()))[::-1][:10]
    assert [set(sources) for _, _, sources in found] == [referrers[path] for path, _, _ in found]


@pytest.fixture(params=["sample", "movies", "votes"])
def graph(request):
    """The same graph for networkx and for a recipe, and a node of it."""
    if request.param == "sample":
        path, names, node = DATA / "friends.csv", {"source": "source", "target": "target"}, "ann"
    elif request.param == "movies":
        path = request.getfixturevalue("data") / "graph/actors.csv"
        names, node = {"source": "person", "target": "movie"}, "Kevin Bacon"
    else:
        path = request.getfixturevalue("data") / "graph/Wiki-Vote.txt"
        settings = {"columns": "source,target", "directed": True, "args": [SPLIT_SIZE(300_000)]}
        return nx.read_edgelist(path, create_using=nx.DiGraph), path, settings, "30"
    with open(path, encoding="utf-8") as file:
        edges = [(row[names["source"]], row[names["target"]]) for row in csv.DictReader(file)]
    return nx.Graph(edges), path, names | {"directed": False}, node


def by_name(frame):
    return {str(node): rest for node, *rest in frame.rows()}


def test_friends_of_friends(graph):
    network, path, settings, node = graph
    expected = {
        other: [sum(network.has_edge(friend, other) for friend in network[node])]
        for other in nx.descendants_at_distance(network, node, 2)
    }
    assert expected
    assert by_name(recipe("friends_of_friends").collect(path, person=node, **settings)) == expected


def test_shortest_paths(graph):
    network, path, settings, node = graph
    found = by_name(recipe("shortest_path").collect(path, start=node, hops=4, **settings))
    distances = nx.single_source_shortest_path_length(network, node, cutoff=4)
    assert {end: hops for end, (hops, _) in found.items()} == distances
    for end, (hops, text) in found.items():
        route = text.split(" > ")
        assert (route[0], route[-1], len(route)) == (node, end, hops + 1)
        assert nx.is_path(network, route)


@pytest.mark.parametrize(
    ("end", "rows"), [("flo", [("flo", 3, "ann > bo > di > flo")]), ("gus", [])]
)
@pytest.mark.slow
def test_shortest_path_to_one_node(end, rows):
    found = check_pattern(
        recipe("shortest_path"), "data/friends.csv", start="ann", end=end, rounds=3
    )
    assert found.rows() == rows


def test_pagerank(graph):
    network, path, settings, _ = graph
    found = by_name(recipe("pagerank").collect(path, tolerance=1e-5, **settings))
    expected = nx.pagerank(network, tol=1e-13, max_iter=1000)
    assert {node: rank for node, (rank,) in found.items()} == pytest.approx(expected, rel=2e-4)


def test_connected_components(data):
    roles = pl.read_csv(data / "graph/actors.csv").select(source="person", target="movie")[::9]
    groups = list(nx.connected_components(nx.Graph(roles.rows())))
    found = recipe("connected_components").collect(roles)
    assert len(groups) > 1
    assert dict(found.rows()) == {node: min(group) for group in groups for node in group}


def test_also_bought(data):
    roles = pl.read_csv(data / "graph/actors.csv").select(customer="person", product="movie")
    shared = nx.bipartite.weighted_projected_graph(nx.Graph(roles.rows()), set(roles["product"]))
    found = recipe("also_bought").collect(roles)
    assert all(shared[a][b]["weight"] == count for a, b, count in found.rows())
    assert dict(found.group_by("product").agg("count").rows()) == {
        film: sorted((edge["weight"] for edge in others.values()), reverse=True)[:3]
        for film, others in shared.adjacency()
        if others
    }


@pytest.mark.slow
def test_category_products():
    chance = random.Random(2)
    tree = [{"category": f"c{n}", "parent": f"c{chance.randrange(n)}"} for n in range(1, 300)]
    products = [{"product": f"p{n}", "category": f"c{chance.randrange(300)}"} for n in range(900)]
    network = nx.DiGraph((row["parent"], row["category"]) for row in tree)
    under = nx.descendants(network, "c2") | {"c2"}
    found = check_pattern(recipe("category_products"), products, tree=tree, root="c2", rounds=1)
    assert 10 < found.height < 900
    assert set(found["product"]) == {row["product"] for row in products if row["category"] in under}


def test_kmeans(data):
    text = (data / "text/pride-and-prejudice.txt").read_text(encoding="utf-8")
    paragraphs = [paragraph for paragraph in text.split("\n\n") if len(paragraph) > 400][:200]
    buckets = [
        [zlib.crc32(w.encode()) % 256 for w in re.findall(r"\w+", p.lower())] for p in paragraphs
    ]
    points = np.array([np.bincount(found, minlength=256) for found in buckets], float)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    _, expected = kmeans2(points, points[:4], iter=50, minit="matrix")
    documents = pl.DataFrame({"text": paragraphs}).with_row_index("id")
    found = recipe("kmeans").collect(documents, k=4, args=IN_PIECES)
    assert found["cluster"].to_list() == list(expected)


def test_svd(tmp_path):
    matrix = np.random.default_rng(3).normal(size=(3000, 4)) @ np.vander([1, 2, 3, 4])
    pl.DataFrame(matrix, list("abcd")).write_csv(tmp_path / "matrix.csv")
    found = recipe("svd").collect(tmp_path / "matrix.csv", args=IN_PIECES).to_numpy()
    _, values, vectors = linalg.svd(matrix, full_matrices=False)
    np.testing.assert_allclose(found[:, 0], values, rtol=1e-10)
    np.testing.assert_allclose(np.abs(found[:, 1:] @ vectors.T), np.eye(4), atol=1e-9)


@pytest.mark.parametrize("name", ["pagerank", "shortest_path", "category_products", "kmeans"])
def test_explaining_an_iteration_ends(name):
    assert "sub-job" in run(recipe(name), *command(name)[1:], "--explain").out


def test_a_stored_index_can_be_searched(tmp_path):
    index = tmp_path / "index"
    run("inverted_index", "data/posts.csv", "--id=id", "--text=body", "--tfidf", "-o", index)
    found = run(importlib.import_module("forum_search").Search, index, "--query=stable").lines
    assert [json.loads(line)["id"] for line in found] == [4, 5]
