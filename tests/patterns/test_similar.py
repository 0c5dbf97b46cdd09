import random
import re
from itertools import combinations

import networkx as nx
import polars as pl
import pytest
from commands import run
from tables import TINY

from mrpatterns import Pattern, Similar
from mrpatterns.similar.components import components


def edited(texts, seed=0):
    """Each text, and two copies with some words changed."""
    chance = random.Random(seed)

    def changed(text):
        words = text.split()
        for _ in range(chance.randrange(4)):
            words[chance.randrange(len(words))] = f"w{chance.randrange(999)}"
        return " ".join(words)

    return [each for text in texts for each in (text, changed(text), changed(text))]


def by_brute_force(texts, threshold, n):
    words = [re.findall(r"[a-z0-9]+", text.lower()) for text in texts]
    sets = [{tuple(w[at : at + n]) for at in range(max(len(w) - n + 1, 1))} for w in words]
    pairs = (
        (a, b, len(sets[a] & sets[b]), len(sets[a]) + len(sets[b]))
        for a, b in combinations(range(len(sets)), 2)
    )
    return {(a, b): s / (both - s) for a, b, s, both in pairs if s / (both - s) >= threshold}


def documents(texts):
    return pl.DataFrame(
        {"id": range(len(texts)), "body": texts}, {"id": pl.Int64, "body": pl.String}
    )


@pytest.mark.parametrize(("threshold", "n"), [(0.8, 5), (0.5, 5), (0.9, 1), (0.3, 3), (1, 5)])
def test_recall_on_a_real_book(data, threshold, n):
    paragraphs = (data / "text/pride-and-prejudice.txt").read_text().split("\n\n")
    plain = [" ".join(re.findall("[A-Za-z]+", text)[:70]) for text in paragraphs if len(text) > 300]
    texts = edited(plain[:250])
    found = Similar.collect(documents(texts), id="id", text="body", threshold=threshold, ngram=n)
    found, expected = {(a, b): s for a, b, s in found.rows()}, by_brute_force(texts, threshold, n)
    assert found.items() <= expected.items()
    assert len(found) >= 0.98 * len(expected) > 100


@pytest.mark.parametrize("options", [{}, TINY])
def test_pairs_and_their_groups(options):
    chance = random.Random(1)
    pages = [" ".join(f"w{chance.randrange(999)}" for _ in range(40)) for _ in range(12)]
    texts = [*edited(pages), *edited(pages[:1] * 12), "two words", "Two words!", "", "?"]
    given = {"id": "id", "text": "body", "threshold": 0.6, **options}
    pairs = Similar.collect(documents(texts), **given)
    expected = by_brute_force(texts[:-2], 0.6, 5)
    assert pairs.height == len(expected) and {(a, b) for a, b, _ in pairs.rows()} == set(expected)
    graph = nx.Graph(list(expected))
    graph.add_nodes_from(range(len(texts)))
    kept = Similar.collect(documents(texts), dedupe=True, **given)["id"]
    assert sorted(kept) == sorted(min(group, key=str) for group in nx.connected_components(graph))


@pytest.mark.slow
def test_many_copies_are_not_compared_in_pairs():
    """That would be five billion comparisons."""
    page = " ".join(f"w{n}" for n in range(30))
    texts = [f"{page} {n % 2 * n}" for n in range(100_000)]
    assert Similar.collect(documents(texts), id="id", text="body", dedupe=True).height == 1


def test_plain_lines_and_no_lines():
    assert run("similar", "--dedupe", stdin="a b\nc\nA, b\nc\n\n\n").out.count("\n") == 4
    assert run("similar", "--dedupe", stdin="").out == ""
    assert len(run("similar", stdin="").lines) == 1


@pytest.mark.parametrize("graph", [nx.path_graph(200), nx.gnm_random_graph(300, 220, seed=1)])
def test_connected_components(graph):
    class Components(Pattern):
        def flow(self, records):
            return components(records.read(node="a", other="b"))

    names = random.Random(0).sample(range(999), len(graph))
    graph = nx.relabel_nodes(graph, dict(enumerate(names)))
    found = Components.collect([{"a": a, "b": b} for a, b in graph.edges])
    groups = nx.connected_components(graph)
    assert sorted(found.rows()) == sorted((n, min(g)) for g in groups for n in g if n != min(g))
