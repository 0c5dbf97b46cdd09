import csv
import json
from collections import defaultdict
from html.parser import HTMLParser
from urllib.parse import urldefrag, urljoin

import networkx
import pytest
from commands import run


def sources(*arguments, **options):
    records = [json.loads(line) for line in run("reverse_links", *arguments, **options).lines]
    assert [record["count"] for record in records] == [len(r["sources"]) for r in records]
    return {record["target"]: record["sources"] for record in records}


def test_a_snap_file_agrees_with_networkx(data):
    path = data / "graph/Wiki-Vote.txt"
    graph = networkx.read_edgelist(path, create_using=networkx.DiGraph, nodetype=int)
    found = sources(path)
    assert list(found.items()) == [
        (n, sorted(graph.pred[n])) for n in sorted(graph) if graph.pred[n]
    ]
    assert [len(found[node]) for node in (4037, 15, 2398)] == [457, 361, 340]


def test_a_real_table(data):
    path = data / "graph/actors.csv"
    rows = csv.DictReader(path.read_text().splitlines())
    graph = networkx.DiGraph((row["person"], row["movie"]) for row in rows)
    expected = {node: sorted(before) for node, before in graph.pred.items() if before}
    assert sources(path, "--source", "person", "--target", "movie") == expected


def test_real_pages_agree_with_the_standard_library(data):
    class Links(HTMLParser):
        def handle_starttag(self, tag, attributes):
            if tag == "a" and "href" in dict(attributes):
                links.append((page, urljoin(page, dict(attributes)["href"])))

    links, expected, site = [], defaultdict(set), "https://example.org/manual/"
    for path in data.glob("html/libffi/*"):
        page = site + path.name
        Links().feed(path.read_text())
    for page, link in links:
        expected[urldefrag(link).url].add(page)
    assert len(links) > 200
    found = sources(data / "html/libffi", "--base-url", site)
    assert found == {target: sorted(pages) for target, pages in expected.items()}


@pytest.mark.parametrize(
    ("html", "target"),
    [
        ('<a href="b.html#top">', "docs/b.html"),
        ("<A HREF=../b%20c.html?q=1&amp;r=2>", "b c.html?q=1&r=2"),
        ('<a href="/b.html">', "b.html"),
        ('<a href="#top">', "docs/a.html"),
        ('<a href="."><a href="./"><a href="x/..">', "docs/"),
        ('<base href="../other/"><a href="b.html">', "other/b.html"),
        ('<base href=".."><a href="b.html">', "b.html"),
        ('<base href="https://example.org/x/"><a href="../b">', "https://example.org/b"),
        ('<!-- <a href="b"> --><script>"<a href=c>"</script><a href="mailto:x@example.org">', None),
    ],
)
def test_where_a_link_leads(write, html, target):
    write("site/docs/a.html", html)
    write("site/logo.png", b"\x89PNG\xff")
    assert sources("site") == ({target: ["docs/a.html"]} if target else {})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", {}),
        ("source,target\n", {}),
        ("# edges\n10 1\n9 1\n10 1\n1 1\n", {1: [1, 9, 10]}),
        ("target,source\nx,b\nx,a\n,c\ny,\n", {"x": ["a", "b"]}),
        ("7\t1\n007\t1\n", {1: ["007", "7"]}),
        ('{"source":"1","target":"2"}\n', {"2": ["1"]}),
    ],
)
def test_edge_lists(text, expected):
    assert sources(stdin=text) == expected


def test_a_tables_links_are_resolved_from_a_base_url():
    found = sources("--base-url", "https://example.org/", stdin="source,target\nd/a,b#x\nd/a,b\n")
    assert found == {"https://example.org/d/b": ["https://example.org/d/a"]}


def test_one_link_repeated_beyond_memory_counts_once(write):
    path = write("a.tsv", "1\t5\n" + "2\t5\n" * 5000 + "3\t5\n")
    assert sources(path, "--no-header", "--memory", "64K") == {5: [1, 2, 3]}


def test_one_column_is_refused():
    result = run("reverse_links", stdin="a\nb\n")
    assert result.status == 2
    assert "--source and --target" in result.err
