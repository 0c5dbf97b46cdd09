from collections import Counter

import pytest
from commands import run

from mrpatterns import UrlCount

WHEN = "- - [10/Oct/2000:13:55:36 -0700]"
LOG = rf"""192.0.2.1 {WHEN} "GET /a?x=1 HTTP/1.1" 200 5
2001:db8::1 {WHEN} "GET /a HTTP/1.1" 404 - "-" "an \"odd\" agent"
192.0.2.1 {WHEN} "-" 408 -
192.0.2.1 {WHEN} "GET /a" 200 5
192.0.2.1 {WHEN} "GET /b HTTP/2.0" 200 5 "-" "agent" 0.003 "extra"
192.0.2.1 {WHEN} "GET /b HTTP/1.1" 200 5 "-" "cut off
"""


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [("/a", 3), ("/b", 2), (None, 1)]),
        ({"keep_query": True}, [("/a", 2), ("/b", 2), ("/a?x=1", 1), (None, 1)]),
        ({"group_by": "status", "min_count": 2}, [(200, "/a", 2), (200, "/b", 2)]),
        ({"where": "status = 404"}, [("/a", 1)]),
    ],
)
def test_logs_as_servers_write_them(write, settings, expected):
    assert UrlCount.collect(write("access.log", LOG), **settings).rows() == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a", "URL,who\n/a?x,me\n/a,you\n"),
        ("a.jsonl", '{"url":"/a?x"}\n{"url":"/a"}\n'),
        ("a.txt", "/a?x\n/a\n"),
    ],
)
def test_other_formats(write, name, text):
    assert UrlCount.collect(write(name, text)).to_dicts() == [{"url": "/a", "count": 2}]


def test_says_so_when_it_counts_plain_lines():
    assert "each line is taken for a URL" in run("urlcount", stdin="not a log\n").err


def test_empty_input():
    assert run("urlcount").lines == ['"url"\t"count"']


def test_a_table_without_urls_is_refused(write):
    result = run("urlcount", write("a.csv", "x,y\na,1\n"))
    assert result.status == 2
    assert "no column 'url'" in result.err


def test_a_real_log(data):
    path = data / "logs/apache-combined.log"
    known = [("/favicon.ico", 807), ("/", 575), ("/style2.css", 546), ("/reset.css", 538)]
    assert UrlCount.collect(path, top=4).rows() == known
    urls = [line.split()[6] for line in path.read_text().splitlines()]
    assert dict(UrlCount.collect(path, keep_query=True).rows()) == Counter(urls)
    assert dict(UrlCount.collect(path).rows()) == Counter(url.split("?")[0] for url in urls)
